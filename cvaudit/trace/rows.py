"""Follow rows as they are taken, drawn, stacked and made anew."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.records import Array
from cvaudit.trace.hand_metrics import narrowed
from cvaudit.trace.judging import as_features
from cvaudit.trace.lineage import (
    NOTHING,
    WIDE,
    Data,
    Influence,
    Lineage,
    RowStep,
    RowStepKind,
    join,
    selecting,
)
from cvaudit.trace.operation import Operation
from cvaudit.trace.syntax import argument_of
from cvaudit.trace.values import distinct, is_array, names_of, shape_of, width_of

# What a key can be, as its `detail`: positions of its own rows, a mask from `==`, or for each
# of its rows a position in some other table.
POSITIONS, EQUALITY, POINTERS = "positions", "equality", "pointers"

# A filter that drops more than this is a split or a cohort, and no cleaning of outliers.
_KEPT_BY_CLEANING = 0.85
_SIMULATED_REPEATS = 4


def take_rows(op: Operation, data: Data, positions: Any, key: Data | None = None) -> Data:
    """Take rows by position, slice or mask. `key` is what is known of the positions."""
    assert data.rows is not None
    rows = data.rows[positions]
    if rows.ndim == 0:
        return data.but(rows=rows.reshape(1), axis=-1)
    if rows.ndim > 1:
        return windows_of(data, rows[:, -1] if rows.ndim == 2 else rows.ravel(), op)
    taken = data.but(
        rows=rows, detail=data.detail if data.detail in (POSITIONS, POINTERS) else None
    )
    if len(data.columns) == 1 and len(rows) < len(data.rows):
        taken = taken.but(columns=(narrowed(op, data, positions, rows),))
    is_listed = not isinstance(positions, slice) and np.asarray(positions).dtype.kind in "iu"
    if len(rows) < len(data.rows):
        splitter = op.tracer.notes.get(("splitter", len(data.rows))) if is_listed else None
        taken = taken.but(cut=splitter or (key.cut if key and is_listed else None) or op.site)
    if is_listed and len(distinct(np.asarray(positions))) < len(rows):
        if _is_simulation(op, data, len(rows)):
            return _simulated(op, data, np.asarray(positions))
        if not (key and key.detail is POSITIONS and any(s.kind == "repeat" for s in key.row_steps)):
            taken = with_row_step(op, taken, "repeat", data.rows)
    return taken if key is None else _keyed(op, data, taken, key, is_listed)


def drawn(op: Operation, data: Data, positions: Array) -> Data:
    """Take rows that were drawn at random."""
    assert data.rows is not None
    taken = take_rows(op, data, positions)
    is_smaller = taken.rows is not None and len(positions) < len(data.rows)
    return with_row_step(op, taken, "subsample", data.rows) if is_smaller else taken


def with_row_step(
    op: Operation, data: Data, kind: RowStepKind, taken_from: Array, name: str = ""
) -> Data:
    assert data.rows is not None
    step = RowStep(kind, name or op.name, op.site, taken_from, data.rows)
    return data.but(row_steps=data.row_steps | {step})


def take_columns(op: Operation, data: Data, columns: Sequence[Lineage], key: Data | None) -> Data:
    """Keep some columns. Whatever the key learned, it learned in order to select them."""
    influences = op.tracer.control.governing(op.around) | (key.influences if key else frozenset())
    chosen = selecting(influences, op.site) if data.rows is not None else influences
    return data.but(
        columns=tuple(columns) or (NOTHING,),
        names=None,
        shared=data.shared | chosen,
        picked=op.site if len(columns) > 1 else data.picked,
    )


def stack_rows(op: Operation, datas: Sequence[Data]) -> Data:
    """Put tables one under another."""
    rows = np.concatenate([data.rows for data in datas if data.rows is not None])
    names, width = names_of(op.result), width_of(op.result)
    if len({id(data.columns) for data in datas}) == 1 and len(datas[0].columns) in (1, width):
        columns = datas[0].columns
    else:
        each = [
            data.spread(width) if names is None else data.named(list(names), NOTHING)
            for data in {id(data.columns): data for data in datas}.values()
        ]
        columns = tuple(map(join, zip(*each, strict=True))) or (NOTHING,)
    stacked = Data(
        rows=rows,
        columns=columns,
        shared=frozenset().union(*(data.shared for data in datas)),
        row_steps=frozenset().union(*(data.row_steps for data in datas)),
        cut=datas[-1].cut,
        picked=datas[0].picked,
        detail=POSITIONS if any(data.detail is POSITIONS for data in datas) else None,
    )
    each_once = [distinct(data.rows) for data in datas if data.rows is not None]
    ordered = np.sort(np.concatenate(each_once))
    repeated = distinct(ordered[1:][ordered[1:] == ordered[:-1]])
    if not len(repeated):
        return stacked
    # A part that repeats another whole is there on purpose; a partial overlap is an accident.
    is_deliberate = len(repeated) in map(len, each_once) and (
        _are_altered_or_few(datas) or _differ(op.result, rows == repeated[0])
    )
    return with_row_step(op, stacked, "repeat" if is_deliberate else "copy", repeated)


def windows_of(data: Data, last_rows: Array, op: Operation) -> Data:
    """Describe sliding windows. Each belongs to the row that follows it, and looks back."""
    source = op.tracer.sources.of(int(last_rows[-1]))
    step = op.step("window", "sliding window", data.rows if data.rows is not None else last_rows)
    rows = np.minimum(last_rows + 1, source.start + source.count)
    looked_back = data.whole.moved(-1).influenced([Influence(step, role="value")])
    return data.uniform(looked_back).but(rows=rows, axis=0, shared=frozenset())


def derived(op: Operation, value: Any, parents: Sequence[Data]) -> Data:
    """Number rows that were made from others in an unknown way. Influences carry over."""
    known = [data.rows for data in parents if data.rows is not None]
    fresh = op.source(value, "derived", np.concatenate(known) if known else None)
    return inheriting(fresh, parents, names_of(value))


def inheriting(fresh: Data, parents: Sequence[Data], names: Any) -> Data:
    whole = join(data.whole for data in parents)
    is_named = names is not None and len(names) <= WIDE and len(parents) == 1
    old = parents[0].named(list(names), whole) if is_named else [whole] * len(fresh.columns)
    columns = [
        Lineage(new.origins, each.influences, each.predictions).moved(
            _lag_of(each) if len(parents) == 1 else 0
        )
        for new, each in zip(fresh.columns, old, strict=False)
    ]
    return fresh.but(
        columns=tuple(columns) or (NOTHING,),
        shared=frozenset().union(*(data.shared for data in parents)),
        row_steps=frozenset().union(*(data.row_steps for data in parents)),
    )


def _lag_of(column: Lineage) -> int:
    """A column of earlier values is still one among rows that are made from its own."""
    return min(0, max((origin.reach for origin in column.origins), default=0))


def settle(op: Operation, value: Any, data: Data) -> None:
    """Keep a simulated array as it stands when it is split, for the checks that read values."""
    is_matrix = is_array(value) and len(shape_of(value)) == 2 and not data.axis
    if data.rows is None or not len(data.rows) or not is_matrix:
        return
    sources = op.tracer.sources
    if sources.of(int(data.rows[0])).settled:
        return
    parts = sources.among(data.rows)
    if sum(part.count for part in parts) != len(data.rows) or (np.diff(data.rows) <= 0).any():
        return
    for part in parts:
        part.settled = True
    is_taught = any(each.step.kind != "transformer" and each.read for each in data.influences)
    if is_taught or any(part.kind == "loaded" or part.is_frame for part in parts):
        return
    whole = parts[0]
    if len(parts) > 1:
        whole = sources.add(value, "generated", op.site)
        for part in parts:
            part.same_as = whole.start + np.flatnonzero(part.holds(data.rows))
        sources.has_links = True
    whole.width, whole.settled, whole.is_replaced = width_of(value), True, True
    whole.keep(value)


def _keyed(op: Operation, data: Data, taken: Data, key: Data, is_listed: bool) -> Data:
    assert data.rows is not None
    assert taken.rows is not None
    if key.rows is not None and (not is_listed or key.detail is POSITIONS):
        op.tracer.sources.link(taken.rows if is_listed else data.rows, key.rows)
    steps = taken.row_steps | (key.row_steps if key.detail is POSITIONS else frozenset())
    if _KEPT_BY_CLEANING * len(data.rows) <= len(taken.rows) < len(data.rows):
        learned = key.influences | as_features(op, key.whole.predictions)
        if own := learned - data.influences:
            steps |= {RowStep("filter", op.name, op.site, data.rows, taken.rows, own)}
    if not op.is_table(data) or op.tracer.sources.of(int(data.rows[0])).kind == "derived":
        taken = taken.but(shared=taken.shared | {i for i in key.influences if i.role != "value"})
    is_small_part = len(taken.ids) < _KEPT_BY_CLEANING * len(data.rows)
    is_class = key.detail is EQUALITY or (
        isinstance(op.result, np.ndarray) and is_small_part and not is_listed
    )
    within = key.whole.origins if is_class else key.within
    return taken.but(row_steps=steps, within=within)


def _is_simulation(op: Operation, data: Data, count: int) -> bool:
    """Whether a few random effects are being spread over the rows that they will be part of."""
    assert data.rows is not None
    source = op.tracer.sources.of(int(data.rows[0]))
    if source.kind not in ("generated", "blank") or count <= source.count:
        return False
    is_column = len(shape_of(op.result)) == 1
    return is_array(op.result) and (is_column or count >= _SIMULATED_REPEATS * source.count)


def _simulated(op: Operation, data: Data, positions: Array) -> Data:
    fresh = op.source(op.result, "generated")
    assert fresh.rows is not None
    if len(shape_of(op.result)) > 1 and names_of(op.result) is None:
        name = f"row of {argument_of(op.site, 0) or 'the repeated array'}"
        op.tracer.sources.all[-1].added[name] = pd.Series(positions, index=fresh.rows)
    return fresh.influenced(data.influences)


def _differ(table: Any, chosen: Array) -> bool:
    if type(table) is not np.ndarray or table.dtype.kind not in "fiu" or len(table) != len(chosen):
        return False
    first, *_, last = table[chosen]
    return not np.array_equal(first, last, equal_nan=True)


def _are_altered_or_few(datas: Sequence[Data]) -> bool:
    """Whether the repeats are variations, or one class, rather than a table appended twice."""
    if any(data.within for data in datas) or len({data.whole.origins for data in datas}) > 1:
        return True
    return len({data.whole.made for data in datas}) > 1 or len(datas) > 2
