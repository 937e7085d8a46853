"""Ask about the user's values without running any of the user's code."""

import inspect
import sys
import sysconfig
from functools import cache
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
import xxhash

from cvaudit.records import Array

_ARRAY_LIBRARIES = {"numpy", "pandas", "polars", "scipy", "pyarrow", "torch", "xarray", "patsy"}
_INSTALLED = tuple(sysconfig.get_paths()[key] for key in ("stdlib", "purelib", "platlib"))
CONTAINERS = (list, tuple, dict, set, frozenset)


@cache
def library_of(module: str | None) -> str:
    """Give the top-level package of a module, or "" for the user's own code."""
    root = (module or "builtins").partition(".")[0]
    file = getattr(sys.modules.get(root), "__file__", None) or ""
    is_installed = not file or file.startswith(_INSTALLED) or "-packages" in file
    is_library = is_installed or root == "cvaudit" or root in _ARRAY_LIBRARIES
    return root if is_library and root != "__main__" else ""


@cache
def _has_shape(kind: type) -> bool:
    libraries = {str(base.__module__).partition(".")[0] for base in kind.__mro__}
    is_array = hasattr(kind, "shape") and not issubclass(kind, np.generic | np.dtype)
    return is_array and bool(libraries & _ARRAY_LIBRARIES)


def shape_of(value: Any) -> tuple[int, ...]:
    """Give the shape of an array, frame or list, and () for anything else."""
    kind: type = type(value)
    if kind is list or kind is tuple:
        is_nested = value and type(value[0]) in (list, tuple, np.ndarray)
        return (len(value), *shape_of(value[0])) if is_nested else (len(value),)
    return tuple(value.shape) if _has_shape(kind) else ()


def is_array(value: Any) -> bool:
    kind: type = type(value)
    return _has_shape(kind) and len(value.shape) > 0


def is_pandas(value: Any) -> bool:
    return issubclass(type(value), pd.DataFrame | pd.Series)


def names_of(value: Any) -> Any:
    """Give the column labels of a frame, or None."""
    if issubclass(type(value), pd.DataFrame):
        return value.columns
    is_polars_frame = type(value).__module__.startswith("polars.dataframe.frame")
    return value.columns if is_polars_frame else None


def parameters_of(function: Any) -> tuple[str, ...]:
    """Name the parameters of a library's function or method, in order."""
    try:
        every = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        # Before numpy 2.4, only the functions that mirror an array's methods have signatures.
        is_method = getattr(function, "__objclass__", None) is np.ndarray
        mirror = vars(np).get(function.__name__) if is_method else None
        return tuple(name for name in parameters_of(mirror) if name != "a") if mirror else ()
    # pandas still takes by position some that its signatures call keyword-only.
    named = takewhile(lambda each: each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD), every)
    return tuple(each.name for each in named if each.name != "self")


def width_of(value: Any, axis: int = 0) -> int:
    shape = shape_of(value)
    return shape[1 - axis] if len(shape) == 2 and axis < 2 else 1


def is_interned(value: Any) -> bool:
    """Whether equal values elsewhere may be this very object, so that identity tells nothing."""
    kind = type(value)
    return kind in (str, bool, np.bool_, bytes) or (kind is int and -6 < value < 257)


def as_numpy(value: Any) -> Array:
    """Give a private copy, with a single column flattened."""
    values = np.array(value.to_numpy() if hasattr(value, "to_numpy") else value)
    return values.reshape(-1) if values.ndim == 0 or values.shape[1:] == (1,) else values


def present_in(value: Any) -> Array | None:
    """Mark the rows that hold any value, or give None if they all do."""
    if is_pandas(value):
        if value.ndim == 2 and (not value.shape[1] or not value.iloc[:, -1].hasnans):
            return None
        missing = value.isna().to_numpy()
    elif type(value) is np.ndarray and value.dtype.kind == "f" and value.ndim == 1:
        missing = np.isnan(value)
    elif hasattr(type(value), "is_null") and hasattr(type(value), "null_count"):
        missing = value.is_null().to_numpy()
    else:
        return None
    missing = missing if missing.ndim == 1 else missing.all(axis=1)
    return ~missing if missing.any() else None


def digest(values: Array) -> int:
    """Hash an array's contents."""
    if values.dtype.kind in "OT":
        return xxhash.xxh3_64_intdigest(
            ascii(values[:: 1 + len(values) // 20_000].tolist()).encode()
        )
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(values).tobytes())


def distinct(rows: Array) -> Array:
    """Give the sorted, distinct row ids."""
    ordered = rows if (rows[1:] >= rows[:-1]).all() else np.sort(rows)
    is_new = ordered[1:] != ordered[:-1]
    return ordered if is_new.all() else ordered[np.concatenate([[True], is_new])]


def same_rows(first: Array, second: Array) -> bool:
    return first is second or (len(first) == len(second) and bool((first == second).all()))
