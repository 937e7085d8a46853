"""Work out what each leak of a traced run adds to its score."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from cvaudit.errors import NotApplicable
from cvaudit.measure.budget import Budget
from cvaudit.measure.harm import all_repaired, ranked, unmeasured
from cvaudit.measure.variant import attempt
from cvaudit.records import Finding
from cvaudit.records.measurement import Measurement, Repaired
from cvaudit.replay.graph import Graph
from cvaudit.replay.process import Worker
from cvaudit.replay.tape import Tape
from cvaudit.runner.estimates import Entry
from cvaudit.runner.findings import Examined, Findings
from cvaudit.runner.measuring_choices import KINDS, Chosen
from cvaudit.runner.measuring_repairs import Repairs
from cvaudit.runner.measuring_scores import Measured, Replayed

Result = TypeVar("Result")
_MOST_TRIES = 3


def measure_run(
    findings: Sequence[Finding], found: Findings, entries: list[Entry], tape: Tape, seconds: float
) -> tuple[list[Finding], Measurement]:
    """Give the findings with their effects, ranked by harm, and the score with all repaired.

    `seconds` is how long the program took, which sets the time budget.
    """
    budget, graph = Budget.after(seconds), Graph(tape, found.board.sets.sources.resolve)
    leaks = [each for each in findings if each.severity != "info"]
    with Worker(graph, budget) as worker:
        workshop = _Workshop(found, entries, graph, worker, budget)
        repaired = workshop.repair_all(leaks)
        measured = [
            each if each.severity == "info" else workshop.measured(each) for each in findings
        ]
    # The marks hold on to the user's table, which a report must not.
    return ranked(replace(each, marks=None) for each in measured), Measurement(repaired=repaired)


class _Workshop:
    """Replays a run's scores, each combination of repairs once."""

    def __init__(
        self, found: Findings, entries: list[Entry], graph: Graph, worker: Worker, budget: Budget
    ) -> None:
        self.found, self.graph, self.worker, self.budget = found, graph, worker, budget
        self.entries = [each for each in entries if each.examined and each.metric and each.held_out]
        self._results: dict[Any, Any] = {}

    def measured(self, finding: Finding) -> Finding:
        reasons = []
        for entry in self._flattered_by(finding):
            try:
                return replace(finding, effect=self._without(entry, [finding]).effect)
            except NotApplicable as why:
                reasons.append(str(why))
        if not any(_own(finding, each) for each in self.found.examined):
            return unmeasured(finding, "the predictions of earlier looks are not kept")
        return unmeasured(finding, [*reasons, "no score that it touches could be read"][0])

    def repair_all(self, leaks: list[Finding]) -> Repaired | None:
        """Take out of the last final score as many of its leaks as can be."""
        scores = [entry for each in leaks for entry in self._flattered_by(each)]
        scores.sort(key=lambda e: (e.validation.standing == "final", *_preference(e)), reverse=True)
        for entry in list(dict.fromkeys(scores))[:_MOST_TRIES]:
            inside = [each for each in leaks if _own(each, entry.examined)]
            inside.sort(key=lambda each: each.kind in KINDS)
            chosen = inside if self._works(entry, inside) else []
            for each in inside if not chosen else ():
                chosen += [each] if self._works(entry, [*chosen, each]) else []
            if chosen:
                left = [each.kind for each in inside if each not in chosen]
                return all_repaired(*self._without(entry, chosen), left)
        return None

    def _flattered_by(self, finding: Finding) -> list[Entry]:
        """Give the scores that a leak touches, the likeliest to be quoted first."""
        found: dict[Any, Entry] = {}
        for entry in sorted(self.entries, key=_preference):
            if _own(finding, entry.examined):
                key = entry.validation, entry.metric
                # Of candidates that were set against each other, people quote the best.
                is_rival = key in found and any(
                    entry.scores[-1] in each.scores for each in self.found.steerings
                )
                if not is_rival or entry.value >= found[key].value:
                    found[key] = entry
        return sorted(found.values(), key=_preference, reverse=True)[:_MOST_TRIES]

    def _works(self, entry: Entry, findings: list[Finding]) -> bool:
        with suppress(NotApplicable):
            return bool(self._without(entry, findings))
        return False

    def _without(self, entry: Entry, findings: list[Finding]) -> Measured:
        key = entry, *((each.kind, each.location) for each in findings)
        return self._once(key, partial(self._repaired, entry, findings))

    def _repaired(self, entry: Entry, findings: list[Finding]) -> Measured:
        assert entry.examined is not None
        own = [each for finding in findings for each in _own(finding, entry.examined)[:1]]
        known = Repairs(entry.examined, self.graph, self.found.board.sets)
        repairs = [known.of(each) for each in own if each.kind not in KINDS]
        choices = [
            Chosen(each, entry, self.found, self.graph) for each in own if each.kind in KINDS
        ]
        if len(choices) > 1 or sum(e.groups is not None or e.time is not None for e in repairs) > 1:
            raise NotApplicable("the repairs cannot be combined")
        how = repairs[0].how if len(own) == 1 and repairs else "without the leaks"
        replayed = partial(
            self._once, entry, lambda: Replayed(entry, self.graph, self.worker, self.budget)
        )
        if not choices:
            return replayed().measured(repairs, how)
        with suppress(NotApplicable), attempt():
            if rivals := choices[0].rivals():
                how = how if repairs else "with the choice nested in each split"
                return replayed().measured(repairs, how, rivals)
        if repairs:
            raise NotApplicable("the repairs cannot be combined")
        return choices[0].approximated(replayed, self.worker, self.budget)

    def _once(self, key: Any, work: Callable[[], Result]) -> Result:
        if key not in self._results:
            try:
                with attempt():
                    self._results[key] = work()
            except NotApplicable as why:
                self._results[key] = why
        if isinstance(self._results[key], NotApplicable):
            raise self._results[key]
        result: Result = self._results[key]
        return result


def _own(finding: Finding, examined: Examined | None) -> list[Finding]:
    """Give the same mistake, as it was found on the way to this score."""
    return [
        each
        for each in (examined.examination.findings if examined else ())
        if (each.kind, each.location) == (finding.kind, finding.location)
        and each.severity != "info"
    ]


def _preference(entry: Entry) -> tuple[bool, int]:
    return not entry.is_stand_in, entry.scores[-1].order
