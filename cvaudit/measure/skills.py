"""Rank columns by how much of the target each predicts alone."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import stats

from cvaudit.records import Array, Evidence

MOST_COLUMNS = 3
MOST_ROWS = 5000
MOST_CELLS = 2_000_000
MOST_CLASSES = 16
FEWEST_ROWS = 30
LEAST_SKILL = 0.05
_BLOCK_CELLS = 100_000


def strongest_columns(evidence: Evidence, left_out: Collection[int] = ()) -> dict[str, float]:
    """Give up to three features that beat chance, and are at least half as strong as the best.

    Skill is the share of squared error that the leave-one-out means of a column's levels, or of
    its quantile bins, remove from the one-hot class or the target's ranks.
    """
    table = evidence.table
    if table is None or len(table) < FEWEST_ROWS:
        return {}
    declared = {side.column for side in (evidence.groups, evidence.time) if side}
    is_used = ~table.columns.isin([*evidence.unused_columns, *declared])
    is_used[list(left_out)] = False
    if is_used.sum() < 2:
        return {}
    count = min(len(table), int(np.clip(MOST_CELLS // is_used.sum(), 200, MOST_ROWS)))
    rows = np.random.default_rng(7919).choice(len(table), count, replace=False)
    target = _target(evidence, rows)
    total = (target**2).sum() * (count / (count - 1)) ** 2
    if not total:
        return {}
    n_bins, used = int(np.clip(np.sqrt(count) / 2, 3, 32)), np.flatnonzero(is_used)
    is_number = np.array([dtype.kind in "biuf" for dtype in table.dtypes])
    errors, numeric = np.full(table.shape[1], np.inf), used[is_number[used]]
    # Taken in blocks, since the sample of a wide table is all of it.
    width = max(1, _BLOCK_CELLS // count)
    for block in (numeric[start : start + width] for start in range(0, len(numeric), width)):
        numbers = _cells(table, rows, block).to_numpy(dtype=float, na_value=np.nan)
        errors[block] = _errors(_bins(numbers, n_bins), target)
    for at in map(int, used[~is_number[used]]):
        column = table.iloc[:, at].take(rows)
        if column.dtype.kind in "mM":
            codes = _bins(column.rank().to_numpy(dtype=float)[:, None], n_bins)
        else:
            codes = pd.factorize(column.astype(str))[0][:, None] + 1
        errors[at] = _errors(codes, target)[0]
    skills = 1 - errors / total
    # The best of many useless columns gains about this much by luck.
    luck = (n_bins + 4 * np.log(100 * len(used))) / count / 1.5
    least = max(LEAST_SKILL, luck, skills.max() / 2)
    best = np.argsort(-skills, kind="stable")[:MOST_COLUMNS]
    return {str(table.columns[at]): float(skills[at]) for at in best if skills[at] >= least}


def _cells(table: pd.DataFrame, rows: Array, columns: Array) -> pd.DataFrame:
    """Take rows from a slice, which is a view: a list of columns would copy them whole."""
    span = table.iloc[:, columns[0] : columns[-1] + 1]
    return span.take(rows).take(columns - columns[0], axis=1)


def _target(evidence: Evidence, rows: Array) -> Array:
    values = evidence.target[rows]
    if evidence.classes is None:
        target = stats.rankdata(values)[:, None]
    else:
        target = np.eye(min(len(evidence.classes), MOST_CLASSES))[values.astype(int) % MOST_CLASSES]
    return np.asarray(target - target.mean(axis=0))


def _bins(numbers: Array, n_bins: int) -> Array:
    """Number each value's quantile bin from 1, keeping ties together. Missing values get 0."""
    missing = np.isnan(numbers)
    values, n = np.where(missing, np.inf, numbers), len(numbers)
    ordered, codes = np.sort(values, axis=0), np.ones_like(values, dtype=np.int8)
    # Comparing with a few edges is several times faster than ranking.
    for edge in np.arange(1, n_bins) * n / n_bins:
        rank = math.ceil(edge)
        value = ordered[rank]
        # Only ties that reach below the edge can have their mean rank there.
        tied = np.flatnonzero(ordered[rank - 1] == value)
        some, level = ordered[:, tied], value[tied]
        mean_rank = ((some < level).sum(axis=0) + (some <= level).sum(axis=0) - 1) / 2
        goes_up = np.ones(len(value), dtype=bool)
        goes_up[tied] = mean_rank >= edge
        codes += (values > value) | ((values == value) & goes_up)
    return np.where(missing, 0, codes).astype(int)


def _errors(codes: Array, target: Array) -> Array:
    """Give each column's leave-one-out squared error. A row alone in its level is guessed as 0."""
    n, width = codes.shape
    n_levels = int(codes.max(initial=0)) + 1
    cells = (codes + n_levels * np.arange(width)).ravel()

    def totals(values: Array) -> Array:
        return np.bincount(cells, np.repeat(values, width), n_levels * width)

    sizes, squares = totals(np.ones(n)), totals((target**2).sum(axis=1))
    within = squares - sum(totals(each) ** 2 for each in target.T) / np.maximum(sizes, 1)
    errors = np.where(sizes > 1, within * (sizes / np.maximum(sizes - 1, 1)) ** 2, squares)
    return np.asarray(errors.reshape(width, n_levels).sum(axis=1))
