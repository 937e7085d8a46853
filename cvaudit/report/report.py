"""The Report: everything that an audit found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from cvaudit.records import (
    Baseline,
    CheckResult,
    DataSummary,
    Diagnostics,
    Estimate,
    Finding,
    History,
    Reproduction,
    Scorecard,
    SearchSummary,
    Validation,
)
from cvaudit.records.measurement import Measurement
from cvaudit.records.run import RunSummary
from cvaudit.report.files import FilePath, write_text
from cvaudit.report.text import printable
from cvaudit.wording import counted

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderResult


@dataclass(frozen=True, kw_only=True)
class Report:
    """What an audit found.

    Attributes
    ----------
    verdict
        "passed", "failed", or "inconclusive" when a check crashed or none ran.
    findings
        The most severe first.
    validations
        Each set of splits that was scored. The last one is the one to quote.
    baseline, search
        Both belong to the last validation. Where there is no baseline, a note says why.
    notes
        Things that cvaudit did, or met, that a reader should know.
    blind_spots
        What an audit of this kind cannot see.
    scorecard, diagnostics
        The last validation's other metrics, and what a thorough audit adds.
    histories
        The earlier looks at each test set that was scored.
    extras_from
        Where the baseline, search, scorecard and diagnostics come from, if not from the last
        validation. On a test set they would reveal more than its one score.
    run
        The program and its scores, for a traced run. That has no `validations`, `data` or
        `reproduction`.
    measurement
        The score with the leaks repaired, the strongest columns, and the verdict on a claim.
    """

    verdict: Literal["passed", "failed", "inconclusive"]
    findings: list[Finding]
    checks: tuple[CheckResult, ...]
    validations: tuple[Validation, ...] = ()
    baseline: Baseline | None = None
    search: SearchSummary | None = None
    data: DataSummary | None = None
    notes: tuple[str, ...]
    blind_spots: tuple[str, ...]
    reproduction: Reproduction | None = None
    scorecard: Scorecard | None = None
    diagnostics: Diagnostics | None = None
    histories: tuple[History, ...] = ()
    extras_from: str = ""
    run: RunSummary | None = None
    measurement: Measurement | None = None

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def estimates(self) -> list[Estimate]:
        """Every estimate. An audit's end with the one to quote."""
        if self.run is not None:
            return [score.estimate for score in self.run.scores if score.estimate is not None]
        return [validation.estimate for validation in self.validations]

    @property
    def estimate(self) -> Estimate | None:
        """The estimate to quote. In a run it is the last held-out one."""
        if self.run is not None:
            return self.run.quoted.estimate if self.run.quoted else None
        return self.validations[-1].estimate if self.validations else None

    def to_json(self, path: FilePath | None = None) -> str:
        """Give the whole report as JSON, with scikit-learn's signs, and write it to any `path`."""
        from cvaudit.report import json_format

        return _delivered(json_format.render(self), path)

    def to_html(self, path: FilePath | None = None) -> str:
        """Give the report as one self-contained page, and write it to any `path`."""
        from cvaudit.report import page

        return _delivered(page.render(self), path)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        from cvaudit.report import terminal

        return terminal.lines(self, console, options)

    def __str__(self) -> str:
        from cvaudit.report import terminal

        return terminal.render(self)

    def __repr__(self) -> str:
        parts = [self.verdict, counted(len(self.findings), "finding")]
        if self.estimate is not None:
            value, low, high = self.estimate.spoken()
            parts.append(f"{printable(self.estimate.metric.label)} {value} ({low} to {high})")
        return f"<Report: {', '.join(parts)}>"


def _delivered(text: str, path: FilePath | None) -> str:
    if path is not None:
        write_text(path, text)
    return text
