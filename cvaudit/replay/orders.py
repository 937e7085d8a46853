"""What the worker is asked to replay, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from cvaudit.records import Array
from cvaudit.replay.tape import Ref

# In place of a row's id: a row that was made from training rows, and one of another split.
MADE, FOREIGN = -1, -2


class Rows(NamedTuple):
    """The ids of a value's rows, and the axis that they run along."""

    ids: Array
    axis: int = 0


class Lag(NamedTuple):
    """Move a column back by `periods` rows, in the order and groups of the nodes in `windows`."""

    column: str
    periods: int
    windows: list[int]


@dataclass(frozen=True, kw_only=True)
class Target:
    """The node that gives a score.

    Attributes
    ----------
    how
        "pair" is handed labels and predictions, "own" predicts and scores in one, "folds" is a
        cross-validation call, and "search" is the fit of a search.
    truth, guess
        For a pair, those two operands.
    rows
        The rows of the whole score.
    is_pooled
        The predictions of several splits are scored together.
    """

    node: int
    how: Literal["pair", "own", "folds", "search"]
    rows: Array
    truth: Any = None
    guess: Any = None
    fold_values: list[float] | None = None
    is_pooled: bool = False


@dataclass(kw_only=True)
class Order:
    """One split of a score, and the changes under which to replay it.

    Attributes
    ----------
    nodes, fits, foreign
        What the split's score depends on, the fits of its models, and the predictions of other
        splits, which stay as they were.
    fold, share
        Its place among the splits of a cross-validation call; and, where there are copies on both
        sides, its evaluation rows' share of them all.
    is_redrawn, separates
        `train` and `test` are not the program's; or they are, but no row is to be in both.
    cuts
        The values that first hold just one side of the split.
    learners
        The nodes that may learn from training rows alone. One that was never handed any
        has the node that did the same for the training rows.
    draws
        The nodes that resample or filter rows, and that must let evaluation rows through.
    dropped
        For a node, the positions of the columns that each of its inputs loses.
    lagged
        For a node that writes columns into a frame, those that are then lagged.
    """

    target: Target
    train: Array
    test: Array
    nodes: list[int]
    fits: set[int]
    foreign: set[int]
    fold: int = 0
    share: float = 0.0
    is_redrawn: bool = False
    separates: bool = False
    cuts: dict[Ref, Literal["train", "test"]] = field(default_factory=dict)
    learners: dict[int, int | None] = field(default_factory=dict)
    draws: set[int] = field(default_factory=set)
    dropped: dict[int, dict[Ref, list[int]]] = field(default_factory=dict)
    lagged: dict[int, list[Lag]] = field(default_factory=dict)


class Scored(NamedTuple):
    """One split's result. A search has a `value` for each candidate."""

    rows: Array
    value: Any = None
    truth: Array | None = None
    guess: Array | None = None
