"""Measure a score that also steered a choice."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cvaudit import bounds
from cvaudit.errors import NotApplicable
from cvaudit.measure import optimism
from cvaudit.measure.harm import judged
from cvaudit.records import Array, Effect, Finding, HeldOut, Metric
from cvaudit.replay import scoring
from cvaudit.replay.orders import Scored, Target
from cvaudit.replay.process import Worker
from cvaudit.runner import metrics
from cvaudit.runner.estimates import Entry, sign_of
from cvaudit.runner.findings import Findings
from cvaudit.runner.measuring_repairs import Repair
from cvaudit.runner.measuring_scores import Measured, Replayed, held_out_of
from cvaudit.runner.places import location
from cvaudit.trace import Score, same_rows

KINDS = ("test-reuse", "tuning-bias")
_THRESHOLDS = 99
# These calls propose each candidate from the scores so far, Optuna after ten random ones.
_ADAPTIVE = re.compile(
    r"optimize|tell|fmin\w*|\w*minimize\w*|differential_evolution|dual_annealing"
)
_BLIND_TRIALS = 10
_UNDERSTATED = (
    "The search aimed its later trials at these rows, so the score on new rows may be worse still."
)


class Chosen:
    """The choice behind a finding, and the score of `entry` that it flatters."""

    def __init__(
        self,
        finding: Finding,
        entry: Entry,
        found: Findings,
        worker: Worker,
        replayed: Callable[[], Replayed],
    ) -> None:
        assert entry.metric is not None
        self.entry, self.metric, self.board = entry, entry.metric, found.board
        self.worker, self.graph, self.replayed = worker, worker.graph, replayed
        steerings = [
            each
            for each in found.steerings
            if each.flattered in entry.validation.scores
            and location(each.choice.site) == finding.location
        ]
        if not steerings:
            raise NotApplicable("no other rows are at hand to fit the adjustment on")
        self.what, self.scores = steerings[-1].choice.what, steerings[-1].scores
        self.caveats = [_UNDERSTATED] if _ADAPTIVE.fullmatch(steerings[-1].choice.site.name) else []
        self.risk = entry.layout.design.risk

    def _rivals(self) -> list[Target]:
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

    def nested(self, repairs: list[Repair], how: str) -> Measured:
        """Make the choice again inside each split, among the same candidates."""
        if not (rivals := self._rivals()):
            raise NotApplicable("the choice cannot be made again")
        how = how if repairs else "with the choice nested in each split"
        effect, estimate, caveats = self.replayed().measured(repairs, how, rivals)
        return Measured(self._judged(effect, how), estimate, [*caveats, *self.caveats])

    def approximated(self) -> Measured:
        """Estimate the winner's optimism from what was recorded."""
        metric, effect = self._optimism(self.scores)
        if metric != self.metric:
            raise NotApplicable(f"the choice went by {metric.label}, and the score is another")
        gap = effect.reported - effect.repaired
        # The scores of one model on many splits are listed as their mean, but the best is quoted.
        reported = (
            effect.reported if len(self.entry.scores) == len(self.scores) > 1 else self.entry.value
        )
        effect = replace(effect, reported=reported, repaired=reported - gap)
        effect = self._judged(effect, "less the winner's optimism, which is approximate")
        own = self.entry.estimate
        if own is None:
            raise NotApplicable("the score has no estimate")
        gap = own.value - effect.repaired
        shifted = replace(
            own, value=own.value - gap, low=own.low - gap, high=own.high - gap, alternatives=()
        )
        reason = "The winner's optimism is only estimated."
        estimate = bounds.without_guarantee(replace(shifted, name="repaired"), reason)
        return Measured(effect, estimate, self.caveats)

    def _judged(self, effect: Effect, how: str) -> Effect:
        """At worst, all that an adaptive search gained over its blind trials was luck."""
        if self.caveats and len(self.scores) > _BLIND_TRIALS:
            blind = self._optimism(self.scores[:_BLIND_TRIALS])[1]
            worst = effect.reported - blind.reported + blind.high
            effect = replace(effect, high=max(effect.high, worst))
        return judged(effect, self.metric, how)

    def _optimism(self, scores: list[Score]) -> tuple[Metric, Effect]:
        first = scores[0]
        if first.is_cross_validated:
            effect = optimism.of_folds(self._fold_scores(scores), self._ratio(), self.risk)
            return metrics.metric_named(metrics.as_printed(first).metric, first.options), effect
        if self.what == "stopping round":
            candidates = self._rounds(self.replayed())
        elif first.metric.endswith("curve"):
            candidates = self._cutoffs()
        else:
            return self._among_scores(scores)
        return self.metric, optimism.of_predictions(candidates, self.risk, self.worker.budget)

    def _ratio(self) -> float:
        outcome = self.board.outcomes[self.scores[0]][0]
        return len(outcome.test) / max(1, len(outcome.train or ()))

    def _fold_scores(self, scores: list[Score]) -> Array:
        recorded = self.graph.tape.fold_scores
        parts = [recorded.get(each, [each.fold_values or []]) for each in scores]
        rows = [row for part in parts for row in part]
        if len(rows) < 2 or len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
            raise NotApplicable("the candidates' scores on each split were not recorded")
        sign = sign_of(self.scores[0])
        if sign < 0 and self.scores[0] in recorded:
            raise NotApplicable("the search's scorer has the wrong sign, so it chose the worst")
        values = np.asarray(sign * np.array(rows, float))
        return metrics.signed_roots(values) if scores[0].root else values

    def _among_scores(self, scores: list[Score]) -> tuple[Metric, Effect]:
        by_rows: dict[object, list[tuple[Score, HeldOut]]] = {}
        metric = None
        for score in scores[::-1]:
            self.worker.budget.require(0)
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
            own if own.rescore else self._repredicted(score, own, metric) for score, own in pairs
        ]
        return metric, optimism.of_predictions(candidates, self.risk, self.worker.budget)

    def _repredicted(self, score: Score, own: HeldOut, metric: Metric) -> HeldOut:
        """Replay a candidate whose predictions the program never saw, as with `.score`."""
        target = self.graph.target(score)
        self.worker.load(self.graph.tape.slice_of([target.node]))
        [[answer]] = self.worker.ask(scoring.as_written, [target])
        again = held_out_of(score, metric, answer, own.rows, 0)
        if again.rescore is None or not np.isclose(again.score, own.score):
            raise NotApplicable("replaying the candidates does not give their predictions")
        return again

    def _rounds(self, replayed: Replayed) -> list[HeldOut]:
        order, score = replayed.orders[-1], self.entry.scores[-1]
        nodes = [self.graph.tape.nodes[number] for number in order.nodes]
        predicting = [
            n.number for n in nodes if self.graph.predicted(n) and n.number not in order.foreign
        ]
        if order.target.how == "own":
            predicting = [order.target.node]
        if len(predicting) != 1 or order.target.how not in ("pair", "own"):
            raise NotApplicable("no single call makes the predictions")
        answers = self.worker.ask(scoring.by_round, order, predicting[0])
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
