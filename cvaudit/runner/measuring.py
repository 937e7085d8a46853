"""Work out what each leak of a traced run adds to its score."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from cvaudit.errors import NotApplicable
from cvaudit.measure.budget import Budget
from cvaudit.measure.harm import all_repaired, before_and_after, ranked, unmeasured, with_caveats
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
from cvaudit.wording import listed

Result = TypeVar("Result")
_MOST_TRIES = 3
_MOST_OTHER_METRICS = 5


def measure_run(
    findings: Sequence[Finding],
    found: Findings,
    entries: list[Entry],
    tape: Tape,
    seconds: float,
    allowed: float | None,
) -> tuple[list[Finding], Measurement]:
    """Give the findings with their effects, ranked by harm, and the score with all repaired.

    `seconds` is how long the program took, which sets the time budget unless one is `allowed`.
    """
    budget = Budget(allowed) if allowed else Budget.after(seconds)
    graph = Graph(tape, found.board.sets.sources.resolve)
    leaks = [each for each in findings if each.severity != "info"]
    with Worker(graph, budget) as worker:
        workshop = _Workshop(found, entries, worker)
        lead = workshop.repair_all(leaks)
        measured = [
            each if each.severity == "info" else workshop.measured(each) for each in findings
        ]
        repaired = lead and workshop.summary(*lead)
    return ranked(measured), Measurement(repaired=repaired)


class _Workshop:
    """Replays a run's scores, each combination of repairs once."""

    def __init__(self, found: Findings, entries: list[Entry], worker: Worker) -> None:
        self.found, self.worker = found, worker
        self.entries = [each for each in entries if each.examined and each.metric and each.held_out]
        self._results: dict[Any, Any] = {}
        self._families: dict[Any, list[Entry]] = {}
        for entry in self.entries:
            self._families.setdefault(_family(entry), []).append(entry)

    def measured(self, finding: Finding) -> Finding:
        reasons = []
        for entry in self._flattered_by(finding):
            try:
                effect, _, caveats = self._without(entry, [finding])
                return replace(finding, effect=with_caveats(effect, caveats))
            except NotApplicable as why:
                reasons.append(str(why))
        if not any(_own(finding, each) for each in self.found.examined):
            return unmeasured(finding, "the predictions of earlier looks are not kept")
        return unmeasured(finding, [*reasons, "no score that it touches could be read"][0])

    def repair_all(self, leaks: list[Finding]) -> tuple[Entry, list[Finding], list[str]] | None:
        """Give the last final score, the leaks that can be taken out, and the kinds of the rest."""
        scores = [entry for each in leaks for entry in self._flattered_by(each)]
        scores.sort(key=lambda e: (e.validation.standing == "final", *self._rank(e)), reverse=True)
        for entry in list(dict.fromkeys(scores))[:_MOST_TRIES]:
            inside = [each for each in leaks if _own(each, entry.examined)]
            inside.sort(key=lambda each: each.kind in KINDS)
            chosen = inside if self._works(entry, inside) else []
            for each in inside if not chosen else ():
                chosen += [each] if self._works(entry, [*chosen, each]) else []
            if chosen:
                return entry, chosen, [each.kind for each in inside if each not in chosen]
        return None

    def summary(self, lead: Entry, leaks: list[Finding], unrepaired: list[str]) -> Repaired:
        """Sum up a score without these leaks, and then the same model's other metrics."""
        effect, estimate, caveats = self._without(lead, leaks)
        others = {
            each.metric: each
            for each in self._families[_family(lead)]
            if each.metric and each.metric != lead.metric and not each.is_stand_in
        }
        figures, skipped = list[str](), []
        for metric, entry in others.items():
            if len(figures) < _MOST_OTHER_METRICS and self._works(entry, leaks):
                before, after, *_ = before_and_after(*self._without(entry, leaks)[:2])
                figures.append(f"{metric.label} {before} becomes {after}")
            else:
                skipped.append(metric.label)
        repaired = all_repaired(effect, estimate, unrepaired, caveats)
        headline = repaired.headline + (f" Likewise {listed(figures)}." if figures else "")
        headline += f" Not measured: {listed(skipped)}." if skipped else ""
        return replace(repaired, headline=headline)

    def _rank(self, entry: Entry) -> tuple[bool, bool, int, bool, int]:
        """People quote the model that they scored last, by a metric that sums it up."""
        latest = self._families[_family(entry)][-1].scores[-1].order
        order = entry.scores[-1].order
        return not entry.is_baseline, not entry.is_stand_in, latest, entry.is_main, order

    def _flattered_by(self, finding: Finding) -> list[Entry]:
        """Give the scores that a leak touches, the likeliest to be quoted first."""
        found: dict[Any, Entry] = {}
        for entry in sorted(self.entries, key=self._rank):
            if _own(finding, entry.examined):
                key = entry.validation, entry.metric
                # Of candidates that were set against each other, people quote the best.
                is_rival = key in found and any(
                    entry.scores[-1] in each.scores for each in self.found.steerings
                )
                if not is_rival or entry.value >= found[key].value:
                    found[key] = entry
        return sorted(found.values(), key=self._rank, reverse=True)[:_MOST_TRIES]

    def _works(self, entry: Entry, findings: list[Finding]) -> bool:
        with suppress(NotApplicable):
            return bool(self._without(entry, findings))
        return False

    def _without(self, entry: Entry, findings: list[Finding]) -> Measured:
        """Lag the columns that look ahead, where each such repair works alone, or drop them."""

        def repaired(some: list[Finding], lags: bool) -> Measured:
            key = entry, lags, *((each.kind, each.location) for each in some)
            return self._once(key, partial(self._repaired, entry, some, lags))

        if ahead := [each for each in findings if each.kind == "temporal" and each.columns]:
            with suppress(NotApplicable):
                for each in ahead:
                    repaired([each], True)
                return repaired(findings, True)
        return repaired(findings, False)

    def _repaired(self, entry: Entry, findings: list[Finding], lags: bool) -> Measured:
        assert entry.examined is not None
        own = [each for finding in findings for each in _own(finding, entry.examined)[:1]]
        known = Repairs(entry.examined, self.worker.graph, self.found.board.sets)
        repairs = [known.of(each, lags=lags) for each in own if each.kind not in KINDS]
        replayed = partial(self._once, entry, partial(Replayed, entry, self.worker))
        choices = [
            Chosen(each, entry, self.found, self.worker, replayed)
            for each in own
            if each.kind in KINDS
        ]
        if len(choices) > 1 or sum(e.groups is not None or e.time is not None for e in repairs) > 1:
            raise NotApplicable("the repairs cannot be combined")
        how = repairs[0].how if len(own) == 1 and repairs else "without the leaks"
        if not choices:
            return replayed().measured(repairs, how)
        with suppress(NotApplicable), attempt():
            return choices[0].nested(repairs, how)
        if repairs:
            raise NotApplicable("the repairs cannot be combined")
        return choices[0].approximated()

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


def _family(entry: Entry) -> Any:
    """Equal for the scores of one model, on the same splits and with the same leaks."""
    assert entry.examined is not None
    model, findings = entry.scores[-1].trials[0].model, entry.examined.examination.findings
    return (
        (model.name, model.settings, model.features.whole, model.label),
        frozenset((each.train, each.test) for each in entry.validation.splits),
        frozenset((each.kind, each.location) for each in findings if each.severity != "info"),
    )
