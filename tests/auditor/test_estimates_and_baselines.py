"""Estimates and every kind of baseline, against answers worked out separately."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from cvaudit import audit, nested_cv

MAE = "neg_mean_absolute_error"


def splits_of(model, X, y):
    return [(fold.train, fold.test) for fold in nested_cv(model, None, X, y).folds]


def baseline_scores(report):
    return [fold.baseline_score for fold in report.validations[-1].folds]


def scores_of_forecast(report, dates, y, forecast):
    errors = np.abs(np.asarray(y) - np.asarray(forecast))
    periods = [fold.test_period for fold in report.validations[-1].folds]
    return [-errors[(dates >= first) & (dates <= last)].mean() for first, last in periods]


def test_accuracy_gets_halved_clopper_pearson_with_hoeffding_beside_it(signal):
    estimate = audit(LogisticRegression(), *signal).estimate

    right, rows = estimate.value * 60, 60
    assert estimate.low == pytest.approx(stats.beta.ppf(0.025, right, rows - right + 1))
    assert estimate.high == pytest.approx(stats.beta.isf(0.025, right + 1, rows - right))
    [hoeffding] = [other for other in estimate.alternatives if other.method == "Hoeffding"]
    assert hoeffding.low == pytest.approx(estimate.value - np.sqrt(np.log(40) / (2 * 24)))
    assert (estimate.guaranteed, hoeffding.guaranteed) == (False, True)


def test_auc_and_its_gain_get_the_nadeau_bengio_interval(signal):
    report = audit(LogisticRegression(), *signal, scoring="roc_auc", baseline=GaussianNB())

    scores = np.array([fold.score for fold in report.validations[-1].folds])
    gains = scores - baseline_scores(report)
    factor = stats.t.isf(0.025, 4) * np.sqrt(1 / 5 + 1 / 4)
    assert report.estimate.low == pytest.approx(scores.mean() - factor * scores.std(ddof=1))
    assert report.baseline.difference.low == pytest.approx(
        gains.mean() - factor * gains.std(ddof=1)
    )


@pytest.mark.parametrize(
    ("model", "scoring", "dummy"),
    [
        (LogisticRegression(), "accuracy", DummyClassifier()),
        (LogisticRegression(), "neg_log_loss", DummyClassifier()),
        (LinearRegression(), "neg_mean_squared_error", DummyRegressor()),
        (LinearRegression(), MAE, DummyRegressor(strategy="median")),
    ],
)
def test_the_default_baseline_is_the_dummy_that_suits_the_metric(signal, model, scoring, dummy):
    X, y = signal
    if isinstance(model, LinearRegression):
        y = y + X["age"]

    report = audit(model, X, y, scoring=scoring)

    expected = cross_val_score(dummy, X, y, cv=splits_of(model, X, y), scoring=scoring)
    assert baseline_scores(report) == pytest.approx(expected)
    assert report.baseline.outcome == "better"


def test_an_estimator_as_baseline_is_refitted_on_the_same_splits(signal):
    report = audit(LogisticRegression(), *signal, baseline=GaussianNB())

    expected = cross_val_score(GaussianNB(), *signal, cv=splits_of(LogisticRegression(), *signal))
    assert baseline_scores(report) == pytest.approx(expected)
    assert "GaussianNB" in report.baseline.name
    assert report.baseline.outcome == "not shown"


@pytest.mark.parametrize("by_name", [True, False])
def test_a_column_as_baseline_is_scored_as_it_stands(signal, rng, by_name):
    X = signal[0]
    y = X["age"] + rng.normal(scale=0.3, size=120)

    report = audit(DummyRegressor(), X, y, scoring=MAE, baseline="age" if by_name else X["age"])

    assert report.baseline.estimate.value == pytest.approx(-(y - X["age"]).abs().mean())
    assert report.baseline.outcome == "worse"


@pytest.mark.parametrize(
    ("frequency", "season", "spans", "lag"),
    [
        ("D", None, {}, 1),
        ("D", None, {"gap": "3D"}, 4),
        ("D", None, {"gap": "3D", "horizon": "2D"}, 6),
        ("D", 7, {}, 7),
        ("D", 7, {"gap": "6D"}, 7),
        ("D", 7, {"gap": "7D"}, 14),
        ("MS", None, {"gap": "2M"}, 3),
        ("MS", 12, {}, 12),
        ("ME", 12, {"gap": "12M"}, 24),
    ],
)
def test_with_time_the_baseline_is_the_best_naive_forecast_that_the_gap_allows(
    rng, frequency, season, spans, lag
):
    dates = pd.date_range("2001-01-01", periods=240, freq=frequency)
    y = pd.Series(rng.normal(size=240).cumsum())
    if season:
        y += 30 * rng.permutation(season)[np.arange(240) % season]

    report = audit(DummyRegressor(), np.ones((240, 1)), y, time=dates, cv=3, scoring=MAE, **spans)

    expected = scores_of_forecast(report, dates, y, y.shift(lag))
    assert baseline_scores(report) == pytest.approx(expected)


@pytest.mark.parametrize(("weekly", "lag"), [(0, 3), (30, 7)])
def test_in_a_panel_each_entity_is_forecast_from_its_own_past(rng, weekly, lag):
    days = pd.date_range("2022-01-01", periods=84)
    X = pd.DataFrame({"shop": np.repeat(np.arange(4), 84), "date": np.tile(days, 4)})
    levels = rng.normal(size=(4, 84)).cumsum(axis=1) + 100 * np.arange(4)[:, None]
    y = pd.Series((levels + weekly * np.tile(rng.normal(size=(4, 7)), 12)).ravel())
    forecast = y.groupby(X["shop"]).shift(lag)
    mixed = rng.permutation(len(X))
    options = {"groups": "shop", "time": "date", "gap": "2D", "cv": 3, "scoring": MAE}

    report = audit(DummyRegressor(), X.iloc[mixed], y.iloc[mixed], **options)

    expected = scores_of_forecast(report, pd.DatetimeIndex(X["date"]), y, forecast)
    assert baseline_scores(report) == pytest.approx(expected)


def test_stratified_folds_of_groups_do_not_hide_how_the_class_mix_varies():
    rng, covered = np.random.default_rng(0), 0
    groups = np.repeat(np.arange(100), 4)
    for _ in range(20):
        y = (rng.random(100) < 0.75)[groups]
        estimate = nested_cv(DummyClassifier(), None, groups[:, None], y, groups=groups).estimate
        covered += estimate.low <= 0.75 <= estimate.high

    assert covered >= 18


@pytest.mark.parametrize("model", [DummyClassifier(), GaussianNB()], ids=["unbeaten", "beaten"])
def test_accuracy_on_uneven_classes_gets_advice_where_the_baseline_is_unbeaten(model):
    rng = np.random.default_rng(0)
    is_event = rng.random(400) < 0.2
    X, y = rng.normal(size=(400, 3)) + 1.2 * is_event[:, None], np.where(is_event, "ja", "nein")

    notes = " ".join(audit(model, X, y, measure=False).notes)

    assert ("scoring='roc_auc'" in notes) == isinstance(model, DummyClassifier)
    assert "pos_label='ja'" in notes
