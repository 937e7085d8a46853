"""Turn the `scoring` option into a Scorer, and refuse one that does not suit the data."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from cvaudit.engine.anatomy import is_estimator, last_step, library_of
from cvaudit.engine.formulas import FORMULAS, ROW_FORMULAS
from cvaudit.engine.metrics import FACTS, Facts
from cvaudit.engine.scoring import Scorer
from cvaudit.errors import InputError
from cvaudit.records import Metric
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import listed, option, suggestion

# scikit-learn has no public way to open a scorer; tests hold these attributes in place.
_MADE_SCORER = type(make_scorer(len))
_SHORT_NAMES = {
    "auc": "roc_auc",
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "mape": "neg_mean_absolute_percentage_error",
}


def stated_pos_label(scoring: Any) -> Any:
    """Give the positive class that a scorer was made with, if any."""
    return scoring._kwargs.get("pos_label") if isinstance(scoring, _MADE_SCORER) else None


def build_scorer(scoring: Any, estimators: list[Any], data: Dataset, *, pos_label: Any) -> Scorer:
    """Build the scorer for these candidates. `pos_label` is the user's choice, if any."""
    if scoring is None:
        usual = all(map(_has_the_usual_score, estimators))
        scoring = _own_score if not usual else "r2" if data.classes is None else "accuracy"
    if isinstance(scoring, str):
        scorer = _opened(_named(scoring), scoring, data, pos_label)
    elif type(scoring) is _MADE_SCORER and type(scoring._score_func).__name__ == "function":
        scorer = _opened(scoring, scoring._score_func.__name__, data, pos_label)
    elif not callable(scoring):
        raise InputError(
            f"{option('scoring')} is a {type(scoring).__name__}. Pass one scorer: a name such as "
            "'accuracy', or a function of (estimator, X, y)."
        )
    elif _is_metric_function(scoring):
        raise InputError(
            f"{option('scoring')} is a metric of (y_true, y_pred), not a scorer of "
            "(estimator, X, y). Wrap it in sklearn.metrics.make_scorer."
        )
    else:
        name = getattr(scoring, "__name__", "score").strip("_<>").replace("lambda", "score")
        negated = getattr(scoring, "_sign", 1) < 0
        metric = Metric(name=name, label=name.replace("_", " "), negated=negated)
        scorer = Scorer(metric=metric, function=scoring)

    if scorer.methods and not any(may_have(each, scorer.methods) for each in estimators):
        raise InputError(
            f"{scorer.metric.label} needs {' or '.join(scorer.methods)}, which "
            f"{type(last_step(estimators[0])).__name__} does not have. Choose another "
            f"{option('scoring')}, or a model that has it."
        )
    if data.weights is not None and not _accepts(scorer.function, "sample_weight"):
        raise InputError(
            f"The rows have weights, but the scorer {scorer.metric.name} takes no sample_weight. "
            "Add that argument to it, or choose another scorer."
        )
    return scorer


def may_have(estimator: Any, methods: tuple[str, ...]) -> bool:
    """Whether an estimator has one of these methods, or like a stack gains them when fitted."""
    last = last_step(estimator)
    gains_them = not hasattr(last, "predict")
    return any(hasattr(type(last) if gains_them else estimator, method) for method in methods)


def _named(name: str) -> Any:
    names = get_scorer_names()
    if name in names:
        return get_scorer(name)
    meant = _SHORT_NAMES.get(name.lower(), f"neg_{name}")
    hint = f"Did you mean {meant!r}?" if meant in names else suggestion(name, names)
    raise InputError(f"There is no scorer named {name!r}. {hint}")


def _opened(made: Any, name: str, data: Dataset, pos_label: Any) -> Scorer:
    function, kwargs, sign = made._score_func, dict(made._kwargs), made._sign
    methods = made._response_method
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    facts = FACTS.get(function.__name__) if function.__module__.startswith("sklearn.") else None
    if facts is None or "labels" in kwargs:
        metric = Metric(name=name, label=name.replace("_", " ").strip("<>"), negated=sign < 0)
        return Scorer(metric=metric, function=function, kwargs=kwargs, sign=sign, methods=methods)

    if facts.is_loss != (sign < 0):
        raise InputError(
            f"The scorer takes {'higher' if facts.is_loss else 'lower'} {facts.label} for better, "
            f"which would pick the worst model. Make it with greater_is_better={not facts.is_loss}."
        )
    kwargs.pop("pos_label", None)
    if kwargs.get("average") == "binary":
        del kwargs["average"]
    n_classes = 0 if data.classes is None else len(data.classes)
    averaged = "average" in kwargs or "multi_class" in kwargs
    _require_fit(facts, name, data, averaged=averaged, pos_label=pos_label)

    plain = not kwargs
    formula = " ".join([function.__name__, *map(str, kwargs.values())])
    is_binary_curve = function.__name__ == "average_precision_score"
    has_formula = formula in ROW_FORMULAS | FORMULAS and not (is_binary_curve and n_classes > 2)
    qualifiers = [str(kwargs[key]) for key in ("multi_class", "average") if key in kwargs]
    lowest, highest = facts.lowest, facts.highest
    if function.__name__ == "brier_score_loss" and (n_classes > 2 or not plain):
        highest = 2
    if sign < 0:
        lowest, highest = (None if end is None else 0.0 - end for end in (highest, lowest))
    if n_classes > 2 and methods != ("predict",) and _accepts(function, "labels", or_any=False):
        kwargs["labels"] = np.arange(n_classes)
    binary_only = facts.needs == "positive" and not averaged
    return Scorer(
        metric=Metric(
            name=name,
            label=facts.label + (f" ({', '.join(qualifiers)})" if qualifiers else ""),
            family=facts.family if plain else "other",
            negated=sign < 0,
            lowest=lowest,
            highest=highest,
        ),
        function=function,
        kwargs=kwargs,
        sign=sign,
        methods=methods,
        numbered=facts.of == "classes",
        formula=formula if has_formula else "",
        needs_every_class=binary_only
        or facts.needs == "every class"
        or (facts.family == "balanced-accuracy" and n_classes == 2),
        fewest_rows=2 if facts.needs or facts.family == "balanced-accuracy" else 1,
    )


def _require_fit(facts: Facts, name: str, data: Dataset, *, averaged: bool, pos_label: Any) -> None:
    if data.classes is None:
        if facts.of == "classes":
            raise InputError(
                f"{facts.label} scores classes, but the model is a regressor. Choose a scorer "
                f"such as {option('scoring', 'r2')}, or use a classifier."
            )
        return
    labels = sorted(data.classes.tolist())
    if facts.of == "numbers" and data.classes.dtype.kind not in "iufb":
        raise InputError(
            f"{facts.label} scores numbers, but the classes are {listed(map(repr, labels))}. "
            f"Choose a scorer such as {option('scoring', 'accuracy')}."
        )
    if averaged or facts.needs not in ("positive", "every class"):
        return
    if len(labels) > 2 and facts.label != "average precision":
        averages = [each for each in (f"{name}_macro", f"{name}_ovr") if each in get_scorer_names()]
        raise InputError(
            f"{facts.label} is for two classes, but the target has {len(labels)}. "
            f"Choose a scorer such as {option('scoring', (averages or ['accuracy'])[0])}."
        )
    is_ambiguous = len(labels) == 2 and labels not in ([0, 1], [-1, 1])
    if facts.needs == "positive" and is_ambiguous and pos_label is None:
        raise InputError(
            f"{facts.label} depends on which of {labels[0]!r} and {labels[1]!r} is the positive "
            f"class. Say which, as in {option('pos_label', labels[1])}."
        )


def _has_the_usual_score(estimator: Any) -> bool:
    """Whether `score` is accuracy or R², or is missing."""
    last = last_step(estimator)
    if library_of(estimator) not in ("sklearn", "imblearn"):
        last = estimator if "score" in vars(type(estimator)) else last
    score = getattr(type(last), "score", None)
    if score in (None, ClassifierMixin.score, RegressorMixin.score):
        return True
    module = getattr(score, "__module__", "")
    if not module.startswith("sklearn.") or "._glm" in module:
        return False
    if getattr(last, "scoring", None) not in (None, "warn"):
        return False
    wrapped = vars(last).get("estimator")
    return _has_the_usual_score(wrapped) if is_estimator(wrapped) else True


def _own_score(estimator: Any, X: Any, y: Any, **weights: Any) -> float:
    return float(estimator.score(X, y, **weights))


def _is_metric_function(scoring: Callable[..., Any]) -> bool:
    try:
        return next(iter(inspect.signature(scoring).parameters), "") in ("y_true", "labels_true")
    except (TypeError, ValueError):
        return False


def _accepts(function: Callable[..., Any], name: str, *, or_any: bool = True) -> bool:
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return name in parameters or (or_any and takes_any)
