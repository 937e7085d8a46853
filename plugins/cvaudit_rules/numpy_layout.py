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
_SPLITS = {"split", "array_split", "vsplit", "hsplit"}
# Each with the parameters that say how.
_REARRANGEMENTS: dict[str, tuple[str, ...]] = {
    "repeat": ("repeats",),
    "tile": ("reps",),
    "take": ("indices",),
    "delete": ("obj",),
    "compress": ("condition",),
    "roll": ("shift",),
    "flip": (),
    "flipud": (),
}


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


def follow(op: Operation, first: Any, data: Data) -> bool:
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
    if name in _SPLITS:
        return _split(op, first, data)
    if name in _REARRANGEMENTS:
        return _rearranged(op, first, data)
    if name in ("pad", "insert"):
        return _padded(op, first, data)
    return _windows(op, first, data)


def _is_on_rows(array: Any, data: Data, axis: Any) -> bool:
    """Whether a call along `axis`, which is None for all of them, runs across the rows."""
    dimensions = len(trace.shape_of(array))
    return data.axis >= 0 and (axis is None or data.axis in np.ravel(axis) % dimensions)


def _split(op: Operation, first: Any, data: Data) -> bool:
    shape, places = trace.shape_of(first), op.options["indices_or_sections"]
    axis = reductions.axis_of(op, int(op.name == "hsplit" and len(shape) > 1))
    for part, own in zip(op.result, np.array_split(np.arange(shape[axis]), places), strict=True):
        if _is_on_rows(first, data, axis):
            op.give(trace.take_rows(op, data, own), part)
        else:
            op.give(_with_columns(op, data, shape[axis], own, op.data(places)), part)
    return True


def _with_columns(op: Operation, data: Data, width: int, kept: Any, key: Data | None) -> Data:
    is_known = len(data.columns) == width > 1
    columns = [data.columns[at] for at in np.ravel(kept)] if is_known else [data.whole]
    return trace.take_columns(op, data, columns, key)


def _rearranged(op: Operation, first: Any, data: Data) -> bool:
    name, shape = op.name, trace.shape_of(first)
    how = [op.options[parameter] for parameter in _REARRANGEMENTS[name]]
    axis = reductions.axis_of(op, 0 if name == "flipud" or len(shape) == 1 else None)
    if name == "tile":
        repeats = np.atleast_1d(how[0])
        axis, how = (0, [repeats[0]]) if len(repeats) == len(shape) else (-1, how)
    if data.axis < 0:
        return op.give(data.uniform(data.whole))
    if axis is None:
        return False

    def moved(count: int) -> Any:
        arguments = [np.arange(count), *how]
        return getattr(np, name)(*(arguments[::-1] if name == "compress" else arguments))

    key = op.data(how[0]) if name in ("take", "delete", "compress") else None
    if not _is_on_rows(first, data, axis):
        if name not in ("take", "delete", "compress"):
            return op.give(trace.within_rows(data))
        return op.give(_with_columns(op, data, shape[axis], moved(shape[axis]), key))
    if name == "roll":
        return op.give(reductions.slide(op, data, int(how[0]), -int(how[0])))
    return op.give(trace.take_rows(op, data, moved(len(data.ids)), key if name == "take" else None))


def _padded(op: Operation, first: Any, data: Data) -> bool:
    """A filler takes the id of the row beside it, so that a slice of the result is a shift."""
    shape, rows = trace.shape_of(first), data.ids
    if len(trace.shape_of(op.result)) != len(shape) or data.axis < 0:
        return False
    if trace.width_of(op.result, data.axis) != len(data.columns):
        data = trace.within_rows(data)
    if op.name == "insert":
        values = op.data(op.options["values"]) or Data()
        data = data.each(lambda column: trace.join([column, values.whole.applied(op.site)]))
    if (added := op.result.shape[data.axis] - len(rows)) == 0:
        return op.give(data.but(detail=None))
    if op.name == "pad":
        before = np.broadcast_to(op.options["pad_width"], (len(shape), 2))[data.axis, 0]
    elif np.all(op.options["obj"] == 0) and not op.is_table(values):
        before = added
    else:
        return op.give(trace.derived(op, op.result, [data]))
    return op.give(data.but(rows=np.pad(rows, (before, added - before), "edge"), detail=None))


def _windows(op: Operation, first: Any, data: Data) -> bool:
    assert data.rows is not None
    dimensions, shape = len(trace.shape_of(first)), trace.shape_of(op.result)
    axis = reductions.axis_of(op, -1 if op.name in ("diff", "fft") else 0)
    is_window = op.name in reductions.RUNNING | {"diff", "gradient", "sliding_window_view", "fft"}
    if is_window and not _is_on_rows(first, data, axis):
        return op.give(trace.within_rows(data))
    lost = len(data.rows) - shape[0] if shape else 0
    if op.name in reductions.RUNNING:
        return op.give(reductions.slide(op, data, 1, 0) if op.is_table(data) else data)
    if op.name == "diff":
        return op.give(trace.window(op, data, 0).but(rows=data.rows[max(lost, 0) :]))
    if op.name in ("gradient", "fft") and not lost:
        return op.give(trace.window(op, data, reductions.FAR if op.name == "fft" else 1))
    if op.name == "sliding_window_view":
        if dimensions == 1 and len(shape) == 2 and shape[1] <= trace.WIDE:
            # The last column is often the label, so each column keeps its own lag.
            looked = trace.window(op, data, 0).whole
            columns = tuple(looked.moved(lag) for lag in range(-lost, 1))
            return op.give(data.but(rows=data.rows[lost:], columns=columns))
        return op.give(trace.windows_of(data, data.rows[lost:], op))
    if op.name in ("convolve", "correlate") and data.axis == 0:
        size = min(len(op.options["a"]), len(op.options["v"]))
        # But for the mode "same", each value belongs to the last row that it reads.
        rows = data.rows[lost:] if lost >= 0 else np.pad(data.rows, (0, -lost), "edge")
        return op.give(trace.window(op, data, 0 if lost else (size - 1) // 2).but(rows=rows))
    if op.name == "interp" and (known := op.data(op.options.get("fp"))) is not None:
        return (
            op.give(trace.window(op, data.uniform(known.whole), 1)) if op.is_table(known) else False
        )
    return False
