"""Expand a grid into candidates, each a complete unfitted estimator."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from cvaudit.engine.anatomy import is_estimator, library_of, private_copy, seed_parts
from cvaudit.errors import InputError
from cvaudit.wording import option, suggestion

MOST_CANDIDATES = 100_000
# Each score is held with its two timings, so this is 2.4 GB.
MOST_SCORES = 100_000_000
_SCALARS = (str, bytes, bool, int, float, np.generic, type(None))


@dataclass(frozen=True, eq=False)
class Candidate:
    """`params` holds the caller's own objects; `estimator` is a seeded copy built from them."""

    params: dict[str, Any]
    estimator: Any
    seeds: dict[str, str]

    def spoken(self) -> dict[str, str]:
        return {name: spoken_value(value) for name, value in self.params.items()}

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.spoken().items())


def spoken_value(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(str(value).split()))


def value_key(value: Any) -> Hashable:
    """Give a key that is equal only for values that are surely the same."""
    kind: Any = type(value)
    if isinstance(value, _SCALARS):
        return kind, value
    if isinstance(value, tuple | list):
        return kind, tuple(map(value_key, value))
    return id(value)


def expand_grid(grid: Any) -> list[dict[str, Any]]:
    """Give a grid's settings in ParameterGrid order, with the names in the order written."""
    if grid is None:
        return [{}]
    try:
        settings = grid if isinstance(grid, ParameterGrid) else ParameterGrid(grid)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{option('param_grid')} is not a grid: {error} Pass a dict from names to lists of "
            "values, such as {'C': [0.1, 1]}, or a list of such dicts."
        ) from None
    require_few_candidates(grid_size(settings))
    names = dict.fromkeys(name for part in settings.param_grid for name in part)
    return [{name: each[name] for name in names if name in each} for each in settings] or [{}]


def grid_size(grid: ParameterGrid) -> int:
    # `len` overflows on the largest.
    return sum(math.prod(map(len, part.values())) for part in grid.param_grid)


def require_few_candidates(count: int) -> None:
    if count > MOST_CANDIDATES:
        raise InputError(
            f"The search has {count:,} candidates, over the limit of {MOST_CANDIDATES:,}. "
            "Use fewer values, or draw fewer at random with n_iter."
        )


def require_few_scores(n_candidates: int, n_splits: int) -> None:
    if n_candidates * n_splits > MOST_SCORES:
        raise InputError(
            f"{n_candidates:,} candidates on {n_splits:,} splits pass the limit of "
            f"{MOST_SCORES:,} for their product. Use fewer candidates, or fewer splits."
        )


def build_candidates(
    estimator: Any, settings: Iterable[Mapping[str, Any]], seed: int
) -> list[Candidate]:
    if not is_estimator(estimator):
        got = f"the class {estimator.__name__}" if isinstance(estimator, type) else "an object"
        if not isinstance(estimator, type):
            got += f" of type {type(estimator).__name__}, which has no fit method"
        raise InputError(
            f"The estimator is {got}. Pass a scikit-learn compatible instance, such as "
            "LogisticRegression()."
        )
    candidates = []
    for params in settings:
        concrete = private_copy(estimator)
        # A step is swapped in before its own parameters are set.
        for depth in sorted({name.count("__") for name in params}):
            level = {name: value for name, value in params.items() if name.count("__") == depth}
            _require_known(concrete, level)
            concrete.set_params(**{name: private_copy(value) for name, value in level.items()})
        candidates.append(Candidate(dict(params), concrete, seed_parts(concrete, seed)))
    return candidates


def _require_known(estimator: Any, names: Iterable[str]) -> None:
    kind = type(estimator).__name__
    if not hasattr(estimator, "set_params"):
        raise InputError(
            f"{kind} has no set_params, so it cannot be tuned. Derive it from "
            "sklearn.base.BaseEstimator."
        )
    known = estimator.get_params(deep=True)
    for name in names:
        path, _, leaf = name.rpartition("__")
        if name in known or _takes_as_keyword(known.get(path) if path else estimator, leaf):
            continue
        same_leaf = [other for other in known if other.endswith(f"__{leaf}")]
        hint = f"Did you mean {same_leaf[0]!r}?" if len(same_leaf) == 1 else suggestion(name, known)
        raise InputError(f"{kind} has no parameter {name!r}. {hint}")


def _takes_as_keyword(owner: Any, name: str) -> bool:
    """Boosting libraries take native options that get_params leaves out, and any typo too."""
    if library_of(owner) == "lightgbm":
        from lightgbm.basic import _ConfigAliases

        return any(name in names for names in _ConfigAliases._get_all_param_aliases().values())
    if library_of(owner) == "xgboost":
        native = "eta lambda alpha min_split_loss rate_drop skip_drop one_drop sample_type "
        native += "normalize_type updater top_k feature_selector huber_slope quantile_alpha "
        return name in (native + "tweedie_variance_power seed").split()
    return library_of(owner) == "catboost"
