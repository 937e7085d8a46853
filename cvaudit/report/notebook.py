"""A report or a finding as HTML for a notebook's cell, with inline styles only."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cvaudit.records.display import ranges
from cvaudit.report import charts, page

if TYPE_CHECKING:
    from cvaudit.records import Finding
    from cvaudit.report.report import Report


def finding_html(finding: Finding, report: Report | None = None) -> str:
    """Show one finding. Its `report` adds the source lines of a finding that has no path."""
    return page.fitted("notebook_finding.html", lambda _: {"finding": finding, "report": report})


def report_html(report: Report) -> str:
    """Show the verdict, the findings and the scores."""
    rows = charts.interval_entries(report, report.validations)
    drawn = ranges([(name, estimate) for name, _, estimate in rows])
    voided = [row for row, (_, shape, _) in zip(drawn, rows, strict=True) if shape == "void"]
    context = {"report": report, "ranges": drawn, "voided": voided}
    return page.fitted("notebook.html", lambda _: context)
