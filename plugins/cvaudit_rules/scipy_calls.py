"""Rules for scipy: sparse matrices, statistics, filters and optimisers."""

from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import numpy_calls, optimisers, reductions

# These learn from all the rows that they transform. The value is the default axis.
_FITTED_TRANSFORMS = {"zscore": 0, "gzscore": 0, "rankdata": 0, "winsorize": 0, "whiten": 0}
_FITTED_TRANSFORMS |= {"boxcox": 0, "yeojohnson": 0, "kmeans2": 0, "detrend": -1}
_FITTED_TRANSFORMS |= {"svd": 0, "svds": 0, "qr": 0, "fclusterdata": 0}
_CENTRED = {"savgol_filter", "filtfilt", "sosfiltfilt", "gaussian_filter1d", "uniform_filter1d"}
_CENTRED |= {"hilbert", "maximum_filter1d", "minimum_filter1d"}
_CENTRED_ON_ALL_AXES = {"medfilt", "wiener", "median_filter", "gaussian_filter", "uniform_filter"}
_BY_COLUMN = {"skew", "kurtosis", "iqr", "median_abs_deviation", "trim_mean", "variation", "sem"}
_BY_COLUMN |= {"gmean", "hmean", "entropy", "mode", "tmean", "tstd"}


def after(op: Operation) -> bool:
    if op.module.startswith("scipy.sparse") and op.name not in _FITTED_TRANSFORMS:
        return numpy_calls.after(op)
    if op.kind != "call":
        return False
    if op.name.endswith("KDTree"):
        return True
    if op.module.startswith("scipy.optimize"):
        optimisers.note_search(op)
    # A filter takes its coefficients first.
    first = op.options.get("x") if op.name.endswith("filtfilt") else op.first
    if (data := op.data(first)) is None or data.rows is None:
        return statistic(op)
    dimensions = max(1, len(trace.shape_of(first)))
    if op.name in _BY_COLUMN:
        reduced = reductions.reduce(op, first, data, reductions.axis_of(op))
        return all(op.give(reduced, part) for part in reductions.results_of(op))
    if op.name in _CENTRED | _CENTRED_ON_ALL_AXES:
        return op.give(_filtered(op, data, dimensions))
    if op.name in _FITTED_TRANSFORMS and "special" not in op.module:
        axis = reductions.axis_of(op, _FITTED_TRANSFORMS[op.name])
        has_power = op.name in ("boxcox", "yeojohnson") and op.arg(1, "lmbda") is not None
        if not has_power and (axis is None or axis % dimensions == data.axis):
            reductions.learn_and_give(op, data)
            return op.give(op.given, first) if op.options.get("inplace") else True
    if op.name in ("boxcox", "yeojohnson", "boxcox1p", "expit", "logit", "softmax"):
        return op.give(trace.combine(op, op.values, op.result))
    return statistic(op)


def _filtered(op: Operation, data: Data, dimensions: int) -> Data:
    """Follow a filter that is centred on each value, unless its `origin` moves it."""
    size: Any = op.options.get("size", op.options.get("sigma", op.options.get("kernel_size")))
    if op.name in _CENTRED:
        axes = [reductions.axis_of(op, -1)]
    else:
        axes = np.ravel(
            range(dimensions) if op.options.get("axes") is None else op.options["axes"]
        ).tolist()
    axes = [axis % dimensions for axis in axes]
    if data.axis not in axes:
        return trace.within_rows(data)
    at = axes.index(data.axis)
    size, origin = (
        np.broadcast_to(each, len(axes))[at] for each in (size, op.options.get("origin", 0))
    )
    if size == (0 if "sigma" in op.options else 1):
        return trace.within_rows(data)
    if not origin:
        return trace.window(op, data, reductions.FAR)
    return reductions.slide(op, data, int(size // 2 + origin), int((size - 1) // 2 - origin))


def statistic(op: Operation) -> bool:
    trace.follow_unknown(op, learns=True)
    # A test's result is a tuple whose fields are read by name, or a dict of them.
    if isinstance(op.result, dict) and (data := op.given) is not None:
        for part in op.result.values():
            if trace.is_array(part) or isinstance(part, float):
                op.give(data, part)
    return True


RULES = Rules(after)
