"""Rules for scikit-learn's closed calls that split, fit and score."""

from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Model, Operation, Prediction, Score, Trial
from cvaudit_rules import anatomy, fitting
from cvaudit_rules.fitting import Fit
from cvaudit_rules.splitters import splits_of

CALLS = {"cross_val_score", "cross_validate", "cross_val_predict", "validation_curve"}
CALLS |= {"learning_curve", "permutation_test_score"}
# Like a search's, their `score` goes by their `scoring`.
_SCORE_AS_TUNED = {"RFECV", "LogisticRegressionCV"}
_MOST_KEPT_ROWS = 50_000_000


def before(op: Operation) -> None:
    op.opaque = op.concerned = True
    op.memo = splits_of(op, op.keywords.get("cv"), op.arg(0, "estimator"), *_data(op))


def refitted(op: Operation, estimator: Any, X: Any, y: Any) -> tuple[Model, Fit] | None:
    """Describe the model that each split fits a copy of, and its inputs."""
    features, labels = op.features(X), op.table(y)
    if features is None or features.rows is None:
        return None
    trace.settle(op, X, features)
    inputs = fitting.inputs_of(op, estimator, X, labels)
    features = fitting.as_input(op, features, inputs)
    model = fitting.new_model(op, anatomy.name_of(estimator), features, labels, y)
    describe(model, estimator)
    _add_frozen_steps(op, estimator, model)
    return model, inputs


def after(op: Operation) -> bool:
    estimator = op.arg(0, "estimator")
    if op.memo is None or (described := refitted(op, estimator, *_data(op))) is None:
        return True
    model, inputs = described
    trials = trials_of(op, model, op.memo)

    if op.name == "cross_val_predict":
        predictions = frozenset(trial.prediction for trial in trials)
        lineage = trace.Lineage(predictions=predictions)
        return op.give(model.features.uniform(lineage).but(shared=frozenset()))
    if op.name == "cross_validate":
        for fitted, trial in zip(op.result.get("estimator", ()), trials, strict=False):
            made = replace(inputs, rows=trial.model.rows, model=trial.model)
            op.give(fitting.fitted(op, made), fitted)
        for key, values in op.result.items():
            if key.startswith("test_"):
                scoring = op.keywords.get("scoring")
                named = scoring.get(key[5:]) if isinstance(scoring, dict) else key[5:]
                named = scoring if key == "test_score" else named
                op.give(trace.value_of(scored(op, trials, estimator, named, values)), values)
        return True
    is_curve = op.name.endswith("curve")
    values = op.result[-1 if op.name == "validation_curve" else 2] if is_curve else op.result
    values = values[0] if op.name == "permutation_test_score" else values
    folds = values if op.name == "cross_val_score" else None
    score = scored(op, trials, estimator, op.keywords.get("scoring"), folds)
    if score is not None and op.name == "validation_curve":
        score.candidates = len(values)
    return op.give(trace.value_of(score), values)


def describe(model: Model, estimator: Any) -> None:
    model.settings = anatomy.settings_of(estimator)
    model.is_baseline |= anatomy.is_baseline(estimator)
    model.is_tuned = anatomy.is_tuned(estimator)
    model.scale_free = anatomy.ignores_scale(estimator)


def searched(op: Operation, search: Any, model: Model) -> Score | None:
    """Record the cross-validation inside a search that was just fitted, and its choice."""
    state = vars(search)
    if op.memo is None:
        return None
    results, best = state.get("cv_results_") or {}, state.get("best_index_")
    scoring, refit = state.get("scoring"), state.get("refit")
    key = refit if isinstance(scoring, dict | list | tuple) and isinstance(refit, str) else "score"
    scoring = scoring if key == "score" else scoring[key] if isinstance(scoring, dict) else key
    names = [f"split{number}_test_{key}" for number in range(len(op.memo))]
    is_known = best is not None and all(name in results for name in names)
    folds = [results[name][best] for name in names] if is_known else None
    trials = trials_of(op, replace(model, is_tuned=False), op.memo)
    made = scored(op, trials, state.get("estimator"), scoring, folds)
    if made is not None:
        made.candidates, made.is_reported = len(results.get("params", "many")), False
        trace.choose(op, [made], "parameters")
    return made


def tuned(op: Operation, estimator: Any, model: Model, splits: list[Any]) -> Score | None:
    """Record the cross-validation inside an estimator such as `RFECV`, and its choice."""
    state = vars(estimator)
    scoring, table = _scoring_of(estimator), None
    if "mse_path_" in state:
        scoring, table = "neg_mean_squared_error", -np.moveaxis(state["mse_path_"], -1, 0)
    elif "scores_" in state:
        table = state["scores_"]
        table = np.mean(list(table.values()), axis=0) if isinstance(table, dict) else table
    elif isinstance(results := state.get("cv_results_"), dict):
        table = np.array([results[f"split{number}_test_score"] for number in range(len(splits))])
    elif scoring is None and state["cv"] is None:
        # RidgeCV leaves one row out at a time. Any splits of its rows show the same leaks.
        scoring = "neg_mean_squared_error"
    table = None if table is None else table.reshape(len(splits), -1)
    folds = None if table is None else table[:, np.nanargmax(table.mean(axis=0))]
    trials = trials_of(op, replace(model, is_tuned=False), splits)
    made = scored(op, trials, state.get("estimator", estimator), scoring, folds)
    if made is not None:
        made.candidates = np.size(state["alphas"]) if table is None else table.shape[1]
        trace.choose(op, [made], "parameters")
    return made


def trials_of(op: Operation, model: Model, splits: list[Any]) -> list[Trial]:
    assert model.rows is not None
    trials = []
    for train, test in splits[: max(2, _MOST_KEPT_ROWS // max(1, len(model.rows)))]:
        rows, truth = model.rows[test], None if model.truth is None else model.truth[test]
        own = replace(model, rows=model.rows[train], truth=None, whole=model)
        features = model.features.but(rows=rows, cut=op.site)
        trials.append(Trial(Prediction(own, op.site, rows, features), rows, truth, model.label))
    return trials


def scored(
    op: Operation, trials: list[Trial], estimator: Any, scoring: Any, folds: Any
) -> Score | None:
    if not trials:
        return None
    values = None if folds is None else [float(value) for value in folds]
    metric, options = metric_of(scoring, estimator)
    return trace.record(
        op,
        np.unique(np.concatenate([trial.rows for trial in trials])),
        trials,
        metric=metric,
        options=options,
        fold_values=values,
        values=[] if values is None else [float(np.mean(values))],
        guess_digest=hash((trials[0].model.settings, *(values or (op.site,)))),
        is_cross_validated=True,
    )


def metric_of(scoring: Any, estimator: Any) -> tuple[str, dict[str, Any]]:
    """Give the name of a scorer's function, and its options. "sign" says that it is negated."""
    from sklearn.metrics import get_scorer, get_scorer_names

    if scoring is None:
        if anatomy.is_search(estimator) or type(estimator).__name__ in _SCORE_AS_TUNED:
            return metric_of(_scoring_of(estimator), vars(estimator).get("estimator"))
        owner = getattr(
            getattr(type(anatomy.last_of(estimator)), "score", None), "__qualname__", ""
        )
        usual = {"ClassifierMixin.score": "accuracy_score", "RegressorMixin.score": "r2_score"}
        is_classifier = anatomy.is_classifier(estimator)
        return usual.get(owner, "accuracy_score" if is_classifier else "score"), {}
    if isinstance(scoring, str):
        if scoring not in get_scorer_names():
            return scoring, {}
        scoring = get_scorer(scoring)
    function = getattr(scoring, "_score_func", scoring)
    options = {**getattr(scoring, "_kwargs", {}), "sign": getattr(scoring, "_sign", 1)}
    return getattr(function, "__name__", "score"), options


def _scoring_of(estimator: Any) -> Any:
    scoring = vars(estimator).get("scoring")
    is_default = scoring is None or scoring == "warn"
    return (
        "accuracy" if is_default and type(estimator).__name__ == "LogisticRegressionCV" else scoring
    )


def _data(op: Operation) -> tuple[Any, Any]:
    return op.arg(1, "X"), op.arg(2, "y")


def _add_frozen_steps(op: Operation, estimator: Any, model: Model) -> None:
    """Cross-validation refits every step but the frozen ones, which keep what they learned."""
    for leaf in anatomy.leaves_of(estimator):
        if type(leaf).__name__ == "FrozenEstimator" and (data := op.tag(vars(leaf)["estimator"])):
            learned: Data = trace.statistic(data.influences)
            model.features = model.features.influenced(learned.whole.applied(op.site).influences)
