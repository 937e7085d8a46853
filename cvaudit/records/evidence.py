"""Evidence: the plain facts about a validation, which is all that a check sees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from cvaudit.records.flow import Flow

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
StepRole: TypeAlias = Literal["preprocessing", "selector", "supervised-transformer", "model"]


class Split(NamedTuple):
    """Training rows paired with evaluation rows, both as positions."""

    train: Array
    test: Array


@dataclass(frozen=True, eq=False)
class Groups:
    """The declared entity of each row, numbered from 0."""

    codes: Array
    column: str | None = None

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


@dataclass(frozen=True, eq=False)
class Times:
    """The declared time of each row, as naive datetime64 or as numbers.

    `known_before` is each row's time less the gap and the label horizon: a model that is
    scored on the row may only learn from rows strictly earlier than that.
    """

    values: Array
    known_before: Array
    column: str | None = None


@dataclass(frozen=True, kw_only=True)
class Step:
    """Something in the estimator that learns. `path` is its prefix in `get_params`."""

    path: str
    name: str
    role: StepRole
    prefitted: bool = False


@dataclass(frozen=True, kw_only=True)
class HiddenSplit:
    """A split that a step makes of its own training rows.

    `ignores` is what it fails to respect, if anything. `covers_every_row` marks the steps that
    predict each training row out of fold, which no forward split can do. `reachable` says that
    the step sees exactly the training rows, so that it can be handed splits of them.
    """

    path: str
    name: str
    purpose: Literal["cross-validation", "early stopping", "probability calibration"]
    description: str
    ignores: Literal["groups", "time"] | None
    covers_every_row: bool = False
    reachable: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """What is known about one validation. Rows without a target are already left out.

    Attributes
    ----------
    splits
        The splits behind the score.
    target
        Floats for a numeric target, or else positions in `classes`.
    classes
        The class labels in order, or None for a numeric target.
    table
        The features, and the columns kept beside them, under unique text names. Dates are
        naive datetime64, and free text is one column. None when the input is no table.
    sparse
        The features as a CSR matrix, when they came sparse.
    unused_columns
        Columns of `table` that never reach the model. They can still show entities and time.
    unread_dates
        Columns of `table` that look like dates but stay text, each with the reason.
    scale_free_columns
        Columns of `table` that can be shifted or stretched without changing the model: the
        pipeline scales them again, or hands them to trees.
    unlabelled
        The features of the rows that have no target, named as in `table`.
    new_groups
        Whether the score is meant to hold for entities that training never saw.
    flow
        In a traced run, how the rows came to the score. The table is then as it was loaded.
    """

    splits: tuple[Split, ...]
    target: Array
    classes: tuple[Any, ...] | None = None
    table: pd.DataFrame | None = None
    sparse: Any = None
    unused_columns: frozenset[str] = frozenset()
    unread_dates: tuple[tuple[str, str], ...] = ()
    scale_free_columns: frozenset[str] = frozenset()
    unlabelled: pd.DataFrame | None = None
    groups: Groups | None = None
    time: Times | None = None
    new_groups: bool = True
    steps: tuple[Step, ...] = ()
    hidden_splits: tuple[HiddenSplit, ...] = ()
    flow: Flow | None = None
