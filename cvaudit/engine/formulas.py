"""The common metrics as plain array arithmetic, for scoring without revalidating the labels."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import xlogy

from cvaudit.records import Array

RowFormula: TypeAlias = Callable[[Array, Array], Array]
Formula: TypeAlias = Callable[[Array, Array, "Array | None"], float]

_EPSILON = np.finfo(np.float64).eps


def _log_loss(truth: Array, probability: Array) -> Array:
    if probability.ndim == 1:
        of_truth = np.where(truth == 1, probability, 1 - probability)
    else:
        of_truth = probability[np.arange(len(truth)), truth]
    eps = np.finfo(of_truth.dtype).eps
    return np.asarray(-np.log(np.clip(of_truth, eps, 1 - eps)))


def _brier(truth: Array, probability: Array) -> Array:
    if probability.ndim == 1:
        return np.asarray((truth - probability) ** 2)
    one_hot = truth[:, None] == np.arange(probability.shape[1])
    return np.asarray(((one_hot - probability) ** 2).sum(axis=1))


# By the name of scikit-learn's function, which is the mean of these over the rows.
ROW_FORMULAS: dict[str, RowFormula] = {
    "accuracy_score": lambda truth, guess: (truth == guess).astype(float),
    "log_loss": _log_loss,
    "brier_score_loss": _brier,
    "mean_squared_error": lambda truth, guess: (truth - guess) ** 2,
    "mean_absolute_error": lambda truth, guess: np.abs(truth - guess),
    "mean_absolute_percentage_error": lambda truth, guess: (
        np.abs(truth - guess) / np.maximum(np.abs(truth), _EPSILON)
    ),
    "mean_squared_log_error": lambda truth, guess: (np.log1p(truth) - np.log1p(guess)) ** 2,
    "mean_poisson_deviance": lambda truth, guess: 2 * (xlogy(truth, truth / guess) - truth + guess),
    "mean_gamma_deviance": lambda truth, guess: 2 * (np.log(guess / truth) + truth / guess - 1),
}


def _auc(truth: Array, score: Array, weights: Array | None) -> float:
    order = np.argsort(score, kind="stable")[::-1]
    ends = np.r_[np.flatnonzero(np.diff(score[order])), len(score) - 1]
    weight = 1.0 if weights is None else weights[order]
    hits, misses = (np.cumsum((truth[order] == side) * weight)[ends] for side in (1, 0))
    # Summing over the curve's corners only, as scikit-learn does, keeps tied candidates tied.
    if len(ends) > 2:
        corners = np.r_[True, (np.diff(hits, 2) != 0) | (np.diff(misses, 2) != 0), True]
        hits, misses = hits[corners], misses[corners]
    hits, misses = np.r_[0.0, hits] / hits[-1], np.r_[0.0, misses] / misses[-1]
    return float((np.diff(misses) * (hits[1:] + hits[:-1]) / 2).sum())


def _rmse(truth: Array, guess: Array, weights: Array | None) -> float:
    return float(np.sqrt(np.average((truth - guess) ** 2, weights=weights)))


def _r2(truth: Array, guess: Array, weights: Array | None) -> float:
    weight = 1.0 if weights is None else weights
    error = (weight * (truth - guess) ** 2).sum()
    spread = (weight * (truth - np.average(truth, weights=weights)) ** 2).sum()
    return float(1 - error / spread) if spread else float(error == 0)


FORMULAS: dict[str, Formula] = {
    "roc_auc_score": _auc,
    "root_mean_squared_error": _rmse,
    "r2_score": _r2,
}
