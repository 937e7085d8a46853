"""The common metrics as plain array arithmetic, for scoring without revalidating the labels."""

from collections.abc import Callable
from functools import partial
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


def _poisson_deviance(truth: Array, guess: Array) -> Array:
    deviance = 2 * (xlogy(truth, truth / guess) - truth + guess)
    return np.where((guess > 0) & (truth >= 0), deviance, np.nan)


def _gamma_deviance(truth: Array, guess: Array) -> Array:
    deviance = 2 * (np.log(guess / truth) + truth / guess - 1)
    return np.where((guess > 0) & (truth > 0), deviance, np.nan)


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
    "mean_poisson_deviance": _poisson_deviance,
    "mean_gamma_deviance": _gamma_deviance,
}


def _curve(truth: Array, score: Array, weights: Array | None) -> tuple[Array, Array]:
    """Give the positives and the negatives at or above each distinct score, from the top."""
    order = np.argsort(score, kind="stable")[::-1]
    ends = np.append(np.flatnonzero(np.diff(score[order])), len(score) - 1)
    weight = 1.0 if weights is None else weights[order]
    hits, misses = (np.cumsum((truth[order] == side) * weight)[ends] for side in (1, 0))
    return hits, misses


def _auc(truth: Array, score: Array, weights: Array | None) -> float:
    hits, misses = _curve(truth, score, weights)
    # Summing over the curve's corners only, as scikit-learn does, keeps tied candidates tied.
    corners = np.ones(len(hits), dtype=bool)
    corners[1:-1] = (np.diff(hits, 2) != 0) | (np.diff(misses, 2) != 0)
    hits, misses = (np.append(0.0, each[corners]) / each[-1] for each in (hits, misses))
    return float((np.diff(misses) * (hits[1:] + hits[:-1]) / 2).sum())


def _average_precision(truth: Array, score: Array, weights: Array | None) -> float:
    hits, misses = _curve(truth, score, weights)
    precision, recall = _ratio(hits, hits + misses)[::-1], np.append(hits[::-1] / hits[-1], 0)
    return float(-(np.diff(recall) * precision).sum())


def _ratio(part: Array, whole: Array) -> Array:
    return np.asarray(part / np.where(whole == 0, 1, whole))


def _tallies(truth: Array, guess: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """Give each class's rows that were got right, that are of it, and that were guessed so."""
    size = max(truth.max(), guess.max(), 1) + 1
    right = np.bincount(truth, (truth == guess) * (1 if weights is None else weights), size)
    return right, np.bincount(truth, weights, size), np.bincount(guess, weights, size)


def _by_class(name: str, average: str, truth: Array, guess: Array, weights: Array | None) -> float:
    right, actual, guessed = _tallies(truth, guess, weights)
    if name == "f1_score":
        scores = _ratio(2 * right, actual + guessed)
    else:
        scores = _ratio(right, guessed if name == "precision_score" else actual)
    if average == "binary":
        return float(scores[1])
    seen = np.union1d(truth, guess)
    return float(np.average(scores[seen], weights=actual[seen] if average == "weighted" else None))


def _balanced_accuracy(truth: Array, guess: Array, weights: Array | None) -> float:
    right, actual, _ = _tallies(truth, guess, weights)
    return float((right[actual > 0] / actual[actual > 0]).mean())


def _rmse(truth: Array, guess: Array, weights: Array | None) -> float:
    return float(np.sqrt(np.average((truth - guess) ** 2, weights=weights)))


def _r2(truth: Array, guess: Array, weights: Array | None) -> float:
    weight = 1.0 if weights is None else weights
    error = (weight * (truth - guess) ** 2).sum()
    spread = (weight * (truth - np.average(truth, weights=weights)) ** 2).sum()
    return float(1 - error / spread) if spread else float(error == 0)


# By the function's name, followed by its `average` if it has one.
FORMULAS: dict[str, Formula] = {
    "roc_auc_score": _auc,
    "root_mean_squared_error": _rmse,
    "r2_score": _r2,
    "average_precision_score": _average_precision,
    "balanced_accuracy_score": _balanced_accuracy,
    **{
        name + ("" if average == "binary" else f" {average}"): partial(_by_class, name, average)
        for name in ("f1_score", "precision_score", "recall_score")
        for average in ("binary", "macro", "weighted")
    },
}
