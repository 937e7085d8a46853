"""Run a procedure again on the engine, with other splits or other candidates."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from cvaudit.engine.anatomy import library_of, parts, steps_of
from cvaudit.engine.candidates import build_candidates
from cvaudit.engine.families import Node
from cvaudit.engine.loops import Run
from cvaudit.engine.procedure import Procedure, completed
from cvaudit.engine.scoring import Scorer
from cvaudit.engine.tasks import Outcome, Task
from cvaudit.engine.tree import Tree, build_tree
from cvaudit.records import Metric, Split
from cvaudit.splits.plan import Plan

_USUAL_FOLDS, _MOST_FOLDS = 5, 10
_BATCH_POSITIONS = 500_000


def mean_score(run: Run) -> float:
    """Give the estimate's value, without the cost of its interval."""
    return float(np.mean(split_scores(run)))


def split_scores(run: Run) -> list[float]:
    return [float(each.scores[n, 0]) for each, n in zip(run.outcomes, run.chosen(), strict=True)]


def fold_count(plan: Plan) -> int:
    """Give the plan's number of folds, or the usual one in place of a single split or very many."""
    count = len(plan.outer) // plan.repeats
    return count if 2 <= count <= _MOST_FOLDS else _USUAL_FOLDS


def on_plan(procedure: Procedure, plan: Plan) -> Procedure:
    """Move the procedure to other outer splits, inside which any tuning starts afresh."""
    scorers = [procedure.scorer, *procedure.choosing.values()]
    plan = completed(plan, scorers, procedure.inner, tuned=procedure.is_tuned)
    return replace(procedure, plan=plan)


def on_training_rows(splits: Iterable[Split]) -> list[Split]:
    """Give splits that score what they trained on. Run with the originals, they share the fits."""
    return [Split(train, train) for train, _ in splits]


def tree_of(procedure: Procedure, settings: Sequence[Mapping[str, Any]], *, probed: bool) -> Tree:
    """Arrange other candidates. Those to be `probed` are really fitted, never swept."""
    request, fitting = procedure.request, procedure.fitting
    candidates = build_candidates(request.estimator, settings, request.seed)
    return build_tree(candidates, replace(fitting, sweep=fitting.sweep and not probed))


def run_tasks(procedure: Procedure, tree: Tree, label: str, tasks: list[Task]) -> list[Outcome]:
    with procedure.runner(tree) as runner:
        return runner.run(label, tasks)


def in_batches(splits: Iterator[Split], procedure: Procedure) -> Iterator[list[Split]]:
    """Draw enough splits at a time to keep the workers busy, and not to fill the memory."""
    size = max(effective_n_jobs(procedure.request.n_jobs), _BATCH_POSITIONS // len(procedure.data))
    while batch := list(islice(splits, size)):
        yield batch


def probe(function: Any) -> Scorer:
    """Make a scorer of a function that reads one number off a fitted model."""
    return Scorer(metric=Metric(name=function.__name__, label=function.__name__), function=function)


def model_node(tree: Tree, candidate: int) -> Node:
    return next(n for n in tree.nodes if n.role == "model" and candidate in n.candidates)


def steps_ignore_labels(tree: Tree) -> bool:
    """Whether it is sure that no step before the model learns from the labels."""
    return all(
        node.role == "transformer"
        and all(step.role == "preprocessing" for step in steps_of(node.step))
        and all(library_of(part.estimator) == "sklearn" for part in parts(node.step))
        for node in tree.nodes
        if node.role != "model"
    )
