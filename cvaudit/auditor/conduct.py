"""Conduct an audit: check the splits, run them, and put the report together."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import pandas as pd

from cvaudit.auditor import summaries
from cvaudit.auditor.caveats import advice, blind_spots
from cvaudit.auditor.evidence import evidence_of
from cvaudit.auditor.examined import Examined, found_entities, with_default_splits
from cvaudit.auditor.final import FinalTest, check_test_set, with_test_score
from cvaudit.auditor.settling import settled
from cvaudit.config import Config
from cvaudit.diagnostics import diagnose, require_usable_threshold, scorecard_of
from cvaudit.engine.baselines import plan_baseline
from cvaudit.engine.loops import run_nested
from cvaudit.engine.notes import remarks_of, warnings_of
from cvaudit.engine.procedure import prepare
from cvaudit.engine.request import Request
from cvaudit.errors import FitError, InputError, Interrupted
from cvaudit.measure.audits import Audited, measure_audit
from cvaudit.measure.claim import read_claim
from cvaudit.measure.harm import all_unmeasured
from cvaudit.records import Location
from cvaudit.report import Report
from cvaudit.tables.limits import check_dense
from cvaudit.tables.view import view_of
from cvaudit.verdict import configured_checks, examine
from cvaudit.wording import cause_of, option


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
    audited = Examined(name, procedure, examine(replace(evidence)))
    notes = list(setting.notes)
    headline, beside = audited, None
    if procedure.plan.is_users:
        try:
            beside = with_default_splits(audited, view)
        except InputError as error:
            notes.append(
                f"There is no estimate on cvaudit's own splits to set beside yours. {error}"
            )
        if beside and len(beside.examination.voiding) < len(audited.examination.voiding):
            headline, beside = beside, audited

    score_baseline = plan_baseline(
        headline.procedure, setting.baseline, found_entities(headline, view)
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
    is_interrupted = False
    if written is None:
        reason = "the analysis as written could not be scored"
        findings = all_unmeasured(findings, reason)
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
        config = setting.config
        try:
            findings, measured = measure_audit(
                as_written, claimed=claimed, effects=config.measure, seconds=config.measure_seconds
            )
            measurement = measured if config.measure or claimed is not None else None
        except KeyboardInterrupt:
            if setting.test:
                # Its checks are still to come, so there is no verdict to give.
                raise
            findings, is_interrupted = all_unmeasured(findings, "measuring was interrupted"), True
            notes.append("Measuring was interrupted, so whatever it would add is left out.")

    baseline = None if rival is None else summaries.baseline_summary(run, rival)
    notes += [*warnings_of(run), *remarks_of(procedure), *advice(procedure, baseline)]
    report = Report(
        verdict="inconclusive",
        # The marks hold on to the user's table, which a report must not.
        findings=[replace(finding, marks=None) for finding in findings],
        checks=audited.examination.checks,
        validations=tuple(validations),
        baseline=baseline,
        search=summaries.search_summary(
            run, {rule: headline.estimate(run, rule) for rule in run.rules()}
        ),
        data=summaries.data_summary(headline.procedure, setting.source),
        notes=tuple(notes),
        blind_spots=blind_spots(procedure),
        reproduction=summaries.reproduction(procedure, setting.threshold, setting.thorough),
        scorecard=scorecard,
        diagnostics=diagnose(run) if setting.thorough and not is_interrupted else None,
        measurement=measurement,
        evaluations={validations[-1].estimate: summaries.evaluation_of(run)},
    )
    if is_interrupted:
        raise Interrupted(settled(report, setting.config, setting.place))
    if setting.test and separation:
        return with_test_score(report, setting.test, separation, run)
    return report
