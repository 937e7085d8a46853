"""Forward splits: train on the past, and score on what came next."""

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from cvaudit.errors import SplitError
from cvaudit.records import Array, Split
from cvaudit.splits.spans import SpanOptions, Timeline
from cvaudit.tables.times import spoken_time
from cvaudit.wording import counted, listed, option

_MOST_EMPTY_PERIODS = 10_000


def forward_splits(times: Array, n_splits: int, spans: SpanOptions) -> list[Split]:
    """Give the last `n_splits` periods that hold rows, oldest first, each with its past."""
    timeline = Timeline(times)
    window = timeline.span(spans.window, "window")
    periods = _periods(timeline, n_splits, spans)
    splits = []
    for first, stop in periods:
        start = timeline.stamps[first : first + 1]
        cutoff = timeline.known_before(start, spans)
        train = times < cutoff
        if window:
            train &= times >= timeline.back(cutoff, window)
        if train.any():
            test = (times >= start) & (times <= timeline.stamps[stop - 1])
            splits.append(Split(np.flatnonzero(train), np.flatnonzero(test)))
    if len(splits) < n_splits:
        given = listed(option(name, value) for name, value in spans.given().items())
        raise SplitError(
            f"Cannot make {counted(n_splits, 'forward split')}{given and ' with ' + given} from "
            f"{counted(len(timeline.stamps), 'timestamp')}, {spoken_time(timeline.stamps[0])} to "
            f"{spoken_time(timeline.stamps[-1])}: only {len(splits)} would have both earlier rows "
            f"to train on and rows to score. Ask for fewer splits{given and ' or shorter spans'}."
        )
    return splits


def _periods(timeline: Timeline, n_splits: int, spans: SpanOptions) -> list[tuple[int, int]]:
    """Give each evaluation period as a range of the distinct timestamps."""
    size = timeline.span(spans.test_size, "test_size")
    step = timeline.span(spans.step, "step")
    count = len(timeline.stamps)
    if not (size or step):
        n_splits = min(n_splits, count - 1)
        if n_splits < 2:
            return [(count - count // 2, count)][:n_splits]
        blocks = TimeSeriesSplit(n_splits).split(timeline.stamps)
        return [(test[0], test[-1] + 1) for _, test in blocks]

    if not timeline.is_dated and 0 < size.fixed < 1 <= np.diff(timeline.stamps).min(initial=1):
        raise SplitError(
            f"{option('test_size', size.fixed)} is a span of time, not a share of the rows, and "
            "is shorter than the step between timestamps. Give the length of a period."
        )
    size, step = size or step, step or size
    in_months = bool(size.months or step.months)
    periods: list[tuple[int, int]] = []
    for steps_back in range(n_splits + _MOST_EMPTY_PERIODS):
        first = timeline.stamps_before_the_last(step * steps_back + size, in_months=in_months)
        stop = timeline.stamps_before_the_last(step * steps_back, in_months=in_months)
        if first == 0 or len(periods) == n_splits:
            break
        if first < stop and (first, stop) not in periods[-1:]:
            periods.append((first, stop))
    return periods[::-1]


def hold_out_groups(splits: list[Split], groups: Array, strata: Array, seed: int) -> list[Split]:
    """Make forward splits score only on groups that they do not train on.

    A group with no training rows is scored as it is. The groups with rows on both sides take
    turns: each split scores one share of them, and trains on the rest.
    """
    n_groups = groups.max() + 1
    stratum = np.zeros(n_groups, dtype=int)
    stratum[groups] = strata
    shuffled = np.random.default_rng(seed).permutation(n_groups)
    dealing_order = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    shares = max(len(splits), 4)
    result = []
    for number, (train, test) in enumerate(splits):
        trained, scored = (
            np.bincount(groups[rows], minlength=n_groups) > 0 for rows in (train, test)
        )
        on_both_sides = dealing_order[(trained & scored)[dealing_order]]
        if len(on_both_sides):
            trained[on_both_sides[number % min(shares, len(on_both_sides)) :: shares]] = False
        split = Split(train[trained[groups[train]]], test[~trained[groups[test]]])
        if not len(split.train):
            raise SplitError(
                f"Forward split {number + 1} has only one group to train on, so none can be held "
                f"out. Ask for fewer splits, or pass {option('new_groups', False)} to score "
                "groups that training has seen."
            )
        result.append(split)
    return result
