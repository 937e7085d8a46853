"""The report for a terminal: one layout, in colour or as plain text."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.text import Text

from cvaudit.records import CheckResult, Finding, History, SearchSummary
from cvaudit.records.run import RunSummary
from cvaudit.report import judgement, looks, phrases, runs
from cvaudit.report.blocks import STYLES, bullets, facts, grid, indented, text
from cvaudit.text import capitalised, encodable
from cvaudit.wording import counted, listed

if TYPE_CHECKING:
    from cvaudit.report.report import Report

_WIDTH = 88
_MOST_SCORES = 5
_MOST_FOLLOWED = 16
_EXTRAS = ("scorecard", "search", "diagnostics")


def render(report: Report) -> str:
    """Give the report as wrapped plain text."""
    return _plain(_layout(report))


def lines(report: Report, console: Console, options: ConsoleOptions) -> Iterator[Text]:
    """Give the styled lines that fit this console, without the spaces that pad rich's tables."""
    return _fitted(_layout(report), console, options)


def finding_text(finding: Finding, report: Report) -> str:
    """Give one finding as wrapped plain text."""
    return _plain(Group(*_finding(finding, report)))


def _plain(layout: Group) -> str:
    console = Console(file=io.StringIO(), width=_WIDTH, force_jupyter=False, legacy_windows=False)
    return "\n".join(line.plain for line in _fitted(layout, console, console.options))


def _fitted(layout: Group, console: Console, options: ConsoleOptions) -> Iterator[Text]:
    options = options.update(width=min(_WIDTH, options.max_width), height=None)
    for segments in console.render_lines(layout, options, pad=False):
        line = Text.assemble(
            *((encodable(each.text, options.encoding), each.style or "") for each in segments)
        )
        line.rstrip()
        yield line


def _layout(report: Report) -> Group:
    headline = judgement.headline(report)
    verdict = f"{report.verdict.upper()}: {headline.claim}"
    parts: list[RenderableType] = [text(verdict, f"bold {STYLES[headline.tone]}")]
    if headline.detail:
        parts.append(text(headline.detail))
    sections = _run_sections(report, report.run) if report.run else _audit_sections(report)
    for name, body in sections.items():
        if body:
            title = phrases.sourced(phrases.TITLES[name], report.extras_from * (name in _EXTRAS))
            parts += [Text(), text(title, "bold"), indented(*body)]
    return Group(*parts)


def _audit_sections(report: Report) -> dict[str, list[RenderableType]]:
    return {
        "estimate": list(_estimate(report)),
        "claim": list(_claim(report)),
        "findings": list(_findings(report)) or [text(phrases.NO_FINDINGS)],
        "strongest": list(_strongest(report)),
        "history": [
            part for each in report.histories for part in history_parts(each, _MOST_SCORES)
        ],
        "scorecard": list(_scorecard(report)),
        "search": list(_search(report.search)) if report.search else [],
        "diagnostics": list(_diagnostics(report)),
        "data": [facts(phrases.data_facts(report.data))] if report.data else [],
        "checks": list(_checks(report)),
        "notes": bullets(report.notes),
        "blind_spots": bullets(report.blind_spots),
    }


def _run_sections(report: Report, run: RunSummary) -> dict[str, list[RenderableType]]:
    """This is printed after every script, so it leaves the detail to the page."""
    tally = judgement.check_tally(report).removeprefix("Checks: ")
    crashes = [f"{c.name} crashed. {c.reason}" for c in report.checks if c.status == "crashed"]
    return {
        "findings": list(_findings(report)),
        "scores": list(_scores(report, run)),
        "claim": list(_claim(report)),
        "strongest": list(_strongest(report)),
        "history": [text(looks.summary(each)) for each in report.histories],
        "checks": [text(tally), *(text(each, "yellow") for each in crashes)],
        "notes": bullets(report.notes),
        "run_blind_spots": bullets(report.blind_spots),
    }


def _scores(report: Report, run: RunSummary) -> Iterator[RenderableType]:
    shown = runs.shown_scores(run, _MOST_FOLLOWED)
    for score in shown:
        style = "red" if runs.standing(score) == judgement.VOID else ""
        yield Text("  ").join([text(str(score.location), "dim"), text(runs.figure(score), style)])
        yield indented(text(f"{runs.standing(score)}; {runs.basis(score)}", "dim"))
    if left_out := len(run.scores) - len(shown):
        yield text(f"… and {counted(left_out, 'more score')}, in the JSON report", "dim")
    if run.quoted and (estimate := run.quoted.estimate):
        yield Text()
        if warning := judgement.warning(report):
            yield text(warning, "bold red")
        where = f"At {run.quoted.location}: " if len(run.scores) > 1 else ""
        # The statement gives the method, and with it the condition.
        said = f"Guaranteed {estimate.method.partition(', ')[2]}. "
        assumed = estimate.assumptions.removeprefix(said)
        yield text(f"{where}{phrases.statement(estimate)} {assumed}")


def _claim(report: Report) -> Iterator[RenderableType]:
    if report.measurement and (claim := report.measurement.claim):
        yield text(claim.statement, "" if claim.within else "yellow")
        if tried := phrases.mistakes(claim):
            yield facts((outcome, description) for description, outcome in tried)


def _strongest(report: Report) -> Iterator[RenderableType]:
    if report.measurement and (strongest := report.measurement.strongest):
        yield text(strongest.question)
        yield from bullets(column.statement for column in strongest.columns)


def _estimate(report: Report) -> Iterator[RenderableType]:
    if not report.validations:
        yield text(phrases.NO_ESTIMATE)
        return
    quoted = report.validations[-1]
    if warning := judgement.warning(report):
        yield text(warning, "bold red")
    yield text(phrases.statement(quoted.estimate))
    if baseline := report.baseline:
        yield text(baseline.statement, "" if baseline.outcome == "better" else "yellow")
    yield text(quoted.population)
    yield Text()
    metric = quoted.estimate.metric
    pairs = [("Metric", f"{metric.label}, {phrases.direction(metric)}")]
    if len(report.validations) == 1:
        pairs.append(("Splits", quoted.description))
    else:
        for validation in report.validations:
            void = f", {judgement.VOID}" if validation.voided else ""
            summary = f"{phrases.brief(validation.estimate)}{void}; {validation.description}"
            pairs.append((phrases.validation_name(validation), summary))
    if baseline:
        summary = f"{phrases.brief(baseline.estimate)}; {baseline.name}"
        pairs.append(("Baseline", phrases.sourced(summary, report.extras_from)))
    yield facts(pairs)


def _findings(report: Report) -> Iterator[RenderableType]:
    for position, finding in enumerate(report.findings):
        if position:
            yield Text()
        yield from _finding(finding, report)


def _finding(finding: Finding, report: Report) -> Iterator[RenderableType]:
    standing = judgement.standing(finding)
    yield text(f"{standing}: {finding.kind}", f"bold {STYLES[standing]}")
    rows: list[tuple[RenderableType, ...]] = [(text("What", "dim"), text(finding.message))]
    path = runs.stops(finding, report.run)
    at_fault = [stop for stop in path if stop.location == finding.location][:1]
    scored = [stop for stop in path if stop.location == finding.scored_at != finding.location]
    for label, stops in (("Where", at_fault), ("Scored", scored[-1:])):
        for stop in stops if standing != "info" or label == "Where" else ():
            source = [indented(text(stop.source, "cyan"))] if stop.source else []
            rows.append((text(label, "dim"), Group(text(str(stop.location)), *source)))
    metric = report.estimate.metric if report.estimate else None
    rows += [
        (text(name, "dim"), text(fact)) for name, fact in phrases.finding_facts(finding, metric)
    ]
    yield indented(grid(rows))


def history_parts(history: History, most: int) -> Iterator[RenderableType]:
    """Give a test set's use, what it can still promise, and its last `most` scores."""
    yield text(looks.summary(history))
    rows = looks.latest(history, most)
    if left_out := len(history.scores) - len(rows):
        yield indented(text(f"… {counted(left_out, 'earlier score')}", "dim"))
    pairs = [
        (f"look {row.look}", "; ".join(filter(None, [row.score, row.model, row.when, row.where])))
        for row in rows
    ]
    if pairs:
        yield indented(facts(pairs))


def _scorecard(report: Report) -> Iterator[RenderableType]:
    if not (report.validations and (scorecard := report.scorecard)):
        return
    if judgement.are_extras_voided(report):
        yield text(phrases.SHARED_FLAW, "red")
    pairs = []
    names_by_reason: dict[str, list[str]] = {}
    for measure in scorecard:
        if estimate := measure.estimate:
            value = f"{estimate.spoken()[0]} ({phrases.measure_range(estimate)})"
            pairs.append((phrases.measure_name(measure), value))
        else:
            names_by_reason.setdefault(measure.reason, []).append(measure.label)
    yield facts(pairs)
    sentences = [f"No {listed(n, last='or')}. {why}" for why, n in names_by_reason.items()]
    sentences += [
        scorecard.statement,
        scorecard.calibration.statement if scorecard.calibration else "",
    ]
    if words := " ".join(filter(None, sentences)):
        yield text(words)


def _diagnostics(report: Report) -> Iterator[RenderableType]:
    if report.diagnostics is None:
        return
    if judgement.are_extras_voided(report):
        yield text(phrases.SHARED_FLAW, "red")
    for position, (_, title, record) in enumerate(report.diagnostics.sections()):
        if position:
            yield Text()
        yield text(title, "bold")
        if isinstance(record, str):
            yield indented(text(f"{phrases.SKIPPED}. {record}", "dim"))
        else:
            yield indented(*map(text, str(record).split("\n")))


def _search(search: SearchSummary) -> Iterator[RenderableType]:
    yield text(phrases.search_statement(search))
    pairs = []
    for choice in phrases.choices(search):
        rule = phrases.RULES[choice.rule] + (" (used)" if choice.used else "")
        pairs.append((rule, choice.params))
        pairs.append(("", f"in the search {choice.search_score}; nested {choice.nested}"))
    yield facts(pairs)
    if search.one_se_note:
        yield text(search.one_se_note)


def _checks(report: Report) -> Iterator[RenderableType]:
    if report.checks:
        yield grid(
            (
                text(check.status, STYLES[check.status]),
                text(check.name),
                text(_outcome(check), "dim"),
            )
            for check in report.checks
        )


def _outcome(check: CheckResult) -> str:
    # A description says what holds when the check passes, so it would deny a finding.
    usual = check.description if check.status == "passed" else "See the findings."
    return capitalised(check.reason or usual)
