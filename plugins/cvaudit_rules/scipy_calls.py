"""Rules for scipy: sparse matrices, statistics, filters and optimisers."""

from typing import Any

from cvaudit import trace
from cvaudit.trace import Operation, Rules
from cvaudit_rules import numpy_calls, optimisers, reductions

# These learn from all the rows that they transform. The value is the default axis.
_FITTED_TRANSFORMS = {"zscore": 0, "gzscore": 0, "rankdata": 0, "winsorize": 0, "whiten": 0}
_FITTED_TRANSFORMS |= {"boxcox": 0, "yeojohnson": 0, "kmeans2": 0, "detrend": -1}
_FITTED_TRANSFORMS |= {"svd": 0, "svds": 0, "qr": 0, "fclusterdata": 0}
_CENTRED = {"savgol_filter", "filtfilt", "sosfiltfilt", "medfilt", "gaussian_filter1d", "wiener"}
_CENTRED |= {"uniform_filter1d", "median_filter", "gaussian_filter", "uniform_filter", "hilbert"}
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
    first = op.arg({"filtfilt": 2, "sosfiltfilt": 1}.get(op.name, 0), "a", "x", "data", "input")
    if (data := op.data(first)) is None or data.rows is None:
        return statistic(op)
    dimensions = max(1, len(trace.shape_of(first)))
    if op.name in _BY_COLUMN:
        reduced = reductions.reduce(op, first, data, op.keywords.get("axis", 0))
        return all(op.give(reduced, part) for part in _parts(op.result))
    if op.name in _CENTRED:
        is_on_rows = op.keywords.get("axis", -1) % dimensions == data.axis
        return op.give(
            trace.window(op, data, reductions.FAR) if is_on_rows else trace.within_rows(data)
        )
    if op.name in _FITTED_TRANSFORMS and "special" not in op.module:
        axis = op.keywords.get("axis", _FITTED_TRANSFORMS[op.name])
        has_power = op.name in ("boxcox", "yeojohnson") and op.arg(1, "lmbda") is not None
        if not has_power and (axis is None or axis % dimensions == data.axis):
            return learn_and_give(op, data)
    if op.name in ("boxcox", "yeojohnson", "boxcox1p", "expit", "logit", "softmax"):
        return op.give(trace.combine(op, op.values, op.result))
    return statistic(op)


def learn_and_give(op: Operation, data: trace.Data) -> bool:
    """Follow a call whose results are the transformed rows, or what it learned from them."""
    assert data.rows is not None
    for part in _parts(op.result):
        if trace.shape_of(part)[:1] != (len(data.rows),):
            op.give(trace.learn(op, data, mixes=True), part)
        else:
            shaped = trace.learn_and_apply(op, data)
            keeps = trace.width_of(part) == len(shaped.columns) and not op.name.startswith("svd")
            op.give(shaped if keeps else trace.within_rows(shaped), part)
    return True


def statistic(op: Operation) -> bool:
    trace.follow_unknown(op, learns=True)
    # A test's result is a tuple whose fields are read by name, or a dict of them.
    if isinstance(op.result, dict) and (data := op.given) is not None:
        for part in op.result.values():
            if trace.is_array(part) or isinstance(part, float):
                op.give(data, part)
    return True


def _parts(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


RULES = Rules(after)
