"""Gather findings for code review: each mistake once, at a line of a file in the repository."""

from __future__ import annotations

import json
import linecache
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from cvaudit.records.finding import Finding, Stop
from cvaudit.report import judgement, phrases, runs
from cvaudit.wording import listed

if TYPE_CHECKING:
    from cvaudit.report.report import Report


@dataclass(frozen=True)
class Remark:
    """A finding, the first report that has it, and the ids of all the tests that do."""

    finding: Finding
    report: Report
    tests: list[str] = field(default_factory=list)

    @property
    def stops(self) -> list[Stop]:
        return runs.stops(self.finding, self.report.run)

    @property
    def at_fault(self) -> Stop | None:
        return next((s for s in self.stops if s.location == self.finding.location), None)

    @property
    def facts(self) -> list[phrases.Fact]:
        """Give all that follows the message."""
        finding, estimate = self.finding, self.report.estimate
        facts = [("Scored at", str(finding.scored_at))] if finding.scored_at else []
        facts += phrases.finding_facts(finding, estimate.metric if estimate else None)
        return [*facts, ("Tests", listed(self.tests, most=3))] if self.tests else facts

    @property
    def lines(self) -> list[str]:
        """Say it all in plain text. A notebook's cell is named, as no line number can."""
        at = self.finding.location
        cell = f"Cell {at.cell}, line {at.line}: " if at and at.cell is not None else ""
        return [cell + self.finding.message, *(f"{name}: {fact}" for name, fact in self.facts)]

    @property
    def place(self) -> tuple[Path, int] | None:
        """Give the file and line. A finding about a table is placed where its audit is."""
        if self.at_fault:
            return place_of(self.at_fault)
        if at := self.report.place:
            return _in_repository(at.file), max(at.line, 1)
        return (_in_repository(self.report.run.program), 1) if self.report.run else None


def remarks(reports: Mapping[str, Report]) -> list[Remark]:
    """Give each mistake once, however many tests share it. A lone report has the id ""."""
    found: dict[object, Remark] = {}
    for test, report in reports.items():
        for number, finding in enumerate(report.findings):
            at = finding.location or (report.place and (report.place, finding.message))
            key = finding.kind, finding.severity, finding.waiver, at, finding.columns
            is_shared = test and at
            remark = found.setdefault(key if is_shared else (test, number), Remark(finding, report))
            if test and test not in remark.tests[-1:]:
                remark.tests.append(test)
    order = ("error", "warning", "waived", "info")
    ranked = sorted(found.values(), key=lambda r: order.index(judgement.standing(r.finding)))
    # One report has already ranked its own findings by harm.
    return list(found.values()) if len(reports) == 1 else ranked


def doubts(reports: Mapping[str, Report]) -> list[str]:
    """Say which reports did not see everything, so that no finding is not taken for no leak."""
    sentences = []
    for test, report in reports.items():
        crashes = [check.reason for check in report.checks if check.status == "crashed"]
        is_cut_short = report.run is not None and report.run.ending != "finished"
        if report.verdict == "inconclusive" or is_cut_short:
            crashes.insert(0, judgement.headline(report).claim)
        if crashes:
            sentences.append(" ".join([f"{test}:", *crashes] if test else crashes))
    return sentences


def place_of(stop: Stop) -> tuple[Path, int]:
    """Give a stop's file and line. In a notebook it is a line of the JSON, or else 1."""
    at = stop.location
    if at.cell is None:
        return _in_repository(at.file), max(at.line, 1)
    linecache.checkcache(at.file)
    lines = enumerate(linecache.getlines(at.file), 1)
    matches = [n for n, line in lines if stop.source and _held(line) == stop.source]
    return _in_repository(at.file), matches[0] if len(matches) == 1 else 1


def _held(line: str) -> str | None:
    """Give the text in a line of a notebook's file, if it is one string."""
    try:
        text = json.loads(line.strip().removesuffix(","))
    except ValueError:
        return None
    return text.strip() if isinstance(text, str) else None


def _in_repository(file: str) -> Path:
    """GitHub takes paths from the top of the checkout, wherever the step runs."""
    path = Path(os.path.normpath(Path(file).absolute()))
    top = Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd()).resolve()
    inside = (each for each in (path, path.resolve()) if each.is_relative_to(top))
    return next((each.relative_to(top) for each in inside), path)
