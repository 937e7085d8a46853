"""How the evaluation rows were drawn, which decides what an interval may assume."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.wording import option


@dataclass(frozen=True, kw_only=True)
class Design:
    """What is known about the rows behind a set of scores. The arrays run over all rows.

    Attributes
    ----------
    groups
        Each row's group number, only when training never saw the evaluation groups.
    time
        Each row's time, only when the splits run forward.
    weights
        Each row's weight in the score.
    stratified
        Whether the splits fixed the class mix of the evaluation rows.
    """

    groups: Array | None = None
    time: Array | None = None
    weights: Array | None = None
    stratified: bool = False
    confidence: float = 0.95

    def __post_init__(self) -> None:
        confidence: object = self.confidence
        if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
            raise InputError(
                f"The confidence must lie between 0 and 1, not {confidence!r}. "
                f"For 95%, pass {option('confidence', 0.95)}."
            )

    @property
    def risk(self) -> float:
        """The chance that an interval may miss, both sides together."""
        return 1 - self.confidence

    @property
    def independent_rows(self) -> bool:
        return self.groups is None and self.time is None

    def of(self, rows: Array) -> Design:
        """Keep only these rows, with their groups renumbered from 0."""
        groups, time, weights = (
            None if column is None else column[rows]
            for column in (self.groups, self.time, self.weights)
        )
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1]
        return replace(self, groups=groups, time=time, weights=weights)

    def row_weights(self, count: int) -> Array:
        """Give the weights of all `count` rows, which are equal unless declared."""
        return np.ones(count) if self.weights is None else np.asarray(self.weights, dtype=float)
