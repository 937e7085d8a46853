"""Give a traced test its report, spending time only on what no earlier test has shown."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cvaudit.runner.live import LiveWatcher, Part
from cvaudit.runner.options import RunOptions
from cvaudit.text import printable
from cvaudit.wording import listed

if TYPE_CHECKING:
    from cvaudit.report import Report
    from cvaudit.rewrite import Site

_SECONDS_OF_MEASURING = 30
_REMEMBERED_REPORTS = 16
_SCORE_OR_UNMARK = (
    "The marker asks for a held-out score. Fit a model and score it on other rows, or take the "
    "marker off this test."
)
_AUDIT_THE_HOLDOUT = (
    "Pass it to the `audit` fixture, as in `audit(model, X_train, y_train, test=holdout)`, which "
    "fits the model, checks for leaks and records the look. Or take the marker off this test."
)


class Judge:
    def __init__(
        self, watcher: LiveWatcher, options: RunOptions, folder: Path, unseen: Sequence[str]
    ) -> None:
        self._watcher, self._options, self._folder, self._unseen = watcher, options, folder, unseen
        self._of_shared: dict[Any, Report] = {}
        self._measured_in: dict[Any, str] = {}
        self._seconds_measured = 0.0

    def report(
        self, test: str, shared: list[Part], own: list[Part], *, has_crashed: bool = False
    ) -> Report:
        """Tests that add no result to those of their shared fixtures share one report."""
        if any(part.has_results or part.blind_spots for part in own):
            return self._judged(test, [*shared, *own], has_crashed)
        # A test may turn a fixture's residuals into a score.
        reported = sum(score.is_reported for part in shared for score in part.scores)
        key = tuple(shared), reported, has_crashed
        report = self._of_shared.pop(key, None) or self._judged(test, shared, has_crashed)
        self._of_shared[key] = report
        if len(self._of_shared) > _REMEMBERED_REPORTS:
            del self._of_shared[next(iter(self._of_shared))]
        return replace(report, run=report.run and replace(report.run, program=test))

    def _judged(self, test: str, parts: list[Part], has_crashed: bool) -> Report:
        def judged(**settings: Any) -> Report:
            # A fixture may have moved the ledger, or the working folder that paths start from.
            ledger = self._options.config.ledger_location or None
            options = replace(self._options, ledger=ledger, **settings)
            with chdir(self._folder):
                return self._watcher.report(
                    parts, test, options, has_crashed=has_crashed, unseen=self._unseen
                )

        report = judged(measure=False, records_looks=False)
        records_looks = self._options.config.record_tests
        is_failed = report.verdict == "failed" and self._options.measure
        excuse = self._why_unmeasured(report, test) if is_failed else ""
        if is_failed and not excuse:
            began = time.perf_counter()
            report = judged(measure=True, records_looks=records_looks)
            self._seconds_measured += time.perf_counter() - began
        elif records_looks:
            report = judged(measure=False, records_looks=True)
        return replace(report, notes=(*report.notes, excuse)) if excuse else report

    def _why_unmeasured(self, report: Report, test: str) -> str:
        from cvaudit.report.judgement import to_fix

        leaks = frozenset((each.kind, each.location) for each in to_fix(report))
        if leaks in self._measured_in:
            return f"Not measured again: {self._measured_in[leaks]} fails for the same lines."
        if self._seconds_measured > _SECONDS_OF_MEASURING:
            return (
                f"Not measured: earlier tests used up the {_SECONDS_OF_MEASURING} s for that. "
                "Run this test alone to see what its leaks add to the score."
            )
        self._measured_in[leaks] = test
        return ""


def holdout_in(parts: list[Part]) -> Site | None:
    """Give the line that made a Holdout, which the trace knows only as a blind spot."""
    sites = (site for part in parts for site, _ in part.blind_spots)
    return next((site for site in sites if site and site.name == "Holdout"), None)


def is_waived_smoke_test(report: Report) -> bool:
    """Whether all that is in doubt is a score on training rows, which a waiver accepts."""
    return (
        report.verdict == "inconclusive"
        and report.run is not None
        and report.run.ending == "finished"
        and {score.standing for score in report.run.scores} == {"training"}
        and all(check.status != "crashed" for check in report.checks)
        and any(each.kind == "overlap" and each.waiver is not None for each in report.findings)
    )


def marker_failure(report: Report, holdout: Site | None) -> str:
    """Say why an inconclusive trace does not satisfy the marker, and what would."""
    from cvaudit.report.judgement import headline
    from cvaudit.runner.places import location

    if any(check.status == "crashed" for check in report.checks):
        return failure_text(report)
    reason, fix = headline(report).claim, _SCORE_OR_UNMARK
    if holdout is not None and not (report.run and report.run.scores):
        reason = f"The Holdout at {location(holdout)} cannot see how its models were fitted."
        fix = _AUDIT_THE_HOLDOUT
    return f"cvaudit: inconclusive. {printable(reason)}\n{fix}\n\n{report}"


def failure_text(report: Report) -> str:
    """The first line names each leak and its place, as pytest's summary shows no more."""
    from cvaudit.report import finding_text
    from cvaudit.report.judgement import headline, to_fix
    from cvaudit.report.phrases import named

    if report.verdict != "failed":
        return f"cvaudit: inconclusive. {headline(report).claim}\n\n{report}"
    findings = to_fix(report)
    first = printable(f"cvaudit: {listed(dict.fromkeys(map(named, findings)), most=3)}")
    texts = [finding_text(each, report) for each in findings]
    return "\n\n".join([first, *texts, *map(printable, report.notes)])
