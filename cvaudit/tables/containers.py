"""Take rows and columns from features in whichever container they came."""

import copy
from typing import Any, cast

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.wording import suggestion


def indexable(X: Any) -> Any:
    """Give X as it is, or as the nearest container whose rows can be taken."""
    if sparse.issparse(X):
        return cast(Any, X).tocsr()
    if isinstance(X, str | bytes | dict | set) or not hasattr(X, "__len__"):
        raise InputError(
            f"X is a {type(X).__name__}, whose rows cannot be counted. Pass the rows themselves: "
            "a data frame (collected, if it is lazy), an array, a sparse matrix or a list."
        )
    return X


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take(X: Any, rows: Array) -> Any:
    """Give a copy of the rows at these positions."""
    if isinstance(X, np.ndarray):
        return X[rows]
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.take(rows)
    # Imported here, as a traced program may never load scikit-learn itself.
    from sklearn.utils import _safe_indexing

    return _fresh_items(_safe_indexing(X, rows))


def fresh(X: Any) -> Any:
    """Give a copy that a step may write into."""
    if isinstance(X, np.ndarray):
        # The memory order decides the order of sums, and so the last digits of a fit.
        return X.copy(order="K")
    return copy.deepcopy(X)


def _fresh_items(X: Any) -> Any:
    # A list of lists or dicts would still share its rows with the caller's.
    return copy.deepcopy(X) if isinstance(X, list) and X and not isinstance(X[0], str) else X


def as_series(values: Any) -> pd.Series:
    """Give one value a row as a pandas Series, whatever held them."""
    if isinstance(values, pd.Series):
        return values
    if nw.dependencies.is_into_series(values):
        column = nw.from_native(values, series_only=True)
        if column.dtype == nw.Datetime and getattr(column.dtype, "time_zone", None):
            column = column.dt.replace_time_zone(None)
        return pd.Series(column.to_numpy(), name=column.name or None)
    return pd.Series(list(values) if isinstance(values, tuple) else values)


def as_frame(X: Any) -> pd.DataFrame | None:
    """Give the features as a pandas table, or None if they are not rows by columns."""
    if isinstance(X, pd.DataFrame):
        return X
    if sparse.issparse(X):
        return None
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        return pd.DataFrame({name: as_series(frame[name].to_native()) for name in frame.columns})
    if nw.dependencies.is_into_series(X):
        series = as_series(X)
        return series.to_frame("X" if series.name is None else series.name)
    if isinstance(X, list | tuple):
        if all(isinstance(row, dict) for row in X):
            return pd.DataFrame(X)
        X = np.array(X, dtype=object)
    if not isinstance(X, np.ndarray):
        return None
    if X.ndim == 1:
        return pd.DataFrame(X if X.dtype.names else {"X": X}).infer_objects()
    flat = np.asarray(X).reshape(len(X), -1)
    names = [f"column {number}" for number in range(flat.shape[1])]
    table = pd.DataFrame(flat, columns=names, copy=False)
    return table.infer_objects() if flat.dtype == object else table


def named_column(X: Any, name: str, purpose: str) -> pd.Series:
    """Give the column, or pandas index level, that an option names."""
    if isinstance(X, pd.DataFrame):
        levels = [level for level in X.index.names if level is not None]
        names = [*X.columns, *levels]
        if name in X.columns:
            if list(X.columns).count(name) > 1:
                raise InputError(f"X has several columns named {name!r}. Rename all but one.")
            return X[name]
        if name in levels:
            return X.index.get_level_values(name).to_series(index=X.index)
    elif nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        names = list(frame.columns)
        if name in names:
            return as_series(frame[name].to_native())
    else:
        raise InputError(
            f"{purpose}={name!r} names a column, but X has no named columns. "
            f"Pass {purpose} as an array with one value a row."
        )
    raise InputError(f"X has no column {name!r} for {purpose}. {suggestion(name, names)}")


def per_row(X: Any, values: Any, purpose: str) -> pd.Series:
    """Give the values of a column name or array, having checked that they line up with X."""
    if isinstance(values, str):
        return named_column(X, values, purpose)
    if not hasattr(values, "__len__") or isinstance(values, dict | set):
        raise InputError(
            f"{purpose} must hold one value for each row of X, but is of type "
            f"{type(values).__name__}."
        )
    shape = getattr(values, "shape", None) or np.array(values, dtype=object).shape
    if len(shape) > 1:
        if tuple(shape[1:]) != (1,):
            raise InputError(
                f"{purpose} has shape {tuple(shape)}, but needs one value a row. Pass one column."
            )
        table = as_frame(values)
        values = np.ravel(values) if table is None else table.iloc[:, 0]
    series = as_series(values)
    if len(series) != count_rows(X):
        raise InputError(
            f"X has {count_rows(X):,} rows but {purpose} has {len(series):,}. "
            "Pass one value for each row of X."
        )
    both_indexed = isinstance(X, pd.DataFrame | pd.Series) and isinstance(values, pd.Series)
    if both_indexed and not X.index.equals(values.index):
        raise InputError(
            f"The indexes of X and {purpose} disagree, so rows could be paired wrongly. Pass "
            f"{purpose}.loc[X.index] to pair them by label, or {purpose}.to_numpy() by position."
        )
    return series
