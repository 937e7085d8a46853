"""Say the verdict, and how far each score can be trusted, for terminal and HTML alike."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from cvaudit.records import DataSummary, Finding, Validation
from cvaudit.wording import counted, listed

if TYPE_CHECKING:
    from cvaudit.report.report import Report

VOID = "not trustworthy"

_NO_WIN = {
    "not shown": "the model is not shown to beat the baseline",
    "worse": "the model does worse than the baseline",
}


class Headline(NamedTuple):
    """What follows the verdict's one word: a claim, then its grounds."""

    tone: Literal["good", "caution", "bad"]
    claim: str
    detail: str


def headline(report: Report) -> Headline:
    """Sum up the audit."""
    tally = check_tally(report)
    if report.verdict == "failed":
        return Headline("bad", _failure(report), f"{_to_fix(report)} {tally}")
    if report.verdict == "inconclusive":
        return Headline("caution", "The audit could not vouch for this score.", tally)
    if report.baseline and report.baseline.outcome in _NO_WIN:
        claim = f"No leak was found, but {_NO_WIN[report.baseline.outcome]}."
        return Headline("caution", claim, tally)
    if any(map(_is_serious, report.findings)):
        return Headline("caution", "No leak was proven, but there are warnings.", tally)
    win = ", and the model beats the baseline" if report.baseline else ""
    return Headline("good", f"No leak was found{win}.", tally)


def is_void(report: Report, validation: Validation) -> bool:
    """Tell whether the findings leave this validation's score without meaning."""
    findings = [finding for finding in report.findings if _voids_score(finding)]
    if len(report.validations) > 1 and validation is report.validations[-1]:
        findings = [each for each in findings if not _ends_with_the_split(each, report.data)]
    return bool(findings)


def warning(report: Report) -> str:
    """Give the sentence that must come before the estimate to quote, if there is one."""
    if report.validations and is_void(report, report.validations[-1]):
        return "Do not quote this score: it may look better than the model really is."
    return ""


def check_tally(report: Report) -> str:
    """Count the checks by how they ended."""
    if not report.checks:
        return "No check ran."
    statuses = [check.status for check in report.checks]
    order = ("crashed", "flagged", "passed", "not applicable")
    parts = [f"{statuses.count(status)} {status}" for status in order if status in statuses]
    return f"Checks: {', '.join(parts)}."


def _failure(report: Report) -> str:
    void = [is_void(report, validation) for validation in report.validations]
    if not any(void):
        return "The validation has flaws to fix before you rely on it."
    if void[-1]:
        return "This score cannot be trusted."
    return "Your split's score cannot be trusted. A sound estimate is beside it."


def _to_fix(report: Report) -> str:
    serious = [finding for finding in report.findings if _is_serious(finding)]
    kinds = listed(dict.fromkeys(finding.kind for finding in serious))
    return f"{counted(len(serious), 'finding')} to fix ({kinds})." if serious else ""


def _is_serious(finding: Finding) -> bool:
    return finding.severity != "info"


def _voids_score(finding: Finding) -> bool:
    # A proxy leaves the rows independent, yet its score says nothing about real use.
    return _is_serious(finding) and (finding.voids_guarantee or finding.kind == "target-proxy")


def _ends_with_the_split(finding: Finding, data: DataSummary) -> bool:
    """A sound split keeps rows, declared groups and declared time apart, but not copies."""
    if finding.kind == "overlap":
        return finding.severity == "error"
    declared = {data.group_column, data.time_column}
    return finding.kind in {"group", "temporal"} and declared.issuperset(finding.columns)
