"""Take, stack and mend rows and columns, in whichever container a replayed value has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit.records import Array
from cvaudit.tables.containers import take
from cvaudit.trace import is_pandas, shape_of


def is_polars(value: Any, kind: str = "") -> bool:
    return type(value).__module__.startswith("polars") and kind in ("", type(value).__name__)


def count_of(value: Any, axis: int = 0) -> int | None:
    """Give the number of rows, or None for what is no table."""
    shape = shape_of(value.collect() if is_polars(value, "LazyFrame") else value)
    return shape[axis] if 0 <= axis < len(shape) else None


def taken(value: Any, positions: Array, axis: int = 0) -> Any:
    if is_polars(value, "LazyFrame"):
        return value.collect()[positions].lazy()
    if hasattr(value, "tocsr"):
        return value.tocsr()[:, positions] if axis else value.tocsr()[positions]
    if axis or isinstance(value, pd.Index):
        return value.take(positions, axis=axis)
    return take(value, positions)


def stacked(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if is_pandas(first):
        return pd.concat(parts)
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_matrix, parts)), format="csr")
    if is_polars(first):
        import polars as pl

        return pl.concat(parts, how="vertical_relaxed" if hasattr(first, "columns") else "vertical")
    return np.concatenate(parts)


def first_copies(ids: Array, wanted: Array) -> Array:
    """Give the position at which each wanted row first comes, in order."""
    at = np.flatnonzero(np.isin(ids, wanted))
    return np.sort(at[np.unique(ids[at], return_index=True)[1]])


def without_columns(value: Any, positions: list[int], *, keeps_places: bool) -> Any:
    """Drop columns, or make them constant where something may count on their being there."""
    is_kept = ~np.isin(np.arange(value.shape[1]), positions)
    keeps_places = keeps_places or not is_kept.any()
    if hasattr(value, "tocsr"):
        return value.multiply(is_kept).tocsr() if keeps_places else value.tocsr()[:, is_kept]
    if not keeps_places:
        return value.loc[:, is_kept] if is_pandas(value) else value[:, np.flatnonzero(is_kept)]
    if is_polars(value):
        columns = [value.to_series(at) for at in positions]
        return value.with_columns(each.clear(len(each)).fill_null(_level(each)) for each in columns)
    value = value.copy()
    for at in positions:
        if is_pandas(value):
            column = value.iloc[:, at]
            value.isetitem(at, pd.Series(_level(column), column.index, column.dtype))
        else:
            value[:, at] = _level(value[:, at])
    return value


def _level(column: Any) -> Any:
    """Give a constant that is the same on both sides of a split."""
    sample = next(iter(column))
    if isinstance(getattr(column, "dtype", None), pd.CategoricalDtype):
        return column.dtype.categories[0]
    return "" if isinstance(sample, str) else type(sample)(1) if sample is not None else 1


def with_gaps_filled(value: Any, written: Any, is_train: Array) -> Any:
    """Give a level that training never saw the training rows' mean, where it had a value before."""
    if not (is_pandas(value) or is_polars(value)) or shape_of(value) != shape_of(written):
        return value
    if is_pandas(value) and value.ndim == 1:
        is_new = value.isna().to_numpy() & written.notna().to_numpy()
        if not is_new.any():
            return value
        known = value[is_train].dropna()
        is_numeric = pd.api.types.is_numeric_dtype(known)
        return value.mask(is_new, known.mean() if is_numeric else known.mode().iloc[0])
    if is_pandas(value):
        value = value.copy()
        for at in np.flatnonzero(value.isna().any()):
            column = with_gaps_filled(value.iloc[:, at], written.iloc[:, at], is_train)
            value.isetitem(at, column)
    elif is_polars(value, "DataFrame"):
        now, before = nw.from_native(value), nw.from_native(written)
        for name in now.columns:
            if now[name].dtype.is_numeric() and now[name].null_count() > before[name].null_count():
                value = value.with_columns(
                    value[name].fill_null(value[name].filter(is_train).mean())
                )
    return value
