"""Measure how much of the target is shared by rows that are neighbours, or in one level."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from cvaudit import Evidence
from cvaudit_checks.shared import Array, blocks, once, sample

# Past this many, classes share the columns of the one-hot target, which bounds its size.
MOST_CLASSES = 32


class Order(NamedTuple):
    """The correlation of each row's target with the next row's."""

    r1: float
    rows: int

    @property
    def matters(self) -> bool:
        return bool(self.r1 >= max(0.2, 4 / np.sqrt(max(1, self.rows))))


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels of several columns, numbered together so that all are analysed at once.

    `rows` and `codes` have an entry for each cell that is present, `columns` for each level.
    """

    rows: Array
    codes: Array
    columns: Array
    width: int

    @classmethod
    def of(cls, values: Array) -> "Levels":
        """Read a block of columns, in which NaN belongs to no level."""
        n, width = values.shape
        codes, levels = pd.factorize(values.ravel(order="F"))
        columns, rows = np.nonzero((codes >= 0).reshape(width, n))
        codes, pairs = pd.factorize(columns * len(levels) + codes[codes >= 0])
        return cls(rows, codes, pairs // max(1, len(levels)), width)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    def total(self, by_level: Array | None = None) -> Array:
        """Add up something over each column's levels, or count them."""
        return np.bincount(self.columns, by_level, self.width)


class Clustering(NamedTuple):
    """A one-way analysis of variance for each column.

    It has the intraclass correlation, the p of its F test, and the share of the target's
    variation that lies between the levels.
    """

    icc: Array
    p: Array
    explained: Array


@dataclass(frozen=True, eq=False)
class Target:
    """The target as the screens see it: one-hot classes, held as codes, or else ranks."""

    values: Array
    n_classes: int | None

    def __getitem__(self, rows: Array) -> "Target":
        return Target(self.values[rows], self.n_classes)

    def matrix(self) -> Array:
        if self.n_classes is None:
            return self.values[:, None]
        return np.eye(self.n_classes)[self.values]

    def sums(self, codes: Array, n_levels: int) -> Array:
        """Add up the target in each level, as levels by columns."""
        if self.n_classes is None:
            return np.bincount(codes, self.values, n_levels)[:, None]
        cells = np.bincount(codes * self.n_classes + self.values, None, n_levels * self.n_classes)
        return cells.reshape(n_levels, self.n_classes)

    def sum_of_squares(self) -> float:
        n = len(self.values)
        if self.n_classes is None:
            return float(n * self.values.var())
        return float(n - (np.bincount(self.values) ** 2).sum() / n)

    def order(self, rows: Array, apart: Array | None = None) -> Order:
        """Correlate neighbours among `rows`, leaving out pairs from one level of `apart`."""
        if len(rows) < 3 or not (total := self[rows].sum_of_squares()):
            return Order(0.0, len(rows))
        values = self.values[rows]
        if self.n_classes is None:
            centred = values - values.mean()
            products = centred[:-1] * centred[1:]
        else:
            shares = np.bincount(values) / len(values)
            own = shares[values]
            products = (values[:-1] == values[1:]) - own[:-1] - own[1:] + shares @ shares
        if apart is not None:
            products = products[np.diff(apart[rows]) != 0]
        count = len(products) + 1
        return Order(float(products.sum() / count / (total / len(rows))), count)

    def order_within(self, times: Array, series: Array) -> Order:
        """Correlate each row with the next of its own series, about that series' mean."""
        rows = np.flatnonzero(~np.isnan(times))
        rows = rows[np.lexsort((times[rows], series[rows]))]
        codes, values = np.unique(series[rows], return_inverse=True)[1], self.values[rows]
        means = self[rows].sums(codes, codes.max() + 1) / np.bincount(codes)[:, None]
        if self.n_classes is None:
            centred = values - means[codes, 0]
            products, squares = centred[:-1] * centred[1:], centred**2
        else:
            own, chance = means[codes, values], (means**2).sum(axis=1)[codes]
            products = (values[:-1] == values[1:]) - own[:-1] - own[1:] + chance[1:]
            squares = 1 - 2 * own + chance
        products = products[np.diff(codes) == 0]
        is_constant = squares.mean() < 1e-12 or not len(products)
        return Order(0.0 if is_constant else float(products.mean() / squares.mean()), len(products))

    def clustering(self, levels: Levels) -> Clustering:
        sizes, cells = levels.sizes, self[levels.rows]
        n, n_levels = levels.total(sizes), levels.total()
        sums = cells.sums(levels.codes, len(sizes))
        squares = n
        if self.n_classes is None:
            squares = levels.total(np.bincount(levels.codes, cells.values**2))
        with np.errstate(all="ignore"):
            overall = sum(levels.total(each) ** 2 for each in sums.T) / n
            total = squares - overall
            between = levels.total((sums**2).sum(axis=1) / sizes) - overall
            msb = between / (n_levels - 1)
            msw = np.maximum(total - between, total * 1e-12) / (n - n_levels)
            typical_size = (n - levels.total(sizes**2) / n) / (n_levels - 1)
            icc = (msb - msw) / (msb + (typical_size - 1) * msw)
            p = special.fdtrc(n_levels - 1, n - n_levels, msb / msw)
            found = np.array([icc, p, between / total])
        is_judged = (n_levels > 1) & (n_levels < n) & (total > 1e-12 * squares)
        return Clustering(*np.where(is_judged, found, [[0], [1], [0]]))

    def icc(self, codes: Array) -> float:
        return float(self.clustering(Levels.of(codes[:, None])).icc[0])

    def clusters_beyond_chance(self, codes: Array) -> bool:
        """Test the intraclass correlation by permutation, at p <= 0.002."""
        n, n_levels, observed = len(codes), int(codes.max()) + 1, self.icc(codes)
        rounds = int(np.clip(3_000_000 // n, 12, 999))
        rng, null = np.random.default_rng(7919), np.zeros(0)
        for block in blocks(rounds, 8 * n):
            own = np.arange(rounds)[block] - block.start
            shuffled = np.concatenate([rng.permutation(codes) + at * n_levels for at in own])
            rows = np.tile(np.arange(n), len(own))
            levels = Levels(rows, shuffled, np.repeat(own, n_levels), len(own))
            null = np.r_[null, self.clustering(levels).icc]
            if (null >= observed - 1e-12).sum() > 1:
                return False
        # Fewer rounds cannot show so small a p, but on that many rows the null is near normal.
        return rounds == 999 or bool(observed > np.mean(null) + 5 * np.std(null, ddof=1))


@once
def target_of(evidence: Evidence) -> Target:
    if evidence.classes is None:
        return Target(stats.rankdata(evidence.target), None)
    return Target(
        evidence.target.astype(int) % MOST_CLASSES, min(len(evidence.classes), MOST_CLASSES)
    )


def in_order_of(values: Array) -> Array:
    """Sort the rows that have a value. Ties are shuffled, so that file order plays no part."""
    rows = sample(np.flatnonzero(~np.isnan(values)), len(values))
    return rows[np.argsort(values[rows], kind="stable")]
