"""Measure how much of the target is shared by rows that are neighbours, or in one level."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from cvaudit import Evidence
from cvaudit_checks.shared import Array, once, sample

# Past this many, classes share the columns of the one-hot target, which bounds its size.
MOST_CLASSES = 32


class Order(NamedTuple):
    """The correlation of each row's target with the next row's."""

    r1: float
    rows: int

    @property
    def matters(self) -> bool:
        return bool(self.r1 >= max(0.2, 4 / np.sqrt(max(1, self.rows))))


class Clustering(NamedTuple):
    """A one-way analysis of variance: the intraclass correlation, and the F test behind it."""

    icc: float
    f: float
    df: tuple[int, int]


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

    def clustering(self, codes: Array) -> Clustering:
        """Analyse the target by levels, which are numbered from 0 with none left empty."""
        sizes = np.bincount(codes)
        n, n_levels = len(codes), len(sizes)
        if not 1 < n_levels < n or not (total := self.sum_of_squares()):
            return Clustering(0.0, 0.0, (1, 1))
        sums = self.sums(codes, n_levels)
        between = ((sums**2).T / sizes).sum() - (sums.sum(axis=0) ** 2).sum() / n
        msb = between / (n_levels - 1)
        msw = max(total - between, total * 1e-12) / (n - n_levels)
        typical_size = (n - sizes @ sizes / n) / (n_levels - 1)
        icc = (msb - msw) / (msb + (typical_size - 1) * msw)
        return Clustering(float(icc), float(msb / msw), (n_levels - 1, n - n_levels))

    def clusters_beyond_chance(self, codes: Array) -> bool:
        """Test the intraclass correlation by permutation, at p <= 0.002."""
        observed = self.clustering(codes).icc
        rounds = int(np.clip(3_000_000 // len(codes), 12, 999))
        rng = np.random.default_rng(7919)
        null, reached = [], 0
        for _ in range(rounds):
            null.append(self.clustering(rng.permutation(codes)).icc)
            reached += null[-1] >= observed - 1e-12
            if reached > 1:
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
