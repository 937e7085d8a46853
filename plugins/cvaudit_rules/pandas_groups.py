"""Rules for pandas' groupby."""

from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Lineage, Operation
from cvaudit_rules import reductions
from cvaudit_rules.aggregates import Grouping, aggregated, over_all_groups, values_of
from cvaudit_rules.pandas_windows import follows_rows, in_order_of

_COUNTS = {"size", "count", "nunique"}
_AGGREGATES = (
    reductions.REDUCTIONS | _COUNTS | {"first", "last", "agg", "aggregate", "corr", "ohlc"}
)


def group(op: Operation, table: Any, data: Data) -> bool:
    by = op.arg(0, "by", "on") if op.name == "groupby" else op.options.get("on")
    names, lineages = [], []
    for key in by if isinstance(by, list) else [by]:
        key = key.key if isinstance(key, pd.Grouper) else key
        if trace.shape_of(key) and not isinstance(key, tuple):
            lineages.append((op.data(key) or Data()).whole)
        elif table.ndim == 2 and key is not None and not callable(key) and key in table.columns:
            names.append(key)
            lineages += data.named([key])
    keys = data.uniform(trace.join([trace.NOTHING, *lineages])).but(shared=frozenset())
    op.tracer.handed_out.append(data)
    return op.give(data.but(detail=Grouping(keys, tuple(names))))


def of_groups(op: Operation, data: Data) -> bool:
    """Follow a method, attribute or subscript of a groupby."""
    grouping, result = data.detail, op.result
    if op.kind in ("subscript", "attribute"):
        chosen = op.args[0] if op.kind == "subscript" else op.name
        names = [chosen] if isinstance(chosen, str | int | tuple) else list(chosen)
        if data.names is not None and all(name in data.names for name in names):
            op.give(data.but(columns=tuple(data.named(names)), names=names))
        return True
    if data.rows is None:
        reductions.notice_choice(op, data)
        return op.give(trace.statistic(data.influences))
    name = op.name
    if name == "transform" and isinstance(op.arg(0, "func"), str):
        name = op.arg(0, "func")
    if follows_rows(op, data, name):
        return True
    if name in ("cumcount", "ngroup"):
        return op.give(grouping.keys)
    if name in ("head", "tail", "nth", "sample", "filter", "get_group", "nlargest"):
        return _some_of_each(op, data)
    if not trace.is_array(result):
        return True
    groups = codes_of(op.receiver, len(data.rows))
    is_like_rows = len(result) == len(data.rows) and trace.is_pandas(result)
    if op.name in ("transform", "rank", "fillna") or (op.name == "apply" and is_like_rows):
        return op.give(_transformed(op, data, groups, name))
    if name in _AGGREGATES or name == "apply":
        return op.give(aggregated(op, data, grouping, groups))
    return False


def codes_of(groupby: Any, count: int) -> Any:
    if hasattr(type(groupby), "ngroup"):
        return groupby.ngroup().fillna(-1).to_numpy(dtype=int)
    sizes = groupby.size().to_numpy()
    is_whole = sizes.ndim == 1 and sizes.sum() == count
    return np.arange(len(sizes)).repeat(sizes) if is_whole else np.arange(count)


def _transformed(op: Operation, data: Data, groups: Any, name: str) -> Data:
    keys = data.detail.keys
    values = trace.by_name(data.but(detail=None), op.result)
    last = [op.memo.last] if isinstance(op.memo, trace.Callbacks) and op.memo.last else []
    if returns := (op.returns if op.name == "transform" else op.returns or last) or last:
        if op.result.ndim == 2 and (frames := [r for r in returns if r.names is not None]):
            each = [trace.by_name(frame, op.result) for frame in frames[:1]]
            columns = [Data(columns=(column,)) for column in each[0].spread(op.result.shape[1])]
            made = [over_all_groups(op, [column], data, groups) for column in columns]
            return in_order_of(op, values.but(columns=tuple(made)))
        lineage = over_all_groups(op, returns, data, groups).applied(op.site)
        if len(values.columns) > 1 and op.result.ndim == 2:
            return in_order_of(op, values.influenced(lineage.influences))
        return in_order_of(op, values.uniform(lineage))
    if op.name == "fillna":
        return trace.combine(op, op.args, op.result) or values
    source = keys if name == "size" else values
    shaped = trace.learn_and_apply(
        op, source, name, beside=[keys], groups=groups, value=values_of(op)
    )
    return shaped if name == "rank" else shaped.each(Lineage.vague)


def _some_of_each(op: Operation, data: Data) -> bool:
    table = data.but(detail=None)
    positions = trace.by_index(op.result, table)
    if positions is None:
        whole = getattr(op.receiver, "obj", None)
        return op.give(trace.by_content(op, op.result, whole, table))
    taken = (trace.drawn if op.name == "sample" else trace.take_rows)(op, table, positions)
    for step in taken.row_steps - table.row_steps:
        step.groups = codes_of(op.receiver, len(step.rows))
    return op.give(taken)
