"""Route sample weights and other fit arguments to the steps that take them."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

from cvaudit.engine.anatomy import is_estimator, join, own_params, parts
from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.tables.containers import count_rows, take
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import option

_FIXED_VALIDATION_SETS = ("eval_set", "eval_X", "eval_y", "X_val", "y_val", "validation_data")


def separate_weights(params: Mapping[str, Any] | None, weights: Any) -> tuple[dict[str, Any], Any]:
    """Give the fit arguments and the rows' weights, however the weights were passed."""
    params = dict(params or {})
    for name, value in params.items():
        leaf = name.rpartition("__")[2]
        if leaf in _FIXED_VALIDATION_SETS:
            raise InputError(
                f"{name} is a fixed validation set. It would be the same in every split, could "
                "hold evaluation rows, and would skip the pipeline's earlier steps. Remove it, "
                "and tune the number of rounds in the grid instead."
            )
        if leaf == "groups":
            raise InputError(f"Pass the groups as {option('groups')}, which governs both loops.")
        if leaf == "sample_weight":
            if weights is not None and not np.array_equal(weights, value):
                raise InputError(f"{name} differs from the other weights given. Pass one set.")
            weights = value
    params.pop("sample_weight", None)
    return params, weights


def arguments_for(path: str, params: Mapping[str, Any]) -> dict[str, Any]:
    prefix = f"{path}__" if path else ""
    return {name[len(prefix) :]: value for name, value in params.items() if name.startswith(prefix)}


def of_training_rows(arguments: Mapping[str, Any], data: Dataset, train: Array) -> dict[str, Any]:
    """Cut down the arguments that have a value for each of the caller's rows."""

    def cut(value: Any) -> Any:
        has_rows = isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))
        is_per_row = has_rows and count_rows(value) == data.n_given
        return take(value, data.kept[train]) if is_per_row else value

    return {name: cut(value) for name, value in arguments.items()}


def requests_weights(step: Any) -> bool:
    """Whether metadata routing is on, and the step asks for weights through it."""
    return bool(
        get_config()["enable_metadata_routing"]
        and get_routing_for_object(step).consumes("fit", ["sample_weight"])
    )


def routed_arguments(
    estimator: Any, settings: list[dict[str, Any]], params: Mapping[str, Any]
) -> dict[str, Any]:
    """Name each fit argument after the step that metadata routing would send it to.

    Raises InputError where that takes more than one flat Pipeline of fixed steps.
    """
    is_pipeline = type(estimator) is Pipeline
    steps = dict(estimator.steps if is_pipeline else [("", estimator)])
    swaps = any(is_estimator(value) for each in settings for value in each.values())
    if swaps or any(
        len(list(parts(step))) > 1 or "cv" in own_params(step) for step in steps.values()
    ):
        raise InputError("The fit arguments are routed through nested estimators.")
    if not is_pipeline:
        return dict(params)
    routes = process_routing(estimator, "fit", **params)
    named: dict[str, Any] = {}
    for name, step in steps.items():
        route = routes.get(name, {})
        if route.get("transform"):
            raise InputError("The fit arguments are also routed to transform.")
        is_chained = step is not estimator.steps[-1][1] and hasattr(step, "fit_transform")
        arguments = route.get("fit_transform" if is_chained else "fit", {})
        named |= {join(name, key): value for key, value in arguments.items()}
    return named


def weight_argument(step: Any) -> str:
    """Give the name under which a model's `fit` takes weights."""
    if hasattr(step, "steps"):
        name, last = step.steps[-1]
        return join(name, weight_argument(last))
    parameters = inspect.signature(step.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        wrapped = (own_params(step).get(name) for name in ("regressor", "estimator"))
        return next(
            (weight_argument(each) for each in wrapped if is_estimator(each)), "sample_weight"
        )
    raise InputError(
        f"The rows have weights, but {type(step).__name__}.fit takes no sample_weight. "
        "Choose a model that does, or leave the weights out."
    )
