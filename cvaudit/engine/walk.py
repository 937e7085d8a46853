"""Fit a tree of candidates on one training set, and score them on its evaluation sets."""

import math
import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone

from cvaudit.engine.anatomy import library_of
from cvaudit.engine.arguments import of_training_rows
from cvaudit.engine.failures import explain
from cvaudit.engine.hidden import hand_over_splits
from cvaudit.engine.scoring import Scorer
from cvaudit.engine.tree import Node, Tree, assemble
from cvaudit.records import Array, Split
from cvaudit.splits.scheme import Scheme
from cvaudit.tables.containers import fresh, take


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """Score `candidates` on one split. Those in `keep` also hand back their predictions."""

    split: Split
    candidates: frozenset[int]
    keep: frozenset[int] = frozenset()


@dataclass(kw_only=True, eq=False)
class Outcome:
    """A task's results by candidate. `scores` has a column for each scorer, NaN on failure.

    `responses` are the first scorer's, and `predictions` what `predict` gave.
    """

    scores: Array
    fit_seconds: Array
    failures: dict[int, str] = field(default_factory=dict)
    responses: dict[int, Array] = field(default_factory=dict)
    predictions: dict[int, Array] = field(default_factory=dict)


def run_tasks(
    tree: Tree, scheme: Scheme, scorers: Sequence[Scorer], tasks: list[Task]
) -> list[Outcome]:
    """Run tasks that share their training rows."""
    # cvaudit hands out groups and weights itself.
    routing = get_config()["enable_metadata_routing"]
    with config_context(enable_metadata_routing=False) if routing else nullcontext():
        return _Walk(tree, scheme, scorers, tasks).run()


class _Walk:
    """Goes depth first, so that memory holds the transformed rows of one path only."""

    def __init__(self, tree: Tree, scheme: Scheme, scorers: Sequence[Scorer], tasks: list[Task]):
        self.tree, self.scheme, self.scorers, self.tasks = tree, scheme, scorers, tasks
        self.data = scheme.data
        self.train = tasks[0].split.train
        self.wanted = frozenset().union(*(task.candidates for task in tasks))
        count = len(tree.candidates)
        self.outcomes = [
            Outcome(scores=np.full((count, len(scorers)), np.nan), fit_seconds=np.zeros(count))
            for _ in tasks
        ]

    def run(self) -> list[Outcome]:
        X, y = self.data.features(self.train, self.train), take(self.data.y, self.train)
        evaluated = {
            number: self.data.features(task.split.test, self.train)
            for number, task in enumerate(self.tasks)
        }
        self._visit(self.tree.roots, X, y, evaluated, {})
        return self.outcomes

    def _visit(
        self,
        nodes: Iterable[Node],
        X: Any,
        y: Any,
        evaluated: dict[int, Any],
        fitted: dict[str, Any],
    ) -> None:
        for node in nodes:
            if not self.wanted.isdisjoint(node.candidates):
                self._visit_node(node, X, y, evaluated, fitted)

    def _visit_node(
        self, node: Node, X: Any, y: Any, evaluated: dict[int, Any], fitted: dict[str, Any]
    ) -> None:
        started = time.perf_counter()
        try:
            step, X, y = self._fit(node, X, y)
        except Exception as error:
            for number in evaluated:
                self._fail(number, node.candidates, node.step, error)
            return
        for outcome in self.outcomes:
            outcome.fit_seconds[node.candidates] += time.perf_counter() - started
        fitted = {**fitted, node.path: step}
        passed_on = {}
        for number, rows in evaluated.items():
            try:
                if node.role == "model":
                    self._score(number, node, rows, fitted)
                elif node.role == "sampler":
                    passed_on[number] = rows
                else:
                    passed_on[number] = step.transform(fresh(rows) if node.writes else rows)
            except Exception as error:
                self._fail(number, node.candidates, node.step, error)
        if passed_on:
            self._visit(node.children.values(), X, y, passed_on, fitted)

    def _fit(self, node: Node, X: Any, y: Any) -> tuple[Any, Any, Any]:
        """Give the fitted step, with the rows and labels that it passes on."""
        step = clone(node.step, safe=False)
        redraw = {each.record.path: each.redraw_from for each in node.hidden if each.redraw_from}
        if redraw:
            hand_over_splits(step, node.path, redraw, self.scheme, self.train)
        arguments = of_training_rows(node.arguments, self.data, self.train)
        if node.weights_as and self.data.weights is not None:
            arguments[node.weights_as] = self.data.weights[self.train]
        X, labels = (fresh(X), fresh(y)) if node.writes else (X, y)
        # Steps with no random_state of their own, such as TargetEncoder, draw from here.
        np.random.seed(self.scheme.seed)  # noqa: NPY002
        with config_context(enable_metadata_routing=True) if node.routed else nullcontext():
            if node.role == "sampler":
                return step, *step.fit_resample(X, labels, **arguments)
            if node.role == "model":
                if library_of(step) == "xgboost" and self._skips_a_class(labels):
                    step = _Renumbered(step)
                step.fit(X, labels, **arguments)
                return step, None, None
            if hasattr(step, "fit_transform"):
                return step, step.fit_transform(X, labels, **arguments), y
            return step, step.fit(X, labels, **arguments).transform(X), y

    def _skips_a_class(self, y: Any) -> bool:
        if self.data.classes is None:
            return False
        present = np.unique(y)
        return not np.array_equal(present, np.arange(len(present)))

    def _score(self, number: int, node: Node, rows: Any, fitted: dict[str, Any]) -> None:
        task, outcome, model = self.tasks[number], self.outcomes[number], fitted[node.path]
        candidates = [each for each in node.candidates if each in task.candidates]
        if not candidates:
            return
        outputs: dict[str, Any] = {}

        def output(method: str) -> Any:
            if method not in outputs:
                outputs[method] = getattr(model, method)(fresh(rows) if node.writes else rows)
            return outputs[method]

        kept, test = task.keep.intersection(candidates), task.split.test
        for column, scorer in enumerate(self.scorers):
            if scorer.methods:
                method = scorer.method_of(model)
                response = scorer.response(output(method), method, model, self.data)
                score = scorer.of_response(response, self.data, test)
                if column == 0:
                    outcome.responses |= dict.fromkeys(kept, response)
            else:
                whole = assemble(self.tree.candidates[candidates[0]].estimator, fitted)
                score = scorer.of_model(
                    whole, self.data.features(test, self.train), self.data, test
                )
            if not math.isfinite(score):
                raise ValueError(f"{scorer.metric.label} came out as {score}")
            outcome.scores[candidates, column] = score
        if kept and hasattr(model, "predict"):
            outcome.predictions |= dict.fromkeys(kept, np.asarray(output("predict")))

    def _fail(self, number: int, candidates: list[int], step: Any, error: Exception) -> None:
        task, outcome = self.tasks[number], self.outcomes[number]
        failed = task.candidates.intersection(candidates)
        outcome.failures |= dict.fromkeys(failed, explain(error, step, self.data, task.split))
        outcome.scores[candidates] = np.nan


class _Renumbered:
    """Fits XGBoost, which wants classes 0, 1, 2 and so on, to labels that are not."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Any, **arguments: Any) -> None:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.model.fit(X, numbers, **arguments)

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.model.predict(X)])

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)
