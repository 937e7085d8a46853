"""Rules for anything that has `fit`, whichever library or user wrote it."""

from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Influence, Operation, Rules
from cvaudit_rules import anatomy, cross_validation, files, fitting, metrics, samplers
from cvaudit_rules.fitting import Fit

_FITS = {"fit", "partial_fit", "fit_transform", "fit_predict"}
_PREDICTS = {"predict", "predict_proba", "predict_log_proba", "decision_function", "fit_predict"}
_PREDICTS |= {"score_samples", "inplace_predict"}
_STAGED = {"staged_predict", "staged_predict_proba", "staged_decision_function"}
_TRANSFORMS = {"transform", "fit_transform", "inverse_transform", "apply", "kneighbors"}
_LAYOUT = {"classes_", "n_features_in_", "feature_names_in_", "categories_", "get_params"}
_LAYOUT |= {"set_params", "set_output", "n_iter_", "feature_name_", "feature_names"}
_BY_ROW = {"labels_", "embedding_", "negative_outlier_factor_", "x_scores_"}
_RESULTS = {"best_score_", "cv_results_", "best_score", "evals_result", "evals_result_"}


def before(op: Operation) -> None:
    estimator = op.receiver
    if op.kind != "call" or not anatomy.is_estimator(estimator) or anatomy.is_users(estimator):
        return
    op.opaque = op.concerned = True
    if (
        op.name == "fit"
        and anatomy.is_search(estimator)
        and anatomy.prefitted_in(estimator) is None
    ):
        inner = vars(estimator).get("estimator")
        op.memo = cross_validation.splits_of(op, estimator.cv, inner, _features(op), _labels(op))


def after(op: Operation) -> bool:
    estimator = op.receiver
    if not anatomy.is_estimator(estimator):
        return _of_part(op)
    if op.kind in ("attribute", "subscript"):
        return _attribute(op)
    if op.kind != "call":
        return False
    if op.name == "fit_resample":
        return samplers.follow(op)
    if anatomy.is_users(estimator):
        return _of_users(op)
    if op.name in _FITS and (op.args or op.keywords):
        fit(op, estimator)
    if op.name == "score":
        return metrics.own_score(op, estimator, _fit_of(op, estimator))
    if op.name in _PREDICTS | _TRANSFORMS | _STAGED:
        return _apply(op, estimator)
    if op.name in ("save_model", "load_model"):
        return _saved(op)
    return op.name in _FITS or _attribute(op)


def fit(op: Operation, estimator: Any) -> None:
    X, y = _features(op), _labels(op)
    features, labels = op.table(X), op.table(y)
    if features is None or features.rows is None:
        op.tracer.tags.forget(estimator)
        return
    trace.settle(op, X, features)
    lists = [each for each in anatomy.column_lists_of(estimator) if not callable(each)]
    made = Fit(
        features.rows,
        used=anatomy.columns_used(estimator, X),
        chosen_by=trace.selecting(op.influences(*lists), op.site),
    )
    if made.used is not None or made.chosen_by:
        is_stacked = bool(features.whole.predictions)
        features = features if is_stacked else fitting.as_input(op, features, made)
    model = fitting.new_model(op, anatomy.name_of(estimator), features, labels, y)
    earlier = fitting.fit_of(op, estimator)
    if earlier is not None and _continues(op, estimator):
        fitting.carry_on(model, earlier)
    made = replace(made, rows=model.rows, learned=_learned(op, estimator, model, labels))

    kept = fitting.fit_of(op, anatomy.prefitted_in(estimator))
    if kept is not None:
        step = op.step("model", type(estimator).__name__, model.rows)
        after = [Influence(step, model.label, "value", op.site)]
        is_frozen = type(estimator).__name__ == "FrozenEstimator"
        is_selector = hasattr(type(estimator), "get_support")
        made = kept if is_frozen or is_selector else replace(kept, after=kept.after.union(after))
    elif anatomy.is_model(estimator, has_labels=labels is not None):
        cross_validation.describe(model, estimator)
        made = replace(made, model=model)
        if anatomy.is_search(estimator):
            made = replace(made, search=cross_validation.searched(op, estimator, model))
        made = fitting.stop_early(op, made, *_watched(op, estimator))
    op.give(fitting.fitted(op, made), estimator)
    # A pipeline fits its steps in place, and the user may hold them by name.
    for step in anatomy.steps_of(estimator) or () if "steps" in vars(estimator) else ():
        op.give(_part(op, made, step), step)


def _features(op: Operation) -> Any:
    return op.arg(0, "X", "x", "raw_documents", "data", "y")


def _labels(op: Operation) -> Any:
    return op.arg(1, "y", "Y", "label") if op.args or "X" in op.keywords else None


def _learned(
    op: Operation, estimator: Any, model: trace.Model, labels: Any
) -> frozenset[Influence]:
    assert model.rows is not None
    found = set()
    for each in anatomy.learners_of(estimator, has_labels=labels is not None):
        read = model.label if each.is_supervised else frozenset()
        if each.mixes_columns and anatomy.steps_of(estimator) is None:
            read |= (
                trace.exact(model.features.whole.origins)
                if len(model.features.columns) <= trace.WIDE
                else set()
            )
        found.add(Influence(op.step(each.kind, each.name, model.rows), read))
    return frozenset(found)


def _continues(op: Operation, estimator: Any) -> bool:
    grows = "n_estimators" in vars(estimator) or "max_leaf_nodes" in vars(estimator)
    is_warm = vars(estimator).get("warm_start") is True and grows
    continued = op.arg(None, "xgb_model", "init_model") is not None
    return op.name == "partial_fit" or is_warm or continued


def _watched(op: Operation, estimator: Any) -> tuple[list[tuple[Data | None, Any]], bool]:
    """Give the rows that training was scored on, and whether they stopped it."""
    pairs = op.keywords.get("eval_set") or []
    pairs = [pairs] if isinstance(pairs, tuple) and trace.is_array(pairs[0]) else list(pairs)
    if (X := op.arg(None, "X_val", "eval_X")) is not None:
        y = op.arg(None, "y_val", "eval_y")
        pairs += list(zip(X, y, strict=True)) if isinstance(X, tuple) else [(X, y)]
    if not pairs:
        return [], False
    state = {**vars(estimator), **vars(estimator).get("_other_params", {}), **op.keywords}
    stops = stops_early(state) or bool(state.get("do_early_stopping_")) or op.library == "catboost"
    pairs = pairs[-1:] if op.library == "xgboost" else pairs
    return [(op.table(pair[0]), pair[1]) for pair in pairs if isinstance(pair, tuple | list)], stops


def stops_early(options: dict[str, Any]) -> bool:
    rounds = ("early_stopping_rounds", "early_stopping_round")
    callbacks = (type(callback).__name__ for callback in options.get("callbacks") or ())
    return any(options.get(name) for name in rounds) or any("EarlyStop" in n for n in callbacks)


def _fit_of(op: Operation, estimator: Any) -> Fit | None:
    """Give an estimator's fit. One that was put together from fitted parts has theirs."""
    if (own := fitting.fit_of(op, estimator)) is not None:
        return own
    parts = anatomy.steps_of(estimator) or [anatomy.prefitted_in(estimator)]
    fits = [each for part in parts if part is not None and (each := _fit_of(op, part))]
    if not fits:
        return None
    earlier = frozenset().union(*(each.learned for each in fits[:-1]))
    applied = trace.Lineage(influences=earlier).applied(op.site).influences
    return replace(fits[-1], learned=fits[-1].learned | earlier, chosen_by=applied)


def _apply(op: Operation, estimator: Any) -> bool:
    X, made = _features(op), _fit_of(op, estimator)
    data = op.table(X)
    is_prediction = op.name in _PREDICTS | _STAGED and not op.keywords.get("pred_leaf")
    if made is None and is_prediction:
        made = fitting.unseen(op, anatomy.name_of(estimator))
    if made is None or data is None:
        return op.give(data and trace.within_rows(data))
    if is_prediction and made.model is not None:
        given = fitting.predicted(op, made, data)
        if op.name in _STAGED:
            op.tracer.handed_out.append(given.but(detail=trace.YIELDS))
            return True
        return op.give(given)
    if op.name == "inverse_transform" and data.whole.predictions:
        return op.give(data)
    shaped = transformed(op, estimator, made, data)
    if op.name == "kneighbors":
        parts = op.result if isinstance(op.result, tuple) else (op.result,)
        return all(op.give(shaped.but(detail=trace.POINTERS), part) for part in parts)
    return op.give(shaped)


def transformed(op: Operation, estimator: Any, made: Fit, data: Data) -> Data:
    data = fitting.as_input(op, data, made) if made.learned or made.used else data
    width = trace.width_of(op.result)
    is_selector = hasattr(type(estimator), "get_support")
    if is_selector and len(data.columns) == len(kept := estimator.get_support()):
        data = data.but(columns=tuple(np.array([*data.columns, None], object)[:-1][kept]))
    elif width != len(data.columns) or not anatomy.works_by_column(estimator):
        data = trace.within_rows(data) if width > 1 or len(data.columns) > 1 else data
    learned = made.learned or fitting.fitted(op, made).influences
    selections = {each for each in learned if is_selector or each.step.kind == "selector"}
    values = trace.Lineage(influences=learned - selections).applied(op.site).influences
    shared = data.shared | trace.selecting(selections, op.site)
    return data.influenced(values).but(names=None, shared=shared, detail=None)


def _attribute(op: Operation) -> bool:
    """Follow what is read from a fitted estimator."""
    data, result = op.tag(op.receiver), op.result
    if data is None or not isinstance(made := data.detail, Fit):
        return not op.library or op.kind != "call"
    if op.name in _LAYOUT or result is op.receiver or anatomy.is_users(op.receiver):
        return True
    if op.name in _RESULTS and made.search is not None:
        made.search.is_reported = True
        is_best = op.name.startswith("best")
        return (
            op.give(trace.value_of(made.search))
            if not is_best or isinstance(result, float)
            else True
        )
    if anatomy.is_estimator(result) or type(result).__name__ == "Booster":
        return (
            op.give(_part(op, made, result))
            if op.tag(result) is None or op.kind != "subscript"
            else True
        )
    if op.name in ("named_steps", "named_transformers_", "steps", "estimators_"):
        inner = result.values() if isinstance(result, dict) else np.ravel(np.array(result, object))
        return all(
            op.give(_part(op, made, each), each) for each in filter(anatomy.is_estimator, inner)
        )
    if op.name in _BY_ROW and trace.shape_of(result)[:1] == (len(made.rows),):
        applied = data.whole.applied(op.site)
        return op.give(Data(rows=made.rows, columns=(applied,)))
    if op.name == "get_feature_names_out":
        return op.give(trace.statistic(i for i in made.learned if i.step.kind == "selector"))
    is_learned = op.name.endswith("_") or op.kind == "call"
    return op.give(trace.statistic(data.influences)) if is_learned else True


def _part(op: Operation, whole: Fit, part: Any) -> Data:
    """Describe a step, or a stretch of steps, of a fitted estimator."""
    names = {type(leaf).__name__ for leaf in anatomy.leaves_of(part)}
    learned = frozenset(each for each in whole.learned if each.step.name in names)
    predicts = type(part).__name__ == "Booster" or anatomy.is_model(part, has_labels=True)
    is_whole = anatomy.steps_of(part) is not None and predicts
    own = replace(whole, learned=learned, model=whole.model if predicts else None)
    return fitting.fitted(op, own if is_whole else replace(own, used=None))


def _of_part(op: Operation) -> bool:
    """Follow an operation on something that is no estimator: the user's own code, or a scorer."""
    if op.kind == "call" and op.name == "__call__" and "Scorer" in type(op.receiver).__name__:
        return metrics.scorer_called(op)
    return False


def _of_users(op: Operation) -> bool:
    """The insides of the user's own estimator were watched. Only a model's role is added."""
    estimator = op.receiver
    if op.name == "fit" and len(op.values) > 2 and anatomy.is_model(estimator, has_labels=True):
        features, labels = op.table(_features(op)), op.table(_labels(op))
        if features is not None and labels is not None and features.rows is not None:
            model = fitting.new_model(op, type(estimator).__name__, features, labels, _labels(op))
            model.settings = anatomy.settings_of(estimator)
            op.give(Data(detail=Fit(model.rows, model=model)), estimator)
        return True
    made = fitting.fit_of(op, estimator)
    if op.name in _PREDICTS and made is not None and trace.shape_of(op.result):
        own = op.tag(op.result)
        is_wrapper = own is not None and any(
            not each.model.is_by_hand for each in own.whole.predictions
        )
        return is_wrapper or op.give(fitting.predicted(op, made, op.table(_features(op))))
    if op.name == "score" and made is not None and not trace.scores_in(op.tag(op.result)):
        return metrics.own_score(op, estimator, made)
    op.library = ""
    return False


def _saved(op: Operation) -> bool:
    if op.name == "save_model":
        return files.save(op, op.arg(0, "fname", "filename"), op.receiver)
    return files.load(op, op.arg(0, "fname"), op.receiver)


RULES = Rules(after, before)
