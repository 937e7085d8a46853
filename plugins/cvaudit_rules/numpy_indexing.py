"""Rules for subscripts of numpy arrays and sparse matrices."""

from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Lineage, Operation

_ALL = slice(None)


def subscript(op: Operation) -> bool:
    array, key = op.receiver, op.args[0]
    is_scalar = not trace.shape_of(op.result)
    data = op.tag(array) if is_scalar else op.data(array)
    parts = _parts(array, key)
    keys = [None if _is_plain(part) else op.data(part) for part in parts]
    if data is None:
        return op.give(look_up(op, Data(), next(filter(None, keys), None)))
    if is_scalar and not (data.influences or data.whole.predictions or any(keys)):
        if data.rows is not None and not data.axis and len(parts) == 1:
            lend_row(op, data, parts[0])
        op.concerned = False
        return True
    if any(type(part) is int and part in (0, -1) for part in parts[:1]):
        trace.picked(op, data)
    if data.axis < 0 and trace.shape_of(op.result) and keys[-1] is not None:
        return op.give(_columns(op, data, parts[-1], keys[-1]))
    if data.rows is None or data.axis < 0:
        return op.give(_of_statistic(op, data, parts, keys))

    at = [number for number, part in enumerate(parts) if part is not None]
    row_part, row_key = parts[at[data.axis]], keys[at[data.axis]]
    if row_key is not None and is_lookup(op, data, row_key, row_part):
        if row_key.detail is trace.POINTERS:
            if data.detail is trace.POSITIONS:
                return op.give(row_key)
            data = data.but(rows=data.rows[np.unique(np.asarray(row_part))])
        return op.give(look_up(op, data, row_key))
    if len(at) == 2 and not is_everything(parts[at[1 - data.axis]]):
        data = _columns(op, data, parts[at[1 - data.axis]], keys[at[1 - data.axis]])
    earlier = parts[: at[data.axis]]
    axis = sum(not isinstance(part, int | np.integer) for part in earlier)
    if is_everything(row_part):
        return op.give(data.but(axis=axis))
    trace.settle(op, array, data)
    positions = row_part if _is_plain(row_part) else np.asarray(row_part)
    if np.ndim(positions) == 2 and np.shape(positions)[1] == 1:
        positions = positions[:, 0]
    elif np.ndim(positions) > 1 and positions.dtype == bool:
        return op.give(data.uniform(data.whole).but(rows=data.ids[np.nonzero(positions)[0]]))
    elif not _is_plain(row_part) and not np.size(positions):
        positions = slice(0)
    return op.give(rows_by(op, array, data, row_part, positions, row_key, axis))


def lend_row(op: Operation, data: Data, position: Any) -> None:
    """One plain value may be a label that is about to be compared, but is not worth a tag."""
    assert data.rows is not None
    if np.ndim(position) == 0 and len(data.columns) == 1 and op.is_table(data):
        op.lend(data.but(rows=data.rows[[position]], axis=-1), op.result)


def rows_by(
    op: Operation,
    table: Any,
    data: Data,
    part: Any,
    positions: Any,
    key: Data | None,
    axis: int = 0,
) -> Data:
    """Take rows. Labels picked by predictions, or the other way round, are being judged."""
    trace.picked(op, key)
    taken = trace.take_rows(op, data, positions, key)
    taken = taken if taken.axis < 0 else taken.but(axis=axis)
    is_column = len(trace.shape_of(table)) == 1
    if (
        key is not None
        and is_column
        and bool(key.whole.predictions) != bool(data.whole.predictions)
    ):
        judged = trace.value_of(trace.judged_among(op, [table, part], is_reported=False))
        return taken if judged is None else taken.uniform(judged.whole)
    return taken


def is_lookup(op: Operation, data: Data, key: Data, part: Any) -> bool:
    """Whether a key holds a code for each of its own rows, as in `means[category]`."""
    if key.rows is None or key.detail is trace.POSITIONS or _is_mask(part):
        return False
    if key.detail is trace.POINTERS:
        return len(data.columns) == 1 or np.ndim(part) > 1
    if not (op.is_table(key) or key.whole.predictions) or not len(key.rows):
        return False
    assert data.rows is not None
    ours, theirs = (op.tracer.sources.of(int(rows[0])) for rows in (data.rows, key.rows))
    is_summary = ours.kind == "derived" and ours.start > theirs.start
    return is_summary or (not op.is_table(data) and ours.count != theirs.count)


def look_up(op: Operation, data: Data, key: Data | None) -> Data | None:
    """Follow values that are fetched for each row of `key`."""
    if key is None:
        return None
    if data.rows is not None and key.detail is trace.POINTERS:
        data = trace.learn(op, data, "nearest rows", mixes=True)
    fetched = data.whole._replace(origins=frozenset())
    is_by_row = key.rows is not None and key.detail is not trace.POSITIONS and op.is_table(key)
    if not is_by_row and not key.whole.predictions:
        influences = fetched.influences | key.influences
        trace.picked(op, key)
        return trace.statistic(influences).but(shared=key.influences) if influences else None
    return key.uniform(trace.join([key.whole, fetched.applied(op.site)]))


def store(op: Operation) -> bool:
    array, (key, value) = op.receiver, op.args
    new = op.data(value)
    parts = _parts(array, key)
    keys = [None if _is_plain(part) else op.data(part) for part in parts]
    masks = [each.whole for each, part in zip(keys, parts, strict=True) if each and _is_mask(part)]
    if new is None and not any(mask.influences or mask.origins for mask in masks):
        return True
    data = op.data(array) or Data()
    if new is not None and not op.is_table(data):
        new = trace.as_predictions(op, new)
    added = trace.join([*([new.whole] if new else []), *masks])
    if data.rows is not None and data.axis == 0 and parts[0] is not None:
        part = parts[0] if _is_plain(parts[0]) else np.asarray(parts[0])
        added = _along_rows(op, data, data.rows[part if np.ndim(part) < 2 else _ALL], new, added)
    elif new is not None and new.rows is not None and data.rows is None:
        added = added._replace(origins=frozenset())
    added = (added.applied(op.site) if op.is_table(data) else added)._replace(made=op.site)

    width = trace.width_of(array, max(data.axis, 0))
    if len(parts) == 2 and data.axis == 0 and 1 < width <= trace.WIDE:
        columns = list(data.spread(width))
        is_whole = is_everything(parts[0])
        targets = np.atleast_1d(np.arange(width)[parts[1] if np.ndim(parts[1]) < 2 else _ALL])
        by_column = new is not None and len(new.columns) == len(targets) > 1
        for number, at in enumerate(targets):
            own = new.columns[number].influenced(new.shared) if new and by_column else added
            own = own.applied(op.site) if op.is_table(data) else own
            columns[at] = own if is_whole else trace.join([columns[at], own])
        data = data.but(columns=tuple(columns))
    else:
        data = _joined(data, added if width == 1 else added.vague())
    base = getattr(array, "base", None)
    if (whole := op.tag(base)) is not None:
        op.give(whole.influenced(added.influences), base)
    return op.give(data.but(detail=None), array)


def _along_rows(op: Operation, data: Data, rows: Any, new: Data | None, added: Lineage) -> Lineage:
    """Match what is stored with the rows that it is stored in."""
    rows = np.atleast_1d(rows)
    if new is None:
        return added
    if new.rows is not None:
        ahead = trace.offset(op, rows, new.rows)
        return added if ahead == 0 else trace.moved(Data(columns=(added,)), ahead).whole
    if len(rows) == 1 and len(data.rows if data.rows is not None else ()) >= 5 * trace.FEWEST_ROWS:
        # A statistic for one row alone, from a stretch of the same table, is a window.
        stretches = {
            each
            for each in added.influences
            if each.role == "loose" and each.step.kind == "statistic"
            if _is_stretch(each.step.rows) and _is_own_stretch(op, each.step.rows, data)
        }
        return added._replace(influences=added.influences - stretches)
    return added


def _is_stretch(rows: Any) -> bool:
    return len(rows) > 0 and rows[-1] - rows[0] == len(rows) - 1


def _is_own_stretch(op: Operation, rows: Any, data: Data) -> bool:
    assert data.rows is not None
    return len(rows) < op.tracer.sources.of(int(rows[0])).count == len(data.rows)


def _joined(data: Data, added: Lineage) -> Data:
    if len(data.columns) > trace.WIDE:
        return data.influenced(added.influences)
    return data.each(lambda column: trace.join([column, added]))


def _of_statistic(op: Operation, data: Data, parts: list[Any], keys: list[Data | None]) -> Data:
    key = next(filter(None, keys), None)
    is_by_column = 1 < len(data.columns) == trace.shape_of(op.receiver)[-1]
    is_row_key = key is not None and key.rows is not None
    if is_by_column and parts[-1] is not None and np.ndim(parts[-1]) < 2 and not is_row_key:
        data = _columns(op, data, parts[-1], None)
    if data.rows is not None and key is None:
        return data
    return look_up(op, data, key) or data.but(detail=None)


def _columns(op: Operation, data: Data, part: Any, key: Data | None) -> Data:
    if len(data.columns) == 1:
        return trace.take_columns(op, data, data.columns, key)
    if isinstance(part, int | np.integer):
        return trace.take_columns(op, data, [data.columns[part]], key)
    chosen = np.arange(len(data.columns))[part if _is_plain(part) else np.asarray(part)].ravel()
    return trace.take_columns(op, data, [data.columns[at] for at in chosen], key)


def _parts(array: Any, key: Any) -> list[Any]:
    """Give one part of the key for each axis, with None for a new axis."""
    parts = list(key) if type(key) is tuple else [key]
    used = sum(part is not None and part is not Ellipsis for part in parts)
    rest = [_ALL] * max(0, len(trace.shape_of(array)) - used)
    at = next((at for at, part in enumerate(parts) if part is Ellipsis), None)
    return [*parts, *rest] if at is None else [*parts[:at], *rest, *parts[at + 1 :]]


def _is_plain(part: Any) -> bool:
    return part is None or isinstance(part, slice)


def is_everything(part: Any) -> bool:
    return isinstance(part, slice) and part == _ALL


def _is_mask(part: Any) -> bool:
    return str(getattr(part, "dtype", "")).lower().startswith("bool")
