"""Replay one reported score, first as written and then with repairs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from cvaudit import bounds
from cvaudit.engine.metrics import FACTS
from cvaudit.errors import NotApplicable
from cvaudit.measure.harm import as_repaired
from cvaudit.measure.inflation import inflation
from cvaudit.records import Array, Effect, Estimate, HeldOut, Metric
from cvaudit.replay import scoring
from cvaudit.replay.orders import Order, Scored, Target
from cvaudit.replay.process import Worker
from cvaudit.runner import metrics
from cvaudit.runner.estimates import Entry, sign_of
from cvaudit.runner.measuring_repairs import Repair, mended
from cvaudit.trace import Score, same_rows

_FEWEST_RUNS, _MOST_RUNS = 4, 20
# Student's prediction interval from 20 runs, which one more run misses once in 10,000.
_SPREADS = 5.02


class Measured(NamedTuple):
    """An effect, and the score that is left without the leak. `caveats` qualify both."""

    effect: Effect
    estimate: Estimate
    caveats: Sequence[str] = ()


class Replayed:
    """A score that a replay has reproduced. Making one raises NotApplicable if none does."""

    def __init__(self, entry: Entry, worker: Worker) -> None:
        assert entry.metric is not None
        graph, budget = worker.graph, worker.budget
        self.entry, self.metric, self.graph = entry, entry.metric, graph
        self.worker, self.budget = worker, budget
        self.orders: list[Order] = []
        self._scores: dict[int, Score] = {}
        for score in entry.scores:
            budget.require(0)
            self.orders += graph.orders(score)
            self._scores[self.orders[-1].target.node] = score
        targets = list({each.target.node: each.target for each in self.orders}.values())
        worker.load(graph.tape.slice_of(self._scores))
        began = perf_counter()
        answers = worker.ask(scoring.as_written, targets)
        self.seconds = perf_counter() - began
        self._written = [each for answer in answers for each in answer]
        # A pooled score comes back whole.
        heads = self.orders if len(self._written) == len(self.orders) else self.orders[:1]
        self.reported = self._held_out(heads, self._written, self._positions)
        if not math.isclose(_mean(self.reported), entry.value, rel_tol=1e-5, abs_tol=1e-9):
            self._allow_for_noise()

    def measured(self, repairs: list[Repair], how: str, rivals: Sequence[Target] = ()) -> Measured:
        """Replay with these repairs, and with the choice among `rivals` made inside each split."""
        orders = self.orders
        if rivals:
            # Nesting beside other repairs must leave time to measure each of those alone.
            self.budget.require(self.seconds * len(orders) * len(rivals) * (1 + len(repairs)))
            numbers = {each.node for each in (*rivals, orders[0].target)}
            nodes = self.graph.tape.slice_of(numbers)
            self.worker.load(nodes)
            # What a refit took from the search is no longer needed.
            skipped = numbers - {orders[0].target.node}
            before = [node.number for node in nodes if node.number not in skipped]
            orders = [replace(each, nodes=before) for each in orders]
        orders = mended(orders, repairs, lambda: self.budget.require(0))
        if rivals:
            answers = self.worker.ask(
                scoring.nested, orders, rivals, sign_of(self.entry.scores[-1])
            )
        else:
            answers = self.worker.ask(scoring.repaired, orders)
        for order, answer in zip(orders, answers, strict=True):
            is_own = np.isin(answer.rows, order.test).all()
            if not is_own or 2 * len(answer.rows) < len(order.test):
                raise NotApplicable("the repaired replay did not score the rows that it should")
        is_only_lagged = len(repairs) == 1 and orders[0].lagged
        if is_only_lagged and _labels_by_row(answers) != _labels_by_row(self._written):
            raise NotApplicable("the label is made from the lagged column")
        design = after = self.entry.layout.design
        place: Any = self._positions
        if any(each.is_redrawn for each in orders):
            ids = np.unique(np.concatenate([each.rows for each in answers]))
            after, place = _design(ids, repairs, design), partial(np.searchsorted, ids)
        else:
            answers = self._on_own_scale(answers)
        repaired = self._held_out(orders, answers, place)
        if not math.isfinite(_mean(repaired)):
            raise NotApplicable(f"the repaired {self.metric.label} is undefined")
        # Where rows are numbered anew, equal numbers make no pairs.
        is_paired = after is design or same_rows(ids, self.entry.layout.rows.ids)
        effect = inflation(
            self.reported, repaired, self.metric, design, after, how=how, may_pair=is_paired
        )
        estimate = as_repaired(bounds.estimate(repaired, self.metric, after))
        return Measured(effect, estimate, [each.caveat for each in repairs])

    def _positions(self, ids: Array) -> Array:
        return self.entry.layout.positions(ids)

    def _allow_for_noise(self) -> None:
        """Accept a replay that misses the reported score by no more than its own runs differ."""
        first = _mean(self.reported)
        if not is_within_noise(self.entry.value, chain([first], self._fresh_scores())):
            replayed, reported = map(self.metric.spoken, (first, self.entry.value))
            raise NotApplicable(
                f"replaying the analysis as written gives {replayed:.4g}, not the reported "
                f"{reported:.4g}"
            )
        own = self.entry.held_out
        if len(own) != len(self.reported):
            own = [replace(self.reported[0], score=self.entry.value)]
        self.reported = own

    def _fresh_scores(self) -> Iterator[float]:
        """Replay with new seeds, leaving half the time for the other scores."""
        spare = self.budget.left / 2
        while True:
            self.budget.require(spare)
            answers = self.worker.ask(scoring.repaired, self.orders, True)
            yield _mean(self._held_out(self.orders, answers, self._positions))

    def _held_out(
        self, orders: Sequence[Order], answers: list[Scored], place: Any
    ) -> list[HeldOut]:
        if orders[0].target.how == "search" and np.ndim(answers[0].value):
            means = np.mean([each.value for each in answers], axis=0)
            best = int(np.argmax(np.nan_to_num(means, nan=-np.inf)))
            answers = [each._replace(value=each.value[best]) for each in answers]
        if orders[0].target.is_pooled:
            orders, answers = orders[:1], [_pooled(answers)]
        parts = [
            held_out_of(
                self._scores[order.target.node],
                self.metric,
                each,
                place(each.rows),
                len(order.train),
            )
            for order, each in zip(orders, answers, strict=True)
        ]
        return metrics.averaged_as_printed(self.entry.scores[0], parts)

    def _on_own_scale(self, answers: list[Scored]) -> list[Scored]:
        """Undo what a repair did to the labels' units, if they are scaled with the features."""
        found = []
        for at, answer in enumerate(answers):
            written = self._written[min(at, len(self._written) - 1)]
            own = np.isin(written.rows, answer.rows)
            old, new = written.truth, answer.truth
            if old is not None and new is not None and new.dtype.kind == "f" and new.ndim == 1:
                is_moved = same_rows(written.rows[own], answer.rows) and not np.allclose(
                    old[own], new
                )
                answer = self._rescaled(answer, old[own]) if is_moved else answer
            found.append(answer)
        return found

    def _rescaled(self, answer: Scored, old: Array) -> Scored:
        assert answer.truth is not None
        line = np.polynomial.Polynomial.fit(answer.truth, old, 1)
        if self.metric.name == "r2" or not np.allclose(line(answer.truth), old, atol=1e-6):
            return answer
        if answer.guess is None:
            raise NotApplicable("the repair changes the units of the label, and so of the score")
        return Scored(answer.rows, None, old, line(answer.guess))


def is_within_noise(score: float, runs: Iterable[float]) -> bool:
    """Whether a score could be one more of these runs. A few can accept it, and only all refuse."""
    seen = []
    for run in islice(runs, _MOST_RUNS):
        seen.append(run)
        is_enough = len(seen) >= _FEWEST_RUNS
        if is_enough and abs(score - np.mean(seen)) <= _SPREADS * np.std(seen, ddof=1):
            return True
    return False


def held_out_of(score: Score, metric: Metric, answer: Scored, rows: Array, n_train: int) -> HeldOut:
    """Judge replayed predictions by the metric that the program's `score` was read in."""
    from sklearn import metrics as functions

    if score.is_cross_validated:
        fold = metrics.signed_roots(answer.value) if score.root else answer.value
        return metrics.of_fold(metric, sign_of(score) * float(fold), rows, n_train)
    name, options, value, guess = score.metric, score.options, answer.value, answer.guess
    if not (name and score.values):
        name = next(each for each in FACTS if metrics.metric_named(each, {}) == metric)
        options, value = {}, None
    if value is None:
        own = {key: each for key, each in options.items() if key != "sign"}
        value = options.get("sign", 1) * getattr(functions, name)(answer.truth, guess, **own)
    elif score.guess is None and name not in ("accuracy_score", "r2_score"):
        guess = None  # A scorer may have asked for probabilities.
    again = replace(
        score, metric=name, options=options, values=[float(value)], truth=answer.truth, guess=guess
    )
    reading = metrics.reading_of(again, rows, n_train)
    assert reading is not None
    return reading.held_out


def _labels_by_row(answers: list[Scored]) -> dict[int, Any]:
    if any(each.truth is None for each in answers):
        raise NotApplicable("the labels are not at hand")
    pairs = (
        zip(each.rows.tolist(), np.asarray(each.truth).tolist(), strict=True) for each in answers
    )
    return dict(chain.from_iterable(pairs))


def _pooled(answers: list[Scored]) -> Scored:
    parts: list[Any] = [[each.rows, each.truth, each.guess] for each in answers]
    rows, truth, guess = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    value = answers[0].value if len(answers) == 1 else None
    return Scored(rows[order], value, truth[order], guess[order])


def _design(ids: Array, repairs: list[Repair], written: bounds.Design) -> bounds.Design:
    """Say how the rows of redrawn splits hang together."""
    design = bounds.Design(confidence=written.confidence)
    for repair in repairs:
        if repair.groups is not None:
            codes = repair.groups.reindex(ids).factorize(use_na_sentinel=False)[0]
            design = replace(design, groups=codes)
        elif repair.time is not None:
            design = replace(design, time=repair.time.reindex(ids).to_numpy())
    return design


def _mean(held_out: Sequence[HeldOut]) -> float:
    return float(np.mean([each.score for each in held_out]))
