"""Fit one step on its training rows, as a Pipeline would."""

import copy
import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from cvaudit.engine.anatomy import library_of
from cvaudit.engine.arguments import of_training_rows
from cvaudit.engine.families import Node, fit_transform
from cvaudit.engine.hidden import hand_over_splits
from cvaudit.records import Array
from cvaudit.splits.scheme import Scheme
from cvaudit.tables.containers import fresh

_READERS = ("transform", "predict", "predict_proba", "decision_function", "score")


def fit_arguments(node: Node, scheme: Scheme, train: Array) -> dict[str, Any]:
    arguments = of_training_rows(node.arguments, scheme.data, train)
    if node.weights_as and scheme.data.weights is not None:
        arguments[node.weights_as] = scheme.data.weights[train]
    return arguments


@contextmanager
def global_generator_kept() -> Iterator[None]:
    state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def seed_global_generator(seed: int) -> None:
    """Steps with no random_state of their own, such as TargetEncoder, draw from NumPy's."""
    np.random.seed(seed)  # noqa: NPY002


def fit_step(node: Node, X: Any, y: Any, scheme: Scheme, train: Array) -> tuple[Any, Any, Any]:
    """Give the fitted step, with the rows and labels that it passes on."""
    step = copy.copy(node.step) if node.is_flat else clone(node.step, safe=False)
    if redraws := node.redraws:
        hand_over_splits(step, node.path, redraws, scheme, train)
    arguments = fit_arguments(node, scheme, train)
    X, labels = (fresh(X), fresh(y)) if node.writes else (X, y)
    seed_global_generator(scheme.seed)
    with config_context(enable_metadata_routing=True) if node.routed else nullcontext():
        if node.role == "sampler":
            return step, *step.fit_resample(X, labels, **arguments)
        if node.role == "model":
            is_classified = scheme.data.classes is not None
            if is_classified and library_of(step) == "xgboost" and not _counts_from_zero(labels):
                step = _Renumbered(step)
            step.fit(X, labels, **arguments)
            return step, None, None
        return step, fit_transform(step, X, labels, **arguments), y


def with_fresh_input(step: Any) -> Any:
    """Give a fitted step whose methods copy their input, for a scorer that may call it twice."""

    def guarded(method: Callable[..., Any]) -> Callable[..., Any]:
        return functools.wraps(method)(lambda X, *more, **named: method(fresh(X), *more, **named))

    if not hasattr(step, "__dict__"):
        return step
    copied = copy.copy(step)
    vars(copied).update({m: guarded(getattr(step, m)) for m in _READERS if hasattr(step, m)})
    return copied


def are_plain_numbers(X: Any, others: Iterable[Any]) -> bool:
    """Whether frames hold just NumPy numbers, under columns that scikit-learn would accept."""
    if not isinstance(X, pd.DataFrame) or not X.columns.is_unique:
        return False
    return X.columns.inferred_type in ("string", "integer") and all(
        isinstance(frame, pd.DataFrame)
        and frame.columns.equals(X.columns)
        and all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(frame.dtypes))
        for frame in (X, *others)
    )


def _counts_from_zero(y: Any) -> bool:
    present = np.unique(y)
    return np.array_equal(present, np.arange(len(present)))


class _Renumbered(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits XGBoost, which wants classes 0, 1, 2 and so on, to labels that are not."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Any, **arguments: Any) -> None:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.model.fit(X, numbers, **arguments)

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.model.predict(X)])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "model":
            raise AttributeError(name)
        return getattr(self.model, name)
