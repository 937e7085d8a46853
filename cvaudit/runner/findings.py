"""Examine each validation of a run, and leave one finding for each mistake."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from cvaudit.records import Array, CheckResult, Evidence, Finding
from cvaudit.records.flow import Flow, Lesson
from cvaudit.runner import evidence, flows, lessons, selections
from cvaudit.runner.row_sets import RowSets
from cvaudit.runner.validations import Scoreboard, Validation
from cvaudit.trace.lineage import Step
from cvaudit.trace.tracer import Tracer
from cvaudit.verdict import SEVERITIES, Examination, examine

_MOST_TABLES = 6
_MOST_VALIDATIONS = 200
_STATUSES = ("crashed", "flagged", "passed", "not applicable")
# A finding that the trace proves explains what the screens on the table then see as well.
_EXPLAINS = {
    "resampling": {"overlap", "group", "resampling"},
    "overlap": {"overlap", "group", "temporal", "resampling"},
    "target-proxy": {"target-proxy"},
    "target-encoding": {"target-proxy", "target-encoding"},
    "temporal": {"target-proxy"},
}


@dataclass(eq=False)
class Examined:
    validation: Validation
    flow: Flow
    evidence: Evidence
    examination: Examination
    steps: dict[Lesson, set[Step]]
    ids: Array


@dataclass(eq=False)
class Findings:
    """What the checks made of a run. `unscreened` validations had no table to be checked on."""

    board: Scoreboard
    steerings: list[selections.Steering]
    examined: list[Examined] = field(default_factory=list)
    unscreened: list[Examined] = field(default_factory=list)

    def examination(self) -> Examination:
        merged: dict[Any, Finding] = {}
        for each in self.examined:
            for finding in each.examination.findings:
                key = finding.kind, finding.location, finding.columns if not finding.path else ()
                known = merged.get(key)
                if known is None or _rank(finding) <= _rank(known):
                    merged[key] = finding
        checks: dict[str, CheckResult] = {}
        for check in (check for each in self.examined for check in each.examination.checks):
            known_check = checks.setdefault(check.name, check)
            if _STATUSES.index(check.status) < _STATUSES.index(known_check.status):
                checks[check.name] = check
        return Examination(sorted(merged.values(), key=_rank), tuple(checks.values()))


def find(tracer: Tracer) -> Findings:
    sets = RowSets(tracer.sources)
    board = Scoreboard(tracer.scores, sets)
    found = Findings(board, selections.steerings_of(tracer.choices, board))
    board.rank({score for each in found.steerings for score in each.scores})
    judged = [each for each in board.validations if each.is_reported and not each.is_training_score]
    if not judged:
        in_sample = [each for each in board.validations if each.is_reported]
        judged = [each for each in in_sample if each.outcomes[-1].trial.model.label][-1:]
    # The scores that people quote come last, and are screened first.
    judged = sorted(judged[::-1], key=lambda each: each.standing != "final")[:_MOST_VALIDATIONS]
    screened: dict[Any, Examined] = {}
    for validation in judged:
        key = evidence.signature(validation)
        twin = screened.get(key)
        with_table = (
            twin is None and len(screened) < _MOST_TABLES and validation.standing != "tuning"
        )
        each = _examined(validation, found, sets, twin, with_table=with_table)
        if with_table:
            screened[key] = each
        if each.evidence.table is None and validation.standing == "final":
            found.unscreened.append(each)
        found.examined.append(each)
    found.examined.sort(key=lambda each: each.validation.scores[-1].order)
    return found


def _examined(
    validation: Validation,
    found: Findings,
    sets: RowSets,
    twin: Examined | None,
    *,
    with_table: bool,
) -> Examined:
    labels = evidence.labels_of(validation, sets)
    steps = lessons.lessons_of(validation, sets)
    chosen = selections.selections_of(validation, found.steerings, found.board)
    flow = flows.flow_of(validation, tuple(steps), chosen, labels, sets)
    facts, ids = evidence.evidence_of(validation, labels, sets, with_table=with_table)
    facts = replace(facts, flow=flow)
    examination = examine(facts)
    proven = [each for each in examination.findings if each.path]
    screens = [each for each in examination.findings if not each.path]
    if twin is not None:
        facts, ids = replace(twin.evidence, flow=flow), twin.ids
        screens = [each for each in twin.examination.findings if not each.path]
    serious = {each.kind for each in proven if each.severity != "info"}
    explained = set().union(*(_EXPLAINS.get(kind, ()) for kind in serious))
    placed = [_placed(each, flow) for each in screens if each.kind not in explained]
    findings = [_by_standing(each, flow) for each in (*proven, *placed)]
    return Examined(validation, flow, facts, Examination(findings, examination.checks), steps, ids)


def _placed(finding: Finding, flow: Flow) -> Finding:
    """Give a finding about the table its line."""
    is_about_columns = finding.kind == "target-proxy" or finding.remedy == "drop-columns"
    at = flow.fitted_at if is_about_columns else flow.split_at
    finding = replace(
        finding, location=finding.location or at.location, scored_at=flow.scored_at.location
    )
    if finding.kind in ("preprocessing", "target-encoding"):
        # It was done before the script loaded the table, so no line of the script can mend it.
        return replace(finding, severity="info", voids_guarantee=False)
    return finding


def _by_standing(finding: Finding, flow: Flow) -> Finding:
    """A flaw in a score that untouched rows are there to check leaves the final score sound."""
    is_mild = flow.standing == "development" and finding.kind == "preprocessing"
    if finding.severity == "info" or not (flow.standing == "tuning" or is_mild):
        return finding
    excuse = "It only touches a score on the way; the final score is on rows that it never saw."
    return replace(finding, severity="info", message=f"{finding.message} {excuse}")


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)
