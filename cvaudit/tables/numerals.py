"""Turn columns of text into numbers, settling the decimal mark from the whole table."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from babel.numbers import NumberFormatError, parse_decimal

from cvaudit.errors import CvauditWarning, InputError
from cvaudit.records import Array
from cvaudit.tables.cells import (
    EXACT_LIMIT,
    NO_VALUE,
    Cells,
    Column,
    holds,
    spread,
    trimmed,
    without,
)
from cvaudit.wording import counted, option

# For each decimal mark, locales that between them group digits in every usual way.
_LOCALES = {".": ("en_US", "en_IN"), ",": ("de_DE",)}
_THOUSANDS = {".": ",", ",": "."}
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_UNIT = r"[\p{Sc}%]"
# Babel is slow, so it judges each shape, such as 1,111.1, and Arrow reads the digits.
_DIGITS = "23456789"
_SHAPE = str.maketrans(_DIGITS, "1" * len(_DIGITS))
_FIRST_CELLS = 8


@lru_cache(maxsize=2**12)
def _fits(shape: str, mark: str) -> bool:
    """Say whether this is a number, correctly grouped, under the decimal mark."""
    if _THOUSANDS[mark] not in shape:
        shape = shape.translate(dict.fromkeys(map(ord, _SPACERS), _THOUSANDS[mark]))
    # Strict parsing wants no plus sign or final zero.
    shape = re.sub(r"(?<=[^-])0", "1", re.sub(r"^\+", "-", shape))
    # Babel has Python's decimals, which also allow 1_000, NaN and other scripts' digits.
    if set(shape.lower()) <= set("01.,e+-infinity"):
        for locale in _LOCALES[mark]:
            with suppress(NumberFormatError, ArithmeticError):
                parse_decimal(shape, locale, strict=True)
                return True
    return False


def _marks(cells: Iterable[str]) -> list[str]:
    """Give the decimal marks that fit all of a few cells."""
    shapes = set("\0".join(cells).translate(_SHAPE).split("\0"))
    return [mark for mark in _LOCALES if all(map(_fits, shapes, repeat(mark)))]


def looks_numeric(cell: str) -> bool:
    """Say whether a cell is a number, apart from its sign and unit."""
    text = unicodedata.normalize("NFKC", cell)
    units = "".join(sign for sign in set(text) if unicodedata.category(sign) == "Sc")
    return bool(_marks([text.strip().strip(f"-\N{MINUS SIGN}()% {units}")]))


def plain_fractions(
    columns: Iterable[Sequence[str]], decimal: str | None, *, point_is_usual: bool
) -> tuple[list[int], str]:
    """Give the columns whose first cells let them be read straight as floats, and their mark."""
    plain: dict[str, list[int]] = {mark: [] for mark in _LOCALES}
    evident: dict[str, list[int]] = {mark: [] for mark in _LOCALES}
    for position, cells in enumerate(columns):
        known = [cell for cell in cells if cell not in NO_VALUE]
        signs = set("".join(known)).difference("0123456789eE+-")
        if len(signs) == 1 and (mark := signs.pop()) in (marks := _marks(known)):
            plain[mark].append(position)
            if len(marks) == 1:
                evident[mark].append(position)
    mark = decimal or ("," if evident[","] else ".")
    # Nothing further down can then make thousands of 1.234.
    settled = decimal or (mark == "." and point_is_usual and evident["."])
    return (plain if settled else evident)[mark], mark


def with_point(figures: Cells, mark: str) -> Cells:
    """Give the figures as Arrow reads them. It still refuses any that group their digits."""
    if mark == ".":
        return figures
    return pc.replace_substring(pc.replace_substring(figures, ".", " "), ",", ".")


def convert_numbers(
    header: Sequence[str],
    columns: list[Column],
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
        if isinstance(columns[position], np.ndarray):
            continue
        figures, readings = _readings(name, columns[position])
        if len(readings) == 2 and not _same(*readings.values()):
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


def _same(first: Array, second: Array) -> bool:
    return first is second or np.array_equal(first, second, equal_nan=True)


def _readings(name: str, cells: Cells) -> tuple[Cells, dict[str, Array]]:
    """Give the bare figures, and their values under each decimal mark that fits them all."""
    if (counts := _as_counts(cells)) is not None:
        return cells, dict.fromkeys(_LOCALES, counts)
    cells = without(cells, NO_VALUE)
    if cells.null_count == len(cells):
        return cells, {}
    if readings := _under_each_mark(cells):
        return cells, readings
    some = pa.chunked_array([spread(cells.to_pandas(types_mapper=pd.ArrowDtype))])
    sample = [text for text in trimmed(some).to_pylist() if text not in NO_VALUE]
    if 2 * sum(map(looks_numeric, sample)) <= len(sample):
        return cells, {}
    cells = without(trimmed(cells), NO_VALUE)
    figures = _figures(cells)
    readings = _under_each_mark(figures)
    if not readings:
        _warn_of_words(name, figures)
    elif holds(cells, "%$"):
        readings = {mark: numbers / 100 for mark, numbers in readings.items()}
    return figures, readings


def _as_counts(cells: Cells) -> Array | None:
    """Give whole numbers quickly, if each is written in its shortest way."""
    # Arrow is slow to refuse many values, so one is tried first.
    if str(cells[0]).isdigit():
        with suppress(pa.ArrowInvalid):
            numbers = cells.cast(pa.int64())
            if numbers.cast(pa.string()).equals(cells):
                return np.asarray(numbers)
    return None


def _under_each_mark(figures: Cells) -> dict[str, Array]:
    readings = {}
    first = list(filter(None, figures[:_FIRST_CELLS].to_pylist()))
    for mark in _marks(first) if first else _LOCALES:
        plain = with_point(figures, mark)
        try:
            numbers = _cast(plain)
        except pa.ArrowInvalid:
            if len(_misfits(figures, mark)):
                continue
            for sign in "," + _SPACERS:
                plain = pc.replace_substring(plain, sign, "")
            numbers = _cast(plain)
        else:
            if mark == "." and numbers is not None and numbers.dtype.kind == "i":
                return dict.fromkeys(_LOCALES, numbers)
        if numbers is None:
            return {}
        readings[mark] = numbers
    return readings


def _cast(plain: Cells) -> Array | None:
    """Give the numbers, or None for identifiers that would not survive as numbers."""
    values: Array = plain.cast(pa.float64()).to_numpy()
    if np.any(np.floor(values) < values):
        return values
    with suppress(pa.ArrowInvalid):
        if "." not in str(plain[0]) and not plain.null_count:
            values = pc.ascii_ltrim(plain, "+").cast(pa.int64()).to_numpy()
    rounded = values.dtype.kind == "f" and np.any(np.abs(values) >= EXACT_LIMIT)
    padded = pc.any(pc.and_(pc.starts_with(plain, "0"), pc.not_equal(plain, "0"))).as_py()
    if (rounded or padded) and not holds(plain, "[^-+0-9]"):
        merged = len(pd.unique(values)) < len(plain.unique())
        return None if rounded or merged else values
    return values


def _figures(cells: Cells) -> Cells:
    """Give the cells with plain digits and signs, and without their unit."""
    # Full-width digits are digits, but 10² is not 102.
    if not holds(cells, r"\p{No}"):
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
    units = pc.extract_regex(cells, f"(?P<unit>{_UNIT})").flatten()[0].drop_null().unique()
    # Amounts in two currencies, or percentages among plain numbers, are not on one scale.
    if len(units) == 1 and (str(units[0]) != "%" or not holds(cells, "[^%]$")):
        cells = pc.replace_substring_regex(cells, f" *[{units[0]}] *", "")
    # Accounts write a negative amount as (12) or 12-.
    return pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$", r"-\1\2")


def _warn_of_words(name: str, figures: Cells) -> None:
    """Not an error, since order numbers and the like do mix digits with the odd letter."""
    odd = min((_misfits(figures, mark) for mark in _LOCALES), key=len)
    mostly_numbers = 10 * len(odd) <= len(figures) - figures.null_count
    mixed_marks = any(not len(_misfits(odd, mark)) for mark in _LOCALES)
    if len(odd) and (mostly_numbers or mixed_marks):
        warnings.warn(
            f"Column {name!r} is read as text, because of {counted(len(odd), 'value')} such as "
            f"{odd[0].as_py()!r} among its numbers. To read it as numbers, correct or empty "
            "those cells.",
            CvauditWarning,
            stacklevel=2,
        )


def _misfits(figures: Cells, mark: str) -> Cells:
    shapes = figures
    for digit in _DIGITS:
        shapes = pc.replace_substring(shapes, digit, "1")
    odd = [shape for shape in shapes.unique().drop_null().to_pylist() if not _fits(shape, mark)]
    return figures.filter(pc.is_in(shapes, pa.array(odd, pa.string())))


def _first(cells: Cells, text: str) -> str:
    """Give the first cell that contains the text, or "" if none does."""
    found = cells.filter(pc.match_substring(cells, text))
    return str(found[0]) if len(found) else ""
