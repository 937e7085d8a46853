"""Score a fitted model on evaluation rows, as scikit-learn's scorer would."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.engine.failures import Unscorable
from cvaudit.engine.formulas import FORMULAS, ROW_FORMULAS
from cvaudit.records import Array, HeldOut, Metric, Split
from cvaudit.tables.containers import take
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import cause_of


@dataclass(frozen=True, kw_only=True, eq=False)
class Scorer:
    """A scorer fitted to one dataset's classes.

    Attributes
    ----------
    function, kwargs, sign, methods
        The score is `sign * function(truth, response, **kwargs)`, where the response comes from
        the first of `methods` that the model has. With no methods, `function` is the user's
        own `scorer(estimator, X, y)`.
    numbered
        The function is given class numbers instead of labels.
    formula
        The name of the formula that gives the same value, if there is one.
    """

    metric: Metric
    function: Callable[..., Any]
    kwargs: dict[str, Any] = field(default_factory=dict)
    sign: int = 1
    methods: tuple[str, ...] = ()
    numbered: bool = False
    formula: str = ""
    needs_every_class: bool = False
    fewest_rows: int = 1

    def method_of(self, model: Any) -> str:
        for method in self.methods:
            if hasattr(model, method):
                return method
        raise AttributeError(
            f"{self.metric.label} needs {' or '.join(self.methods)}, "
            f"which {type(model).__name__} does not have"
        )

    def response(self, given: Any, method: str, model: Any, data: Dataset) -> Array:
        """Line up what a model's method gave with the dataset's classes."""
        output: Array = np.asarray(given)
        if output.ndim == 2 and output.shape[1] == 1 and method == "predict":
            output = output[:, 0]
        if data.classes is None or (method == "predict" and not self.numbered):
            return output
        if method == "predict":
            return _class_numbers(output, data.classes)
        return by_class(output, method, model, data.classes)

    def of_response(self, response: Array, data: Dataset, rows: Array) -> float:
        truth = self._truth(data, rows)
        weights = None if data.weights is None else data.weights[rows]
        if len(response) != len(rows):
            raise Unscorable(
                f"The model gave {len(response):,} predictions for {len(rows):,} rows."
            )
        if response.dtype.kind == "f" and not np.isfinite(response).all():
            raise Unscorable("The model predicted NaN or infinity.")
        # scikit-learn sums float32 in its own order, and so keeps those. Ranks need no sums.
        only_ranks = "decision_function" in self.methods
        is_exact = (
            only_ranks or response.dtype in (np.float64, np.intp)
        ) and truth.dtype.kind in "fiub"
        wide = truth.astype(float) if truth.dtype.kind == "f" else truth
        with np.errstate(all="ignore"):
            if is_exact and self.formula in ROW_FORMULAS:
                value = np.average(ROW_FORMULAS[self.formula](wide, response), weights=weights)
            elif is_exact and self.formula in FORMULAS:
                value = FORMULAS[self.formula](wide, response, weights)
            else:
                # The user's own metric gets the target as it was given, index and all.
                given = truth if self.numbered or self.formula else take(data.y, rows)
                value = self._call(given, response, **self.kwargs, **_weighted(weights))
        return self.sign * float(value)

    def of_model(self, model: Any, X: Any, data: Dataset, rows: Array) -> float:
        """Call the user's own scorer."""
        weights = None if data.weights is None else data.weights[rows]
        value = self._call(model, X, take(data.y, rows), **_weighted(weights))
        if isinstance(value, dict) or np.ndim(value):
            raise Unscorable(f"The scorer gave a {type(value).__name__}, not one number.")
        return float(value)

    def held_out(
        self, score: float, response: Array | None, data: Dataset, split: Split
    ) -> HeldOut:
        rows, n_train = split.test, len(split.train)
        if response is None:
            return HeldOut(rows=rows, n_train=n_train, score=score)

        # A report may keep this function, and must not keep the user's table.
        data = replace(data, X=None)

        def rescore(chosen: Array) -> float:
            try:
                return self.of_response(response[chosen], data, rows[chosen])
            except ValueError:
                return np.nan

        row_scores = None
        if self.formula in ROW_FORMULAS:
            values = ROW_FORMULAS[self.formula](self._truth(data, rows), response)
            row_scores = self.sign * values.astype(float)
        return HeldOut(
            rows=rows,
            n_train=n_train,
            score=score,
            row_scores=row_scores,
            truth=data.target[rows] if self.numbered else None,
            response=response if self.numbered else None,
            rescore=rescore,
        )

    def _call(self, *arguments: Any, **named: Any) -> Any:
        try:
            return self.function(*arguments, **named)
        except Exception as error:
            raise Unscorable(f"The scorer {self.metric.name} raised {cause_of(error)}") from error

    def _truth(self, data: Dataset, rows: Array) -> Array:
        if self.numbered:
            return np.asarray(data.target[rows])
        labels = data.labels[rows]
        is_whole = self.formula and labels.dtype.kind in "iub"
        return np.asarray(labels.astype(float) if is_whole else labels)


def by_class(output: Array, method: str, model: Any, classes: Array) -> Array:
    """Give probabilities or decision scores with a column a class, or for two the positive's."""
    seen = _class_numbers(getattr(model, "classes_", np.sort(classes)), classes)
    if output.ndim == 1:
        other = 1 - output if method == "predict_proba" else -output
        output = np.column_stack([other, output])
    if not np.array_equal(seen, np.arange(len(classes))):
        unseen = 0 if method == "predict_proba" else output.min() - 1
        aligned = np.full((len(output), len(classes)), unseen, dtype=output.dtype)
        aligned[:, seen] = output
        output = aligned
    return output[:, 1] if len(classes) == 2 else output


def _weighted(weights: Array | None) -> dict[str, Array]:
    return {} if weights is None else {"sample_weight": weights}


def _class_numbers(labels: Any, classes: Array) -> Array:
    labels = np.asarray(labels)
    if labels.dtype.kind in "iufb" and classes.dtype.kind in "iufb":
        order = np.argsort(classes)
        numbers = order[np.searchsorted(classes[order], labels).clip(max=len(classes) - 1)]
        numbers[classes[numbers] != labels] = -1
    else:
        numbers = pd.Index(classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
    if (numbers < 0).any():
        raise Unscorable(
            f"The model predicted {labels[numbers < 0].tolist()[0]!r}, which is not one of the "
            "target's classes. If it is a regressor, derive it from sklearn.base.RegressorMixin "
            "and BaseEstimator."
        )
    return np.asarray(numbers, dtype=np.intp)
