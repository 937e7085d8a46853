"""What a traced run adds to the Evidence: how the rows came to the model, and to the score."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from cvaudit.records.finding import Stop

# "final" is an estimate that a reader would quote. The others have untouched rows scored after
# them: a "tuning" score steered a choice, and a "development" score did not.
Standing: TypeAlias = Literal["final", "development", "tuning"]


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """Something that was learned, and that feeds the score.

    Attributes
    ----------
    name, subject, argument
        What learns, what the code calls it, and what the code hands it.
    role
        Whether it shaped feature values, chose columns, dropped rows, or adjusted predictions.
    seen
        How many of the evaluation rows it learned from.
    is_grouped, is_by_period
        It learned apart within groups; and those are stretches of time, such as weeks.
    keeps_to_groups
        It learned apart within groups, none of which has rows on both sides of a split.
    columns
        The model's columns that it shaped, by name or position.
    """

    name: str
    how: Literal["statistic", "transformer", "selector", "model", "score"]
    role: Literal["value", "selection", "filter", "prediction"]
    at: Stop
    used_at: Stop | None
    subject: str
    argument: str
    seen: int
    reads_label: bool
    is_method: bool
    is_grouped: bool
    is_by_period: bool
    keeps_to_groups: bool
    columns: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class RowChange:
    """A step that repeated, made or dropped rows on their way to the model.

    Attributes
    ----------
    how
        A library's "sampler", a deliberate "repeat", an accidental "copy", or a "subsample".
    seen
        How many of the evaluation rows went into it, or came out of it.
    shifts_classes
        It kept more of some classes than of others.
    """

    name: str
    how: Literal["sampler", "repeat", "copy", "subsample"]
    at: Stop
    seen: int
    shifts_classes: bool


@dataclass(frozen=True, kw_only=True)
class Feature:
    """A column of the model that is made from the label, or from later rows.

    `window` is the shift or window that is to blame, if there is one. One that `is_imputed` is
    a column in its own right, in which the label decided some values. It `is_by_class` if those
    are statistics of the row's class.
    """

    name: str
    at: Stop
    label: str
    holds_label: bool
    looks_ahead: bool
    window: str
    is_imputed: bool = False
    is_by_class: bool = False


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A choice that the evaluation rows steered. `what` was chosen among `candidates`."""

    what: str
    at: Stop
    candidates: int
    seen: int
    by_cross_validation: bool
    has_fresh_score: bool


@dataclass(frozen=True, kw_only=True)
class Flow:
    """The way to one score.

    Attributes
    ----------
    evaluated, trained_on
        The count of evaluation rows, and of those that were also training rows of their split.
    is_only_training_score
        The model is scored on just its training rows, and the run has no held-out score.
    is_not_reset
        One model trains on through the splits, and met the evaluation rows in earlier ones.
    """

    standing: Standing
    model: str
    columns_at: Stop
    split_at: Stop
    fitted_at: Stop
    scored_at: Stop
    is_cross_validated: bool
    evaluated: int
    trained_on: int
    is_only_training_score: bool = False
    is_not_reset: bool = False
    lessons: tuple[Lesson, ...] = ()
    row_changes: tuple[RowChange, ...] = ()
    features: tuple[Feature, ...] = ()
    selections: tuple[Selection, ...] = ()
