"""Find the header of a table, name its columns, and refuse rows that are not observations."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.tables.cells import MISSING, NO_VALUE, Column, spread, trimmed
from cvaudit.tables.days import may_be_day
from cvaudit.tables.numerals import looks_numeric

# How many rows from the top are searched for the header.
TOP_ROWS = 100
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)*|__index_level_\d+__")
_TOTAL = re.compile(r"(grand )?(totals?|totale|sum|summe|gesamt)\b.{0,12}", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Give the position of the column names among the top rows, none of them empty.

    Titles and export details fill few cells, so the header is the first row that fills many.
    """
    used = set(chain.from_iterable(map(_filled, rows[len(rows) // 2 :])))
    enough = min(len(used), max(3, len(used) // 2 + 1))
    first = next((i for i, row in enumerate(rows) if len(_filled(row)) >= enough), 0)
    if first == 0:
        return 0
    # A header that leaves an index unnamed is short too, and then `first` is a row of data.
    above = set(_filled(rows[first - 1]))
    skips_index = above == used - {0} and len(rows[first][0].strip()) > 0
    if skips_index or (len(above) > 1 and any(map(_is_value, rows[first]))):
        return first - 1
    return first


def _filled(row: Sequence[str]) -> list[int]:
    return list(compress(range(len(row)), map(str.strip, row)))


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or may_be_day(cell.strip())


def name_columns(table: pd.DataFrame, header: Sequence[str], source: str) -> pd.DataFrame:
    """Give each column its tidy name, less saved row numbers and empty unnamed columns."""
    names = [" ".join(name.replace("\ufeff", "").splitlines()).strip() for name in header]
    names = ["" if _UNNAMED.fullmatch(name) else name for name in names]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(
                f"{source} has {count} columns named {name!r}. Give each column a name of its "
                "own, in a single header row."
            )
    kept = {}
    leading = True
    for position, name in enumerate(names):
        leading = leading and not name
        if not name:
            values = table.iloc[:, position]
            if values.isna().all() or (leading and _numbers_rows(values)):
                continue
            name = "index" if position == 0 else f"column {position + 1}"
            while name in names:
                name += "_"
        kept[position] = name
    if len(kept) < len(names):
        table = table.iloc[:, list(kept)]
    table.columns = pd.Index(list(kept.values()))
    return table


def _numbers_rows(values: pd.Series) -> bool:
    """Say whether this is a default index, even one since filtered, shuffled or concatenated."""
    if values.dtype.kind not in "iuO" or not all(str(v).isdigit() for v in spread(values)):
        return False
    numbers = pd.to_numeric(values, errors="coerce")
    return bool(numbers.notna().all() and (numbers.is_unique or numbers.diff().eq(1).mean() > 0.5))


def refuse_extra_headers(header: Sequence[str], columns: Sequence[Column], source: str) -> None:
    """Refuse a row of units, or the header again, which would turn numbers into text."""
    if len(columns) > 1 and len(repeats := rows_of(header, columns)):
        raise InputError(
            f"{source} repeats its header at row {repeats[0] + 1:,} of the data, as "
            "when files are joined. Delete the repeated headers."
        )
    first = {}
    for position, cells in enumerate(columns):
        cell = str(cells[0] if isinstance(cells, np.ndarray) else trimmed(cells[:1])[0])
        if _is_value(cell):
            return
        if cell not in MISSING:
            first[position] = cell
    # A dash means a missing number in a real row, but "no unit" in a row with nothing else.
    only_marks = NO_VALUE.issuperset(first.values())
    for position, cell in first.items():
        below = {str(text).strip() for text in columns[position][1:TOP_ROWS]} - NO_VALUE
        if (only_marks or cell not in NO_VALUE) and below and all(map(_is_value, below)):
            raise InputError(
                f"The first row under the header of {source} holds no numbers, but {cell!r} in "
                f"the numeric column {header[position].strip()!r}. If it gives units or more "
                "names, delete it, so that there is a single header row; otherwise correct that "
                "cell."
            )


def rows_of(texts: Sequence[str], columns: Sequence[Column]) -> Array:
    """Give the positions of the rows that hold just these texts, apart from spaces."""
    found = np.ones(len(columns[0]), dtype=bool)
    for text, cells in zip(texts, columns, strict=True):
        name = text.strip("\ufeff").strip()
        if isinstance(cells, np.ndarray):
            found &= np.isnan(cells) & (not name)
        else:
            found &= pc.equal(trimmed(cells), name).to_numpy()
        if not found.any():
            break
    return np.flatnonzero(found)


def totals_label(columns: Sequence[Column]) -> str | None:
    """Give the cell of the last row that says "Total", if there is one."""
    last = (cells[-1].as_py() or "" for cells in columns if not isinstance(cells, np.ndarray))
    return next(filter(_TOTAL.fullmatch, map(str.strip, last)), None)


def summed_column(table: pd.DataFrame, *, is_labelled: bool) -> str | None:
    """Name a column whose last row adds up the others, beyond what chance would explain."""
    if len(table) < 3:
        return None
    last = table.iloc[-1].dropna()
    sums = []
    for name, cell in last.items():
        if isinstance(cell, str) or (column := table[name]).dtype.kind not in "iuf":
            continue
        above = column.to_numpy(dtype=float)[:-1]
        above = above[np.isfinite(above) & (above != 0)]
        if len(above) > 1 and cell != 0 and np.isclose(above.sum(), cell, rtol=1e-4, atol=0):
            sums.append(str(name))
        elif not is_labelled:
            return None
    # One match can be chance; a label, a second match or a long column rules that out.
    is_sure = is_labelled or (len(sums) > 1 and len(table) > 5) or len(table) > 20
    return sums[0] if sums and is_sure else None
