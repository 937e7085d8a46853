"""Read a table of any dtypes once, into the plain arrays that the screens work on."""

import pickle
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from cvaudit import Evidence
from cvaudit_checks.shared import BLOCK_CELLS, Array, blocks, once, sample
from cvaudit_checks.sheets import Sheet, as_slice

MANY_ROWS = 5000
LONG_WORDS = 8
LONG_CHARACTERS = 80
_NUMERIC_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}


@dataclass(frozen=True, eq=False)
class Columns:
    """A table by kind of column.

    Attributes
    ----------
    numbers
        The numeric columns. NaN stands for missing and infinite values.
    codes
        Level codes of the text and categorical columns, -1 where missing.
    dates
        The date columns as numbers, NaN where missing.
    documents
        For each column of `codes` that is free text, which of its levels are long texts. The
        added last entry is what code -1 picks.
    """

    numbers: Sheet
    codes: Sheet
    dates: dict[str, Array]
    documents: dict[str, Array]

    def __len__(self) -> int:
        return self.numbers.width + self.codes.width + len(self.dates)

    @cached_property
    def labels(self) -> dict[str, Array]:
        """The columns of `codes`, as integers by name."""
        homes = zip(self.codes.names, self.codes.homes.tolist(), strict=True)
        return {name: self.codes.parts[part][:, place] for name, (part, place) in homes}

    @property
    def times(self) -> Sheet:
        return Sheet.of(self.dates, self.dates.values(), len(self.numbers))

    @cached_property
    def whole(self) -> Sheet:
        """The numeric columns that hold only whole numbers."""
        likely = self.numbers.select(np.flatnonzero(self.numbers.take(slice(20)).each(_is_whole)))
        return likely.select(np.flatnonzero(likely.each(_is_whole)))

    def categories(self, most: int) -> Iterator[tuple[str, Array]]:
        """Give the level codes of the first columns of labels, then of whole numbers."""
        yield from islice(self.labels.items(), most)
        for at, name in enumerate(self.whole.names[:most]):
            yield name, pd.factorize(self.whole.column(at))[0]

    def long_texts(self, name: str) -> Array:
        """Give a document column's codes, with -1 for the short texts too."""
        return np.where(self.documents[name][self.labels[name]], self.labels[name], -1)

    def without(self, dropped: Collection[str | None]) -> "Columns":
        if not (dropped := set(dropped) - {None}):
            return self
        dates, documents = (
            {name: values for name, values in kind.items() if name not in dropped}
            for kind in (self.dates, self.documents)
        )
        return Columns(self.numbers.without(dropped), self.codes.without(dropped), dates, documents)


@once
def columns_of(evidence: Evidence) -> Columns:
    """Sort the table's columns into numbers, labels and dates."""
    n = len(evidence.target)
    table = pd.DataFrame(index=range(n)) if evidence.table is None else evidence.table
    numbers, others = _numbers_of(table)

    converted: dict[str, Array] = {}
    dates: dict[str, Array] = {}
    documents: dict[str, Array] = {}
    names, codes = [], []
    for block in blocks(len(others), n):
        labels = []
        for name, column in table.iloc[:, as_slice(others[block])].items():
            name, kind = str(name), column.dtype.kind
            if kind in "mM":
                seconds = (column - column.min()).dt.total_seconds()
                (dates if kind == "M" else converted)[name] = _finite(seconds)
            elif column.dtype == object and pd.api.types.infer_dtype(column) in _NUMERIC_OBJECTS:
                converted[name] = _finite(column)
            else:
                own, levels = _factorize(column)
                names.append(name)
                labels.append(own)
                if _is_free_text(levels):
                    documents[name] = np.array([*map(_is_long, levels), False])
        codes += [np.array(labels, dtype=np.int32).T] if labels else []
    numbers += Sheet.of(converted, converted.values(), n)
    return Columns(numbers, Sheet.of(names, codes, n), dates, documents)


def _numbers_of(table: pd.DataFrame) -> tuple[Sheet, Array]:
    """Give the numeric columns, in the table's own memory if possible, and the others' places."""
    by_dtype = defaultdict(list)
    for at, dtype in enumerate(table.dtypes):
        if dtype.kind in "biuf":
            by_dtype[dtype].append(at)
    places, parts = list[int](), []
    # pandas 2 gives single columns in place, but copies a block of them.
    is_long = len(table) >= MANY_ROWS
    for dtype, own in by_dtype.items():
        for block in blocks(len(own), BLOCK_CELLS if is_long else len(table)):
            asked = np.array(own[block])
            source = table.iloc[:, own[block][0]] if is_long else table.iloc[:, as_slice(asked)]
            part = _finite(source, dtype).reshape(len(table), -1)
            # Floats would merge 64-bit ids that differ in their last digits.
            if dtype.kind in "iu" and (ids := (np.abs(part[:1000] + 0.0) > 2**53).any(0)).any():
                asked, part = asked[~ids], part[:, ~ids]
            parts.append(part)
            places += asked.tolist()
    sheet = Sheet.of(map(str, table.columns[places].tolist()), parts, len(table))
    return sheet.select(np.argsort(places)), np.delete(np.arange(table.shape[1]), places)


def _finite(values: pd.DataFrame | pd.Series, dtype: object = None) -> Array:
    """Give NaN for what is missing or infinite. Plain numbers keep their dtype and memory."""
    is_plain = isinstance(dtype, np.dtype)
    numbers = values.to_numpy() if is_plain else values.to_numpy(dtype=float, na_value=np.nan)
    infinite = np.isinf(numbers)
    return np.where(infinite, np.nan, numbers) if infinite.any() else numbers


def _is_whole(values: Array) -> Array:
    return np.asarray(~(values > np.floor(values)).any(axis=0))


def name_words(name: str) -> list[str]:
    """Split a column's name into lower-case words, at punctuation and at camel humps."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _factorize(column: pd.Series) -> tuple[Array, Array]:
    try:
        codes, levels = column.array.factorize()
    except (TypeError, NotImplementedError):
        # Lists, dicts and arrays cannot be hashed, but their contents can be compared.
        codes, levels = pd.factorize(column.astype(object).map(_contents, na_action="ignore"))
    return codes, np.asarray(levels, dtype=object)


def _contents(value: object) -> bytes:
    # The repr of an array leaves out its middle.
    return pickle.dumps(value.tolist()) if isinstance(value, np.ndarray) else repr(value).encode()


def _is_long(text: object) -> bool:
    return isinstance(text, str) and (
        len(text) >= LONG_CHARACTERS or len(text.split(maxsplit=LONG_WORDS)) >= LONG_WORDS
    )


def _is_free_text(levels: Array) -> bool:
    """A handful of wordy answers to a survey question is a category, however long they are."""
    some = levels if len(levels) <= 500 else sample(levels, 500)
    return len(levels) > 10 and sum(map(_is_long, some)) >= 0.2 * len(some)
