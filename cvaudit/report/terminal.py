"""The report for a terminal: one layout, in colour or as plain text."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from cvaudit.records import CheckResult, History, SearchSummary
from cvaudit.report import judgement, phrases, reuse
from cvaudit.report.text import capitalised, printable
from cvaudit.wording import counted, listed

if TYPE_CHECKING:
    from cvaudit.report.report import Report

_WIDTH = 88
_MOST_SCORES = 5
_EXTRAS = ("scorecard", "search", "diagnostics")
_STYLES = {
    **dict.fromkeys(["good", "passed"], "green"),
    **dict.fromkeys(["caution", "warning", "crashed"], "yellow"),
    **dict.fromkeys(["bad", "error", "flagged"], "red"),
    "info": "cyan",
    "not applicable": "dim",
}


def render(report: Report) -> str:
    """Give the report as wrapped plain text."""
    console = Console(file=io.StringIO(), width=_WIDTH, force_jupyter=False, legacy_windows=False)
    return "\n".join(line.plain for line in lines(report, console, console.options))


def lines(report: Report, console: Console, options: ConsoleOptions) -> Iterator[Text]:
    """Give the styled lines that fit this console, without the spaces that pad rich's tables."""
    options = options.update(width=min(_WIDTH, options.max_width), height=None)
    for segments in console.render_lines(_layout(report), options, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        yield line


def _layout(report: Report) -> Group:
    headline = judgement.headline(report)
    verdict = f"{report.verdict.upper()}: {headline.claim}"
    parts: list[RenderableType] = [
        _text(verdict, f"bold {_STYLES[headline.tone]}"),
        _text(headline.detail),
    ]
    sections: dict[str, list[RenderableType]] = {
        "estimate": list(_estimate(report)),
        "findings": list(_findings(report)),
        "history": [
            part for each in report.histories for part in history_parts(each, _MOST_SCORES)
        ],
        "scorecard": list(_scorecard(report)),
        "search": list(_search(report.search)) if report.search else [],
        "diagnostics": list(_diagnostics(report)),
        "data": [_facts(phrases.data_facts(report.data))],
        "checks": list(_checks(report)),
        "notes": _bullets(report.notes),
        "blind_spots": _bullets(report.blind_spots),
    }
    for name, body in sections.items():
        if body:
            title = phrases.sourced(phrases.TITLES[name], report.extras_from * (name in _EXTRAS))
            parts += [Text(), _text(title, "bold"), _indented(*body)]
    return Group(*parts)


def _estimate(report: Report) -> Iterator[RenderableType]:
    if not report.validations:
        yield _text(phrases.NO_ESTIMATE)
        return
    quoted = report.validations[-1]
    if warning := judgement.warning(report):
        yield _text(warning, "bold red")
    yield _text(str(quoted.estimate))
    if baseline := report.baseline:
        yield _text(baseline.statement, "" if baseline.outcome == "better" else "yellow")
    yield _text(quoted.population)
    yield Text()
    metric = quoted.estimate.metric
    facts = [("Metric", f"{metric.label}, {phrases.direction(metric)}")]
    if len(report.validations) == 1:
        facts.append(("Splits", quoted.description))
    else:
        for validation in report.validations:
            void = f", {judgement.VOID}" if validation.voided else ""
            summary = f"{phrases.brief(validation.estimate)}{void}; {validation.description}"
            facts.append((phrases.validation_name(validation), summary))
    if baseline:
        summary = f"{phrases.brief(baseline.estimate)}; {baseline.name}"
        facts.append(("Baseline", phrases.sourced(summary, report.extras_from)))
    yield _facts(facts)


def _findings(report: Report) -> Iterator[RenderableType]:
    if not report.findings:
        yield _text(phrases.NO_FINDINGS)
    metric = report.estimate.metric if report.estimate else None
    for position, finding in enumerate(report.findings):
        if position:
            yield Text()
        yield _text(f"{finding.severity}: {finding.kind}", f"bold {_STYLES[finding.severity]}")
        yield _indented(
            _facts([("What", finding.message), *phrases.finding_facts(finding, metric)])
        )


def history_parts(history: History, most: int) -> Iterator[RenderableType]:
    """Give a test set's use, what it can still promise, and its last `most` scores."""
    yield _text(f"{reuse.title(history)}: {history.statement} {history.promise}")
    rows = reuse.latest(history, most)
    if left_out := len(history.scores) - len(rows):
        yield _indented(_text(f"… {counted(left_out, 'earlier score')}", "dim"))
    facts = [
        (f"look {row.look}", "; ".join(filter(None, [row.score, row.model, row.when, row.where])))
        for row in rows
    ]
    if facts:
        yield _indented(_facts(facts))


def _scorecard(report: Report) -> Iterator[RenderableType]:
    if not (report.validations and (scorecard := report.scorecard)):
        return
    if judgement.warning(report):
        yield _text(phrases.SHARED_FLAW, "red")
    facts = []
    names_by_reason: dict[str, list[str]] = {}
    for measure in scorecard:
        if estimate := measure.estimate:
            text = f"{estimate.spoken()[0]} ({phrases.measure_range(estimate)})"
            facts.append((phrases.measure_name(measure), text))
        else:
            names_by_reason.setdefault(measure.reason, []).append(measure.label)
    yield _facts(facts)
    sentences = [f"No {listed(n, last='or')}. {why}" for why, n in names_by_reason.items()]
    sentences += [
        scorecard.statement,
        scorecard.calibration.statement if scorecard.calibration else "",
    ]
    if text := " ".join(filter(None, sentences)):
        yield _text(text)


def _diagnostics(report: Report) -> Iterator[RenderableType]:
    if report.diagnostics is None:
        return
    if judgement.warning(report):
        yield _text(phrases.SHARED_FLAW, "red")
    for position, (_, title, record) in enumerate(report.diagnostics.sections()):
        if position:
            yield Text()
        yield _text(title, "bold")
        if isinstance(record, str):
            yield _indented(_text(f"{phrases.SKIPPED}. {record}", "dim"))
        else:
            yield _indented(*map(_text, str(record).split("\n")))


def _search(search: SearchSummary) -> Iterator[RenderableType]:
    yield _text(phrases.search_statement(search))
    facts = []
    for choice in phrases.choices(search):
        rule = phrases.RULES[choice.rule] + (" (used)" if choice.used else "")
        facts.append((rule, choice.params))
        facts.append(("", f"in the search {choice.search_score}; nested {choice.nested}"))
    yield _facts(facts)
    if search.one_se_note:
        yield _text(search.one_se_note)


def _checks(report: Report) -> Iterator[RenderableType]:
    if report.checks:
        yield _grid(
            (
                _text(check.status, _STYLES[check.status]),
                _text(check.name),
                _text(_outcome(check), "dim"),
            )
            for check in report.checks
        )


def _outcome(check: CheckResult) -> str:
    # A description says what holds when the check passes, so it would deny a finding.
    usual = check.description if check.status == "passed" else "See the findings."
    return capitalised(check.reason or usual)


def _bullets(sentences: tuple[str, ...]) -> list[RenderableType]:
    rows = [(Text("-"), _text(sentence)) for sentence in sentences]
    return [_grid(rows, gap=1)] if rows else []


def _facts(facts: Iterable[phrases.Fact]) -> Table:
    return _grid((_text(label, "dim"), _text(text)) for label, text in facts)


def _grid(rows: Iterable[tuple[Text, ...]], gap: int = 2) -> Table:
    grid = Table.grid(padding=(0, gap, 0, 0))
    for row in rows:
        grid.add_row(*row)
    return grid


def _indented(*body: RenderableType) -> Padding:
    return Padding(Group(*body), (0, 0, 0, 2), expand=False)


def _text(text: str, style: str = "") -> Text:
    """Every string goes through here: rich reads no markup or emoji codes in a Text."""
    return Text(printable(text), style, overflow="fold")
