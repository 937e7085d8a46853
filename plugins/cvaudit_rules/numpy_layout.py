"""Rules for the numpy functions that join, reshape, repeat and slide over arrays."""

from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation
from cvaudit_rules import reductions
from cvaudit_rules.building import chosen_with

JOINS = {"concatenate", "concat", "vstack", "hstack", "column_stack", "stack", "append", "dstack"}
_RESHAPES = {"reshape", "ravel", "flatten", "squeeze", "expand_dims", "atleast_1d", "atleast_2d"}
_TRANSPOSES = {"T", "transpose", "swapaxes"}
_REARRANGEMENTS = {"repeat", "tile", "take", "delete", "flip", "flipud", "compress"}


def join(op: Operation, values: Any) -> bool:
    values = op.args[:2] if op.name == "append" else values
    shape = trace.shape_of(op.result)
    if not isinstance(values, list | tuple) or not shape:
        return op.give(op.data(values))
    lengths = [(trace.shape_of(value) or (1,))[0] for value in values]
    is_flat = all(len(trace.shape_of(value)) <= 1 for value in values)
    keeps_length = len(shape) > 1 and set(lengths) == {shape[0]} and len(values) > 1
    is_downward = op.name == "vstack" or (op.name == "stack" and op.arg(1, "axis", default=0) == 0)
    if keeps_length and not is_downward:
        return op.give(chosen_with(op, values, trace.side_by_side(op, values, op.result)))
    if op.name == "stack" or (len(shape) > 1 and is_flat):
        return op.give(op.data(values))
    datas = [op.data(value) for value in values]
    tables = [data for data in datas if data is not None and data.rows is not None]
    if not tables or sum(lengths) != shape[0] or any(data.axis > 0 for data in tables):
        found = [data.whole._replace(origins=frozenset()) for data in datas if data is not None]
        return op.give(Data(columns=(trace.join(found),)) if found else None)
    if any(data.axis < 0 and len(shape) == 1 < n for data, n in zip(tables, lengths, strict=False)):
        return op.give(tables[0].uniform(trace.join(data.whole for data in tables)))
    parts = [op.table(value if trace.shape_of(value) else np.array([value])) for value in values]
    return op.give(trace.stack_rows(op, [part for part in parts if part is not None]))


def follow(op: Operation, first: Any, rest: list[Any], data: Data) -> bool:
    name, shape, old = op.name, trace.shape_of(op.result), trace.shape_of(first)
    if data.rows is None:
        return op.give(data.but(detail=None)) if not isinstance(op.result, list | tuple) else False
    count = len(data.rows)
    if name in _TRANSPOSES:
        return op.give(data.but(axis=1 - data.axis) if len(old) == 2 and data.axis >= 0 else data)
    if name in _RESHAPES:
        if count in shape and (data.axis >= 0 or len(shape) > 1):
            keeps = trace.width_of(op.result, shape.index(count)) == len(data.columns)
            return op.give(
                (data if keeps else data.uniform(data.whole)).but(axis=shape.index(count))
            )
        if data.axis < 0 or not shape:
            return op.give(data)
        times, rest_of = divmod(shape[0], count)
        width = op.tracer.sources.of(int(data.rows[0])).width
        is_variants = len(shape) > 1 and np.prod(shape[1:]) == width > 1
        if not rest_of and data.axis < 2 and (len(shape) == 1 or is_variants):
            rows = np.tile(data.rows, times) if data.axis else data.rows.repeat(times)
            flat = data.uniform(data.whole).but(rows=rows, axis=0)
            return op.give(
                trace.with_row_step(op, flat, "repeat", data.rows) if is_variants else flat
            )
        return op.give(trace.derived(op, op.result, [data]))
    if name in ("split", "array_split", "vsplit") and op.keywords.get("axis", 0) == 0:
        for part, rows in zip(op.result, np.array_split(np.arange(count), rest[0]), strict=True):
            op.give(trace.take_rows(op, data, rows), part)
        return True
    if name in _REARRANGEMENTS or name == "roll":
        return _rearranged(op, first, rest, data)
    return _windows(op, first, rest, data)


def _rearranged(op: Operation, first: Any, rest: list[Any], data: Data) -> bool:
    assert data.rows is not None
    dimensions = len(trace.shape_of(first))
    rest = [*rest, *(value for key, value in op.keywords.items() if key not in ("axis", "mode"))]
    how = rest[: op.name not in ("flip", "flipud")]
    axis = op.keywords.get("axis", rest[len(how)] if len(rest) > len(how) else None)
    if op.name == "tile":
        repeats = np.atleast_1d(how[0])
        axis, how = (0, [repeats[0]]) if len(repeats) == dimensions else (1, how)
    is_on_rows = (
        dimensions == 1 or op.name == "flipud" or axis in (data.axis, data.axis - dimensions)
    )
    if data.axis < 0:
        return op.give(data.uniform(data.whole))
    if op.name == "roll" and is_on_rows:
        return op.give(reductions.slide(op, data, int(how[0]), -int(how[0])))
    key = op.data(how[0]) if how else None
    if is_on_rows:
        moves = getattr(np, op.name)
        positions = np.arange(len(data.rows))
        positions = moves(how[0], positions) if op.name == "compress" else moves(positions, *how)
        return op.give(trace.take_rows(op, data, positions, key if op.name == "take" else None))
    if op.name in ("take", "delete") and axis is not None:
        kept = (
            getattr(np, op.name)(np.arange(len(data.columns)), how[0])
            if len(data.columns) > 1
            else [0]
        )
        return op.give(
            trace.take_columns(op, data, [data.columns[at] for at in np.ravel(kept)], key)
        )
    return op.give(trace.within_rows(data)) if axis is not None else False


def _windows(op: Operation, first: Any, rest: list[Any], data: Data) -> bool:
    assert data.rows is not None
    dimensions, shape = len(trace.shape_of(first)), trace.shape_of(op.result)
    default = -1 if op.name == "diff" else 0
    axis = op.keywords.get("axis", rest[0] if rest and op.name in reductions.RUNNING else default)
    is_window = op.name in reductions.RUNNING | {"diff", "gradient", "sliding_window_view"}
    if is_window and (data.axis < 0 or (axis or 0) % dimensions != data.axis):
        return op.give(trace.within_rows(data))
    lost = len(data.rows) - shape[0] if shape else 0
    if op.name in reductions.RUNNING:
        return op.give(reductions.slide(op, data, 1, 0) if op.is_table(data) else data)
    if op.name == "diff":
        return op.give(trace.window(op, data, 0).but(rows=data.rows[max(lost, 0) :]))
    if op.name == "gradient":
        return op.give(trace.window(op, data, 1))
    if op.name == "sliding_window_view":
        if dimensions == 1 and len(shape) == 2 and shape[1] <= trace.WIDE:
            # The last column is often the label, so each column keeps its own lag.
            looked = trace.window(op, data, 0).whole
            columns = tuple(looked.moved(lag) for lag in range(-lost, 1))
            return op.give(data.but(rows=data.rows[lost:], columns=columns))
        return op.give(trace.windows_of(data, data.rows[lost:], op))
    if op.name in ("convolve", "correlate") and lost >= 0:
        if lost:
            return op.give(trace.window(op, data, 0).but(rows=data.rows[lost:]))
        return op.give(trace.window(op, data, (len(rest[0]) - 1) // 2))
    if op.name in ("convolve", "pad", "insert") and len(shape) == dimensions and lost:
        return op.give(trace.derived(op, op.result, [data]))
    if op.name == "interp" and len(rest) == 2 and (known := op.data(rest[1])) is not None:
        return (
            op.give(trace.window(op, data.uniform(known.whole), 1)) if op.is_table(known) else False
        )
    return False
