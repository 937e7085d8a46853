"""The Collection: one report for many, such as those of a test session."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from cvaudit.report import json_format, markdown, sarif, workflow
from cvaudit.report.files import FilePath, delivered
from cvaudit.text import encodable
from cvaudit.wording import counted, listed

if TYPE_CHECKING:
    from cvaudit.report.report import Report

_Verdict = Literal["failed", "inconclusive", "passed"]
_VERDICTS: tuple[_Verdict, ...] = ("failed", "inconclusive", "passed")


@dataclass(frozen=True)
class Collection:
    """Reports by test id. Each `to_` method gives the text, and writes it to any `path`.

    Attributes
    ----------
    tests
        The test behind each report whose id is not its test's, as when a test has several.
    failed
        Tests that failed whatever their reports say, as on a gate.
    """

    reports: dict[str, Report]
    tests: dict[str, str] = field(default_factory=dict)
    failed: frozenset[str] = frozenset()

    @property
    def verdict(self) -> _Verdict:
        """The worst of the verdicts. With no report, nothing is vouched for."""
        return min(self._outcomes().values(), key=_VERDICTS.index, default="inconclusive")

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
        counts = Counter(self._outcomes().values())
        parts = ", ".join(f"{counts[each]:,} {each}" for each in _VERDICTS if each in counts)
        return f"{counted(counts.total(), 'test')}: {parts}." if parts else "No test was audited."

    @property
    def shared_notes(self) -> list[str]:
        """The failures that no finding explains, and the notes that every report has."""
        notes = [report.notes for report in self.ranked.values()]
        shared = [note for first in notes[:1] for note in first if all(note in n for n in notes)]
        others = [
            test
            for test, verdict in sorted(self._verdicts().items())
            if test in self.failed and verdict != "failed"
        ]
        if not others:
            return shared
        tests = counted(len(others), "test")
        return [f"{tests} failed, but not on a finding: {listed(others, most=3)}.", *shared]

    def _verdicts(self) -> dict[str, _Verdict]:
        """Give each test the worst verdict of its reports."""
        from_the_best = reversed(self.ranked.items())
        return {self.tests.get(name, name): report.verdict for name, report in from_the_best}

    def _outcomes(self) -> dict[str, _Verdict]:
        verdicts = self._verdicts().items()
        return {test: "failed" if test in self.failed else verdict for test, verdict in verdicts}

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
