"""Lengths of time, and arithmetic with them on a table's timestamps."""

import datetime
import numbers
import re
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cvaudit.errors import SplitError
from cvaudit.records import Array
from cvaudit.wording import option

SpanLike: TypeAlias = "str | float | datetime.timedelta | np.timedelta64 | pd.DateOffset"

_MONTHS = {"mo": 1, "month": 1, "q": 3, "quarter": 3, "y": 12, "yr": 12, "year": 12}
_SECONDS = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_SECONDS |= {"d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800}
_COUNT_AND_UNIT = re.compile(r"\s*(\d+(?:\.\d+)?)?\s*([A-Za-z]+)\s*")
# Keeps 0.3 - 0.1 level with 0.2 when time is a decimal.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Span:
    """Calendar months plus a fixed length, which is a number for numeric time."""

    months: int
    fixed: Any

    def __add__(self, other: "Span") -> "Span":
        return Span(self.months + other.months, self.fixed + other.fixed)

    def __mul__(self, times: int) -> "Span":
        return Span(self.months * times, self.fixed * times)

    def __bool__(self) -> bool:
        return bool(self.months or self.fixed)


@dataclass(frozen=True, kw_only=True)
class SpanOptions:
    """The spans of a forward split, as the user wrote them."""

    test_size: "SpanLike | None" = None
    step: "SpanLike | None" = None
    gap: "SpanLike | None" = None
    horizon: "SpanLike | None" = None
    window: "SpanLike | None" = None

    def given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}


class Timeline:
    """The times of some rows."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.stamps = np.unique(values)
        self.is_dated = values.dtype.kind == "M"

    @cached_property
    def is_monthly(self) -> bool:
        """Whether each timestamp stands for its month, on whichever day it was stamped."""
        return self.is_dated and len(np.unique(_months(self.stamps))) == len(self.stamps)

    def span(self, value: Any, name: str) -> Span:
        """Read an option as a length of this time. None is no length."""
        zero = pd.Timedelta(0) if self.is_dated else 0
        is_number = isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64)
        span = None
        if value is None or (is_number and value == 0):
            span = Span(0, zero)
        elif self.is_dated and not is_number:
            # Offsets such as month=3 name a place in the calendar, and pandas has no long spans.
            with suppress(TypeError, ValueError, OverflowError):
                span = _dated_span(value)
        elif is_number and not self.is_dated and np.isfinite(value):
            span = Span(0, value)
        if span is None:
            remedy = (
                "Time is in dates, so give a count and a unit, such as '7D', '12h', '30min', "
                "'2W', '3M' (months), '1Q' or '1Y'."
                if self.is_dated
                else "Time is in numbers, so give a number in the same unit."
            )
            raise SplitError(f"{option(name, value)} is not a span of this time. {remedy}")
        may_be_zero = value is None or name in ("gap", "horizon")
        if span.months < 0 or span.fixed < zero or not (span or may_be_zero):
            raise SplitError(f"{option(name, value)} is not a positive span. Make it longer.")
        return span

    def back(self, points: Array, span: Span) -> Array:
        """Give the times one span before these."""
        if not self.is_dated:
            return np.asarray(points - span.fixed - _tolerance(points, span))
        if span.months:
            starts = _months(points).astype(points.dtype) if self.is_monthly else points
            points = (pd.DatetimeIndex(starts) - pd.DateOffset(months=span.months)).to_numpy()
        return np.asarray(points - span.fixed.to_timedelta64())

    def known_before(self, points: Array, spans: SpanOptions) -> Array:
        """Give the times before which a row must lie to train a model scored at these."""
        return self.back(points, self.span(spans.gap, "gap") + self.span(spans.horizon, "horizon"))

    def stamps_before_the_last(self, span: Span, *, in_months: bool) -> int:
        """Count the timestamps that remain when the last `span` of time is cut off."""
        last = self.stamps[-1:]
        if in_months:
            # Counted from the next midnight, months back from 30 June end on 31 March.
            unit: Any = "M" if self.is_monthly else "D"
            after = last.astype(f"datetime64[{unit}]") + np.timedelta64(1, unit)
            return int(np.searchsorted(self.stamps, self.back(after.astype(last.dtype), span))[0])
        edge = self.back(last, span)
        if not self.is_dated:
            edge = edge + 2 * _tolerance(last, span)
        return int(np.searchsorted(self.stamps, edge, side="right")[0])


def _tolerance(points: Array, span: Span) -> float:
    return _ROUNDING * span.fixed if points.dtype.kind == "f" else 0


def _months(dates: Array) -> Array:
    return dates.astype("datetime64[M]")


def _dated_span(value: Any) -> Span | None:
    if type(value) is pd.DateOffset:
        parts = dict(value.kwds) or {"days": 1}
        months = 12 * parts.pop("years", 0) + parts.pop("months", 0)
        return Span(months, pd.Timedelta(datetime.timedelta(**parts))) * value.n
    if isinstance(value, pd.offsets.Day | pd.offsets.Tick):
        value = value.freqstr
    if isinstance(value, str):
        match = _COUNT_AND_UNIT.fullmatch(value)
        # A lone "m" is minutes to some and months to others.
        if match is None or match[2] == "m":
            return None
        count, unit = float(match[1] or 1), match[2].lower()
        unit = "mo" if unit == "m" else unit.removesuffix("s") if len(unit) > 2 else unit
        if unit in _SECONDS:
            value = datetime.timedelta(seconds=count * _SECONDS[unit])
        elif unit in _MONTHS and (count * _MONTHS[unit]).is_integer():
            return Span(int(count * _MONTHS[unit]), pd.Timedelta(0))
        elif match[2] == "ms":
            value = datetime.timedelta(milliseconds=count)
    if isinstance(value, datetime.timedelta | np.timedelta64) and not pd.isna(value):
        return Span(0, pd.Timedelta(value))
    return None
