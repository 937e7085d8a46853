"""Give a finding about a table its line in the program, and a fix in the program's terms."""

from __future__ import annotations

from dataclasses import replace

from cvaudit.records import Finding
from cvaudit.records.flow import Flow
from cvaudit.wording import listed

_BAKED_IN = ("preprocessing", "target-encoding")


def in_script_terms(finding: Finding, flow: Flow) -> Finding | None:
    """Give None for advice that only concerns an audit's own options."""
    if finding.kind == "temporal" and finding.severity == "info":
        return None
    is_about_columns = (
        finding.kind in ("target-proxy", *_BAKED_IN) or finding.remedy == "drop-columns"
    )
    first = flow.columns_at if is_about_columns else flow.split_at
    stops = {each.location: each for each in (flow.scored_at, flow.fitted_at, first)}
    finding = replace(
        finding,
        location=finding.location or first.location,
        scored_at=flow.scored_at.location,
        path=tuple(reversed(stops.values())),
        fix=finding.fix if is_about_columns else _fix(finding, flow),
    )
    if finding.kind in _BAKED_IN:
        # It was done before the program loaded the table, so no line of the program can mend it.
        return replace(finding, severity="info", voids_guarantee=False)
    return finding


def _fix(finding: Finding, flow: Flow) -> str:
    column = listed(map(repr, finding.columns[:1])) or "its id"
    if finding.kind == "group":
        splitter = "GroupKFold" if flow.is_cross_validated else "GroupShuffleSplit"
        aim = (
            "If the model must work for new entities, keep"
            if finding.severity == "info"
            else "Keep"
        )
        return (
            f"{aim} all rows with the same {column} on one side: "
            f"use {splitter} with it as `groups`."
        )
    if finding.kind == "temporal":
        order = (
            "Keep the rows in order" if finding.columns == ("row order",) else f"Sort by {column}"
        )
        how = (
            "use TimeSeriesSplit"
            if flow.is_cross_validated
            else "cut at one time, without shuffling"
        )
        return (
            f"{order}, and {how}, so that the model trains on the past and is scored on the future."
        )
    if finding.kind in ("overlap", "resampling"):
        return (
            "Drop the copies before splitting, or keep each row and its copies on one side. If "
            "they come from over-sampling, resample the training rows alone."
        )
    return finding.fix
