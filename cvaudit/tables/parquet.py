"""Take the header and columns out of a Parquet file, in the types that a CSV file gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.dataset

from cvaudit.errors import InputError
from cvaudit.tables.cells import EXACT_LIMIT
from cvaudit.tables.limits import check_shape
from cvaudit.wording import cause_of


def read_parquet(path: Path) -> tuple[list[str], pd.DataFrame]:
    """Give the header and the rows, with any saved index as the first columns."""
    try:
        stored = pyarrow.dataset.dataset(path, partitioning="hive")
        check_shape(path.name, stored.count_rows(), len(stored.schema))
        # Nullable types keep long identifiers exact beside missing values.
        table = pd.read_parquet(path, dtype_backend="numpy_nullable")
    except pyarrow.ArrowException as error:
        raise InputError(
            f"Cannot read {path.name} as Parquet ({cause_of(error)}). Export the table again."
        ) from error
    levels = [
        pd.Series(table.index.get_level_values(level), name=name or "")
        for level, name in enumerate(table.index.names)
        if name is None or name not in table.columns
    ]
    columns = [*levels, *(values for _, values in table.reset_index(drop=True).items())]
    header = [str(values.name) for values in columns]
    return header, pd.DataFrame(dict(enumerate(map(_plain, columns))))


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
