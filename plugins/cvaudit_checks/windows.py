"""Rebuild a column from the targets around each row, to see which of them it uses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import fft

from cvaudit_checks.shared import Array, blocks
from cvaudit_checks.sheets import Sheet

FEWEST_ROWS = 40
NEAR_LAGS = 15
FAR_LAGS = 3
MOST_CANDIDATES = 40
SCREENED_CORRELATION = 0.35
EXACT = 0.01
KEPT_SHARE = 0.85


@dataclass(frozen=True, eq=False)
class Series:
    """The targets in order, one entity after another."""

    target: Array
    entities: Array

    @cached_property
    def length(self) -> int:
        """The length of the series in which a typical row lies."""
        codes = pd.factorize(self.entities)[0]
        return int(np.median(np.bincount(codes)[codes]))

    def shifted(self, values: Array, offsets: Array) -> Array:
        """Give the value so many rows later in the same entity, or NaN, for each offset."""
        wanted = np.arange(len(values))[:, None] + offsets
        places = wanted.clip(0, len(values) - 1)
        is_there = (places == wanted) & (self.entities[places] == self.entities[:, None])
        return np.where(is_there, values[places], np.nan)


def reaches(numbers: Sheet, series: Series) -> dict[int, int]:
    """Give each column that uses the current or later targets, and how many rows ahead it sees."""
    if series.length < 4 or not series.target.std():
        return {}
    found = {}
    for at, far in _candidates(numbers, series):
        if (reach := _linear_reach(numbers.column(at), series, far)) is not None:
            found[at] = reach
    return _picked(numbers, series) | found


def _candidates(numbers: Sheet, series: Series) -> list[tuple[int, Array]]:
    """Screen for columns that jump when the target does, and give the offsets where they do.

    A moving mean changes by the target that enters it less the one that leaves, so its second
    differences follow the target's first ones, however long the window.
    """
    n, width = len(numbers), numbers.width
    size, most = fft.next_fast_len(n + n // 2, real=True), series.length // 3
    offsets = np.arange(-most, most + 1)

    def spectrum(values: Array, order: int) -> Array:
        changes = np.zeros(values.shape, dtype=np.float32)
        is_inside = series.entities[order:] == series.entities[:-order]
        changes[order:] = np.diff(values, order, axis=0) * is_inside[:, None]
        changes[~np.isfinite(changes)] = 0
        waves = fft.rfft(changes, size, axis=0)
        # Phases alone, or a season would drown out every other pattern.
        return np.asarray(waves / (np.abs(waves) + np.float32(1e-30)))

    targets = [spectrum(series.target[:, None], order) for order in (1, 2)]
    peaks, places = np.zeros(width), np.zeros((width, FAR_LAGS), dtype=int)
    for block in blocks(width, size):
        own = spectrum(numbers.read(block), 2).conj()
        match = np.maximum(*(np.abs(fft.irfft(own * t, size, axis=0)[offsets]) for t in targets))
        peaks[block] = match.max(axis=0)
        strong = np.flatnonzero(peaks[block] >= SCREENED_CORRELATION)
        places[block][strong] = offsets[np.argsort(-match[:, strong], axis=0)[:FAR_LAGS]].T
    best = np.argsort(-peaks, kind="stable")[:MOST_CANDIDATES]
    return [(int(at), places[at]) for at in best if peaks[at] >= SCREENED_CORRELATION]


def _linear_reach(column: Array, series: Series, far: Array) -> int | None:
    """Judge a weighted sum of targets. With its own last value, it may be of any length."""
    near = min(NEAR_LAGS, len(column) // 12, (series.length - 1) // 3)
    offsets = np.arange(-near, near + 1)
    # Far offsets would cost a short series most of its rows.
    offsets = np.union1d(offsets, far) if series.length >= FEWEST_ROWS else offsets
    target = (series.target - series.target.mean()) / series.target.std()
    column = (column - np.nanmean(column)) / np.nanstd(column)
    terms = np.column_stack(
        [
            np.ones(len(column)),
            series.shifted(column, np.array([-1])),
            series.shifted(target, offsets),
        ]
    )
    rows = np.flatnonzero(np.isfinite(terms).all(axis=1) & np.isfinite(column))
    if len(rows) < 2 * terms.shape[1] + 5:
        return None

    def errors(last: int) -> Array:
        used = terms[rows, : 2 + np.searchsorted(offsets, last, side="right")]
        weights = np.linalg.solve(
            used.T @ used + 1e-10 * np.eye(used.shape[1]), used.T @ column[rows]
        )
        return np.asarray(np.abs(column[rows] - used @ weights))

    def error(last: int) -> float:
        return float(np.sqrt(np.mean(errors(last) ** 2)))

    if error(offsets[-1]) > 0.8 * error(-1):
        return None
    # Windows are cut short or filled in at the ends of a series, and where rows are missing.
    for _ in range(2):
        left = errors(offsets[-1])
        if np.sqrt(np.mean(left**2)) > 1e-7:
            rows = rows[left <= np.quantile(left, KEPT_SHARE)]
    from_past = error(-1)
    if from_past < 1e-5 or error(offsets[-1]) > EXACT * from_past:
        return None
    return next(int(k) for k in offsets[offsets >= 0] if error(k) <= EXACT * from_past)


def _picked(numbers: Sheet, series: Series) -> dict[int, int]:
    """Judge moving medians and extremes, which repeat one of the targets in their window."""
    target = series.target
    if len(np.unique(target)) < 0.5 * len(target):
        return {}
    shares = numbers.thinned(20).each(lambda some: np.isin(some, target).mean(axis=0))
    likely = np.flatnonzero(shares >= 0.7)[:MOST_CANDIDATES]
    if not len(likely):
        return {}
    offsets = np.arange(-2 * NEAR_LAGS, 2 * NEAR_LAGS + 1)
    around = series.shifted(target, offsets)
    first_seen = pd.Series(np.arange(len(target))).groupby(target).min()
    found = {}
    for at in likely:
        column = numbers.column(at)
        equal = around == column[:, None]
        # A value that no earlier row had, in the window or before it, cannot be from the past.
        is_new = first_seen.reindex(column).to_numpy() >= np.arange(len(column))
        ahead = is_new & equal.any(axis=1)
        if equal.any(axis=1).sum() >= 0.9 * np.isfinite(column).sum() and ahead.sum() >= max(
            10, 0.02 * len(column)
        ):
            reach = offsets[equal[ahead].argmax(axis=1)]
            found[int(at)] = int(np.quantile(reach, 0.95, method="lower"))
    return found
