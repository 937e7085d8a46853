"""Lay out a traced validation as the Evidence that an audit would have: a table and its splits."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvaudit.records import Array, Evidence, Split
from cvaudit.runner.row_labels import column_name, holds_classes
from cvaudit.runner.row_sets import RowSets
from cvaudit.runner.time_order import time_of
from cvaudit.runner.validations import Validation
from cvaudit.tables.view import view_of_frame
from cvaudit.trace.columns import exact
from cvaudit.trace.lineage import Origin
from cvaudit.trace.sources import Source
from cvaudit.trace.syntax import surroundings

_MOST_SPLITS = 40
_MOST_SOURCES = 200
_MOST_LOOSE_ARRAYS = 8


def evidence_of(
    validation: Validation, labels: pd.Series[Any] | None, sets: RowSets, *, with_table: bool
) -> tuple[Evidence, Array]:
    """Give the evidence, and the id of each of its rows."""
    nothing = Evidence(splits=(), target=np.zeros(0)), np.zeros(0, dtype=int)
    table = _table(validation, labels, sets) if with_table and labels is not None else None
    if table is None or labels is None:
        return nothing
    known = pd.Index(table.index)
    splits = []
    for each in validation.splits[-_MOST_SPLITS:]:
        if each.train is not None:
            train, test = (known.get_indexer(rows.ids) for rows in (each.train, each.test))
            test = test[test >= 0]
            train = np.setdiff1d(train[train >= 0], test, assume_unique=True)
            splits += [Split(train, test)] if len(train) and len(test) else []
    if not splits:
        return nothing

    origins = _origins(validation)
    made_from = validation.splits[-1].trial.model.label
    label = set(map(column_name, exact(made_from) or made_from))
    used = {column_name(origin) for origin in origins if origin.reach >= 0}
    is_opaque = (
        any(each.is_replaced for each in sets.sources.among(known.to_numpy())) or None in used
    )
    y = labels.loc[known]
    # The label's own column is judged by where it flows, not by how well it predicts itself.
    surely = {column_name(origin) for origin in origins if origin.reach >= 0 and origin.exact}
    table = table.drop(columns=[n for n in table if _is_label(n, table[n], y, label, surely)])
    view = view_of_frame(table.reset_index(drop=True))
    assert view.table is not None
    unused = frozenset(
        shown
        for name, shown in zip(table.columns, view.table.columns, strict=True)
        if name not in used and not (is_opaque and str(name).startswith("column "))
    )
    is_classes = holds_classes(y)
    codes, classes = (
        pd.factorize(y, sort=y.dtype.kind != "O") if is_classes else (y.to_numpy(float), None)
    )
    is_scale_free = all(each.trial.model.scale_free for each in validation.splits)
    evidence = Evidence(
        splits=tuple(splits),
        target=codes,
        classes=None if classes is None else tuple(classes.tolist()),
        table=view.table,
        unused_columns=unused,
        unread_dates=view.unread_dates,
        scale_free_columns=frozenset(view.table.columns if is_scale_free else ()),
        time=time_of(validation, view.table, splits, known, sets),
    )
    return evidence, known.to_numpy()


def signature(validation: Validation) -> Any:
    """Equal for two validations that the checks on the table would judge alike."""
    label = validation.outcomes[-1].trial.model.label
    return (
        frozenset((each.train, each.test) for each in validation.splits),
        label,
        _origins(validation),
    )


def _origins(validation: Validation) -> frozenset[Origin]:
    features = {
        id(e.trial.model.features.columns): e.trial.model.features for e in validation.outcomes
    }
    return frozenset().union(*(each.whole.origins for each in features.values()))


def _table(validation: Validation, labels: pd.Series[Any], sets: RowSets) -> pd.DataFrame | None:
    sources = sets.sources.among(labels.index.to_numpy())
    frames = [frame for source in sources[:_MOST_SOURCES] if (frame := source.table()) is not None]
    if not frames:
        return None
    frames = [frame.loc[:, ~frame.columns.duplicated()] for frame in frames]
    table = frames[0] if len(frames) == 1 else pd.concat(frames, join="inner")
    table = table.rename(columns=lambda name: f"column {name}" if isinstance(name, int) else name)
    if len(sources) == 1:
        table = table.join(_loose_arrays(sources[0], sets, table), rsuffix=" (array)")
    table = table[table.index.isin(labels.index)]
    return table if len(table) and table.shape[1] else None


def _loose_arrays(source: Source, sets: RowSets, table: pd.DataFrame) -> pd.DataFrame:
    """Give the arrays as long as the table that may hold its entities or its dates."""
    found: dict[str, pd.Series[Any]] = {}
    for other in () if source.is_frame else sets.sources.all:
        values = other.sample
        is_beside = other.count == source.count and other is not source and other.width == 1
        if not is_beside or not isinstance(values, np.ndarray) or values.ndim != 1:
            continue
        if values.dtype.kind in "iuUOM" and len(found) < _MOST_LOOSE_ARRAYS:
            assert other.sampled is not None
            name = next(iter(surroundings(other.site).targets), f"line {other.site.line}")
            found[name] = pd.Series(values, source.start + other.sampled)
    return pd.DataFrame(found, index=table.index)


def _is_label(
    name: Any, column: pd.Series[Any], y: pd.Series[Any], label: set[Any], used: set[Any]
) -> bool:
    if name in label:
        return len(label) == 1 or name not in used
    is_comparable = name not in used and column.dtype.kind in "iu" and y.dtype.kind in "iu"
    return is_comparable and bool((column.to_numpy() == y.to_numpy()).all())
