"""Findings, and how each check ended."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Severity: TypeAlias = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Location:
    """A line of the user's code."""

    file: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Effect:
    """The score with and without a leak. `low` and `high` bound the inflation."""

    reported: float
    repaired: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One problem that the evidence shows.

    Attributes
    ----------
    severity
        "error" for a proven leak, "warning" for one inferred from the data, "info" for advice.
    columns
        The columns at fault, the likeliest first.
    voids_guarantee
        True when the score says nothing about real use, so that no guaranteed statement about
        it can stand.
    """

    kind: str
    severity: Severity
    message: str
    fix: str
    location: Location | None = None
    effect: Effect | None = None
    columns: tuple[str, ...] = ()
    voids_guarantee: bool = False

    def __str__(self) -> str:
        return f"{self.severity} [{self.kind}] {self.message} Fix: {self.fix}"


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """How one check ended. `reason` says why it did not apply, or how it crashed."""

    name: str
    description: str
    status: Literal["passed", "flagged", "not applicable", "crashed"]
    reason: str = ""
