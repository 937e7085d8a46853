"""Examine each validation of a run, and leave one finding for each mistake."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from cvaudit.records import Array, CheckResult, Evidence, Finding
from cvaudit.records.flow import Flow, Lesson
from cvaudit.runner import evidence, flows, lessons, row_labels, selections
from cvaudit.runner.row_sets import RowSets
from cvaudit.runner.screens import in_script_terms
from cvaudit.runner.validations import Scoreboard, Validation
from cvaudit.trace.lineage import Step
from cvaudit.trace.scores import Score, Trial
from cvaudit.trace.tracer import Tracer
from cvaudit.verdict import SEVERITIES, Examination, examine

_MOST_TABLES = 6
_MOST_VALIDATIONS = 200
_STATUSES = ("crashed", "flagged", "passed", "not applicable")
# A finding that the trace proves explains what the screens on the table then see as well.
_EXPLAINS = {
    "resampling": {"overlap", "group", "resampling", "temporal"},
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
    screens: list[Finding]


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
                key = finding.kind, finding.location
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
    if not any(each.is_reported and not each.is_training_score for each in board.validations):
        board = Scoreboard([*tracer.scores, *_unjudged(tracer, sets)], sets)
    found = Findings(board, selections.steerings_of(tracer.choices, board))
    board.rank({score for each in found.steerings for score in each.scores})
    judged = [each for each in board.validations if each.is_reported and not each.is_training_score]
    judged = [each for each in judged if not _only_tells_sets_apart(each, judged, sets)]
    if not judged:
        in_sample = [each for each in board.validations if each.is_reported]
        models = [(each, each.outcomes[-1].trial.model) for each in in_sample]
        # A hand-written model's loss while it trains is not offered as its score.
        judged = [each for each, model in models if model.label and not model.is_by_hand][-1:]
        judged = [] if board.bootstrapped else judged
    # The scores that people quote come last, and are screened first.
    latest_first = judged[::-1]
    judged = sorted(latest_first, key=lambda each: each.standing != "final")[:_MOST_VALIDATIONS]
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


def _only_tells_sets_apart(validation: Validation, others: list[Validation], sets: RowSets) -> bool:
    """Whether its label just says which rows are the test set, as in a check for drift."""
    label = validation.outcomes[-1].trial.model.label
    rest = [each for each in others if each.outcomes[-1].trial.model.label != label]
    labels = row_labels.labels_of(validation, sets) if rest else None
    if labels is None or labels.nunique() != 2:
        return False
    sides = [sets.of(ids.to_numpy()) for ids in labels.groupby(labels).groups.values()]
    parts = {rows for each in rest for split in each.splits for rows in (split.train, split.test)}
    files = [set(sets.sources.among(side.ids)) for side in sides]
    return not parts.isdisjoint(sides) or files[0].isdisjoint(files[1])


def _unjudged(tracer: Tracer, sets: RowSets) -> Iterator[Score]:
    """Stand in for the scores of held-out predictions that went where they were not followed."""
    for prediction in tracer.predictions:
        model, rows = prediction.model, prediction.rows
        if rows is not None and model.rows is not None and model.label:
            trained, tested = sets.of(model.rows), sets.of(rows)
            is_labelled = set(sets.sources.among(tested.ids)) <= set(
                sets.sources.among(trained.ids)
            )
            if is_labelled and not sets.shared(trained, tested):
                trial = Trial(prediction, rows, None, model.label)
                yield Score(prediction.site, next(tracer.clock), rows, [trial], is_presumed=True)


def _examined(
    validation: Validation,
    found: Findings,
    sets: RowSets,
    twin: Examined | None,
    *,
    with_table: bool,
) -> Examined:
    labels = row_labels.labels_of(validation, sets)
    steps = lessons.lessons_of(validation, sets)
    chosen = selections.selections_of(validation, found.steerings, found.board)
    flow = flows.flow_of(validation, steps, chosen, labels, sets)
    facts, ids = evidence.evidence_of(validation, labels, sets, with_table=with_table)
    facts = replace(facts, flow=flow)
    examination = examine(facts)
    proven = [each for each in examination.findings if each.path]
    screens = [each for each in examination.findings if not each.path]
    if twin is not None:
        facts, ids = replace(twin.evidence, flow=flow), twin.ids
        screens = twin.screens
    serious = {each.kind for each in proven if each.severity != "info"}
    explained = set().union(*(_EXPLAINS.get(kind, ()) for kind in serious))
    placed = [each for each in screens if each.kind not in explained]
    placed = [own for each in placed if (own := in_script_terms(each, flow)) is not None]
    findings = [_by_standing(each, flow) for each in (*proven, *placed)]
    return Examined(
        validation, flow, facts, Examination(findings, examination.checks), steps, ids, screens
    )


def _by_standing(finding: Finding, flow: Flow) -> Finding:
    """A flaw in a score that untouched rows are there to check leaves the final score sound."""
    is_mild = flow.standing == "development" and finding.kind == "preprocessing"
    if finding.severity == "info" or not (flow.standing == "tuning" or is_mild):
        return finding
    excuse = "It only touches a score on the way; the final score is on rows that it never saw."
    return replace(finding, severity="info", message=f"{finding.message} {excuse}")


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)
