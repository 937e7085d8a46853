"""What a report says about a traced run."""

from dataclasses import dataclass
from typing import Literal

from cvaudit.records.estimate import Estimate
from cvaudit.records.finding import Location
from cvaudit.records.flow import Standing

RunEnding = Literal["finished", "exited", "crashed", "interrupted"]


@dataclass(frozen=True, kw_only=True)
class FollowedScore:
    """A score that the program computed.

    Attributes
    ----------
    standing
        "final" for an estimate to quote, and "training" for a score on training rows. The others
        have untouched rows scored after them: "tuning" steered a choice, "development" did not.
    candidates
        How many models this line scored alike. Of many, the best is shown.
    estimate
        None where there is no number, as for a curve. A training score has no interval.
    voided
        A finding leaves it without meaning.
    is_baseline
        It is only there to compare with: its labels were shuffled, or its model is a dummy.
    is_minor
        Another metric sums up the same model on the same rows, as accuracy does beside recall.
    """

    location: Location
    source: str
    model: str
    metric: str
    standing: Standing | Literal["training"]
    rows: int
    splits: int
    candidates: int
    estimate: Estimate | None
    voided: bool
    is_baseline: bool = False
    is_minor: bool = False


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    """A traced program, how it ended, and the scores that were followed, in their order."""

    program: str
    ending: RunEnding
    seconds: float
    scores: tuple[FollowedScore, ...]

    @property
    def quoted(self) -> FollowedScore | None:
        """The last held-out score: if possible no baseline, a final one, and in a main metric."""
        held_out = [s for s in self.scores if s.estimate is not None and s.standing != "training"]
        return max(
            held_out[::-1],
            key=lambda s: (not s.is_baseline, s.standing == "final", not s.is_minor),
            default=None,
        )
