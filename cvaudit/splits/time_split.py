"""TimeSplit: forward splits as a scikit-learn splitter."""

import numbers
from collections.abc import Iterator
from typing import Any

import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from cvaudit.errors import SplitError
from cvaudit.records import Array
from cvaudit.splits.forward import forward_splits
from cvaudit.splits.spans import SpanLike, SpanOptions
from cvaudit.tables.containers import as_series, count_rows, per_row
from cvaudit.tables.times import time_values


class TimeSplit(BaseCrossValidator):  # type: ignore[misc]
    """Train on the past and score on what came next, cutting only between timestamps.

    Rows may come in any order. The evaluation periods count back from the last timestamp, and
    a period without rows is skipped. A span is like "7D", "3M" or "1Q", or a number when time
    is numeric.

    Parameters
    ----------
    time : column name or array
        The time of each row. A name, or a Series indexed like X, also works on a subset of the
        rows, as when this is the `cv` of a search inside another cross-validation.
    n_splits : int
        How many periods to score.
    test_size : span, optional
        The length of each period. By default it is `step`, or else an equal share of the
        distinct timestamps.
    step : span, optional
        From the start of one period to the start of the next. By default it is `test_size`.
    gap : span, optional
        The time left out between the training rows and the period.
    horizon : span, optional
        The time that a label covers. Training rows whose label is not settled before the gap
        are left out too.
    window : span, optional
        How far back training reaches. By default it reaches the first row.

    Examples
    --------
    >>> import pandas as pd
    >>> days = pd.date_range("2021-01-01", "2024-12-31")
    >>> quarters = TimeSplit(days, n_splits=8, test_size="1Q", gap="7D")
    >>> train, test = next(quarters.split(days))
    >>> print(days[train].max().date(), days[test].min().date(), days[test].max().date())
    2022-12-24 2023-01-01 2023-03-31
    """

    def __init__(
        self,
        time: Any,
        n_splits: int = 5,
        *,
        test_size: "SpanLike | None" = None,
        step: "SpanLike | None" = None,
        gap: "SpanLike | None" = None,
        horizon: "SpanLike | None" = None,
        window: "SpanLike | None" = None,
    ) -> None:
        if not isinstance(n_splits, numbers.Integral) or n_splits < 1:
            raise SplitError(f"n_splits={n_splits!r} is not a count. Pass 1 or more.")
        self.time: Any = time
        self.n_splits: int = n_splits
        self.spans: SpanOptions = SpanOptions(
            test_size=test_size, step=step, gap=gap, horizon=horizon, window=window
        )

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """Give the positions of the training and evaluation rows, oldest period first."""
        return iter(forward_splits(time_values(time_of(X, self.time)), self.n_splits, self.spans))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def __repr__(self) -> str:
        time = repr(self.time) if isinstance(self.time, str) else f"<{len(self.time):,} times>"
        spans = "".join(f", {name}={value!r}" for name, value in self.spans.given().items())
        return f"TimeSplit({time}, n_splits={self.n_splits}{spans})"


def time_of(X: Any, time: Any) -> pd.Series:
    """Give the time of each row of X, from what a TimeSplit holds."""
    if isinstance(time, str):
        return per_row(X, time, "time")
    if X is None:
        return as_series(time)
    if (
        isinstance(time, pd.Series)
        and isinstance(X, pd.DataFrame | pd.Series)
        and len(X) < len(time)
        and time.index.is_unique
        and X.index.isin(time.index).all()
    ):
        return time.loc[X.index]
    if count_rows(X) != len(time):
        raise SplitError(
            f"TimeSplit holds {len(time):,} times, but X has {count_rows(X):,} rows. To "
            "split a subset of the rows, give TimeSplit the name of X's time column."
        )
    return per_row(X, time, "time")
