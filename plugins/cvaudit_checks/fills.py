"""Find gaps that were filled with the mean or the median of the rows around them."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from cvaudit_checks.moments import Moments
from cvaudit_checks.precision import NOISE, is_multiple, steps_of
from cvaudit_checks.shared import Array
from cvaudit_checks.sheets import Sheet, count_present

FALSE_ALARMS = 1e-3
FEWEST_OBSERVED = 20
FEWEST_MEDIANS = 5
FEWEST_VALUES = 12
NEIGHBOURS = 10
SCREENED_ROWS = 4000


class Fill(NamedTuple):
    """A value that stands for the gaps of one column."""

    column: int
    statistic: Literal["mean", "median"]
    value: float


def find_fills(table: Moments, tries: int) -> list[Fill]:
    """Give at most one fill a column. `tries` counts the chances of a false alarm."""
    fills = {}
    for at in _spiked_at_median(table.numbers, tries):
        if (median := _median_fill(table.numbers.column(at), tries)) is not None:
            fills[at] = Fill(int(at), "median", median)
    # Filling gaps with the mean leaves the mean where it was.
    nearest = table.nearest
    off, steps = np.abs(nearest - table.mean), steps_of(nearest)
    noise = NOISE * (np.abs(table.mean) + table.sd)
    rounding = np.where(steps <= 0.01, steps / 2, 0)
    likely = (off <= np.maximum(rounding, 5e-7) + noise) & (table.low < nearest)
    likely &= (nearest < table.high) & np.isfinite(noise)
    # In rounded measurements, a value as coarse as the others lies that near by chance.
    loose = np.flatnonzero(likely & (off > 5e-7 + noise))
    for block, some in table.numbers.select(loose).thinned(10).blocks():
        some[some == nearest[loose[block]]] = np.nan
        likely[loose[block]] = steps[loose[block]] < steps_of(some).min(axis=0)
    for at in np.flatnonzero(likely):
        if _is_mean_fill(table.numbers.column(at), nearest[at], table.sd[at], off[at], tries):
            fills[at] = Fill(int(at), "mean", float(nearest[at]))
    return sorted(fills.values())


def _is_mean_fill(column: Array, value: float, sd: float, off: float, tries: int) -> bool:
    filled = int((column == value).sum())
    some = column[:: max(1, len(column) // SCREENED_ROWS)]
    some = some[(some != value) & ~np.isnan(some)]
    own_step, step = steps_of(np.array([value]))[0], steps_of(some).min(initial=1)
    # A mean has more decimals than the measurements that it stands among.
    is_finer = len(some) >= FEWEST_OBSERVED and own_step < step and own_step <= 0.01
    if is_finer and (filled > 1 or own_step <= step / 1000):
        return True
    if filled < 2 or off > 5e-7 + NOISE * (abs(value) + sd):
        return False
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    at = int(np.searchsorted(values, value))
    below, above = value - values[at - 1], values[at + 1] - value
    stands_out = len(values) > 3 and filled > 5 * max(counts[at - 1], counts[at + 1])
    if abs(below - above) <= 1e-4 * above and not stands_out:
        # The middle level of a balanced design.
        return False
    # How often a mean lands, this exactly, on one of the values that repeat as much.
    exactness = max(2 * off, 1e-9 * sd, step / counts.sum())
    if value == 0 and step > 1e-6:
        # Centring on the mean or on a symmetric scale puts honest values here.
        exactness = max(exactness, step)
    rivals = ((counts >= filled) & (np.abs(values - value) <= sd)).sum()
    return bool(tries * rivals * exactness / (2 * sd) < FALSE_ALARMS)


def _spiked_at_median(numbers: Sheet, tries: int) -> Array:
    """Screen for columns whose middle value repeats, and has other values on both sides."""
    some = numbers.take(slice(None, None, -(-len(numbers) // SCREENED_ROWS)))
    return np.flatnonzero(some.each(partial(_is_spiked, len(some) == len(numbers), tries)))


def _is_spiked(has_all_rows: bool, tries: int, values: Array) -> Array:
    ordered = np.sort(values, axis=0)
    at, columns = count_present(ordered) // 2, np.arange(ordered.shape[1])
    before, middle, after = (ordered[(at + step) % len(ordered), columns] for step in (-1, 0, 1))
    spiked = (before == middle) | (middle == after)
    spiked[spiked] = _stands_out(has_all_rows, tries, ordered[:, spiked])
    return np.asarray(spiked)


def _stands_out(has_all_rows: bool, tries: int, ordered: Array) -> Array:
    present, columns = count_present(ordered), np.arange(ordered.shape[1])
    middle = ordered[present // 2, columns]
    below, equal = (ordered < middle).sum(axis=0), (ordered == middle).sum(axis=0)
    distinct = (ordered[1:] > ordered[:-1]).sum(axis=0) + 1
    stands_out = equal >= 2
    if has_all_rows:
        # Most columns of counts end here, since the next value up or down is about as common.
        beside = ordered[below - 1, columns], ordered[(below + equal) % len(ordered), columns]
        usual = np.maximum(*((ordered == each).sum(axis=0) for each in beside))
        stands_out = _is_heap(equal, usual, tries)
    return np.asarray(
        stands_out
        & (equal >= 2 * (present - equal) / distinct)
        & (distinct >= FEWEST_VALUES)
        & (np.minimum(below, present - below - equal) > 0)
        # Changes and differences pile up at zero by nature.
        & (np.abs(middle) > 1e-12)
    )


def _median_fill(column: Array, tries: int) -> float | None:
    """A natural heap seldom has as many rows below it as above; a heap of medians must."""
    column = column[~np.isnan(column)]
    median = float(np.median(column))
    values, counts = np.unique(column, return_counts=True)
    at = int(np.searchsorted(values, median))
    if values[at] != median or not NEIGHBOURS / 2 <= at < len(values) - NEIGHBOURS / 2:
        return None
    heap, others = int(counts[at]), np.delete(counts, at)
    ends = np.searchsorted(values, np.quantile(column[column != median], [0.25, 0.75]))
    around = others[max(0, min(at - NEIGHBOURS, ends[0])) : max(at + NEIGHBOURS, ends[1])]
    usual = int(around.max())
    imbalance = abs(int(counts[:at].sum()) - int(counts[at + 1 :].sum()))
    # People round what they report, and most of all to the roundest number nearby.
    ten_steps = 10 * (steps_of(values[:: max(1, len(values) // 100)]).min() or np.nan)
    is_round = is_multiple(values, ten_steps)
    is_heaped = is_round[at] and counts[is_round].sum() - heap >= 0.25 * others.sum()
    if (is_heaped and heap < 4 * usual) or imbalance > usual + 1:
        return None
    return median if _is_heap(heap, usual, tries) else None


def _is_heap(count: Array | int, usual: Array | int, tries: int) -> Array:
    chance = special.pdtrc(count - 1, np.where(usual > 1, usual, 0.2))
    is_tall = count >= np.maximum(FEWEST_MEDIANS, 2 * usual)
    return np.asarray(is_tall & (tries * chance < FALSE_ALARMS))
