"""The approximate headline interval for the mean score of several splits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cvaudit.bounds.design import Design
from cvaudit.bounds.formulas import halved_t, nadeau_bengio, proportion
from cvaudit.bounds.statements import Bound
from cvaudit.records import HeldOut, Metric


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
    return by_fold


def _pooled_rows(held_out: Sequence[HeldOut], metric: Metric, design: Design) -> Bound | None:
    row_scores = [split.row_scores for split in held_out if split.row_scores is not None]
    if len(row_scores) < len(held_out):
        return None
    # Scoring a row again adds no new row, so repeats are averaged.
    positions = np.concatenate([split.rows for split in held_out])
    times_scored = np.bincount(positions)
    rows = np.flatnonzero(times_scored)
    values = np.bincount(positions, np.concatenate(row_scores))[rows] / times_scored[rows]
    weights = design.of(rows).row_weights(len(rows))
    if metric.family != "zero-one":
        return halved_t(values, weights, design.risk)
    bound = proportion(values, weights, design.risk, worth=0.5)
    return replace(bound, method="Clopper-Pearson on half the rows")
