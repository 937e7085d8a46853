"""Turn columns of text into numbers, settling the decimal mark from the whole table."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cvaudit.errors import CvauditWarning, InputError
from cvaudit.tables.cells import EXACT_LIMIT, NO_VALUE, Cells, holds, spread, trimmed, without
from cvaudit.tables.days import surely_a_day
from cvaudit.wording import counted, option

_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_UNITS = "$€£¥₹₩₽₺₪₫₱฿%"
_NUMERAL = re.compile(
    rf"(?i)[-+(\N{{MINUS SIGN}}{_UNITS} ]*"
    rf"(?:[.,]?\d[\d.,e+\-\s){_UNITS}{_SPACERS}]*|inf(?:inity)?)"
)
_FIRST_CELLS = 8


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # Pairs between commas are the Indian grouping, 12,34,567.
    inner = "2,3" if thousands == "," else "3"
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{{inner}}})*[{thousands}][0-9]{{3}}"
    spaced = rf"[1-9][0-9]{{0,2}}(?:[{_SPACERS}][0-9]{{3}})+"
    number = rf"(?:[0-9]+|{grouped}|{spaced})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"(?i)^[-+]?(?:(?:{number})(?:e[-+]?[0-9]+)?|inf(?:inity)?)$")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def looks_numeric(value: object) -> bool:
    """Say whether a cell has the shape of a number, or of a date in digits and dashes."""
    return bool(_NUMERAL.fullmatch(unicodedata.normalize("NFKC", str(value)).strip()))


def evident_mark(cells: Sequence[str]) -> str | None:
    """Give the decimal mark if these cells are plain fractions that fit no other."""
    known = [cell for cell in cells if cell not in NO_VALUE]
    marks = [mark for mark, pattern in _PATTERNS.items() if all(map(pattern.match, known))]
    plain = len(marks) == 1 and not set("".join(known)) - set("0123456789eE+-" + marks[0])
    return marks[0] if plain else None


def convert_numbers(
    header: Sequence[str],
    columns: list[Cells],
    *,
    decimal: str | None,
    shown: set[str],
    point_is_usual: bool,
) -> None:
    """Replace the columns of text that hold numbers, one by one, so that their text is freed.

    A column such as "1,234" fits both decimal marks. It takes `decimal` if that is given, else
    the one mark that other columns show (`shown` has those of columns that are numbers already).
    Failing that, "1.234" has a decimal point if `point_is_usual`.
    """
    undecided = {}
    for position, name in enumerate(map(str.strip, header)):
        if columns[position].type != pa.string():
            continue
        figures, readings = _readings(name, columns[position])
        if len(readings) == 2 and not readings["."].equals(readings[","]):
            example = _first(figures, ",") or _first(figures, ".")
            undecided[position] = name, example, readings
        elif readings:
            mark = next(iter(readings))
            if len(readings) == 1:
                shown = shown | {mark}
            if decimal is not None and decimal not in readings:
                raise InputError(
                    f"Column {name!r} holds {_misfits(figures, decimal)[0].as_py()!r}, which is "
                    f"not a number under {option('decimal', decimal)}. Leave that option out, or "
                    "use one decimal mark throughout the file."
                )
            columns[position] = readings[mark]
    known = decimal or (min(shown) if len(shown) == 1 else None)
    for position, (name, example, readings) in undecided.items():
        if known is None and ("," in example or not point_is_usual):
            raise InputError(
                f"The numbers in column {name!r} are ambiguous: the mark in {example!r} "
                "could set off decimals or thousands, and no other value settles it. Name the "
                f"decimal mark with {option('decimal', '.')} or {option('decimal', ',')}."
            )
        columns[position] = readings[known or "."]


def _readings(name: str, cells: Cells) -> tuple[Cells, dict[str, Cells]]:
    """Give the bare figures, and their values under each decimal mark that fits them all."""
    cells = without(cells, NO_VALUE)
    if cells.null_count == len(cells):
        return cells, {}
    if readings := _under_each_mark(cells):
        return cells, readings
    some = pa.chunked_array([spread(cells.to_pandas(types_mapper=pd.ArrowDtype))])
    sample = [text for text in trimmed(some).to_pylist() if text not in NO_VALUE]
    if 2 * sum(looks_numeric(cell) and not surely_a_day(cell) for cell in sample) <= len(sample):
        return cells, {}
    cells = without(trimmed(cells), NO_VALUE)
    figures = _figures(cells)
    readings = _under_each_mark(figures)
    if not readings:
        _warn_of_words(name, figures)
    elif holds(cells, "%$"):
        readings = {mark: pc.divide(numbers, 100.0) for mark, numbers in readings.items()}
    return figures, readings


def _under_each_mark(figures: Cells) -> dict[str, Cells]:
    readings = {}
    first = list(filter(None, figures[:_FIRST_CELLS].to_pylist()))
    for mark, pattern in _PATTERNS.items():
        if not all(map(pattern.match, first)):
            continue
        # Arrow reads plain numbers far faster than a pattern can check them.
        plain = figures if mark == "." else _swap(_swap(figures, ".", "_"), ",", ".")
        try:
            numbers = _cast(plain)
        except pa.ArrowInvalid:
            if len(_misfits(figures, mark)):
                continue
            numbers = _cast(pc.replace_substring_regex(plain, f"[,_{_SPACERS}]", ""))
        else:
            if mark == "." and (numbers is None or numbers.type == pa.int64()):
                return {} if numbers is None else dict.fromkeys(_PATTERNS, numbers)
        if numbers is not None:
            readings[mark] = numbers
    return readings


def _cast(plain: Cells) -> Cells | None:
    """Give the numbers, or None for identifiers that would not survive as numbers."""
    floats = plain.cast(pa.float64())
    if np.any(np.floor(values := floats.to_numpy()) < values):
        return floats
    numbers = floats
    with suppress(pa.ArrowInvalid):
        if not _first(plain[:_FIRST_CELLS], "."):
            numbers = pc.ascii_ltrim(plain, "+").cast(pa.int64())
    # pandas holds whole numbers as floats once any is missing.
    exact = numbers.type == pa.int64() and not numbers.null_count
    rounded = not exact and np.any(np.abs(values) >= EXACT_LIMIT)
    padded = pc.any(pc.and_(pc.starts_with(plain, "0"), pc.not_equal(plain, "0"))).as_py()
    if (rounded or padded) and not holds(plain, "[^-+0-9]"):
        merged = len(numbers.unique()) < len(plain.unique())
        return None if rounded or merged else numbers
    return numbers


def _figures(cells: Cells) -> Cells:
    """Give the cells with plain digits and signs, and without their unit."""
    # Full-width digits are digits, but 10² is not 102.
    if not holds(cells, r"\p{No}"):
        cells = _swap(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
    units = [unit for unit in _UNITS if _first(cells, unit)]
    # Amounts in two currencies, or percentages among plain numbers, are not on one scale.
    if len(units) == 1 and (units != ["%"] or not holds(cells, "[^%]$")):
        cells = pc.replace_substring_regex(cells, f" *[{units[0]}] *", "")
    # Accounts write a negative amount as (12) or 12-.
    return pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$", r"-\1\2")


def _warn_of_words(name: str, figures: Cells) -> None:
    """Not an error, since order numbers and the like do mix digits with the odd letter."""
    odd = min((_misfits(figures, mark) for mark in _PATTERNS), key=len)
    mostly_numbers = 10 * len(odd) <= len(figures) - figures.null_count
    mixed_marks = any(not len(_misfits(odd, mark)) for mark in _PATTERNS)
    if len(odd) and (mostly_numbers or mixed_marks):
        warnings.warn(
            f"Column {name!r} is read as text, because of {counted(len(odd), 'value')} such as "
            f"{odd[0].as_py()!r} among its numbers. To read it as numbers, correct or empty "
            "those cells.",
            CvauditWarning,
            stacklevel=2,
        )


def _misfits(figures: Cells, mark: str) -> Cells:
    return figures.filter(pc.invert(pc.match_substring_regex(figures, _PATTERNS[mark].pattern)))


def _first(cells: Cells, text: str) -> str:
    """Give the first cell that contains the text, or "" if none does."""
    found = cells.filter(pc.match_substring(cells, text))
    return str(found[0]) if len(found) else ""


def _swap(cells: Cells, old: str, new: str) -> Cells:
    return pc.replace_substring(cells, old, new)
