"""Which way is simpler, for the usual parameters."""

import math
import numbers
from typing import Any

from cvaudit import hookimpl

# fmt: off
_LOWER_IS_SIMPLER = {
    "C", "gamma", "degree", "k", "percentile", "n_components", "n_features_to_select", "n_knots",
    "n_bins", "n_clusters", "n_nonzero_coefs", "max_categories", "ngram_range", "max_df",
    "n_estimators", "max_iter", "iterations", "learning_rate", "eta", "max_depth", "depth",
    "max_leaf_nodes", "num_leaves", "max_leaves", "max_bin", "max_bins", "max_features",
    "max_samples", "subsample", "bagging_fraction", "feature_fraction", "colsample_bytree",
    "colsample_bylevel", "colsample_bynode", "hidden_layer_sizes",
}
_HIGHER_IS_SIMPLER = {
    "alpha", "l1_ratio", "ccp_alpha", "reg_alpha", "reg_lambda", "lambda_l1", "lambda_l2",
    "l2_regularization", "l2_leaf_reg", "reg_param", "shrinkage", "shrink_threshold",
    "var_smoothing", "smooth", "n_neighbors", "radius", "bandwidth", "min_samples_leaf",
    "min_samples_split", "min_weight_fraction_leaf", "min_impurity_decrease", "min_child_weight",
    "min_child_samples", "min_data_in_leaf", "min_split_gain", "min_split_loss", "min_df",
    "min_frequency",
}
_UNLIMITED_IF_NONE = {
    "max_depth", "max_leaf_nodes", "max_features", "max_samples", "max_categories", "n_components",
}
_SHARE_OR_COUNT = {
    "max_features", "max_samples", "n_components", "n_features_to_select", "min_df", "max_df",
    "min_frequency", "min_samples_leaf", "min_samples_split",
}
# fmt: on
_BY_NAME = ["log2", "sqrt", None]

_LOWER, _HIGHER = 1, -1

# Where a class gives a usual name another meaning, by its own name or that of a base.
_EXCEPTIONS: dict[str, dict[str, int | None]] = {
    "XGBModel": {"gamma": _HIGHER},
    "LGBMModel": {"alpha": None},
    "BaseGradientBoosting": {"alpha": None},
    "SelectFpr": {"alpha": _LOWER},
    "SelectFdr": {"alpha": _LOWER},
    "SelectFwe": {"alpha": _LOWER},
    "SelectFromModel": {"threshold": _HIGHER},
    "VarianceThreshold": {"threshold": _HIGHER},
    "SVR": {"epsilon": _HIGHER},
    "LinearSVR": {"epsilon": _HIGHER},
    "NuSVC": {"nu": _HIGHER},
    "BaseSampler": {"n_neighbors": None},
    "LabelSpreading": {"alpha": None},
}


@hookimpl
def cvaudit_simplicity(estimator: Any, parameter: str, values: list[Any]) -> list[float] | None:
    direction = _direction(estimator, parameter)
    if direction is None or _mixes_shares_and_counts(parameter, values):
        return None
    if parameter == "max_features" and all(value in _BY_NAME for value in values):
        return [_BY_NAME.index(value) for value in values]
    sizes = [_size(estimator, parameter, value) for value in values]
    known = [direction * size for size in sizes if size is not None]
    return known if len(known) == len(values) else None


def _mixes_shares_and_counts(parameter: str, values: list[Any]) -> bool:
    counts = [value for value in values if isinstance(value, numbers.Integral)]
    shares = [value for value in values if isinstance(value, float)]
    return parameter in _SHARE_OR_COUNT and bool(counts and shares)


def _direction(estimator: Any, parameter: str) -> int | None:
    for base in type(estimator).__mro__:
        if parameter in _EXCEPTIONS.get(base.__name__, {}):
            return _EXCEPTIONS[base.__name__][parameter]
    if parameter in _LOWER_IS_SIMPLER:
        return _LOWER
    return _HIGHER if parameter in _HIGHER_IS_SIMPLER else None


def _size(estimator: Any, parameter: str, value: Any) -> float | None:
    library = type(estimator).__module__.partition(".")[0]
    if value is None:
        # XGBoost reads None as its default depth of 6.
        if library == "xgboost":
            return 6 if parameter == "max_depth" else None
        return math.inf if parameter in _UNLIMITED_IF_NONE else None
    if isinstance(value, str):
        return math.inf if value == "all" else None
    if isinstance(value, tuple | list):
        numeric = all(isinstance(part, numbers.Real) for part in value)
        return float(sum(value)) if numeric else None
    if not isinstance(value, numbers.Real):
        return None
    unlimited = parameter in ("max_depth", "max_leaves") and float(value) <= 0
    return math.inf if unlimited else float(value)
