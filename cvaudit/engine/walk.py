"""Fit a tree of candidates on one training set, and score them on its evaluation sets."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context

from cvaudit.engine.failures import Unscorable, explain
from cvaudit.engine.families import Family, Node, batch_of
from cvaudit.engine.fitting import (
    are_plain_numbers,
    fit_arguments,
    fit_step,
    seed_global_generator,
    with_fresh_input,
)
from cvaudit.engine.scoring import by_class
from cvaudit.engine.tasks import Outcome, Task
from cvaudit.engine.tree import Tree, assemble
from cvaudit.records import Array, Fitted
from cvaudit.splits.scheme import Scheme
from cvaudit.tables.containers import fresh, take
from cvaudit.wording import cause_of

_CLASS_SCORES = ("predict_proba", "decision_function")


@dataclass(frozen=True)
class _Rows:
    """What reaches a step: training rows, each task's evaluation rows, and the steps so far."""

    X: Any
    y: Any
    evaluated: dict[int, Any]
    fitted: dict[str, Any]


class Walk:
    """Runs tasks that share their training rows.

    It goes depth first, so that memory holds the transformed rows of one path only.
    """

    def __init__(self, tree: Tree, scheme: Scheme, tasks: list[Task], memo: dict[Any, Any]) -> None:
        self.tree, self.scheme, self.tasks, self.memo = tree, scheme, tasks, memo
        self.data = scheme.data
        if tree.ignores_label_names and all(s.numbered for task in tasks for s in task.scorers):
            self.data = scheme.data.with_numbered_labels()
        self.has_own_scorer = not all(scorer.methods for task in tasks for scorer in task.scorers)
        self.train = tasks[0].split.train
        self.wanted = frozenset().union(*(task.candidates for task in tasks))
        count = len(tree.candidates)
        self.outcomes = [
            Outcome(
                scores=np.full((count, len(task.scorers)), np.nan),
                fit_seconds=np.zeros(count),
                score_seconds=np.zeros(count),
            )
            for task in tasks
        ]

    def run(self) -> list[Outcome]:
        data, train = self.data, self.train
        evaluated = {n: data.features(task.split.test, train) for n, task in enumerate(self.tasks)}
        rows = _Rows(data.features(train, train), take(data.y, train), evaluated, {})
        # cvaudit hands out groups and weights itself, and has checked each step's parameters.
        checked = {"skip_parameter_validation": True} if self.tree.is_checked else {}
        with config_context(enable_metadata_routing=False, **checked):
            self._visit(self.tree.roots, rows)
        return self.outcomes

    def _visit(self, families: list[Family], rows: _Rows) -> None:
        take_arrays = all(node.takes_an_array for family in families for node in family.nodes)
        if take_arrays and are_plain_numbers(rows.X, rows.evaluated.values()):
            evaluated = {number: np.asarray(X) for number, X in rows.evaluated.items()}
            rows = replace(rows, X=np.asarray(rows.X), evaluated=evaluated)
        for family in families:
            nodes = [node for node in family.nodes if not self.wanted.isdisjoint(node.candidates)]
            left, crash = (
                self._sweep(family, nodes, rows) if family.sweep and nodes else (nodes, "")
            )
            failures = sum(len(outcome.failures) for outcome in self.outcomes)
            for node in left:
                self._fit(node, rows)
            if crash and failures == sum(len(outcome.failures) for outcome in self.outcomes):
                self.outcomes[0].setbacks.add(
                    f"A sweep of the plugin {family.plugin!r} failed ({crash}), so its steps were "
                    "fitted one by one."
                )

    def _sweep(self, family: Family, nodes: list[Node], rows: _Rows) -> tuple[list[Node], str]:
        """Give the nodes that the sweep did not answer for, and its error if it raised."""
        left, crash = dict(enumerate(nodes)), ""
        answers = self._answers(family, nodes, rows)
        while True:
            started = perf_counter()
            try:
                position, model, output = next(answers)
                node = left[position]
            except StopIteration:
                break
            except Exception as error:
                crash = cause_of(error)
                break
            self._clock(node, perf_counter() - started)
            errors = self._advance(node, model, replace(rows, X=output))
            # A plain fit tells a fault of the stand-in from one of the step.
            if errors:
                crash = cause_of(next(iter(errors.values())))
            else:
                del left[position]
        return list(left.values()), crash

    def _answers(self, family: Family, nodes: list[Node], rows: _Rows) -> Iterator[Fitted]:
        assert family.sweep is not None
        weights = fit_arguments(nodes[0], self.scheme, self.train).get("sample_weight")
        seed_global_generator(self.scheme.seed)
        yield from family.sweep.run(batch_of(nodes, rows.X, rows.y, weights, self.memo))

    def _fit(self, node: Node, rows: _Rows) -> None:
        started = perf_counter()
        try:
            step, X, y = fit_step(node, rows.X, rows.y, self.scheme, self.train)
        except Exception as error:
            errors = dict.fromkeys(rows.evaluated, error)
            for number in errors:
                self.outcomes[number].unfitted.update(node.candidates)
        else:
            self._clock(node, perf_counter() - started)
            errors = self._advance(node, step, replace(rows, X=X, y=y))
        for number, failure in errors.items():
            task, outcome = self.tasks[number], self.outcomes[number]
            cause = explain(failure, node.step, self.scheme.data, task.split)
            outcome.failures |= dict.fromkeys(task.candidates.intersection(node.candidates), cause)
            outcome.scores[node.candidates] = np.nan

    def _clock(self, node: Node, seconds: float) -> None:
        for outcome in self.outcomes:
            outcome.fit_seconds[node.candidates] += seconds

    def _advance(self, node: Node, step: Any, rows: _Rows) -> dict[int, Exception]:
        """Pass the evaluation rows through a fitted step, and go on. Give each task's error."""
        is_exposed = node.writes and self.has_own_scorer
        fitted = {**rows.fitted, node.path: with_fresh_input(step) if is_exposed else step}
        passed_on, errors = {}, {}
        for number, X in rows.evaluated.items():
            started = perf_counter()
            try:
                if node.role == "model":
                    self._score(number, node, X, fitted)
                elif node.role == "sampler":
                    passed_on[number] = X
                else:
                    passed_on[number] = step.transform(fresh(X) if node.writes else X)
            except Exception as error:
                errors[number] = error
            self.outcomes[number].score_seconds[node.candidates] += perf_counter() - started
        if passed_on:
            self._visit(node.children, _Rows(rows.X, rows.y, passed_on, fitted))
        return errors

    def _score(self, number: int, node: Node, X: Any, fitted: dict[str, Any]) -> None:
        task, outcome, model = self.tasks[number], self.outcomes[number], fitted[node.path]
        candidates = [each for each in node.candidates if each in task.candidates]
        if not candidates:
            return
        outputs: dict[str, Any] = {}

        def output(method: str) -> Any:
            if method not in outputs:
                outputs[method] = getattr(model, method)(fresh(X) if node.writes else X)
            return outputs[method]

        data, test, kept = self.data, task.split.test, task.keep.intersection(candidates)
        for column, scorer in enumerate(task.scorers):
            if scorer.methods:
                method = scorer.method_of(model)
                response = scorer.response(output(method), method, model, data)
                score = scorer.of_response(response, data, test)
                if column == 0:
                    outcome.responses |= dict.fromkeys(kept, response)
            else:
                whole = assemble(self.tree.candidates[candidates[0]].estimator, fitted)
                score = scorer.of_model(whole, data.features(test, self.train), data, test)
            if not math.isfinite(score):
                raise Unscorable(f"The scorer gave {score}. Choose one that suits these rows.")
            outcome.scores[candidates, column] = score
        if kept and hasattr(model, "predict"):
            outcome.predictions |= dict.fromkeys(kept, self._named(np.asarray(output("predict"))))
        if kept and task.keeps_scores and data.classes is not None:
            for method in [each for each in _CLASS_SCORES if hasattr(model, each)][:1]:
                try:
                    scores = by_class(np.asarray(output(method)), method, model, data.classes)
                    outcome.class_scores |= dict.fromkeys(kept, (method, scores))
                except Exception as error:
                    outcome.setbacks.add(
                        "The model was scored without its probabilities or decision scores: "
                        f"{method} raised {cause_of(error)}"
                    )

    def _named(self, predictions: Array) -> Array:
        classes = self.scheme.data.classes
        if classes is None or self.data is self.scheme.data:
            return predictions
        return np.asarray(np.sort(classes)[predictions])
