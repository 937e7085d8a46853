"""Read a table from a file as people save it, and find columns as people type their names."""

import unicodedata
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cvaudit.errors import CvauditWarning, InputError
from cvaudit.tables.cells import MISSING, Cells, Column, release_memory, spread, trimmed, without
from cvaudit.tables.dates import DateOrderError, parse_dates
from cvaudit.tables.days import DateOrder
from cvaudit.tables.layout import name_columns, refuse_extra_headers, summed_column, totals_label
from cvaudit.tables.limits import check_bytes
from cvaudit.tables.numerals import convert_numbers
from cvaudit.tables.times import moved_to_utc
from cvaudit.wording import cause_of, listed, option, suggestion

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".parq", ".pq"}
_FEW_CATEGORIES = 20
_TRUTHS = pa.array(["true", "True", "TRUE", "false", "False", "FALSE", None])


def read_table(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file into columns of numbers, dates and text.

    Dates that are ambiguous or partly unreadable stay text, so that a column which is never
    used stops nothing; `parse_dates` gives the reason when the column is used.

    Parameters
    ----------
    path
        The file. Its ending gives the format, and any unknown ending means delimited text.
    date_order
        The order of day, month and year in dates such as 01/02/2020.
    decimal
        The decimal mark, "." or ",", in numbers such as 1,234.
    encoding
        The encoding of a text file, such as "cp1252", in place of a guess.
    sheet
        The sheet to read from a workbook that has several.

    Raises
    ------
    InputError
        If the file is not one table with a header, is too large, or has ambiguous numbers.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"{option('decimal', decimal)} is not a decimal mark. Use '.' or ','.")
    if sheet is not None and "sheet" in idle_options(path):
        raise InputError(f"{path.name} is not a workbook. Leave out {option('sheet', sheet)}.")
    if encoding is not None and "encoding" in idle_options(path):
        raise InputError(f"{path.name} is not text. Leave out {option('encoding', encoding)}.")
    try:
        _require_file(path)
        table = _load(path, decimal, encoding, sheet)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {path} ({cause_of(error)}). Check that the file is complete, that "
            "its ending matches its format, and that you may open it."
        ) from error
    for name, dtype in zip(table.columns, table.dtypes, strict=True):
        if dtype.kind in "OM":
            _read_dates(table, name, date_order)
            _warn_of_respellings(name, table[name])
    release_memory()
    return table


def idle_options(path: Path) -> set[str]:
    """Name the options of `read_table` that mean nothing for this file's format."""
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        return {"encoding"}
    return {"encoding", "sheet"} if suffix in _PARQUET else {"sheet"}


def find_column(table: pd.DataFrame, name: str, purpose: str) -> str:
    """Give the real name of the column that the user typed for the option `purpose`.

    Examples
    --------
    >>> find_column(pd.DataFrame(columns=["Age", "Status"]), " status", "target")
    'Status'
    """
    names = [str(column) for column in table.columns]
    for typed in (name, name.strip()):
        if typed in names:
            return typed
    matches = [column for column in names if _folded(column) == _folded(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f"{option(purpose, name)} could mean column {listed(map(repr, matches), last='or')}. "
            "Type the name exactly."
        )
    raise InputError(
        f"{option(purpose, name)} names no column of the table. {suggestion(name.strip(), names)}"
    )


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _require_file(path: Path) -> None:
    if not path.exists():
        others = sorted(file.name for file in path.parent.glob("*") if file.suffix == path.suffix)
        hint = suggestion(path.name, others) if others else "Check the path."
        raise InputError(f"There is no file {path}. {hint}")
    if not path.is_file() and path.suffix.lower() not in _PARQUET:
        raise InputError(f"{path} is not a file. Give the path of a table saved on disk.")
    check_bytes(path.name, path.stat().st_size)


def _load(path: Path, decimal: str | None, encoding: str | None, sheet: str | None) -> pd.DataFrame:
    """Give the named columns, with numbers read, importing only this format's libraries."""
    if path.suffix.lower() in _PARQUET:
        from cvaudit.tables.parquet import read_parquet

        # Parquet declares its types, so text is not searched for numbers.
        header, table = read_parquet(path)
        _require_rows(len(table), path)
        return name_columns(table, header, path.name)
    if path.suffix.lower() in _WORKBOOKS:
        from cvaudit.tables.workbook import read_sheet

        header, columns = read_sheet(path, sheet)
        shown: set[str] = set()
        local = True
    else:
        from cvaudit.tables.delimited import DelimitedFile

        file = DelimitedFile(path, encoding, decimal)
        header, local, (columns, shown) = file.header, file.local, file.read()
    _require_rows(len(columns[0]) if columns else 0, path)
    refuse_extra_headers(header, columns, path.name)

    def as_table(columns: list[Column]) -> pd.DataFrame:
        convert_numbers(header, columns, decimal=decimal, shown=shown, point_is_usual=not local)
        return name_columns(_as_frame(columns), header, path.name)

    if label := totals_label(columns):
        # The label may stand among numbers or dates, so the rest is read anew without it.
        with warnings.catch_warnings(action="ignore", category=CvauditWarning):
            summed = summed_column(as_table(list(columns)), is_labelled=True)
        if summed:
            message = f"Left out the last row of {path.name}, since {label!r} adds up the others."
            warnings.warn(message, CvauditWarning, stacklevel=3)
            return as_table([cells[:-1] for cells in columns])
    table = as_table(columns)
    if summed := summed_column(table, is_labelled=False):
        raise InputError(
            f"The last row of {path.name} looks like a row of totals: in column {summed!r}, "
            f"{table[summed].iloc[-1]} is the sum of the rows above. Delete that row."
        )
    return table


def _require_rows(count: int, path: Path) -> None:
    if not count:
        raise InputError(f"{path.name} has a header but no rows. Export the table again.")


def _as_frame(columns: list[Column]) -> pd.DataFrame:
    """Give a frame with one block for each kind of number, emptying `columns`."""
    values = {
        position: cells if isinstance(cells, np.ndarray) else _as_pandas(_tidy(cells))
        for position, cells in enumerate(columns)
    }
    columns.clear()
    # The text that became numbers is given back before pandas copies them.
    release_memory()
    return pd.DataFrame(values)


def _as_pandas(cells: Cells) -> pd.Series:
    values: pd.Series = cells.to_pandas()
    # Arrow gives None, which scikit-learn does not take for a missing value.
    return values.mask(values.isna()) if values.dtype == object else values


def _tidy(cells: Cells) -> Cells:
    """Make cells that look the same equal: no padding, and one form of accents and spaces."""
    cells = without(trimmed(cells), MISSING)
    if cells.null_count == len(cells):
        return cells.cast(pa.float64())
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        # Arrow's own utf8_normalize takes accents apart, but does not compose them.
        spaced = pc.replace_substring_regex(cells, r"[^\PZ ]", " ")
        return pa.chunked_array(
            [
                [text and unicodedata.normalize("NFC", text) for text in chunk.to_pylist()]
                for chunk in spaced.chunks
            ],
            pa.string(),
        )
    if pc.all(pc.is_in(cells, _TRUTHS)).as_py():
        return cells.cast(pa.bool_())
    return cells


def _read_dates(table: pd.DataFrame, name: str, order: DateOrder | None) -> None:
    try:
        dates = parse_dates(table[name], order=order)
    except DateOrderError:
        raise
    except InputError:
        return
    if dates is None:
        return
    if (example := moved_to_utc(table[name], dates)) is not None:
        warnings.warn(
            f"The times in column {name!r} are compared and shown in UTC: {example}.",
            CvauditWarning,
            stacklevel=3,
        )
    table[name] = dates


def _warn_of_respellings(name: str, cells: pd.Series) -> None:
    """Point out categories such as "good" and "Good". Only the user knows if they are one."""
    if cells.dtype.kind != "O" or len(set(spread(cells))) > _FEW_CATEGORIES:
        return
    seen: dict[str, str] = {}
    for text in cells.dropna().unique()[: 2 * _FEW_CATEGORIES]:
        if (
            isinstance(text, str)
            and seen.setdefault(key := _folded(text).rstrip("."), text) != text
        ):
            warnings.warn(
                f"Column {name!r} holds both {seen[key]!r} and {text!r}, which are read as "
                "different values. If they mean the same, spell them alike.",
                CvauditWarning,
                stacklevel=3,
            )
            return
