"""Turn columns of text into numbers, settling the decimal mark from the whole table."""

import re
import unicodedata
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cvaudit.errors import CvauditWarning, InputError
from cvaudit.tables.cells import NO_VALUE, spread
from cvaudit.wording import counted, option

_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_UNITS = "$€£¥₹%"
_NUMERAL = re.compile(rf"[-+(\N{{MINUS SIGN}}{_UNITS} ]*[.,]?\d[\d.,eE+\-\s){_UNITS}{_SPACERS}]*")
# Above this, floats cannot tell neighbouring whole numbers apart.
EXACT_LIMIT = 2**53


def _pattern(decimal: str, thousands: str) -> str:
    # Pairs between commas are the Indian grouping, 12,34,567.
    inner = "2,3" if thousands == "," else "3"
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{{inner}}})*[{thousands}][0-9]{{3}}"
    spaced = rf"[1-9][0-9]{{0,2}}(?:[{_SPACERS}][0-9]{{3}})+"
    number = rf"(?:[0-9]+|{grouped}|{spaced})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"[-+]?(?:(?:{number})(?:[eE][-+]?[0-9]+)?|[iI]nf(?:inity)?)"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def looks_numeric(value: object) -> bool:
    """Say whether a cell has the shape of a number, or of a date in digits and dashes."""
    return bool(_NUMERAL.fullmatch(unicodedata.normalize("NFKC", str(value)).strip()))


def parse_numbers(
    columns: Mapping[str, pd.Series], *, decimal: str | None, shown: set[str], usual: str | None
) -> dict[str, pd.Series]:
    """Convert those text columns that hold numbers, and leave the others out.

    A column such as "1,234" fits both decimal marks. It takes `decimal` if that is given, else
    the one mark that other columns show (`shown` has those of columns already converted). With
    no evidence at all, a column whose only mark is the file's `usual` one reads it as decimal.
    """
    figures = {name: _figures(texts) for name, texts in columns.items() if _worth_trying(texts)}
    fits = {name: _fitting_marks(name, bare, columns[name]) for name, bare in figures.items()}
    shown = shown.union(*(marks for marks in fits.values() if len(marks) == 1))
    numbers = {}
    for name, marks in fits.items():
        if not marks:
            continue
        bare = figures[name]
        marked = bare[bare.str.contains("[.,]")]
        if marked.empty:
            mark = "."
        elif decimal is not None:
            mark = _declared_mark(name, marked, decimal)
        elif len(marks) == 1:
            [mark] = marks
        elif len(shown) == 1:
            [mark] = shown
        elif usual is not None and marked.str.contains(usual, regex=False).all():
            mark = usual
        else:
            raise InputError(
                f"The numbers in column {name!r} are ambiguous: the mark in {marked.iloc[0]!r} "
                "could set off decimals or thousands, and no other value settles it. Name the "
                f"decimal mark with {option('decimal', '.')} or {option('decimal', ',')}."
            )
        if (converted := _convert(bare, mark, columns[name])) is not None:
            numbers[name] = converted
    return numbers


def _worth_trying(texts: pd.Series) -> bool:
    sample = [text for text in spread(texts) if text not in NO_VALUE]
    return 2 * sum(map(looks_numeric, sample)) > len(sample)


def _figures(texts: pd.Series) -> pd.Series:
    """Give the cells that have a value, with plain digits and signs and without their unit."""
    bare = texts[texts.notna() & ~texts.isin(NO_VALUE)]
    if not bare.str.contains("[^-+0-9.,eE]|-$").any():
        return bare
    bare = bare.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    units = [unit for unit in _UNITS if bare.str.contains(unit, regex=False).any()]
    # Amounts in two currencies, or percentages among plain numbers, are not on one scale.
    if len(units) == 1 and (units != ["%"] or bare.str.endswith("%").all()):
        bare = bare.str.replace(f" *[{units[0]}] *", "", regex=True)
    # Accounts write a negative amount as (12) or 12-.
    for negative in (r"^\((.+)\)$", r"^(.+)-$"):
        bare = bare.str.replace(negative, r"-\1", regex=True)
    return bare


def _fitting_marks(name: str, bare: pd.Series, texts: pd.Series) -> set[str]:
    fits = {mark: bare.str.fullmatch(pattern) for mark, pattern in _PATTERNS.items()}
    marks = {mark for mark, fit in fits.items() if fit.all()}
    best = max(fits.values(), key=lambda fit: int(fit.sum()))
    # Not an error, since order numbers and the like do mix digits with the odd letter.
    if not marks and (best.mean() >= 0.9 or (fits["."] | fits[","]).all()):
        odd = texts[best.index[~best]]
        warnings.warn(
            f"Column {name!r} is read as text, because of {counted(len(odd), 'value')} such as "
            f"{odd.iloc[0]!r} among its numbers. To read it as numbers, correct or empty "
            "those cells.",
            CvauditWarning,
            stacklevel=2,
        )
    return marks


def _declared_mark(name: str, marked: pd.Series, decimal: str) -> str:
    misfits = marked[~marked.str.fullmatch(_PATTERNS[decimal])]
    if len(misfits):
        raise InputError(
            f"Column {name!r} holds {misfits.iloc[0]!r}, which is not a number under "
            f"{option('decimal', decimal)}. Leave that option out, or use one decimal mark "
            "throughout the file."
        )
    return decimal


def _convert(bare: pd.Series, mark: str, texts: pd.Series) -> pd.Series | None:
    """Give the numbers, or None for identifiers that would not survive as numbers."""
    thousands = "," if mark == "." else "."
    plain = bare.str.replace(f"[{thousands}{_SPACERS}]", "", regex=True).str.replace(",", ".")
    numbers = pd.to_numeric(plain.astype(object), errors="coerce").reindex(texts.index)
    if bare.str.isdigit().all():
        rounded = numbers.dtype.kind not in "iu" and numbers.max() >= EXACT_LIMIT
        if rounded or numbers.nunique() < bare.nunique():
            return None
    if numbers.dtype == object:
        numbers = numbers.astype(np.float64)
    return numbers / 100 if texts[bare.index[0]].endswith("%") else numbers
