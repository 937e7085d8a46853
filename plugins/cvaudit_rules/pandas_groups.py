"""Rules for pandas' groups, windows, and methods that call the user's functions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Influence, Lineage, Operation, Step
from cvaudit_rules import reductions

_COUNTS = {"size", "count", "nunique"}
_AGGREGATES = (
    reductions.REDUCTIONS | _COUNTS | {"first", "last", "agg", "aggregate", "corr", "ohlc"}
)
_LONG = 10**4
_FEW_GROUPS = 12


@dataclass(frozen=True)
class Grouping:
    """The `detail` of a groupby: what it is keyed on, and the labels of those keys."""

    keys: Data
    names: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Window:
    """The `detail` of a rolling object."""

    behind: int
    ahead: int


def group(op: Operation, table: Any, data: Data) -> bool:
    by = op.arg(0, "by", "on") if op.name == "groupby" else op.keywords.get("on")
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


def follows_rows(op: Operation, data: Data, name: str) -> bool:
    """Follow a shift, a running total or the start of a rolling window, if this is one."""
    data = trace.by_name(data, op.result)
    method = op.keywords.get("method") if name in ("fillna", "interpolate") else None
    name = method if method in ("ffill", "pad", "bfill", "backfill") else name
    if name in ("rolling", "expanding", "ewm"):
        size = op.arg(0, "window")
        is_forward = type(size).__name__ == "FixedForwardWindowIndexer"
        size = size if isinstance(size, int) else getattr(size, "window_size", _LONG)
        ahead = size - 1 if is_forward else (size - 1) // 2 if op.keywords.get("center") else 0
        skips_own = op.keywords.get("closed") in ("left", "neither")
        return op.give(data.but(detail=Window(size - 1 - ahead, ahead - skips_own)))
    is_across_columns = op.keywords.get("axis") in (1, "columns")
    if name in ("shift", "diff", "pct_change"):
        periods = op.arg(int(op.name == "transform"), "periods", default=1)
        lags = np.atleast_1d(periods).tolist() + ([] if name == "shift" else [0])
        if op.keywords.get("freq") is not None:
            return op.give(trace.window(op, data, -min(lags)))
        moved = reductions.slide(op, data, max(lags), -min(lags), name)
    elif name == "first" and op.name == "transform":
        moved = trace.window(op, data, -1, name)
    elif name in reductions.RUNNING:
        moved = reductions.slide(op, data, 1, 0, name) if op.is_table(data) else data
    elif name in ("bfill", "backfill", "interpolate"):
        moved = _filled_from_later(op, data, name)
    else:
        return False
    return op.give(trace.within_rows(data) if is_across_columns else moved, _target(op))


def of_window(op: Operation, data: Data) -> bool:
    if op.kind in ("subscript", "attribute"):
        name = op.args[0] if op.kind == "subscript" else op.name
        is_column = isinstance(name, str) and data.names is not None and name in data.names
        return op.give(
            data.but(columns=tuple(data.named([name])), names=None) if is_column else data
        )
    if not trace.is_pandas(op.result) or data.rows is None:
        return True
    moved = reductions.slide(op, data, data.detail.behind, data.detail.ahead, f"rolling {op.name}")
    return op.give(trace.by_name(_in_order_of(op, moved), op.result))


def aggregated(op: Operation, data: Data, grouping: Grouping, groups: Any) -> Data:
    """Describe a table with a row for each group."""
    result = op.result
    if not len(result):
        return Data()
    if trace.scores_in(data) and data.rows is not None and len(result) <= _FEW_GROUPS:
        # Misses by group may set the training rows beside the held-out ones.
        own = data.uniform(data.whole)
        parts = [
            trace.narrowed(op, own, groups == g, data.rows[groups == g]) for g in range(len(result))
        ]
        data = data.uniform(trace.join(parts))
    if trace.report(op, data):
        return trace.statistic(data.influences)
    _judge_groups(op, data, grouping)
    values = grouping.keys if op.name == "size" else data
    learned = trace.learn(op, values, beside=[grouping.keys], groups=groups, value=_values_of(op))
    if op.returns:
        learned = learned.influenced(_over_all_groups(op, op.returns, data, groups).influences)
    names = trace.names_of(result)
    if names is None:
        columns = [learned.whole]
    else:
        own = trace.by_name(learned.but(names=values.names), result).spread(len(names))
        read = {key: _column_read(value) for key, value in op.keywords.items()}
        columns = [
            trace.NOTHING
            if name in grouping.names
            else learned.but(names=values.names).named([read[name]])[0]
            if read.get(name) is not None
            else column
            for name, column in zip(names, own, strict=True)
        ]
    fresh = trace.summary(op, data, groups)
    every = [
        new.influenced(old.influences) for new, old in zip(fresh.columns, columns, strict=False)
    ]
    return fresh.but(columns=tuple(every))


def called_back(op: Operation, table: Any, data: Data) -> Data | None:
    """Follow `apply`, `map`, `transform` or `agg` with a function, outside a groupby."""
    result, function = op.result, op.arg(0, "func", "arg")
    by_row = table.ndim == 1 or op.arg(1, "axis") in (1, "columns")
    keeps_rows = trace.is_array(result) and len(result) == len(table) and data.rows is not None
    by_column = len(op.returns) == len(data.columns) > 1
    if not keeps_rows or not (by_row or trace.names_of(result) is not None):
        if by_column:
            return Data(columns=tuple(each.whole for each in op.returns))
        return trace.learn(op, data).influenced(_influences_of(op.returns))
    if not by_row and getattr(function, "__name__", "") in (
        "zscore",
        "scale",
        "rankdata",
        "winsorize",
    ):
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


def _target(op: Operation) -> Any:
    return op.receiver if op.result is None else op.result


def _filled_from_later(op: Operation, data: Data, name: str) -> Data:
    """Only gaps after a column's first value are filled with what was not yet known."""
    gaps = op.memo if isinstance(op.memo, np.ndarray) else None
    moved = reductions.slide(op, data, 1 if name == "interpolate" else 0, reductions.FAR, name)
    if gaps is None or len(gaps) != len(data.columns):
        return moved if gaps is None or gaps.any() else data
    pairs = zip(gaps, moved.columns, data.columns, strict=True)
    return data.but(columns=tuple(new if has_gaps else old for has_gaps, new, old in pairs))


def inner_gaps(table: Any) -> Any:
    is_missing = table.isna().to_numpy().reshape(len(table), -1)
    return (is_missing & ~np.logical_and.accumulate(is_missing)).any(axis=0)


def _values_of(op: Operation) -> Any:
    is_column = isinstance(op.receiver, pd.api.typing.SeriesGroupBy) and op.name != "size"
    return op.receiver.obj if is_column else None


def codes_of(groupby: Any, count: int) -> Any:
    if hasattr(type(groupby), "ngroup"):
        return groupby.ngroup().fillna(-1).to_numpy(dtype=int)
    sizes = groupby.size().to_numpy()
    is_whole = sizes.ndim == 1 and sizes.sum() == count
    return np.arange(len(sizes)).repeat(sizes) if is_whole else np.arange(count)


def _in_order_of(op: Operation, data: Data) -> Data:
    """Line the rows up with a result that is sorted by group, whose keys lead its index."""
    result = op.result
    if data.row_labels is None or result.index is data.row_labels:
        return data
    extra = result.index.nlevels - data.row_labels.nlevels
    if extra > 0:
        result = pd.Series(0, index=result.index.droplevel(list(range(extra))))
    positions = trace.by_index(result, data)
    if positions is not None:
        return trace.take_rows(op, data, positions)
    return data if len(result) == len(data.row_labels) else trace.derived(op, op.result, [data])


def _transformed(op: Operation, data: Data, groups: Any, name: str) -> Data:
    keys = data.detail.keys
    values = trace.by_name(data.but(detail=None), op.result)
    last = [op.memo.last] if isinstance(op.memo, trace.Callbacks) and op.memo.last else []
    if returns := (op.returns if op.name == "transform" else op.returns or last) or last:
        if op.result.ndim == 2 and (frames := [r for r in returns if r.names is not None]):
            each = [trace.by_name(frame, op.result) for frame in frames[:1]]
            columns = [Data(columns=(column,)) for column in each[0].spread(op.result.shape[1])]
            made = [_over_all_groups(op, [column], data, groups) for column in columns]
            return _in_order_of(op, values.but(columns=tuple(made)))
        lineage = _over_all_groups(op, returns, data, groups).applied(op.site)
        if len(values.columns) > 1 and op.result.ndim == 2:
            return _in_order_of(op, values.influenced(lineage.influences))
        return _in_order_of(op, values.uniform(lineage))
    if op.name == "fillna":
        return trace.combine(op, op.args, op.result) or values
    source = keys if name == "size" else values
    shaped = trace.learn_and_apply(
        op, source, name, beside=[keys], groups=groups, value=_values_of(op)
    )
    return shaped if name == "rank" else shaped.each(Lineage.vague)


def _over_all_groups(op: Operation, returns: list[Data], data: Data, groups: Any) -> Lineage:
    """Turn what a callback learned from the first groups into steps over all of them."""
    assert data.rows is not None
    lineage = trace.join(each.whole for each in returns)
    keys = data.detail.keys.whole.origins
    steps: dict[Any, Step] = op.tracer.notes.setdefault(("steps", op.site), {})
    influences = set()
    for each in lineage.influences:
        if each.step in op.inside and each.step.kind in ("statistic", "window"):
            key = each.step.site, each.step.name
            if key not in steps or steps[key].groups is not groups:
                steps[key] = replace(each.step, rows=data.rows, groups=groups)
            each = each._replace(step=steps[key], read=each.read | keys if each.read else each.read)
        influences.add(each)
    return lineage._replace(influences=frozenset(influences))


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


def _judge_groups(op: Operation, data: Data, grouping: Grouping) -> None:
    """Labels summed up by bands of predictions, as in a lift table, judge the model."""
    if grouping.keys.whole.predictions and len(data.columns) == 1:
        keys, labels = np.empty(0), np.empty(0)
        op.give(grouping.keys, keys)
        op.give(data.but(detail=None), labels)
        trace.judged_among(op, [labels, keys])


def _column_read(named: Any) -> Any:
    """Give the column of a named aggregation such as `total=("price", "sum")`."""
    return named[0] if isinstance(named, tuple) else getattr(named, "column", None)
