"""Fingerprints of a test set and of predictions on it, whose size does not grow with the table.

Stored fingerprints are compared with new ones for ever, so nothing that decides their bits, here
or in `cells`, `codes` and `texts`, may change within a format.
"""

import json
import math
import zlib
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvaudit.ledger.cells import Cells
from cvaudit.ledger.codes import mixed
from cvaudit.records import Array

MOST_COLUMNS = 48
_VALUES_A_COLUMN = 16
_ROW_PROBES, _BAND_PROBES = 256, 64
_MOST_BANDS_OF_SEVERAL = 4
_MOST_PAIRINGS = 32
# Above this chance of meeting a row again in fresh data, a band cannot tell test sets apart.
_MOST_CHANCE = 0.3
_FEWEST_PROBES = 5


class Column(NamedTuple):
    """`signature` digests all of a column's cells, and `values` are its lowest distinct codes."""

    name: int
    position: int
    distinct: int
    signature: int
    values: Array


class Band(NamedTuple):
    """Columns that together tell rows apart, and hashes of a few rows that are unique in them.

    `repeats` is how often such a row is expected in as many fresh rows.
    """

    columns: list[int]
    repeats: float
    probes: list[int]


class Sketch(NamedTuple):
    """The most varied columns of a table, `width` of whose columns vary at all."""

    rows: int
    width: int
    columns: list[Column]
    bands: list[Band]

    def dumps(self) -> str:
        return json.dumps(self, separators=(",", ":"), default=np.ndarray.tolist)

    @classmethod
    def loads(cls, text: str) -> "Sketch":
        rows, width, columns, bands = json.loads(text)
        columns = [
            Column._make([*facts, np.array(values, np.uint32)]) for *facts, values in columns
        ]
        return cls(rows, width, columns, [Band(*band) for band in bands])


class Pairing(NamedTuple):
    """Predictions: a digest of them alone, and one of them beside each of a few columns.

    `row_order` and `order` digest the rows and the predictions in the order given.
    """

    digest: str
    row_order: int
    order: int
    columns: frozenset[int]

    def dumps(self) -> str:
        """Write all but the digest."""
        return " ".join(f"{code:x}" for code in (self.row_order, self.order, *sorted(self.columns)))

    @classmethod
    def loads(cls, digest: str, text: str) -> "Pairing":
        row_order, order, *columns = (int(code, 16) for code in text.split())
        return cls(digest, row_order, order, frozenset(columns))

    def matches(self, other: "Pairing") -> bool:
        """Whether the same rows got the same predictions, though one table has more columns."""
        if self.digest != other.digest:
            return False
        # Only their places tell equal rows apart.
        if self.row_order == other.row_order:
            return self.order == other.order
        cut = [max(each.columns) for each in (self, other) if len(each.columns) == _MOST_PAIRINGS]
        limit = min(cut, default=math.inf)
        ours, theirs = ({code for code in each.columns if code <= limit} for each in (self, other))
        return bool(ours and theirs) and (ours <= theirs or theirs <= ours)


class Table:
    """The test rows in hand. What is costly is computed once, and only if asked for."""

    def __init__(self, cells: Cells) -> None:
        self.codes = cells.codes
        self.rows = int(cells.codes.shape[1])
        self.names = [zlib.crc32(name.encode(errors="replace")) for name in cells.names]
        self.signatures: list[int] = self.codes.sum(axis=1, dtype=np.uint64).tolist()
        self._hashes: dict[tuple[int, ...], Array] = {}

    @cached_property
    def digest(self) -> str:
        """Equal for the same cells, in any order of rows and columns."""
        rows = int(self._row_hashes.sum(dtype=np.uint64))
        cells = int(mixed(np.array(self.signatures, dtype=np.uint64)).sum())
        return f"{self.rows:x}-{rows:x}-{cells:x}"

    @cached_property
    def _row_hashes(self) -> Array:
        factors = mixed(np.array(self.signatures, dtype=np.uint64)).astype(np.uint32) | np.uint32(1)
        return mixed(np.einsum("c,cr->r", factors, self.codes))

    @cached_property
    def distinct_rows(self) -> int:
        hashes = np.sort(self._row_hashes)
        return 1 + int(np.count_nonzero(hashes[1:] != hashes[:-1]))

    @cached_property
    def columns(self) -> list[Column]:
        """Every column, with more of its values than a sketch keeps."""
        columns = []
        for position, codes in enumerate(map(np.sort, self.codes)):
            is_first = np.append(True, codes[1:] != codes[:-1])
            distinct = int(np.count_nonzero(is_first))
            head = slice(None if distinct < 0.9 * self.rows else self.rows // 10 + 1024)
            values = codes[head][is_first[head]][: 8 * _VALUES_A_COLUMN].copy()
            name, signature = self.names[position], self.signatures[position]
            columns.append(Column(name, position, distinct, signature, values))
        return columns

    @cached_property
    def width(self) -> int:
        return sum(column.distinct > 1 for column in self.columns)

    def hashes(self, positions: tuple[int, ...], most: int | None = None) -> Array:
        """Hash each row on these columns, and give the hashes, or the `most` lowest, in order."""
        if len(positions) == 1:
            codes = self.codes[positions[0]]
            return np.sort(np.partition(codes, most)[:most] if most and most < self.rows else codes)
        if positions not in self._hashes:
            hashes = np.zeros(self.rows, dtype=np.uint32)
            for position in positions:
                hashes ^= self.codes[position]
                hashes *= np.uint32(0x9E3779B1)
                hashes ^= hashes >> np.uint32(15)
            hashes.sort()
            # Sketches of one schema ask for the same few, and each is as long as the table.
            if len(self._hashes) > 16:
                self._hashes.clear()
            self._hashes[positions] = hashes
        return self._hashes[positions][:most]

    def marks(self, *, to_search: bool) -> list[int]:
        """Give values that overlapping tables are likely to share, to index them by."""
        each, most = (16, 900) if to_search else (4, 64)
        values = np.concatenate([column.values[:each] for column in self.columns])
        return list(np.unique(values)[:most].tolist())

    def sketch(self) -> Sketch:
        varied = sorted(self.columns, key=lambda column: -column.distinct)[:MOST_COLUMNS]
        kept = sorted((c for c in varied if c.distinct > 1), key=lambda column: column.position)
        bands = [self._band(kept, list(range(len(kept))), _ROW_PROBES)] if kept else []
        several: list[list[int]] = [[]]
        for number, column in enumerate(kept):
            is_varied = column.distinct > self.rows / 2
            if is_varied and (band := self._band(kept, [number], _BAND_PROBES)):
                bands.append(band)
                continue
            several[-1].append(number)
            if math.prod(kept[n].distinct for n in several[-1]) > 200 * self.rows:
                several.append([])
        bands += [self._band(kept, n, _BAND_PROBES) for n in several[:-1][:_MOST_BANDS_OF_SEVERAL]]
        columns = [column._replace(values=column.values[:_VALUES_A_COLUMN]) for column in kept]
        return Sketch(self.rows, self.width, columns, [band for band in bands if band])

    def _band(self, kept: list[Column], numbers: list[int], most: int) -> Band | None:
        # Hashes fall evenly, so the lowest are a fair sample of the distinct rows.
        hashes = self.hashes(tuple(kept[number].position for number in numbers), 20_000)
        values, counts = np.unique(hashes, return_counts=True)
        single = values[counts == 1]
        if len(single) < max(_FEWEST_PROBES, len(values) / 2):
            return None
        # Good and Turing's estimate.
        repeats = 2 * int((counts == 2).sum()) / len(single)
        if -math.expm1(-repeats) > _MOST_CHANCE:
            return None
        return Band(numbers, round(repeats, 4), single[:most].tolist())

    def pairing(self, predictions: Array) -> Pairing:
        """Fingerprint the codes of predictions, which run along the rows."""
        hashes = np.zeros(self.rows, dtype=np.uint32)
        for codes in predictions:
            hashes = mixed(hashes ^ codes)
        digest = f"{int(hashes.sum(dtype=np.uint64)):x}"
        beside = np.einsum("cr,r->c", self.codes, hashes | np.uint32(1))
        columns = frozenset(sorted(set(mixed(beside).tolist()))[:_MOST_PAIRINGS])
        return Pairing(digest, zlib.crc32(self._row_hashes.data), zlib.crc32(hashes.data), columns)
