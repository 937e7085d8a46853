"""Relate the splits and the target to time, declared or found in a date column."""

from typing import NamedTuple

import numpy as np

from cvaudit import Evidence
from cvaudit_checks.columns import columns_of, name_words
from cvaudit_checks.dependence import Order, in_order_of, target_of
from cvaudit_checks.shared import Array, once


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
def dates_of(evidence: Evidence) -> list[DateColumn]:
    """Give the date columns that vary, first the one along which the target moves most."""
    # An enrolment date puts a patient's rows side by side, which is no trend in time.
    apart = evidence.groups.codes if evidence.groups else None
    dates = [
        DateColumn(
            name,
            target_of(evidence).order(in_order_of(values), apart),
            count_overtaken(evidence, values, values, ties=False),
            sum(int((~np.isnan(values[split.test])).sum()) for split in evidence.splits),
        )
        for name, values in columns_of(evidence).dates.items()
        if np.fmax.reduce(values) > np.fmin.reduce(values)
    ]
    return sorted(dates, key=lambda date: -date.order.r1)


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
