"""The report as JSON."""

from __future__ import annotations

import dataclasses
import json
import math
from typing import TYPE_CHECKING, Any

from cvaudit.records import Estimate
from cvaudit.report.phrases import statement

if TYPE_CHECKING:
    from cvaudit.report.collection import Collection
    from cvaudit.report.report import Report

# Goes up when a field is removed or changes its meaning.
FORMAT = 1


def render(report: Report) -> str:
    """Give every field of the report under its own name, with nothing capped or rounded."""
    return _dumped(_fields(report))


def render_collection(collection: Collection) -> str:
    """Give each report whole, by its test's id."""
    reports = {test: _fields(report) for test, report in collection.ranked.items()}
    summary = {"format": FORMAT, "verdict": collection.verdict, "passed": collection.passed}
    return _dumped(summary | {"reports": reports})


def _dumped(fields: dict[str, Any]) -> str:
    return json.dumps(fields, indent=2, allow_nan=False) + "\n"


def _fields(report: Report) -> dict[str, Any]:
    summary = {
        "format": FORMAT,
        "verdict": report.verdict,
        "passed": report.passed,
        "estimate": report.estimate,
        "estimates": report.estimates,
    }
    return {**plain(summary), **plain(report)}


def plain(value: Any) -> Any:
    """Turn records into what JSON can hold."""
    if dataclasses.is_dataclass(value):
        shown = [field.name for field in dataclasses.fields(value) if field.repr]
        fields = {name: getattr(value, name) for name in shown}
        if isinstance(value, Estimate):
            fields["sentence"] = statement(value)
        return plain(fields)
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "item"):  # a numpy scalar
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
