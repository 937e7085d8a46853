"""Find the rows of a table again, by its index or its contents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Reversible
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.records import Array
from cvaudit.rewrite.sites import Site
from cvaudit.tables.containers import as_frame
from cvaudit.trace.lineage import NOTHING, Data, Lineage, join
from cvaudit.trace.operation import Operation
from cvaudit.trace.rows import derived, take_rows
from cvaudit.trace.sources import Source, Sources
from cvaudit.trace.values import is_pandas, names_of, shape_of

_FIRST_COLUMNS = 6
_RECENT_SOURCES = 40
_MOSTLY = 0.9
# What a generator of arrays is tagged with, as its `detail`, when each item has all its rows.
YIELDS = "yields"


@dataclass(eq=False)
class Callbacks:
    """The `memo` of a library call that hands pieces of `table` to the user's function."""

    table: Data
    by_group: bool = False
    is_tireless: bool = False
    last: Data | None = None
    runs: Counter[Site] = field(default_factory=Counter)
    assigned: list[str] = field(default_factory=list)


def handed_out(op: Operation, value: Any) -> Data | None:
    """Recognise a group, a column or a copy that a library handed to the user's code."""
    calls = [call for call in op.tracer.calls() if isinstance(call.memo, Callbacks)]
    for call in reversed(calls):
        if is_pandas(value) and (data := _piece_of(op, value, call.memo.table)) is not None:
            made = dict(zip(call.memo.assigned, call.returns, strict=False))
            if made and value.ndim == 2:
                pairs = zip(value.columns, data.columns, strict=False)
                data = data.but(
                    columns=tuple(made[n].whole if n in made else old for n, old in pairs)
                )
            return data
    tables: Reversible[Data] = op.tracer.handed_out
    for table in reversed(tables):
        if table.rows is None:
            continue
        if table.detail is YIELDS:
            if shape_of(value)[0] == len(table.rows):
                return table.but(detail=None)
        elif is_pandas(value) and (data := _piece_of(op, value, table)) is not None:
            return data
    return None


def item_of(view: Array, whole: Data | None) -> Data | None:
    """Describe what iterating over an array, or unpacking it, gave: a view along its first axis."""
    owner = view.base
    if whole is None or type(owner) is not np.ndarray or owner.ndim < 2:
        return None
    if whole.rows is None:
        return whole if whole.influences else None
    axis = next(
        (
            a
            for a in (0, 1)
            if view.shape == owner.shape[:a] + owner.shape[a + 1 :]
            and view.strides == owner.strides[:a] + owner.strides[a + 1 :]
        ),
        None,
    )
    if axis is None or whole.axis < 0 or not owner.strides[axis]:
        return None
    at = (view.ctypes.data - owner.ctypes.data) // owner.strides[axis]
    if axis == whole.axis:
        return whole.but(rows=whole.rows[at : at + 1], axis=-1)
    own = whole.spread(owner.shape[axis])[at] if owner.ndim == 2 else whole.whole
    return whole.but(columns=(own,), axis=whole.axis - (axis < whole.axis))


def realigned(op: Operation, value: Any, data: Data) -> Data:
    """Describe a pandas object whose index or columns are no longer those of `data`."""
    assert data.rows is not None
    if value.ndim == 2 and data.names is not None and not value.columns.equals(data.names):
        is_renamed = len(value.columns) == len(data.names) and set(value.columns) != set(data.names)
        data = data if is_renamed else by_name(data, value)
    if len(value) == len(data.ids):
        return data
    positions = by_index(value, data)
    return derived(op, value, [data]) if positions is None else take_rows(op, data, positions)


def by_name(data: Data, value: Any) -> Data:
    """Give each column of a frame the lineage of its namesake, or of the one it is named after."""
    names = names_of(value)
    if names is None or data.names is None or len(data.names) != len(data.columns):
        return data
    if names is data.names or (len(names) == len(data.names) and list(names) == list(data.names)):
        return data
    known = dict(zip(data.names, data.columns, strict=True))
    columns = [known.get(name) or _stem_of(name, known, data) for name in names]
    return data.but(columns=tuple(columns) or (NOTHING,), names=names)


def by_index(value: Any, data: Data) -> Array | None:
    """Give the positions of a pandas object's rows, if its index tells them."""
    labels = data.row_labels
    if labels is None or not is_pandas(value) or value.index.nlevels != labels.nlevels:
        return None
    if value.index is labels:
        return np.arange(len(labels))
    if not labels.is_unique:
        return None
    positions: Array = labels.get_indexer(value.index)
    return None if (positions < 0).any() else positions


def by_content(
    op: Operation, value: Any, whole: Any, data: Data, *, any_twin: bool = False
) -> Data:
    """Find the rows of `value` among those of `whole`, which `data` describes.

    A row with twins in `whole` could be any of them. It gets an id of its own, since a wrong
    guess would look like a row on both sides of a split, unless `any_twin` will do.
    """
    assert data.rows is not None
    ours, theirs = as_frame(value), as_frame(whole)
    common: Any = (
        [] if ours is None or theirs is None else ours.columns.intersection(theirs.columns)
    )
    if ours is None or theirs is None or not len(common) or not len(ours):
        return derived(op, value, [data]) if shape_of(value)[0] else data.but(rows=data.rows[:0])
    for names in (common[:_FIRST_COLUMNS], common):
        wanted, known = _hashes(ours[names]), _hashes(theirs[names])
        if known.is_unique or len(names) == len(common):
            break
    if len(wanted) == len(known) and wanted.sort_values().equals(known.sort_values()):
        positions = np.empty(len(known), dtype=int)
        positions[wanted.argsort(kind="stable")] = known.argsort(kind="stable")
        return take_rows(op, data, positions)
    single = np.flatnonzero(~known.duplicated(keep="first" if any_twin else False))
    found = known[single].get_indexer(wanted)
    if (found >= 0).all():
        return take_rows(op, data, single[found])
    made = derived(op, value, [data])
    assert made.rows is not None
    if not wanted.isin(known).all() and (found < 0).all():
        return made
    rows = made.rows.copy()
    rows[found >= 0] = data.rows[single[found[found >= 0]]]
    return data.but(rows=rows, cut=op.site)


def link_to_earlier(sources: Sources, new: Source) -> None:
    """Notice that a table holds rows of one that was seen before, as a query of it does."""
    earlier = [
        each
        for each in sources.all[-_RECENT_SOURCES:-1]
        if each.is_frame and each.count >= new.count
    ]
    for old in earlier[::-1][:3]:
        names, own = names_of(old.sample), names_of(new.sample)
        if own is None or getattr(own, "nlevels", 1) > 1 or len(set(own)) < len(own):
            return
        common: Any = [] if names is None else [name for name in own if name in names]
        if len(common) < max(3, 0.7 * len(own)) or len(set(names)) < len(names):
            continue
        ours, theirs = new.table(), old.table()
        assert ours is not None
        assert theirs is not None
        common = common[: _FIRST_COLUMNS * 2]
        # A few rows settle most cases, without hashing two large tables.
        probe = next((name for name in common if ours[name].dtype.kind == "f"), common[0])
        if (
            not ours[probe].head(20).isin(theirs[probe]).all()
            and not ours[probe].head(20).isna().any()
        ):
            continue
        known = _hashes(theirs[common])
        single = np.flatnonzero(~known.duplicated(keep=False))
        found = known[single].get_indexer(_hashes(ours[common]))
        if (found >= 0).mean() >= _MOSTLY:
            new.same_as = np.full(new.count, -1)
            at = ours.index.to_numpy()[found >= 0] - new.start
            new.same_as[at] = theirs.index.to_numpy()[single[found[found >= 0]]]
            sources.has_links = True
            return


def _hashes(frame: pd.DataFrame) -> pd.Index[Any]:
    comparable = frame.apply(lambda c: c.astype(float) if c.dtype.kind in "biuf" else c.astype(str))
    return pd.Index(pd.util.hash_pandas_object(comparable, index=False))


def _piece_of(op: Operation, value: Any, table: Data) -> Data | None:
    if table.rows is None or (positions := by_index(value, table)) is None:
        return None
    piece = table.but(rows=table.rows[positions], detail=None)
    if value.ndim == 2:
        is_related = table.names is not None and not set(value.columns).isdisjoint(table.names)
        return by_name(piece, value) if is_related else None
    if table.names is not None and value.name in table.names:
        return piece.uniform(table.named([value.name])[0])
    return piece.uniform(table.whole) if len(table.columns) == 1 else None


def _stem_of(name: Any, known: dict[Any, Lineage], data: Data) -> Lineage:
    """Find the column that one such as "colour_red" or ("price", "mean") is named after."""
    if isinstance(name, tuple):
        parts = [known[part] for part in name if part in known]
        return join(parts) if parts else data.whole.vague()
    text = str(name)
    for end in range(len(text) - 1, 0, -1):
        if not text[end].isalnum() and text[:end] in known:
            return known[text[:end]]
    return data.whole.vague()
