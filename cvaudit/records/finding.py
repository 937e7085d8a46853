"""Findings, and how each check ended."""

from collections.abc import Callable, Mapping
from dataclasses import InitVar, dataclass
from typing import Any, Literal, TypeAlias

Severity: TypeAlias = Literal["error", "warning", "info"]
EffectSize: TypeAlias = Literal["inflated", "uncertain", "small", "pessimistic"]
Remedy: TypeAlias = Literal[
    "drop-columns",
    "drop-copies",
    "resample",
    "standardise",
    "min-max",
    "impute-mean",
    "impute-median",
    "encode",
    "separate",
    "refit",
    "mend-splits",
]
Marks: TypeAlias = Callable[[], Mapping[str, Any]]


@dataclass(frozen=True)
class Location:
    """A line of the user's code. In a notebook, `line` counts from the top of `cell`."""

    file: str
    line: int
    cell: int | None = None

    def __str__(self) -> str:
        if self.cell is None:
            return f"{self.file}:{self.line}"
        return f"{self.file}, cell {self.cell}, line {self.line}"


@dataclass(frozen=True)
class Stop:
    """One place on a leak's way to the score: what happened there, and the line's text."""

    location: Location
    what: str
    source: str


@dataclass(frozen=True, kw_only=True)
class Effect:
    """The score with and without a leak, both with scikit-learn's sign.

    Attributes
    ----------
    low, high
        An approximate interval around the inflation, which is positive when optimistic.
    size
        "small" when the whole interval is. Otherwise "inflated" when it lies above zero,
        "pessimistic" when below, and "uncertain" when it holds zero.
    method, statement
        How the interval was made, and all of this in a sentence.
    """

    reported: float
    repaired: float
    low: float
    high: float
    inflation: float = 0.0
    size: EffectSize = "uncertain"
    method: str = ""
    statement: str = ""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One problem that the evidence shows.

    Attributes
    ----------
    severity
        "error" for a proven leak, "warning" for one inferred from the data, "info" for advice.
    location, scored_at, path
        Where the mistake is made, where the score is computed, and the stops between them.
    columns
        The columns at fault, the likeliest first.
    voids_guarantee
        True when the score says nothing about real use, so that no guaranteed statement about
        it can stand.
    waiver
        The reason for which it is accepted. A waived finding fails nothing.
    remedy
        How to take the leak out of an audit, where the kind and the columns do not say.
    marks
        Works out the per-row arrays that the remedy needs. It is no field, so that reports and
        comparisons leave it out; call `marked`.
    """

    kind: str
    severity: Severity
    message: str
    fix: str
    location: Location | None = None
    effect: Effect | None = None
    columns: tuple[str, ...] = ()
    voids_guarantee: bool = False
    scored_at: Location | None = None
    path: tuple[Stop, ...] = ()
    waiver: str | None = None
    remedy: Remedy | None = None
    marks: InitVar[Marks | None] = None

    def __post_init__(self, marks: Marks | None) -> None:
        # Under its own name, `dataclasses.replace` carries it over.
        vars(self)["marks"] = marks

    def marked(self) -> Mapping[str, Any]:
        """Give the arrays that the remedy needs. Raises NotApplicable if they cannot be had."""
        marks: Marks | None = vars(self)["marks"]
        return marks() if marks else {}

    def __str__(self) -> str:
        return f"{self.severity} [{self.kind}] {self.message} Fix: {self.fix}"


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """How one check ended. `reason` says why it did not apply, or how it crashed."""

    name: str
    description: str
    status: Literal["passed", "flagged", "not applicable", "crashed"]
    reason: str = ""
