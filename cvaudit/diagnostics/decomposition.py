"""Split the held-out squared error into variance, and squared bias plus noise."""

from collections.abc import Iterator

import numpy as np

from cvaudit.bounds.resampling import time_blocks
from cvaudit.diagnostics.ladder import ladder_of
from cvaudit.diagnostics.predictions import ERROR_RATE, MSE, plain_loss, scorer_named
from cvaudit.diagnostics.refits import fold_count, in_batches, run_tasks, tree_of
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

    rng = np.random.default_rng(procedure.request.seed)
    everyone = frozenset(range(len(ladder.settings)))
    terms = np.full((len(splits), len(everyone), 2), np.nan)
    for place, (train, test) in enumerate(splits):
        spreads = [_Spread(data, test, are_classes=name == "accuracy") for _ in everyone]
        drawn = (Split(rows, test) for rows in _resamples(plan.scheme, train, n_resamples, rng))
        cause = ""
        for batch in in_batches(drawn, procedure):
            tasks = [
                Task(split=split, scorers=(scorer,), candidates=everyone, keep=everyone)
                for split in batch
            ]
            for outcome in run_tasks(procedure, tree, BiasVariance.title, tasks):
                cause = cause or outcome.failures.get(ladder.chosen, "")
                for rung in everyone - outcome.failures.keys():
                    spreads[rung].add(outcome.responses[rung])
        for rung, spread in enumerate(spreads):
            # A resample may lose a rare class. If most do, the rest are no fair sample.
            if spread.fits > n_resamples / 2:
                terms[place, rung] = spread.terms()
            elif rung == ladder.chosen:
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


class _Spread:
    """The running mean and variance of the fits' predictions for each row (Welford 1962)."""

    def __init__(self, data: Dataset, test: Array, *, are_classes: bool) -> None:
        self.data, self.test, self.are_classes = data, test, are_classes
        self.fits = 0
        self.mean: Array = np.zeros(())
        self.squares: Array = np.zeros(())

    def add(self, response: Array) -> None:
        values = self._one_hot(response) if self.are_classes else response
        self.fits += 1
        gap = values - self.mean
        self.mean = self.mean + gap / self.fits
        self.squares = self.squares + gap * (values - self.mean)

    def terms(self) -> list[float]:
        """Give the mean squared error of the average fit, and the mean variance around it."""
        truth = self.data.target[self.test]
        errors = (self._one_hot(truth) if self.mean.ndim == 2 else truth) - self.mean
        # A wrong class differs from the right one in two columns, and is one error.
        scale = 0.5 if self.are_classes else 1.0
        weights = None if self.data.weights is None else self.data.weights[self.test]
        return [
            scale * float(np.average(term.reshape(len(truth), -1).sum(axis=1), weights=weights))
            for term in (errors**2, self.squares / self.fits)
        ]

    def _one_hot(self, numbers: Array) -> Array:
        assert self.data.classes is not None
        return np.asarray(numbers[:, None] == np.arange(len(self.data.classes)))
