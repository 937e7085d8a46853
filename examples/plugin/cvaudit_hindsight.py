"""A cvaudit plugin: flag columns named for hindsight, and write findings as CSV."""

import csv
import io
import re
from collections.abc import Callable

from cvaudit import Evidence, Finding, NotApplicable, Report, hookimpl

HINDSIGHT = re.compile(r"(^|[_\W])(post|after|outcome)([_\W]|$)", re.IGNORECASE)


@hookimpl
def cvaudit_check(evidence: Evidence) -> list[Finding]:
    """No feature is named like something recorded after the outcome."""
    if evidence.table is None:
        # An empty list would be reported as a pass.
        raise NotApplicable("The features have no names.")
    return [
        Finding(
            kind="target-proxy",
            severity="warning",
            message=f"By its name, {name!r} was recorded after the outcome.",
            fix="Drop the column, unless it will be known when a prediction is needed.",
            columns=(name,),
        )
        for name in evidence.table.columns
        if name not in evidence.unused_columns and HINDSIGHT.search(name)
    ]


@hookimpl
def cvaudit_format() -> dict[str, Callable[[Report], str]]:
    return {"csv": findings_as_csv}


def findings_as_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["kind", "severity", "location", "columns", "message", "waiver"])
    for each in report.findings:
        place, columns = str(each.location or ""), " ".join(each.columns)
        row = [each.kind, each.severity, place, columns, each.message, each.waiver or ""]
        writer.writerow(map(as_text, row))
    return text.getvalue()


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking the user's words for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
