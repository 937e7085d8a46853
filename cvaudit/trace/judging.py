"""Record a score: predictions that are judged against labels."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from cvaudit.records import Array
from cvaudit.rewrite import current_calls
from cvaudit.trace.alignment import offset
from cvaudit.trace.hand_models import implied_predictions, unsupervised_predictions
from cvaudit.trace.lineage import Data, Influence, Step, statistic
from cvaudit.trace.operation import Operation
from cvaudit.trace.scores import Prediction, Score, Trial
from cvaudit.trace.values import as_numpy, digest, distinct, is_pandas, same_rows, shape_of

_ROOTS = {"sqrt", "Pow", "pow", "power", "float_power"}
_SQUARED = {"mean_squared_error", "mean_squared_log_error"}
_AREAS = {"auc", "trapezoid", "trapz", "simpson"}
_MOST_VALUES = 8
_MOST_SCORES = 50_000


def score(op: Operation, truth: Any, guess: Any, **facts: Any) -> Score | None:
    """Record that `guess` is judged against `truth`, if it holds some model's predictions."""
    predicted = op.data(guess)
    if predicted is None:
        return None
    labels = op.table(truth) if shape_of(truth) else op.data(truth)
    predictions = predicted.whole.predictions or implied_predictions(op, predicted, labels)
    if not predictions and facts.get("metric"):
        predictions = unsupervised_predictions(op, predicted)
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
    label_rows = None if labels is None or is_pandas(truth) else labels.rows
    is_shuffled = label_rows is not None and offset(op, rows, label_rows) is None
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
        is_resampled=is_shuffled or _is_bootstrapped(trials, predicted, labels),
        **facts,
    )


def _is_bootstrapped(trials: list[Trial], *sides: Data | None) -> bool:
    """Whether the scored rows were repeated by a step that no model's training rows took."""
    return any(
        step.kind == "repeat" and not any(step in t.model.features.row_steps for t in trials)
        for data in sides
        if data is not None
        for step in data.row_steps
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
        found[0].has_area |= op.name in _AREAS
        if not found[0].metric:
            found[0].values = [*found[0].values[-_MOST_VALUES:], float(op.result)]


def note_root(op: Operation) -> None:
    """Notice a square root that makes an RMSE of an MSE, as opposed to one of its variance."""
    if op.name not in _ROOTS or (op.name != "sqrt" and not _is_half(op.values[-1])):
        return
    found = [s for s in scores_in(op.data(op.values[0])) if s.metric in _SQUARED and s.values]
    if not found:
        return
    numbers = np.abs(as_numpy(op.values[0])).ravel()

    def are_rooted(values: Any) -> bool:
        return bool(np.isclose(np.abs(values)[:, None], numbers, 1e-6, 0).any(axis=1).all())

    is_of_mean = are_rooted([np.mean([each.values[0] for each in found])])
    for each in found:
        if are_rooted(each.fold_values or each.values):
            each.root = each.root or "each"
        elif is_of_mean or are_rooted(each.values):
            each.root = each.root or "mean"
    for rooted in {each.site: each for each in found if each.root}.values():
        # Rivals must stay on one scale, though the program may take the root of the best alone.
        for other in reversed(op.tracer.scores):
            if other.site is rooted.site and other.metric == rooted.metric:
                if other.root and other.order < found[0].order:
                    break
                other.root = other.root or rooted.root


def _is_half(exponent: Any) -> bool:
    return isinstance(exponent, float) and exponent == 0.5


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


def _count(value: Any) -> int:
    return (shape_of(value) or (1,))[0]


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
