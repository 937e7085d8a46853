"""Rules for pandas' methods that keep, drop or reorder rows."""

from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Operation
from cvaudit_rules import numpy_indexing
from cvaudit_rules.pandas_columns import of_formula, without_columns
from cvaudit_rules.rehearsal import rehearse, spare_seed

REHEARSED = {"dropna", "drop_duplicates", "sort_values", "sample", "head", "tail", "nlargest"}
REHEARSED |= {"nsmallest", "take"}
ROW_METHODS = REHEARSED | {"sort_index", "query", "drop", "reindex", "truncate", "xs", "asfreq"}
ROW_METHODS |= {"filter", "select_dtypes", "align", "repeat", "explode", "first", "last"}


def rehearse_rows(op: Operation, table: Any) -> None:
    """Find which rows a call will keep, where the result's index will not tell."""
    if op.options.get("ignore_index") or not table.index.is_unique:
        options = {k: v for k, v in op.keywords.items() if k not in ("ignore_index", "inplace")}
        if op.name == "sample":
            options["random_state"] = spare_seed(options.get("random_state"))
        numbered = table.set_axis(pd.RangeIndex(len(table)))
        rehearsed = rehearse(getattr(numbered, op.name), *op.args, **options)
        op.memo = None if rehearsed is None else rehearsed.index.to_numpy()


def follow_rows(op: Operation, table: Any, data: Data) -> bool:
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
        data = without_columns(op, data, result, labels if op.name != "select_dtypes" else None)
    elif op.name == "reindex":
        key = op.data(labels)
        if key is not None and numpy_indexing.is_lookup(op, data, key, labels):
            return op.give(numpy_indexing.look_up(op, data, key))
    positions = op.memo if isinstance(op.memo, np.ndarray) else None
    is_same = len(result) == len(data.ids) and result.index.equals(data.row_labels)
    if positions is None and is_same and not op.options.get("ignore_index"):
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
    return op.give(trace.take_rows(op, data, positions, _key(op, data, labels)), result)


def _key(op: Operation, data: Data, labels: Any) -> Data | None:
    """Describe how `drop` or `query` picks its rows, so that a learned limit shows."""
    if op.name == "query" and data.names is not None:
        columns = dict(zip(data.names, data.spread(len(data.names)), strict=True))
        return trace.statistic(of_formula(op, data, op.first, columns).influences)
    key = op.data(labels) if op.name == "drop" else None
    return None if key is None else trace.statistic(key.influences)
