"""Lay out the features as the one kind of table that checks read."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cvaudit.errors import InputError
from cvaudit.tables.containers import as_frame
from cvaudit.tables.dataset import Dataset
from cvaudit.tables.times import naive_dates, numbered_dates


@dataclass(frozen=True)
class View:
    """The features under unique text names, then the `beside` columns that are not features."""

    table: pd.DataFrame | None
    beside: frozenset[str] = frozenset()
    unread_dates: tuple[tuple[str, str], ...] = ()


def view_of(data: Dataset, context: pd.DataFrame | None = None) -> View:
    """Give the view of a dataset. `context` has further columns for the caller's rows."""
    frame = None if data.pairwise else as_frame(data.X)
    if frame is None:
        return View(None)
    return view_of_frame(frame, None if context is None else context.take(data.kept))


def view_of_frame(frame: pd.DataFrame, beside: pd.DataFrame | None = None) -> View:
    """Give the view of features in a frame. `beside` has further columns for the same rows."""
    parts = [frame, _index_columns(frame)]
    if beside is not None:
        parts.append(beside)
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    names = _unique(list(map(str, table.columns.tolist())))
    table.columns = pd.Index(names)

    unread = []
    for name, dtype in zip(names, table.dtypes.tolist(), strict=True):
        if dtype.kind in "biufcm":
            continue
        try:
            dates = naive_dates(table[name])
        except InputError as error:
            unread.append((name, str(error)))
        else:
            if dates is not None:
                table[name] = dates
    for name in _may_be_numbered_dates(table):
        if (dates := numbered_dates(table[name])) is not None:
            table[name] = dates
    return View(table, frozenset(table.columns[frame.shape[1] :]), tuple(unread))


def _may_be_numbered_dates(table: pd.DataFrame) -> list[str]:
    first_rows = table.head(50).select_dtypes("number", exclude="timedelta")
    values = first_rows.to_numpy(dtype=float, na_value=np.nan)
    return list(first_rows.columns[np.flatnonzero((values >= 1700_01_01).any(axis=0))])


def _index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Give the index levels that could be entities or dates: not those that number the rows."""
    index = frame.index
    levels = {}
    for number, name in enumerate(index.names):
        level = index.get_level_values(number)
        numbers_rows = level.dtype.kind in "iu" and (name is None or level.is_unique)
        if not numbers_rows and name not in frame.columns:
            levels[name or ("index" if index.nlevels == 1 else f"index {number}")] = level
    return pd.DataFrame(levels, index=pd.RangeIndex(len(frame)))


def _unique(names: list[str]) -> list[str]:
    if len(set(names)) == len(names):
        return names
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique
