"""Give each cell of a table a 32-bit code that survives a change of dtype, container or file.

Numbers are compared in single precision, so that neither a cast nor a CSV's last digit matters.
Text that spells a number, a truth value, a date or a gap gets the code of what it spells.
"""

import math
import re
import sys
from typing import Any, NamedTuple

import numpy as np

from cvaudit.errors import InputError
from cvaudit.records import Array

_MOST_DENSE_CELLS = 20_000_000
_SAMPLED_TEXTS = 200
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# What pandas.read_csv takes for a gap, and for a truth value.
_SPELLED = {
    **dict.fromkeys(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None"], np.nan),
    **dict.fromkeys(["nan", "NaN", "NaT"], np.nan),
    **dict.fromkeys(["True", "true", "TRUE"], 1.0),
    **dict.fromkeys(["False", "false", "FALSE"], 0.0),
}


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


def mixed(codes: Array) -> Array:
    """Scramble unsigned integers in place, so that each bit depends on all (MurmurHash3)."""
    half = codes.dtype.type(codes.dtype.itemsize * 4)
    is_wide = codes.dtype.itemsize == 8
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53) if is_wide else (0x85EBCA6B, 0xC2B2AE35):
        codes ^= codes >> half
        codes *= codes.dtype.type(factor)
    codes ^= codes >> half
    return codes


def _cells(table: Any) -> Cells:
    if hasattr(table, "tocsr"):
        if np.prod(table.shape) > _MOST_DENSE_CELLS:
            return Cells(_folded(table.tocsr())[np.newaxis], [""])
        table = table.astype(np.float32).toarray()
    if isinstance(table, list | tuple) and all(isinstance(row, int | float) for row in table):
        table = np.array(table, dtype=float)
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        codes = _of_numbers(np.asarray(table).reshape(len(table), math.prod(table.shape[1:])).T)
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


def _of_numbers(values: Array) -> Array:
    with np.errstate(all="ignore"):
        singles = values.astype(np.float32, order="C")
        if values.dtype.kind == "f":
            singles += np.float32(0)  # -0 becomes 0
            singles[np.isnan(singles)] = np.nan
    bits = singles.view(np.uint32)
    bits += np.uint32(0x9E3779B9)  # or else 0 would stay 0
    return mixed(bits)


def _of_column(column: Any) -> Array:
    if column.dtype.kind in "biuf":
        is_plain = isinstance(column.dtype, np.dtype)
        return _of_numbers(
            column.to_numpy() if is_plain else column.to_numpy(float, na_value=np.nan)
        )
    if column.dtype.kind == "M":
        return _of_dates(column)
    try:
        positions, distinct = column.factorize()
    except (TypeError, NotImplementedError):
        # Cells such as lists cannot be hashed.
        positions, distinct = column.map(lambda cell: str(np.asarray(cell).tolist())).factorize()
    # A gap has position -1.
    return np.asarray(np.append(_of_texts(distinct), _of_numbers(np.array([np.nan])))[positions])


def _of_dates(dates: Any) -> Array:
    pd = sys.modules["pandas"]
    stamps = pd.DatetimeIndex(pd.to_datetime(dates, utc=True, cache=False)).as_unit("us")
    codes = mixed(stamps.asi8.astype(np.uint64)).astype(np.uint32)
    codes[stamps.isna()] = _of_numbers(np.array([np.nan]))
    return codes


def _of_texts(distinct: Any) -> Array:
    import xxhash

    pd = sys.modules["pandas"]
    texts = list(map(str, distinct.tolist()))
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    codes = np.fromiter(map(xxhash.xxh32_intdigest, encoded), np.uint32, len(texts))
    column = pd.Series(texts, dtype=object)
    # Trying to parse a million ids would take longer than all the rest.
    sample = column.iloc[:: len(column) // _SAMPLED_TEXTS + 1]
    if pd.to_numeric(sample, errors="coerce").notna().any():
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float)
        codes = np.where(np.isnan(numbers), codes, _of_numbers(numbers))
    if any(map(_ISO_DATE.match, sample)):
        dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True, cache=False)
        codes = np.where(dates.isna(), codes, _of_dates(dates))
    spelled = np.isin(codes, [xxhash.xxh32_intdigest(word.encode()) for word in _SPELLED])
    for at in np.flatnonzero(spelled):
        if texts[at] in _SPELLED:
            codes[at] = _of_numbers(np.array([_SPELLED[texts[at]]]))[0]
    return codes


def _folded(matrix: Any) -> Array:
    """Code each row of a large sparse matrix as one cell."""
    places = mixed(matrix.indices.astype(np.uint32))
    terms = mixed(_of_numbers(matrix.data) + places) * (matrix.data != 0)
    totals = np.append(np.uint32(0), terms.cumsum(dtype=np.uint32))
    return mixed(np.diff(totals[matrix.indptr]) + np.uint32(1))
