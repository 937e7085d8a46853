import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score

from cvaudit import InputError, SplitError, TimeSplit, nested_cv

DAYS = pd.date_range("2020-01-01", "2023-12-31")


def periods(time, **options):
    time = pd.Index(time)
    return [(time[train], time[test]) for train, test in TimeSplit(time, **options).split(time)]


def test_by_default_it_is_time_series_split_over_the_distinct_timestamps():
    time = np.random.default_rng(0).permutation(np.repeat(np.arange(23), 3))

    ours = TimeSplit(time, 4).split(time)

    for (train, test), (past, period) in zip(
        ours, TimeSeriesSplit(4).split(range(23)), strict=True
    ):
        assert train.tolist() == np.flatnonzero(np.isin(time, past)).tolist()
        assert test.tolist() == np.flatnonzero(np.isin(time, period)).tolist()


@pytest.mark.parametrize("size", ["1Q", "3M", "3 months", "quarter", pd.DateOffset(months=3)])
@pytest.mark.parametrize("frequency", ["D", "6h", "MS", "ME", "BME"])
def test_the_last_eight_quarters_are_calendar_quarters(size, frequency):
    time = pd.date_range("2020-01-01", "2023-11-30 23:59", freq=frequency)

    splits = periods(time, n_splits=8, test_size=size)

    quarters = time.to_period("Q-NOV")
    assert [test.tolist() for _, test in splits] == [
        time[quarters == quarter].tolist() for quarter in quarters.unique()[-8:]
    ]


@pytest.mark.parametrize(
    "week", ["7D", "1W", "168h", datetime.timedelta(7), np.timedelta64(7, "D")]
)
def test_size_step_gap_horizon_and_window_count_in_time(week):
    options = {"test_size": week, "step": "14D", "gap": "2D", "horizon": "3D", "window": "30D"}

    (_, earlier), (train, test) = periods(DAYS, n_splits=2, **options)

    assert test.tolist() == DAYS[-7:].tolist()
    assert earlier.tolist() == DAYS[-21:-14].tolist()
    assert train.tolist() == DAYS[-42:-12].tolist()


@pytest.mark.parametrize("frequency", ["MS", "ME", "BME"])
def test_a_gap_of_one_month_skips_one_monthly_row(frequency):
    time = pd.date_range("2020-01-01", periods=40, freq=frequency)

    for train, test in periods(time, n_splits=24, test_size="1M", gap="1M", window="1Y"):
        assert len(test) == 1
        assert train.tolist() == time[time < test[0]][-13:-1].tolist()


@pytest.mark.parametrize("unit", [1, 0.1, 10**15])
def test_numeric_time_takes_numbers_without_rounding_slips(unit):
    time = np.arange(60) * unit

    ours = TimeSplit(time, 9, test_size=3 * unit, gap=2 * unit, window=7 * unit).split(time)

    theirs = TimeSeriesSplit(9, test_size=3, gap=2, max_train_size=7).split(time)
    assert [[rows.tolist() for rows in split] for split in ours] == [
        [rows.tolist() for rows in split] for split in theirs
    ]


def test_periods_without_rows_are_skipped():
    weekdays = pd.bdate_range("2024-01-01", "2024-01-31")

    assert [test[0] for _, test in periods(weekdays, n_splits=7, test_size="1D")] == list(
        weekdays[-7:]
    )


@pytest.mark.parametrize(
    "spelled",
    [
        DAYS.strftime("%Y-%m-%d").tolist(),
        DAYS.strftime("%d/%m/%Y").tolist(),
        DAYS.strftime("%Y%m%d").astype(int),
        DAYS.date,
        DAYS.to_period("D"),
        DAYS.tz_localize("Europe/Berlin"),
        pd.Series(DAYS).astype("category"),
        pl.Series(DAYS.to_numpy()).dt.date(),
    ],
)
def test_every_way_of_holding_dates_gives_the_same_splits(spelled):
    def splits(time):
        return [test.tolist() for _, test in TimeSplit(time, 50, test_size="7D").split(DAYS)]

    assert splits(spelled) == splits(DAYS)


@pytest.mark.parametrize("by_name", [True, False])
def test_it_serves_both_loops_of_scikit_learns_own_nesting(by_name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": rng.permutation(90), "x": rng.normal(size=90)})
    splitter = TimeSplit("t" if by_name else X.t, 3)

    def nested(X, cv):
        return cross_val_score(GridSearchCV(Ridge(), {"alpha": [1, 99]}, cv=cv), X, X.x, cv=cv)

    assert nested(X, splitter) == pytest.approx(nested(X.sort_values("t"), TimeSeriesSplit(3)))


@pytest.mark.parametrize(
    ("time", "options", "message"),
    [
        (DAYS, {"gap": 2}, "give a count and a unit"),
        (DAYS, {"gap": "3m"}, "not a span"),
        (DAYS, {"gap": pd.DateOffset(month=3)}, "not a span"),
        (DAYS, {"gap": np.timedelta64(1, "M")}, "not a span"),
        (DAYS, {"gap": np.timedelta64("NaT", "D")}, "not a span"),
        (DAYS, {"test_size": "0D"}, "not a positive span"),
        (np.arange(50), {"gap": "2D"}, "Time is in numbers"),
        (np.arange(50), {"gap": -1}, "not a positive span"),
        (DAYS, {"test_size": "1Y"}, "only 3 would have both"),
        (np.zeros(50), {}, "from 1 timestamp"),
    ],
)
def test_an_impossible_split_says_why(time, options, message):
    with pytest.raises(SplitError, match=message):
        periods(time, **options)


def test_text_that_is_not_dates_is_not_sorted_as_text():
    with pytest.raises(InputError, match="neither dates nor numbers"):
        periods(["spring", "summer", "autumn"])


def test_a_step_finds_the_times_of_a_subset_by_their_index_or_not_at_all():
    rng = np.random.default_rng(0)
    time = pd.Series(np.arange(120))
    X = pd.DataFrame(rng.normal(size=(120, 8))).sample(80, random_state=0)
    y = X[0] + rng.normal(size=80)

    def score(time):
        model = RidgeCV(np.logspace(-1, 2, 8), cv=TimeSplit(time, 2))
        return nested_cv(model, None, X, y).estimate.value

    assert score(time) == score(time[X.index].to_numpy())
    with pytest.raises(SplitError, match="holds 120 times, but X has 80 rows"):
        score(time.to_numpy())
