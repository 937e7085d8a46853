"""What can be relied on about a step, which decides the work that may be saved on it."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from cvaudit.engine.anatomy import is_estimator, library_of, own_params, parts, tag

_KNOWN_LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm", "cvaudit")
_NAME_A_LABEL = ("constant", "pos_label", "outlier_label", "scoring", "cv")


def may_write_input(step: Any) -> bool:
    """Whether a step could change the X or y that it is given."""
    for _, part, _ in parts(step):
        if isinstance(part, FrozenEstimator):
            if may_write_input(part.estimator):
                return True
            continue
        params = own_params(part)
        if (
            library_of(part) not in _KNOWN_LIBRARIES
            or any(name.startswith("copy") and value is not True for name, value in params.items())
            or any(_is_foreign_function(params.get(name)) for name in ("func", "score_func"))
            or params.get("kw_args")
        ):
            return True
    return False


def has_valid_parameters(step: Any) -> bool:
    """Whether scikit-learn would accept the parameters when fitting."""
    try:
        for _, part, _ in parts(step):
            if hasattr(type(part), "_parameter_constraints"):
                part._validate_params()
    except Exception:
        return False
    return True


def sets_own_parameters(step: Any) -> bool:
    """Whether a step, as a search does, tries parameters that were not seen beforehand."""
    return any(hasattr(part, "refit") and hasattr(part, "estimator") for _, part, _ in parts(step))


def is_flat(step: Any) -> bool:
    """Whether a shallow copy of the unfitted step is as good as a clone."""
    return library_of(step) == "sklearn" and all(
        isinstance(value, str | int | float | np.generic | None) for value in vars(step).values()
    )


def ignores_label_names(step: Any) -> bool:
    """Whether a step learns the same from class numbers as from the labels in that order."""
    for _, part, _ in parts(step):
        params = own_params(part)
        if (
            library_of(part) not in ("sklearn", "imblearn", "lightgbm", "cvaudit")
            or isinstance(part, FrozenEstimator)
            or tag(part, "estimator_type") == "regressor"
            or any(isinstance(value, dict) for value in params.values())
            or any(_names_a_label(name, params.get(name)) for name in _NAME_A_LABEL)
            or any(map(_is_foreign_function, params.values()))
            or not isinstance(params.get("sampling_strategy", ""), str | float)
            or params.get("target_type") == "continuous"
            or "regression" in getattr(params.get("score_func"), "__name__", "")
        ):
            return False
    return True


def ignores_column_names(step: Any) -> bool:
    """Whether a model does the same with an array as with a data frame of those numbers."""
    return library_of(step) == "sklearn" and not any(
        is_estimator(value) or _may_hold_names(value) for value in own_params(step).values()
    )


def _may_hold_names(value: Any) -> bool:
    is_collection = isinstance(value, Iterable) and not isinstance(value, str)
    return is_collection and not all(isinstance(each, int | float | np.number) for each in value)


def _names_a_label(name: str, value: Any) -> bool:
    if name == "cv":
        return hasattr(value, "split") and library_of(value) != "sklearn"
    return value not in (None, "loss", "warn", "accuracy")


def _is_foreign_function(value: Any) -> bool:
    if isinstance(value, type):
        return False
    if isinstance(value, functools.partial) and not {"copy", "out"} & value.keywords.keys():
        value = value.func
    module = getattr(value, "__module__", None) or ""
    is_known = module.startswith(("sklearn.", "cvaudit.")) or isinstance(value, np.ufunc)
    return callable(value) and not is_known
