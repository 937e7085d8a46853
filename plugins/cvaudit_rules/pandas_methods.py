"""Rules for the methods of a pandas frame or series."""

from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Operation
from cvaudit_rules import aggregates, files, numpy_calls, pandas_windows, reductions
from cvaudit_rules import pandas_groups as groups
from cvaudit_rules import pandas_indexing as indexing
from cvaudit_rules import pandas_joins as joins
from cvaudit_rules.pandas_applying import CALLERS, with_function
from cvaudit_rules.pandas_columns import relabelled, without_columns
from cvaudit_rules.pandas_rows import ROW_METHODS, follow_rows

_SAME = {"copy", "astype", "values", "to_numpy", "array", "tolist", "to_list", "rename", "squeeze"}
_SAME |= {"to_frame", "add_prefix", "add_suffix", "set_axis", "rename_axis", "str", "dt", "cat"}
_SAME |= {"to_series", "convert_dtypes", "infer_objects", "to_dict", "items", "item", "ravel"}
_SAME |= {"iterrows", "itertuples", "to_datetime", "to_numeric", "Categorical", "droplevel"}
_ELEMENTWISE = {"fillna", "where", "mask", "clip", "replace", "combine_first", "between", "round"}
_ELEMENTWISE |= {"add", "sub", "mul", "div", "truediv", "divide", "subtract", "multiply", "pow"}
_ELEMENTWISE |= {"radd", "rsub", "rmul", "rdiv", "rtruediv", "floordiv", "mod", "abs", "update"}
_ELEMENTWISE |= {"eq", "ne", "lt", "le", "gt", "ge"}
_MOST_UNPACKED = 500
_RESHAPES = {"melt", "pivot", "stack", "unstack", "wide_to_long", "json_normalize"}


def follow_method(op: Operation, table: Any, data: Data) -> bool:
    if op.name in ("apply", "transform", "agg", "aggregate"):
        _call_named_method(op)
    name, result = op.name, op.result
    if name in _SAME:
        is_unpacked = name in ("to_dict", "items", "tolist", "to_list")
        if is_unpacked and data.rows is None and table.ndim == 1:
            op.tracer.control.unpack(
                op.site, table.tolist()[:_MOST_UNPACKED], data.uniform(data.whole)
            )
        if name == "to_dict" or (name == "items" and data.rows is not None and table.ndim == 2):
            return op.give(data.but(rows=None).each(lambda c: c._replace(origins=frozenset())))
        is_as_wide = trace.width_of(result) == trace.width_of(table) or not trace.is_array(result)
        return op.give(data if is_as_wide else data.uniform(data.whole))
    if name.startswith("to_") and (result is None or name == "to_sql"):
        place = op.arg(0, "path_or_buf", "path", "name")
        return files.save(op, ("sql", place) if name == "to_sql" else place, table)
    if name in reductions.MISSINGNESS:
        blank = reductions.missingness(data)
        return op.give(blank if trace.width_of(result) > 1 else blank.uniform(trace.NOTHING))
    if name in ("groupby", "resample"):
        return groups.group(op, table, data)
    if pandas_windows.follows_rows(op, data, name):
        return True
    if name in _ELEMENTWISE:
        return _elementwise(op, table, data)
    if name in reductions.REDUCTIONS or name in ("corr", "cov", "corrwith"):
        return _reduction(op, table, data)
    if name in ROW_METHODS:
        return follow_rows(op, table, data)
    if name in ("merge", "join") and trace.is_pandas(table):
        return joins.merge(op)
    if name in CALLERS:
        return with_function(op, table, data)
    return _other(op, table, data)


def _call_named_method(op: Operation) -> None:
    """Take `table.apply("rank")` or `table.apply(pd.Series.rank)` for `table.rank()`."""
    function = op.options.get("func")
    if isinstance(function, FunctionType) and function.__module__.startswith("pandas.core."):
        function = function.__name__
    if isinstance(function, str) and hasattr(pd.DataFrame, function):
        op.options = {key: value for key, value in op.options.items() if key != "func"}
        op.name, op.args = function, []


def _other(op: Operation, table: Any, data: Data) -> bool:
    name, result = op.name, op.result
    if name == "rank" and not reductions.axis_of(op) and op.is_table(data):
        return op.give(trace.learn_and_apply(op, data))
    if name in ("unique", "keys"):
        return op.give(Data(shared=data.shared))
    if name in ("T", "transpose"):
        return op.give(_transposed(op, data) if data.rows is not None and table.ndim == 2 else data)
    if name == "factorize":
        return op.give(data, result[0])
    if name == "isin":
        among = op.data(op.arg(0, "values"))
        loose = trace.statistic(i for i in (among.influences if among else ()) if i.role == "loose")
        return op.give(
            data.influenced(
                (loose.whole.applied(op.site) if op.is_table(data) else loose).influences
            )
        )
    if name == "pop":
        op.give(without_columns(op, data, table, op.args[0]), table)
        return op.give(data.but(columns=tuple(data.named(op.args[:1])), names=None))
    if name == "insert":
        return indexing.assign(op, table, data, [op.arg(1, "column")], op.arg(2, "value"))
    if name in ("reset_index", "set_index", "get_dummies", "get", "eval"):
        return op.give(relabelled(op, table, data))
    if name == "dot":
        op.args = [table, *op.args]
        op.receiver = None
        return numpy_calls.after(op)
    if name == "pivot_table" and data.rows is not None:
        values = np.atleast_1d(op.arg(0, "values", default=table.columns)).tolist()
        chosen = data.but(columns=(trace.join(data.named(values)),), names=None)
        index = op.arg(1, "index")
        codes = (
            np.zeros(len(table), int)
            if index is None
            else groups.codes_of(table.groupby(index), len(table))
        )
        return op.give(aggregates.aggregated(op, chosen, aggregates.Grouping(Data()), codes))
    if name in _RESHAPES and data.rows is not None and len(result):
        return op.give(trace.derived(op, result, [data]))
    if data.rows is None:
        return op.give(
            trace.statistic(data.influences | op.influences(*op.args)).but(shared=data.shared)
        )
    if not trace.is_pandas(table) and trace.is_array(result) and len(result) == len(data.rows):
        return op.give(data.uniform(data.whole).influenced(op.influences(*op.args)))
    return False


def _transposed(op: Operation, data: Data) -> Data:
    """A file with a named line for each feature becomes a table when it is kept transposed."""
    if not data.axis and op.is_table(data) and not data.influences:
        source = op.tracer.sources.of(int(data.ids[0]))
        is_kept = (
            op.around.is_assigned or op.tracer.around(source.site).statement is op.around.statement
        )
        is_named = op.result.columns.inferred_type == "string"
        if is_kept and is_named and source.count == len(data.ids) and not source.settled:
            return op.source(op.result, source.kind)
    return data.but(axis=1 - data.axis)


def _elementwise(op: Operation, table: Any, data: Data) -> bool:
    others = [*op.args, *op.keywords.values()]
    if op.result is table:
        op.tracer.label(op, table, data)
    by_column = next((value for value in others if isinstance(value, dict)), None)
    if by_column is not None and op.name == "fillna" and trace.names_of(table) is not None:
        given = {name: op.data(value) for name, value in by_column.items()}
        own = op.tag(by_column)
        columns = [
            column.influenced(
                (given[name] or (own and own.uniform(own.named([name])[0])) or Data())
                .whole.applied(op.site)
                .influences
            )
            if name in given
            else column
            for name, column in zip(table.columns, data.spread(table.shape[1]), strict=True)
        ]
        return op.give(data.but(columns=tuple(columns)))
    return op.give(trace.combine(op, [table, *others], op.result))


def _reduction(op: Operation, table: Any, data: Data) -> bool:
    if op.name in ("corr", "cov", "corrwith"):
        other = op.arg(0, "other")
        if (made := trace.judged_among(op, [table, other])) is not None:
            return op.give(trace.value_of(made))
        beside = [each for each in [op.data(other)] if each is not None]
        return op.give(trace.learn(op, data, mixes=True, beside=beside))
    reduced = reductions.reduce(op, table, data, reductions.axis_of(op))
    if reduced.rows is None and trace.is_pandas(op.result) and trace.names_of(table) is not None:
        labels = op.result.index if op.result.ndim == 1 else op.result.columns
        if reduced.names is not None and op.name != "value_counts":
            reduced = reduced.but(columns=tuple(reduced.named(list(labels))) or (trace.NOTHING,))
    if op.name == "value_counts":
        reduced = trace.ranked(op, reduced.uniform(reduced.whole))
    return op.give(reduced)
