"""Find columns that hold the target's mean over each row's own category."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit import Evidence
from cvaudit_checks.columns import columns_of
from cvaudit_checks.moments import features_of
from cvaudit_checks.precision import NOISE, column_steps
from cvaudit_checks.shared import Array
from cvaudit_checks.sheets import Sheet, count_values

MOST_CLASSES = 32
MOST_CANDIDATES = 50
MOST_SOURCES = 200
FEWEST_SMOOTHED = 4


class Encoding(NamedTuple):
    """A column of means of `outcome`. `levels` are its categories, where those can be told."""

    column: str
    form: str
    source: str | None
    levels: Array | None
    outcome: Array
    smoothing: float


def find_encodings(evidence: Evidence) -> list[Encoding]:
    features = features_of(evidence)
    table, found = features.tables[0], dict[str, Encoding]()
    for outcome in _outcomes(evidence):
        sd = float(outcome.std())
        room = 0.01 * sd
        # Means by category stay within the target's range, and average to about its mean.
        off = np.abs(table.mean - outcome.mean())
        inside = (table.low >= outcome.min() - room) & (table.high <= outcome.max() + room)
        likely = np.flatnonzero(inside & (off <= 0.25 * sd) & (table.sd > 0) & (table.sd < sd))
        some = table.numbers.select(likely).take(slice(2000))
        likely = likely[(off[likely] <= room / 10) | (some.each(count_values) <= 0.9 * len(some))]
        for at in likely[np.argsort(off[likely], kind="stable")[:MOST_CANDIDATES]]:
            name = features.names[at]
            if name not in found and (
                each := _judge(evidence, table.numbers.select(np.array([at])), outcome)
            ):
                found[name] = each
    return list(found.values())


def _outcomes(evidence: Evidence) -> Iterator[Array]:
    """Give each way in which people turn this target into numbers to average."""
    y, classes = evidence.target, evidence.classes
    if classes is None:
        yield y
        if y.min() >= 0:
            yield np.log1p(y)
        if y.min() > 0:
            yield np.log(y)
        return
    for label in reversed(range(min(len(classes), MOST_CLASSES))):
        yield (y == label).astype(float)
    if len(classes) > 2:
        yield y.astype(float)
    if all(isinstance(label, int | float) for label in classes) and set(classes) != {0, 1}:
        yield np.array(classes, dtype=float)[y.astype(int)]


def _judge(evidence: Evidence, single: Sheet, outcome: Array) -> Encoding | None:
    name, column = single.names[0], single.column(0)
    slack = column_steps(single)[0] / 2 + NOISE * np.abs(outcome).max()
    if slack > 0.005 * outcome.std():
        return None
    present = ~np.isnan(column)
    codes, values = pd.factorize(column)
    sizes = np.bincount(codes[present])
    means = np.bincount(codes[present], outcome[present]) / sizes
    if (np.abs(means - values) <= slack).all():
        if (np.abs(outcome - column)[present] <= slack).all():
            return None
        source, levels = _source(evidence, name, codes)
        # Small categories of one class share a value, which would still give them away.
        is_merged = evidence.classes is not None and np.isin(values, outcome).any()
        levels = codes if levels is None and not is_merged else levels
        return Encoding(name, "the target's mean", source, levels, outcome, 0.0)
    if len(values) <= 0.9 * len(column):
        source, levels = _source(evidence, name, codes)
        levels = codes if levels is None else levels
        if weight := _smoothing(column, levels, outcome, slack):
            return Encoding(name, "a smoothed mean of the target", source, levels, outcome, weight)
    if abs(np.nanmean(column) - outcome.mean()) <= 0.05 * outcome.std():
        for source, levels in _categories(evidence, name):
            if _leaves_one_out(column, levels, outcome, slack):
                form = "the mean target of the other rows"
                return Encoding(name, form, source, levels, outcome, 0.0)
    return None


def _smoothing(column: Array, levels: Array, outcome: Array, slack: float) -> float | None:
    """Give the weight m for which each value is (sum + m * overall mean) / (count + m)."""
    rows = (levels >= 0) & ~np.isnan(column)
    levels, centred = pd.factorize(levels[rows])[0], outcome[rows] - outcome.mean()
    sizes, sums = np.bincount(levels), np.bincount(levels, centred)
    values = np.bincount(levels, column[rows] - outcome.mean()) / sizes
    # With levels of one size, any straight line through the means would pass.
    if len(sizes) < FEWEST_SMOOTHED or sizes.min() == sizes.max() or not values.any():
        return None
    weight = float(values @ (sums - sizes * values) / (values @ values))
    if weight <= 0 or slack > 0.002 * values.std():
        return None
    return weight if (np.abs(sums / (sizes + weight) - values) <= 3 * slack).all() else None


def _leaves_one_out(column: Array, levels: Array, outcome: Array, slack: float) -> bool:
    levels = levels + 1
    others = np.bincount(levels)[levels] - 1
    rows = (others > 0) & (levels > 0) & ~np.isnan(column)
    if rows.mean() < 0.5 or slack * np.median(others[rows]) > 0.1 * outcome.std():
        return False
    expected = (np.bincount(levels, outcome)[levels] - outcome)[rows] / others[rows]
    return bool((np.abs(expected - column[rows]) <= slack).all())


def _categories(evidence: Evidence, name: str) -> Iterator[tuple[str, Array]]:
    return (each for each in columns_of(evidence).categories(MOST_SOURCES) if each[0] != name)


def _source(evidence: Evidence, name: str, codes: Array) -> tuple[str | None, Array | None]:
    """Give the column of fewest levels within which the encoded one never varies."""
    best: tuple[str | None, Array | None] = None, None
    fewest = 0.95 * len(codes)
    for source, levels in _categories(evidence, name):
        count = int(levels.max()) + 1
        if codes.max() < count + 1 and count < fewest:
            one_of_each = np.empty(count + 1, dtype=codes.dtype)
            one_of_each[levels] = codes
            if (one_of_each[levels] == codes)[levels >= 0].all():
                best, fewest = (source, levels), count
    return best
