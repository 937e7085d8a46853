"""Findings as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from cvaudit.records.finding import Stop
from cvaudit.report import json_format, judgement, review
from cvaudit.text import printable

if TYPE_CHECKING:
    from cvaudit.report.report import Report

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# GitHub's code scanning ignores suppressions, and would fail a pull request for a waived error.
_LEVELS = {"error": "error", "warning": "warning", "info": "note", "waived": "note"}


def render(report: Report) -> str:
    return render_all({"": report})


def render_all(reports: Mapping[str, Report]) -> str:
    """Give one run, with a rule for each kind and a result for each mistake."""
    remarks, doubts = review.remarks(reports), review.doubts(reports)
    kinds = list(dict.fromkeys(remark.finding.kind for remark in remarks))
    driver = {"name": "cvaudit", "version": version("cvaudit"), "rules": list(map(_rule, kinds))}
    invocation = {
        "executionSuccessful": not doubts,
        "toolExecutionNotifications": [{"level": "error", "message": _message(d)} for d in doubts],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(remark, kinds.index(remark.finding.kind)) for remark in remarks],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(kind: str) -> dict[str, Any]:
    return {
        "id": kind,
        "shortDescription": _message(f"Validation flaw: {kind}"),
        "help": _message(f"Run `cvaudit explain {kind}` for an example and its fix."),
    }


def _result(remark: review.Remark, rule: int) -> dict[str, Any]:
    finding, stops = remark.finding, remark.stops
    waivers = [] if finding.waiver is None else [printable(finding.waiver)]
    result: dict[str, Any] = {
        "ruleId": finding.kind,
        "ruleIndex": rule,
        "level": _LEVELS[judgement.standing(finding)],
        "message": _message(*remark.lines),
        # A report does not record whether the waiver is a comment or in the configuration.
        "suppressions": [
            {"kind": "external", "status": "accepted", "justification": why} for why in waivers
        ],
        "properties": json_format.plain({"effect": finding.effect, "tests": remark.tests}),
    }
    if remark.at_fault:
        result["locations"] = [_stop(remark.at_fault)]
    elif remark.place:
        result["locations"] = [{"physicalLocation": _physical(*remark.place)}]
    if len(stops) > 1:
        flow = [{"location": _stop(stop) | {"message": _message(stop.what)}} for stop in stops]
        result["codeFlows"] = [{"threadFlows": [{"locations": flow}]}]
    return result


def _stop(stop: Stop) -> dict[str, Any]:
    at, physical = stop.location, _physical(*review.place_of(stop))
    if at.cell is None:
        return {"physicalLocation": physical}
    logical = {"name": f"cell {at.cell}, line {at.line}", "fullyQualifiedName": printable(str(at))}
    return {"physicalLocation": physical, "logicalLocations": [logical]}


def _physical(path: Path, line: int) -> dict[str, Any]:
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}


def _message(*lines: str) -> dict[str, str]:
    """In SARIF's plain text, braces mark a placeholder and `[a](b)` a link."""
    text = re.sub(r"[{}]", r"\g<0>\g<0>", "\n".join(map(printable, lines)))
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}
