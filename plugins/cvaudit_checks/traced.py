"""What the checks on a traced run share."""

import re
from collections.abc import Sequence

from cvaudit import Finding, Flow, Severity, Stop, counted, listed
from cvaudit_checks.shared import quoted

# The tracer's label for a column of an array, which the user never named.
_UNNAMED = re.compile(r"column (\d+)")


def named(columns: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in columns if not _UNNAMED.fullmatch(name))


def shown_columns(columns: Sequence[str]) -> str:
    """Quote the columns that have names. Those of an array are counted, or one is located."""
    names = named(columns)
    if len(columns) == 1 and (unnamed := _UNNAMED.fullmatch(columns[0])):
        return f"the column at index {unnamed[1]}"
    others = len(columns) - len(names)
    return listed(
        [*quoted(names), *([counted(others, "unnamed column")] if others else [])], most=4
    )


def rows_seen(seen: int, flow: Flow, noun: str = "evaluation row") -> str:
    rows = counted(flow.evaluated, noun)
    return f"all {rows}" if seen >= flow.evaluated > 1 else f"{seen:,} of the {rows}"


def line_of(stop: Stop, beside: Stop) -> str:
    """Name a line, with its file or cell if those differ from the one `beside` it."""
    at, other = stop.location, beside.location
    if at.cell is not None:
        return f"cell {at.cell}, line {at.line}"
    return f"line {at.line}" if at.file == other.file else f"{at.file}:{at.line}"


def finding(
    kind: str,
    severity: Severity,
    flow: Flow,
    stops: list[Stop | None],
    message: str,
    fix: str,
    columns: tuple[str, ...] = (),
) -> Finding:
    """Place a finding at the first of `stops`, which lead on to the score."""
    path: list[Stop] = []
    for stop in (*stops, flow.scored_at):
        if stop is not None and all(stop.location != known.location for known in path):
            path.append(stop)
    return Finding(
        kind=kind,
        severity=severity,
        message=message,
        fix=fix,
        location=path[0].location,
        scored_at=flow.scored_at.location,
        path=tuple(path),
        columns=columns,
        voids_guarantee=severity != "info",
    )
