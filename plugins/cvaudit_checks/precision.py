"""Tell how finely numbers were written, which says how exact a trace in them can be."""

import numpy as np

from cvaudit_checks.shared import Array
from cvaudit_checks.sheets import Sheet

MOST_DECIMALS = 7
# Single precision, with room for the few operations that made a value.
NOISE = 3e-7


def steps_of(values: Array) -> Array:
    """Give each value's last decimal place: 1 for 30, 0.01 for 2.25, 0 if it was not rounded."""
    steps = np.where(np.isnan(values), 1.0, 0.0)
    with np.errstate(all="ignore"):
        for decimals in range(MOST_DECIMALS, -1, -1):
            steps[is_multiple(values, 10.0**-decimals)] = 10.0**-decimals
    return steps


def column_steps(numbers: Sheet) -> Array:
    """Give the last decimal place that each column uses, judged by some of its rows."""
    return numbers.thinned(40).each(lambda some: steps_of(some).min(axis=0, initial=1))


def is_multiple(values: Array, step: float) -> Array:
    scaled = values / step
    return np.asarray(np.abs(scaled - np.rint(scaled)) <= 1e-9 + 1e-15 * np.abs(scaled))
