"""Recognise predictions that no estimator made: class means, nearest rows, weights."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cvaudit.trace.labels import is_label
from cvaudit.trace.lineage import Data, Influence, Lineage, Origin
from cvaudit.trace.operation import Operation
from cvaudit.trace.scores import Model, Prediction
from cvaudit.trace.values import distinct


def implied_predictions(op: Operation, guess: Data, labels: Data | None) -> frozenset[Prediction]:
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


def unsupervised_predictions(op: Operation, guess: Data) -> frozenset[Prediction]:
    """Find the model behind a metric's guess that used no labels, as an anomaly score does."""
    taught = [each for each in guess.influences if each.step.kind in ("statistic", "transformer")]
    if guess.rows is None or not taught:
        return frozenset()
    return frozenset([by_hand(op, guess, taught, frozenset())])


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
