"""What several sweeps need."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from sklearn import get_config
from sklearn.base import clone

from cvaudit import Batch, settings_key

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Result = TypeVar("Result")


def once_per_input(function: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Remember a function's result for each evaluation object, which a batch's steps share."""
    results: dict[int, tuple[Any, Result]] = {}

    def remembered(X: Any) -> Result:
        if id(X) not in results:
            # Holding X keeps its id from being used again.
            results[id(X)] = X, function(X)
        return results[id(X)][1]

    return remembered


def fitted_with(batch: Batch, **settings: Any) -> Any:
    """Fit the batch's step once, with these settings."""
    return clone(batch.steps[0]).set_params(**settings).fit(batch.X, batch.y, **batch.fit_arguments)


def with_own_rows(batch: Batch) -> Batch:
    """Give a batch whose rows its steps may write into."""
    if not batch.may_write:
        return batch
    return replace(batch, X=copy.deepcopy(batch.X), y=copy.deepcopy(batch.y))


def changed(model: Any, **attributes: Any) -> Any:
    """Give a shallow copy of a fitted model, with other values for some attributes."""
    model = copy.copy(model)
    vars(model).update(attributes)
    return model


def is_dense(X: Any, *dtypes: type) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in dtypes


def gives_plain_output(transformer: Any) -> bool:
    """Whether `set_output` leaves the transformer's arrays as they are."""
    chosen = getattr(transformer, "_sklearn_output_config", {})
    return bool(chosen.get("transform", get_config()["transform_output"]) == "default")


def is_seeded(step: Any) -> bool:
    return isinstance(step.random_state, int | np.integer)


class Voter:
    """A classifier that predicts the class of the highest probability."""

    def __init__(self, classes: Array, predict_proba: Callable[[Any], Array]) -> None:
        self.classes_, self.predict_proba = classes, predict_proba

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])


def most_likely(classes: Array, scores: Array) -> Array:
    """Give the class that decision scores point to."""
    return np.asarray(classes[(scores > 0) * 1 if scores.ndim == 1 else scores.argmax(axis=1)])


def agrees_once(batch: Batch, name: str, agrees: Callable[[], bool]) -> bool:
    """Compare a shortcut with scikit-learn's own fit, once for each kind of batch in a run.

    A shortcut that retraces scikit-learn's steps then stands aside if a release changes them.
    """
    key = (
        name,
        settings_key(batch.steps[0], without=["C", "alpha", "n_estimators"]),
        type(batch.X),
    )
    if key not in batch.memo:
        batch.memo[key] = agrees()
    return bool(batch.memo[key])


def gives_sparse_matrices() -> bool:
    return bool(get_config().get("sparse_interface", "spmatrix") == "spmatrix")
