"""Find the block of rows that a sampler appended to even out the classes.

In a coarse table any one row may repeat by chance, but the block as a whole still shows.
"""

from typing import NamedTuple

import numpy as np

from cvaudit import Evidence
from cvaudit_checks.fingerprints import rows_of
from cvaudit_checks.shared import Array, across_split

FEWEST_ROWS = 30
FEWEST_CHANGES = 10
COPIED_SHARE = 0.5


class TopUp(NamedTuple):
    """`sources` has the row that each repeats: itself before the block, and -1 for none."""

    rows: int
    classes: list[int]
    sources: Array


def find_top_up(evidence: Evidence) -> TopUp | None:
    if evidence.classes is None:
        return None
    y = evidence.target.astype(int)
    sizes, starts = np.bincount(y), np.flatnonzero(np.r_[True, y[1:] != y[:-1]])
    first, classes = len(y), list[int]()
    for start in starts[: -len(sizes) : -1]:
        if first - start < FEWEST_ROWS or y[start] in classes:
            break
        first, classes = int(start), [int(y[start]), *classes]
    # Classes that come in long runs throughout are sorted, or follow time.
    runs = np.diff(starts[starts <= first])
    is_mixed = len(runs) >= FEWEST_CHANGES and np.median(runs) * 10 <= len(y) - first
    if not classes or not is_mixed or sizes.min() != sizes.max():
        return None
    rows = rows_of(evidence)
    added, sources = np.arange(first, len(y)), np.arange(len(y))
    repeated = rows.distinct[rows.codes[added]]
    sources[added] = np.where(repeated < first, repeated, -1)
    copies = added[sources[added] >= 0]
    if len(copies) < COPIED_SHARE * len(added):
        return None
    crossed = across_split(evidence, copies, sources[copies, None])
    crossed |= across_split(evidence, sources[copies], copies[:, None])
    # Copies added to the training rows alone equal a few evaluation rows by chance.
    is_scored = any((test >= first).any() for _, test in evidence.splits)
    return TopUp(len(added), classes, sources[:, None]) if is_scored and crossed.any() else None
