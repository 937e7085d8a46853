"""Follow what is read from a fitted estimator: its attributes and its steps."""

from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation
from cvaudit_rules import anatomy, cross_validation, fitting
from cvaudit_rules.fitting import Fit

_LAYOUT = {"classes_", "n_features_in_", "feature_names_in_", "categories_", "get_params"}
_LAYOUT |= {"set_params", "set_output", "n_iter_", "feature_name_", "feature_names"}
_BY_ROW = {"labels_", "embedding_", "negative_outlier_factor_", "x_scores_"}
_RESULTS = {"best_score_", "cv_results_", "best_score", "evals_result", "evals_result_"}
_INNER_SCORES = {"cv_results_", "scores_", "mse_path_", "best_score_"}


def follow_attribute(op: Operation) -> bool:
    """Follow what is read from a fitted estimator."""
    data, result = op.tag(op.receiver), op.result
    if data is None or not isinstance(made := data.detail, Fit):
        return not op.library or op.kind != "call"
    if op.name in _LAYOUT or result is op.receiver or anatomy.is_users(op.receiver):
        return True
    if op.name in _INNER_SCORES and made.inner_splits and made.model is not None:
        if made.search is None:
            search = cross_validation.tuned(op, op.receiver, made.model, made.inner_splits)
            made = replace(made, search=search)
            op.give(data.but(detail=made), op.receiver)
        return _inner_scores(op, made)
    if op.name in _RESULTS and made.search is not None:
        made.search.is_reported = True
        is_score = not op.name.startswith("best") or isinstance(result, float)
        return not is_score or op.give(trace.value_of(made.search))
    if anatomy.is_estimator(result) or type(result).__name__ == "Booster":
        is_known = op.tag(result) is not None and op.kind == "subscript"
        return is_known or op.give(described_part(op, made, result))
    if op.name in ("named_steps", "named_transformers_", "steps", "estimators_"):
        inner = result.values() if isinstance(result, dict) else np.ravel(np.array(result, object))
        return all(
            op.give(described_part(op, made, each), each)
            for each in filter(anatomy.is_estimator, inner)
        )
    if op.name in _BY_ROW and trace.shape_of(result)[:1] == (len(made.rows),):
        applied = data.whole.applied(op.site)
        return op.give(Data(rows=made.rows, columns=(applied,)))
    if op.name == "get_feature_names_out":
        chosen = [each for each in made.learned if each.step.kind == "selector"]
        words = frozenset(each for each in made.learned if each.step.name.endswith("Vectorizer"))
        applied = trace.Lineage(influences=words).applied(op.site)
        return op.give(trace.statistic([*chosen, *applied.influences]))
    is_learned = op.name.endswith("_") or op.kind == "call"
    return op.give(trace.statistic(data.influences)) if is_learned else True


def _inner_scores(op: Operation, made: Fit) -> bool:
    scores = trace.value_of(made.search)
    for key, part in op.result.items() if isinstance(op.result, dict) else ():
        is_score = op.name == "scores_" or key.endswith("_score")
        op.give(scores if is_score else trace.statistic(fitting.fitted(op, made).influences), part)
    return op.give(scores)


def described_part(op: Operation, whole: Fit, part: Any) -> Data:
    """Describe a step, or a stretch of steps, of a fitted estimator."""
    names = {type(leaf).__name__ for leaf in anatomy.leaves_of(part)}
    learned = frozenset(each for each in whole.learned if each.step.name in names)
    predicts = type(part).__name__ == "Booster" or anatomy.is_model(part, has_labels=True)
    is_whole = anatomy.steps_of(part) is not None and predicts
    own = replace(whole, learned=learned, model=whole.model if predicts else None)
    return fitting.fitted(op, own if is_whole else replace(own, used=None))
