"""Tell which metric a score is, and score its rows again for an interval."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cvaudit.engine.formulas import FORMULAS, ROW_FORMULAS
from cvaudit.engine.metrics import FACTS
from cvaudit.records import Array, HeldOut, Metric
from cvaudit.trace.scores import Score

_OF_CLASSES = (
    "accuracy_score",
    "f1_score",
    "precision_score",
    "recall_score",
    "balanced_accuracy_score",
)
_OF_NUMBERS = (
    "mean_absolute_error",
    "root_mean_squared_error",
    "mean_squared_error",
    "r2_score",
    "mean_absolute_percentage_error",
)
_OF_CHANCES = ("roc_auc_score", "brier_score_loss", "log_loss")
_IDLE_OPTIONS = {"sign", "zero_division", "pos_label", "response_method"}


class Reading(NamedTuple):
    """A score in a known metric. `is_stand_in` when the program's own could not be told."""

    metric: Metric
    held_out: HeldOut
    is_stand_in: bool = False


def metric_named(function: str, options: dict[str, Any]) -> Metric:
    facts = FACTS.get(function)
    if facts is None:
        label = function.replace("_", " ").strip("<> ") or "score"
        return Metric(name=function or "score", label=label, negated=options.get("sign", 1) < 0)
    qualifiers = [str(options[key]) for key in ("multi_class", "average") if options.get(key)]
    qualifiers = [each for each in qualifiers if each != "binary"]
    is_plain = not qualifiers and not options.keys() - _IDLE_OPTIONS - {"average"}
    lowest, highest = facts.lowest, facts.highest
    if facts.is_loss:
        lowest, highest = (None if end is None else 0.0 - end for end in (highest, lowest))
    name = "_".join([function.removesuffix("_score").replace("_score_loss", "_score"), *qualifiers])
    return Metric(
        name=f"neg_{name}" if facts.is_loss else name,
        label=facts.label + (f" ({', '.join(qualifiers)})" if qualifiers else ""),
        family=facts.family if is_plain else "other",
        negated=facts.is_loss,
        lowest=lowest,
        highest=highest,
    )


def as_printed(score: Score) -> Score:
    """Give the RMSE in place of an MSE whose square root the program takes."""
    if not score.root:
        return score
    folds = None if score.fold_values is None else signed_roots(score.fold_values).tolist()
    values = signed_roots(score.values).tolist()
    if folds is not None and score.root == "each":
        values = [float(np.mean(folds))]
    return replace(score, metric=f"root_{score.metric}", values=values, fold_values=folds, root="")


def signed_roots(squares: Any) -> Array:
    roots: Array = np.copysign(np.sqrt(np.abs(squares)), squares)
    return roots


def averaged_as_printed(score: Score, parts: list[HeldOut]) -> list[HeldOut]:
    """Scale the splits' RMSEs to average the root of the mean MSE, if that is printed."""
    values = np.array([each.score for each in parts])
    if score.root != "mean" or not values.any():
        return parts
    ratio = float(np.sqrt(np.mean(values**2)) / abs(values.mean()))
    return [replace(each, score=ratio * each.score) for each in parts]


def reading_of(score: Score, rows: Array, n_train: int) -> Reading | None:
    """Give a single score with scikit-learn's sign, and what its rows can tell."""
    score = as_printed(score)
    is_named = score.metric in FACTS or (bool(score.metric) and bool(score.values))
    if is_named and score.values:
        metric = metric_named(score.metric, score.options)
        is_signed = score.options.get("sign", 1) < 0 or not metric.negated
        value = score.values[0] if is_signed else -score.values[0]
        own = _rescored(score.metric, score, rows, n_train, score.options)
        if own is None or not math.isclose(own.score, value, rel_tol=1e-4, abs_tol=1e-9):
            own = _by_function(score, metric, value, rows, n_train)
        return Reading(metric, HeldOut(**{**vars(own), "score": value}))
    readings = [
        Reading(metric_named(name, {}), own)
        for name in _plausible(score)
        if (own := _rescored(name, score, rows, n_train, {})) is not None
    ]
    for value in score.values[::-1]:
        for each in readings:
            forms = [abs(each.held_out.score), each.held_out.score]
            if each.metric.family == "zero-one":
                forms += [1 - forms[0], forms[0] * len(rows)]
            if any(math.isclose(value, f * by, rel_tol=1e-5) for f in forms for by in (1, 100)):
                return each
    is_summary = bool(score.metric) or len(rows) == 1
    if score.candidates > 1 and score.metric:
        # A curve is no number, unless the program takes the area under it.
        is_summary = score.has_area and score.metric == "roc_curve"
    return readings[0]._replace(is_stand_in=not is_summary) if readings else None


def of_fold(
    metric: Metric, value: float, rows: Array, n_train: int, labels: Array | None = None
) -> HeldOut:
    """Describe a score whose predictions are not known. A count of hits is all its rows tell."""
    hits = value * len(rows)
    is_count = (
        metric.family == "zero-one" and math.isfinite(hits) and abs(hits - round(hits)) < 1e-6
    )
    row_scores = (np.arange(len(rows)) < round(hits)).astype(float) if is_count else None
    truth = None
    if metric.family == "auc" and labels is not None and labels.shape == rows.shape:
        # A guarantee on the AUC needs only the size of each of its two classes.
        truth = (labels != labels[0]).astype(int) if len(set(labels)) == 2 else None
    return HeldOut(rows=rows, n_train=n_train, score=value, row_scores=row_scores, truth=truth)


def _plausible(score: Score) -> tuple[str, ...]:
    truth, guess = score.truth, score.guess
    if truth is None or guess is None or truth.shape != guess.shape or truth.ndim != 1:
        return ()
    if score.metric == "precision_recall_curve":
        return ("average_precision_score",)
    if guess.dtype.kind != "f" or np.isin(guess, truth).all():
        is_counts = guess.dtype.kind in "iuf" and len(np.unique(truth)) > 20
        return _OF_NUMBERS if is_counts else _OF_CLASSES
    is_binary = len(np.unique(truth)) == 2
    return (*_OF_CHANCES, *_OF_NUMBERS) if is_binary else _OF_NUMBERS


def _rescored(
    function: str, score: Score, rows: Array, n_train: int, options: dict[str, Any]
) -> HeldOut | None:
    facts, truth, guess = FACTS.get(function), score.truth, score.guess
    average = options.get("average", "binary")
    name = function if average == "binary" else f"{function} {average}"
    if facts is None or truth is None or guess is None or name not in {*ROW_FORMULAS, *FORMULAS}:
        return None
    try:
        truth, guess = (
            _numbered(truth, guess, function, options)
            if facts.of == "classes"
            else (
                truth.astype(float),
                guess.astype(float),
            )
        )
        sign = -1 if facts.is_loss else 1
        rescore = _scorer(name, truth, guess, sign)
        row_scores = sign * ROW_FORMULAS[name](truth, guess) if name in ROW_FORMULAS else None
        value = rescore(np.arange(len(truth)))
    except (TypeError, ValueError, IndexError):
        return None
    if truth.ndim != 1 or (row_scores is not None and row_scores.shape != truth.shape):
        return None
    is_classes = facts.of == "classes" and guess.ndim == 1
    return HeldOut(
        rows=rows,
        n_train=n_train,
        score=value,
        row_scores=row_scores,
        truth=truth if is_classes else None,
        response=guess if is_classes else None,
        rescore=rescore,
    )


def _scorer(name: str, truth: Array, guess: Array, sign: int) -> Callable[[Array], float]:
    def rescore(chosen: Array) -> float:
        with np.errstate(all="ignore"):
            if name in ROW_FORMULAS:
                return sign * float(ROW_FORMULAS[name](truth[chosen], guess[chosen]).mean())
            try:
                return sign * float(FORMULAS[name](truth[chosen], guess[chosen], None))
            except ValueError:
                return math.nan

    return rescore


def _numbered(
    truth: Array, guess: Array, function: str, options: dict[str, Any]
) -> tuple[Array, Array]:
    """Number the classes, with the positive one as 1."""
    if function in (*_OF_CHANCES, "average_precision_score"):
        numbers = np.unique(truth, return_inverse=True)[1]
        is_pair = guess.ndim == 2 and guess.shape[1] == 2
        return numbers, (guess[:, 1] if is_pair else guess).astype(float)
    classes, numbers = np.unique(np.concatenate([truth, guess]), return_inverse=True)
    if len(classes) == 2 and options.get("pos_label") == classes[0]:
        numbers = 1 - numbers
    return numbers[: len(truth)], numbers[len(truth) :]


def _by_function(score: Score, metric: Metric, value: float, rows: Array, n_train: int) -> HeldOut:
    """Fall back on scikit-learn's own function, where there is no formula here."""
    from sklearn import metrics

    truth, guess = score.truth, score.guess
    function = getattr(metrics, score.metric, None) if score.metric in FACTS else None
    options = {key: each for key, each in score.options.items() if key != "sign"}
    if function is None or truth is None or guess is None or not guess.size:
        return of_fold(metric, value, rows, n_train)
    weights = options.pop("sample_weight", None)

    def rescore(chosen: Array) -> float:
        weighted = {} if weights is None else {"sample_weight": np.asarray(weights)[chosen]}
        try:
            own = float(function(truth[chosen], guess[chosen], **options, **weighted))
        except ValueError:
            return math.nan
        return -own if metric.negated else own

    return HeldOut(rows=rows, n_train=n_train, score=value, rescore=rescore)
