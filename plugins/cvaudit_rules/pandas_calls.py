"""Rules for pandas' functions and methods."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import files, numpy_calls, numpy_indexing, reductions
from cvaudit_rules import pandas_groups as groups
from cvaudit_rules import pandas_indexing as indexing
from cvaudit_rules import pandas_joins as joins
from cvaudit_rules.rehearsal import rehearse

_SAME = {"copy", "astype", "values", "to_numpy", "array", "tolist", "to_list", "rename", "squeeze"}
_SAME |= {"to_frame", "add_prefix", "add_suffix", "set_axis", "rename_axis", "str", "dt", "cat"}
_SAME |= {"to_series", "convert_dtypes", "infer_objects", "to_dict", "items", "item", "ravel"}
_SAME |= {"iterrows", "itertuples", "to_datetime", "to_numeric", "Categorical", "droplevel"}
_ELEMENTWISE = {"fillna", "where", "mask", "clip", "replace", "combine_first", "between", "round"}
_ELEMENTWISE |= {"add", "sub", "mul", "div", "truediv", "divide", "subtract", "multiply", "pow"}
_ELEMENTWISE |= {"radd", "rsub", "rmul", "rdiv", "rtruediv", "floordiv", "mod", "abs", "update"}
_ELEMENTWISE |= {"eq", "ne", "lt", "le", "gt", "ge"}
_REHEARSED = {"dropna", "drop_duplicates", "sort_values", "sample", "head", "tail", "nlargest"}
_REHEARSED |= {"nsmallest", "take"}
_ROW_METHODS = _REHEARSED | {"sort_index", "query", "drop", "reindex", "truncate", "xs", "asfreq"}
_ROW_METHODS |= {"filter", "select_dtypes", "align", "repeat", "explode", "first", "last"}
_CALLERS = {"apply", "map", "applymap", "transform", "agg", "aggregate", "pipe", "assign", "filter"}
_MOST_UNPACKED = 500
_RESHAPES = {"melt", "pivot", "stack", "unstack", "wide_to_long", "json_normalize"}


def before(op: Operation) -> None:
    table = op.receiver
    if op.kind != "call" or (data := op.tag(table)) is None:
        return
    if op.name in _CALLERS and any(map(callable, op.values[1:])):
        is_grouped = isinstance(data.detail, groups.Grouping)
        named = [name for name, value in op.keywords.items() if callable(value)]
        op.memo = trace.Callbacks(data, by_group=is_grouped, assigned=named)
        op.opaque = isinstance(data.detail, groups.Window)
    elif not trace.is_pandas(table):
        return
    elif op.name in ("bfill", "backfill", "interpolate"):
        op.memo = groups.inner_gaps(table)
    elif op.name in _REHEARSED and data.rows is not None:
        if op.keywords.get("ignore_index") or not table.index.is_unique:
            options = {k: v for k, v in op.keywords.items() if k not in ("ignore_index", "inplace")}
            numbered = table.set_axis(pd.RangeIndex(len(table)))
            rehearsed = rehearse(getattr(numbered, op.name), *op.args, **options)
            op.memo = None if rehearsed is None else rehearsed.index.to_numpy()


def after(op: Operation) -> bool:
    receiver = op.receiver
    if op.kind in ("operator", "compare"):
        return _operator(op)
    if op.kind in ("loop", "comprehension"):
        return _iterated(op)
    if op.kind == "call" and (receiver is None or isinstance(receiver, type)):
        return _function(op)
    if op.kind == "store":
        return indexing.store(op)
    if op.kind == "subscript" and indexing.subscript(op):
        return True
    is_in_place = op.kind != "attribute" and (op.result is None or op.name == "pop")
    is_in_place |= bool(op.keywords.get("inplace"))
    # After a change in place, the tag is the only record of how the table was.
    data = op.tracer.tags.get(receiver) if is_in_place else None
    if op.name in reductions.LAYOUT - {"unique"} and op.kind != "subscript":
        if not isinstance((op.tag(receiver) or Data()).detail, groups.Grouping):
            return True
    if (data := data or op.data(receiver)) is None:
        return op.kind == "attribute"
    if isinstance(data.detail, groups.Grouping):
        return groups.of_groups(op, data)
    if isinstance(data.detail, groups.Window):
        return groups.of_window(op, data)
    if op.kind in ("attribute", "store-attribute"):
        return _attribute(op, data)
    if op.kind == "delete":
        return op.give(_without_columns(op, data, receiver, op.args[0]), receiver)
    if isinstance(receiver, pd.Index):
        return _of_index(op, data)
    if is_in_place and op.name != "pop" and not op.name.startswith("to_"):
        op.result = receiver
    is_followed = _method(op, receiver, data)
    if is_in_place and isinstance(receiver, pd.Series) and op.given is not None:
        indexing.write_through(op, receiver, op.given)
    return is_followed


def _operator(op: Operation) -> bool:
    if op.name == "MatMult":
        return numpy_calls.after(op)
    if op.name in ("In", "NotIn"):
        return False
    datas = [op.data(value) for value in op.args]
    if op.name == "Sub" and datas[0] is not None and datas[1] is not None:
        total, own = datas[0].whole, datas[1].whole
        sums = [i for i in total.influences - own.influences if i.step.name.endswith("sum")]
        if any(i.step.kind == "window" for i in sums) and total.origins == own.origins:
            # A running total less the current row holds only earlier rows.
            is_summary = trace.summary_source(op, datas[0]) is not None
            earlier = datas[0].each(trace.of_the_past) if is_summary else datas[0]
            return op.give(trace.moved(earlier, -1))
    return False


def _iterated(op: Operation) -> bool:
    """A loop over a frame, or over its columns, is one over names."""
    data = op.tag(op.receiver)
    if data is not None and (isinstance(op.receiver, pd.DataFrame) or data.detail is not None):
        if data.detail is not trace.POSITIONS:
            op.receiver = None
    return False


def _attribute(op: Operation, data: Data) -> bool:
    receiver, name = op.receiver, op.name
    is_column = isinstance(receiver, pd.DataFrame) and name in receiver.columns
    if op.kind == "store-attribute":
        if is_column:
            return indexing.assign(op, receiver, data, [name], op.args[0])
        return op.give(data, receiver)
    if name in ("loc", "iloc", "at", "iat"):
        return True
    if name == "columns" or (name == "index" and (data.rows is None or data.axis)):
        return op.give(
            Data(shared=data.shared if name == "index" or data.rows is not None else frozenset())
        )
    if name == "index":
        lineage = data.uniform(trace.NOTHING)
        return op.give(lineage.but(detail=trace.POSITIONS))
    if name == "T":
        return op.give(
            data.but(axis=1 - data.axis) if data.rows is not None and receiver.ndim == 2 else data
        )
    if is_column and not hasattr(pd.DataFrame, name):
        return op.give(trace.take_columns(op, data, data.named([name]), None))
    if isinstance(receiver, pd.Series) and name in receiver.index and not hasattr(pd.Series, name):
        return op.give(data.uniform(data.named([name])[0])) if data.influences else True
    return op.give(data)


def _of_index(op: Operation, data: Data) -> bool:
    if op.kind == "subscript":
        return numpy_indexing.subscript(op)
    others = frozenset(each for each in op.influences(*op.args) if each.role != "value")
    if data.rows is None:
        return op.give(data.influenced(others))
    if trace.shape_of(op.result) == trace.shape_of(op.receiver) and "sort" not in op.name:
        return op.give(data.influenced(others))
    if op.name in ("append", "repeat"):
        parts = [data, op.table(op.args[0])] if op.name == "append" else [data]
        if op.name == "append" and None not in parts:
            return op.give(trace.stack_rows(op, [part for part in parts if part is not None]))
    return op.give(Data(shared=data.shared | others))


def _function(op: Operation) -> bool:
    name, first = op.name, op.arg(0, "data", "x", "objs", "arg", "values", "filepath_or_buffer")
    if name.startswith("read_"):
        return files.query(op, str(first)) if name.startswith("read_sql") else files.load(op, first)
    if name in ("DataFrame", "Series", "from_records", "from_dict", "from_spmatrix"):
        return joins.construct(op, first)
    if name == "concat":
        return joins.concatenate(op, first, sideways=op.arg(1, "axis") in (1, "columns"))
    if name.startswith("merge") and len(op.args) > 1:
        return joins.merge(op)
    if (data := op.data(first)) is None:
        return name == "date_range" or trace.follow_unknown(op)
    if name == "crosstab":
        return _cross_table(op, data)
    if name in ("cut", "qcut"):
        is_counted = isinstance(op.arg(1, "bins", "q"), int) or name == "qcut"
        binned = op.result[0] if isinstance(op.result, tuple) else op.result
        if isinstance(op.result, tuple):
            op.give(trace.learn(op, data) if is_counted else None, op.result[1])
        shaped = (
            trace.learn_and_apply(op, data) if is_counted else trace.combine(op, op.values, binned)
        )
        return op.give(shaped, binned)
    op.args = op.args[1:]
    return _method(op, first, data)


def _method(op: Operation, table: Any, data: Data) -> bool:
    name, result = op.name, op.result
    if name in _SAME:
        if (
            name in ("to_dict", "items", "tolist", "to_list")
            and data.rows is None
            and table.ndim == 1
        ):
            op.tracer.control.unpack(
                op.site, table.tolist()[:_MOST_UNPACKED], data.uniform(data.whole)
            )
        if name == "to_dict" or (name == "items" and data.rows is not None and table.ndim == 2):
            return op.give(data.but(rows=None).each(lambda c: c._replace(origins=frozenset())))
        return op.give(
            data
            if trace.width_of(result) == trace.width_of(table) or not trace.is_array(result)
            else data.uniform(data.whole)
        )
    if name.startswith("to_") and (result is None or name == "to_sql"):
        place = op.arg(0, "path_or_buf", "path", "name")
        return files.save(op, ("sql", place) if name == "to_sql" else place, table)
    if name in reductions.MISSINGNESS:
        blank = reductions.missingness(data)
        return op.give(blank if trace.width_of(result) > 1 else blank.uniform(trace.NOTHING))
    if name in ("groupby", "resample"):
        return groups.group(op, table, data)
    if groups.follows_rows(op, data, name):
        return True
    if name in _ELEMENTWISE:
        return _elementwise(op, table, data)
    if name in reductions.REDUCTIONS or name in ("corr", "cov", "corrwith"):
        return _reduction(op, table, data)
    if name in _ROW_METHODS:
        return _rows(op, table, data)
    if name in ("merge", "join") and trace.is_pandas(table):
        return joins.merge(op)
    if name in _CALLERS:
        return _with_function(op, table, data)
    return _other(op, table, data)


def _other(op: Operation, table: Any, data: Data) -> bool:
    name, result = op.name, op.result
    if name == "rank" and op.keywords.get("axis") not in (1, "columns") and op.is_table(data):
        return op.give(trace.learn_and_apply(op, data))
    if name in ("unique", "keys"):
        return op.give(Data(shared=data.shared))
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
        op.give(_without_columns(op, data, table, op.args[0]), table)
        return op.give(data.but(columns=tuple(data.named(op.args[:1])), names=None))
    if name == "insert":
        return indexing.assign(op, table, data, [op.arg(1, "column")], op.arg(2, "value"))
    if name in ("reset_index", "set_index", "get_dummies", "get", "eval"):
        return op.give(_relabelled(op, table, data))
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
        return op.give(groups.aggregated(op, chosen, groups.Grouping(Data()), codes))
    if name in _RESHAPES and data.rows is not None and len(result):
        return op.give(trace.derived(op, result, [data]))
    if data.rows is None:
        return op.give(
            trace.statistic(data.influences | op.influences(*op.args)).but(shared=data.shared)
        )
    if not trace.is_pandas(table) and trace.is_array(result) and len(result) == len(data.rows):
        return op.give(data.uniform(data.whole).influenced(op.influences(*op.args)))
    return False


def _relabelled(op: Operation, table: Any, data: Data) -> Data:
    """Follow a method that keeps the rows, and moves or expands columns by name."""
    names = trace.names_of(op.result)
    if op.name == "eval" and data.names is not None:
        return _evaluated(op, data)
    if names is None:
        return (
            data.uniform(data.named(op.args[:1])[0])
            if op.name == "get" and table.ndim == 2
            else data
        )
    if op.name == "get_dummies" or data.rows is None:
        return trace.by_name(data, op.result) if data.rows is not None else data.uniform(data.whole)
    if data.names is None or len(data.names) != len(data.columns):
        own = [trace.NOTHING] * (len(names) - 1) + [data.whole]
        return data.but(columns=tuple(own)) if table.ndim == 1 else data
    return data.but(columns=tuple(data.named(list(names), trace.NOTHING)) or (trace.NOTHING,))


def _evaluated(op: Operation, data: Data) -> Data:
    """Follow `eval`, whose lines may each assign a column."""
    known = dict(zip(data.names, data.spread(len(data.names)), strict=True))
    own = trace.NOTHING
    for line in op.arg(0, "expr").strip().splitlines():
        target, formula = re.fullmatch(r"\s*(?:`?(.+?)`?\s*(?<![<>!=])=(?!=))?(.*)", line).groups()  # type: ignore[union-attr]
        words = {"".join(found) for found in re.findall(r"`(.+?)`|(\w+)", formula)}
        own = trace.join([trace.NOTHING, *(known[word] for word in words & known.keys())])
        known[target] = own = own._replace(made=op.site)
    names = trace.names_of(op.result)
    return (
        data.uniform(own)
        if names is None
        else data.but(columns=tuple(known.get(n, own) for n in names))
    )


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
    axis = op.keywords.get("axis", op.args[0] if op.args and op.name in ("sum", "mean") else 0)
    axis = {"columns": 1, "index": 0}.get(axis, axis)
    reduced = reductions.reduce(op, table, data, axis)
    if reduced.rows is None and trace.is_pandas(op.result) and trace.names_of(table) is not None:
        labels = op.result.index if op.result.ndim == 1 else op.result.columns
        if reduced.names is not None and op.name != "value_counts":
            reduced = reduced.but(columns=tuple(reduced.named(list(labels))) or (trace.NOTHING,))
    if op.name == "value_counts":
        reduced = trace.ranked(op, reduced.uniform(reduced.whole))
    return op.give(reduced)


def _cross_table(op: Operation, data: Data) -> bool:
    if (made := trace.judged_among(op, op.args)) is not None:
        return op.give(trace.value_of(made))
    beside = [each for value in op.values[1:] if (each := op.data(value)) is not None]
    keys = op.arg(0, "index")
    if data.rows is None or data.axis or op.result.index.nlevels > 1:
        return op.give(trace.learn(op, data, mixes=True, beside=beside))
    values = data.uniform(trace.join([trace.NOTHING, *(each.whole for each in beside)]))
    codes = op.result.index.get_indexer(np.asarray(keys))
    return op.give(groups.aggregated(op, values, groups.Grouping(data), codes))


def _rows(op: Operation, table: Any, data: Data) -> bool:
    """Follow a method that keeps, drops or reorders rows or columns."""
    result = op.result[0] if op.name == "align" else op.result
    if op.name == "align":
        op.give(trace.by_name(op.data(op.args[0]) or Data(), op.result[1]), op.result[1])
    if not trace.is_pandas(result):
        return False
    if op.name in ("sort_values", "nlargest", "nsmallest"):
        by = op.arg(0 if op.name == "sort_values" else 1, "by", "columns")
        keys = (
            data.uniform(trace.join(data.named(np.atleast_1d(by).tolist())))
            if table.ndim == 2
            else data
        )
        values = table if table.ndim == 1 else table.get(np.atleast_1d(by).tolist()[0])
        data = trace.ranked(op, data, keys, values)
    if op.name in ("head", "tail", "nlargest", "nsmallest") and op.arg(0, "n") == 1:
        trace.picked(op, data)
    labels = op.arg(0, "columns", "labels", "items", "index")
    if data.rows is None or data.axis:
        if table.ndim == 1 and data.names is not None and len(data.columns) > 1:
            data = data.but(columns=tuple(data.named(list(result.index))) or (trace.NOTHING,))
        key = op.data(labels) if op.name == "reindex" else None
        looked_up = key is not None and op.is_table(key) and key.detail is not trace.POSITIONS
        return op.give(numpy_indexing.look_up(op, data, key) if looked_up else data, result)
    if result.ndim == 2 and data.names is not None and not result.columns.equals(data.names):
        data = _without_columns(op, data, result, labels if op.name != "select_dtypes" else None)
    elif op.name == "reindex" and (key := op.data(labels)) is not None:
        if numpy_indexing.is_lookup(op, data, key, labels):
            return op.give(numpy_indexing.look_up(op, data, key))
    positions = op.memo if isinstance(op.memo, np.ndarray) else None
    is_same = len(result) == len(data.rows) and result.index.equals(data.row_labels)
    if positions is None and is_same and not op.keywords.get("ignore_index"):
        return op.give(data, result)
    if positions is None and op.name != "explode":
        positions = trace.by_index(result, data)
    if positions is None:
        is_lost = result is table or op.name in ("explode", "asfreq", "reindex")
        made = (
            trace.derived(op, result, [data])
            if is_lost
            else trace.by_content(op, result, table, data)
        )
        return op.give(made, result)
    if op.name == "sample":
        return op.give(trace.drawn(op, data, positions), result)
    key = _dropped_as_positions(op, data, labels) if op.name == "drop" else None
    return op.give(trace.take_rows(op, data, positions, key), result)


def _dropped_as_positions(op: Operation, data: Data, labels: Any) -> Data | None:
    """Describe the rows that `drop` is given, so that a filter or a draw behind them shows."""
    key = op.data(labels)
    return None if key is None else trace.statistic(key.influences)


def _without_columns(op: Operation, data: Data, table: Any, labels: Any) -> Data:
    names = trace.names_of(table)
    if names is None:
        return data
    guarded = op.tracer.control.guarding(op.around) if op.name != "select_dtypes" else frozenset()
    key = trace.statistic(op.influences(labels) | guarded)
    kept = trace.take_columns(op, data, data.named(list(names), trace.NOTHING), key)
    return kept.but(names=names)


def _with_function(op: Operation, table: Any, data: Data) -> bool:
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
        return op.give(reductions.reduce(op, table, data, op.keywords.get("axis", 0)))
    return op.give(groups.called_back(op, table, data))


RULES = Rules(after, before)
