"""The mean, spread and range of each numeric feature, over the rows a table was prepared on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cvaudit import Evidence
from cvaudit_checks.columns import columns_of
from cvaudit_checks.shared import Array, once
from cvaudit_checks.sheets import Sheet


@dataclass(frozen=True, eq=False)
class Moments:
    """Summaries of the columns of `numbers`, which leave out missing values.

    `nearest` is each column's value that lies closest to its mean.
    """

    numbers: Sheet
    count: Array
    mean: Array
    sd: Array
    low: Array
    high: Array
    nearest: Array

    @classmethod
    def of(cls, numbers: Sheet) -> "Moments":
        with np.errstate(all="ignore"):
            return cls(numbers, *numbers.each(_summaries))


def _summaries(values: Array) -> Array:
    missing = np.isnan(values)
    count = len(values) - missing.sum(axis=0)
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    away = np.where(missing, 0, values)
    mean = away.sum(axis=0) / count
    away -= mean
    away[missing] = 0
    sd = np.sqrt(np.einsum("ij,ij->j", away, away) / count)
    away[missing] = np.inf
    nearest = values[np.abs(away, out=away).argmin(axis=0), np.arange(values.shape[1])]
    return np.array([count, mean, sd, low, high, nearest])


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
    numbers = columns_of(evidence).numbers.without(evidence.unused_columns)
    tables = [Moments.of(numbers)]
    if evidence.unlabelled is not None and numbers.width:
        others = evidence.unlabelled.reindex(columns=numbers.names)
        for name in others.columns[[dtype.kind not in "biuf" for dtype in others.dtypes]]:
            others[name] = pd.to_numeric(others[name].astype(object), errors="coerce")
        below = others.to_numpy(dtype=float, na_value=np.nan)
        below = np.where(np.isfinite(below), below, np.nan)
        parts = (np.vstack([values, below[:, block]]) for block, values in numbers.blocks())
        tables.append(Moments.of(Sheet.of(numbers.names, parts, len(numbers) + len(below))))
    return Features(numbers.names, tables)
