"""Find rows on the straight line between two others of their class, as SMOTE makes them."""

from typing import NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

from cvaudit import Evidence
from cvaudit_checks.columns import count_values
from cvaudit_checks.fingerprints import compared_columns, rows_of
from cvaudit_checks.precision import NOISE, steps_of
from cvaudit_checks.shared import Array, across_split, blocks, require_affordable, sample

NEIGHBOURS = 30
FEWEST_ROWS = 10
FEWEST_MEASURED = 3
MOST_MEASURED = 100
MOST_CLASSES = 30
LINED_SHARE = 0.1
SPARED_SHARE = 0.02
LARGE_SHARE = 0.8
PEELINGS = 4


class Interpolated(NamedTuple):
    """Of the examined rows of some classes, those on a line that crosses a split."""

    rows: int
    examined: int
    classes: list[int]


class _Space(NamedTuple):
    """The measured columns of a table, and by how much rounding may have moved each."""

    numbers: Array
    columns: Array
    slack: Array

    def points(self, rows: Array) -> Array:
        points: Array = np.nan_to_num(self.numbers[np.ix_(rows, self.columns)])
        return np.clip(points, -1e100, 1e100, out=points)


def find_interpolated(evidence: Evidence) -> Interpolated | None:
    if not 2 <= len(evidence.classes or ()) <= MOST_CLASSES or not (space := _space(evidence)):
        return None
    distinct = rows_of(evidence).distinct
    most = int(np.clip(2e9 / len(distinct) / len(space.columns), 60, 200))
    shares, crossed, examined = {}, {}, {}
    for label in range(len(evidence.classes or ())):
        members = distinct[evidence.target[distinct] == label]
        if len(members) >= FEWEST_ROWS:
            asked = sample(members, most)
            ends = _ends(space, asked, members)
            own, ends = asked[ends[:, 0] >= 0], ends[ends[:, 0] >= 0]
            across = across_split(evidence, own, ends).any(axis=1)
            for end in ends.T:
                across |= across_split(evidence, end, own[:, None])[:, 0]
            shares[label], crossed[label] = len(own) / len(asked), int(across.sum())
            examined[label] = len(asked)
    # Grids and collinear columns line up in every class that is dense enough. Over-sampling
    # leaves the largest one alone.
    sizes = np.bincount(evidence.target[distinct].astype(int))
    large = [shares[label] for label in shares if sizes[label] >= LARGE_SHARE * sizes.max()]
    chance = min(large, default=1)
    classes = [label for label in shares if shares[label] >= max(LINED_SHARE, 10 * chance)]
    rows, total = (sum(counts[label] for label in classes) for counts in (crossed, examined))
    if chance > SPARED_SHARE or rows < max(FEWEST_ROWS, 5 * chance * total):
        return None
    return Interpolated(rows, total, classes)


def parents(evidence: Evidence, classes: list[int]) -> Array:
    """Give each row the two that it was made from: itself if it is real, -1 if they are lost."""
    space, rows = _space(evidence), rows_of(evidence)
    assert space is not None
    made_from = np.repeat(np.arange(len(rows.codes))[:, None], 2, axis=1)
    for label in classes:
        real = members = rows.distinct[evidence.target[rows.distinct] == label]
        require_affordable(len(members), len(space.columns))
        # Made-up rows crowd out the far end of a line, until they are peeled away.
        for _ in range(PEELINGS):
            real = real[_ends(space, real, real)[:, 0] < 0]
        made = np.setdiff1d(members, real)
        made_from[made] = _ends(space, made, real)
    return np.asarray(made_from[rows.distinct[rows.codes]])


def _space(evidence: Evidence) -> _Space | None:
    numbers = compared_columns(evidence).numbers
    some = numbers[sample(np.arange(len(numbers)), 500)]
    columns = sample(np.flatnonzero(count_values(some) > 20), MOST_MEASURED)
    if len(columns) < FEWEST_MEASURED:
        return None
    some = some[:, columns]
    # imbalanced-learn cuts the new values of an integer column back to whole numbers.
    slack = steps_of(some).min(axis=0) + NOISE * np.fmax.reduce(np.abs(some), axis=0)
    return _Space(numbers, columns, slack)


def _ends(space: _Space, asked: Array, pool: Array) -> Array:
    """Give two rows of the pool between which each asked row lies, or -1."""
    ends = np.full((len(asked), 2), -1)
    if len(pool) < 2:
        return ends
    # SMOTE picks neighbours in the columns' own units.
    points, count, width = space.points(pool), min(NEIGHBOURS, len(pool)), len(space.columns)
    centre = points[0].copy()
    points -= centre
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(points)
    for block in blocks(len(asked), count * max(count, width)):
        own = space.points(asked[block]) - centre
        near = search.kneighbors(own, return_distance=False)
        offsets = (points[near] - own[:, None]) / space.slack
        products = offsets @ offsets.transpose(0, 2, 1)
        squares = np.einsum("ijj->ij", products)
        a, b = squares[:, :, None], squares[:, None, :]
        # An end that rounding alone could have moved here shows nothing.
        is_between = (products < 0) & (np.minimum(a, b) >= 9 * width)
        with np.errstate(all="ignore"):
            off_line = np.where(is_between, (a * b - products**2) / (a + b - 2 * products), np.inf)
        off_line = off_line.reshape(len(own), -1)
        best = np.column_stack(np.divmod(off_line.argmin(axis=1), count))
        is_on = off_line.min(axis=1) <= width / 2
        ends[block][is_on] = pool[np.take_along_axis(near, best, axis=1)[is_on]]
    return ends
