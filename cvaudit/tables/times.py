"""Turn a declared time column into values that can be ordered and subtracted."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.tables.dates import parse_compact_dates, parse_dates
from cvaudit.tables.target import plain

_NAMED_LIKE_A_TIME = re.compile(
    r"(?i:timestamp|datetime|epoch)|((?i:(?<![a-z])(time|date|ts|at))|Time|Date|At)(?![a-z])"
)
_UNIX_SECONDS = (315_532_800, 4_102_444_800)  # 1980 to 2100


def require_present(values: pd.Series, purpose: str) -> None:
    missing = values.isna().to_numpy()
    if missing.any():
        name = purpose if values.name is None else f"{purpose} column {values.name!r}"
        raise InputError(
            f"The {name} has missing values in {missing.sum():,} of {len(values):,} rows, so "
            "they cannot be placed on one side of a split. Fill them in, or drop those rows."
        )


def naive_dates(values: pd.Series) -> pd.Series | None:
    """Give a column of dates as naive datetime64, or None if it holds something else."""
    if isinstance(values.dtype, pd.PeriodDtype):
        return pd.Series(values.dt.to_timestamp())
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind == "M":
        values = values.astype(object)
    if not is_datetime64_any_dtype(values):
        parsed = None if is_numeric_dtype(values) else parse_dates(values)
        if parsed is None:
            return None
        values = parsed
    if values.dt.tz is None:
        return values
    # Local midnights are whole days apart on the wall clock; other times repeat on it.
    wall_clock = values.dt.tz_localize(None)
    at_midnight = (wall_clock == wall_clock.dt.normalize()) | wall_clock.isna()
    return pd.Series(wall_clock if at_midnight.all() else values.dt.tz_convert(None))


def moved_to_utc(written: pd.Series, dates: pd.Series) -> str | None:
    """Give an example in words if `naive_dates` shows these dates at other times than written."""
    if dates.dt.tz is None or (shown := naive_dates(dates)) is None:
        return None
    if str(dates.dt.tz) == "UTC" and written.dtype.kind == "O":
        moved = written.str.contains(r"[-+](?:0?[1-9]|1\d)(?::?\d\d)?$", na=False)
    else:
        moved = dates.notna() & (shown != dates.dt.tz_localize(None))
    if not moved.any():
        return None
    row = int(moved.argmax())
    return f"{written.iloc[row]} is {shown.iloc[row]}"


def numbered_dates(values: pd.Series) -> pd.Series | None:
    """Give 20240131, or Unix time in a column that is named like a time, as dates."""
    low, high = values.min(), values.max()
    if _NAMED_LIKE_A_TIME.search(str(values.name)):
        for per_second in (1, 10**3, 10**6, 10**9):
            if _UNIX_SECONDS[0] * per_second <= low and high <= _UNIX_SECONDS[1] * per_second:
                return pd.to_datetime(values.astype(float) / per_second, unit="s")
    return parse_compact_dates(values) if high <= 2200_12_31 else None


def time_values(values: pd.Series) -> Array:
    """Give the time of each row as naive datetime64 or as a number."""
    require_present(values, "time")
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.cat.categories.dtype)
    values = plain(values)
    if values.dtype.kind == "m":
        values = values + pd.Timestamp(0)
    if is_numeric_dtype(values) and not is_bool_dtype(values):
        dates = parse_compact_dates(values)
        if dates is None:
            if np.isinf(values.to_numpy(dtype=float)).any():
                raise InputError("The time is infinite in some rows. Correct or drop them.")
            return values.to_numpy(dtype=np.float64 if values.dtype.kind == "f" else np.int64)
    else:
        dates = naive_dates(values)
    if dates is None:
        name = "time" if values.name is None else f"time column {values.name!r}"
        raise InputError(
            f"The {name} holds values such as {values.iloc[0]!r}, which are neither dates nor "
            "numbers. Write them as dates (2024-01-31), or as numbers that rise with time."
        )
    return dates.to_numpy()


def spoken_time(value: np.generic) -> str:
    if isinstance(value, np.datetime64):
        return str(pd.Timestamp(value).floor("s")).removesuffix(" 00:00:00")
    return f"{value.item():.12g}"
