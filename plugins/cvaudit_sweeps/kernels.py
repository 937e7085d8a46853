"""Support vector machines with the RBF kernel, from one table of distances."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.linalg.blas import ddot
from scipy.spatial.distance import cdist
from sklearn import svm

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import Array, changed, is_dense, once_per_input

# Three square tables of this many rows take 220 MB.
_MOST_ROWS = 3_000
_METHODS = ("predict", "decision_function")


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    applies = (
        type(estimator) in (svm.SVC, svm.SVR, svm.NuSVC, svm.NuSVR)
        and estimator.kernel == "rbf"
        and estimator.probability in (False, "deprecated")
        and (not isinstance(estimator.class_weight, dict) or all(estimator.class_weight.values()))
    )
    return Sweep(("C", "gamma", "epsilon", "nu", "class_weight"), _run) if applies else None


def _run(batch: Batch) -> Iterator[Fitted]:
    # libsvm drops rows without a positive weight, and then misreads a precomputed kernel.
    drops_rows = batch.sample_weight is not None and batch.sample_weight.min() <= 0
    is_small = is_dense(batch.X, np.float64, np.int64) and len(batch.X) <= _MOST_ROWS
    if len(batch.steps) < 2 or drops_rows or not is_small:
        return
    X = np.ascontiguousarray(np.asarray_chkfinite(batch.X), dtype=float)
    squares = np.array([ddot(row, row) for row in X])
    distances = squares[:, None] + squares - 2 * (X @ X.T)
    np.fill_diagonal(distances, 0)
    to_training = once_per_input(lambda rows: cdist(np.asarray_chkfinite(rows), X, "sqeuclidean"))
    gammas = [_gamma(step.gamma, X) for step in batch.steps]
    for gamma in dict.fromkeys(gammas):
        kernel = _training_kernel(X, squares, distances, gamma)
        if kernel is None:
            continue
        similarities = once_per_input(partial(_similarities, to_training, gamma))
        for position, step in enumerate(batch.steps):
            if gammas[position] == gamma:
                model = changed(step, kernel="precomputed")
                model.fit(kernel, batch.y, **batch.fit_arguments)
                yield Fitted(position, _stand_in(model, similarities))


def _gamma(gamma: Any, X: Array) -> float:
    if gamma == "scale":
        return float(1 / (X.shape[1] * X.var())) if X.var() else 1.0
    return 1 / X.shape[1] if gamma == "auto" else float(gamma)


def _training_kernel(X: Array, squares: Array, distances: Array, gamma: float) -> Array | None:
    """Give a kernel that is libsvm's own once rounded to float32, as its solver does.

    The few entries so near a rounding edge that the order of a sum could tip them are worked
    out again the way libsvm does it. None if they are too many, as with unscaled columns.
    """
    kernel: Array = np.exp(distances * -gamma)
    doubt = 8 * np.finfo(float).eps * (1 + gamma * squares.max() * math.sqrt(X.shape[1]))
    with np.errstate(under="ignore"):
        low, high = ((kernel * (1 + side * doubt)).astype(np.float32) for side in (-1, 1))
    edges = np.flatnonzero(low != high)
    if len(edges) > len(X):
        return None
    for i, j in zip(*np.unravel_index(edges, kernel.shape), strict=True):
        kernel[i, j] = math.exp(-gamma * (squares[i] + squares[j] - 2 * ddot(X[i], X[j])))
    return kernel


def _similarities(to_training: Callable[[Any], Array], gamma: float, rows: Any) -> Array:
    return np.asarray(np.exp(to_training(rows) * -gamma))


def _stand_in(model: Any, similarities: Callable[[Any], Array]) -> Any:
    def call(method: str, rows: Any) -> Any:
        return getattr(model, method)(similarities(rows))

    methods = {method: partial(call, method) for method in _METHODS if hasattr(model, method)}
    return SimpleNamespace(**methods, classes_=getattr(model, "classes_", None))
