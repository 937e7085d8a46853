"""Find the time that a traced script goes by."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.records import Array, Split, Times
from cvaudit.runner.row_sets import RowSets
from cvaudit.runner.validations import Validation

_MOST_COLUMNS = 200


def time_of(
    validation: Validation, table: pd.DataFrame, splits: list[Split], ids: Any, sets: RowSets
) -> Times | None:
    """Find the time that the script itself goes by, in how it splits or in its lags."""
    dates = [str(name) for name, dtype in table.dtypes.items() if dtype.kind == "M"]
    if not dates and (name := _cut_on(table, splits)) is not None:
        values = table[name].to_numpy()
        return Times(values, values, name)
    model = validation.outcomes[-1].trial.model
    has_lags = any(0 < abs(o.reach) < 1000 for o in model.features.whole.origins | model.label)
    if not has_lags or len(sets.sources.among(np.asarray(ids))) > 1 or len(dates) > 1:
        return None
    name, values = (
        (dates[0], table[dates[0]].to_numpy()) if dates else ("row order", np.arange(len(table)))
    )
    if pd.isna(values).any() or (dates and _runs_forward(values, splits)):
        return None
    may_be_panel = not dates or not table[name].is_unique
    return (
        None
        if may_be_panel and _suits_a_panel(table, values, splits)
        else Times(values, values, name)
    )


def _suits_a_panel(table: pd.DataFrame, times: Array, splits: list[Split]) -> bool:
    """Whether some column has entities that are each kept on one side, or cut at a time."""
    train, test = splits[0]
    for _, column in (
        table.iloc[:, :_MOST_COLUMNS].select_dtypes(exclude=["float", "datetime"]).items()
    ):
        codes = pd.factorize(column.astype(str))[0]
        if 1 <= codes.max() < len(codes) / 3:
            last = pd.Series(times[train]).groupby(codes[train]).max()
            first = pd.Series(times[test]).groupby(codes[test]).min()
            shared = last.index.intersection(first.index)
            if (last[shared] <= first[shared]).all():
                return True
    return False


def _runs_forward(values: Array, splits: list[Split]) -> bool:
    return all(values[train].max() <= values[test].min() for train, test in splits)


def _cut_on(table: pd.DataFrame, splits: list[Split]) -> str | None:
    """Give a numeric column that is lower in all training rows than in their evaluation rows."""
    numbers = table.iloc[:, :500].select_dtypes("number").dropna(axis=1)
    values = numbers.to_numpy(float)
    votes: Counter[int] = Counter()
    for train, test in splits:
        votes.update(np.flatnonzero(values[train].max(axis=0) < values[test].min(axis=0)).tolist())
    found = [at for at, count in votes.items() if count == len(splits)]
    return next(
        (str(numbers.columns[at]) for at in found if 2 < len(set(values[:, at])) < len(values)),
        None,
    )
