import numpy as np
import pandas as pd
import pytest

from cvaudit import NotApplicable
from cvaudit_checks.look_ahead import cvaudit_check as check

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# Each window, and how many rows ahead it sees.
WINDOWS = {
    "centred": (lambda y: y.rolling(7, center=True, min_periods=1).mean(), 3),
    "long and centred": (lambda y: y.rolling(61, center=True).mean(), 30),
    "trailing": (lambda y: y.rolling(40).mean(), 0),
    "exponential": (lambda y: y.ewm(span=10).mean(), 0),
    "change": (lambda y: y.diff(), 0),
    "lead": (lambda y: y.shift(-2), 2),
    "median": (lambda y: y.rolling(5, center=True).median(), 2),
    "maximum": (lambda y: y.rolling(7).max(), 0),
}


@pytest.fixture
def series(rng):
    day = np.arange(500)
    sales = 5 * (day % 7 > 4) + 0.3 * rng.normal(size=500).cumsum() + rng.normal(size=500)
    return pd.DataFrame({"day": day, "noise": rng.normal(size=500), "y": sales})


@pytest.fixture
def findings_in(evidence_of):
    def run(table, **facts):
        table = (
            table.round(dict.fromkeys(table.select_dtypes(float), 6))
            .sample(frac=1, random_state=0)
            .reset_index(drop=True)
        )
        return check(evidence_of(table.drop(columns="y"), table.y, **facts))

    return run


@pytest.mark.parametrize("name", WINDOWS)
def test_a_window_over_the_current_or_later_targets_is_flagged(name, series, findings_in):
    window, reach = WINDOWS[name]

    [finding] = findings_in(series.assign(made=window(series.y)), time="day")

    assert (finding.kind, finding.severity, finding.columns) == ("temporal", "warning", ("made",))
    assert (f"up to {reach} later" if reach else "row's own target") in finding.message


@pytest.mark.parametrize("name", WINDOWS)
def test_the_same_window_shifted_into_the_past_is_sound(name, series, findings_in):
    window, reach = WINDOWS[name]

    assert findings_in(series.assign(made=window(series.y).shift(reach + 1)), time="day") == []


@pytest.mark.parametrize("groups", ["shop", None])
def test_windows_are_followed_within_each_entity(groups, series, findings_in):
    panel = series.assign(shop=series.day // 10, day=series.day % 10)
    made = panel.groupby("shop").y.transform(lambda y: y.rolling(3, min_periods=1).mean())
    lagged = made.groupby(panel.shop).shift()

    [finding] = findings_in(panel.assign(made=made, lagged=lagged), time="day", groups=groups)

    assert finding.columns == ("made",)


def test_a_date_column_stands_in_for_declared_time(series, findings_in):
    dated = series.assign(day=pd.to_datetime(series.day, unit="D"), made=series.y.shift(-1))

    assert [finding.columns for finding in findings_in(dated)] == [("made",)]


def test_a_strong_cause_of_the_target_is_not_taken_for_its_copy(series, findings_in, rng):
    caused = series.assign(y=series.noise + 0.05 * rng.normal(size=500))

    assert findings_in(caused, time="day") == []


def test_a_price_is_not_blamed_for_the_return_that_follows_it(series, findings_in):
    prices = series.assign(price=series.y, y=series.y.shift(-1) - series.y).dropna()

    assert findings_in(prices, time="day") == []


def test_without_time_nothing_is_claimed(series, findings_in):
    with pytest.raises(NotApplicable, match="No time"):
        findings_in(series)
