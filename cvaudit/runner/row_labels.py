"""Find each row's label in a traced validation."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvaudit.runner.lessons import spread_out
from cvaudit.runner.row_sets import RowSets
from cvaudit.runner.validations import Validation
from cvaudit.trace.lineage import Origin

_MOST_CLASSES = 20


def labels_of(validation: Validation, sets: RowSets) -> pd.Series[Any] | None:
    """Give each row's label by its id, as the model or the metric was handed it."""
    resolve, fitted, scored = sets.sources.resolve, {}, {}
    for outcome in spread_out(validation.splits):
        model = outcome.trial.model.whole or outcome.trial.model
        if model.truth is not None and model.rows is not None and model.truth.ndim == 1:
            fitted[id(model.truth)] = pd.Series(model.truth, resolve(model.rows))
        truth = outcome.trial.truth
        if truth is not None and truth.ndim == 1 and outcome.trial.model.whole is None:
            scored[id(truth)] = pd.Series(truth, resolve(outcome.trial.rows))
    if not fitted and (own := _source_labels(validation, sets)) is not None:
        return own
    sides = [pd.concat(side.values()) for side in (fitted, scored) if side]
    if not sides:
        return None
    if len(sides) == 2 and not _are_alike(*sides):
        # One side is encoded, or on another scale, and only the order of values carries over.
        is_few = sides[0].nunique() <= _MOST_CLASSES
        sides = [side.rank(method="dense") if is_few else side.rank(pct=True) for side in sides]
    labels = pd.concat(sides).dropna()
    return labels[~labels.index.duplicated()].sort_index()


def _source_labels(validation: Validation, sets: RowSets) -> pd.Series[Any] | None:
    """Give the label's own column, for a model whose fitting did not show its labels."""
    origins = validation.outcomes[-1].trial.label
    if len(origins) != 1 or (origin := next(iter(origins))).reach:
        return None
    table = sets.sources.of(origin.source).table()
    name = next(
        (n for n in (origin.name, column_name(origin), "X") if table is not None and n in table),
        None,
    )
    if table is None or name is None:
        return None
    labels = (
        table[name].dropna().set_axis(sets.sources.resolve(table[name].dropna().index.to_numpy()))
    )
    used = sets.union(
        rows for each in validation.splits for rows in (each.train, each.test) if rows
    )
    return labels[used.holds(labels.index.to_numpy()) & ~labels.index.duplicated()].sort_index()


def column_name(origin: Origin) -> Any:
    return f"column {origin.name}" if isinstance(origin.name, int) else origin.name


def holds_classes(y: pd.Series[Any]) -> bool:
    if y.dtype.kind not in "iuf":
        return True
    levels = y.unique()
    return len(levels) <= _MOST_CLASSES and bool((levels == np.round(levels)).all())


def _are_alike(fitted: pd.Series[Any], scored: pd.Series[Any]) -> bool:
    if holds_classes(fitted) or holds_classes(scored):
        return bool(scored.isin(fitted.unique()).mean() > 0.5)
    ratio = scored.abs().median() / (fitted.abs().median() or 1)
    return bool(0.3 < ratio < 3 or len(scored) < 10)
