"""The report as JSON."""

from __future__ import annotations

import dataclasses
import json
import math
from typing import TYPE_CHECKING, Any

from cvaudit.records import Estimate

if TYPE_CHECKING:
    from cvaudit.report.report import Report

# Goes up when a field is removed or changes its meaning.
FORMAT = 1


def render(report: Report) -> str:
    """Give every field of the report under its own name, with nothing capped or rounded."""
    summary = {
        "format": FORMAT,
        "verdict": report.verdict,
        "passed": report.passed,
        "estimate": report.estimate,
        "estimates": report.estimates,
    }
    return json.dumps(_plain(summary) | _plain(report), indent=2, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, Estimate):
            fields["sentence"] = str(value)
        return _plain(fields)
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "item"):  # a numpy scalar
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
