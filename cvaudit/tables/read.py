"""Read a table from a file as people save it, and find columns as people type their names."""

import unicodedata
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from cvaudit.errors import CvauditWarning, InputError
from cvaudit.tables.cells import MISSING, NO_VALUE, spread
from cvaudit.tables.dates import DateOrder, DateOrderError, parse_dates
from cvaudit.tables.layout import name_columns, refuse_extra_headers, refuse_totals
from cvaudit.tables.numerals import parse_numbers
from cvaudit.wording import cause_of, listed, option, suggestion

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".parq", ".pq"}
_PADDING = " \0\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
_FEW_CATEGORIES = 20
_TRUTH = {"true": True, "false": False}


def read_table(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    decimal: str | None = None,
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
    sheet
        The sheet to read from a workbook that has several.

    Raises
    ------
    InputError
        If the file is not one table with a header, or its numbers are ambiguous.
    """
    suffix = path.suffix.lower()
    if decimal not in (None, ".", ","):
        raise InputError(f"{option('decimal', decimal)} is not a decimal mark. Use '.' or ','.")
    if sheet is not None and suffix not in _WORKBOOKS:
        raise InputError(f"{path.name} is not a workbook. Leave out {option('sheet', sheet)}.")
    try:
        _require_file(path)
        header, table, separator = _load(path, decimal, sheet)
    except (OSError, EOFError, zlib.error, UnicodeError, pd.errors.ParserError) as error:
        raise InputError(
            f"Cannot read {path} ({cause_of(error)}). Check that the file is complete, that "
            "its ending matches its format, and that you may open it."
        ) from error
    if table.empty:
        raise InputError(f"{path.name} has a header but no rows. Export the table again.")
    if suffix in _PARQUET:
        # Parquet declares its types, so text stays text unless it spells dates.
        table = name_columns(table, header, path.name)
    else:
        table = _replace(table, {key: _tidy(cells) for key, cells in _texts(table).items()})
        table = name_columns(table, header, path.name)
        table = _with_numbers(table, decimal, separator, path.name)
        refuse_totals(table, path.name)
    table = _with_dates(table, date_order)
    for name, cells in _texts(table).items():
        _warn_of_respellings(name, cells)
    return table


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


def _load(
    path: Path, decimal: str | None, sheet: str | None
) -> tuple[list[str], pd.DataFrame, str | None]:
    """Give the header, the rows and any separator, importing only this format's libraries."""
    if path.suffix.lower() in _PARQUET:
        from cvaudit.tables.parquet import read_parquet

        return *read_parquet(path), None
    if path.suffix.lower() in _WORKBOOKS:
        from cvaudit.tables.workbook import read_sheet

        return *read_sheet(path, sheet), None
    from cvaudit.tables.delimited import DelimitedFile

    file = DelimitedFile(path)
    return file.header, file.read(decimal), file.separator


def _texts(table: pd.DataFrame) -> dict[str, pd.Series]:
    names = [
        name
        for name, dtype in zip(table.columns, table.dtypes, strict=True)
        if pd.api.types.is_string_dtype(dtype)
    ]
    return {name: table[name] for name in names}


def _replace(table: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    for name, values in columns.items():
        table[name] = values
    return table


def _tidy(cells: pd.Series) -> pd.Series:
    """Make cells that look the same equal: no surrounding spaces, and accents in one form."""
    if cells.isna().all():
        return cells.astype(np.float64)
    untidy = cells.str.contains("^ | $|[^ -~]", na=False)
    if untidy.any():
        stripped = cells[untidy].str.strip(_PADDING).str.strip()
        cells = cells.mask(untidy, stripped.str.normalize("NFC"))
    missing = cells.isna() | cells.isin(MISSING)
    return pd.Series(np.nan, index=cells.index) if missing.all() else cells.mask(missing)


def _warn_of_respellings(name: str, cells: pd.Series) -> None:
    """Point out categories such as "good" and "Good". Only the user knows if they are one."""
    if len(set(spread(cells))) > _FEW_CATEGORIES:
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


def _with_numbers(
    table: pd.DataFrame, decimal: str | None, separator: str | None, source: str
) -> pd.DataFrame:
    texts = _texts(table)
    if not texts:
        return table
    refuse_extra_headers(table, texts, source)
    # Fractions that are already numbers were written with a point, except in a workbook.
    points = separator is not None and any(
        values.dtype.kind == "f" and (values % 1 > 0).any() for _, values in table.items()
    )
    # Spreadsheets, and the semicolons that they save, follow the user's locale.
    usual = None if separator in (";", None) else "."
    numbers = parse_numbers(texts, decimal=decimal, shown={"."} if points else set(), usual=usual)
    truths = {name: _truth_values(cells) for name, cells in texts.items()}
    return _replace(table, numbers | {k: v for k, v in truths.items() if v is not None})


def _truth_values(cells: pd.Series) -> pd.Series | None:
    if not all(str(cell).lower() in _TRUTH or cell in NO_VALUE for cell in spread(cells)):
        return None
    truths = cells.str.lower().map(_TRUTH)
    return truths if truths.count() == cells.count() else None


def _with_dates(table: pd.DataFrame, order: DateOrder | None) -> pd.DataFrame:
    for name, cells in _texts(table).items():
        try:
            dates = parse_dates(cells, order=order)
        except DateOrderError:
            raise
        except InputError:
            continue
        if dates is not None:
            table[name] = dates
    return table
