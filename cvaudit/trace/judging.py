"""Notice when predictions are judged against labels, by a metric or by hand."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from cvaudit.records import Array
from cvaudit.rewrite import current_calls
from cvaudit.trace.alignment import offset
from cvaudit.trace.lineage import Data, Influence, Lineage, Origin, Step, join, statistic
from cvaudit.trace.operation import Operation
from cvaudit.trace.scores import Model, Prediction, Score, Trial
from cvaudit.trace.values import as_numpy, digest, distinct, is_pandas, same_rows, shape_of

_CONTRASTS = {"Sub", "Eq", "NotEq", "sub", "eq", "ne", "subtract", "equal", "not_equal", "isclose"}
_MOST_VALUES = 8
_MOST_NARROWED = 4
_MOST_SCORES = 50_000


def score(op: Operation, truth: Any, guess: Any, **facts: Any) -> Score | None:
    """Record that `guess` is judged against `truth`, if it holds some model's predictions."""
    predicted = op.data(guess)
    if predicted is None:
        return None
    labels = op.table(truth) if shape_of(truth) else op.data(truth)
    predictions = predicted.whole.predictions or _implied(op, predicted, labels)
    if not predictions:
        return None
    rows, scored = _rows_of(op, predicted, labels, predictions)
    if rows is None or scored is None:
        return None
    is_countable = shape_of(truth)[:1] == shape_of(guess)[:1] and len(rows) == _count(truth)
    truths = op.tracer.keep(as_numpy(truth)) if is_countable else None
    guesses = as_numpy(guess) if is_countable else None
    label = labels.whole.origins if labels else frozenset()
    # Labels that are shuffled against their rows make a permutation test.
    is_shuffled = labels is not None and labels.rows is not None and not is_pandas(truth)
    is_shuffled = is_shuffled and offset(op, rows, labels.rows) is None  # type: ignore[union-attr, arg-type]
    trials = []
    for prediction in sorted(predictions, key=lambda each: each.site.line):
        own = _own_rows(op, prediction, rows, len(predictions))
        if len(scored[own]):
            own_truth = None if truths is None else truths[own]
            trial = Trial(prediction, scored[own], own_truth, label, predicted.influences)
            trial.positions, trial.cut = own, labels.cut if labels else None
            trials.append(trial)
    return record(
        op,
        scored,
        trials,
        truth=truths,
        guess=None if guesses is None else op.tracer.keep(guesses),
        guess_digest=id(guess) if guesses is None else digest(guesses),
        is_resampled=is_shuffled
        or any(
            step.kind == "repeat" and not any(step in t.model.features.row_steps for t in trials)
            for data in (predicted, labels)
            if data is not None
            for step in data.row_steps
        ),
        **facts,
    )


def record(op: Operation, rows: Array, trials: list[Trial], **facts: Any) -> Score | None:
    if not trials:
        return None
    callers = tuple(site for site, _, _ in current_calls() if site is not op.site)
    made = Score(op.site, next(op.tracer.clock), rows, trials, callers=callers, **facts)
    if len(op.tracer.scores) < _MOST_SCORES:
        op.tracer.scores.append(made)
    else:
        op.tracer.lost(None, f"Scores after the first {_MOST_SCORES:,} were not followed.")
    return made


def value_of(made: Score | None) -> Data | None:
    """Describe a number that is this score, or comes from it."""
    if made is None:
        return None
    step = Step("score", made.metric or "score", made.site, made.rows, score=made)
    label = frozenset().union(*(trial.label or trial.model.label for trial in made.trials))
    return statistic([Influence(step, label)])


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


def report(op: Operation, data: Data) -> bool:
    """Notice residuals or hits being summed up into a number."""
    found = scores_in(data)
    for each in found:
        if not each.is_reported:
            each.is_reported, each.site = True, op.site
    if found:
        note_value(op, data)
    return bool(found) and not data.whole.predictions


def note_value(op: Operation, data: Data) -> None:
    """Keep the numbers that come from a hand-written score, to tell which metric it is."""
    if isinstance(op.result, Real) and len(found := scores_in(data)) == 1:
        found[0].is_reported = True
        if not found[0].metric:
            found[0].values = [*found[0].values[-_MOST_VALUES:], float(op.result)]


def scores_in(data: Data | None) -> list[Score]:
    if data is None:
        return []
    found = {each.step.score for each in data.influences if each.role == "loose"}
    return sorted((each for each in found if each is not None), key=lambda each: each.order)


def as_features(op: Operation, predictions: Iterable[Prediction]) -> frozenset[Influence]:
    """Give the influences of predictions that feed another model.

    A prediction for rows that its model never saw holds nothing of their labels.
    """
    found: set[Influence] = set()
    for each in predictions:
        model, rows = each.model, each.rows
        if model.rows is None or rows is None:
            continue
        resolve = op.tracer.sources.resolve
        own = Influence(Step("model", model.name, model.site, model.rows), model.label, "value")
        rows = resolve(rows)
        for influence in {own._replace(used=each.site)} | each.features.influences:
            if np.isin(rows[:2000], resolve(influence.step.rows)).any():
                found.add(influence)
    return frozenset(found)


def is_label(origins: frozenset[Origin], label: frozenset[Origin]) -> bool:
    """Whether a column reads the label, at the label's own row. Files may share its name."""
    return any(
        one.exact
        and one.column == other.column
        and (one.source == other.source or isinstance(one.name, str))
        and one.reach >= other.reach
        for one in origins
        for other in label
    )


def covers(
    origins: frozenset[Origin], label: frozenset[Origin], *, at_any_row: bool = False
) -> bool:
    """Whether these columns hold all that the label is made from, and so may give it away."""
    needed = [each for each in label if each.exact] or list(label)
    if at_any_row:
        needed = [each._replace(reach=-(10**9)) for each in needed]
    return bool(needed) and all(is_label(origins, frozenset([each])) for each in needed)


def _count(value: Any) -> int:
    return (shape_of(value) or (1,))[0]


def _pair(
    op: Operation, known: Sequence[tuple[Any, Data]], values: list[Any]
) -> tuple[Any, Any] | None:
    """Pick the labels and the predictions from an operation's operands."""
    if not known:
        known = [(value, data) for value in values if (data := op.data(value)) is not None]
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
            for each in _implied(op, predicted, labels):
                trained, resolve = each.model.rows, op.tracer.sources.resolve
                assert trained is not None
                # A label less the mean of its own group is a feature or a residual, not a miss.
                is_trained = np.isin(resolve(predicted.rows), resolve(trained))
                if not is_trained.all():
                    return truth, guess
    return None


def _implied(op: Operation, guess: Data, labels: Data | None) -> frozenset[Prediction]:
    """Find the hand-written model in a guess: the steps that learned from the label."""
    if labels is None or guess.rows is None:
        return frozenset()
    label = labels.whole.origins
    taught = [
        each
        for each in guess.influences
        if each.step.kind == "statistic" and each.role != "selection" and is_label(each.read, label)
    ]
    if not taught or is_label(guess.whole.origins, label):
        return frozenset()
    return frozenset([by_hand(op, guess, taught, label)])


def as_predictions(op: Operation, data: Data) -> Data:
    """Mark what class means or nearest rows give for other rows as a model's predictions.

    Once such pieces are pooled, nothing would tell which model made which.
    """
    whole = data.whole
    taught = [
        each
        for each in whole.influences
        if each.role != "selection" and (each.step.within or each.step.name == "nearest rows")
    ]
    if data.rows is None or not taught or whole.predictions or len(data.columns) > 1:
        return data
    resolve = op.tracer.sources.resolve
    if np.isin(
        resolve(data.rows[:1]), resolve(np.concatenate([i.step.rows for i in taught]))
    ).any():
        return data
    label = frozenset().union(*(each.step.within or each.read for each in taught))
    return data.uniform(Lineage(predictions=frozenset([by_hand(op, data, taught, label)])))


def by_hand(
    op: Operation, features: Data, taught: Sequence[Influence], label: frozenset[Origin]
) -> Prediction:
    """Describe a prediction from parameters that the `taught` influences learned."""
    steps = sorted({each.step for each in taught}, key=lambda step: step.site.line)
    key = ("model by hand", *map(id, steps))
    if key not in op.tracer.notes:
        rows = distinct(np.concatenate([step.rows for step in steps]))
        used = frozenset(each for each in features.influences if each.step not in steps)
        inputs = features.uniform(features.whole.vague()._replace(influences=used))
        model = Model("a hand-written model", steps[-1].site, rows, inputs.but(shared=frozenset()))
        model.label, model.is_by_hand = label, True
        op.tracer.notes[key] = model, steps
    model = op.tracer.notes[key][0]
    own = features.each(
        lambda column: column._replace(
            influences=frozenset(each for each in column.influences if each.step not in steps)
        )
    )
    return Prediction(model, op.site, features.rows, own)


def _rows_of(
    op: Operation, predicted: Data, labels: Data | None, predictions: frozenset[Prediction]
) -> tuple[Array | None, Array | None]:
    """Give the rows as the predictions know them, and as they are scored."""
    own = labels.rows if labels else None
    if predicted.rows is None:
        if own is None and len(predictions) == 1:
            own = next(iter(predictions)).rows
        return own, own
    if own is None:
        return predicted.rows, predicted.rows
    return predicted.rows, own if offset(op, predicted.rows, own) else predicted.rows


def _own_rows(op: Operation, prediction: Prediction, rows: Array, models: int) -> Any:
    """Give the positions of the rows that one of several models predicted."""
    resolve = op.tracer.sources.resolve
    if prediction.rows is None and models > 1 and prediction.model.rows is not None:
        # Which of several forecasts is for which row is unknown, so none is blamed.
        return np.flatnonzero(~np.isin(resolve(rows), resolve(prediction.model.rows)))
    if models == 1 or prediction.rows is None or same_rows(prediction.rows, rows):
        return slice(None)
    if op.memo is None or op.memo[0] is not rows:
        resolved = resolve(rows)
        order = np.argsort(resolved, kind="stable")
        op.memo = rows, order, resolved[order]
    _, order, ordered = op.memo
    wanted = distinct(resolve(prediction.rows))
    at = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return order[at[ordered[at] == wanted]]
