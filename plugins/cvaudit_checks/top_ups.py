"""Find over-sampling in a table so coarse that any one row may repeat by chance.

The appended block still shows as a whole, and so do values that fall between a column's own.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit import Evidence
from cvaudit_checks.fingerprints import compared_columns, rows_of
from cvaudit_checks.precision import steps_of
from cvaudit_checks.shared import Array, across_split, sample
from cvaudit_checks.sheets import count_values

FEWEST_ROWS = 30
FEWEST_CHANGES = 10
COPIED_SHARE = 0.5
MOST_COLUMNS = 100
FEWEST_ODD = 20
ODD_SHARE = 0.02
COARSEST_ODD_STEP = 1e-4
# Samplers raise a class to the size of the largest, or to half of it.
RAISED_SHARE = 0.45


class TopUp(NamedTuple):
    """`sources` has the row that each repeats: itself if it is real, and -1 for none."""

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


def find_in_between(evidence: Evidence) -> TopUp | None:
    """Find the classes that alone have values like 27.3846 among ages of 27 and 28."""
    if evidence.classes is None:
        return None
    y = evidence.target.astype(int)
    sizes = np.bincount(y)
    raised = np.flatnonzero(sizes >= RAISED_SHARE * sizes.max())
    if len(raised) < 2:
        return None
    numbers = compared_columns(evidence).numbers
    some = numbers.select(sample(np.arange(numbers.width), MOST_COLUMNS))
    seen = some.take(sample(np.arange(len(y)), 2000))
    is_odd = np.zeros(len(y), dtype=bool)
    for at in np.flatnonzero(seen.each(count_values) <= 0.75 * len(seen)):
        odd = _odd_values(some.column(at), y)
        shares = np.bincount(y, odd) / np.maximum(sizes, 1)
        # The class that was left alone shows how often such values are real.
        spared = shares[sizes >= 0.8 * sizes.max()].min()
        is_odd |= odd & (shares >= max(ODD_SHARE, 10 * spared))[y]
    counts = np.bincount(y[is_odd], minlength=len(sizes))
    classes = [int(label) for label in raised if FEWEST_ODD <= counts[label] < sizes[label]]
    is_odd &= np.isin(y, classes)
    if sum(int(is_odd[test].sum()) for _, test in evidence.splits) < FEWEST_ODD / 4:
        return None
    # A made-up row between two equal values looks real, but lies in the same appended block.
    runs, is_made = np.r_[0, np.cumsum(y[1:] != y[:-1])], is_odd.copy()
    for run in range(max(FEWEST_CHANGES, runs[-1] - len(classes) + 1), runs[-1] + 1):
        if is_odd[runs == run].sum() >= FEWEST_ODD:
            is_made[runs == run] = True
    return TopUp(int(is_odd.sum()), classes, np.where(is_made, -1, np.arange(len(y)))[:, None])


def _odd_values(column: Array, labels: Array) -> Array:
    """Mark the values that have many decimals, never recur, and lie among those classes share."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    one_label = np.empty(len(values), dtype=int)
    one_label[codes] = labels
    is_shared = (np.bincount(codes, labels != one_label[codes]) > 0) & ~np.isnan(values)
    low, high = values[is_shared].min(initial=np.inf), values[is_shared].max(initial=-np.inf)
    is_fine = ~is_shared & (low < values) & (values < high)
    is_fine[is_fine] = steps_of(values[is_fine]) <= COARSEST_ODD_STEP
    is_odd = is_fine & (np.bincount(codes) == 1)
    # Ratios of counts have many decimals too, but often recur.
    return np.asarray(is_odd[codes] & (is_odd.sum() >= 0.85 * is_fine.sum()))
