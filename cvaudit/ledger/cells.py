"""Give each cell of a table a 32-bit code that survives a change of dtype, container or file."""

import math
from typing import Any, NamedTuple

import numpy as np

from cvaudit.errors import InputError
from cvaudit.ledger.codes import GAP, mixed, of_microseconds, of_numbers
from cvaudit.records import Array

_MOST_DENSE_COLUMNS, _MOST_DENSE_CELLS = 1000, 50_000_000


class Cells(NamedTuple):
    """`codes` has one line for each column. A column without a name has ""."""

    codes: Array
    names: list[str]


def cells_of(*tables: Any) -> Cells:
    """Code the columns of these tables, which run along the same rows."""
    parts = [_cells(table) for table in tables]
    lengths = sorted({part.codes.shape[1] for part in parts})
    if len(lengths) > 1 or not lengths[0]:
        raise InputError(f"A look needs one set of test rows, but was given {lengths} rows.")
    if len(parts) == 1:
        return parts[0]
    return Cells(np.vstack([p.codes for p in parts]), [name for p in parts for name in p.names])


def _cells(table: Any) -> Cells:
    if hasattr(table, "tocsr"):
        if table.shape[1] > _MOST_DENSE_COLUMNS or math.prod(table.shape) > _MOST_DENSE_CELLS:
            return Cells(_folded(table.tocsr())[np.newaxis], [""])
        table = table.astype(np.float32).toarray()
    if isinstance(table, list | tuple) and all(isinstance(row, int | float) for row in table):
        table = np.array(table, dtype=float)
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        codes = of_numbers(np.asarray(table).reshape(len(table), math.prod(table.shape[1:])).T)
        return Cells(codes, [""] * len(codes))

    # Plain numbers must not pay for importing pandas.
    import pandas as pd

    if isinstance(table, pd.Series):
        table = table.to_frame("" if table.name is None else table.name)
    elif not isinstance(table, pd.DataFrame):
        from cvaudit.tables.containers import as_frame

        is_named = hasattr(table, "columns")
        frame = as_frame(table)
        table = as_frame(np.asarray(table)) if frame is None else frame
        table = table if is_named else table.set_axis([""] * table.shape[1], axis=1)
    codes = np.empty(table.shape[::-1], dtype=np.uint32)
    for line, (_, column) in zip(codes, table.items(), strict=True):
        line[:] = _of_column(column)
    return Cells(codes, [name if isinstance(name, str) else "" for name in table.columns])


def _of_column(column: Any) -> Array:
    if column.dtype.kind in "biuf":
        is_plain = isinstance(column.dtype, np.dtype)
        return of_numbers(
            column.to_numpy() if is_plain else column.to_numpy(float, na_value=np.nan)
        )
    if column.dtype.kind != "M":
        from cvaudit.ledger.texts import of_objects

        return of_objects(column)
    import pandas as pd

    stamps = pd.DatetimeIndex(pd.to_datetime(column, utc=True, cache=False)).tz_localize(None)
    return np.where(stamps.isna(), GAP, of_microseconds(stamps.to_numpy().astype("M8[us]")))


def _folded(matrix: Any) -> Array:
    """Code each row of a large sparse matrix as one cell."""
    places = mixed(matrix.indices.astype(np.uint32))
    terms = mixed(of_numbers(matrix.data) + places) * (matrix.data != 0)
    totals = np.append(np.uint32(0), terms.cumsum(dtype=np.uint32))
    return mixed(np.diff(totals[matrix.indptr]) + np.uint32(1))
