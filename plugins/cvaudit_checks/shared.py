"""Small tools that several checks use: caching, sampling, and what crosses a split."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, wraps
from typing import Any, NamedTuple, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from cvaudit import Evidence, NotApplicable, counted

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Result = TypeVar("Result")

BLOCK_CELLS = 250_000
MOST_COMPARED_CELLS = 3e10


def once(compute: Callable[[Evidence], Result]) -> Callable[[Evidence], Result]:
    """Keep a result for as long as its evidence lives. The result must not refer back to it."""
    results: WeakKeyDictionary[Evidence, Result] = WeakKeyDictionary()

    @wraps(compute)
    def cached(evidence: Evidence) -> Result:
        if evidence not in results:
            results[evidence] = compute(evidence)
        return results[evidence]

    return cached


def later(
    compute: Callable[..., Result], evidence: Evidence, *arguments: Any
) -> Callable[[], Result]:
    """Put off some work, without keeping alive what `once` holds for this evidence."""
    return partial(_afresh, compute, replace(evidence), *arguments)


def _afresh(compute: Callable[..., Result], evidence: Evidence, *arguments: Any) -> Result:
    return compute(replace(evidence), *arguments)


def sample(items: Array, most: int) -> Array:
    """Draw up to `most` items in a random order, the same on every run."""
    # Not seed 0, with which the data under audit may itself have been shuffled.
    return np.random.default_rng(7919).choice(items, min(most, len(items)), replace=False)


def blocks(count: int, cells_each: int) -> Iterator[slice]:
    """Cut `count` rows or columns into runs whose temporary arrays stay small."""
    step = max(1, BLOCK_CELLS // max(1, cells_each))
    return (slice(start, start + step) for start in range(0, count, step))


def quoted(names: tuple[str, ...] | list[str]) -> list[str]:
    return [repr(name) for name in names]


class Crossing(NamedTuple):
    """Evaluation rows that training knows something of, counted once for each split."""

    rows: int
    evaluated: int
    levels: Array

    @property
    def share(self) -> float:
        return self.rows / max(1, self.evaluated)

    def __str__(self) -> str:
        return share_of_rows(self.rows, self.evaluated)


def share_of_rows(rows: int, evaluated: int) -> str:
    return f"{rows:,} of {counted(evaluated, 'evaluation row')}"


def crossing(evidence: Evidence, codes: Array) -> Crossing:
    """Count the evaluation rows whose level is in training too. Code -1 leaves a row out."""
    crosses = np.zeros(codes.max(initial=-1) + 1, dtype=bool)
    rows = evaluated = 0
    for train, test in evidence.splits:
        trained = np.zeros(len(crosses) + 1, dtype=bool)
        trained[codes[train]] = True
        levels = codes[test]
        levels = levels[levels >= 0]
        known = levels[trained[levels]]
        crosses[known] = True
        rows += len(known)
        evaluated += len(levels)
    return Crossing(rows, evaluated, np.flatnonzero(crosses))


def across_split(evidence: Evidence, own: Array, theirs: Array) -> Array:
    """Say which of `theirs`, a row of them for each of `own`, is trained on when that is scored."""
    across = np.zeros(theirs.shape, dtype=bool)
    for train, test in evidence.splits:
        trained, evaluated = np.zeros((2, len(evidence.target)), dtype=bool)
        trained[train] = evaluated[test] = True
        scored = evaluated[own]
        across[scored] |= trained[theirs[scored]]
    return across


def require_affordable(rows: int, width: float) -> None:
    if rows**2 * max(width, 10) > MOST_COMPARED_CELLS:
        raise NotApplicable(f"it would take too long to compare all {rows:,} rows with each other")


def first_rows(codes: Array) -> Array:
    """Give the first row of each level."""
    levels, rows = np.unique(codes, return_index=True)
    return rows[levels >= 0]
