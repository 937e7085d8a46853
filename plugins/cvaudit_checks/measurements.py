"""Tell an honest measurement that happens to separate the classes from a proxy of them."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold

from cvaudit_checks.shared import Array, sample
from cvaudit_checks.sheets import Sheet, count_present, count_values

FEWEST_VALUES = 5
FEWEST_OF_CLASS = 10
# A cut through a flat distribution leaves 1, and one through a hump less.
LEAST_CLEARANCE = 1.1
MOST_ERROR = 0.01
MOST_COLUMNS = 30
FEWEST_ALIKE = 3
MANY_SUSPECTS = 10
MOST_WITNESSES = 5000


def honest_measurements(
    numbers: Sheet, labels: Array, suspects: set[str], strong: set[str]
) -> set[str]:
    """Name the suspects that look measured, if the classes are as easy to tell without them.

    No `strong` column counts as a witness, since two proxies would vouch for each other.
    """
    sizes = np.bincount(labels)
    if sizes[sizes > 0].min() < FEWEST_OF_CLASS:
        return set()
    classes = [labels == label for label in np.flatnonzero(sizes)]
    suspected = numbers.select(np.flatnonzero([name in suspects for name in numbers.names]))
    measured = _varied(suspected, classes)
    clear = [_stands_clear(classes, measured.column(at)) for at in range(measured.width)]
    excused = set(measured.named(np.flatnonzero(clear)))
    if not excused:
        return excused
    # Proxies are strays among the features, never most of them.
    alike = _varied(numbers.without({*numbers.names} - strong), classes).width
    if alike >= max(FEWEST_ALIKE, 0.6 * numbers.width):
        return excused
    others = numbers.without(strong)
    others = others.select(np.sort(sample(np.arange(others.width), MOST_WITNESSES)))
    if _error(_varied(others, classes), labels) > MOST_ERROR + 1e-9:
        return set()
    if measured.width < MANY_SUSPECTS:
        return excused
    # Classes are not cut from so many columns. Genes that tell tissues apart look like this.
    return set(suspected.named(np.flatnonzero(suspected.each(count_values) >= FEWEST_VALUES)))


def _varied(numbers: Sheet, classes: list[Array]) -> Sheet:
    return numbers.select(np.flatnonzero(numbers.each(partial(_varies_in_each, classes))))


def _varies_in_each(classes: list[Array], values: Array) -> Array:
    """A recoded label, or a column that only one class fills in, is flat in some class."""
    varies = [
        (count_values(own) >= FEWEST_VALUES) & (count_present(own) >= 0.9 * len(own))
        for own in (values[members] for members in classes)
    ]
    return np.asarray(np.all(varies, axis=0))


def _stands_clear(classes: list[Array], column: Array) -> bool:
    """Classes that were cut from a column crowd its cuts, while measured ones thin out."""
    for members in classes:
        low, middle, high = np.nanquantile(column[members], [0.25, 0.5, 0.75])
        if not 0 < LEAST_CLEARANCE * (high - low) <= np.nanmin(np.abs(column[~members] - middle)):
            return False
    return True


def _error(numbers: Sheet, labels: Array) -> float:
    """Cross-validate a linear discriminant, and give its mean error over the classes."""
    if not numbers.width:
        return 1.0
    is_wrong = np.zeros(len(labels), dtype=bool)
    for train, test in StratifiedKFold(5).split(labels, labels):
        # Chosen on all rows, the best of many columns would tell any classes apart.
        share, mean, sd = numbers.take(train).each(partial(_between_classes, labels[train]))
        best = np.argsort(-share, kind="stable")[:MOST_COLUMNS]
        with np.errstate(all="ignore"):
            X = np.nan_to_num((numbers.read(best) - mean[best]) / sd[best], posinf=0, neginf=0)
        model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
        is_wrong[test] = model.fit(X[train], labels[train]).predict(X[test]) != labels[test]
    return float(np.mean([is_wrong[labels == label].mean() for label in np.unique(labels)]))


def _between_classes(labels: Array, values: Array) -> Array:
    """Give the share of each column's variance that lies between classes, its mean and its sd."""
    with np.errstate(all="ignore"):
        mean, sd = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        scaled = np.nan_to_num((values - mean) / sd)
        classes = (labels == label for label in np.unique(labels))
        share = sum(own.mean() * scaled[own].mean(axis=0) ** 2 for own in classes)
    return np.array([share, mean, sd])
