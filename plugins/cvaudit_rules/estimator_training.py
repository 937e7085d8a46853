"""Follow a call of `fit`: what it learned, from which rows, and what stopped it."""

from dataclasses import replace
from typing import Any

from cvaudit import trace
from cvaudit.trace import Data, Influence, Operation
from cvaudit_rules import anatomy, cross_validation, fitting
from cvaudit_rules.estimator_parts import described_part


def fit(op: Operation, estimator: Any) -> None:
    X, y = features_given(op), labels_given(op)
    features, labels = op.features(X), op.table(y)
    if features is None or features.rows is None:
        op.tracer.tags.forget(estimator)
        return
    trace.settle(op, X, features)
    made = fitting.inputs_of(op, estimator, X, labels)
    if made.used is not None or made.chosen_by:
        is_stacked = bool(features.whole.predictions)
        features = features if is_stacked else fitting.as_input(op, features, made)
    model = fitting.new_model(op, anatomy.name_of(estimator), features, labels, y)
    last, afresh = anatomy.last_of(estimator), replace(model)
    earlier = fitting.fit_of(op, last)
    if earlier is not None and _continues(op, last):
        fitting.carry_on(model, earlier)
    assert model.rows is not None
    learned = _learned(op, estimator, model if last is estimator else afresh, labels)
    made = replace(made, rows=model.rows, learned=learned)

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
        elif anatomy.tunes_itself(estimator):
            made = replace(made, inner_splits=op.memo)
        made = fitting.stop_early(op, made, *_watched(op, estimator))
    op.give(fitting.fitted(op, made), estimator)
    # A pipeline fits its steps in place, and the user may hold them by name.
    for step in anatomy.steps_of(estimator) or () if "steps" in vars(estimator) else ():
        op.give(described_part(op, made, step), step)


def features_given(op: Operation) -> Any:
    return op.arg(0, "X", "x", "raw_documents", "data", "y")


def labels_given(op: Operation) -> Any:
    return op.arg(1, "y", "Y", "label") if op.args or "X" in op.keywords else None


def _learned(
    op: Operation, estimator: Any, model: trace.Model, labels: Any
) -> frozenset[Influence]:
    assert model.rows is not None
    found = set()
    for each in anatomy.learners_of(estimator, has_labels=labels is not None):
        read = model.label if each.is_supervised else frozenset()
        is_narrow = len(model.features.columns) <= trace.WIDE
        if each.mixes_columns and is_narrow and anatomy.steps_of(estimator) is None:
            read |= trace.exact(model.features.whole.origins)
        found.add(Influence(op.step(each.kind, each.name, model.rows), read))
    return frozenset(found)


def _continues(op: Operation, estimator: Any) -> bool:
    grows = "n_estimators" in vars(estimator) or "max_leaf_nodes" in vars(estimator)
    # A convex solver ends at the same optimum from any start, while gradient steps remember it.
    remembers = grows or hasattr(type(estimator), "partial_fit")
    is_warm = vars(estimator).get("warm_start") is True and remembers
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
    rounds = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")
    callbacks = (type(callback).__name__ for callback in options.get("callbacks") or ())
    return any(options.get(name) for name in rounds) or any("EarlyStop" in n for n in callbacks)
