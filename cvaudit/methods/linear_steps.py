"""Work out the features that a linear model sees, where leaving out rows would not change them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from cvaudit.engine.anatomy import is_estimator
from cvaudit.engine.families import Node
from cvaudit.engine.fitting import are_plain_numbers
from cvaudit.errors import NotApplicable
from cvaudit.records import Array
from cvaudit.tables.containers import fresh
from cvaudit.wording import cause_of

# Classes are matched exactly throughout, because a subclass may do anything.
_ROW_BY_ROW = (preprocessing.PolynomialFeatures, preprocessing.Normalizer, preprocessing.Binarizer)
_SCALED_BY_RANK = (
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)


@dataclass(frozen=True)
class Features:
    """What reaches the linear model when the steps are fitted on all rows.

    Attributes
    ----------
    power
        The highest power to which a learned scale is raised, or 0 if none is learned.
    swing
        The most by which leaving out rows can change a scale that is set by quantiles.
    """

    matrix: Array
    power: int
    swing: float


def fixed_features(nodes: list[Node], X: Any, most_left_out: int) -> Features:
    """Transform all rows, or raise NotApplicable if a refit could predict otherwise."""
    *steps, model = (node.step for node in nodes)
    _require_closed_form(model)
    if not all(node.is_valid for node in nodes):
        raise NotApplicable("a parameter is not valid")
    power = _power_of_scales(steps, model)
    if not any(type(step) is ColumnTransformer for step in steps):
        X = np.asarray(X) if are_plain_numbers(X, ()) else X
    swing = 1.0
    try:
        for node in nodes[:-1]:
            if type(node.step) in _SCALED_BY_RANK:
                swing *= _swing(node.step, _dense_doubles(X), most_left_out)
            X = clone(node.step).fit_transform(fresh(X) if node.writes else X)
        return Features(_dense_doubles(X), power, swing)
    except (TypeError, ValueError, KeyError) as error:
        raise NotApplicable(f"the features cannot be computed ({cause_of(error)})") from error


def _require_closed_form(model: Any) -> None:
    if type(model) not in (LinearRegression, Ridge):
        raise NotApplicable(f"{type(model).__name__} is neither LinearRegression nor Ridge")
    if model.positive or getattr(model, "solver", "auto") not in ("auto", "cholesky", "svd"):
        raise NotApplicable(f"this {type(model).__name__} is solved by iteration")
    if np.size(getattr(model, "alpha", 0)) != 1:
        raise NotApplicable("alpha is not one number")


def _dense_doubles(X: Any) -> Array:
    if sparse.issparse(X):
        raise NotApplicable("sparse features are solved by iteration")
    matrix: Array = check_array(X, dtype=[np.float64, np.float32])
    if matrix.dtype != np.float64:
        raise NotApplicable("float32 features are fitted in single precision")
    return matrix


def _power_of_scales(steps: list[Any], model: Any) -> int:
    """Check that whatever the steps learn leaves the span of the features as it is."""
    power, expanded = 0, False
    for step in steps:
        name = type(step).__name__
        if _is_stateless(step):
            if not power:
                continue
            # All the terms up to a degree span the same curves on any scale. A second expansion,
            # or any other function, would see the scale.
            degree = step.degree if type(step) is preprocessing.PolynomialFeatures else None
            if expanded or not isinstance(degree, int | np.integer):
                raise NotApplicable(f"{name} depends on a scale that is learned before it")
            power, expanded = max(int(degree), 1), True
        elif not (_keeps_span(step) or _is_scaled_by_rank(step)):
            raise NotApplicable(f"{name} may learn from the row that is left out")
        elif type(model) is Ridge:
            raise NotApplicable(f"Ridge's penalty depends on what {name} learns")
        elif not model.fit_intercept and _shifts(step):
            raise NotApplicable(f"there is no intercept to absorb what {name} learns")
        else:
            power = max(power, 1)
    return power


def _is_stateless(step: Any) -> bool:
    if type(step) is preprocessing.FunctionTransformer:
        # Any other function may look across rows, as in X - X.mean().
        return (step.func is None or isinstance(step.func, np.ufunc)) and not step.kw_args
    if type(step) is Pipeline:
        return all(_is_stateless(inner) for _, inner in step.steps)
    if type(step) is ColumnTransformer:
        return _has_fixed_columns(step) and all(map(_is_stateless, _branches(step)))
    return type(step) in _ROW_BY_ROW or not is_estimator(step)


def _keeps_span(step: Any) -> bool:
    if type(step) is ColumnTransformer:
        return _has_fixed_columns(step) and all(
            _is_stateless(branch) or _keeps_span(branch) for branch in _branches(step)
        )
    if type(step) is preprocessing.OneHotEncoder:
        # A category's only row has leverage 1, and so is refitted.
        merges = step.min_frequency is not None or step.max_categories is not None
        return not (merges or step.sparse_output)
    return type(step) is preprocessing.StandardScaler


def _is_scaled_by_rank(step: Any) -> bool:
    return type(step) in _SCALED_BY_RANK and not getattr(step, "clip", False)


def _shifts(step: Any) -> bool:
    if type(step) is preprocessing.MaxAbsScaler:
        return False
    return bool(getattr(step, "with_mean", getattr(step, "with_centering", True)))


def _branches(columns: Any) -> list[Any]:
    return [columns.remainder, *(branch for _, branch, _ in columns.transformers)]


def _has_fixed_columns(columns: Any) -> bool:
    return all(
        type(chosen) is make_column_selector or not callable(chosen)
        for _, _, chosen in columns.transformers
    )


def _swing(scaler: Any, X: Array, most_left_out: int) -> float:
    """Compare the widest and the narrowest that a column's scale can get without some rows."""
    low, high = np.divide(getattr(scaler, "quantile_range", (0, 100)), 100)
    shift = most_left_out / (len(X) - 1)
    levels = np.clip([low - shift, low + shift, high - shift, high + shift], 0, 1)
    lowest, raised, lowered, highest = np.quantile(X, levels, axis=0)
    widest, narrowest = highest - lowest, np.maximum(lowered - raised, 0)
    with np.errstate(divide="ignore"):
        return float(np.max(widest[widest > 0] / narrowest[widest > 0], initial=1))
