"""Estimate how many rows a table shares with one that is known only by its sketch."""

import math
import statistics
from collections.abc import Iterator

import numpy as np

from cvaudit.ledger.sketch import MOST_COLUMNS, Band, Column, Sketch, Table

# How many counts must agree exactly before chance is no explanation.
_FEWEST_EQUAL_COUNTS = 12
# Unnamed columns with fewer values than this have equal counts by chance.
_FEWEST_TELLING_VALUES = 5
_FEWEST_HITS = 4
_POSITION = 2**32 - 1


def _positions(pairs: dict[int, Column]) -> dict[int, int]:
    return {number: column.position for number, column in pairs.items()}


class Matcher:
    """Compares one table with many sketches."""

    def __init__(self, table: Table) -> None:
        self.table = table
        # A value above the position of a column that holds it, so that one sort indexes both.
        self.held = np.empty(sum(len(column.values) for column in table.columns), np.uint64)
        start = 0
        for column in table.columns:
            end = start + len(column.values)
            self.held[start:end] = column.values.astype(np.uint64) << 32 | column.position
            start = end
        self.held.sort()

    def overlap(self, sketch: Sketch, distinct_rows: int) -> tuple[int, int]:
        """Give how many of the table's rows the sketched one holds, and the reverse.

        A sketch samples rows that occur once. Those stand for its `distinct_rows`, and not for a
        block of equal or empty ones.
        """
        shared = self._shared_rows(sketch)
        if shared == sketch.rows == self.table.rows:
            return sketch.rows, sketch.rows
        in_common = min(shared / sketch.rows * distinct_rows, self.table.distinct_rows)
        return (
            round(in_common / self.table.distinct_rows * self.table.rows),
            round(in_common / distinct_rows * sketch.rows),
        )

    def _shared_rows(self, sketch: Sketch) -> float:
        """Give how many of the sketch's rows the table holds, as most of their columns see it.

        One column is not enough, since unrelated tables have the same row numbers and dates.
        """
        majority = min(sketch.width, self.table.width, MOST_COLUMNS) / 2
        pairs = self._counterparts(sketch, by_counts=sketch.rows == self.table.rows)
        if sketch.rows == self.table.rows and self._has_same_cells(sketch, pairs, majority):
            return sketch.rows
        shared = self._shared_by_bands(sketch, pairs, majority)
        if shared == sketch.rows or sketch.rows != self.table.rows:
            return shared
        # The rows differ, so any columns with equal counts had them by chance.
        others = self._counterparts(sketch, by_counts=False)
        return (
            shared
            if _positions(others) == _positions(pairs)
            else max(shared, self._shared_by_bands(sketch, others, majority))
        )

    def _shared_by_bands(self, sketch: Sketch, pairs: dict[int, Column], majority: float) -> float:
        by_column: dict[int, float] = {}
        for band in sketch.bands:
            if all(number in pairs for number in band.columns):
                shared = self._shared_by(band, sketch, pairs)
                if len(band.columns) > majority and shared > min(sketch.rows, self.table.rows) / 2:
                    return shared
                by_column |= dict.fromkeys(band.columns, shared)
        agreeing = [shared for shared in by_column.values() if shared]
        # Of a selection of the sketch's own columns, those that can tell rows apart decide.
        named = [c for n, c in pairs.items() if c.name and c.name == sketch.columns[n].name]
        is_selection = len(named) >= self.table.width and len(agreeing) == len(by_column) > 0
        return statistics.median(agreeing) if len(agreeing) > majority or is_selection else 0.0

    def _counterparts(self, sketch: Sketch, *, by_counts: bool) -> dict[int, Column]:
        """Pair the sketch's columns with the table's, the surest pairs first."""
        offers = []
        for number, position, count in self._values_in_common(sketch):
            theirs, ours = sketch.columns[number], self.table.columns[position]
            likeness = (
                bool(ours.name) and ours.name == theirs.name,
                by_counts and ours.signature == theirs.signature,
                count / max(len(theirs.values), min(ours.distinct, len(theirs.values) + 1)),
                -abs(position - theirs.position),
            )
            offers.append((likeness, number, position))
        pairs: dict[int, Column] = {}
        taken = set()
        for _, number, position in sorted(offers, reverse=True):
            if number not in pairs and position not in taken:
                pairs[number] = self.table.columns[position]
                taken.add(position)
        return pairs

    def _values_in_common(self, sketch: Sketch) -> Iterator[tuple[int, int, int]]:
        """Give each column of the sketch and of the table that share values, and how many."""
        if not sketch.columns:
            return
        values = [column.values for column in sketch.columns]
        firsts = np.concatenate(values, dtype=np.uint64) << 32
        ends = self.held.searchsorted(firsts | _POSITION, "right")
        holders = ends - self.held.searchsorted(firsts)
        shifts = (ends - holders.cumsum()).repeat(holders)
        positions = (self.held[shifts + np.arange(len(shifts))] & _POSITION).astype(np.int64)
        numbers = np.arange(len(values)).repeat([len(each) for each in values]).repeat(holders)
        pairs, counts = np.unique(numbers << 32 | positions, return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            yield pair >> 32, pair & _POSITION, count

    def _has_same_cells(self, sketch: Sketch, pairs: dict[int, Column], majority: float) -> bool:
        """Tell by whole columns, which works even where rows are too coarse to tell apart."""
        equal = [
            (ours, sketch.columns[number])
            for number, ours in pairs.items()
            if ours.signature == sketch.columns[number].signature
        ]
        is_whole = len(equal) == min(sketch.width, self.table.width)
        telling = [
            ours.distinct - 1
            for ours, theirs in equal
            if ours.distinct >= (3 if is_whole else _FEWEST_TELLING_VALUES)
            or (ours.name and ours.name == theirs.name)
            or ours.position == theirs.position
        ]
        fewest = _FEWEST_EQUAL_COUNTS
        if len(telling) == min(sketch.width, self.table.width):
            fewest //= 3
        return len(equal) > majority and len(telling) > majority / 2 and sum(telling) >= fewest

    def _shared_by(self, band: Band, sketch: Sketch, pairs: dict[int, Column]) -> float:
        hashes = self.table.hashes(tuple(pairs[number].position for number in band.columns))
        probes = np.array(band.probes, dtype=np.uint32)
        hits = int((hashes[hashes.searchsorted(probes).clip(max=len(hashes) - 1)] == probes).sum())
        chance = -math.expm1(-band.repeats * self.table.rows / sketch.rows)
        expected = chance * len(probes)
        if hits < expected + max(_FEWEST_HITS, 3 * math.sqrt(expected * (1 - chance))):
            return 0.0
        return sketch.rows * (hits / len(probes) - chance) / (1 - chance)
