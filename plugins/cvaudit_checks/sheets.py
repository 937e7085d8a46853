"""Columns of numbers that stay where they are stored, and are read as floats a block at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from cvaudit_checks.shared import Array, blocks

Positions: TypeAlias = Array | slice
ALL = slice(None)
MOST_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Sheet:
    """Named columns, spread over `parts` of any numeric dtype. Selecting from it copies nothing.

    `homes` has each column's part and its place in it. `rows` are the parts' rows that count.
    """

    names: list[str]
    parts: list[Array]
    homes: Array
    rows: Array | range

    @classmethod
    def of(cls, names: Iterable[str], parts: Iterable[Array], n_rows: int) -> "Sheet":
        """Put single columns, or blocks of them, side by side."""
        parts = [part[:, None] if part.ndim == 1 else part for part in parts]
        widths = np.array([part.shape[1] for part in parts], dtype=int)
        owners = np.repeat(np.arange(len(parts)), widths)
        places = np.arange(len(owners)) - (widths.cumsum() - widths)[owners]
        return cls(list(names), parts, np.column_stack([owners, places]), range(n_rows))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.names)

    def __add__(self, other: "Sheet") -> "Sheet":
        homes = np.vstack([self.homes, other.homes + np.array([len(self.parts), 0])])
        return Sheet(self.names + other.names, self.parts + other.parts, homes, self.rows)

    def named(self, columns: Array) -> list[str]:
        return [self.names[at] for at in columns.tolist()]

    def select(self, columns: Array) -> "Sheet":
        return replace(self, names=self.named(columns), homes=self.homes[columns])

    def without(self, dropped: Collection[str | None]) -> "Sheet":
        if not dropped:
            return self
        return self.select(np.flatnonzero([name not in dropped for name in self.names]))

    def take(self, rows: Positions) -> "Sheet":
        if isinstance(rows, slice):
            return replace(self, rows=self.rows[rows])
        own = self.rows
        return replace(
            self, rows=own.start + own.step * rows if isinstance(own, range) else own[rows]
        )

    def thinned(self, count: int) -> "Sheet":
        """Keep evenly spaced rows, `count` of them or up to twice as many."""
        return self.take(slice(None, None, max(1, len(self) // count)))

    def column(self, at: int | np.integer) -> Array:
        """Give one column, which must not be written to."""
        part, place = self.homes[at]
        return np.asarray(self.parts[part][self._index, place], dtype=float)

    def read(self, columns: Positions = ALL) -> Array:
        """Give a copy of these columns."""
        owners, places = self.homes[columns].T
        values = np.empty((len(self), len(owners)), order="F")
        rows = self._index
        for part in np.unique(owners):
            wanted = np.flatnonzero(owners == part)
            own = as_slice(places[wanted])
            is_grid = not isinstance(rows, slice) and not isinstance(own, slice)
            index = np.ix_(self.rows, places[wanted]) if is_grid else (rows, own)
            values[:, as_slice(wanted)] = self.parts[part][index]
        return values

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        """Give runs of whole columns, with their positions."""
        return ((block, self.read(block)) for block in blocks(self.width, len(self)))

    def each(self, summarise: Callable[[Array], Array]) -> Array:
        """Apply a function that sums up each column of a block, along its result's last axis."""
        results = [summarise(values) for _, values in self.blocks()]
        return np.concatenate(results or [summarise(self.read())], axis=-1)

    @property
    def _index(self) -> Positions:
        rows = self.rows
        return slice(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows


def as_slice(positions: Array) -> Positions:
    """A run can be viewed in place, while a list of its positions is copied one by one."""
    is_run = (positions[1:] == positions[:-1] + 1).all()
    return slice(positions[0], positions[-1] + 1) if is_run else positions


def count_values(numbers: Array) -> Array:
    """Count the distinct values in each column, leaving out NaN."""
    ordered = np.sort(numbers, axis=0)
    return np.asarray((ordered[1:] > ordered[:-1]).sum(axis=0) + ~np.isnan(ordered[0]))


def are_measurements(sheet: Sheet) -> Array:
    """Say which columns have many distinct values. The first rows show it for most that do."""
    many = sheet.take(slice(2 * MOST_LEVELS)).each(count_values) > MOST_LEVELS
    many[~many] = sheet.select(np.flatnonzero(~many)).each(count_values) > MOST_LEVELS
    return np.asarray(many)


def count_present(numbers: Array) -> Array:
    return np.asarray((~np.isnan(numbers)).sum(axis=0))


def compare(sheet: Sheet, rows: Array, others: Array) -> Iterator[tuple[slice, Array]]:
    """Say where each row equals its counterpart, by blocks of columns. NaN equals NaN."""
    for block, a in sheet.take(rows).blocks():
        b = sheet.take(others).read(block)
        yield block, (a == b) | (np.isnan(a) & np.isnan(b))
