"""Set a forest's out-of-bag error, or an SVM's support-vector bound, beside the estimate."""

import warnings
from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn import ensemble
from sklearn.svm import SVC

from cvaudit.diagnostics.predictions import MSE, Predictions, plain_loss
from cvaudit.diagnostics.refits import (
    model_node,
    on_training_rows,
    probe,
    run_tasks,
    steps_ignore_labels,
    tree_of,
)
from cvaudit.engine.anatomy import join, last_step
from cvaudit.engine.loops import Run
from cvaudit.engine.tasks import Task
from cvaudit.errors import FitError, NotApplicable
from cvaudit.records import Array, CrossCheck
from cvaudit.records.diagnostics import figure

_Kind: TypeAlias = Literal["out-of-bag error", "support-vector bound"]
_BAGGED = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.BaggingClassifier,
    ensemble.BaggingRegressor,
)


def cross_check_of(run: Run) -> CrossCheck:
    kind = _kind(run)
    is_bagged = kind == "out-of-bag error"
    value = _read_off(run, is_bagged=is_bagged)
    predictions = Predictions(run)
    if run.procedure.data.classes is None:
        estimate = predictions.estimate(MSE, predictions.guesses)
    else:
        estimate = predictions.error_rate()
    label, spoken = estimate.metric.label, estimate.metric.spoken
    low, high = sorted(map(spoken, (estimate.low, estimate.high)))
    agrees = low <= value and (value <= high or not is_bagged)
    held_out = (
        f"cross-validated {label} of {figure(spoken(estimate.value))} "
        f"({figure(low)} to {figure(high)}, approximate)"
    )
    verb = "agrees" if agrees else "does not agree"
    if is_bagged:
        statement = (
            f"Scoring each training row by the trees that never saw it gives {figure(value)}, "
            f"which {verb} with the {held_out}."
        )
    else:
        statement = (
            f"{value:.1%} of the training rows are support vectors. With the kernel, C and "
            f"features held fixed, leave-one-out error cannot exceed that, which {verb} with the "
            f"{held_out}. It is often loose, and is not a confidence bound."
        )
    if run.procedure.is_tuned:
        statement += " The same training rows chose the parameters, which may flatter it."
    return CrossCheck(
        metric=plain_loss(label),
        statement=statement,
        kind=kind,
        value=value,
        cv=spoken(estimate.value),
        low=low,
        high=high,
        agrees=agrees,
    )


def _kind(run: Run) -> _Kind:
    procedure = run.procedure
    models = [model_node(procedure.tree, chosen).step for chosen in set(run.chosen())]
    is_bagged = all(type(model) in _BAGGED and model.bootstrap for model in models)
    if not (is_bagged or all(type(model) is SVC for model in models)):
        raise NotApplicable(
            "Only a forest or bagging with bootstrap=True, or an SVC, has a check of its own."
        )
    kind: _Kind = "out-of-bag error" if is_bagged else "support-vector bound"
    if procedure.data.groups is not None or procedure.plan.scheme.time is not None:
        raise NotApplicable(f"The {kind} leaves out single rows, so it ignores groups and time.")
    if not steps_ignore_labels(procedure.tree):
        raise NotApplicable(
            f"An earlier step may learn from the labels, which would leak into the {kind}."
        )
    if procedure.data.weights is not None and not is_bagged:
        raise NotApplicable(f"The {kind} counts rows, so it says nothing of a weighted error.")
    return kind


def _read_off(run: Run, *, is_bagged: bool) -> float:
    """Refit each split's choice on its training rows, so that both figures are for one size."""
    procedure, chosen = run.procedure, run.chosen()
    distinct = sorted(set(chosen))
    settings = [dict(procedure.tree.candidates[number].params) for number in distinct]
    for number, params in zip(distinct, settings, strict=True):
        if is_bagged:
            params[join(model_node(procedure.tree, number).path, "oob_score")] = True
    scorer = probe(_out_of_bag_error if is_bagged else _support_share)
    places = [distinct.index(number) for number in chosen]
    tasks = [
        Task(split=split, scorers=(scorer,), candidates=frozenset([place]))
        for split, place in zip(on_training_rows(procedure.plan.outer), places, strict=True)
    ]
    tree = tree_of(procedure, settings, probed=True)
    with warnings.catch_warnings():
        # These are about rows that every tree drew, which are left out below.
        warnings.filterwarnings("ignore", "Some inputs do not have OOB|invalid value encountered")
        outcomes = run_tasks(procedure, tree, CrossCheck.title, tasks)
    for outcome in outcomes:
        for cause in outcome.failures.values():
            raise FitError(f"The model could not be refitted for its own check: {cause}")
    return float(np.mean([each.scores[n, 0] for each, n in zip(outcomes, places, strict=True)]))


def _out_of_bag_error(fitted: Any, X: Any, y: Any, sample_weight: Array | None = None) -> float:
    model, truth = last_step(fitted), np.asarray(y)
    drawn_by_all = np.ones(len(truth), dtype=bool)
    for drawn in model.estimators_samples_:
        drawn_by_all &= np.bincount(drawn, minlength=len(truth)) > 0
    if hasattr(model, "classes_"):
        losses = model.classes_[model.oob_decision_function_.argmax(axis=1)] != truth
    else:
        losses = (model.oob_prediction_ - truth) ** 2
    weights = ~drawn_by_all * (1.0 if sample_weight is None else sample_weight)
    return float(np.average(losses, weights=weights))


def _support_share(fitted: Any, X: Any, y: Any) -> float:
    return len(last_step(fitted).support_) / len(y)
