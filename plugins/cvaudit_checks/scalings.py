"""Find the exact traces that scaling or projecting all rows at once leaves in a table."""

import numpy as np
from scipy import special

from cvaudit import Evidence
from cvaudit_checks.moments import Moments
from cvaudit_checks.precision import NOISE, column_steps, is_multiple
from cvaudit_checks.shared import Array, blocks
from cvaudit_checks.sheets import Sheet, count_values

FALSE_ALARMS = 1e-4
COARSEST_STEP = 1e-3
UNCORRELATED = 1e-5
FEWEST_VALUES = 10
# Percentages and pixels reach 0 and 1 through a divisor that nobody learned from the rows.
FIXED_DIVISORS = (1000, 255, 256)
_NONE = np.empty(0, dtype=int)


def standardised(evidence: Evidence, table: Moments) -> Array:
    """Give the columns with mean 0 and standard deviation 1, of either convention."""
    near = np.flatnonzero((np.abs(table.mean) < 0.01) & (np.abs(table.sd - 1) < 0.1))
    if not len(near):
        return _NONE
    count, sd, slack = table.count[near], table.sd[near], _slack(table, near)
    off = np.minimum(np.abs(sd - 1), np.abs(sd * np.sqrt(count / np.maximum(count - 1, 1)) - 1))
    exact = (np.abs(table.mean[near]) <= slack) & (off <= slack) & (slack < COARSEST_STEP)
    if not exact.any():
        return _NONE
    # Columns that were scaled on most of the rows come this near by luck.
    luck = 10 * np.median((slack**2 * count)[exact])
    rivals = int((np.abs(table.sd - 1) < 0.2).sum())
    if not _beyond_luck(int(exact.sum()), rivals, luck):
        return _NONE
    return near[exact] if _training_differs(evidence, table, near[exact]) else _NONE


def projected(evidence: Evidence, table: Moments) -> Array:
    """Give the columns that are centred and exactly uncorrelated, as principal components are."""
    is_near = (np.abs(table.mean) < 0.01 * table.sd) & np.isfinite(table.sd)
    near = np.flatnonzero(is_near & (table.count == len(table.numbers)))
    if len(near) < 2:
        return _NONE
    near = near[np.abs(table.mean[near]) <= _slack(table, near) + UNCORRELATED * table.sd[near]]
    # The factors of a designed experiment are uncorrelated on purpose, and have few levels.
    some = table.numbers.select(near).thinned(60)
    steps = column_steps(some)
    is_fine = (some.each(count_values) >= FEWEST_VALUES) & (steps <= COARSEST_STEP)
    near, steps = near[is_fine], steps[is_fine]
    if len(near) < 2:
        return _NONE
    n, sd = len(table.numbers), table.sd[near]
    products = np.zeros(len(near) - 1)
    for block in blocks(len(products), n):
        pairs = slice(block.start, block.stop + 1)
        values = table.numbers.read(near[pairs]) / sd[pairs]
        products[block] = np.einsum("ij,ij->j", values[:, :-1], values[:, 1:])
    rounding = 2 * steps / sd / np.sqrt(n)
    slack = UNCORRELATED + rounding[:-1] + rounding[1:]
    exact = (np.abs(products / n) <= slack) & (slack * np.sqrt(n) < 0.05)
    if not exact.any():
        return _NONE
    # Each correlation is one coincidence, and so is each mean unless a scaler explains it.
    luck = float(np.median(slack[exact])) * np.sqrt(n)
    explained = np.abs(sd[np.r_[exact, False]] - 1).max() < 0.1
    if not _beyond_luck(int(exact.sum()), len(exact), luck if explained else luck**2):
        return _NONE
    found = near[np.r_[exact, False] | np.r_[False, exact]]
    return found if _training_differs(evidence, table, found) else _NONE


def min_max_scaled(evidence: Evidence, table: Moments) -> Array:
    """Give the columns that span exactly 0 to 1, if only evaluation rows reach one of the ends."""
    slack = min(NOISE, 0.01 / len(table.numbers))
    low, high = table.low, table.high
    spans = (np.abs(low) <= slack) & (np.abs(high - 1) <= slack)
    if not spans.any():
        return _NONE
    near = np.flatnonzero((low > -1) & (high < 2) & (low < high) & (low <= 0.5) & (high >= 0.5))
    zeros, ones, fixed = _ends(table.numbers.select(near), slack)
    graded = zeros + ones < table.count[near]
    inside = (low[near] >= -slack) & (high[near] <= 1 + slack)
    # A scaler that saw only some rows gives those a 0 and a 1, and lets others fall outside.
    if (~inside & (zeros > 0) & (ones > 0) & ~fixed).any():
        return _NONE
    scaled = spans[near] & graded
    if 2 * scaled.sum() < (inside & graded).sum():
        return _NONE
    rare = np.maximum(zeros, ones) <= np.maximum(1, 0.01 * table.count[near])
    asked = np.flatnonzero(scaled & ~fixed & (np.minimum(zeros, ones) <= 20))
    asked = asked[np.argsort(~rare[asked], kind="stable")[:200]]
    telling = [
        at for at in asked if _end_is_unseen(evidence, table.numbers.column(near[at]), slack)
    ]
    # A natural share is often 0 and seldom 1, but it stands among columns in other units.
    is_whole_table = scaled.sum() > ((low < -slack) | (high > 1 + slack)).sum()
    is_shown = rare[telling].any() or (len(telling) > 1 and is_whole_table)
    return near[scaled] if is_shown else _NONE


def _ends(numbers: Sheet, slack: float) -> tuple[Array, Array, Array]:
    """Count each column's zeros and ones, and say whether a usual divisor explains it."""
    zeros, ones = numbers.each(
        lambda values: np.array([(np.abs(values - end) <= slack).sum(axis=0) for end in (0, 1)])
    )
    return zeros, ones, numbers.thinned(200).each(_has_fixed_divisor)


def _has_fixed_divisor(values: Array) -> Array:
    values = np.nan_to_num(values)
    # Rounding to the thousandth hides the error of single precision.
    fixed = [is_multiple(np.round(values * each, 3), 1).all(axis=0) for each in FIXED_DIVISORS]
    return np.asarray(np.any(fixed, axis=0))


def _end_is_unseen(evidence: Evidence, values: Array, slack: float) -> bool:
    values = values[: len(evidence.target)]
    for end in (0, 1):
        holds = np.abs(values - end) <= slack
        if any(holds[test].any() and not holds[train].any() for train, test in evidence.splits):
            return True
    return False


def _slack(table: Moments, columns: Array) -> Array:
    return np.asarray(column_steps(table.numbers.select(columns)) / 2 + NOISE)


def _beyond_luck(hits: int, tries: int, luck: float) -> bool:
    return bool(special.bdtrc(hits - 1, max(hits, tries), min(luck, 1.0)) < FALSE_ALARMS)


def _training_differs(evidence: Evidence, table: Moments, columns: Array) -> bool:
    """Rule out sides, or groups, that were each centred by themselves."""
    columns = columns[:5]
    slack = _slack(table, columns) + NOISE * table.sd[columns]
    return any(
        (np.abs(Moments.of(table.numbers.select(columns).take(train)).mean) > slack).any()
        for train, _ in evidence.splits
    )
