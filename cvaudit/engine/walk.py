"""Fit a tree of candidates on one training set, and score them on its evaluation sets."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, TypeAlias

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
_MANY_ROWS = 100_000


@dataclass(frozen=True)
class _Rows:
    """What reaches a step: the training rows, and each task's evaluation rows.

    `fitted` has the steps so far, where the user's own scorer is to be handed them.
    """

    X: Any
    y: Any
    evaluated: dict[int, Any]
    fitted: dict[str, Any]


# The steps that come next, with the rows that reach them.
_Onward: TypeAlias = tuple[list[Family], _Rows]


class Walk:
    """Runs tasks that share their training rows.

    It goes depth first, and keeps a step's input only while another step still waits for it.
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
        # cvaudit hands out groups and weights itself, and has checked each step's parameters.
        checked = {"skip_parameter_validation": True} if self.tree.is_checked else {}
        with config_context(enable_metadata_routing=False, **checked):
            self._visit([(self.tree.roots, self._first_rows())])
        return self.outcomes

    def _first_rows(self) -> _Rows:
        data, train = self.data, self.train
        evaluated = {n: data.features(task.split.test, train) for n, task in enumerate(self.tasks)}
        return _Rows(data.features(train, train), take(data.y, train), evaluated, {})

    def _visit(self, ahead: list[_Onward]) -> None:
        """Fit all that lies ahead. The rows come in a list so that they can be let go of."""
        while ahead:
            families, rows = ahead.pop()
            families = [self._wanted_of(family) for family in families]
            nodes = [node for family in families for node in family.nodes]
            # An array saves each fit some checks, which one fit on many rows does not feel.
            if all(node.takes_an_array for node in nodes) and (
                len(nodes) > 1 or len(self.train) < _MANY_ROWS
            ):
                rows = _as_arrays(rows)
            if len(nodes) == 1:
                ahead.extend(self._fit_families(families, rows))
            else:
                for onward in self._fit_families(families, rows):
                    self._visit([onward])

    def _wanted_of(self, family: Family) -> Family:
        nodes = [node for node in family.nodes if not self.wanted.isdisjoint(node.candidates)]
        return replace(family, nodes=nodes)

    def _fit_families(self, families: list[Family], rows: _Rows) -> Iterator[_Onward]:
        for family in families:
            left, crash = family.nodes, ""
            if family.sweep and family.nodes:
                left, crash = yield from self._sweep(family, rows)
            failures = sum(len(outcome.failures) for outcome in self.outcomes)
            for node in left:
                yield from self._fit(node, rows)
            if crash and failures == sum(len(outcome.failures) for outcome in self.outcomes):
                self.outcomes[0].setbacks.add(
                    f"A sweep of the plugin {family.plugin!r} failed ({crash}), so its steps were "
                    "fitted one by one."
                )

    def _sweep(
        self, family: Family, rows: _Rows
    ) -> Generator[_Onward, None, tuple[list[Node], str]]:
        """Return the nodes that the sweep did not answer for, and its error if it raised."""
        left, crash = dict(enumerate(family.nodes)), ""
        answers = self._answers(family, rows)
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
            passed_on, errors = self._advance(node, model, replace(rows, X=output))
            # A plain fit tells a fault of the stand-in from one of the step.
            if errors:
                crash = cause_of(next(iter(errors.values())))
                continue
            del left[position]
            if passed_on.evaluated:
                yield node.children, passed_on
        return list(left.values()), crash

    def _answers(self, family: Family, rows: _Rows) -> Iterator[Fitted]:
        assert family.sweep is not None
        weights = fit_arguments(family.nodes[0], self.scheme, self.train).get("sample_weight")
        seed_global_generator(self.scheme.seed)
        yield from family.sweep.run(batch_of(family.nodes, rows.X, rows.y, weights, self.memo))

    def _fit(self, node: Node, rows: _Rows) -> Iterator[_Onward]:
        started = perf_counter()
        try:
            step, X, y = fit_step(node, rows.X, rows.y, self.scheme, self.train)
        except Exception as error:
            for number in rows.evaluated:
                self.outcomes[number].unfitted.update(node.candidates)
                self._fail(number, node, error)
            return
        self._clock(node, perf_counter() - started)
        passed_on, errors = self._advance(node, step, replace(rows, X=X, y=y))
        for number, failure in errors.items():
            self._fail(number, node, failure)
        if passed_on.evaluated:
            yield node.children, passed_on

    def _fail(self, number: int, node: Node, error: Exception) -> None:
        task, outcome = self.tasks[number], self.outcomes[number]
        cause = explain(error, node.step, self.scheme.data, task.split)
        outcome.failures |= dict.fromkeys(task.candidates.intersection(node.candidates), cause)
        outcome.scores[node.candidates] = np.nan

    def _clock(self, node: Node, seconds: float) -> None:
        for outcome in self.outcomes:
            outcome.fit_seconds[node.candidates] += seconds

    def _advance(self, node: Node, step: Any, rows: _Rows) -> tuple[_Rows, dict[int, Exception]]:
        """Pass the evaluation rows through a fitted step. Give what goes on, and the errors."""
        fitted = rows.fitted
        if self.has_own_scorer:
            fitted = {**fitted, node.path: with_fresh_input(step) if node.writes else step}
        passed_on, errors = {}, {}
        for number, X in rows.evaluated.items():
            started = perf_counter()
            try:
                if node.role == "model":
                    self._score(number, node, step, X, fitted)
                elif node.role == "sampler":
                    passed_on[number] = X
                else:
                    passed_on[number] = step.transform(fresh(X) if node.writes else X)
            except Exception as error:
                errors[number] = error
            self.outcomes[number].score_seconds[node.candidates] += perf_counter() - started
        return _Rows(rows.X, rows.y, passed_on, fitted), errors

    def _score(self, number: int, node: Node, model: Any, X: Any, fitted: dict[str, Any]) -> None:
        task, outcome = self.tasks[number], self.outcomes[number]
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


def _as_arrays(rows: _Rows) -> _Rows:
    if not are_plain_numbers(rows.X, rows.evaluated.values()):
        return rows
    evaluated = {number: np.asarray(X) for number, X in rows.evaluated.items()}
    return replace(rows, X=np.asarray(rows.X), evaluated=evaluated)
