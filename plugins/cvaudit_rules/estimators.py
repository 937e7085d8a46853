"""Rules for anything that has `fit`, whichever library or user wrote it."""

from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import anatomy, files, fitting, metrics, parameters, samplers, splitters
from cvaudit_rules.estimator_parts import follow_attribute
from cvaudit_rules.estimator_training import features_given, fit, labels_given
from cvaudit_rules.fitting import Fit
from cvaudit_rules.reductions import results_of

_FITS = {"fit", "partial_fit", "fit_transform", "fit_predict"}
_PREDICTS = {"predict", "predict_proba", "predict_log_proba", "decision_function", "fit_predict"}
_PREDICTS |= {"score_samples", "inplace_predict"}
_STAGED = {"staged_predict", "staged_predict_proba", "staged_decision_function"}
_TRANSFORMS = {"transform", "fit_transform", "inverse_transform", "apply", "kneighbors"}


def before(op: Operation) -> None:
    estimator = op.receiver
    if op.kind != "call" or not anatomy.is_estimator(estimator) or anatomy.is_users(estimator):
        return
    op.opaque = op.concerned = True
    has_splits = anatomy.is_search(estimator) or anatomy.tunes_itself(estimator)
    if op.name in _FITS and has_splits and anatomy.prefitted_in(estimator) is None:
        inner = vars(estimator).get("estimator", estimator)
        op.memo = splitters.splits_of(op, estimator.cv, inner, features_given(op), labels_given(op))


def after(op: Operation) -> bool:
    estimator = op.receiver
    parameters.note(op)
    if not anatomy.is_estimator(estimator):
        return _of_other(op)
    if op.kind in ("attribute", "subscript"):
        return follow_attribute(op)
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
    if op.name in files.MODEL_METHODS:
        return files.of_model(op)
    return op.name in _FITS or follow_attribute(op)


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
    given = (each.chosen_by for each in fits)
    return replace(fits[-1], learned=fits[-1].learned | earlier, chosen_by=applied.union(*given))


def _apply(op: Operation, estimator: Any) -> bool:
    X, made = features_given(op), _fit_of(op, estimator)
    data = op.features(X)
    is_prediction = op.name in _PREDICTS | _STAGED and not op.keywords.get("pred_leaf")
    if made is None and is_prediction:
        made = fitting.unseen(op, anatomy.name_of(estimator))
    elif made is None and (chosen_by := parameters.learned_in(op, estimator)):
        # With its vocabulary given, a vectorizer needs no fit.
        made = Fit(None, chosen_by=chosen_by)
    # A scaler that is given the table on its side scales each row by itself.
    is_sideways = data is not None and data.axis == 1 and anatomy.works_by_column(estimator)
    if made is None or data is None or is_sideways:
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
        return all(op.give(shaped.but(detail=trace.POINTERS), part) for part in results_of(op))
    return op.give(shaped)


def transformed(op: Operation, estimator: Any, made: Fit, data: Data) -> Data:
    data = fitting.as_input(op, data, made) if made.learned or made.used or made.chosen_by else data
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


def _of_other(op: Operation) -> bool:
    """Follow an operation on something that is no estimator: the user's own code, or a scorer."""
    if op.kind == "call" and op.name == "__call__" and "Scorer" in type(op.receiver).__name__:
        return metrics.scorer_called(op)
    return False


def _of_users(op: Operation) -> bool:
    """The insides of the user's own estimator were watched. Only a model's role is added."""
    estimator = op.receiver
    if op.name == "fit" and len(op.values) > 2 and anatomy.is_model(estimator, has_labels=True):
        features, labels = op.features(features_given(op)), op.table(labels_given(op))
        if features is not None and labels is not None and features.rows is not None:
            model = fitting.new_model(
                op, type(estimator).__name__, features, labels, labels_given(op)
            )
            model.settings = anatomy.settings_of(estimator)
            op.give(Data(detail=Fit(model.rows, model=model)), estimator)
        return True
    made = fitting.fit_of(op, estimator)
    if op.name in _PREDICTS and made is not None and trace.shape_of(op.result):
        own = op.tag(op.result)
        is_wrapper = own is not None and any(
            not each.model.is_by_hand for each in own.whole.predictions
        )
        return is_wrapper or op.give(fitting.predicted(op, made, op.features(features_given(op))))
    if op.name == "score" and made is not None and not trace.scores_in(op.tag(op.result)):
        return metrics.own_score(op, estimator, made)
    op.library = ""
    return False


RULES = Rules(after, before)
