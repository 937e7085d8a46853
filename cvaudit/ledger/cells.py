"""Give each cell of a table a 32-bit code that survives a change of dtype, container or file."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from cvaudit.errors import InputError
from cvaudit.ledger.codes import GAP, mixed, of_microseconds, of_numbers
from cvaudit.records import Array

_MOST_DENSE_COLUMNS, _MOST_DENSE_CELLS = 1000, 50_000_000
_BLOCK_CELLS = 100_000


class Cells(NamedTuple):
    """`codes` has one line for each column. A column without a name has ""."""

    codes: Array
    names: list[str]


class _Part(NamedTuple):
    """One table, whose `blocks` give the positions and the codes of a few columns at a time."""

    rows: int
    names: list[str]
    blocks: Iterable[tuple[Array, Array]]


def cells_of(*tables: Any) -> Cells:
    """Code the columns of these tables, which run along the same rows."""
    parts = [_part(table) for table in tables]
    lengths = sorted({part.rows for part in parts})
    if len(lengths) > 1 or not lengths[0]:
        raise InputError(f"A look needs one set of test rows, but was given {lengths} rows.")
    names = [name for part in parts for name in part.names]
    codes, start = np.empty((len(names), lengths[0]), dtype=np.uint32), 0
    for part in parts:
        for positions, block in part.blocks:
            codes[start + positions] = block
        start += len(part.names)
    return Cells(codes, names)


def _part(table: Any) -> _Part:
    if hasattr(table, "tocsr"):
        if table.shape[1] > _MOST_DENSE_COLUMNS or math.prod(table.shape) > _MOST_DENSE_CELLS:
            return _Part(table.shape[0], [""], [(np.arange(1), _folded(table.tocsr()))])
        table = table.astype(np.float32).toarray()
    if isinstance(table, list | tuple) and all(isinstance(row, int | float) for row in table):
        table = np.array(table, dtype=float)
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        lines = np.asarray(table).reshape(len(table), math.prod(table.shape[1:])).T
        runs = _runs(range(len(lines)), len(table))
        blocks = ((run, of_numbers(lines[run[0] : run[-1] + 1])) for run in runs)
        return _Part(len(table), [""] * len(lines), blocks)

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
    names = [name if isinstance(name, str) else "" for name in table.columns]
    return _Part(len(table), names, _frame_blocks(table))


def _runs(positions: Iterable[int], rows: int) -> list[Array]:
    numbers, size = np.fromiter(positions, np.intp), max(1, _BLOCK_CELLS // max(rows, 1))
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def _frame_blocks(frame: Any) -> Iterator[tuple[Array, Array]]:
    by_dtype = defaultdict(list)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and len(frame) < _BLOCK_CELLS / 10:
            # Short columns cost more to take out one by one than to code.
            by_dtype[dtype].append(position)
        else:
            yield np.array([position]), _of_column(frame.iloc[:, position])
    for positions in by_dtype.values():
        for run in _runs(positions, len(frame)):
            yield run, of_numbers(frame.iloc[:, run].to_numpy().T)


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
