"""What a worker is asked to do, and what it hands back."""

from dataclasses import dataclass, field

from cvaudit.engine.scoring import Scorer
from cvaudit.records import Array, Split


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """Score `candidates` on one split. Those in `keep` also hand back their predictions.

    With `keeps_scores` a classifier's probabilities, or else its decision scores, come too.
    """

    split: Split
    scorers: tuple[Scorer, ...]
    candidates: frozenset[int]
    keep: frozenset[int] = frozenset()
    keeps_scores: bool = False


@dataclass(kw_only=True, eq=False)
class Outcome:
    """A task's results by candidate.

    Attributes
    ----------
    scores
        A column for each scorer, NaN on failure.
    fit_seconds, score_seconds
        A step that candidates share counts in full for each.
    failures, unfitted
        The cause of each failure, and those among them that came in fitting.
    responses, predictions
        What the first scorer read, and what `predict` gave.
    class_scores
        The method that gave them, and its output lined up with the classes.
    setbacks
        Sentences on what went wrong without costing a score.
    """

    scores: Array
    fit_seconds: Array
    score_seconds: Array
    failures: dict[int, str] = field(default_factory=dict)
    unfitted: set[int] = field(default_factory=set)
    responses: dict[int, Array] = field(default_factory=dict)
    predictions: dict[int, Array] = field(default_factory=dict)
    class_scores: dict[int, tuple[str, Array]] = field(default_factory=dict)
    setbacks: set[str] = field(default_factory=set)

    def absorb(self, other: "Outcome", candidates: list[int]) -> None:
        """Take over the results for some candidates from another part of the same task."""
        for name, mine in vars(self).items():
            if isinstance(mine, dict | set):
                mine.update(getattr(other, name))
            else:
                mine[candidates] = getattr(other, name)[candidates]
