"""Rules for cvaudit's own calls, whose data the program may have spoiled beforehand."""

from typing import Any

from cvaudit import trace
from cvaudit.trace import Operation, Rules
from cvaudit_rules import cross_validation, estimators

_FIRST_DATA_ARGUMENT = {"nested_cv": 2, "audit": 1}
_UNFOLLOWED = {"Holdout", "leave_one_out", "compare_models", "bootstrap_error"}
_UNCHECKED = "what the program did to the data beforehand is not checked against this score"


def before(op: Operation) -> None:
    if op.receiver is not None:
        estimators.before(op)
    elif op.name in _FIRST_DATA_ARGUMENT:
        op.opaque = op.concerned = True


def after(op: Operation) -> bool:
    if op.kind == "call" and op.receiver is None and op.name in _FIRST_DATA_ARGUMENT:
        return _validated(op)
    if op.kind == "call" and op.name in _UNFOLLOWED:
        op.blind(_UNCHECKED)
    return estimators.after(op)


def _validated(op: Operation) -> bool:
    position, estimator = _FIRST_DATA_ARGUMENT[op.name], op.arg(0, "estimator")
    X, y = op.arg(position, "X"), op.arg(position + 1, "y")
    splits, values = _folds_of(op.result)
    described = cross_validation.refitted(op, estimator, X, y) if splits else None
    if described is None or op.keywords.get("test") is not None:
        op.blind(_UNCHECKED)
    if described is None:
        return True
    model, scoring = described[0], op.keywords.get("scoring")
    model.is_tuned |= op.arg(1 if op.name == "nested_cv" else None, "param_grid") is not None
    trials = cross_validation.trials_of(op, model, splits)
    return op.give(trace.value_of(cross_validation.scored(op, trials, estimator, scoring, values)))


def _folds_of(result: Any) -> tuple[list[Any], list[float]]:
    """Give the splits and their scores. Of an audit's validations, the last is the sound one."""
    if hasattr(result, "validations"):
        for each in reversed(result.validations):
            if each.splits:
                return list(each.splits), [fold.score for fold in each.folds]
        return [], []
    return [(fold.train, fold.test) for fold in result.folds], [fold.score for fold in result.folds]


RULES = Rules(after, before)
