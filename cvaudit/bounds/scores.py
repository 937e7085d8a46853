"""Estimates from held-out scores: of one model, and of its gain over a baseline."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cvaudit.bounds.design import Design
from cvaudit.bounds.guarantees import hoeffding_bounds
from cvaudit.bounds.many_splits import many_splits_bound
from cvaudit.bounds.one_split import one_split_bounds, one_split_gain
from cvaudit.bounds.statements import UNKNOWN, range_of, state
from cvaudit.errors import InputError
from cvaudit.records import Array, Estimate, HeldOut, Metric

_UNDEFINED = replace(
    UNKNOWN, caveat="At least one split has no finite score, so no range is given."
)


def estimate(held_out: Sequence[HeldOut], metric: Metric, design: Design) -> Estimate:
    """Give the mean score of the splits, with the intervals that the metric and design allow."""
    value = _mean_score(held_out)
    if not math.isfinite(value):
        return state(value, [_UNDEFINED], metric, design, explain=False)
    check_range(held_out, metric)
    if len(held_out) == 1:
        bounds = one_split_bounds(held_out[0], metric, design, design.risk)
    else:
        bounds = [
            many_splits_bound(held_out, metric, design),
            *hoeffding_bounds(held_out, metric, design, design.risk),
        ]
    return state(value, bounds, metric, design, splits=held_out)


def difference(
    model: Sequence[HeldOut], baseline: Sequence[HeldOut], metric: Metric, design: Design
) -> Estimate:
    """Give the model's gain over a baseline on the same splits, with a paired interval.

    The gain is positive when the model is the better one. The interval is approximate.
    """
    if len(model) != len(baseline) or not all(
        np.array_equal(ours.rows, theirs.rows) for ours, theirs in zip(model, baseline, strict=True)
    ):
        raise InputError(
            "The model and the baseline were scored on different rows, so their scores cannot "
            "be paired. Score both on the same splits."
        )
    gains = [
        _minus(ours, theirs) if metric.higher_is_better else _minus(theirs, ours)
        for ours, theirs in zip(model, baseline, strict=True)
    ]
    gain = Metric(name=f"{metric.name}_gain", label=f"gain in {metric.label}")
    value = _mean_score(gains)
    if not math.isfinite(value):
        bound = _UNDEFINED
    elif len(gains) == 1:
        bound = one_split_gain(gains[0], metric, design)
    else:
        bound = many_splits_bound(gains, gain, design)
    if bound.low == bound.high != 0 and 0.5 ** _unit_count(gains, design) > design.risk / 2:
        # Equal gains leave only their sign as evidence, and so few agree by luck too often.
        bound = UNKNOWN
    if bound.method != UNKNOWN.method:
        bound = replace(bound, method=f"paired {bound.method}")
    return state(value, [bound], gain, design, explain=False)


def _mean_score(held_out: Sequence[HeldOut]) -> float:
    if not held_out or not all(len(split.rows) for split in held_out):
        raise InputError("There is no score to estimate: every split needs evaluation rows.")
    with np.errstate(invalid="ignore"):
        return float(np.mean([split.score for split in held_out]))


def _unit_count(held_out: Sequence[HeldOut], design: Design) -> int:
    rows = np.concatenate([split.rows for split in held_out])
    return len(np.unique(rows if design.groups is None else design.groups[rows]))


def check_range(held_out: Sequence[HeldOut], metric: Metric) -> None:
    """A guarantee drawn from the wrong range would be false."""
    row_scores = [split.row_scores for split in held_out if split.row_scores is not None]
    if not row_scores:
        return
    values = np.concatenate(row_scores)
    lowest, highest = range_of(metric)
    # The slack is for probabilities in single precision.
    outside = values[(values < lowest - 1e-6) | (values > highest + 1e-6)]
    if len(outside):
        raise InputError(
            f"A row scored {outside[0]:g} for {metric.name}, outside its range of {lowest:g} to "
            f"{highest:g}. Check the model's predictions."
        )


def _minus(first: HeldOut, second: HeldOut) -> HeldOut:
    ours, theirs = first.rescore, second.rescore
    row_scores = None
    if first.row_scores is not None and second.row_scores is not None:
        row_scores = _gap(first.row_scores, second.row_scores)
    return HeldOut(
        rows=first.rows,
        n_train=first.n_train,
        score=float(_gap(first.score, second.score)),
        row_scores=row_scores,
        truth=first.truth,
        rescore=(lambda rows: float(_gap(ours(rows), theirs(rows)))) if ours and theirs else None,
    )


def _gap(first: Array | float, second: Array | float) -> Array:
    """Subtract, ignoring rounding, whose steady sign would pass for a certain gain."""
    with np.errstate(invalid="ignore"):
        gap = np.subtract(first, second, dtype=float)
    return np.where(np.abs(gap) < 1e-12 * np.abs(first), 0.0, gap)
