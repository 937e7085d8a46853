"""Split the held-out squared error into variance, and squared bias plus noise."""

from collections.abc import Iterator

import numpy as np

from cvaudit.bounds.resampling import time_blocks
from cvaudit.diagnostics.ladder import ladder_of
from cvaudit.diagnostics.predictions import ERROR_RATE, MSE, plain_loss, scorer_named
from cvaudit.diagnostics.refits import fold_count, run_tasks, tree_of
from cvaudit.engine.loops import Run
from cvaudit.engine.scorers import may_have
from cvaudit.engine.tasks import Task
from cvaudit.errors import FitError, NotApplicable
from cvaudit.records import Array, BiasVariance, BiasVariancePoint, Split
from cvaudit.records.diagnostics import figure
from cvaudit.splits.scheme import Scheme
from cvaudit.tables.dataset import Dataset

RESAMPLES = 20


def decomposition_of(run: Run, n_resamples: int = RESAMPLES) -> BiasVariance:
    procedure, ladder = run.procedure, ladder_of(run)
    data, plan = procedure.data, procedure.plan
    tree = tree_of(procedure, ladder.settings, probed=False)
    name, label = MSE, "MSE"
    if data.classes is not None:
        has_odds = all(may_have(each.estimator, ("predict_proba",)) for each in tree.candidates)
        name, label = (
            ("neg_brier_score", "Brier score") if has_odds else ("accuracy", ERROR_RATE.label)
        )
    scorer = scorer_named(name, procedure)
    splits = plan.outer[: len(plan.outer) // plan.repeats]
    if len(splits) > fold_count(plan):
        splits = plan.scheme.draw(np.arange(len(data)), fold_count(plan))

    generator = np.random.default_rng(procedure.request.seed)
    everyone = frozenset(range(len(ladder.settings)))
    terms = np.full((len(splits), len(everyone), 2), np.nan)
    for place, (train, test) in enumerate(splits):
        tasks = [
            Task(split=Split(rows, test), scorers=(scorer,), candidates=everyone, keep=everyone)
            for rows in _resamples(plan.scheme, train, n_resamples, generator)
        ]
        outcomes = run_tasks(procedure, tree, BiasVariance.title, tasks)
        for rung in everyone:
            fits = [each.responses[rung] for each in outcomes if rung not in each.failures]
            # A resample may lose a rare class. If most do, the rest are no fair sample.
            if len(fits) > n_resamples / 2:
                terms[place, rung] = _terms(fits, data, test, are_classes=name == "accuracy")
            elif rung == ladder.chosen:
                cause = next(each.failures[rung] for each in outcomes if rung in each.failures)
                raise FitError(f"The model failed on half the resamples or more: {cause}")
    means = terms.mean(axis=0)
    rungs = np.flatnonzero(np.isfinite(means[:, 0])).tolist()
    points = tuple(
        BiasVariancePoint(
            value=ladder.value(rung), bias_and_noise=bias, variance=variance, total=bias + variance
        )
        for rung, (bias, variance) in zip(rungs, means[rungs].tolist(), strict=True)
    )
    own = points[rungs.index(ladder.chosen)]
    return BiasVariance(
        metric=plain_loss(label),
        statement=(
            f"{ladder.at_chosen()}, {own.variance / (own.total or 1):.0%} of the {label} of "
            f"{figure(own.total)} is variance: predictions that change with the training rows. "
            "The rest is squared bias plus noise, which real data cannot tell apart. Each fit is "
            "on a resample, with fewer distinct rows, so the total tends to exceed the estimate."
        ),
        parameter=ladder.parameter,
        points=points,
        chosen=rungs.index(ladder.chosen),
    )


def _resamples(
    scheme: Scheme, train: Array, count: int, generator: np.random.Generator
) -> Iterator[Array]:
    """Draw training rows with replacement, in whole groups or blocks of time."""
    if scheme.held_out_groups is not None:
        units = np.unique(scheme.held_out_groups[train], return_inverse=True)[1]
    elif scheme.time is not None:
        units = time_blocks(scheme.time[train])
    else:
        units = np.arange(len(train))
    size = int(units.max()) + 1
    if size < 2:
        raise NotApplicable("A split trains on a single group or row, which cannot be resampled.")
    for _ in range(count):
        yield train.repeat(np.bincount(generator.integers(size, size=size), minlength=size)[units])


def _terms(fits: list[Array], data: Dataset, test: Array, *, are_classes: bool) -> list[float]:
    """Give the mean squared error of the average fit, and the mean variance around it."""
    truth, stacked = data.target[test], np.array(fits)
    if data.classes is not None and (are_classes or stacked.ndim == 3):
        classes = np.arange(len(data.classes))
        truth = truth[:, None] == classes
        stacked = stacked[..., None] == classes if are_classes else stacked
    # A wrong class differs from the right one in two columns, and is one error.
    scale = 0.5 if are_classes else 1.0
    weights = None if data.weights is None else data.weights[test]
    return [
        scale * float(np.average(term.reshape(len(test), -1).sum(axis=1), weights=weights))
        for term in (
            (truth - stacked.mean(axis=0, dtype=float)) ** 2,
            stacked.var(axis=0, dtype=float),
        )
    ]
