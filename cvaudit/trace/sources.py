"""Number every row that enters the program, and remember the table that it came from."""

from __future__ import annotations

import contextlib
from bisect import bisect_right
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.rewrite.sites import Site
from cvaudit.tables.containers import as_frame, as_series, take
from cvaudit.tables.times import naive_dates
from cvaudit.trace.values import shape_of, width_of

# "blank" is an array of zeros or positions, and "derived" has rows made from other rows.
SourceKind: TypeAlias = Literal["loaded", "derived", "generated", "blank"]

_RANKS = {"loaded": 3, "derived": 2, "generated": 1, "blank": 0}
_KEPT_CELLS = 600_000
_FEWEST_KEPT_ROWS = 6_000
_GENERATED_CELLS_IN_ALL = 4_000_000
_BLOCKS = 20


@dataclass(eq=False)
class Source:
    """A table whose rows have the ids from `start` on.

    Attributes
    ----------
    parents
        The rows that these were made from, when it is unknown which made which.
    member_of
        In a summary by group, the position here of each parent's group.
    same_as
        For each row, the row of another source that it turned out to be, or -1.
    sample, sampled
        A copy of the table, and its rows' positions. A large one is kept in part.
    added
        Columns that the script gave it later, by name, each indexed by row id.
    settled, is_replaced
        It has been split; and `sample` is the array as it stood then, since a simulation is
        built up in steps.
    """

    start: int
    count: int
    kind: SourceKind
    site: Site
    width: int
    is_frame: bool
    parents: Array | None = None
    member_of: Array | None = None
    same_as: Array | None = None
    sample: Any = None
    sampled: Array | None = None
    added: dict[Hashable, pd.Series] = field(default_factory=dict)
    settled: bool = False
    is_replaced: bool = False
    dates: pd.DataFrame | None = None

    @property
    def rank(self) -> tuple[bool, int, bool, int]:
        """Of two sources that turn out to hold the same rows, the higher one names them."""
        return self.is_frame, _RANKS[self.kind], self.width > 1, -self.start

    def holds(self, rows: Array) -> Array:
        return (rows >= self.start) & (rows < self.start + self.count)

    def keep(self, value: Any) -> None:
        most = max(_FEWEST_KEPT_ROWS, _KEPT_CELLS // max(1, self.width))
        self.sampled = np.arange(self.count)
        if self.count > most:
            # Whole blocks keep the rows of an entity, and neighbours in time, together.
            starts = np.linspace(0, self.count - most // _BLOCKS, _BLOCKS).astype(int)
            self.sampled = (starts[:, None] + np.arange(most // _BLOCKS)).ravel()
        if isinstance(value, pd.Index):
            value = value.to_series()
        if isinstance(value, pd.DataFrame | pd.Series) and self.count <= most:
            self.sample = value.copy()
        elif isinstance(value, list | tuple):
            self.sample = [value[at] for at in self.sampled]
        elif hasattr(value, "tocsr"):
            self.sample = value.tocsr()[self.sampled]
        else:
            self.sample = take(value, self.sampled)

    def add(self, name: Hashable, column: Any, rows: Array) -> None:
        if self.sampled is not None and len(rows) == len(column):
            is_kept = (
                np.isin(rows, self.start + self.sampled) if len(rows) > len(self.sampled) else None
            )
            at = np.arange(len(rows)) if is_kept is None else np.flatnonzero(is_kept)
            values = as_series(take(column, at)).set_axis(rows[at])
            self.added[name] = values[~values.index.duplicated()]
            self.dates = None

    def table(self, *, as_loaded: bool = False) -> pd.DataFrame | None:
        """Give the kept rows as a frame that is indexed by row id."""
        frame = None if self.sample is None else as_frame(self.sample)
        if frame is None or self.sampled is None:
            return None
        if isinstance(self.sample, list):
            frame = frame.apply(_numbers_if_possible)
        index = frame.index
        frame = frame.set_axis(self.start + self.sampled)
        for level, name in enumerate(index.names):
            values = index.get_level_values(level)
            if (name is not None or values.dtype.kind not in "iu") and name not in frame.columns:
                frame["index" if name is None else name] = values
        for name, column in () if as_loaded and self.kind == "loaded" else self.added.items():
            frame[name] = column.reindex(frame.index)
        return frame


class Sources:
    """Every source of one run."""

    def __init__(self) -> None:
        self.all: list[Source] = []
        self._starts: list[int] = []
        self._generated: deque[Source] = deque()
        self._generated_cells = 0
        self.has_links = False

    def add(self, value: Any, kind: SourceKind, site: Site, parents: Array | None = None) -> Source:
        start = self.all[-1].start + self.all[-1].count + 1 if self.all else 0
        is_frame = hasattr(value, "columns") or (type(value) is list and type(value[0]) is dict)
        source = Source(start, shape_of(value)[0], kind, site, width_of(value), is_frame, parents)
        self.all.append(source)
        self._starts.append(start)
        if kind != "blank":
            source.keep(value)
        if kind in ("generated", "derived"):
            self._generated.append(source)
            self._generated_cells += _cells(source)
            while self._generated_cells > _GENERATED_CELLS_IN_ALL and len(self._generated) > 8:
                oldest = self._generated.popleft()
                self._generated_cells -= _cells(oldest)
                if not oldest.settled:
                    oldest.sample = None
        return source

    def of(self, row: int) -> Source:
        return self.all[bisect_right(self._starts, row) - 1]

    def among(self, rows: Array) -> list[Source]:
        if not len(rows):
            return []
        first, last = self.of(int(rows.min())), self.of(int(rows.max()))
        if first is last:
            return [first]
        numbers = np.flatnonzero(np.bincount(np.searchsorted(self._starts, rows, side="right") - 1))
        return [self.all[number] for number in numbers]

    def dated(self, rows: Array) -> pd.DataFrame:
        """Give these rows' values in the date columns of their source."""
        source = self.of(int(rows[0]))
        if source.dates is None:
            table = source.table() if source.is_frame else None
            source.dates = pd.DataFrame() if table is None else _date_columns(table)
        return source.dates.reindex(rows)

    def link(self, first: Array, second: Array) -> None:
        """Note that two arrays that came from different sources run along the same rows."""
        if first is second or not len(first) or len(first) != len(second):
            return
        if self.of(int(first[0])).rank < self.of(int(second[0])).rank:
            first, second = second, first
        lowest = min(source.rank for source in self.among(first))
        for source in self.among(second):
            # Links only lead up the ranks, so they form no circle.
            if source.rank < lowest:
                if source.same_as is None:
                    source.same_as = np.full(source.count, -1)
                inside = source.holds(second)
                at, targets = second[inside] - source.start, first[inside]
                is_new = source.same_as[at] < 0
                source.same_as[at[is_new]] = targets[is_new]
                self.has_links = True

    def resolve(self, rows: Array) -> Array:
        """Give each row the one id that it has across all linked sources."""
        # Each turn follows one link, and no chain is longer than this.
        for _ in range(len(self.all) * self.has_links):
            before = rows
            for source in self.among(rows):
                if source.same_as is not None:
                    inside = source.holds(rows)
                    targets = source.same_as[np.where(inside, rows - source.start, 0)]
                    if (moves := inside & (targets >= 0)).any():
                        rows = np.where(moves, targets, rows)
            if rows is before:
                break
        return rows


def _numbers_if_possible(column: pd.Series[Any]) -> pd.Series[Any]:
    """The csv module reads every value as text."""
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if (numbers.notna() | column.isin(["", "NA"])).all() else column


def _date_columns(table: pd.DataFrame) -> pd.DataFrame:
    found = {}
    for name, column in table.items():
        if column.dtype.kind not in "biufcm":
            with contextlib.suppress(InputError):
                if (dates := naive_dates(column)) is not None:
                    found[name] = dates
    return pd.DataFrame(found)


def _cells(source: Source) -> int:
    return 0 if source.sampled is None else len(source.sampled) * source.width
