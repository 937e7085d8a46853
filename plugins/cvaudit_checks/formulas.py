"""Find a numeric target that is a sum, product or ratio of its columns."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cvaudit_checks.shared import Array, sample
from cvaudit_checks.sheets import Sheet

MOST_ERROR = 0.02
MOST_COLUMNS = 500
SAMPLED_ROWS = 3000


class Formula(NamedTuple):
    """The columns that rebuild the target, and the error left, against the median's."""

    columns: list[str]
    error: float
    in_logs: bool


def find_formula(numbers: Sheet, target: Array) -> Formula | None:
    """Fit the target by least squares, as it is and in logs, and keep the shorter exact fit."""
    if not 0 < numbers.width <= min(MOST_COLUMNS, len(target) / 2):
        return None
    rows = sample(np.arange(len(target)), SAMPLED_ROWS)
    table = np.column_stack([numbers.take(rows).read(), target[rows]])
    found = []
    for in_logs in (False, True):
        values = np.log(np.where(table > 0, table, np.nan)) if in_logs else table
        if fit := _exact_fit(values[:, :-1], values[:, -1]):
            found.append(Formula(numbers.named(np.sort(fit[0])), fit[1], in_logs))
    return min(found, key=lambda formula: len(formula.columns), default=None)


def _exact_fit(X: Array, y: Array) -> tuple[Array, float] | None:
    kept = np.flatnonzero(np.isfinite(X).mean(axis=0) >= 0.9)
    complete = np.isfinite(X[:, kept]).all(axis=1) & np.isfinite(y)
    if complete.sum() < max(30, 2 * len(kept)):
        return None
    X, y = X[complete], y[complete]
    kept = kept[np.ptp(X[:, kept], axis=0) > 0]
    if not len(kept) or not np.ptp(y):
        return None
    X = X[:, kept] - X[:, kept].mean(axis=0)
    X /= np.abs(X).max(axis=0)
    if _relative_error(X, y) > MOST_ERROR:
        return None
    ranked = _by_need(X, y)
    needed = 1 + bisect_left(
        range(1, len(ranked)),
        True,
        key=lambda k: _relative_error(X[:, ranked[:k]], y) <= MOST_ERROR,
    )
    return kept[ranked[:needed]], _relative_error(X[:, ranked[:needed]], y)


def _relative_error(X: Array, y: Array) -> float:
    """Give the leave-one-out absolute error over the median's. The columns are centred."""
    basis = linalg.orth(X, rcond=1e-10)
    centred = y - y.mean()
    free = 1 - 1 / len(y) - (basis**2).sum(axis=1)
    plain = np.abs(y - np.median(y))
    # A row that alone sets a coefficient cannot be predicted without itself.
    errors = np.abs(centred - basis @ (basis.T @ centred)) / np.maximum(free, 1e-8)
    judged = free > 1e-8
    total = plain[judged].sum()
    return float(errors[judged].sum() / total) if total else np.inf


def _by_need(X: Array, y: Array) -> Array:
    """Rank the columns by backward elimination, the last to go first."""
    gram, moments = X.T @ X, X.T @ (y - y.mean())
    # A trace of ridge keeps collinear columns solvable.
    gram += 1e-10 * np.diag(gram.diagonal())
    left, gone = list(range(X.shape[1])), []
    while left:
        inverse = np.linalg.inv(gram[np.ix_(left, left)])
        cost = (inverse @ moments[left]) ** 2 / inverse.diagonal()
        # While there are many, the least needed tenth can go at once.
        leaving = [
            left[at] for at in np.argsort(cost)[: 1 if len(left) <= 100 else len(left) // 10]
        ]
        gone += leaving
        left = [at for at in left if at not in leaving]
    return np.array(gone[::-1])
