"""Relate the splits and the target to time, declared or found in a date column."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit import Evidence
from cvaudit_checks.columns import columns_of, name_words
from cvaudit_checks.dependence import Order, in_order_of, target_of
from cvaudit_checks.shared import Array, once

_FEWEST_DATES = 20
_FEWEST_YEARS = 10
_MOST_TRIED = 20


class DateColumn(NamedTuple):
    """An undeclared date. `overtaken` counts evaluation rows with a later training row."""

    name: str
    order: Order
    overtaken: int
    evaluated: int

    @property
    def is_birth(self) -> bool:
        words = name_words(self.name)
        return "birth" in self.name.lower() or not {"born", "dob"}.isdisjoint(words)


@once
def found_times(evidence: Evidence) -> dict[str, Array]:
    """Give the date columns, and a column of years by which the whole table is sorted."""
    columns = columns_of(evidence)
    times = dict(columns.dates)
    for at, name in enumerate(columns.numbers.names):
        if name.lower() == "year":
            years = columns.numbers.column(at)
            is_sorted = (np.diff(years) >= 0).all() and 1500 <= years[0] <= years[-1] <= 2200
            if is_sorted and len(pd.unique(years)) >= _FEWEST_YEARS:
                times[name] = years
    return times


@once
def dates_of(evidence: Evidence) -> list[DateColumn]:
    """Give the date columns that vary, first the one along which the target moves most."""
    # An enrolment date puts a patient's rows side by side, which is no trend in time.
    apart = evidence.groups.codes if evidence.groups else None
    dates = [
        DateColumn(
            name,
            order_along(evidence, values, apart),
            count_overtaken(evidence, values, values, ties=False),
            sum(int((~np.isnan(values[split.test])).sum()) for split in evidence.splits),
        )
        for name, values in found_times(evidence).items()
        if np.fmax.reduce(values) > np.fmin.reduce(values)
    ]
    return sorted(dates, key=lambda date: -date.order.r1)


def order_along(evidence: Evidence, times: Array, apart: Array | None = None) -> Order:
    """Correlate neighbours in time. Series that share their dates are each taken by themselves."""
    target = target_of(evidence)
    pooled = target.order(in_order_of(times), apart)
    if pooled.matters:
        return pooled
    series = _series_of(evidence, times)
    # A series that is held out whole has no neighbours of its own among the training rows.
    if series is None or not any(np.isin(series[b], series[a]).any() for a, b in evidence.splits):
        return pooled
    return max(pooled, target.order_within(times, series), key=lambda order: order.matters)


def _series_of(evidence: Evidence, times: Array) -> Array | None:
    """Find the levels that have one row for each date, as the shops in a table of daily sales."""
    dates, distinct = pd.factorize(times)
    if len(distinct) < _FEWEST_DATES or len(times) < 1.5 * len(distinct):
        return None
    found = (codes for _, codes in columns_of(evidence).categories(_MOST_TRIED))
    declared = [evidence.groups.codes] if evidence.groups else []
    for codes in chain(declared, found):
        levels = int(codes.max()) + 1
        # A series has most of the dates, which a level of a mere measurement has not.
        if len(times) / 1.05 <= levels * len(distinct) <= 2 * len(times):
            pairs = codes.astype(np.int64) * (len(distinct) + 1) + dates
            if len(pd.unique(pairs)) >= 0.99 * len(times):
                return np.asarray(codes + 1)
    return None


def count_overtaken(evidence: Evidence, times: Array, limits: Array, *, ties: bool) -> int:
    """Count the evaluation rows whose limit is passed by the time of a training row."""
    passes = np.greater_equal if ties else np.greater
    return sum(
        int(passes(np.fmax.reduce(times[train]), limits[test]).sum())
        for train, test in evidence.splits
        if len(train)
    )


def runs_forward(evidence: Evidence) -> bool:
    """Say whether no split trains on later rows, by the declared time or else by some date."""
    if time := evidence.time:
        return not count_overtaken(evidence, time.values, time.values, ties=False)
    evaluated = sum(len(split.test) for split in evidence.splits)
    return any(
        not date.overtaken and not date.is_birth and date.evaluated >= 0.9 * evaluated
        for date in dates_of(evidence)
    )
