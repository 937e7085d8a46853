"""The records that a trace ends with: models, their predictions, scores, and choices."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from cvaudit.records import Array
from cvaudit.rewrite.sites import Site
from cvaudit.trace.lineage import Data, Influence, Origin


@dataclass(eq=False)
class Model:
    """A fitted model.

    Attributes
    ----------
    rows
        Its training rows, or None when it was fitted out of sight.
    features, label, truth
        What it was fitted to: the columns that it uses, the label's origins and its values.
    settings
        Its class and parameters, which tell candidates apart.
    is_tuned
        It holds a search of its own.
    whole
        For the model of one split, the same on all the rows that were cross-validated.
    """

    name: str
    site: Site
    rows: Array | None
    features: Data
    label: frozenset[Origin] = frozenset()
    truth: Array | None = None
    scale_free: bool = False
    settings: str = ""
    is_baseline: bool = False
    is_tuned: bool = False
    is_continued: bool = False
    is_by_hand: bool = False
    whole: Model | None = None


@dataclass(eq=False)
class Prediction:
    """A model's output for `rows`. A forecast has none until it meets the true values."""

    model: Model
    site: Site
    rows: Array | None
    features: Data


@dataclass(eq=False)
class Trial:
    """One split behind a score. `after` shaped the predictions once the model had made them."""

    prediction: Prediction
    rows: Array
    truth: Array | None
    label: frozenset[Origin]
    after: frozenset[Influence] = frozenset()
    positions: Any = None
    cut: Site | None = None

    @property
    def model(self) -> Model:
        return self.prediction.model


@dataclass(eq=False)
class Score:
    """Predictions, judged against labels.

    Attributes
    ----------
    metric, options
        The metric function's or scorer's name, and its arguments. "" for a hand-written one.
    values
        The score, or for a hand-written one each number that was computed from it in turn.
    fold_values
        One score for each trial, where a library ran the splits.
    truth, guess
        The labels and predictions along `rows`, while there is room to keep them.
    candidates
        Above one for a curve or a search, whose best entry can be chosen.
    has_area
        The program takes the area under the curve.
    is_reported
        False while the program has only the makings of a score, such as residuals.
    root
        The program takes the square root of "each" split's squared error, or of their "mean".
    is_resampled, is_presumed
        It is of a bootstrap of the evaluation rows; or only its predictions were seen.
    """

    site: Site
    order: int
    rows: Array
    trials: list[Trial]
    metric: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    values: list[float] = field(default_factory=list)
    fold_values: list[float] | None = None
    truth: Array | None = None
    guess: Array | None = None
    guess_digest: int = 0
    candidates: int = 1
    has_area: bool = False
    root: Literal["", "each", "mean"] = ""
    is_reported: bool = True
    is_cross_validated: bool = False
    is_resampled: bool = False
    is_presumed: bool = False
    callers: tuple[Site, ...] = ()


@dataclass(eq=False)
class Choice:
    """Scores that were set against each other, or a search among candidates.

    Attributes
    ----------
    what
        What was chosen, in words.
    extreme
        "max" or "min" when only the best score was taken, and not the candidate behind it.
    """

    site: Site
    order: int
    scores: list[Score]
    what: str = ""
    extreme: str = ""
