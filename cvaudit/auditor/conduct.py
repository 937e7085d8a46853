"""Conduct an audit: check the splits, run them, and put the report together."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.auditor import summaries
from cvaudit.auditor.evidence import evidence_of
from cvaudit.auditor.final import FinalTest, check_test_set, with_test_score
from cvaudit.auditor.settling import settled
from cvaudit.config import Config
from cvaudit.diagnostics import diagnose, require_usable_threshold, scorecard_of
from cvaudit.engine.anatomy import is_fitted, parts
from cvaudit.engine.baselines import Rival, plan_baseline
from cvaudit.engine.loops import Run, run_nested
from cvaudit.engine.notes import prefitted_caution, remarks_of, warnings_of
from cvaudit.engine.procedure import Procedure, prepare
from cvaudit.engine.request import Request
from cvaudit.errors import FitError, InputError
from cvaudit.measure.audits import Audited, measure_audit
from cvaudit.measure.claim import read_claim
from cvaudit.measure.harm import unmeasured
from cvaudit.measure.variant import in_callers_rows
from cvaudit.records import Estimate, Groups, Location, Validation
from cvaudit.report import Report
from cvaudit.tables.limits import check_dense
from cvaudit.tables.view import View, view_of
from cvaudit.verdict import Examination, configured_checks, examine
from cvaudit.wording import cause_of, option

_LOPSIDED_SHARE = 0.9


@dataclass(frozen=True, kw_only=True, eq=False)
class Setting:
    """What an audit needs beyond the request.

    `context` has columns that are not features but may show entities or time. `source` names
    the table, and `notes` are the caller's own for the report. `place` is what waivers match.
    """

    config: Config
    place: Location | None = None
    baseline: Any = None
    claimed: Any = None
    threshold: float | None = None
    thorough: bool = False
    context: pd.DataFrame | None = None
    source: str | None = None
    notes: tuple[str, ...] = ()
    test: FinalTest | None = None


@dataclass(frozen=True, eq=False)
class _Examined:
    name: str
    procedure: Procedure
    examination: Examination

    def estimate(self, run: Run, rule: str | None = None) -> Estimate:
        return self.examination.qualified(replace(run.estimate(rule), name=self.name))

    def validation(self, run: Run, rival: Rival | None) -> Validation:
        findings = self.examination.findings
        return summaries.validation_summary(run, self.estimate(run), findings, rival)


def conduct(request: Request, setting: Setting) -> Report:
    with configured_checks(setting.config):
        return settled(_report(request, setting), setting.config, setting.place)


def _report(request: Request, setting: Setting) -> Report:
    """Give all but the verdict, which waits for the waivers."""
    began = perf_counter()
    check_dense(request.X)
    procedure = prepare(request, repair=False)
    claimed = read_claim(setting.claimed, procedure.scorer.metric)
    require_usable_threshold(setting.threshold, procedure)
    separation = setting.test and check_test_set(setting.test, procedure, setting.context)
    view = view_of(procedure.data, setting.context)
    name = "your split" if procedure.plan.is_users else "cross-validation"
    evidence = evidence_of(procedure, view)
    # The checks' arrays, as large as the table, last as long as the evidence that they are given.
    audited = _Examined(name, procedure, examine(replace(evidence)))
    notes = list(setting.notes)
    headline, beside = audited, None
    if procedure.plan.is_users:
        try:
            beside = _with_default_splits(audited, view)
        except InputError as error:
            notes.append(
                f"There is no estimate on cvaudit's own splits to set beside yours. {error}"
            )
        if beside and len(beside.examination.voiding) < len(audited.examination.voiding):
            headline, beside = beside, audited

    score_baseline = plan_baseline(
        headline.procedure, setting.baseline, _found_entities(headline, view)
    )
    started = perf_counter()
    run = run_nested(headline.procedure, compare_rules=True, keep_scores=True)
    one_run, written = perf_counter() - started, run if headline is audited else None
    try:
        rival = score_baseline()
    except FitError as error:
        if setting.baseline is not None:
            raise
        rival = None
        notes.append(f"{error} Pass {option('baseline')} to compare with a model of your own.")
    validations = [headline.validation(run, rival)]
    if beside is not None:
        try:
            other = run_nested(beside.procedure)
            written = written or other
            validations.insert(0, beside.validation(other, None))
        except FitError as error:
            notes.append(f"There is no estimate for {beside.name}. {error}")

    try:
        scorecard = scorecard_of(run, setting.threshold, headline.examination.qualified)
    except Exception as error:
        # They are an extra, and the verdict does not rest on them.
        scorecard = None
        notes.append(f"The other metrics could not be computed ({cause_of(error)}).")

    findings, measurement = audited.examination.findings, None
    if written is None:
        reason = "the analysis as written could not be scored"
        findings = [
            each if each.severity == "info" else unmeasured(each, reason) for each in findings
        ]
        notes += [] if claimed is None else [f"The claim was not examined: {reason}."]
    else:
        as_written = Audited(
            run=written,
            evidence=evidence,
            findings=findings,
            seconds=perf_counter() - began,
            run_seconds=one_run,
            other_runs=[run],
        )
        findings, measured = measure_audit(
            as_written, claimed=claimed, effects=setting.config.measure
        )
        measurement = measured if setting.config.measure or claimed is not None else None

    notes += [*warnings_of(run), *remarks_of(procedure), *_advice(procedure)]
    report = Report(
        verdict="inconclusive",
        # The marks hold on to the user's table, which a report must not.
        findings=[replace(finding, marks=None) for finding in findings],
        checks=audited.examination.checks,
        validations=tuple(validations),
        baseline=None if rival is None else summaries.baseline_summary(run, rival),
        search=summaries.search_summary(
            run, {rule: headline.estimate(run, rule) for rule in run.rules()}
        ),
        data=summaries.data_summary(headline.procedure, setting.source),
        notes=tuple(notes),
        blind_spots=_blind_spots(procedure),
        reproduction=summaries.reproduction(procedure, setting.threshold, setting.thorough),
        scorecard=scorecard,
        diagnostics=diagnose(run) if setting.thorough else None,
        measurement=measurement,
    )
    if setting.test and separation:
        return with_test_score(report, setting.test, separation, run)
    return report


def _found_entities(examined: _Examined, view: View) -> Groups | None:
    declared = examined.procedure.data.groups
    for finding in examined.examination.findings:
        if finding.kind == "group" and finding.columns and view.table is not None and not declared:
            name = finding.columns[0]
            return Groups(pd.factorize(view.table[name], use_na_sentinel=False)[0], name)
    return None


def _with_default_splits(audited: _Examined, view: View) -> _Examined | None:
    """Redo the plan on cvaudit's own splits, by the groups and time declared or found."""
    data, scheme = audited.procedure.data, audited.procedure.plan.scheme
    request = replace(audited.procedure.request, cv=5, inner=None)
    if data.groups is not None and scheme.time is None:
        request = replace(request, cv=min(5, data.groups.count))

    def examined(request: Request) -> _Examined:
        procedure = prepare(request, repair=False)
        examination = examine(evidence_of(procedure, view))
        return _Examined(
            "cvaudit's split" if examination.voiding else "sound split", procedure, examination
        )

    def found_in(examination: Examination) -> dict[str, Any]:
        found = {}
        for finding in examination.voiding:
            name = {"group": "groups", "temporal": "time"}.get(finding.kind)
            if (
                name
                and finding.columns
                # With a remedy, its columns are features at fault, and no entity or time.
                and finding.remedy is None
                and getattr(request, name) is None
                and view.table is not None
            ):
                column = finding.columns[0]
                found[name] = in_callers_rows(audited.procedure, view.table[column], column)
        return found

    request = replace(request, **found_in(audited.examination))
    if request.time is None and scheme.time is not None:
        order = in_callers_rows(audited.procedure, scheme.time, "row order")
        request = replace(request, time=order, spans=scheme.spans)
    result = examined(request)
    # The user's splits may keep apart entities that nobody declared.
    if found := found_in(result.examination):
        result = examined(replace(request, **found))
    ours, theirs = result.procedure.plan.outer, audited.procedure.plan.outer
    are_same = len(ours) == len(theirs) and all(
        np.array_equal(a.train, b.train) and np.array_equal(a.test, b.test)
        for a, b in zip(ours, theirs, strict=True)
    )
    return None if are_same else result


def _advice(procedure: Procedure) -> list[str]:
    data, notes = procedure.data, []
    came_fitted = any(is_fitted(part.estimator) for part in parts(procedure.request.estimator))
    if came_fitted and not prefitted_caution(procedure):
        notes.append(
            "The model was already fitted. Fresh copies were refitted in each split, so the "
            "estimate is for its recipe on this table, not for the fitted model itself."
        )
    if data.classes is not None and procedure.scorer.metric.family == "zero-one":
        share = np.bincount(data.target).max() / len(data)
        if share >= _LOPSIDED_SHARE:
            better = "roc_auc" if len(data.classes) == 2 else "balanced_accuracy"
            notes.append(
                f"One class has {share:.0%} of the rows, so accuracy says little about the rest. "
                f"Consider {option('scoring', better)}."
            )
    return notes


def _blind_spots(procedure: Procedure) -> tuple[str, ...]:
    spots = [
        "What was done to the table before the audit, unless it left an exact trace, as scaling "
        "or filling gaps on all rows can; selecting columns leaves none. Only steps inside the "
        "estimator were refitted in each split. `cvaudit run` follows the whole script.",
        "Whether each column will be known when a prediction is needed.",
        "Other models or settings that were tried on these rows before this one.",
    ]
    if procedure.data.groups is None:
        spots.append(
            "Entities that have no id column, or only a few distinct ones. "
            f"If rows belong together, pass {option('groups')}."
        )
    return tuple(spots)
