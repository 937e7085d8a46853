"""What a fit leaves behind, and what transforming or predicting with it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Influence, Lineage, Model, Operation, Prediction, Score
from cvaudit_rules import anatomy, parameters


@dataclass(frozen=True, eq=False)
class Fit:
    """The `detail` of a fitted estimator.

    `learned` shapes what it transforms, and `after` what its model predicts. `used` has the
    positions of the columns that it reads, if not all. `search` is the score that tuned it.
    `inner_splits` are those of one that tunes itself, whose scores count once they are read.
    """

    rows: Any
    learned: frozenset[Influence] = frozenset()
    model: Model | None = None
    after: frozenset[Influence] = frozenset()
    used: list[int] | None = None
    chosen_by: frozenset[Influence] = frozenset()
    search: Score | None = None
    inner_splits: list[Any] | None = None


def fit_of(op: Operation, estimator: Any) -> Fit | None:
    data = op.tag(estimator)
    return data.detail if data is not None and isinstance(data.detail, Fit) else None


def inputs_of(op: Operation, estimator: Any, X: Any, labels: Data | None) -> Fit:
    """Begin a fit with the columns that the estimator reads, and what shaped its parameters."""
    label = frozenset() if labels is None else labels.whole.origins
    chosen_by = parameters.learned_in(op, estimator, label)
    return Fit(None, used=anatomy.columns_used(estimator, X), chosen_by=chosen_by)


def fitted(op: Operation, fit: Fit) -> Data:
    """Describe a fitted estimator. Its attributes, such as `coef_`, are what it learned."""
    influences = set(fit.learned)
    if (model := fit.model) is not None and model.rows is not None:
        step = trace.Step("model", model.name, model.site, model.rows)
        influences.add(Influence(step, model.label))
    return trace.statistic(influences).but(detail=fit)


def as_input(op: Operation, data: Data, fit: Fit | None = None) -> Data:
    """Describe features as a model receives them. Others' predictions are then features too."""
    if fit is not None and fit.used is not None and len(data.columns) > max(fit.used, default=0):
        data = data.but(columns=tuple(data.columns[at] for at in fit.used), names=None)
    if fit is not None and fit.chosen_by:
        data = data.but(shared=data.shared | fit.chosen_by)
    if not data.whole.predictions:
        return data
    return data.each(
        lambda column: column.influenced(trace.as_features(op, column.predictions))._replace(
            predictions=frozenset()
        )
    )


def new_model(op: Operation, name: str, features: Data, labels: Data | None, y: Any) -> Model:
    """Describe a model that is fitted here. A row is known by its label, if the two differ."""
    rows = features.rows
    features = as_input(op, features)
    ahead: int | None = 0
    if labels is not None and labels.rows is not None and rows is not None:
        ahead = trace.offset(op, rows, labels.rows)
        if ahead:
            rows, features = labels.rows, trace.moved(features, -ahead)
    truth = None if labels is None else op.tracer.keep(trace.as_numpy(y))
    label = frozenset() if labels is None else labels.whole.origins
    # Shuffled labels make a permutation test, whose models are no candidates.
    is_null = ahead is None
    return Model(name, op.site, rows, features, label, truth, is_baseline=is_null)


def carry_on(model: Model, earlier: Fit) -> None:
    """Add the rows of the fit that this one continues."""
    known = earlier.model.truth if earlier.model is not None else None
    model.rows, first = np.unique(np.concatenate([earlier.rows, model.rows]), return_index=True)
    is_known = known is not None and model.truth is not None and len(known) == len(earlier.rows)
    model.truth = np.concatenate([known, model.truth])[first] if is_known else None
    model.is_continued = True


def predicted(op: Operation, fit: Fit, features: Data | None) -> Data:
    assert fit.model is not None
    inputs = Data() if features is None else as_input(op, features, fit)
    prediction = Prediction(fit.model, op.site, inputs.rows, inputs)
    op.tracer.predictions.append(prediction)
    lineage = Lineage(influences=fit.after, predictions=frozenset([prediction]))
    return inputs.uniform(lineage).but(shared=frozenset())


def unseen(op: Operation, name: str) -> Fit:
    """Stand in for a model that was fitted before the run, or where it was not followed."""
    op.blind(f"{name} was not fitted in sight, so its training rows are unknown")
    return Fit(None, model=Model(name, op.site, None, Data(), settings=name))


def stop_early(
    op: Operation, fit: Fit, watched: Sequence[tuple[Data | None, Any]], stops: bool
) -> Fit:
    """Record that each round of training was scored on these features and labels."""
    found = []
    for features, y in watched:
        if features is not None and features.rows is not None:
            guess = np.empty((len(features.rows), 0))
            op.give(predicted(op, fit, features), guess)
            found.append(trace.score(op, y, guess, candidates=2, is_reported=False))
    scores = [score for score in found if score is not None]
    if stops:
        for score in scores:
            trace.choose(op, [score], "stopping round")
    return fit if not scores else replace(fit, search=scores[-1])
