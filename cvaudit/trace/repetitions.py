"""Tell a turn of a bootstrap, which leaves only numbers, from one that builds or fits something."""

from __future__ import annotations

import ast
from typing import Any

from cvaudit.trace.operation import Operation
from cvaudit.trace.scores import Score
from cvaudit.trace.values import CONTAINERS

_FITS = ("fit", "partial_fit", "train")
_KEEP_NOTHING = {"print", "shuffle"}
_DISPLAYS = (ast.Tuple, ast.List, ast.Dict, ast.IfExp)
_DEEPEST = 2


def is_lasting(op: Operation, scores: list[Score]) -> bool:
    """Whether later turns would add rows, models or scores that the first ones do not show.

    `scores` are those that the operation has just made.
    """
    if op.name.startswith(_FITS) or not all(_is_replicate(op, score) for score in scores):
        return True
    if op.kind != "loop" and (op.result is None or op.name in ("pop", "setdefault")):
        return op.name not in _KEEP_NOTHING and _holds_rows(op, op.values)
    node, parents = op.site.node, op.site.unit.parents
    while isinstance(parents[node], _DISPLAYS):
        node = parents[node]
    is_kept = isinstance(node, ast.AugAssign) or isinstance(parents[node], ast.ListComp)
    return is_kept and _holds_rows(op, [op.result])


def _is_replicate(op: Operation, score: Score) -> bool:
    """Whether it only resamples the rows of a model whose own score is known."""
    models = {trial.model for trial in score.trials}
    return score.is_resampled and any(
        not each.is_resampled and each.trials[0].model in models for each in op.tracer.scores
    )


def _holds_rows(op: Operation, values: Any, depth: int = 0) -> bool:
    for value in values:
        data = op.tracer.tags.get(value)
        rows = () if data is None or data.rows is None else data.rows[:1]
        if any(op.tracer.sources.of(int(row)).kind != "blank" for row in rows):
            return True
        is_container = isinstance(value, CONTAINERS) and depth < _DEEPEST
        if is_container and _holds_rows(op, op.items(value), depth + 1):
            return True
    return False
