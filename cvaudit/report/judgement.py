"""Say the verdict, and how far each score can be trusted, for every format alike."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from cvaudit.report import phrases
from cvaudit.wording import counted, listed

if TYPE_CHECKING:
    from cvaudit.records import CheckResult, Finding
    from cvaudit.report.report import Report

VOID = "not trustworthy"

_STATUSES = ("crashed", "flagged", "passed", "not applicable")
_NO_WIN = {
    "not shown": "the model is not shown to beat the baseline",
    "worse": "the model does worse than the baseline",
}
_CUT_SHORT = {
    "exited": "The program exited with an error, so only what it did until then was checked.",
    "crashed": "The program crashed, so only what it did until then was checked.",
    "interrupted": "The program was interrupted, so only what it did until then was checked.",
}


class Headline(NamedTuple):
    """What follows the verdict's one word: a claim, then its grounds."""

    tone: Literal["good", "caution", "bad"]
    claim: str
    detail: str


def headline(report: Report) -> Headline:
    """Sum up the report. A failure leads with the score without its leaks, if it has one."""
    tone, claim = _judged(report)
    repaired = report.measurement.repaired if report.measurement else None
    measured, is_failed = repaired.headline if repaired else None, report.verdict == "failed"
    sentences = [
        _CUT_SHORT.get(report.run.ending) if report.run else None,
        measured if is_failed else None,
        claim,
        _to_fix(report),
        _waived(report),
        None if is_failed else measured,
        None if report.run else check_tally(report),
    ]
    first, *rest = filter(None, sentences)
    return Headline(tone, first, " ".join(rest))


def is_voided(report: Report) -> bool:
    """Tell whether a finding leaves the score to quote without meaning."""
    if report.run:
        return report.run.quoted is not None and report.run.quoted.voided
    return bool(report.validations) and report.validations[-1].voided


def are_extras_voided(report: Report) -> bool:
    """Tell the same of the validation behind the baseline, other metrics and diagnostics."""
    behind = report.validations[:-1] if report.extras_from else report.validations
    return bool(behind) and behind[-1].voided


def warning(report: Report) -> str:
    """Give the sentence that must come before the estimate to quote, if there is one."""
    if is_voided(report):
        return "Do not quote this score: it may look better than the model really is."
    return ""


def brief_score(report: Report) -> str:
    """Give the score to quote in a few words."""
    if (estimate := report.estimate) is None:
        return "no held-out score"
    if is_voided(report):
        return f"{estimate.metric.label} {estimate.spoken()[0]} ({VOID})"
    return f"{estimate.metric.label} {phrases.brief(estimate)}"


def check_tally(report: Report) -> str:
    """Count the checks by how they ended."""
    if not report.checks:
        return "No check ran."
    statuses = [check.status for check in report.checks]
    parts = [f"{statuses.count(status)} {status}" for status in _STATUSES if status in statuses]
    return f"Checks: {', '.join(parts)}."


def ranked_checks(report: Report) -> list[CheckResult]:
    """Put first the checks that a reader must not miss."""
    return sorted(report.checks, key=lambda check: _STATUSES.index(check.status))


def check_lines(report: Report) -> list[str]:
    """Give each check in one line."""
    return [f"{c.name}: {c.status}. {c.reason}".rstrip() for c in ranked_checks(report)]


def to_fix(report: Report) -> list[Finding]:
    """Give the errors and warnings that nobody has waived."""
    return [each for each in report.findings if standing(each) in ("error", "warning")]


def standing(finding: Finding) -> str:
    """Give a finding's severity, or "waived"."""
    return finding.severity if finding.waiver is None else "waived"


def _judged(report: Report) -> tuple[Literal["good", "caution", "bad"], str]:
    if report.verdict == "failed":
        return "bad", _failure(report)
    if report.verdict == "inconclusive" or (report.run and report.run.ending != "finished"):
        return "caution", _doubt(report)
    no_win = _NO_WIN.get(report.baseline.outcome) if report.baseline else None
    where = f" in {report.extras_from}" if report.extras_from else ""
    also = f", and {no_win}{where}" if no_win else ""
    if any(each.severity != "info" and each.waiver is not None for each in report.findings):
        rest = ", but there are warnings" if to_fix(report) else ""
        return "caution", f"No leak was proven beyond what is waived{rest}{also}."
    if to_fix(report):
        return "caution", f"No leak was proven, but there are warnings{also}."
    if no_win:
        return "caution", f"No leak was found, but {no_win}{where}."
    win = f", and the model beats the baseline{where}" if report.baseline else ""
    return "good", f"No leak was found{win}."


def _doubt(report: Report) -> str:
    if report.run is None:
        return "The audit could not vouch for this score."
    if any(check.status == "crashed" for check in report.checks):
        return "A check crashed, so a leak may have been missed."
    if not report.run.scores:
        return "No score was seen, so nothing can be vouched for."
    if all(score.standing == "training" for score in report.run.scores):
        return "Only training scores were seen, and they say nothing about new rows."
    if report.run.ending != "finished":
        return "Nothing can be vouched for."
    return "No held-out score could be followed back to its training rows."


def _failure(report: Report) -> str:
    if is_voided(report):
        has_two = report.measurement is not None and report.measurement.repaired is not None
        return f"{'The reported' if has_two else 'This'} score cannot be trusted."
    if report.extras_from and any(each.voided for each in report.validations):
        return "The cross-validated score cannot be trusted. The test set's is beside it."
    if len(report.validations) > 1 and any(each.voids_guarantee for each in report.findings):
        return "Your split's score cannot be trusted. A sound estimate is beside it."
    if report.run is None and {each.kind for each in to_fix(report)} == {"test-reuse"}:
        return "The test set has been used for too many models."
    return "The validation has flaws to fix before you rely on it."


def _to_fix(report: Report) -> str:
    serious = to_fix(report)
    kinds = listed(dict.fromkeys(finding.kind for finding in serious))
    is_due = serious and report.verdict == "failed"
    return f"{counted(len(serious), 'finding')} to fix ({kinds})." if is_due else ""


def _waived(report: Report) -> str:
    waived = [finding.kind for finding in report.findings if finding.waiver is not None]
    kinds = listed(dict.fromkeys(waived))
    return f"{counted(len(waived), 'finding')} waived ({kinds})." if waived else ""
