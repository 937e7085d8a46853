"""The approximate headline interval for the mean score of several splits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cvaudit.bounds.design import Design
from cvaudit.bounds.formulas import halved_t, nadeau_bengio, proportion
from cvaudit.bounds.resampling import unit_means
from cvaudit.bounds.statements import Bound
from cvaudit.records import Array, HeldOut, Metric


def many_splits_bound(held_out: Sequence[HeldOut], metric: Metric, design: Design) -> Bound:
    """Use the rows where they are independent and each has a score, or else the folds."""
    by_row = _pooled_rows(held_out, metric, design)
    if by_row is not None and design.independent_rows:
        return by_row
    tested = sum(len(split.rows) for split in held_out)
    trained = sum(split.n_train for split in held_out)
    scores = [split.score for split in held_out]
    by_fold = nadeau_bengio(scores, tested / max(trained, 1), design.risk)
    if by_row is not None and by_fold.caveat:
        # Folds that tie give no width at all, and the rows show at least some of it.
        return replace(by_row, caveat=by_fold.caveat)
    if by_row is not None and design.stratified and design.groups is not None:
        # Stratifying makes the folds alike, and so hides how much the class mix varies by group.
        by_group = _pooled_groups(held_out, design)
        if by_group.high - by_group.low > by_fold.high - by_fold.low:
            return by_group.covering(by_fold)
    return by_fold


def _pooled_rows(held_out: Sequence[HeldOut], metric: Metric, design: Design) -> Bound | None:
    if any(split.row_scores is None for split in held_out):
        return None
    values, scored = _row_means(held_out, design)
    weights = scored.row_weights(len(values))
    if metric.family != "zero-one":
        return halved_t(values, weights, design.risk)
    bound = proportion(values, weights, design.risk, worth=0.5)
    return replace(bound, method="Clopper-Pearson on half the rows")


def _pooled_groups(held_out: Sequence[HeldOut], design: Design) -> Bound:
    values, scored = _row_means(held_out, design)
    assert scored.groups is not None
    means, totals = unit_means(values, scored.row_weights(len(values)), scored.groups)
    bound = halved_t(means, totals, design.risk)
    return replace(bound, method=f"{bound.method} over groups")


def _row_means(held_out: Sequence[HeldOut], design: Design) -> tuple[Array, Design]:
    """Give each scored row's score, and the design of those rows."""
    # Scoring a row again adds no new row, so repeats are averaged.
    positions = np.concatenate([split.rows for split in held_out])
    scores = np.concatenate([np.asarray(split.row_scores) for split in held_out])
    times_scored = np.bincount(positions)
    rows = np.flatnonzero(times_scored)
    return np.bincount(positions, scores)[rows] / times_scored[rows], design.of(rows)
