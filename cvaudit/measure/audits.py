"""Measure an audit: each finding's effect, the score with all repaired, and what else is asked."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from time import perf_counter

import numpy as np

from cvaudit.diagnostics.refits import split_scores
from cvaudit.engine.loops import Run
from cvaudit.errors import NotApplicable
from cvaudit.measure.budget import Budget
from cvaudit.measure.claim import explain_claim
from cvaudit.measure.harm import all_repaired, as_repaired, ranked, unmeasured, with_caveats
from cvaudit.measure.mistakes import Attempt, mistakes_of
from cvaudit.measure.repairs import Repair, repair_for
from cvaudit.measure.strongest import question_columns
from cvaudit.measure.variant import Variant, attempt, effect_between
from cvaudit.records import Evidence, Finding
from cvaudit.records.measurement import Measurement, Repaired

# Every audit asks about its strongest columns, so that must stay cheap.
COLUMN_SECONDS, COLUMN_SHARE = 2.0, 0.5
SMALL_TABLE_CELLS = 5_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Audited:
    """A finished audit of the analysis as written.

    Attributes
    ----------
    run, evidence, findings
        All on the splits that the user asked for.
    seconds, run_seconds
        How long the whole audit took, and one run of the estimator.
    other_runs
        Runs of the same estimator on other splits, which a repair need not repeat.
    """

    run: Run
    evidence: Evidence
    findings: Sequence[Finding]
    seconds: float
    run_seconds: float
    other_runs: Sequence[Run] = ()


def measure_audit(
    audited: Audited,
    *,
    claimed: float | None = None,
    effects: bool = True,
    seconds: float | None = None,
) -> tuple[list[Finding], Measurement]:
    """Give the findings with their effects, ranked by harm, and the other measurements.

    Parameters
    ----------
    claimed
        A score from `read_claim`. Explaining it has a budget of its own.
    effects
        False measures only what a claim needs.
    seconds
        The time budget. By default the larger of 10 seconds and three times the audit's own.
    """

    def new_budget() -> Budget:
        return Budget.after(audited.seconds) if seconds is None else Budget(seconds)

    # The marks hold on to the user's table, which a report must not.
    findings = [replace(finding, marks=None) for finding in audited.findings]
    if not effects and claimed is None:
        return findings, Measurement()
    workshop = _Workshop(audited, new_budget())
    sound, repaired = workshop.repair_all()
    strongest = claim = None
    if effects:
        findings = ranked(workshop.measured(at, each) for at, each in enumerate(findings))
        table = audited.evidence.table
        is_small = table is None or table.size <= SMALL_TABLE_CELLS
        usual = max(COLUMN_SECONDS if is_small else 0, COLUMN_SHARE * audited.run_seconds)
        left = min(workshop.budget.left, seconds or usual)
        # The question is an extra, so a table that cannot be ranked goes without it.
        with suppress(NotApplicable), attempt():
            strongest = question_columns(*sound, audited.evidence, Budget(max(left, 0)))
    if claimed is not None:
        claim = explain_claim(
            claimed,
            repaired.estimate if repaired else sound[0].estimate(),
            workshop.mistakes(*sound, claimed),
            new_budget(),
            workshop.unrepaired,
            split_scores(sound[0]),
        )
    return findings, Measurement(repaired=repaired, strongest=strongest, claim=claim)


class _Workshop:
    """Runs the repairs of an audit's errors and warnings, each combination once."""

    def __init__(self, audited: Audited, budget: Budget) -> None:
        self.audited, self.budget, self.run_seconds = audited, budget, audited.run_seconds
        self.leaks = {at: f for at, f in enumerate(audited.findings) if f.severity != "info"}
        self.repairs: dict[int, Repair] = {}
        self.reasons: dict[int, str] = {}
        self.runs: dict[tuple[int, ...], tuple[Run, Variant] | NotApplicable] = {}
        self.unrepaired = [finding.kind for finding in self.leaks.values()]
        for at, finding in self.leaks.items():
            try:
                with attempt():
                    budget.require(0)
                    repair = repair_for(finding, audited.evidence)
                    repair.apply(Variant(audited.run.procedure))
                self.repairs[at] = repair
            except NotApplicable as why:
                self.reasons[at] = str(why)

    def repair_all(self) -> tuple[tuple[Run, Variant], Repaired | None]:
        """Give the soundest run that can be had, and its summary if anything was repaired."""
        written = self.audited.run
        places = tuple(self.repairs)
        if places and not self._works(places):
            places = tuple(at for at in places if self._works((at,)))
            places = places if self._works(places) else places[:1]
        if not places:
            return (written, Variant(written.procedure)), None
        run, variant = self._run(places)
        self.unrepaired = [
            each.kind
            for at, each in self.leaks.items()
            if at not in places or self._still_crosses(each, run)
        ]
        effect = effect_between(written, run, "without the leaks")
        caveats = [self.repairs[at].caveat for at in places]
        repaired = all_repaired(effect, as_repaired(run.estimate()), self.unrepaired, caveats)
        return (run, variant), repaired

    def measured(self, at: int, finding: Finding) -> Finding:
        if at not in self.repairs:
            return unmeasured(finding, self.reasons[at]) if at in self.reasons else finding
        try:
            run, _ = self._run((at,))
        except NotApplicable as why:
            return unmeasured(finding, str(why))
        how, _, caveat = self.repairs[at]
        effect = effect_between(self.audited.run, run, how)
        return replace(finding, effect=with_caveats(effect, [caveat]))

    def mistakes(self, sound: Run, variant: Variant, claimed: float) -> list[Attempt]:
        """Give the analysis as written, if it leaks, and further mistakes if it falls short."""
        written = self.audited.run
        if sound is written:
            return list(mistakes_of(sound))
        reported = written.estimate()
        own: Attempt = "the analysis as written, with its leaks", lambda: reported
        if reported.low <= claimed <= reported.high:
            return [own]
        if _only_resplits(variant) and not variant.trims:
            return [own, *mistakes_of(sound)]
        return [own, *((f"those leaks and {what}", run) for what, run in mistakes_of(written))]

    def _still_crosses(self, finding: Finding, run: Run) -> bool:
        """Splits keep one entity apart, which need not keep a second one apart too."""
        table = self.audited.evidence.table
        if finding.kind != "group" or not finding.columns or table is None:
            return False
        if finding.columns[0] not in table:
            return False
        ids = table[finding.columns[0]].factorize()[0]
        splits = run.procedure.plan.outer
        return any((np.isin(ids[b], ids[a]) & (ids[b] >= 0)).any() for a, b in splits)

    def _works(self, places: tuple[int, ...]) -> bool:
        try:
            return bool(places and self._run(places))
        except NotApplicable:
            return False

    def _run(self, places: tuple[int, ...]) -> tuple[Run, Variant]:
        if places not in self.runs:
            try:
                with attempt():
                    self.runs[places] = self._fresh_run(places)
            except NotApplicable as why:
                self.runs[places] = why
        if isinstance(result := self.runs[places], NotApplicable):
            raise result
        return result

    def _fresh_run(self, places: tuple[int, ...]) -> tuple[Run, Variant]:
        written = Variant(self.audited.run.procedure)
        variant = reduce(lambda so_far, at: self.repairs[at].apply(so_far), places, written)
        for run in self.audited.other_runs:
            if _only_resplits(variant) and _same_splits(run, variant):
                return run, variant
        growth = len(variant.planned.plan.outer) / len(written.procedure.plan.outer)
        self.budget.require(self.run_seconds * growth)
        started = perf_counter()
        run = variant.run()
        self.run_seconds = (perf_counter() - started) / growth
        return run, variant


def _only_resplits(variant: Variant) -> bool:
    same_estimator = variant.planned.request.estimator is variant.procedure.request.estimator
    return same_estimator and not (variant.mends or variant.dropped or variant.edits)


def _same_splits(run: Run, variant: Variant) -> bool:
    ours, theirs = variant.planned.plan.outer, run.procedure.plan.outer
    return len(ours) == len(theirs) and all(
        np.array_equal(a.train, b.train) and np.array_equal(a.test, b.test)
        for a, b in zip(ours, theirs, strict=True)
    )
