"""Find rows on the straight line between two others of their class, as SMOTE makes them."""

from typing import NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

from cvaudit import Evidence
from cvaudit_checks.fingerprints import compared_columns, rows_of
from cvaudit_checks.precision import NOISE, steps_of
from cvaudit_checks.shared import Array, across_split, blocks, require_affordable, sample
from cvaudit_checks.sheets import Sheet, are_measurements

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

    numbers: Sheet
    slack: Array

    def points(self, rows: Array) -> Array:
        points: Array = np.nan_to_num(self.numbers.take(rows).read(), copy=False)
        return np.clip(points, -1e100, 1e100, out=points)


def find_interpolated(evidence: Evidence) -> Interpolated | None:
    if not 2 <= len(evidence.classes or ()) <= MOST_CLASSES or not (space := _space(evidence)):
        return None
    distinct = rows_of(evidence).distinct
    most = int(np.clip(2e9 / len(distinct) / space.numbers.width, 60, 200))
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
        require_affordable(len(members), space.numbers.width)
        # Made-up rows crowd out the far end of a line, until they are peeled away.
        for _ in range(PEELINGS):
            real = real[_ends(space, real, real)[:, 0] < 0]
        made = np.setdiff1d(members, real)
        made_from[made] = _ends(space, made, real)
    return np.asarray(made_from[rows.distinct[rows.codes]])


def _space(evidence: Evidence) -> _Space | None:
    numbers = compared_columns(evidence).numbers
    seen = numbers.take(sample(np.arange(len(numbers)), 500))
    columns = sample(np.flatnonzero(are_measurements(seen)), MOST_MEASURED)
    if len(columns) < FEWEST_MEASURED:
        return None
    some = seen.read(columns)
    # imbalanced-learn cuts the new values of an integer column back to whole numbers.
    slack = steps_of(some).min(axis=0) + NOISE * np.fmax.reduce(np.abs(some), axis=0)
    return _Space(numbers.select(columns), slack)


def _ends(space: _Space, asked: Array, pool: Array) -> Array:
    """Give two rows of the pool between which each asked row lies, or -1."""
    ends = np.full((len(asked), 2), -1)
    if len(pool) < 2:
        return ends
    # SMOTE picks neighbours in the columns' own units.
    count, width = min(NEIGHBOURS, len(pool)), space.numbers.width
    centre = space.points(pool[:1])

    def placed(rows: Array) -> Array:
        # Single precision halves the memory, and only has to find the neighbours.
        points = np.empty((len(rows), width), dtype=np.float32)
        for block in blocks(len(rows), width):
            points[block] = np.clip(
                (space.points(rows[block]) - centre) / space.slack.max(), -1e15, 1e15
            )
        return points

    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(placed(pool))
    nearest = search.kneighbors(placed(asked), return_distance=False)
    for block in blocks(len(asked), count * max(count, width)):
        own, near = space.points(asked[block]), nearest[block]
        theirs = space.points(pool[near.ravel()]).reshape(*near.shape, width)
        offsets = (theirs - own[:, None]) / space.slack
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
