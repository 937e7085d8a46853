"""The mean, spread and range of each numeric feature, over the rows a table was prepared on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cvaudit import Evidence
from cvaudit_checks.columns import columns_of
from cvaudit_checks.shared import Array, blocks, once


@dataclass(frozen=True, eq=False)
class Moments:
    """Summaries of the columns of `numbers`, which leave out missing values."""

    numbers: Array

    @cached_property
    def _sums(self) -> Array:
        # Measured from a value of the column, squares keep the digits of its spread.
        origin = np.nan_to_num(np.fmin.reduce(self.numbers[:50], axis=0, initial=np.nan))
        count, total, squares = np.zeros((3, self.numbers.shape[1]))
        with np.errstate(all="ignore"):
            for block in blocks(*self.numbers.shape):
                values = self.numbers[block] - origin
                missing = np.isnan(values)
                values[missing] = 0
                count += len(values) - missing.sum(axis=0)
                total += values.sum(axis=0)
                squares += np.einsum("ij,ij->j", values, values)
            shift = total / count
            return np.array([count, origin + shift, np.sqrt(np.abs(squares / count - shift**2))])

    @property
    def count(self) -> Array:
        return np.asarray(self._sums[0])

    @property
    def mean(self) -> Array:
        return np.asarray(self._sums[1])

    @property
    def sd(self) -> Array:
        return np.asarray(self._sums[2])

    @cached_property
    def low(self) -> Array:
        return np.asarray(np.fmin.reduce(self.numbers, axis=0))

    @cached_property
    def high(self) -> Array:
        return np.asarray(np.fmax.reduce(self.numbers, axis=0))


@dataclass(frozen=True, eq=False)
class Features:
    """The numeric columns that reach the model.

    `tables` has the rows with a target. If others have none, it then has all rows, with those
    last, since a table may be prepared before or after they are dropped.
    """

    names: list[str]
    tables: list[Moments]

    def named(self, positions: Array) -> tuple[str, ...]:
        return tuple(self.names[at] for at in positions)


@once
def features_of(evidence: Evidence) -> Features:
    columns = columns_of(evidence).without(evidence.unused_columns)
    tables = [Moments(columns.numbers)]
    if evidence.unlabelled is not None and columns.names:
        others = evidence.unlabelled.reindex(columns=columns.names)
        for name in others.columns[[dtype.kind not in "biuf" for dtype in others.dtypes]]:
            others[name] = pd.to_numeric(others[name].astype(object), errors="coerce")
        numbers = others.to_numpy(dtype=float, na_value=np.nan)
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
        tables.append(Moments(np.vstack([columns.numbers, numbers])))
    return Features(columns.names, tables)
