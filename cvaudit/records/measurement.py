"""What measuring adds to a report, beyond each finding's own effect."""

from dataclasses import dataclass

from cvaudit.records.estimate import Estimate
from cvaudit.records.finding import Effect


@dataclass(frozen=True, kw_only=True)
class Repaired:
    """The score with every leak repaired that could be.

    Attributes
    ----------
    unrepaired
        The kinds of the errors and warnings that are still in this score.
    headline
        As in "Accuracy: reported 0.92, without the leaks 0.52 (0.42 to 0.62)."
    """

    estimate: Estimate
    effect: Effect
    unrepaired: tuple[str, ...]
    headline: str


@dataclass(frozen=True, kw_only=True)
class StrongColumn:
    """A column that predicts much by itself.

    Attributes
    ----------
    skill
        The share of the target's variation that it predicts alone, out of sample.
    effect
        The score with the column (`reported`) and without it (`repaired`), if it was measured.
    """

    name: str
    skill: float
    effect: Effect | None
    statement: str


@dataclass(frozen=True, kw_only=True)
class ColumnQuestion:
    """The strongest single columns, and the question that only the reader can answer."""

    question: str
    columns: tuple[StrongColumn, ...]


@dataclass(frozen=True, kw_only=True)
class Mistake:
    """A mistake made on purpose. It has a `score`, or else the `reason` why not."""

    description: str
    score: float | None
    reproduces: bool = False
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class Claim:
    """Somebody's score, with scikit-learn's sign, set against the `sound` estimate.

    `mistakes` are only tried on a claim that looks too good. The nearest to it comes first.
    """

    claimed: float
    sound: Estimate
    within: bool
    mistakes: tuple[Mistake, ...]
    statement: str


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """Each part is None where there was nothing to say."""

    repaired: Repaired | None = None
    strongest: ColumnQuestion | None = None
    claim: Claim | None = None
