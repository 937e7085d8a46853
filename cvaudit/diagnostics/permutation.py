"""Rerun the whole procedure on shuffled labels (Ojala and Garriga 2010)."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from cvaudit.diagnostics.predictions import MSE
from cvaudit.diagnostics.refits import mean_score, on_plan
from cvaudit.engine.baselines import plan_baseline
from cvaudit.engine.loops import Run, run_nested
from cvaudit.engine.procedure import Procedure, outer_plan
from cvaudit.errors import FitError, NotApplicable, SplitError
from cvaudit.records import Array, PermutationTest
from cvaudit.records.diagnostics import figure
from cvaudit.splits.given import is_fixed
from cvaudit.tables.containers import take
from cvaudit.tables.dataset import Dataset

PERMUTATIONS = 199
# Without signal, no model can expect to beat the default baseline on these.
_WITH_A_KNOWN_CHANCE = ("accuracy", "balanced_accuracy", "roc_auc", "r2", MSE)

_Shuffled: TypeAlias = Literal["between rows", "between whole groups", "within each group"]


def permutation_of(run: Run, n_permutations: int = PERMUTATIONS) -> PermutationTest:
    procedure = run.procedure
    request, metric = procedure.request, procedure.scorer.metric
    if procedure.plan.scheme.time is not None:
        raise NotApplicable(
            "Rows in time order depend on each other, so shuffled labels are no fair comparison."
        )
    shuffled, draw = _shuffler(procedure.data, np.random.default_rng([request.seed, 2]))
    is_standard = bool(procedure.scorer.formula) and metric.name in _WITH_A_KNOWN_CHANCE
    knows_chance = is_standard and shuffled != "within each group"
    quiet = replace(procedure, request=replace(request, progress=False))
    console = Console(stderr=True)
    shows = console.is_terminal if request.progress is None else request.progress
    rounds = range(n_permutations)
    permuted, chances, failures = [], [], []
    for _ in (
        track(rounds, PermutationTest.title, console=console, transient=True) if shows else rounds
    ):
        try:
            relabelled = _relabelled(quiet, draw())
            permuted.append(mean_score(run_nested(relabelled)))
        except (FitError, SplitError) as error:
            # The exception itself would keep this run's rows alive.
            failures.append(str(error))
            continue
        if knows_chance:
            chances.append(np.mean([x.score for x in plan_baseline(relabelled, None)().held_out]))
    if not permuted:
        raise FitError(f"Every run on shuffled labels failed. {failures[0]}")

    score = mean_score(run)
    as_good = sum(each >= score - 1e-12 * abs(score) for each in permuted)
    p_value = (1 + as_good + len(failures)) / (1 + n_permutations)
    above_chance = _is_clearly_positive(np.subtract(permuted, chances)) if knows_chance else None
    failed = f", and {len(failures)} failed, which counts the same" if failures else ""
    signal = "signal within groups" if shuffled == "within each group" else "signal"
    sentences = [
        f"With the labels shuffled {shuffled}, {as_good} of {n_permutations} reruns of the whole "
        f"procedure did as well as the real {metric.label} of {figure(metric.spoken(score))}"
        f"{failed} (p = {p_value:.3g}).",
        _reading(p_value, n_permutations, request.confidence, signal),
    ]
    if above_chance:
        sentences.append("Even shuffled labels score above chance, which suggests a leak.")
    return PermutationTest(
        metric=metric,
        statement=" ".join(sentences),
        score=score,
        permuted=tuple(permuted),
        failed=len(failures),
        p_value=p_value,
        shuffled=shuffled,
        above_chance=above_chance,
    )


def _reading(p_value: float, n_permutations: int, confidence: float, signal: str) -> str:
    level = 1 - confidence + 1e-12
    if p_value <= level:
        return f"That is evidence of {signal}; it does not rule out a leak."
    # With fewer reruns even a perfect model fails, so the p-value is no verdict on this one.
    if n_permutations < (needed := math.ceil(1 / level) - 1):
        return (
            f"So few reruns cannot show {signal} with {confidence * 100:g}% confidence, however "
            f"strong it is; that takes at least {needed:,}."
        )
    return f"That is too weak to show any {signal}."


def _shuffler(data: Dataset, rng: np.random.Generator) -> tuple[_Shuffled, Callable[[], Array]]:
    """Say how labels can be exchanged, with a function that draws each row's donor."""
    if data.groups is None:
        return "between rows", lambda: rng.permutation(len(data))
    codes = data.groups.codes
    if (first := _first_rows_if_constant(data.target, codes)) is not None:
        return "between whole groups", lambda: rng.permutation(first)[codes]
    place = np.argsort(np.argsort(codes, kind="stable"))
    return "within each group", lambda: np.lexsort((rng.random(len(codes)), codes))[place]


def _first_rows_if_constant(values: Array, codes: Array) -> Array | None:
    """Give a row for each code, if all the rows that share a code have one value."""
    first = np.unique(codes, return_index=True)[1]
    return first if np.array_equal(values[first][codes], values) else None


def _relabelled(procedure: Procedure, donors: Array) -> Procedure:
    """Give each row its donor's label, and split anew, since splits may follow the labels."""
    data, request, plan = procedure.data, procedure.request, procedure.plan
    y, weights = take(data.y, donors), data.weights
    if isinstance(y, pd.Series):
        y = y.set_axis(data.y.index)
    # Weights that are set by class would otherwise still tell the real labels.
    if weights is not None and data.classes is not None:
        by_class = _first_rows_if_constant(weights, data.target) is not None
        weights = weights[donors] if by_class else weights
    data = replace(
        data, y=y, labels=data.labels[donors], target=data.target[donors], weights=weights
    )
    if is_fixed(request.cv):
        return on_plan(procedure, replace(plan, scheme=replace(plan.scheme, data=data)))
    return on_plan(procedure, outer_plan(request, data))


def _is_clearly_positive(gaps: Array) -> bool:
    """Whether enough runs have a mean gap beyond the spread of a single one."""
    return len(gaps) > 9 and bool(gaps.mean() > gaps.std(ddof=1) + 1e-9)
