"""Tell what a fitted estimator has learned, from its parts."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from cvaudit import trace
from cvaudit_rules.rehearsal import calls_back

# These are fitted only to learn the table's layout or its set of categories.
_STATELESS = {
    *("Normalizer", "PolynomialFeatures", "FunctionTransformer", "Binarizer", "MissingIndicator"),
    *("HashingVectorizer", "FeatureHasher", "DictVectorizer", "LabelEncoder", "LabelBinarizer"),
    *("MultiLabelBinarizer", "OneHotEncoder", "OrdinalEncoder", "BinaryEncoder", "BaseNEncoder"),
    *("HashingEncoder", "GaussianRandomProjection", "SparseRandomProjection", "RBFSampler"),
    *("AdditiveChi2Sampler", "SkewedChi2Sampler", "PolynomialCountSketch"),
}
_BY_COLUMN = re.compile("Scaler|Imputer|PowerTransformer|QuantileTransformer|Encoder|Discretizer")
_BY_COLUMN_NAMES = {"FunctionTransformer", "Binarizer", "Winsorizer"}
_SUPERVISED = re.compile("Target|WOE|CatBoostEnc|JamesStein|MEstimate|LeaveOneOut|GLMM|PLS|CCA")
_LAYOUT = {"n_features_in_", "feature_names_in_", "is_fitted_", "fitted_", "_is_fitted"}
_SELF_TUNING = re.compile(r"(RFE|LogisticRegression|Ridge\w*|\w*(Lasso|Lars|ElasticNet))CV")
_SCALE_FREE = re.compile("Tree|Forest|Boost|XGB|LGBM|Scaler")


class Learner(NamedTuple):
    """A part that learns from the rows that it transforms."""

    name: str
    kind: Literal["transformer", "selector"]
    is_supervised: bool
    mixes_columns: bool


def is_estimator(value: Any) -> bool:
    return not isinstance(value, type) and hasattr(type(value), "fit")


def is_users(estimator: Any) -> bool:
    """Whether the user's own code does the fitting, so that it can be watched."""
    fit = getattr(type(estimator), "fit", None)
    return not trace.library_of(getattr(fit, "__module__", None))


def steps_of(estimator: Any) -> list[Any] | None:
    """Give the fitted steps of a pipeline, a union or a column transformer."""
    state = getattr(estimator, "__dict__", {})
    for name in ("transformers_", "steps", "transformer_list", "transformers"):
        if isinstance(state.get(name), list | tuple):
            return [entry[1] for entry in state[name] if is_estimator(entry[1])]
    return None


def leaves_of(estimator: Any) -> Iterator[Any]:
    steps = steps_of(estimator)
    if steps is None:
        yield estimator
    for step in steps or ():
        yield from leaves_of(step)


def last_of(estimator: Any) -> Any:
    state = getattr(estimator, "__dict__", {})
    steps = steps_of(estimator) if "steps" in state else None
    return last_of(steps[-1]) if steps else estimator


def learners_of(estimator: Any, *, has_labels: bool) -> list[Learner]:
    found = []
    for leaf in leaves_of(estimator):
        name = type(leaf).__name__
        if hasattr(type(leaf), "get_support"):
            found.append(Learner(name, "selector", has_labels, mixes_columns=False))
        elif not _is_stateless(leaf) and not hasattr(type(leaf), "fit_resample"):
            is_supervised = has_labels and _needs_labels(leaf)
            found.append(Learner(name, "transformer", is_supervised, not works_by_column(leaf)))
    return found


def works_by_column(estimator: Any) -> bool:
    if "transformers" in getattr(estimator, "__dict__", {}):
        return False
    names = [type(leaf).__name__ for leaf in leaves_of(estimator)]
    return all(_BY_COLUMN.search(name) or name in _BY_COLUMN_NAMES for name in names)


def is_model(estimator: Any, *, has_labels: bool) -> bool:
    """Whether it predicts a label or finds outliers. A clusterer's labels are only features."""
    last = last_of(estimator)
    if not any(hasattr(type(last), name) for name in ("predict", "predict_proba", "fit_predict")):
        return False
    return has_labels or _tag(last, "estimator_type") == "outlier_detector"


def is_search(estimator: Any) -> bool:
    state = getattr(estimator, "__dict__", {})
    grids = ("param_grid", "param_distributions", "search_spaces", "thresholds")
    return "cv" in state and any(name in state for name in grids)


def tunes_itself(estimator: Any) -> bool:
    """Whether it keeps the scores of a cross-validation of its own, as `LassoCV` does."""
    return bool(_SELF_TUNING.fullmatch(type(estimator).__name__))


def is_tuned(estimator: Any) -> bool:
    return any(
        is_search(leaf) or type(leaf).__name__.endswith("CV") for leaf in leaves_of(estimator)
    )


def is_baseline(estimator: Any) -> bool:
    return type(last_of(estimator)).__name__.startswith("Dummy")


def ignores_scale(estimator: Any) -> bool:
    return bool(_SCALE_FREE.search(type(next(leaves_of(estimator), None)).__name__))


def is_classifier(estimator: Any) -> bool:
    return bool(_tag(estimator, "estimator_type") == "classifier")


def name_of(estimator: Any) -> str:
    inner = getattr(estimator, "__dict__", {}).get("estimator") if is_search(estimator) else None
    return type(last_of(estimator if inner is None else inner)).__name__


def settings_of(value: Any, depth: int = 0) -> str:
    """Spell out an estimator's class and parameters, without what fitting added."""
    if isinstance(value, list | tuple | dict) and len(value) <= 50:
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return ",".join(f"{key}={settings_of(item, depth + 1)}" for key, item in pairs)
    if isinstance(value, str | int | float | np.generic | None):
        return repr(value)
    if not is_estimator(value) or depth > 8:
        return getattr(value, "__name__", type(value).__name__)
    own = {k: v for k, v in getattr(value, "__dict__", {}).items() if "_" not in (k[0], k[-1])}
    return f"{type(value).__name__}({settings_of(dict(list(own.items())[:50]), depth + 1)})"


def columns_used(estimator: Any, table: Any) -> list[int] | None:
    """Give the positions of the columns that an opening column transformer lets through."""
    state = getattr(estimator, "__dict__", {})
    if is_search(estimator):
        return columns_used(state.get("estimator"), table)
    if "steps" in state:
        return columns_used(state["steps"][0][1], table)
    if "transformers" not in state or len(trace.shape_of(table)) != 2:
        return None
    names, every = (
        list(trace.names_of(table) if trace.names_of(table) is not None else ()),
        np.arange(table.shape[1]),
    )
    used: set[int] = set()
    listed: set[int] = set()
    for _, step, columns in state["transformers"]:
        if calls_back(columns):
            return None
        key = columns(table) if callable(columns) else columns
        if isinstance(key, slice) and not isinstance(key.start or key.stop or 0, int):
            return None
        labels = [] if isinstance(key, slice) else np.atleast_1d(key).tolist()
        by_name = all(isinstance(label, str) for label in labels) and not isinstance(key, slice)
        chosen = {names.index(label) for label in labels} if by_name else set(every[labels or key])
        listed |= chosen
        used |= set() if _drops(step) else chosen
    return sorted(used if _drops(state.get("remainder")) else used | (set(every) - listed))


def prefitted_in(estimator: Any) -> Any:
    """Give the fitted model that this one keeps as it is, such as a calibrator's."""
    state = getattr(estimator, "__dict__", {})
    inner = state.get("estimator")
    if type(estimator).__name__ == "FrozenEstimator":
        return inner
    if type(inner).__name__ == "FrozenEstimator":
        return vars(inner)["estimator"]
    is_prefit = state.get("prefit") is True or (isinstance(state.get("cv"), str))
    return inner if is_prefit else None


def _drops(step: Any) -> bool:
    return isinstance(step, str) and step == "drop"


def _is_stateless(step: Any) -> bool:
    name, state = type(step).__name__, getattr(step, "__dict__", {})
    if name in _STATELESS:
        return not (state.get("min_frequency") or state.get("max_categories"))
    if name == "SimpleImputer":
        return bool(state.get("strategy") == "constant")
    if name == "SplineTransformer":
        return not isinstance(state.get("knots"), str)
    if name.endswith("CountVectorizer"):
        return state.get("vocabulary") is not None
    if name == "TfidfTransformer":
        return not state.get("use_idf")
    if name == "StandardScaler":
        return not (state.get("with_mean") or state.get("with_std"))
    learned = [value for key, value in state.items() if key.endswith("_") and key not in _LAYOUT]
    return is_users(step) and all(map(_is_names, learned))


def _is_names(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) or type(value).__name__ == "Index"
    return is_list and all(isinstance(item, str) for item in value)


def _needs_labels(step: Any) -> bool:
    name = type(step).__name__
    if trace.library_of(type(step).__module__) == "category_encoders":
        return bool(_SUPERVISED.search(name) or "Quantile" in name or "Summary" in name)
    return bool(_SUPERVISED.search(name) or _tag(step, "target_tags", "required"))


def _tag(estimator: Any, *names: str) -> Any:
    try:
        value = estimator.__sklearn_tags__()
    except (AttributeError, TypeError):
        return None
    for name in names:
        value = getattr(value, name)
    return value
