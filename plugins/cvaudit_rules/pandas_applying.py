"""Rules for pandas' methods that take a function or a mapping: apply, map, assign, pipe."""

from typing import Any

from cvaudit import trace
from cvaudit.trace import Data, Influence, Lineage, Operation
from cvaudit_rules import pandas_indexing as indexing
from cvaudit_rules import reductions

CALLERS = {"apply", "map", "applymap", "transform", "agg", "aggregate", "pipe", "assign", "filter"}


def with_function(op: Operation, table: Any, data: Data) -> bool:
    function = op.arg(0, "func", "arg")
    if op.name == "pipe":
        return op.tag(op.result) is not None
    if op.name == "assign":
        returns = iter(op.returns)
        for name, value in op.keywords.items():
            new = next(returns, trace.within_rows(data)) if callable(value) else op.data(value)
            known = data.names is not None and name in data.names
            shown = (
                op.result[[*data.names, *([] if known else [name])]]
                if data.names is not None
                else op.result
            )
            data = indexing.assigned(op, shown, data, [name], value, new)
        return op.give(data)
    if op.name == "map" and not callable(function):
        mapping = op.data(function)
        is_summary = trace.summary_source(op, mapping) is not None and trace.is_pandas(function)
        if mapping and is_summary and data.rows is not None and function.index.is_unique:
            mapping = trace.handed_back(op, mapping, data.rows, function.index.get_indexer(table))
        fetched = mapping.whole._replace(origins=frozenset()) if mapping else trace.NOTHING
        fetched = fetched.applied(op.site) if op.is_table(data) else fetched
        return op.give(data.uniform(trace.join([data.whole, fetched])))
    if not callable(function) and op.name != "transform":
        return op.give(reductions.reduce(op, table, data, reductions.axis_of(op)))
    return op.give(called_back(op, table, data))


def called_back(op: Operation, table: Any, data: Data) -> Data | None:
    """Follow `apply`, `map`, `transform` or `agg` with a function, outside a groupby."""
    result, function = op.result, op.arg(0, "func", "arg")
    by_row = table.ndim == 1 or reductions.axis_of(op) == 1
    keeps_rows = trace.is_array(result) and len(result) == len(table) and data.rows is not None
    by_column = len(op.returns) == len(data.columns) > 1
    if not keeps_rows or not (by_row or trace.names_of(result) is not None):
        if by_column:
            return Data(columns=tuple(each.whole for each in op.returns))
        return trace.learn(op, data).influenced(_influences_of(op.returns))
    if not by_row and getattr(function, "__name__", "") in reductions.SCALERS:
        return trace.learn_and_apply(op, data, function.__name__)
    if by_column and not by_row:
        return data.but(columns=tuple(each.whole for each in op.returns))
    last = [op.memo.last] if isinstance(op.memo, trace.Callbacks) and op.memo.last else []
    learned = _influences_of(op.returns or last) | op.influences(
        *op.args[1:], *op.keywords.values()
    )
    if (own := op.tag(function) or op.tag(getattr(function, "__self__", None))) is not None:
        learned |= own.influences
    data = _read_by(function, data) if by_row else data
    return data.influenced(Lineage(influences=learned).applied(op.site).influences)


def _read_by(function: Any, data: Data) -> Data:
    """Keep the columns that a function of a row names in its code."""
    code = getattr(function, "__code__", None)
    if code is None or data.names is None or len(data.names) != len(data.columns):
        return trace.within_rows(data)
    words = {each for each in (*code.co_consts, *code.co_names) if isinstance(each, str)}
    named = [name for name in data.names if name in words]
    return data.uniform(trace.join(data.named(named))) if named else trace.within_rows(data)


def _influences_of(datas: list[Data]) -> frozenset[Influence]:
    return frozenset().union(*(data.influences for data in datas))
