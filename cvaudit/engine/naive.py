"""Naive forecasts: the last known target, and the one a whole season earlier."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cvaudit.records import Array, Groups
from cvaudit.splits.plan import Plan
from cvaudit.splits.scheme import Scheme
from cvaudit.splits.spans import Span, Timeline

_DAY = pd.Timedelta(days=1)
_NUMERIC_SEASONS = (4, 7, 12, 24, 52)


def naive_forecasts(plan: Plan, undeclared: Groups | None) -> Iterator[tuple[str, Array]]:
    """Give each forecast's name and its value for every row, NaN where nothing is known yet.

    No forecast uses a target more recent than the gap and horizon allow. Known entities are
    forecast from their own past; otherwise the rows of a timestamp are pooled.
    """
    scheme = plan.scheme
    times, data = scheme.times, scheme.data
    assert times is not None
    timeline = Timeline(times.values)
    stamp = np.searchsorted(timeline.stamps, times.values)
    latest = np.searchsorted(timeline.stamps, times.known_before) - 1
    if plan.is_users:
        # The user's splitter may leave a gap of its own.
        lag = min(stamp[test].min() - stamp[train].max() for train, test in plan.outer)
        latest = np.minimum(latest, stamp - lag)
    everyone = _History(np.zeros(len(data), dtype=int), stamp, scheme)
    pooled = everyone.at(latest, exact=False)
    histories = {}
    if groups := (None if scheme.new_groups else data.groups or undeclared):
        whose = f" of each {groups.column or 'group'}"
        histories[whose] = _History(groups.codes, stamp, scheme)
    histories[" over all rows" if len(timeline.stamps) < len(data) else ""] = everyone
    sources = {n: _whole_seasons_back(timeline, stamp, latest, s) for n, s in _seasons(timeline)}
    for whose, history in histories.items():
        last = history.at(latest, exact=False)
        last = np.where(np.isnan(last), pooled, last)
        yield f"the last known value{whose}", last
        for season, source in sources.items():
            seasonal = history.at(source, exact=True)
            if np.isfinite(seasonal).any():
                name = f"the last known value{whose} for {season}"
                yield name, np.where(np.isnan(seasonal), last, seasonal)


class _History:
    """The target of each entity at each timestamp: the mean, or the commonest class."""

    def __init__(self, entity: Array, stamp: Array, scheme: Scheme) -> None:
        self.offsets = entity * (stamp.max() + 1)
        frame = pd.DataFrame({"key": self.offsets + stamp, "target": scheme.data.target})
        if scheme.data.classes is None:
            values = frame.groupby("key")["target"].mean()
        else:
            commonest = frame.value_counts().reset_index().drop_duplicates("key")
            values = commonest.set_index("key")["target"].sort_index()
        self.keys, self.values = values.index.to_numpy(), values.to_numpy(dtype=float)

    def at(self, stamp: Array, *, exact: bool) -> Array:
        """Give each row its entity's value at this timestamp or, unless `exact`, before it."""
        wanted = self.offsets + stamp
        place = np.searchsorted(self.keys, wanted, side="right") - 1
        found = self.keys[place] == wanted if exact else self.keys[place] >= self.offsets
        return np.where(found & (place >= 0) & (stamp >= 0), self.values[place], np.nan)


def _seasons(timeline: Timeline) -> list[tuple[str, Span]]:
    if len(timeline.stamps) < 3:
        return []
    usual_step = np.sort(np.diff(timeline.stamps))[(len(timeline.stamps) - 1) // 2]
    if not timeline.is_dated:
        return [
            (f"the same point in a cycle of {n}", Span(0, usual_step * n)) for n in _NUMERIC_SEASONS
        ]
    if timeline.is_monthly:
        return [("the same month of the year", Span(12, pd.Timedelta(0)))]
    seasons = [
        ("the same time of day", 1),
        ("the same weekday", 7),
        ("the same week of the year", 364),
    ]
    return [(name, Span(0, _DAY * days)) for name, days in seasons if _DAY * days > usual_step]


def _whole_seasons_back(timeline: Timeline, stamp: Array, latest: Array, season: Span) -> Array:
    """Give each row the timestamp fewest seasons back that is known to it, or -1 if none is."""
    stamps = timeline.stamps
    known = np.empty(len(stamps), dtype=int)
    known[stamp] = latest
    source = np.full(len(stamps), -1)
    pending, seasons_back = np.arange(len(stamps)), 1
    while len(pending):
        wanted = timeline.back(stamps[pending], season * seasons_back)
        place = np.searchsorted(stamps, wanted)
        # A monthly value may be stamped on any day, and a decimal time may be a hair off.
        slack = _DAY.to_timedelta64() * 30 if season.months else (season.fixed * 1e-6)
        is_there = stamps[place] - wanted <= slack
        is_known = place <= known[pending]
        source[pending[is_there & is_known]] = place[is_there & is_known]
        pending, seasons_back = pending[~is_known & (place > 0)], seasons_back + 1
    return np.asarray(source[stamp])
