"""Tell when two unfitted estimators are set up alike."""

import functools
import types
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

_SCALARS = (str, bytes, int, float, np.generic, type(None))
_NEVER_COPIED = (type, types.FunctionType, types.BuiltinFunctionType, np.ufunc, np.dtype)


def settings_key(value: Any, *, without: Collection[str] = ()) -> Hashable:
    """Give a key that is equal only for values that surely behave the same.

    An estimator is keyed by its parameters, less those named in `without`. A value that cannot
    be compared, or that holds a fit, equals nothing.

    >>> from sklearn.svm import SVC
    >>> settings_key(SVC(C=1), without=["C"]) == settings_key(SVC(C=2), without=["C"])
    True
    """
    kind: Any = type(value)
    if isinstance(value, _SCALARS):
        return kind, "nan" if value != value else value
    if isinstance(value, _NEVER_COPIED):
        return kind, value
    if isinstance(value, list | tuple | set | frozenset):
        return kind, tuple(map(settings_key, value))
    if isinstance(value, dict):
        return kind, settings_key(list(value.items()))
    if isinstance(value, np.ndarray):
        return kind, value.dtype.str, settings_key(value.tolist())
    if isinstance(value, functools.partial):
        return kind, settings_key([value.func, value.args, value.keywords])
    if kind.__name__ == "make_column_selector":
        return kind, settings_key(vars(value))
    if hasattr(value, "get_params") and kind.__name__ != "FrozenEstimator":
        params = {k: v for k, v in value.get_params(deep=False).items() if k not in without}
        return kind, settings_key([params, getattr(value, "_sklearn_output_config", None)])
    return object()
