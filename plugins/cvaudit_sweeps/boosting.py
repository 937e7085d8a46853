"""Boosting without early stopping: fewer rounds are the first rounds of more."""

from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import Array, fitted_with, is_seeded, once_per_input

_METHODS = ("predict", "predict_proba", "decision_function")
_ROUNDS = {
    ensemble.HistGradientBoostingClassifier: "max_iter",
    ensemble.HistGradientBoostingRegressor: "max_iter",
    ensemble.GradientBoostingClassifier: "n_estimators",
    ensemble.GradientBoostingRegressor: "n_estimators",
    ensemble.AdaBoostClassifier: "n_estimators",
}
_AUTO_EARLY_STOPPING_ROWS = 10_000
_LIGHTGBM_ROUND_WORDS = ("iter", "tree", "round", "estimators", "stop", "boost")


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    if type(estimator) in _ROUNDS:
        return Sweep((_ROUNDS[type(estimator)],), _staged) if is_seeded(estimator) else None
    library, name = type(estimator).__module__.partition(".")[0], type(estimator).__name__
    if library == "xgboost" and name in ("XGBClassifier", "XGBRegressor"):
        stops = estimator.early_stopping_rounds or estimator.callbacks
        applies = estimator.booster in (None, "gbtree") and not stops
        applies &= not {"rate_drop", "one_drop", "skip_drop"} & {*getattr(estimator, "kwargs", ())}
    elif library == "lightgbm" and name in ("LGBMClassifier", "LGBMRegressor"):
        # Its many aliases can overrule n_estimators and boosting_type, or turn on early stopping.
        aliases = estimator.get_params().keys() - type(estimator)().get_params().keys()
        overruled = any(word in alias for alias in aliases for word in _LIGHTGBM_ROUND_WORDS)
        applies = estimator.boosting_type == "gbdt" and not overruled
    else:
        return None
    rounds = estimator.n_estimators
    applies &= bool(isinstance(rounds, int | np.integer) and rounds > 0)
    return Sweep(("n_estimators",), _truncated) if applies else None


def _staged(batch: Batch) -> Iterator[Fitted]:
    first = batch.steps[0]
    stops = getattr(first, "early_stopping", getattr(first, "n_iter_no_change", None) is not None)
    if stops == "auto":
        stops = len(batch.y) > _AUTO_EARLY_STOPPING_ROWS
    if stops or len(batch.steps) < 2 or batch.may_write:
        return
    name = _ROUNDS[type(first)]
    rounds = [getattr(step, name) for step in batch.steps]
    model = fitted_with(batch, **{name: max(rounds)})
    stages = {
        method: once_per_input(partial(_stages, getattr(model, f"staged_{method}"), set(rounds)))
        for method in _METHODS
        if hasattr(model, method)
    }
    for position, count in enumerate(rounds):
        methods = {method: partial(_stage, stages[method], count) for method in stages}
        yield Fitted(position, _stand_in(model, methods))


def _stages(staged: Callable[[Any], Iterator[Array]], wanted: set[int], X: Any) -> dict[int, Array]:
    outputs = {}
    for count, output in enumerate(staged(X), start=1):
        if count in wanted:
            outputs[count] = output.copy()
    # AdaBoost ends early when it fits perfectly, and would end there with any more rounds.
    return {each: outputs.get(each, output) for each in wanted}


def _stage(stages: Callable[[Any], dict[int, Array]], count: int, X: Any) -> Array:
    output = stages(X)[count]
    return output[:, 0] if output.shape[1:] == (1,) else output


def _truncated(batch: Batch) -> Iterator[Fitted]:
    first = batch.steps[0]
    is_xgboost = hasattr(first, "get_booster")
    if is_xgboost and is_classifier(first):
        present = np.unique(batch.y)
        if not np.array_equal(present, np.arange(len(present))):
            return
    model = fitted_with(batch, n_estimators=max(step.n_estimators for step in batch.steps))
    for position, step in enumerate(batch.steps):
        count = step.n_estimators
        limit = {"iteration_range": (0, count)} if is_xgboost else {"num_iteration": count}
        methods = {m: partial(getattr(model, m), **limit) for m in _METHODS if hasattr(model, m)}
        yield Fitted(position, _stand_in(model, methods))


def _stand_in(model: Any, methods: dict[str, Any]) -> Any:
    return SimpleNamespace(
        **methods, **({"classes_": model.classes_} if is_classifier(model) else {})
    )
