"""The usual metrics of a classifier or a regressor, scored split by split."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from cvaudit.diagnostics.calibration import calibration_of
from cvaudit.diagnostics.predictions import (
    ERROR_RATE,
    MSE,
    Predictions,
    Qualify,
    measured,
    scorer_named,
)
from cvaudit.engine.formulas import FORMULAS
from cvaudit.engine.loops import Run
from cvaudit.engine.procedure import Procedure
from cvaudit.engine.scorers import may_have
from cvaudit.errors import InputError, NotApplicable
from cvaudit.records import Array, Estimate, Scorecard
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import counted, listed, option

# A metric's name, its label, and the function that estimates it.
_Entry: TypeAlias = tuple[str, str, Callable[[], Estimate]]


def require_usable_threshold(threshold: Any, procedure: Procedure) -> None:
    """Raise unless there is a probability that the threshold can cut."""
    if threshold is None:
        return
    given, classes = option("threshold", threshold), procedure.data.classes
    if not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
        raise InputError(f"{given} is not a probability. Pass a number above 0 and below 1.")
    if classes is None or len(classes) > 2:
        target = "is numeric" if classes is None else f"has {len(classes)}"
        raise InputError(f"{given} is for two classes, but the target {target}. Leave it out.")
    if not any(may_have(each.estimator, ("predict_proba",)) for each in procedure.tree.candidates):
        raise InputError(
            f"{given} cuts probabilities, but the model has no predict_proba. Leave it out, or "
            "wrap the model in CalibratedClassifierCV."
        )


def scorecard_of(run: Run, threshold: float | None, qualify: Qualify) -> Scorecard:
    """Score the run's predictions. A metric that cannot be had gives its reason instead."""
    threshold = None if threshold is None else float(threshold)
    predictions, data = Predictions(run, threshold), run.procedure.data
    entries = _of_numbers(predictions) if data.classes is None else _of_classes(predictions)
    measures = tuple(measured(*entry, qualify) for entry in entries)
    sentences = [_statement(data, threshold)]
    # Reports print a measure's figures but not its caveats, so these go in the statement too.
    if any(each.name.startswith("precision") and each.estimate for each in measures):
        sentences += _unpredicted(predictions)
    if any(each.estimate and each.estimate.low == each.estimate.high for each in measures):
        sentences.append("A range of no width only means that every split gave the same result.")
    return Scorecard(
        measures=measures,
        threshold=threshold,
        calibration=None if data.classes is None else calibration_of(predictions, qualify),
        statement=" ".join(sentences),
    )


def _statement(data: Dataset, threshold: float | None) -> str:
    if data.classes is None:
        return ""
    if len(data.classes) > 2:
        return f"Macro means that each of the {len(data.classes):,} classes counts equally."
    positive = f"Precision, recall and F1 are for class {data.class_label(1)!r}"
    if threshold is None:
        return f"{positive}, as the model itself predicts it."
    return (
        f"{positive}. They and the error rate predict it from a probability of {threshold:g} up; "
        "the main estimate does not use this threshold."
    )


def _of_numbers(predictions: Predictions) -> list[_Entry]:
    def estimate(name: str) -> Estimate:
        return predictions.estimate(name, predictions.guesses)

    def r2() -> Estimate:
        procedure = predictions.run.procedure
        for number, (_, test) in enumerate(procedure.plan.outer, start=1):
            if np.ptp(procedure.data.target[test][_counted(procedure.data, test)]) == 0:
                raise NotApplicable(f"The target does not vary in split {number}.")
        return estimate("r2")

    losses = {MSE: "MSE", "neg_mean_absolute_error": "MAE"}
    return [*((n, label, partial(estimate, n)) for n, label in losses.items()), ("r2", "R²", r2)]


def _of_classes(predictions: Predictions) -> list[_Entry]:
    procedure = predictions.run.procedure
    data, outer = procedure.data, procedure.plan.outer
    assert data.classes is not None
    n_classes = len(data.classes)
    is_binary = n_classes == 2

    def require(classes: list[int]) -> None:
        # scikit-learn scores 0/0 as 0, which would blame the model for what a split lacks.
        for number, (_, test) in enumerate(outer, start=1):
            if absent := _absent(classes, data.target[test][_counted(data, test)]):
                raise NotApplicable(
                    f"Split {number} scores no row of class {data.class_label(absent[0])!r}."
                )

    def log_loss() -> Estimate:
        return predictions.estimate("neg_log_loss", predictions.probabilities)

    def auc() -> Estimate:
        responses = predictions.rankings if is_binary else predictions.probabilities
        require(list(range(n_classes)))
        if is_binary:
            return predictions.estimate("roc_auc", responses)
        scorer = replace(scorer_named("roc_auc_ovr", procedure), function=_macro_auc, kwargs={})
        return predictions.estimate_from(predictions.held_out(scorer, responses), scorer.metric)

    def of_guesses(name: str) -> Estimate:
        require(_judged(data))
        estimate = predictions.estimate(name, predictions.guesses)
        caveats = _unpredicted(predictions) if name.startswith("precision") else []
        return replace(estimate, caveats=(*estimate.caveats, *caveats))

    suffix, macro = ("", "") if is_binary else ("_macro", " (macro)")
    labels = {label.lower() + suffix: label + macro for label in ("precision", "recall", "F1")}
    return [
        (ERROR_RATE.name, ERROR_RATE.label, predictions.error_rate),
        ("neg_log_loss", "log loss", log_loss),
        ("roc_auc" if is_binary else "roc_auc_ovr", f"AUC{macro}", auc),
        *((name, label, partial(of_guesses, name)) for name, label in labels.items()),
    ]


def _unpredicted(predictions: Predictions) -> list[str]:
    """Give a caveat if precision is 0/0 in some split."""
    procedure = predictions.run.procedure
    data, outer = procedure.data, procedure.plan.outer
    by_split = [
        _absent(_judged(data), guesses[_counted(data, test)])
        for guesses, (_, test) in zip(predictions.guesses, outer, strict=True)
    ]
    labels = [repr(data.class_label(n)) for n in sorted(set[int]().union(*by_split))]
    if not labels:
        return []
    return [
        f"In {sum(map(bool, by_split)):,} of {counted(len(outer), 'split')} no row is predicted "
        f"to be of class {listed(labels, last='or')}. Its precision counts as 0 there, as in "
        "scikit-learn, which may understate how often such a prediction is right."
    ]


def _judged(data: Dataset) -> list[int]:
    """Give the classes that precision, recall and F1 are about."""
    assert data.classes is not None
    return [1] if len(data.classes) == 2 else list(range(len(data.classes)))


def _absent(classes: list[int], numbers: Array) -> list[int]:
    counts = np.bincount(numbers, minlength=max(classes) + 1)
    return [number for number in classes if not counts[number]]


def _counted(data: Dataset, rows: Array) -> Array | slice:
    """Pick out those of the rows that have any weight."""
    return slice(None) if data.weights is None else data.weights[rows] > 0


def _macro_auc(truth: Array, probabilities: Array, sample_weight: Array | None = None) -> float:
    """Give scikit-learn's one-against-the-rest AUC, quickly enough to be resampled."""
    auc = FORMULAS["roc_auc_score"]
    return float(
        np.mean([auc(truth == n, each, sample_weight) for n, each in enumerate(probabilities.T)])
    )
