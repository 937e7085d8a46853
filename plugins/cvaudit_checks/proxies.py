"""Measure how well single columns tell the target."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

from cvaudit_checks.columns import Columns
from cvaudit_checks.dependence import Levels, Target
from cvaudit_checks.shared import Array, sample
from cvaudit_checks.sheets import Sheet

NOTED_SKILL = 0.9
MOST_TREES = 25
FOLDS = 5


class Marker(NamedTuple):
    """A column that is present, or is not zero, for one class alone."""

    column: str
    state: str
    rows: int
    label: int


def screened_rows(target: Target) -> Array:
    """Shuffle the rows, and of a large table keep enough to hold some of a rare outcome."""
    n = len(target.values)
    return sample(np.arange(n), int(np.clip(200 * n / _off_mode(target.values), 5000, 100_000)))


def skills(columns: Columns, target: Target, rows: Array) -> dict[str, float]:
    """Give the cross-validated skill of each column that reaches the level worth noting."""
    target, codes, numbers = target[rows], columns.codes.take(rows), columns.numbers.take(rows)
    # Level means do no better on new rows than on their own.
    explained = codes.each(lambda values: target.clustering(Levels.of(values)).explained)
    found = {
        codes.names[at]: _skill(partial(_level_means, codes.column(at), target), target)
        for at in np.flatnonzero(explained >= NOTED_SKILL - 0.1)
    }
    roughness = numbers.each(partial(_roughness, target))
    for at in np.argsort(roughness, kind="stable")[:MOST_TREES]:
        if roughness[at] <= 0.35 * target.sum_of_squares():
            values = _for_tree(numbers.column(at))
            found[numbers.names[at]] = _skill(partial(_tree, values, target), target)
    return {name: skill for name, skill in found.items() if skill >= NOTED_SKILL}


def _roughness(target: Target, values: Array) -> Array:
    """No tree does well on a column unless rows that are next in its order have like targets."""
    steps = np.diff(target.values[np.argsort(values, axis=0)], axis=0)
    return np.asarray((steps**2 / 2 if target.n_classes is None else steps != 0).sum(axis=0))


def monotone_columns(numbers: Sheet, target: Array, rows: Array) -> list[str]:
    """Name the numeric columns of which the target is a rising or a falling function."""
    ordered = rows[np.argsort(target[rows])]
    starts = np.flatnonzero(np.r_[True, np.diff(target[ordered]) != 0])
    # A few rows spread along the target rule out nearly every column.
    spread = ordered[np.unique(np.r_[sample(starts, 50), sample(np.arange(len(rows)), 100)])]
    likely = np.flatnonzero(numbers.take(spread).each(partial(_is_monotone, target=target[spread])))
    ordered = np.argsort(target) if len(likely) else ordered
    names = []
    for at in likely:
        column = numbers.column(at)
        present = ordered[~np.isnan(column[ordered])]
        if (
            len(present) >= max(30, 0.9 * len(target))
            and _off_mode(target[present]) >= 10
            and _is_monotone(column[present, None], target[present])[0]
        ):
            names.append(numbers.names[at])
    return names


def markers(columns: Columns, labels: Array) -> Iterator[Marker]:
    """Find columns that are only recorded, or only leave zero, once the class is known."""
    n = len(labels)
    members = sparse.csr_array((np.ones(n, np.int32), (labels, np.arange(n))))
    shares = np.bincount(labels) / n

    def marking(names: list[str], marked: Array, state: str, cover: float) -> Iterator[Marker]:
        sizes = marked.sum(axis=0)
        possible = np.flatnonzero((sizes >= 20) & (0.99 * sizes <= 0.9 * n))
        by_class = members @ marked[:, possible]
        label, most, size = by_class.argmax(axis=0), by_class.max(axis=0), sizes[possible]
        share = shares[label]
        pure = (most >= 0.99 * size) & (share <= 0.9) & (size * np.log(share) < np.log(1e-6))
        for at in np.flatnonzero(pure & (most >= cover * share * n)):
            yield Marker(names[possible[at]], state, int(size[at]), int(label[at]))

    for block, codes in columns.codes.blocks():
        yield from marking(columns.codes.names[block], codes >= 0, "present", 0.2)
    for block, values in columns.numbers.blocks():
        names, present = columns.numbers.names[block], ~np.isnan(values)
        yield from marking(names, present, "present", 0.2)
        yield from marking(names, present & (values != 0), "non-zero", 0.9)


def _is_monotone(values: Array, target: Array) -> Array:
    """Judge each column, given rows sorted by target. Equal values must have equal targets."""
    starts = np.flatnonzero(np.r_[True, np.diff(target) != 0])
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return np.asarray(~(high[:-1] >= low[1:]).any(axis=0) | ~(low[:-1] <= high[1:]).any(axis=0))


def _off_mode(values: Array) -> int:
    return int(len(values) - np.unique(values, return_counts=True)[1].max())


def _skill(predict: Callable[[Array, Array], Array], target: Target) -> float:
    """Cross-validate on rows that are already shuffled."""
    truth = target.matrix()
    folds = np.arange(len(truth)) % FOLDS
    error = plain = 0.0
    for fold in range(FOLDS):
        train, test = folds != fold, folds == fold
        error += ((truth[test] - predict(train, test)) ** 2).sum()
        plain += ((truth[test] - truth[train].mean(axis=0)) ** 2).sum()
    return 1 - error / plain if plain else 0.0


def _level_means(codes: Array, target: Target, train: Array, test: Array) -> Array:
    levels, codes = np.unique(codes, return_inverse=True)
    sums = target[train].sums(codes[train], len(levels))
    sizes = np.bincount(codes[train], minlength=len(levels))[:, None]
    means = np.where(sizes > 0, sums / np.maximum(sizes, 1), sums.sum(axis=0) / sizes.sum())
    predicted: Array = means[codes[test]]
    return predicted


def _for_tree(values: Array) -> Array:
    """Centre and scale, since trees work in single precision and ignore tiny differences."""
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) > 1:
        values = (values - np.median(levels)) / np.median(np.diff(levels))
    return np.clip(values, -1e30, 1e30)[:, None]


def _tree(values: Array, target: Target, train: Array, test: Array) -> Array:
    tree = DecisionTreeRegressor(max_leaf_nodes=32, min_samples_leaf=5, random_state=0)
    predicted: Array = tree.fit(values[train], target[train].matrix()).predict(values[test])
    return predicted.reshape(len(predicted), -1)
