"""Rules for reading and writing pandas objects by subscript."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Lineage, Operation, Origin
from cvaudit_rules import numpy_indexing, reductions

_ALL = slice(None)
_INDEXERS = {"_LocIndexer": "loc", "_iLocIndexer": "iloc", "_AtIndexer": "loc"}
_INDEXERS |= {"_iAtIndexer": "iloc"}


def target_of(receiver: Any, key: Any) -> tuple[Any, str, Any, Any]:
    """Give the object that is subscripted, the indexer, and the keys for its rows and columns."""
    if (how := _INDEXERS.get(type(receiver).__name__)) is not None:
        table = receiver.obj
        is_pair = table.ndim == 2 and type(key) is tuple and len(key) == 2
        return (table, how, key[0], key[1]) if is_pair else (table, how, key, _ALL)
    if isinstance(receiver, pd.DataFrame) and not isinstance(key, slice) and not _is_mask(key):
        return receiver, "loc", _ALL, key
    return receiver, "", key, _ALL


def subscript(op: Operation) -> bool:
    table, how, row_part, column_part = target_of(op.receiver, op.args[0])
    result = op.result
    if not trace.is_pandas(table):
        return False
    is_scalar = not trace.is_array(result)
    data = op.tag(table) if is_scalar else op.data(table)
    row_key, column_key = (
        None if isinstance(part, slice) else op.data(part) for part in (row_part, column_part)
    )
    if data is None:
        return op.give(numpy_indexing.look_up(op, Data(), row_key or column_key))
    if (type(row_part) is int and row_part in (0, -1)) or _is_first_only(row_part):
        trace.picked(op, data)
    if table.ndim == 2 and not numpy_indexing.is_everything(column_part):
        names = _column_names(table, how, column_part, result)
        data = trace.take_columns(op, data, data.named(names), column_key)
    if numpy_indexing.is_everything(row_part):
        return op.give(data)
    if data.rows is None or data.axis:
        return op.give(_of_statistic(op, table, data, row_part, row_key))
    if is_scalar and not (data.influences or data.whole.predictions):
        if how == "iloc":
            numpy_indexing.lend_row(op, data, row_part)
        op.concerned = False
        return True
    if row_key is not None and numpy_indexing.is_lookup(op, data, row_key, row_part):
        return op.give(numpy_indexing.look_up(op, data, row_key))
    positions = _positions(table, how, row_part, result, data)
    if positions is None:
        return op.give(trace.by_content(op, result, table, data))
    return op.give(numpy_indexing.rows_by(op, table, data, row_part, positions, row_key))


def store(op: Operation) -> bool:
    table, how, row_part, column_part = target_of(op.receiver, op.args[0])
    if not trace.is_pandas(table):
        return False
    value, data = op.args[1], op.tracer.tags.get(table)
    new = op.data(value)
    if data is None:
        data = op.data(table) or Data()
    mask = op.data(row_part) if _is_mask(row_part) else None
    if table.ndim == 1:
        if new is None and mask is None:
            return True
        added = trace.join(each.whole for each in (new, mask) if each is not None)
        _link_part(op, table, how, row_part, data, new)
        added = added.applied(op.site) if op.is_table(data) else added
        changed = data.uniform(trace.join([data.whole, added]))
        write_through(op, table, changed)
        return op.give(changed, table)

    names = _column_names(table, how, column_part, None)
    if numpy_indexing.is_everything(row_part):
        return assign(op, table, data, names, value)
    if data.rows is not None and len(data.rows) != len(table):
        data = trace.derived(op, table, [data])
    _link_part(op, table, how, row_part, data, new)
    masked = [] if mask is None else [mask.whole]
    olds = data.named(names, trace.NOTHING)
    news = _lineages(op, data, new, len(names))
    columns = [trace.join([old, *masked, own]) for old, own in zip(olds, news, strict=True)]
    return op.give(with_columns(op, table, data, names, columns), table)


def assign(op: Operation, table: Any, data: Data, names: Sequence[Hashable], value: Any) -> bool:
    """Follow whole columns being set. `data` describes `table` as it was before."""
    return op.give(assigned(op, table, data, names, value, op.data(value)), table)


def assigned(
    op: Operation, table: Any, data: Data, names: Sequence[Hashable], value: Any, new: Data | None
) -> Data:
    if data.rows is None and new is not None and new.rows is not None:
        if len(new.rows) == len(table):
            data = new.but(columns=data.columns, names=data.names, shared=data.shared)
    elif data.rows is not None and new is not None and new.rows is not None:
        by_label = trace.is_pandas(value) and not value.index.equals(getattr(table, "index", None))
        if not by_label:
            new = trace.moved(new, trace.offset(op, data.rows, new.rows))
    if data.rows is not None and new is None and len(trace.shape_of(value)) == 1:
        new = op.table(value)
    columns = _lineages(op, data, new, len(names))
    if len(names) == 1 and data.rows is not None:
        columns = [_as_source_column(op, table, data, names[0], columns[0])]
    return with_columns(op, table, data, names, columns)


def with_columns(
    op: Operation, table: Any, data: Data, names: Sequence[Hashable], columns: Sequence[Lineage]
) -> Data:
    """Describe `table`, which is what `data` describes but for these columns."""
    labels = trace.names_of(table)
    made = [column._replace(made=op.site) for column in columns]
    old = data.names
    if old is not None and len(old) == len(data.columns) and len(names) == 1 and labels is not None:
        # A loop that sets each column of a wide table in turn must not rebuild it each time.
        if len(labels) == len(old) + 1 and labels[-1] == names[0]:
            return data.but(columns=(*data.columns, *made), names=labels)
        if labels is old and isinstance(at := labels.get_loc(names[0]), int):
            return data.but(columns=(*data.columns[:at], *made, *data.columns[at + 1 :]))
    changed = dict(zip(names, made, strict=True))
    kept = data.named(list(labels), trace.NOTHING)
    every = [changed.get(name, column) for name, column in zip(labels, kept, strict=True)]
    return data.but(columns=tuple(every) or (trace.NOTHING,), names=labels)


def write_through(op: Operation, series: Any, data: Data) -> None:
    """Before pandas 3, a change to a column that was taken from a frame reaches the frame."""
    name, frame = getattr(series, "_cacher", (None, lambda: None))
    if (whole := op.tag(frame())) is not None:
        op.give(with_columns(op, frame(), whole, [name], [data.whole]), frame())


def _lineages(op: Operation, table: Data, new: Data | None, width: int) -> list[Lineage]:
    if new is None:
        return [trace.NOTHING] * width
    columns = [column.influenced(new.shared - table.shared) for column in new.spread(width)]
    return [column.applied(op.site) for column in columns] if op.is_table(table) else columns


def _as_source_column(op: Operation, table: Any, data: Data, name: Any, own: Lineage) -> Lineage:
    """Keep a column that is new data, and not made from the table, with the table's source."""
    assert data.rows is not None
    sources = op.tracer.sources
    if not len(data.rows) or not op.is_table(data):
        return own
    source = sources.of(int(data.rows[0]))
    fresh = [not sources.of(origin.source).is_frame for origin in own.origins]
    is_new = all(fresh) or (source.kind == "generated" and any(fresh))
    is_new &= source.is_frame and not own.predictions and not any(o.reach for o in own.origins)
    is_new &= all(each.step.kind == "window" for each in own.influences)
    column = table[name]
    is_simulated = source.kind == "generated" and not own.influences and not own.predictions
    if is_new or is_simulated or reductions.is_dated(column):
        source.add(name, column, data.rows)
        own = own._replace(origins=own.origins | {Origin(source.start, name, exact=False)})
    return Lineage(frozenset([Origin(source.start, name)])) if is_new else own


def _link_part(
    op: Operation, table: Any, how: str, part: Any, data: Data, new: Data | None
) -> None:
    if new is None or new.rows is None or data.rows is None:
        return
    if len(data.rows) == len(table) and not op.is_table(data):
        positions = _positions(table, how, part, None, data)
        if positions is not None:
            trace.offset(op, np.atleast_1d(data.rows[positions]), new.rows)


def _of_statistic(op: Operation, table: Any, data: Data, part: Any, key: Data | None) -> Data:
    if table.ndim == 1 and len(data.columns) > 1 and data.names is not None:
        result = op.result
        names = list(result.index) if trace.is_pandas(result) else [part]
        if all(isinstance(name, Hashable) and name in data.names for name in names):
            data = data.but(columns=tuple(data.named(names)) or (trace.NOTHING,), names=None)
    if key is not None and key.rows is not None and op.is_table(key) and not _is_mask(part):
        return numpy_indexing.look_up(op, data, key) or data
    if key is not None:
        trace.picked(op, key)
        data = data.but(shared=data.shared | {i for i in key.influences if i.role != "value"})
    return data


def _positions(table: Any, how: str, part: Any, result: Any, data: Data) -> Any:
    if callable(part):
        return trace.by_index(result, data)
    if _is_mask(part) and np.ndim(part) == 1:
        if not trace.is_pandas(part) or part.index.equals(table.index):
            return np.asarray(pd.array(part, dtype="boolean").fillna(False), dtype=bool)
    elif _is_mask(part):
        return _ALL
    elif how == "iloc":
        return part if isinstance(part, slice) else np.asarray(part, dtype=int)
    skeleton = pd.Series(np.arange(len(table)), index=table.index)
    return np.asarray(skeleton.loc[part] if how else skeleton[part])


def _column_names(table: Any, how: str, part: Any, result: Any) -> list[Any]:
    if isinstance(result, pd.DataFrame):
        return list(result.columns)
    if how == "iloc" or _is_mask(part):
        chosen = table.columns[part]
        return list(chosen) if isinstance(chosen, pd.Index) else [chosen]
    if isinstance(part, slice):
        return list(table.columns[table.columns.slice_indexer(part.start, part.stop, part.step)])
    return [part] if isinstance(part, Hashable) else list(part)


def _is_mask(part: Any) -> bool:
    if isinstance(part, list):
        return bool(part) and isinstance(part[0], bool | np.bool_)
    if isinstance(part, pd.DataFrame):
        return True
    return trace.is_array(part) and str(part.dtype).lower().startswith("bool")


def _is_first_only(part: Any) -> bool:
    return isinstance(part, slice) and part == slice(None, 1)
