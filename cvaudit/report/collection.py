"""The Collection: one report for many, such as those of a test session."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from cvaudit.report import json_format, markdown, sarif, workflow
from cvaudit.report.files import FilePath, delivered
from cvaudit.text import encodable
from cvaudit.wording import counted

if TYPE_CHECKING:
    from cvaudit.report.report import Report

_VERDICTS: tuple[Literal["failed", "inconclusive", "passed"], ...]
_VERDICTS = ("failed", "inconclusive", "passed")


@dataclass(frozen=True)
class Collection:
    """Reports by test id. Each `to_` method gives the text, and writes it to any `path`."""

    reports: dict[str, Report]

    @property
    def verdict(self) -> Literal["passed", "failed", "inconclusive"]:
        """The worst of the verdicts. With no report, nothing is vouched for."""
        verdicts = (report.verdict for report in self.reports.values())
        return min(verdicts, key=_VERDICTS.index, default="inconclusive")

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def ranked(self) -> dict[str, Report]:
        """Failed tests first, and then by id, so that the order of parallel workers is lost."""
        order = sorted(self.reports, key=lambda t: (_VERDICTS.index(self.reports[t].verdict), t))
        return {test: self.reports[test] for test in order}

    @property
    def tally(self) -> str:
        """A sentence that counts the tests by verdict."""
        counts = Counter(report.verdict for report in self.ranked.values())
        parts = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
        return (
            f"{counted(len(self.reports), 'test')}: {parts}." if parts else "No test was audited."
        )

    @property
    def shared_notes(self) -> list[str]:
        """The notes that every report has, such as which checks are turned off."""
        notes = [report.notes for report in self.ranked.values()]
        return [note for first in notes[:1] for note in first if all(note in n for n in notes)]

    def to_html(self, path: FilePath | None = None) -> str:
        from cvaudit.report import page

        return delivered(page.render_collection(self), path)

    def to_json(self, path: FilePath | None = None) -> str:
        return delivered(json_format.render_collection(self), path)

    def to_sarif(self, path: FilePath | None = None) -> str:
        return delivered(sarif.render_all(self.ranked), path)

    def to_markdown(self, path: FilePath | None = None) -> str:
        return delivered(markdown.render_collection(self), path)

    def github_annotations(self) -> str:
        return encodable(workflow.render_all(self.ranked))

    def __repr__(self) -> str:
        return f"<Collection: {self.tally.removesuffix('.')}>"
