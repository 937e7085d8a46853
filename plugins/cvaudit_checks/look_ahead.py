"""Find columns that were computed from the current or later targets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cvaudit import Evidence, Finding, NotApplicable, hookimpl, listed, option
from cvaudit_checks.columns import columns_of
from cvaudit_checks.dates import dates_of, found_times
from cvaudit_checks.shared import Array, quoted
from cvaudit_checks.windows import FEWEST_ROWS, Series, reaches

MOST_ROWS = 3000
MOST_KEYS = 30
MOST_ORDERS = 3


@hookimpl
def cvaudit_check(evidence: Evidence) -> list[Finding]:
    """No column is a moving window, or a shifted copy, of the current or later targets."""
    times = _times(evidence)
    if times is None:
        raise NotApplicable(
            f"No time is declared or found. If the rows have one, pass {option('time')}."
        )
    numbers = columns_of(evidence).numbers.without(evidence.unused_columns)
    if not numbers.width or len(times) < FEWEST_ROWS:
        raise NotApplicable(f"It takes a dense numeric feature and {FEWEST_ROWS} rows.")
    found: dict[int, int] = {}
    with np.errstate(all="ignore"):
        for rows, entities in _orders(evidence, times):
            series = Series(evidence.target[rows].astype(float), entities)
            found = reaches(numbers.take(rows), series) | found
    return [_finding({numbers.names[at]: found[at] for at in sorted(found)})] if found else []


def _times(evidence: Evidence) -> Array | None:
    if evidence.time:
        return evidence.time.values
    dates = [date.name for date in dates_of(evidence) if not date.is_birth]
    return found_times(evidence)[dates[0]] if dates else None


def _orders(evidence: Evidence, times: Array) -> Iterator[tuple[Array, Array]]:
    """Give the rows in each order that a window may have run in, with each row's entity."""
    in_time = np.argsort(times, kind="stable")
    yield in_time[:MOST_ROWS], np.zeros(min(len(times), MOST_ROWS), dtype=int)
    keys = [evidence.groups.codes] if evidence.groups else _series_keys(evidence, times, in_time)
    for codes in keys:
        rows = in_time[np.argsort(codes[in_time], kind="stable")][:MOST_ROWS]
        yield rows, codes[rows]


def _series_keys(evidence: Evidence, times: Array, in_time: Array) -> list[Array]:
    """Give the columns that tell apart the rows of each timestamp, as a shop's id does."""
    some = in_time[:MOST_ROWS]
    stamps = pd.factorize(times[some])[0].astype(np.int64)
    if stamps.max() + 1 > 0.9 * len(some):
        return []
    keys: list[Array] = []
    for _, codes in columns_of(evidence).categories(MOST_KEYS):
        levels = pd.factorize(codes[some])[0]
        if len(np.unique(stamps * (len(some) + 1) + levels)) >= 0.98 * len(some):
            keys = sorted([*keys, pd.factorize(codes)[0]], key=np.max)[:MOST_ORDERS]
    return keys


def _finding(reach_of: dict[str, int]) -> Finding:
    uses = [
        f"{name!r} is computed from "
        + (f"targets up to {reach:,} later in the series" if reach else "the row's own target")
        for name, reach in reach_of.items()
    ]
    return Finding(
        kind="temporal",
        severity="warning",
        message=f"With the rows in time order, {listed(uses, most=3)}. That is not known when "
        "the prediction is needed, and no split can hide it.",
        fix=f"Build {listed(quoted(list(reach_of)))} from earlier targets only: shift first, as in "
        "y.shift(1).rolling(7).mean(), and never centre the window.",
        columns=tuple(reach_of),
        voids_guarantee=True,
        remedy="drop-columns",
    )
