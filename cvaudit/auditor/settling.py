"""Give an audit its verdict, under the project's waivers."""

from dataclasses import replace

from cvaudit.config import Config
from cvaudit.measure.harm import ranked
from cvaudit.records import Location
from cvaudit.report import Report
from cvaudit.verdict import Examination, disabled_notes
from cvaudit.waivers import waive


def settled(report: Report, config: Config, place: Location | None) -> Report:
    """Waive, rank and judge the findings. `place` is the audit's call, or its table at line 0."""
    findings, notes, _ = waive(ranked(report.findings), config, called_at=[place] if place else [])
    return replace(
        report,
        verdict=Examination(findings, report.checks).verdict(config.fail_on),
        findings=findings,
        place=place,
        notes=(*report.notes, *disabled_notes(config), *notes),
    )
