"""The built-in tracing rules. A library's are loaded when a run first uses it."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from cvaudit import hookimpl

_MODULES = {
    **dict.fromkeys(["numpy"], "numpy_calls"),
    **dict.fromkeys(["pandas"], "pandas_calls"),
    **dict.fromkeys(["polars"], "polars_frames"),
    **dict.fromkeys(["scipy"], "scipy_calls"),
    **dict.fromkeys(["statsmodels", "patsy"], "statsmodels_calls"),
    **dict.fromkeys(["sklearn", "imblearn"], "sklearn_calls"),
    **dict.fromkeys(["cvaudit"], "own_calls"),
    **dict.fromkeys(["xgboost", "lightgbm"], "boosters"),
    **dict.fromkeys(["optuna", "hyperopt", "skopt"], "optimisers"),
    **dict.fromkeys(["joblib", "pickle", "_pickle", "cloudpickle", "json", "copy"], "files"),
    **dict.fromkeys(["concurrent", "multiprocessing"], "files"),
    **dict.fromkeys(["builtins", "math", "statistics", "random", "collections"], "python_calls"),
    **dict.fromkeys(["heapq", "_heapq", "itertools", "tqdm"], "python_calls"),
}


@hookimpl
def cvaudit_trace(library: str) -> Any:
    # Anything with `fit` is an estimator, whoever wrote it.
    rules = import_module(f"{__name__}.{_MODULES.get(library, 'estimators')}").RULES
    return replace(rules, purity=import_module(f"{__name__}.purity").changed_by)
