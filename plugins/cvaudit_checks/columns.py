"""Read a table of any dtypes once, into the plain arrays that the screens work on."""

import pickle
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from cvaudit import Evidence
from cvaudit_checks.shared import Array, blocks, once, sample

LONG_WORDS = 8
LONG_CHARACTERS = 80
_NUMERIC_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}


@dataclass(frozen=True, eq=False)
class Columns:
    """A table by kind of column.

    Attributes
    ----------
    names, numbers
        The numeric columns, side by side. NaN stands for missing and infinite values.
    labels
        Level codes of the text and categorical columns, -1 where missing.
    dates
        The date columns as numbers, NaN where missing.
    documents
        For each column of `labels` that is free text, its long texts by level, and "" for
        its short ones.
    """

    names: list[str]
    numbers: Array
    labels: dict[str, Array] = field(default_factory=dict)
    dates: dict[str, Array] = field(default_factory=dict)
    documents: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.names) + len(self.labels) + len(self.dates)

    @cached_property
    def whole(self) -> Array:
        """The positions of the numeric columns that hold only whole numbers."""
        head = self.numbers[:100]
        likely = np.flatnonzero(~(head > np.floor(head)).any(axis=0))
        whole = np.zeros(len(likely), dtype=bool)
        for block in blocks(len(likely), len(self.numbers)):
            values = self.numbers[:, likely[block]]
            whole[block] = ~(values > np.floor(values)).any(axis=0)
        return likely[whole]

    def without(self, dropped: Collection[str | None]) -> "Columns":
        kept = [at for at, name in enumerate(self.names) if name not in dropped]
        labels, dates, documents = (
            {name: values for name, values in kind.items() if name not in dropped}
            for kind in (self.labels, self.dates, self.documents)
        )
        numbers = self.numbers if len(kept) == len(self.names) else self.numbers[:, kept]
        return Columns([self.names[at] for at in kept], numbers, labels, dates, documents)


@once
def columns_of(evidence: Evidence) -> Columns:
    """Sort the table's columns into numbers, labels and dates."""
    table = evidence.table
    if table is None:
        return Columns([], np.empty((len(evidence.target), 0)))

    names = [name for name, dtype in table.dtypes.items() if dtype.kind in "biuf"]
    numbers = table[names].to_numpy(dtype=float, na_value=np.nan)
    # Floats would merge 64-bit ids that differ in their last digits.
    low, high = (end.reduce(numbers[:1000], axis=0, initial=0) for end in (np.fmin, np.fmax))
    huge = np.flatnonzero(np.maximum(-low, high) > 2**53)
    ids = [at for at in huge if table[names[at]].dtype.kind in "iu"]
    if ids:
        names, numbers = (
            np.delete(np.array(names, object), ids).tolist(),
            np.delete(numbers, ids, 1),
        )

    converted: dict[str, Array] = {}
    labels: dict[str, Array] = {}
    dates: dict[str, Array] = {}
    documents: dict[str, Array] = {}
    for name in table.columns.difference(pd.Index(names), sort=False):
        column = table[name]
        if column.dtype.kind in "mM":
            seconds = (column - column.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)
            (dates if column.dtype.kind == "M" else converted)[name] = seconds
        elif column.dtype == object and pd.api.types.infer_dtype(column) in _NUMERIC_OBJECTS:
            converted[name] = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            labels[name], levels = _factorize(column)
            if _is_free_text(levels):
                documents[name] = np.array([t if _is_long(t) else "" for t in levels], object)
    if converted:
        numbers = np.column_stack([numbers, *converted.values()])
    if (infinite := np.isinf(numbers)).any():
        numbers = np.where(infinite, np.nan, numbers)
    return Columns([*map(str, names), *converted], numbers, labels, dates, documents)


def count_values(numbers: Array) -> Array:
    """Count the distinct values in each column, leaving out NaN."""
    counts = np.empty(numbers.shape[1], dtype=int)
    for block in blocks(len(counts), len(numbers)):
        ordered = np.sort(numbers[:, block], axis=0)
        counts[block] = (ordered[1:] > ordered[:-1]).sum(axis=0) + ~np.isnan(ordered[0])
    return counts


def name_words(name: str) -> list[str]:
    """Split a column's name into lower-case words, at punctuation and at camel humps."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _factorize(column: pd.Series) -> tuple[Array, Array]:
    try:
        codes, levels = pd.factorize(column)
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
    return len(levels) > 10 and np.mean([_is_long(t) for t in sample(levels, 500)]).item() >= 0.2
