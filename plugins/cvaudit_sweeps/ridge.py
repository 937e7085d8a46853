"""Ridge's penalties, from one Gram matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.linear_model import Ridge, RidgeClassifier

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import Array, is_dense, most_likely

# Below this share of a column left unexplained by the others, rounding shows in the scores.
_LEAST_PIVOT = 1e-7


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    applies = (
        type(estimator) in (Ridge, RidgeClassifier)
        and estimator.solver in ("auto", "cholesky")
        and not estimator.positive
        and getattr(estimator, "class_weight", None) is None
        and np.ndim(estimator.alpha) == 0
        and estimator.alpha > 0
    )
    return Sweep(("alpha",), _run) if applies else None


def _run(batch: Batch) -> Iterator[Fitted]:
    if len(batch.steps) < 2 or not is_dense(batch.X, np.float64, np.int64):
        return
    X, weights, classes = batch.X.astype(float), batch.sample_weight, None
    if type(batch.steps[0]) is Ridge:
        y = np.asarray(batch.y, dtype=float)
    else:
        classes = np.unique(batch.y)
        y = np.where(np.asarray(batch.y)[:, None] == classes, 1.0, -1.0)
        y = y[:, 1] if len(classes) == 2 else y
    X_mean, y_mean = np.zeros(X.shape[1]), np.zeros(y.shape[1:])
    if batch.steps[0].fit_intercept:
        X_mean, y_mean = (np.average(each, axis=0, weights=weights) for each in (X, y))
        X -= X_mean
        y = y - y_mean
    if weights is not None:
        X *= np.sqrt(weights)[:, None]
        y = (y.T * np.sqrt(weights)).T
    is_wide = X.shape[1] > X.shape[0]
    gram, moments = (X @ X.T, y) if is_wide else (X.T @ X, X.T @ y)
    for position, step in enumerate(batch.steps):
        system = gram.copy()
        system.flat[:: len(gram) + 1] += step.alpha
        try:
            factor = linalg.cho_factor(system)
        except linalg.LinAlgError:
            continue
        if (np.diag(factor[0]) ** 2 / np.diag(system)).min() < _LEAST_PIVOT:
            continue
        solution = linalg.cho_solve(factor, moments, check_finite=False)
        slopes = X.T @ solution if is_wide else solution
        intercept = y_mean - X_mean @ slopes
        model = _Line(slopes, intercept) if classes is None else _Sides(slopes, intercept, classes)
        yield Fitted(position, model)


class _Line:
    def __init__(self, slopes: Array, intercept: Array) -> None:
        self.slopes, self.intercept = slopes, intercept

    def predict(self, X: Array) -> Array:
        return np.asarray(np.asarray_chkfinite(X) @ self.slopes + self.intercept)


class _Sides:
    def __init__(self, slopes: Array, intercept: Array, classes: Array) -> None:
        self.decision_function, self.classes_ = _Line(slopes, intercept).predict, classes

    def predict(self, X: Array) -> Array:
        return most_likely(self.classes_, self.decision_function(X))
