"""Rules for metrics and for an estimator's own score."""

from collections import Counter
from numbers import Real
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Operation
from cvaudit_rules import anatomy, cross_validation, fitting
from cvaudit_rules.fitting import Fit
from cvaudit_rules.reductions import results_of
from cvaudit_rules.rehearsal import calls_back, muted, rehearse

_CURVES = {"roc_curve", "precision_recall_curve", "det_curve", "confusion_matrix_at_thresholds"}
_TRUTHS = ("y_true", "labels_true", "y1", "x1")
_GUESSES = ("y_pred", "y_score", "y_proba", "y_prob", "probas_pred", "labels_pred", "y2", "x2")
_PLAIN_PREDICTORS = {"sklearn", "imblearn", "xgboost", "lightgbm", "catboost", "cvaudit"}
_MOST_REPREDICTIONS = 12
_MOST_REPREDICTED_ROWS = 50_000


def called(op: Operation) -> bool:
    """Follow a function of labels and predictions, in either order."""
    truth, guess = op.arg(0, *_TRUTHS), op.arg(1, *_GUESSES)
    first, second = op.data(truth), op.data(guess)
    if first is not None and first.whole.predictions:
        if second is not None and second.whole.predictions:
            return True
        truth, guess = guess, truth
    is_number = isinstance(op.result, Real)
    made = trace.score(
        op,
        truth,
        guess,
        metric=op.name,
        options={key: value for key, value in op.keywords.items() if key not in _TRUTHS + _GUESSES},
        values=[float(op.result)] if is_number else [],
        candidates=len(op.result[0]) if op.name in _CURVES else 1,
    )
    if made is None:
        return False
    return all(op.give(trace.value_of(made), part) for part in results_of(op))


def own_score(op: Operation, estimator: Any, made: Fit | None) -> bool:
    return of_estimator(op, estimator, made, op.arg(0, "X"), op.arg(1, "y"), None)


def scorer_called(op: Operation) -> bool:
    estimator = op.arg(0, "estimator")
    made = fitting.fit_of(op, estimator)
    return of_estimator(op, estimator, made, op.arg(1, "X"), op.arg(2, "y_true"), op.receiver)


def of_estimator(
    op: Operation, estimator: Any, made: Fit | None, X: Any, y: Any, scoring: Any
) -> bool:
    """Follow a call that predicts and scores in one."""
    features = op.features(X)
    made = made or fitting.unseen(op, anatomy.name_of(estimator))
    if features is None or features.rows is None or made.model is None or y is None:
        return True
    metric, options = cross_validation.metric_of(scoring, estimator)
    guess = _predictions(op, estimator, X) if metric == "r2_score" else None
    stand_in = np.empty((len(features.rows), 0)) if guess is None else guess
    op.give(fitting.predicted(op, made, features), stand_in)
    values = [float(op.result)] if isinstance(op.result, Real) else []
    score = trace.score(op, y, stand_in, metric=metric, options=options, values=values)
    if score is not None and guess is None:
        score.guess, score.guess_digest = None, hash((made.model.settings, *values))
    return op.give(trace.value_of(score))


def _predictions(op: Operation, estimator: Any, X: Any) -> Any:
    """Predict once more, as an interval for R² needs each row. The user's code is never rerun."""
    counts = op.tracer.notes.setdefault("repredictions", Counter())
    counts[op.site] += 1
    is_cheap = (
        counts[op.site] <= _MOST_REPREDICTIONS and trace.shape_of(X)[0] <= _MOST_REPREDICTED_ROWS
    )
    if not is_cheap or not _is_repeatable(vars(estimator).get("best_estimator_", estimator)):
        return None
    with muted():
        return rehearse(estimator.predict, X)


def _is_repeatable(estimator: Any) -> bool:
    """Whether predicting runs none of the user's code, draws nothing and changes nothing."""
    if trace.library_of(type(estimator).__module__) not in _PLAIN_PREDICTORS:
        return False
    settings = [(key.rpartition("__")[2], value) for key, value in estimator.get_params().items()]
    return not any(
        calls_back(value)
        or (name == "copy" and value is False)
        or (name in ("verbose", "sample_posterior") and isinstance(value, int) and value > 0)
        for name, value in settings
    )
