"""Nearest neighbours: one search answers every smaller count, where distances do not tie."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import Array, changed, fitted_with, once_per_input

_CLOSE_VOTE = 1e-9


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    applies = (
        type(estimator) in (KNeighborsClassifier, KNeighborsRegressor)
        and estimator.weights in (None, "uniform", "distance")
        and estimator.n_neighbors is not None
        and estimator.metric != "precomputed"
    )
    return Sweep(("n_neighbors", "weights"), _run) if applies else None


def _run(batch: Batch) -> Iterator[Fitted]:
    # From half the rows on, algorithm="auto" searches another way, and breaks ties another way.
    steps = {n: step for n, step in enumerate(batch.steps) if step.n_neighbors < len(batch.y) // 2}
    dtypes = [getattr(batch.X, "dtype", np.float32), np.asarray(batch.y).dtype]
    if len(steps) < 2 or any(dtype in (np.float16, np.float32) for dtype in dtypes):
        return
    most = max(step.n_neighbors for step in steps.values())
    model = fitted_with(batch, n_neighbors=most)
    is_classifier = hasattr(model, "classes_")
    target = np.searchsorted(model.classes_, batch.y) if is_classifier else np.asarray(batch.y)
    search = once_per_input(lambda X: model.kneighbors(X, most + 1))
    kind = _Classifier if is_classifier else _Neighbours
    for position, step in steps.items():
        real = changed(model, n_neighbors=step.n_neighbors, weights=step.weights)
        yield Fitted(position, kind(real, search, target))


class _Neighbours:
    """Predicts from a shared search. `real` is the fitted model, which settles any ties."""

    def __init__(self, real: Any, search: Callable[[Any], Any], target: Array) -> None:
        self.real, self.search, self.target = real, search, target

    def predict(self, X: Any) -> Array:
        targets, weights, tied = self._nearest(X)
        means = (targets * weights).sum(axis=1) / weights.sum(axis=1)
        return self._settled(means, tied, "predict", X)

    def _nearest(self, X: Any) -> tuple[Array, Array, Array]:
        """Give the neighbours' targets and weights, and the rows whose last neighbour is tied."""
        count = self.real.n_neighbors
        distances, rows = self.search(X)
        # Rows that share no observed column are NaN apart, and so in no order either.
        tied = ~(distances[:, count - 1] < distances[:, count])
        distances = distances[:, :count]
        weights = np.ones_like(distances)
        if self.real.weights == "distance":
            # A row at distance zero takes all the weight.
            with np.errstate(divide="ignore"):
                weights = np.where(distances[:, :1] == 0, distances == 0, 1 / distances)
        return self.target[rows[:, :count]], weights, tied

    def _settled(self, output: Array, tied: Array, method: str, X: Any) -> Array:
        if not tied.any():
            return output
        # A tree searches row by row. Brute force rounds by blocks, so it needs all the rows.
        if self.real._fit_method == "brute":
            return np.asarray(getattr(self.real, method)(X))
        output[tied] = getattr(self.real, method)(X[tied])
        return output


class _Classifier(_Neighbours):
    @property
    def classes_(self) -> Array:
        return np.asarray(self.real.classes_)

    def predict_proba(self, X: Any) -> Array:
        shares, tied = self._shares(X)
        return self._settled(shares, tied, "predict_proba", X)

    def predict(self, X: Any) -> Array:
        shares, tied = self._shares(X)
        if self.real.weights == "distance":
            tied |= (shares >= shares.max(axis=1, keepdims=True) - _CLOSE_VOTE).sum(axis=1) > 1
        return self._settled(self.classes_[shares.argmax(axis=1)], tied, "predict", X)

    def _shares(self, X: Any) -> tuple[Array, Array]:
        classes, weights, tied = self._nearest(X)
        shape = len(classes), len(self.classes_)
        cells = classes + shape[1] * np.arange(shape[0])[:, None]
        votes = np.bincount(cells.ravel(), weights.ravel(), shape[0] * shape[1]).reshape(shape)
        return votes / votes.sum(axis=1, keepdims=True), tied
