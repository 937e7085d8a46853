"""Take the header and columns of one sheet out of an Excel workbook."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from cvaudit.errors import InputError
from cvaudit.tables.cells import EXACT_LIMIT, Column
from cvaudit.tables.layout import TOP_ROWS, find_header
from cvaudit.tables.limits import check_shape
from cvaudit.wording import cause_of, listed, option, suggestion


def read_sheet(path: Path, sheet: str | None) -> tuple[list[str], list[Column]]:
    """Give the header and the columns, as numbers where a whole column is, and else as text."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            chosen = _sheet(book, _choose_sheet(book, sheet, path.name))
            check_shape(path.name, chosen.height, chosen.width)
            cells = chosen.to_python()
    except CalamineError as error:
        raise InputError(
            f"Cannot read {path.name} as a workbook ({cause_of(error)}). Save it again as .xlsx "
            "without a password or, if it is text, end its name in .csv."
        ) from error
    rows = [row for row in cells if any(str(cell).strip() for cell in row)]
    if not rows:
        raise InputError(f"The sheet in {path.name} is empty. Export the table again.")
    top = [[_spell(cell) for cell in row] for row in rows[:TOP_ROWS]]
    start = find_header(top)
    return top[start], [_column(cells) for cells in zip(*rows[start + 1 :], strict=True)]


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _choose_sheet(book: CalamineWorkbook, sheet: str | None, source: str) -> str:
    names = book.sheet_names
    if sheet is not None:
        for name in names:
            if name.strip().casefold() == sheet.strip().casefold():
                return name
        raise InputError(f"{source} has no sheet {sheet!r}. {suggestion(sheet, names)}")
    shown = [
        about.name
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    if len(shown) > 1:
        # A single row or column, as on a sheet of notes, is not a table to learn from.
        sheets = (_sheet(book, name) for name in shown)
        shown = [each.name for each in sheets if min(each.height, each.width) > 1] or shown
    if len(shown) > 1:
        raise InputError(
            f"{source} has data on the sheets {listed(map(repr, shown))}. Name the one to read "
            f"with {option('sheet')}."
        )
    return (shown or names)[0]


def _column(cells: Sequence[Any]) -> Column:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        whole = all(cell != "" and cell % 1 == 0 and abs(cell) < EXACT_LIMIT for cell in cells)
        return np.array([np.nan if cell == "" else cell for cell in cells], "i8" if whole else "f8")
    return pa.chunked_array([[_spell(cell) for cell in cells]])


def _spell(cell: object) -> str:
    """Write a typed cell so that it has only one reading among cells of text."""
    if isinstance(cell, dt.date):
        return cell.isoformat()
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal shows that the point does not set off thousands.
        return text + "0" if text[-4:-3] == "." else text
    return str(cell)
