"""LogisticRegression's penalties, with the rows validated and the labels encoded once.

Each is still solved from zero, since a warm start would end somewhere slightly different.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, sparse, special
from sklearn._loss import HalfBinomialLoss, HalfMultinomialLoss
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model._linear_loss import LinearModelLoss
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.extmath import softmax

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import (
    Array,
    agrees_once,
    fitted_with,
    is_dense,
    most_likely,
    once_per_input,
)


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    applies = (
        type(estimator) is LogisticRegression
        and estimator.solver in ("lbfgs", "auto")
        and getattr(estimator, "penalty", "l2") in ("l2", "deprecated")
        and getattr(estimator, "multi_class", "deprecated") == "deprecated"
        and estimator.class_weight in (None, "balanced")
        and getattr(estimator, "dual", False) in (False, "deprecated")
        and not (estimator.l1_ratio or estimator.verbose)
        and _penalty(estimator, 1)
    )
    return Sweep(tuple(_penalties(estimator)), _run) if applies else None


def _penalties(step: Any) -> dict[str, Any]:
    """scikit-learn 1.10 brings `alpha`, which is 1 / C, and marks an unset `C` with text."""
    return {name: value for name, value in vars(step).items() if name in ("C", "alpha")}


def _penalty(step: Any, total_weight: float) -> float | None:
    """Give the penalty on the mean loss, or None where scikit-learn refuses to have both set."""
    if isinstance(C := getattr(step, "C", ""), str):
        return float(step.alpha / total_weight)
    return 1 / (C * total_weight) if getattr(step, "alpha", 1) == 1 else None


def _run(batch: Batch) -> Iterator[Fitted]:
    first, weights = batch.steps[0], batch.sample_weight
    is_sparse = getattr(batch.X, "dtype", None) == np.float64 and sparse.issparse(batch.X)
    if len(batch.steps) < 2 or not (is_sparse or is_dense(batch.X, np.float64, np.int64)):
        return
    if first.class_weight == "balanced":
        if weights is not None:
            return
        weights = compute_sample_weight("balanced", batch.y)
    X = check_array(batch.X, accept_sparse="csr", dtype=np.float64, order="C")
    classes, codes = np.unique(batch.y, return_inverse=True)
    if len(classes) < 2:
        return
    n_lines = 1 if len(classes) == 2 else len(classes)
    base = HalfBinomialLoss() if n_lines == 1 else HalfMultinomialLoss(n_classes=n_lines)
    loss = LinearModelLoss(base, first.fit_intercept)
    objective = partial(loss.loss_gradient, X=X, y=codes.astype(float), sample_weight=weights)
    total = len(codes) if weights is None else float(weights.sum())
    checked = once_per_input(lambda rows: check_array(rows, accept_sparse="csr"))
    for position, step in enumerate(batch.steps):
        result = optimize.minimize(
            partial(objective, l2_reg_strength=_penalty(step, total)),
            np.zeros(n_lines * (X.shape[1] + first.fit_intercept)),
            method="L-BFGS-B",
            jac=True,
            options={
                "maxiter": step.max_iter,
                "maxls": 50,
                "gtol": step.tol,
                "ftol": 64 * 2.0**-52,
            },
        )
        lines = np.ascontiguousarray(result.x.reshape(n_lines, -1, order="F"))
        model = _Model(lines[:, : X.shape[1]], lines[:, X.shape[1] :], classes, checked)
        if not agrees_once(batch, "logistic", partial(model.agrees_with, batch, step)):
            return
        if result.status:
            warnings.warn(
                f"lbfgs failed to converge after {result.nit} iterations. Raise max_iter, or scale "
                "the columns.",
                ConvergenceWarning,
                stacklevel=1,
            )
        yield Fitted(position, model)


class _Model:
    def __init__(self, slopes: Array, intercepts: Array, classes: Array, checked: Any) -> None:
        self.slopes, self.intercepts = slopes, intercepts.sum(axis=1)
        self.classes_, self.checked = classes, checked

    def agrees_with(self, batch: Batch, step: Any) -> bool:
        return np.array_equal(self.slopes, fitted_with(batch, **_penalties(step)).coef_)

    def decision_function(self, X: Any) -> Array:
        scores = self.checked(X) @ self.slopes.T + self.intercepts
        return np.asarray(scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict_proba(self, X: Any) -> Array:
        scores = self.decision_function(X)
        if scores.ndim == 2:
            return np.asarray(softmax(scores, copy=False))
        positive = special.expit(scores)
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> Array:
        return most_likely(self.classes_, self.decision_function(X))
