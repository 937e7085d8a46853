"""Training against cross-validated scores as a model grows more complex."""

from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression

from cvaudit.diagnostics.ladder import ladder_of
from cvaudit.diagnostics.predictions import MSE, scorer_named
from cvaudit.diagnostics.refits import (
    on_training_rows,
    probe,
    run_tasks,
    steps_ignore_labels,
    tree_of,
)
from cvaudit.engine.anatomy import last_step
from cvaudit.engine.loops import Run
from cvaudit.engine.procedure import Procedure
from cvaudit.engine.scoring import Scorer
from cvaudit.engine.tasks import Task
from cvaudit.engine.tree import Tree
from cvaudit.errors import FitError
from cvaudit.records import Array, ComplexityCurve, ComplexityPoint
from cvaudit.records.diagnostics import figure


def complexity_of(run: Run) -> ComplexityCurve:
    procedure, ladder = run.procedure, ladder_of(run)
    outer, scorer = procedure.plan.outer, procedure.scorer
    tree = tree_of(procedure, ladder.settings, probed=False)
    extras: tuple[Scorer, ...] = ()
    if is_least_squares := _is_least_squares(procedure, tree):
        tree = tree_of(procedure, ladder.settings, probed=True)
        mse = scorer_named(MSE, procedure)
        extras = (mse, probe(_coefficients))
        if procedure.request.scoring is None and scorer.metric.name == "r2":
            scorer = mse
    everyone = frozenset(range(len(ladder.settings)))
    tasks = [Task(split=split, scorers=(scorer,), candidates=everyone) for split in outer]
    tasks += [
        Task(split=split, scorers=(scorer, *extras), candidates=everyone)
        for split in on_training_rows(outer)
    ]
    outcomes = run_tasks(procedure, tree, ComplexityCurve.title, tasks)
    for outcome in outcomes:
        if ladder.chosen in outcome.failures:
            raise FitError(f"The model could not be scored: {outcome.failures[ladder.chosen]}")
    cv = np.mean([each.scores[:, 0] for each in outcomes[: len(outer)]], axis=0)
    trained = np.array([each.scores for each in outcomes[len(outer) :]])
    train = trained[..., 0].mean(axis=0)
    rungs = np.flatnonzero(np.isfinite(cv + train)).tolist()
    optimism: list[float | None] = [None] * len(rungs)
    if is_least_squares:
        sizes = np.array([len(split.train) for split in outer])
        optimism = _optimism(-trained[:, rungs, 1], trained[:, rungs, 2], sizes) or optimism
    points = tuple(
        ComplexityPoint(value=ladder.value(n), train=float(train[n]), cv=float(cv[n]), optimism=gap)
        for n, gap in zip(rungs, optimism, strict=True)
    )

    metric, chosen = scorer.metric, rungs.index(ladder.chosen)
    own, best = points[chosen], max(points, key=lambda point: point.cv)
    seen, unseen, at_best = (figure(metric.spoken(x)) for x in (own.train, own.cv, best.cv))
    sentences = [
        f"{ladder.at_chosen()}, {metric.label} is {seen} on the rows it trained on and {unseen} "
        "on held-out rows."
    ]
    if own.optimism is not None:
        sentences.append(
            "With independent errors, least squares is expected to understate its MSE by "
            f"{figure(own.optimism)}: twice the noise variance for each coefficient, over the rows."
        )
    if at_best != unseen:
        where = ladder.name(rungs[points.index(best)])
        sentences.append(
            f"The best held-out score is {at_best}, at {where}, but picking it from this "
            "curve would flatter it."
        )
    elif len(points) > 1:
        sentences.append("No other value tried does better on held-out rows.")
    if failed := len(ladder.settings) - len(rungs):
        sentences.append(f"Of the other values, {failed} could not be scored.")
    return ComplexityCurve(
        metric=metric,
        statement=" ".join(sentences),
        parameter=ladder.parameter,
        points=points,
        chosen=chosen,
    )


def _is_least_squares(procedure: Procedure, tree: Tree) -> bool:
    """Whether the fitted values are a projection of the labels, as the formula needs."""
    models = [node.step for node in tree.nodes if node.role == "model"]
    return (
        procedure.data.weights is None
        and all(type(model) is LinearRegression and not model.positive for model in models)
        and steps_ignore_labels(tree)
    )


def _coefficients(fitted: Any, X: Any, y: Any) -> float:
    """Give p, the rank of the design. A sparse fit does not find it, and gives 0."""
    model = last_step(fitted)
    return float(model.rank_ + model.fit_intercept) if hasattr(model, "rank_") else 0.0


def _optimism(mse: Array, p: Array, sizes: Array) -> list[float | None]:
    """Give 2pσ²/n for each candidate, from arrays by split and candidate.

    As in Mallows' Cp, σ² comes from the largest model that leaves residuals to judge by, since
    a smaller one would count its bias as noise.
    """
    has_residuals = (p < sizes[:, None]).all(axis=0)
    if not (p.all() and has_residuals.any()):
        return []
    largest = int(np.argmax(p.mean(axis=0) * has_residuals))
    noise = mse[:, largest] * sizes / (sizes - p[:, largest])
    return list((2 * p * (noise / sizes)[:, None]).mean(axis=0).tolist())
