"""Reductions and windows, which every array library has under the same names."""

from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation

AVERAGES = {"mean", "nanmean", "average", "median", "nanmedian", "std", "nanstd", "fmean", "stdev"}
EXTREMES = {"min", "max", "amin", "amax", "nanmin", "nanmax"}
PICKS = {"argmin", "argmax", "nanargmin", "nanargmax", "idxmin", "idxmax", "arg_min", "arg_max"}
REDUCTIONS = {
    *AVERAGES,
    *EXTREMES,
    *PICKS,
    *("sum", "nansum", "prod", "product", "var", "nanvar", "sem", "ptp", "mode", "norm"),
    *("quantile", "nanquantile", "percentile", "nanpercentile", "describe", "count_nonzero"),
    *("skew", "kurt", "kurtosis", "value_counts", "bincount", "histogram", "autocorr"),
}
# These describe a table's layout. A model that is told them has learned nothing from its rows.
LAYOUT = {
    *("any", "all", "count", "unique", "nunique", "n_unique", "null_count", "memory_usage"),
    *("equals", "array_equal", "allclose", "info", "to_string", "to_markdown", "to_html"),
    *("shape", "size", "ndim", "dtype", "dtypes", "schema", "empty", "name", "nnz", "nbytes"),
    *("height", "width", "is_empty", "len", "is_unique", "is_monotonic_increasing", "plot"),
    *("hist", "boxplot", "isscalar", "issubdtype", "style", "collect_schema"),
}
MISSINGNESS = {"isna", "isnull", "notna", "notnull", "isnan", "isfinite", "isinf", "duplicated"}
MISSINGNESS |= {"is_null", "is_not_null", "is_nan", "is_not_nan"}
RUNNING = {"cumsum", "cumprod", "cummax", "cummin", "nancumsum", "accumulate", "ffill", "pad"}
RUNNING |= {"cum_sum", "cum_prod", "cum_max", "cum_min", "forward_fill"}
SCALERS = {"zscore", "scale", "minmax_scale", "robust_scale", "rankdata", "winsorize"}

# How far a fill or a filter may read ahead, when its width is not known.
FAR = 50
_SAMPLED_ROWS = 200


def reduce(op: Operation, value: Any, data: Data, axis: Any, **how: Any) -> Data:
    """Follow a reduction of `value` along `axis`, which is None for all of them."""
    notice_choice(op, data, value)
    dimensions = len(trace.shape_of(value))
    axes = range(dimensions) if axis is None else [a % max(dimensions, 1) for a in np.ravel(axis)]
    if data.rows is not None and data.axis >= 0 and data.axis not in axes:
        kept = (
            data.axis
            if op.options.get("keepdims")
            else data.axis - sum(a < data.axis for a in axes)
        )
        is_pick = op.name in PICKS and not data.whole.predictions
        return data.uniform(data.whole).but(axis=kept, detail=trace.POINTERS if is_pick else None)
    if data.rows is not None and (data.axis < 0 or (len(data.rows) == 1 and op.name in PICKS)):
        return data.uniform(data.whole).but(axis=-1)
    is_mask = getattr(value, "dtype", None) == np.dtype(bool) and not op.is_table(data)
    if is_dated(value) or (is_mask and not data.influences):
        return Data()
    if data.rows is None and axis is not None and trace.shape_of(op.result):
        return data.but(detail=None)
    return trace.learn(op, data, value=value, **{"mixes": len(axes) > 1, **how})


def axis_of(op: Operation, default: int | None = 0) -> Any:
    """Give a call's `axis`, with pandas' names for it as numbers."""
    axis = op.options.get("axis", default)
    return int(axis == "columns") if isinstance(axis, str) else axis


def results_of(op: Operation) -> tuple[Any, ...]:
    return op.result if isinstance(op.result, tuple) else (op.result,)


def learn_and_give(op: Operation, data: Data) -> bool:
    """Follow a call whose results are the transformed rows, or what it learned from them."""
    for part in results_of(op):
        if trace.shape_of(part)[data.axis : data.axis + 1] != (len(data.ids),):
            op.give(trace.learn(op, data, mixes=True), part)
        else:
            shaped = trace.learn_and_apply(op, data)
            keeps = trace.width_of(part) == len(shaped.columns) and not op.name.startswith("svd")
            op.give(shaped if keeps else trace.within_rows(shaped), part)
    return True


def notice_choice(op: Operation, data: Data, values: Any = None) -> None:
    if op.name in PICKS:
        trace.choose(op, trace.scores_among(op, data, values))
    elif op.name in EXTREMES:
        trace.choose(
            op, trace.scores_among(op, data, values), extreme="max" if "max" in op.name else "min"
        )
    elif op.name in AVERAGES:
        trace.summarised(op, data)


def missingness(data: Data) -> Data:
    return data.each(lambda column: trace.NOTHING).but(shared=frozenset(), detail=None)


def is_dated(value: Any) -> bool:
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, np.dtype):
        return dtype.kind in "mM"
    return getattr(dtype, "kind", "") in ("m", "M") or str(dtype).startswith(("Date", "period"))


def slide(op: Operation, data: Data, behind: int, ahead: int, name: str = "") -> Data:
    """Follow a window that runs from `behind` rows back to `ahead` rows on, as they are stored."""
    return trace.window(op, data, behind if is_newest_first(op, data) else ahead, name)


def is_newest_first(op: Operation, data: Data) -> bool:
    """Whether the rows run back in time, by their dates or else by their order in the source."""
    if data.rows is None or len(data.rows) < 3 or data.axis < 0:
        return False
    rows = data.rows[:_SAMPLED_ROWS]
    falls = [
        np.mean(steps < 0) > 4 * np.mean(steps > 0)
        for _, dates in op.tracer.sources.dated(rows).items()
        if (steps := np.diff(dates.dropna().to_numpy().astype(np.int64))).any()
    ]
    return all(falls) if falls else bool((np.diff(rows) < 0).all())
