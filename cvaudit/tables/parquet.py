"""Take the header and columns out of a Parquet file, in the types that a CSV file gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset

from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.tables.cells import EXACT_LIMIT, Cells, release_memory
from cvaudit.tables.limits import check_shape
from cvaudit.wording import cause_of

# Arrow spends up to 100 KB on each column that it reads at one time.
_COLUMNS_AT_ONCE = 1000


def read_parquet(path: Path) -> tuple[list[str], pd.DataFrame]:
    """Give the header and the rows, with any saved index as the first columns."""
    try:
        names, columns = _read_numbers(path)
        # pandas restores its index, and its own types.
        others = pd.read_parquet(
            path,
            columns=[name for name in names if name not in columns],
            dtype_backend="numpy_nullable",
        )
    except pa.ArrowException as error:
        raise InputError(
            f"Cannot read {path.name} as Parquet ({cause_of(error)}). Export the table again."
        ) from error
    rest = (_plain(values) for _, values in others.reset_index(drop=True).items())
    named = [(name, columns[name] if name in columns else next(rest)) for name in names]
    levels = [
        (str(name or ""), _plain(pd.Series(others.index.get_level_values(level))))
        for level, name in enumerate(others.index.names)
        if name not in names and not (name is None and isinstance(others.index, pd.RangeIndex))
    ]
    release_memory()
    table = pd.DataFrame(dict(enumerate(values for _, values in levels + named)))
    return [name for name, _ in levels + named], table


def _read_numbers(path: Path) -> tuple[list[str], dict[str, Array | pd.Series]]:
    """Give the names of all columns but the index, and the columns that hold numbers."""
    stored = pyarrow.dataset.dataset(path, partitioning="hive")
    schema = stored.schema
    check_shape(path.name, stored.count_rows(), len(schema))
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields = [field for field in schema if field.name not in index]
    numeric = [
        field.name
        for field in fields
        if pa.types.is_floating(field.type) or pa.types.is_integer(field.type)
    ]
    columns: dict[str, Array | pd.Series] = {}
    for start in range(0, len(numeric), _COLUMNS_AT_ONCE):
        some = numeric[start : start + _COLUMNS_AT_ONCE]
        cells = stored.to_table(some, use_threads=False).columns
        columns |= dict(zip(some, map(_as_numbers, cells), strict=True))
    return [field.name for field in fields], columns


def _as_numbers(cells: Cells) -> Array | pd.Series:
    values: Array = np.array(cells)
    if not cells.null_count:
        return values
    if pa.types.is_integer(cells.type) and np.any(np.abs(values) >= EXACT_LIMIT):
        return _as_text(cells.cast(pa.string()).to_pandas())
    return values.astype(np.float64, copy=False)


def _plain(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object).convert_dtypes()
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    kind = values.dtype.kind
    if kind in "mM":
        return values
    if kind in "iufb" and not values.hasnans:
        return values.astype(getattr(values.dtype, "numpy_dtype", values.dtype))
    if kind == "b":
        return values.astype(object).where(values.notna(), np.nan)
    if kind in "iu" and (values.abs() >= EXACT_LIMIT).any():
        return _as_text(values.astype(object))
    if kind in "iuf" or pd.api.types.infer_dtype(values) == "decimal":
        return values.astype(np.float64)
    return _as_text(values)


def _as_text(values: pd.Series) -> pd.Series:
    """Give values in the installed pandas' own type for text, with NaN where missing."""
    return values.astype(str).where(values.notna())
