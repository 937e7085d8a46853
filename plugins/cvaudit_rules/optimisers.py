"""Rules for optimisers, which choose by the scores that their objective computes."""

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import estimators

_SEARCHES = {"optimize", "fmin", "gp_minimize", "forest_minimize", "dummy_minimize"}


def after(op: Operation) -> bool:
    if estimators.after(op):
        return True
    if op.kind == "call" and op.name in _SEARCHES:
        note_search(op)
    elif op.name == "tell":
        told = op.tracer.notes.setdefault(("told", id(op.receiver)), [])
        told += trace.scores_in(op.data(op.arg(1, "values", "y")))
        trace.choose(op, told[-50:], "parameters")
    return True


def note_search(op: Operation) -> None:
    """Record a choice among the scores that the objective returned."""
    returned = {score for data in op.returns for score in trace.scores_in(data)}
    computed = op.tracer.scores[op.scores_before :]
    # A score that is only logged beside the objective steers nothing.
    scores = [score for score in computed if score in returned] or computed
    trace.choose(op, scores, "parameters")


def before(op: Operation) -> None:
    estimators.before(op)
    if op.name in _SEARCHES:
        op.memo = trace.Callbacks(Data(), is_tireless=True)


RULES = Rules(after, before)
