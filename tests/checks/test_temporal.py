import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from cvaudit import NotApplicable
from cvaudit_checks.temporal import cvaudit_check as check

DAYS = pd.date_range("2021-01-01", periods=300)


@pytest.fixture
def series(noise, rng):
    """A random walk whose rows come in no order."""
    rows = rng.permutation(300)
    return noise(300).assign(date=DAYS[rows], step=rows), rng.normal(size=300).cumsum()[rows]


@pytest.mark.parametrize("time", ["date", "step"])
def test_training_on_the_declared_future_is_an_error(time, evidence_of, forward, series):
    X, y = series
    [finding] = check(evidence_of(X, y, time=time))

    assert (finding.kind, finding.severity, finding.voids_guarantee) == ("temporal", "error", True)
    assert finding.columns == (time,)
    assert check(evidence_of(X, y, time=time, cv=forward(X[time]))) == []


def test_it_is_a_warning_when_the_target_does_not_drift(evidence_of, series):
    X, _ = series
    [finding] = check(evidence_of(X, X.x0, time="date"))

    assert (finding.severity, finding.voids_guarantee) == ("warning", True)


def test_one_timestamp_on_both_sides_is_flagged(evidence_of, forward, noise):
    X = noise(20).assign(date=DAYS[:4].repeat(5))
    [finding] = check(evidence_of(X, X.x0, time="date", cv=TimeSeriesSplit(2)))

    assert "same timestamp for 3 of 12 evaluation rows" in finding.message
    assert check(evidence_of(X, X.x0, time="date", cv=forward(X.date))) == []


def test_a_gap_one_day_short_is_an_error_even_without_drift(evidence_of, forward, series):
    X, _ = series
    options = {"time": "date", "gap": np.timedelta64(7, "D")}
    [finding] = check(evidence_of(X, X.x0, cv=forward(X.date, skip=6), **options))

    assert finding.severity == "error"
    assert "gap or the label horizon for 3 of 225" in finding.message
    assert check(evidence_of(X, X.x0, cv=forward(X.date, skip=7), **options)) == []


def test_an_undeclared_date_that_the_target_follows_is_named(evidence_of, forward, series):
    X, y = series
    X.loc[:9, "date"] = pd.NaT
    [finding] = check(evidence_of(X, y))

    assert (finding.severity, finding.columns) == ("warning", ("date",))
    assert "time='date'" in finding.fix
    assert check(evidence_of(X, y, cv=forward(X.step))) == []
    assert check(evidence_of(X, X.x0)) == []


@pytest.mark.parametrize(
    ("name", "severity"),
    [("birthdate", "info"), ("DOB", "info"), ("dateBorn", "info"), ("adobe_sale", "warning")],
)
def test_a_date_of_birth_is_only_noted(name, severity, evidence_of, series):
    X, y = series
    [finding] = check(evidence_of(X.rename(columns={"date": name}), y))

    assert finding.severity == severity


@pytest.mark.parametrize(("cv", "advice"), [(None, "nothing needs"), (KFold(5), "shuffle the")])
def test_ordered_rows_get_advice_that_fits_the_split(cv, advice, evidence_of, noise):
    [finding] = check(evidence_of(noise(100), np.arange(100.0), cv=cv))

    assert (finding.severity, finding.voids_guarantee) == ("info", False)
    assert advice in finding.fix


def test_order_that_the_declared_groups_explain_is_not_reported(evidence_of, grouped, rng):
    patient = np.repeat(np.arange(60), 5)
    X = pd.DataFrame({"patient": patient, "enrolled": DAYS[patient]})
    y = rng.normal(size=60)[patient]

    assert check(evidence_of(X, y, groups="patient", cv=grouped(patient))) == []


def test_without_any_sign_of_time_nothing_is_judged(evidence_of, noise):
    X = noise(100)

    with pytest.raises(NotApplicable, match="No time is declared"):
        check(evidence_of(X, X.x0))


def test_an_unread_date_is_never_a_pass(evidence_of, series):
    X, _ = series

    with pytest.raises(NotApplicable, match=r"'sold' \(day and month are ambiguous\)"):
        check(evidence_of(X, X.x0, unread_dates=(("sold", "day and month are ambiguous"),)))


@pytest.mark.parametrize("as_classes", [False, True])
def test_series_that_share_their_dates_are_each_judged(as_classes, evidence_of, noise, rng):
    shop = np.tile(np.arange(10), 300)
    X = noise(3000).assign(date=DAYS.repeat(10), shop=pd.Series(shop).map("shop {}".format))
    walks = rng.normal(size=(300, 10)).cumsum(axis=0)
    drifting, steady = (walks - walks.mean(axis=0)).ravel(), rng.normal(size=3000)
    if as_classes:
        drifting, steady = drifting > 0, steady > 0
    else:
        drifting, steady = drifting + 30 * shop, steady + 30 * shop
    by_shop = list(GroupKFold(5).split(X, groups=shop))

    def warnings(y, **splits):
        return [f.columns for f in check(evidence_of(X, y, **splits)) if f.severity != "info"]

    assert warnings(drifting) == [("date",)]
    assert warnings(steady) == []
    assert warnings(drifting, cv=by_shop) == []
