"""Notice when scores steer a choice."""

from __future__ import annotations

from typing import Any

from cvaudit.rewrite import current_calls
from cvaudit.trace.judging import scores_in
from cvaudit.trace.lineage import Data, Influence, Step
from cvaudit.trace.operation import Operation
from cvaudit.trace.scores import Choice, Score
from cvaudit.trace.values import as_numpy, shape_of

_MOST_CHOICES = 20_000
_MOST_NUMBERS = 100_000


def choose(op: Operation, scores: list[Score], what: str = "", extreme: str = "") -> None:
    """Record that the best of these scores is picked."""
    choice = _choice(op, scores, what, extreme)
    if choice is not None and len(op.tracer.choices) < _MOST_CHOICES:
        op.tracer.choices.append(choice)


def remember_number(op: Operation, data: Data) -> None:
    """Note which scores a number came from, as it may end up in a table beside others."""
    if len(op.tracer.numbers) < _MOST_NUMBERS and (scores := scores_in(data)):
        line = op.site, *(site for site, _, _ in current_calls())
        op.tracer.numbers.setdefault(float(op.result), {}).setdefault(line, set()).update(scores)


def scores_among(op: Operation, data: Data, values: Any) -> list[Score]:
    """Give the scores that these numbers are, out of all that their table of results holds."""
    scores = scores_in(data)
    if len(scores) < 2 or len(shape_of(values)) != 1:
        return scores
    numbers = as_numpy(values)
    found = [
        op.tracer.numbers.get(number) or op.tracer.numbers.get(-number, {})
        for number in numbers.tolist()
        if isinstance(number, float) and number == number
    ]
    lines = set(found[0]).intersection(*found) if found else set()
    own = {score for each in found for line in lines for score in each[line]}
    return [score for score in scores if score in own] or scores


def compared(op: Operation, data: Data) -> Data:
    """Follow a comparison. It is a choice when scores are on both sides and it steers."""
    left, right = (scores_in(op.data(value)) for value in op.args[:2])
    if not left or not right or op.name not in ("Lt", "LtE", "Gt", "GtE", "Eq"):
        return data
    if getattr(op.result, "ndim", 0):
        return ranked(op, data, values=next(value for value in op.args if shape_of(value)))
    if op.around.steers and op.name != "Eq":
        choose(op, sorted({*left, *right}, key=lambda score: score.order))
    return data


def ranked(op: Operation, data: Data, by: Data | None = None, values: Any = None) -> Data:
    """Follow a sort. It becomes a choice only when an end of the ranking is picked."""
    keys = data if by is None else by
    loose = frozenset(each for each in keys.influences if each.role == "loose")
    if (choice := _choice(op, scores_among(op, keys, values), "", "")) is not None:
        step = Step("ranking", op.name, op.site, choice.scores[0].rows, choice=choice)
        loose |= {Influence(step)}
    return data.but(shared=data.shared | loose) if loose else data


def picked(op: Operation, data: Data | None) -> None:
    """Note that the first or last of a ranking, or what a mask of scores marks, is taken."""
    for each in data.influences if data is not None else ():
        if (choice := each.step.choice) is not None and each.role == "loose":
            each.step.choice = None
            choose(op, choice.scores)
            op.tracer.choices[-1].site = choice.site


def summarised(op: Operation, data: Data | None) -> None:
    """Note that scores were averaged, so that their maximum is only the end of a range."""
    if not getattr(op.result, "ndim", 0) and len(scores := scores_in(data)) > 1:
        choose(op, scores, extreme="mean")


def _choice(op: Operation, scores: list[Score], what: str, extreme: str) -> Choice | None:
    if len(scores) < 2 and not any(score.candidates > 1 for score in scores):
        return None
    return Choice(op.site, next(op.tracer.clock), scores, what, extreme)
