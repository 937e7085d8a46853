"""Score a simple rival on the same splits as the model."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from cvaudit.engine.anatomy import is_estimator, last_step
from cvaudit.engine.candidates import build_candidates, spoken_value
from cvaudit.engine.loops import run_nested
from cvaudit.engine.naive import naive_forecasts
from cvaudit.engine.procedure import Procedure
from cvaudit.engine.scorers import may_have
from cvaudit.engine.tree import build_tree
from cvaudit.errors import FitError, InputError
from cvaudit.records import Array, Groups, HeldOut, Split
from cvaudit.tables.containers import indexable, per_row
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import cause_of, option

# For a split's evaluation rows: numbers, or a probability for each class.
Forecast: TypeAlias = Callable[[Split], Array]
_BEST_AT_THE_MEDIAN = ("MAE", "D² (absolute)")
_BEST_AT_THE_MEAN = (
    "MSE",
    "RMSE",
    "R²",
    "explained variance",
    "Poisson deviance",
    "gamma deviance",
)


class Rival(NamedTuple):
    name: str
    held_out: list[HeldOut]


def plan_baseline(
    procedure: Procedure, given: Any, entities: Groups | None = None
) -> Callable[[], Rival]:
    """Check the baseline now, and give the function that scores it.

    `entities` are ones that were not declared, but whose own past a forecaster would know.
    """
    if given is None:
        return lambda: _strongest(procedure, _defaults(procedure, entities))
    if not is_estimator(given):
        forecast = _from_column(procedure, given)
        return lambda: _strongest(procedure, iter([forecast]))

    plan, scorer = replace(procedure.plan, inner=()), procedure.scorer
    if scorer.methods and not may_have(given, scorer.methods):
        raise InputError(
            f"{scorer.metric.label} needs {' or '.join(scorer.methods)}, which the baseline does "
            "not have. Choose another baseline."
        )
    candidates = build_candidates(given, [{}], procedure.request.seed)
    tree = build_tree(candidates, replace(procedure.fitting, params={}))

    def score() -> Rival:
        try:
            run = run_nested(replace(procedure, plan=plan, tree=tree, rule="best"))
        except FitError as error:
            raise FitError(str(error).replace("The model", "The baseline", 1)) from error
        name = spoken_value(given)
        return Rival(name if len(name) <= 60 else type(last_step(given)).__name__, run.held_out())

    return score


def _defaults(procedure: Procedure, entities: Groups | None) -> Iterator[tuple[str, Forecast]]:
    data, scheme, metric = procedure.data, procedure.plan.scheme, procedure.scorer.metric
    at_median = metric.label in _BEST_AT_THE_MEDIAN
    usual = _dummy(data, 0.5 if at_median else None)
    if data.classes is None:
        yield f"always the {'median' if at_median else 'mean'}", usual
        # Other metrics favour some other constant, which must not pass for a skilled model.
        if not at_median and metric.label not in _BEST_AT_THE_MEAN:
            for percent in range(5, 100, 5):
                yield f"always the {percent}th percentile", _dummy(data, percent / 100)
    elif procedure.scorer.methods != ("predict",):
        yield "the same class shares for every row", usual
    else:
        yield "always the commonest class", usual
        yield from _label_guesses(procedure)
    if scheme.time is not None:
        for name, values in naive_forecasts(procedure.plan, entities):
            yield name, _known_or(values, usual, data)


def _label_guesses(procedure: Procedure) -> Iterator[tuple[str, Forecast]]:
    """Give the guesses that beat the commonest class of the training rows without any signal."""
    data, scorer = procedure.data, procedure.scorer
    assert data.classes is not None
    one_hot = np.eye(len(data.classes))
    shares = np.bincount(data.target, data.weights)

    def always(number: int) -> Forecast:
        return lambda split: one_hot[np.full(len(split.test), number)]

    # Of near-equal classes, the commonest in training is the rarest in what is left to score.
    if procedure.plan.scheme.time is None:
        yield "always the commonest class", always(int(shares.argmax()))
    if scorer.metric.family in ("zero-one", "balanced-accuracy"):
        return
    if len(data.classes) == 2:
        unbeatable = (
            ", which no model can beat on recall" if scorer.metric.family == "recall" else ""
        )
        yield f"always {data.class_label(1)!r}{unbeatable}", always(1)
    generator = np.random.default_rng([procedure.request.seed, 1])
    guesses = generator.choice(len(shares), len(data), p=shares / shares.sum())
    yield "a random guess by the class shares", lambda split: one_hot[guesses[split.test]]


def _dummy(data: Dataset, quantile: float | None) -> Forecast:
    def forecast(split: Split) -> Array:
        target = data.target[split.train]
        weights = None if data.weights is None else data.weights[split.train]
        if data.classes is not None:
            shares = np.bincount(target, weights, minlength=len(data.classes))
            return np.tile(shares / shares.sum(), (len(split.test), 1))
        if quantile is None:
            value = np.average(target, weights=weights)
        elif weights is None:
            value = np.quantile(target, quantile)
        else:
            value = np.quantile(target, quantile, weights=weights, method="inverted_cdf")
        return np.full(len(split.test), value)

    return forecast


def _known_or(values: Array, fallback: Forecast, data: Dataset) -> Forecast:
    def forecast(split: Split) -> Array:
        result, known = fallback(split), values[split.test]
        found = ~np.isnan(known)
        result[found] = (
            known[found]
            if data.classes is None
            else np.eye(result.shape[1])[known[found].astype(int)]
        )
        return result

    return forecast


def _from_column(procedure: Procedure, given: Any) -> tuple[str, Forecast]:
    data, scorer = procedure.data, procedure.scorer
    column = per_row(indexable(procedure.request.X), given, "baseline").take(data.kept)
    name = "the given predictions" if column.name is None else f"column {column.name!r}"
    scored = np.unique(np.concatenate([test for _, test in procedure.plan.outer]))
    if missing := int(column.iloc[scored].isna().sum()):
        raise InputError(
            f"The baseline has no prediction for {missing:,} of the evaluation rows. "
            "Fill them in, or drop those rows, so that both are scored on the same ones."
        )
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    is_numeric = np.isfinite(numbers[scored]).all()
    if data.classes is None:
        if is_numeric:
            return name, lambda split: numbers[split.test]
        raise InputError(f"{option('baseline')} must hold predicted numbers, but {name} does not.")

    classes = pd.Index(data.classes, dtype=object).get_indexer(pd.Index(column, dtype=object))
    if (classes[scored] >= 0).all():
        return name, lambda split: np.eye(data.target.max() + 1)[classes[split.test]]
    only_ranks = "decision_function" in scorer.methods
    are_probabilities = ((numbers[scored] >= 0) & (numbers[scored] <= 1)).all()
    if len(data.classes) == 2 and is_numeric and (only_ranks or are_probabilities):
        return name, lambda split: np.column_stack([1 - numbers, numbers])[split.test]
    raise InputError(
        f"{option('baseline')} must hold predicted classes or, with two classes, the probability "
        f"of the positive one, but {name} does not."
    )


def _strongest(procedure: Procedure, forecasts: Iterator[tuple[str, Forecast]]) -> Rival:
    best, best_score, failure = None, -np.inf, ""
    for name, forecast in forecasts:
        try:
            held_out = [
                _scored(procedure, forecast(split), split) for split in procedure.plan.outer
            ]
        except Exception as error:
            # The user's own scorer may count on the real model's attributes.
            failure = cause_of(error)
            continue
        if (score := float(np.mean([each.score for each in held_out]))) > best_score:
            best, best_score = Rival(name, held_out), score
    if best is None:
        raise FitError(f"The baseline could not be scored ({failure or 'its score is undefined'}).")
    return best


def _scored(procedure: Procedure, forecast: Array, split: Split) -> HeldOut:
    data, scorer = procedure.data, procedure.scorer
    model = _Numbers(forecast) if data.classes is None else _Classes(forecast, data.classes)
    if not scorer.methods:
        X = data.features(split.test, split.train)
        return scorer.held_out(scorer.of_model(model, X, data, split.test), None, data, split)
    method = scorer.method_of(model)
    response = scorer.response(getattr(model, method)(None), method, model, data)
    return scorer.held_out(scorer.of_response(response, data, split.test), response, data, split)


class _Numbers(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Presents a forecast as a fitted regressor."""

    def __init__(self, forecast: Array) -> None:
        self.forecast = forecast

    def predict(self, X: Any) -> Array:
        return self.forecast


class _Classes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Presents a forecast as a fitted classifier, whose classes are sorted as usual."""

    def __init__(self, forecast: Array, classes: Array) -> None:
        self.forecast, self.classes = forecast, classes
        self.classes_ = np.sort(classes)

    def predict_proba(self, X: Any) -> Array:
        return self.forecast[:, np.argsort(self.classes)]

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
