"""Lay out a traced validation as the Evidence that an audit would have: a table and its splits."""

from __future__ import annotations

from collections import Counter
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.records import Array, Evidence, Split, Times
from cvaudit.runner.lessons import spread_out
from cvaudit.runner.row_sets import RowSets
from cvaudit.runner.validations import Validation
from cvaudit.tables.view import view_of
from cvaudit.trace.columns import exact
from cvaudit.trace.lineage import Origin
from cvaudit.trace.sources import Source
from cvaudit.trace.syntax import surroundings

_MOST_CLASSES = 20
_MOST_SPLITS = 40
_MOST_SOURCES = 200
_MOST_COLUMNS = 200
_MOST_LOOSE_ARRAYS = 8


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
        (n for n in (origin.name, _name(origin), "X") if table is not None and n in table), None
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
    label = set(map(_name, exact(made_from) or made_from))
    used = {_name(origin) for origin in origins if origin.reach >= 0}
    is_opaque = any(each.is_replaced for each in _sources(known, sets)) or None in used
    y = labels.loc[known]
    # The label's own column is judged by where it flows, not by how well it predicts itself.
    surely = {_name(origin) for origin in origins if origin.reach >= 0 and origin.exact}
    table = table.drop(columns=[n for n in table if _is_label(n, table[n], y, label, surely)])
    view = view_of(SimpleNamespace(pairwise=False, X=table.reset_index(drop=True)))
    assert view.table is not None
    unused = frozenset(
        shown
        for name, shown in zip(table.columns, view.table.columns, strict=True)
        if name not in used and not (is_opaque and str(name).startswith("column "))
    )
    is_classes = _is_classes(y)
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
        time=_time(validation, view.table, splits, known, sets),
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


def _name(origin: Origin) -> Any:
    return f"column {origin.name}" if isinstance(origin.name, int) else origin.name


def _sources(ids: Any, sets: RowSets) -> list[Source]:
    return sets.sources.among(np.asarray(ids))


def _table(validation: Validation, labels: pd.Series[Any], sets: RowSets) -> pd.DataFrame | None:
    sources = _sources(labels.index, sets)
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
    found = {}
    for other in sets.sources.all:
        values = other.sample
        is_beside = other.count == source.count and other is not source and other.width == 1
        if (
            is_beside
            and isinstance(values, np.ndarray)
            and values.ndim == 1
            and not source.is_frame
        ):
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


def _is_classes(y: pd.Series[Any]) -> bool:
    if y.dtype.kind not in "iuf":
        return True
    levels = y.unique()
    return len(levels) <= _MOST_CLASSES and bool((levels == np.round(levels)).all())


def _are_alike(fitted: pd.Series[Any], scored: pd.Series[Any]) -> bool:
    if _is_classes(fitted) or _is_classes(scored):
        return bool(scored.isin(fitted.unique()).mean() > 0.5)
    ratio = scored.abs().median() / (fitted.abs().median() or 1)
    return bool(0.3 < ratio < 3 or len(scored) < 10)


def _time(
    validation: Validation, table: pd.DataFrame, splits: list[Split], ids: Any, sets: RowSets
) -> Times | None:
    """Find the time that the script itself goes by, in how it splits or in its lags."""
    dates = [name for name, dtype in table.dtypes.items() if dtype.kind == "M"]
    if not dates and (name := _cut_on(table, splits)) is not None:
        values = table[name].to_numpy()
        return Times(values, values, name)
    model = validation.outcomes[-1].trial.model
    has_lags = any(0 < abs(o.reach) < 1000 for o in model.features.whole.origins | model.label)
    if not has_lags or len(_sources(ids, sets)) > 1 or len(dates) > 1:
        return None
    name, values = (
        (dates[0], table[dates[0]].to_numpy()) if dates else ("row order", np.arange(len(table)))
    )
    if pd.isna(values).any() or (dates and _runs_forward(values, splits)):
        return None
    may_be_panel = not dates or not table[name].is_unique
    return (
        None
        if may_be_panel and _suits_a_panel(table, values, splits)
        else Times(values, values, name)
    )


def _suits_a_panel(table: pd.DataFrame, times: Array, splits: list[Split]) -> bool:
    """Whether some column has entities that are each kept on one side, or cut at a time."""
    train, test = splits[0]
    for _, column in (
        table.iloc[:, :_MOST_COLUMNS].select_dtypes(exclude=["float", "datetime"]).items()
    ):
        codes = pd.factorize(column.astype(str))[0]
        if 1 <= codes.max() < len(codes) / 3:
            last = pd.Series(times[train]).groupby(codes[train]).max()
            first = pd.Series(times[test]).groupby(codes[test]).min()
            shared = last.index.intersection(first.index)
            if (last[shared] <= first[shared]).all():
                return True
    return False


def _runs_forward(values: Array, splits: list[Split]) -> bool:
    return all(values[train].max() <= values[test].min() for train, test in splits)


def _cut_on(table: pd.DataFrame, splits: list[Split]) -> str | None:
    """Give a numeric column that is lower in all training rows than in their evaluation rows."""
    numbers = table.iloc[:, :500].select_dtypes("number").dropna(axis=1)
    values = numbers.to_numpy(float)
    votes: Counter[int] = Counter()
    for train, test in splits:
        votes.update(np.flatnonzero(values[train].max(axis=0) < values[test].min(axis=0)).tolist())
    found = [at for at, count in votes.items() if count == len(splits)]
    return next(
        (str(numbers.columns[at]) for at in found if 2 < len(set(values[:, at])) < len(values)),
        None,
    )
