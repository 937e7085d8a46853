"""Say the verdict, and how far each score can be trusted, for terminal and HTML alike."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from cvaudit.records import Finding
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
    no_win = _NO_WIN.get(report.baseline.outcome) if report.baseline else None
    if any(map(_is_serious, report.findings)):
        claim = f"No leak was proven, but there are warnings{f', and {no_win}' if no_win else ''}."
        return Headline("caution", claim, tally)
    if no_win:
        return Headline("caution", f"No leak was found, but {no_win}.", tally)
    win = ", and the model beats the baseline" if report.baseline else ""
    return Headline("good", f"No leak was found{win}.", tally)


def warning(report: Report) -> str:
    """Give the sentence that must come before the estimate to quote, if there is one."""
    if report.validations and report.validations[-1].voided:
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
    if warning(report):
        return "This score cannot be trusted."
    if report.extras_from and any(each.voided for each in report.validations):
        return "The cross-validated score cannot be trusted. The test set's is beside it."
    if len(report.validations) > 1 and any(each.voids_guarantee for each in report.findings):
        return "Your split's score cannot be trusted. A sound estimate is beside it."
    if {each.kind for each in report.findings if _is_serious(each)} == {"test-reuse"}:
        return "The test set has been used for too many models."
    return "The validation has flaws to fix before you rely on it."


def _to_fix(report: Report) -> str:
    serious = [finding for finding in report.findings if _is_serious(finding)]
    kinds = listed(dict.fromkeys(finding.kind for finding in serious))
    return f"{counted(len(serious), 'finding')} to fix ({kinds})." if serious else ""


def _is_serious(finding: Finding) -> bool:
    return finding.severity != "info"
