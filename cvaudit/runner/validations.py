"""Gather a run's scores into validations, and tell held-out ones from training scores."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from cvaudit.records.flow import Standing
from cvaudit.rewrite import Site
from cvaudit.runner.row_sets import RowSet, RowSets
from cvaudit.trace.scores import Model, Score, Trial

_NEIGHBOURS = 60


class Outcome(NamedTuple):
    """A trial of a score, with its rows as sets. `train` is None if the fit was not seen."""

    score: Score
    trial: Trial
    train: RowSet | None
    test: RowSet
    trained_on: int


@dataclass(eq=False)
class Validation:
    """The scores of one line on one set of splits, for every candidate that passed through."""

    outcomes: list[Outcome] = field(default_factory=list)
    is_training_score: bool = False
    standing: Standing = "final"
    steers: bool = False

    @cached_property
    def scores(self) -> list[Score]:
        return list(dict.fromkeys(outcome.score for outcome in self.outcomes))

    @cached_property
    def splits(self) -> list[Outcome]:
        """The last outcome on each distinct split."""
        return list({(each.train, each.test): each for each in self.outcomes}.values())

    @property
    def is_reported(self) -> bool:
        return any(score.is_reported for score in self.scores)

    @property
    def is_held_out(self) -> bool:
        return not self.is_training_score and not any(each.trained_on for each in self.splits)


class Scoreboard:
    """Every score of a run, by validation."""

    def __init__(self, scores: list[Score], sets: RowSets) -> None:
        self.sets = sets
        self.outcomes = {score: [self._outcome(score, t) for t in score.trials] for score in scores}
        every = [each for outcomes in self.outcomes.values() for each in outcomes]
        held_out = [each for each in every if each.train is not None and not each.trained_on]
        self._proven = {_identity(each.trial.model) for each in held_out}
        # A bootstrap of the optimism scores each model on its own draw, and then on all rows.
        self.bootstrapped = {
            each.trial.model
            for each in every
            if each.train is each.test
            and any(step.kind == "repeat" for step in each.trial.model.features.row_steps)
        } & {each.trial.model for each in every if each.trained_on < len(each.test)}
        self._has_held_out = any(each.score.is_reported for each in held_out)
        self._test_sets = {each.test for each in held_out if len(each.score.trials) == 1}
        self.validations = self._gather()
        self.validation_of = {s: each for each in self.validations for s in each.scores}

    def held_out(self, score: Score) -> bool:
        outcomes = self.outcomes.get(score)
        return bool(outcomes) and not any(each.trained_on for each in outcomes or ())

    def tested(self, score: Score) -> RowSet:
        return self.sets.of(score.rows)

    def touched(self, scores: list[Score]) -> RowSet:
        """Give the rows that these scores were computed on, or that their models learned from."""
        outcomes = [each for score in scores for each in self.outcomes[score]]
        return self.sets.union(
            rows for each in outcomes for rows in (each.train, each.test) if rows is not None
        )

    def fresh_scores(self, touched: RowSet, after: int) -> Iterator[Score]:
        """Give held-out scores on rows outside `touched`, starting with the next one."""
        seen: set[RowSet] = set()
        for score in [s for s in self._reported if s.order > after] + self._reported[:_NEIGHBOURS]:
            if (rows := self.tested(score)) not in seen or score.order <= after:
                seen.add(rows)
                if self.sets.shared(rows, touched) <= len(rows) // 200:
                    yield score

    def rank(self, tuning: set[Score]) -> None:
        """Mark the validations that lie inside the data from which a later score is held out."""
        for validation in self.validations:
            last_of_each = {self.tested(score): score for score in validation.scores}.values()
            validation.steers = not tuning.isdisjoint(validation.scores)
            if all(self._has_outer(score, validation) for score in islice(last_of_each, 200)):
                validation.standing = "tuning" if validation.steers else "development"

    @cached_property
    def _reported(self) -> list[Score]:
        return [
            s for s in self.outcomes if s.is_reported and self.held_out(s) and not s.is_resampled
        ]

    def _has_outer(self, score: Score, validation: Validation) -> bool:
        own = self.tested(score)
        for other in islice(self.fresh_scores(self.touched([score]), score.order), _NEIGHBOURS):
            if self.validation_of.get(other) is not validation:
                trained = [each.train for each in self.outcomes[other] if each.train is not None]
                if other.order > score.order or any(self.sets.shared(own, t) for t in trained):
                    return True
        return False

    def _outcome(self, score: Score, trial: Trial) -> Outcome:
        model, test = trial.model, self.sets.of(trial.rows)
        train = None if model.rows is None else self.sets.of(model.rows)
        shared = 0 if train is None else self.sets.shared(train, test)
        if shared and trial.label and model.label and not _share_a_label(trial):
            # A simulation may draw new labels on a fixed design.
            kinds = {source.kind for source in self.sets.sources.among(test.ids)}
            shared = shared if kinds - {"generated", "blank"} else 0
        return Outcome(score, trial, train, test, shared)

    def _gather(self) -> list[Validation]:
        found: dict[Hashable, Validation] = {}
        places: dict[Hashable, list[RowSet]] = {}
        held_out: dict[Hashable, list[RowSet]] = {}
        reported = {trial.model for score in self._reported for trial in score.trials}
        for score, outcomes in self.outcomes.items():
            models = (trial.model for trial in score.trials)
            if score.is_resampled and any(each in reported or each in places for each in models):
                continue
            first = outcomes[0].trial.model
            line = score.site, score.callers, first.site
            # One line may score a model on its validation rows, and then on its test rows.
            tested = places.setdefault((line, first), [])
            places.setdefault(first, [])
            if self.tested(score) not in tested:
                tested.append(self.tested(score))
            place = min(tested.index(self.tested(score)), 3)
            earlier = held_out.setdefault((line, place), [])
            is_training = all(
                self._is_training_score(each) and not self._is_later_fold(each, earlier)
                for each in outcomes
            )
            earlier += [each.test for each in outcomes if not each.trained_on]
            key = line, place, is_training
            found.setdefault(key, Validation(is_training_score=is_training)).outcomes += outcomes
        return list(found.values())

    def _is_training_score(self, outcome: Outcome) -> bool:
        """Whether a score on trained rows is plainly that, rather than one posing as held-out."""
        train, test, model = outcome.train, outcome.test, outcome.trial.model
        if train is None or not outcome.trained_on:
            return False
        if not model.label:
            return True
        is_nested = outcome.trained_on in (len(train), len(test))
        if (is_nested and _identity(model) in self._proven) or model in self.bootstrapped:
            return True
        return train is test and not (self._has_held_out and test in self._test_sets)

    def _is_later_fold(self, outcome: Outcome, held_out: list[RowSet]) -> bool:
        """Whether a model that was not reset is scored on rows that only its earlier fits saw.

        Its line must have `held_out` other rows before. Beside a held-out score, a loop that scores
        each batch and then learns from it only shows how the training goes.
        """
        if not held_out or outcome.test is held_out[-1] or not is_carried_over(outcome, self.sets):
            return False
        is_progress = len(held_out) > 1 and self._batches.issuperset(held_out[:2])
        return not (is_progress and self._held_out_sites - {outcome.score.site})

    @cached_property
    def _batches(self) -> set[RowSet]:
        """The rows that each scored model was given last."""
        given = (trial.model.features.rows for score in self.outcomes for trial in score.trials)
        return {self.sets.of(rows) for rows in given if rows is not None}

    @cached_property
    def _held_out_sites(self) -> set[Site]:
        return {score.site for score in self._reported}


def is_carried_over(outcome: Outcome, sets: RowSets) -> bool:
    """Whether the model knows evaluation rows from the fits that it continues, not its last."""
    model = outcome.trial.model
    if not (model.is_continued and outcome.trained_on) or model.features.rows is None:
        return False
    return not sets.shared(sets.of(model.features.rows), outcome.test)


def _identity(model: Model) -> Hashable:
    """A model that is trained bit by bit is a new one at each turn, yet the same to its author."""
    is_one_fit = model.truth is not None or model.whole is not None
    return model if is_one_fit and not model.is_continued else model.site


def _share_a_label(trial: Trial) -> bool:
    return {origin[:2] for origin in trial.label} == {origin[:2] for origin in trial.model.label}
