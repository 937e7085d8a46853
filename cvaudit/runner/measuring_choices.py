"""Measure a score that also steered a choice."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cvaudit import bounds
from cvaudit.errors import NotApplicable
from cvaudit.measure import optimism
from cvaudit.measure.budget import Budget
from cvaudit.measure.harm import judged
from cvaudit.records import Array, Effect, Finding, HeldOut, Metric
from cvaudit.replay import scoring
from cvaudit.replay.graph import Graph
from cvaudit.replay.orders import Scored, Target
from cvaudit.replay.process import Worker
from cvaudit.runner import metrics
from cvaudit.runner.estimates import Entry
from cvaudit.runner.findings import Findings
from cvaudit.runner.measuring_scores import Measured, Replayed, held_out_of
from cvaudit.runner.places import location
from cvaudit.trace import Score, same_rows

KINDS = ("test-reuse", "tuning-bias")
_THRESHOLDS = 99


class Chosen:
    """The choice behind a finding, and the score of `entry` that it flatters."""

    def __init__(self, finding: Finding, entry: Entry, found: Findings, graph: Graph) -> None:
        assert entry.metric is not None
        self.entry, self.metric, self.graph, self.board = entry, entry.metric, graph, found.board
        steerings = [
            each
            for each in found.steerings
            if each.flattered in entry.validation.scores
            and location(each.choice.site) == finding.location
        ]
        if not steerings:
            raise NotApplicable("no other rows are at hand to fit the adjustment on")
        self.what, self.scores = steerings[-1].choice.what, steerings[-1].scores
        self.risk = entry.layout.design.risk

    def rivals(self) -> list[Target]:
        """Give the calls that can make the choice again inside each split, if there are any."""
        own = self.entry.scores[-1]
        if not all(each.is_cross_validated for each in (own, *self.scores)):
            return []
        outer, targets = self.graph.target(own), [self.graph.target(each) for each in self.scores]
        if not all(same_rows(each.rows, outer.rows) for each in targets):
            return []
        if len(targets) == 1 and targets[0].how == "search":
            is_plain = self.graph.tape.nodes[outer.node].name in ("fit", "cross_val_score")
            return targets if is_plain else []
        is_alike = all(each.metric == own.metric for each in self.scores)
        return targets if is_alike and {each.how for each in (outer, *targets)} == {"folds"} else []

    def approximated(
        self, replayed: Callable[[], Replayed], worker: Worker, budget: Budget
    ) -> Measured:
        """Estimate the winner's optimism from what was recorded."""
        first = self.scores[0]
        if first.is_cross_validated:
            metric = metrics.metric_named(first.metric, first.options)
            effect = optimism.of_folds(self._fold_scores(), self._ratio(), self.risk)
        elif self.what == "stopping round" or first.metric.endswith("curve"):
            candidates = (
                self._rounds(replayed(), worker)
                if self.what == "stopping round"
                else self._cutoffs()
            )
            metric, effect = self.metric, optimism.of_predictions(candidates, self.risk, budget)
        else:
            metric, effect = self._among_scores(worker, budget)
        if metric != self.metric:
            raise NotApplicable(f"the choice went by {metric.label}, and the score is another")
        gap = effect.reported - effect.repaired
        # The scores of one model on many splits are listed as their mean, but the best is quoted.
        reported = (
            effect.reported if len(self.entry.scores) == len(self.scores) > 1 else self.entry.value
        )
        effect = replace(effect, reported=reported, repaired=reported - gap)
        effect = judged(effect, metric, "less the winner's optimism, which is approximate")
        own = self.entry.estimate
        if own is None:
            raise NotApplicable("the score has no estimate")
        gap = own.value - effect.repaired
        shifted = replace(
            own, value=own.value - gap, low=own.low - gap, high=own.high - gap, alternatives=()
        )
        reason = "The winner's optimism is only estimated."
        return Measured(effect, bounds.without_guarantee(replace(shifted, name="repaired"), reason))

    def _ratio(self) -> float:
        outcome = self.board.outcomes[self.scores[0]][0]
        return len(outcome.test) / max(1, len(outcome.train or ()))

    def _fold_scores(self) -> Array:
        recorded = self.graph.tape.fold_scores
        parts = [recorded.get(each, [each.fold_values or []]) for each in self.scores]
        rows = [row for part in parts for row in part]
        if len(rows) < 2 or len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
            raise NotApplicable("the candidates' scores on each split were not recorded")
        return np.array(rows, float)

    def _among_scores(self, worker: Worker, budget: Budget) -> tuple[Metric, Effect]:
        by_rows: dict[object, list[tuple[Score, HeldOut]]] = {}
        metric = None
        for score in self.scores[::-1]:
            budget.require(0)
            reading = metrics.reading_of(score, np.arange(len(score.rows)), 0)
            if reading is not None and reading.metric == (metric := metric or reading.metric):
                by_rows.setdefault(self.board.tested(score), []).append((score, reading.held_out))
        table = [[held_out.score for _, held_out in each] for each in by_rows.values()]
        if metric is None or len(set(map(len, table))) > 1 or np.size(table) < 2:
            raise NotApplicable("the candidates were not all scored alike")
        if len(table[0]) == 1:
            return metric, optimism.of_splits(np.ravel(table), self.risk)
        if len(table) > 1:
            return metric, optimism.of_folds(np.array(table).T, self._ratio(), self.risk)
        [pairs] = by_rows.values()
        if not all(same_rows(score.rows, pairs[0][0].rows) for score, _ in pairs):
            raise NotApplicable("the candidates were not all scored alike")
        candidates = [
            own if own.rescore else self._repredicted(score, own, metric, worker)
            for score, own in pairs
        ]
        return metric, optimism.of_predictions(candidates, self.risk, budget)

    def _repredicted(self, score: Score, own: HeldOut, metric: Metric, worker: Worker) -> HeldOut:
        """Replay a candidate whose predictions the program never saw, as with `.score`."""
        target = self.graph.target(score)
        worker.load(self.graph.tape.slice_of([target.node]))
        [[answer]] = worker.ask(scoring.as_written, [target])
        again = held_out_of(score, metric, answer, own.rows, 0)
        if again.rescore is None or not np.isclose(again.score, own.score):
            raise NotApplicable("replaying the candidates does not give their predictions")
        return again

    def _rounds(self, replayed: Replayed, worker: Worker) -> list[HeldOut]:
        order, score = replayed.orders[-1], self.entry.scores[-1]
        nodes = [self.graph.tape.nodes[number] for number in order.nodes]
        predicting = [
            n.number for n in nodes if self.graph.predicted(n) and n.number not in order.foreign
        ]
        if order.target.how == "own":
            predicting = [order.target.node]
        if len(predicting) != 1 or order.target.how not in ("pair", "own"):
            raise NotApplicable("no single call makes the predictions")
        answers = worker.ask(scoring.by_round, order, predicting[0])
        return [held_out_of(score, self.metric, e, np.arange(len(e.rows)), 0) for e in answers]

    def _cutoffs(self) -> list[HeldOut]:
        curve, score = self.scores[0], self.entry.scores[-1]
        truth, chances = score.truth, curve.guess
        if truth is None or chances is None or not same_rows(curve.rows, score.rows):
            raise NotApplicable("the predictions behind the curve were not recorded")
        classes, rows = np.unique(truth), np.arange(len(truth))
        if len(classes) != 2 or score.guess is None or not np.isin(score.guess, classes).all():
            raise NotApplicable("the score is not of classes that the threshold decides")
        cutoffs = np.unique(np.quantile(chances, np.linspace(0.01, 0.99, _THRESHOLDS)))
        guesses = [score.guess, *(classes[(chances >= each).astype(int)] for each in cutoffs)]
        return [
            held_out_of(score, self.metric, Scored(rows, None, truth, guess), rows, 0)
            for guess in guesses
        ]
