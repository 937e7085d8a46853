"""Sweeps: how a plugin answers for several settings of a step with one piece of work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from cvaudit.records.evidence import Array


class Fitted(NamedTuple):
    """Stands in for the step at `position` of a batch, as if it had been fitted.

    `model` needs only the step's `transform`, or its `classes_` and prediction methods. For a
    transformer, `output` is what `fit_transform` would give.
    """

    position: int
    model: Any
    output: Any = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Batch:
    """Unfitted steps that differ only in a sweep's parameters, and their training rows.

    Nothing here may be changed but `memo`, which may outlast this split: it is for results that
    depend on single rows, such as a document's tokens. The parameters are known to be valid.
    `may_write` warns that fitting one of the steps could write into X or y.
    `fit_part(transformer, X)` fits a transformer that a step holds, by a sweep if there is one.
    """

    steps: list[Any]
    X: Any
    y: Any
    sample_weight: Array | None
    is_last: bool
    may_write: bool
    memo: dict[Any, Any]
    fit_part: Callable[[Any, Any], Fitted]

    @property
    def fit_arguments(self) -> dict[str, Any]:
        return {} if self.sample_weight is None else {"sample_weight": self.sample_weight}


@dataclass(frozen=True)
class Sweep:
    """`run` answers for as many of a batch's steps as it exactly can; the rest are fitted.

    It is sent to workers, so it must be a module-level function. Yield one step at a time:
    each is scored before the next is asked for, on the same evaluation objects unless
    `may_write` is set.
    """

    parameters: tuple[str, ...]
    run: Callable[[Batch], Iterable[Fitted]]
