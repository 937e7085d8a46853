"""Tell whether shifting or stretching a column can change an estimator's predictions."""

from collections.abc import Sequence
from typing import Any

from cvaudit.engine.anatomy import is_estimator, library_of, own_params

_RESCALERS = {
    "StandardScaler", "MinMaxScaler", "RobustScaler", "QuantileTransformer", "KBinsDiscretizer",
    "SplineTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder",
}  # fmt: skip
_INDIFFERENT = (
    "DecisionTree", "ExtraTree", "RandomForest", "GradientBoosting", "HistGradientBoosting",
    "BalancedRandomForest", "Dummy", "LGBM", "XGB", "CatBoost", "LinearRegression",
    "LinearDiscriminantAnalysis", "GaussianNB",
)  # fmt: skip
# These hand each column on in the units that it came in.
_CARRIERS = {"SimpleImputer", "RandomOverSampler", "RandomUnderSampler"}
_UNIVARIATE = {"SelectKBest", "SelectPercentile", "SelectFpr", "SelectFdr", "SelectFwe"}
_TREES_BY_DEFAULT = ("AdaBoost", "Bagging")
_LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm", "catboost", "cvaudit")


def ignores_scale(*steps: Any) -> bool:
    """Say whether these steps, run in turn, scale every column anew or hand it to trees."""
    for at, step in enumerate(steps):
        if not is_estimator(step):
            if step == "drop":
                return True
            continue
        rest = steps[at + 1 :]
        if hasattr(step, "steps"):
            return ignores_scale(*(inner for _, inner in step.steps), *rest)
        if branches := _branches(step):
            return all(ignores_scale(branch, *rest) for branch in branches)
        if not _carries(step):
            return _settles(step)
    return False


def _branches(step: Any) -> Sequence[Any]:
    params = own_params(step)
    if "transformers" in params:
        return [*(each[1] for each in step.transformers), params.get("remainder", "drop")]
    return [each[1] for each in params.get("transformer_list", ())]


def _carries(step: Any) -> bool:
    name, params = type(step).__name__, own_params(step)
    if name == "FunctionTransformer":
        # cvaudit's own functions only convert types.
        return step.func is None or getattr(step.func, "__module__", "").startswith("cvaudit.")
    if name in _UNIVARIATE:
        return getattr(step.score_func, "__name__", "").startswith(("f_", "r_", "mutual_info"))
    return name in _CARRIERS and params.get("strategy") != "constant"


def _settles(step: Any) -> bool:
    name, params = type(step).__name__, own_params(step)
    if library_of(step) not in _LIBRARIES:
        return False
    if name in _RESCALERS:
        return all(params.get(each, True) for each in ("with_std", "with_scaling"))
    if name.startswith(_INDIFFERENT):
        is_linear = params.get("booster") == "gblinear" or params.get("linear_tree")
        return not (is_linear or params.get("shrinkage")) and params.get("fit_intercept", True)
    held = [params.get("estimator"), params.get("regressor")]
    held += [each[1] for each in params.get("estimators", ())]
    held = [each for each in held if is_estimator(each)]
    if hasattr(step, "get_support") or params.get("passthrough"):
        return False
    return all(map(ignores_scale, held)) if held else name.startswith(_TREES_BY_DEFAULT)
