"""Notice predictions and labels that meet outside any known metric."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit.records import Array
from cvaudit.trace.hand_models import implied_predictions
from cvaudit.trace.judging import record, score, scores_in, value_of
from cvaudit.trace.labels import is_label
from cvaudit.trace.lineage import Data, Lineage, join
from cvaudit.trace.operation import Operation
from cvaudit.trace.scores import Score
from cvaudit.trace.values import digest, shape_of

_CONTRASTS = {"Sub", "Eq", "NotEq", "sub", "eq", "ne", "subtract", "equal", "not_equal", "isclose"}
_MOST_NARROWED = 4


def meet(op: Operation, along: Sequence[tuple[Any, Data]], values: list[Any]) -> Lineage | None:
    """Notice predictions and labels in one expression: the start of a hand-written metric."""
    pair = _pair(op, along, values)
    if pair is None:
        return None
    value = value_of(score(op, *pair, is_reported=not shape_of(op.result)))
    return None if value is None else value.whole


def narrowed(op: Operation, data: Data, positions: Any, rows: Array) -> Lineage:
    """Describe some rows of a column of predictions, or of misses.

    A program may predict every row, and only then keep those that were held out.
    """
    column = data.columns[0]
    own = [each for each in column.predictions if each.rows is data.rows]
    if len(own) == len(column.predictions) == 1:
        column = column._replace(predictions=frozenset([replace(own[0], rows=rows)]))
    found = scores_in(data)
    is_narrowed = [
        not each.metric
        and len(each.trials) == 1
        and data.rows is not None
        and len(each.rows) == len(data.rows)
        and _has_trained_rows(op, each)
        for each in found[:_MOST_NARROWED]
    ]
    if not found or not all(is_narrowed) or len(found) > _MOST_NARROWED:
        return column
    return join((value_of(_part_of(op, each, positions)) or data).whole for each in found)


def _part_of(op: Operation, whole: Score, positions: Any) -> Score | None:
    truth, guess = (
        None if each is None else each[positions] for each in (whole.truth, whole.guess)
    )
    trial = replace(whole.trials[0], rows=whole.rows[positions], truth=truth, cut=op.site)
    digested = whole.guess_digest if guess is None else digest(guess)
    return record(
        op, trial.rows, [trial], truth=truth, guess=guess, guess_digest=digested, is_reported=False
    )


def _has_trained_rows(op: Operation, made: Score) -> bool:
    trained, resolve = made.trials[0].model.rows, op.tracer.sources.resolve
    return trained is not None and bool(np.isin(resolve(trained[:50]), resolve(made.rows)).any())


def judged_among(op: Operation, values: Sequence[Any], **facts: Any) -> Score | None:
    """Record a score if a function was handed both predictions and labels."""
    known = [(value, data) for value in values if (data := op.data(value)) is not None]
    pair = _pair(op, known, [])
    return None if pair is None else score(op, *pair, **facts)


def _pair(
    op: Operation, known: Sequence[tuple[Any, Data]], values: list[Any]
) -> tuple[Any, Any] | None:
    """Pick the labels and the predictions from an operation's operands."""
    every = [(value, data) for value in values if (data := op.data(value)) is not None]
    # A forecast has no rows of its own until it meets the true values.
    forecasts = [(v, data) for v, data in every if data.rows is None and data.whole.predictions]
    known = [*known, *(pair for pair in forecasts if shape_of(pair[0]))] if known else every
    contrasts = op.name in _CONTRASTS
    guesses = [(value, data) for value, data in known if data.whole.predictions]
    if not guesses:
        return _implied_pair(op, known) if contrasts and len(known) == 2 else None
    guess, predicted = guesses[0]
    if predicted.whole.origins and len(predicted.columns) > 1:
        return None
    models = [each.model for each in predicted.whole.predictions]
    label = frozenset().union(*(model.label for model in models))
    for value, data in known:
        origins = data.whole.origins
        if data.whole.predictions or data.rows is None or not origins:
            continue
        if len(data.columns) > 1 and len(origins) > max(1, len(label)) and not contrasts:
            continue
        is_feature = any(is_label(origins, model.features.whole.origins) for model in models[:1])
        if is_label(origins, label) or (contrasts and not is_feature):
            return value, guess
    if contrasts and not shape_of(guess) and len(guesses) == 1:
        # One label, taken from an array, is too small to have been followed.
        other = next((value for value in values if value is not guess), None)
        if isinstance(other, np.generic | str) or predicted.rows is not None:
            return (other, guess) if _is_taken_from_data(op) else None
    return None


def _is_taken_from_data(op: Operation) -> bool:
    """Whether neither side of an operator is a literal, as the 1 in `1 - p` is."""
    sides = [getattr(op.site.node, side, None) for side in ("left", "right")]
    sides += getattr(op.site.node, "comparators", [])
    return not any(type(side).__name__ == "Constant" for side in sides)


def _implied_pair(op: Operation, known: Sequence[tuple[Any, Data]]) -> tuple[Any, Any] | None:
    for (truth, labels), (guess, predicted) in (known, known[::-1]):
        if not labels.influences and len(labels.columns) == 1 and predicted.rows is not None:
            for each in implied_predictions(op, predicted, labels):
                trained, resolve = each.model.rows, op.tracer.sources.resolve
                assert trained is not None
                # A label less the mean of its own group is a feature or a residual, not a miss.
                is_trained = np.isin(resolve(predicted.rows), resolve(trained))
                if not is_trained.all():
                    return truth, guess
    return None
