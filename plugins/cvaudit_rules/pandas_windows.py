"""Rules for pandas' shifts, fills, running totals and rolling windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Operation
from cvaudit_rules import reductions

_LONG = 10**4


@dataclass(frozen=True)
class Window:
    """The `detail` of a rolling object."""

    behind: int
    ahead: int


def follows_rows(op: Operation, data: Data, name: str) -> bool:
    """Follow a shift, a running total or the start of a rolling window, if this is one."""
    data = trace.by_name(data, op.result)
    method = op.options.get("method") if name in ("fillna", "interpolate") else None
    name = method if method in ("ffill", "pad", "bfill", "backfill") else name
    if name in ("rolling", "expanding", "ewm"):
        size = op.arg(0, "window")
        is_forward = type(size).__name__ == "FixedForwardWindowIndexer"
        size = size if isinstance(size, int) else getattr(size, "window_size", _LONG)
        ahead = size - 1 if is_forward else (size - 1) // 2 if op.options.get("center") else 0
        skips_own = op.options.get("closed") in ("left", "neither")
        return op.give(data.but(detail=Window(size - 1 - ahead, ahead - skips_own)))
    is_across_columns = reductions.axis_of(op) == 1
    if name in ("shift", "diff", "pct_change"):
        periods = op.arg(int(op.name == "transform"), "periods", default=1)
        lags = np.atleast_1d(periods).tolist() + ([] if name == "shift" else [0])
        if op.options.get("freq") is not None:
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
    size = data.detail
    if (other := op.data(op.options.get("other"))) is not None:
        data = data.each(lambda column: trace.join([column, other.whole]))
    moved = reductions.slide(op, data, size.behind, size.ahead, f"rolling {op.name}")
    return op.give(trace.by_name(in_order_of(op, moved), op.result))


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


def in_order_of(op: Operation, data: Data) -> Data:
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
