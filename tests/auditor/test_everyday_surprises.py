import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import cvaudit

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 3)), columns=list("abc"))
NOISE = pd.Series(RNG.normal(size=400))
DAYS = pd.date_range("2022-01-01", periods=400)


class Plain:
    def __init__(self):
        self.model = Ridge()

    def fit(self, X, y):
        self.model.fit(X, y)
        return self

    def predict(self, X):
        return self.model.predict(X)


def problems(report):
    return [(each.kind, *each.columns) for each in report.findings if each.severity != "info"]


def test_a_plain_class_that_comes_fitted_is_flagged():
    assert problems(cvaudit.audit(Plain().fit(X, NOISE), X, NOISE)) == [("overlap",)]
    assert problems(cvaudit.audit(Plain(), X, NOISE)) == []


def test_a_model_whose_fit_is_kept_is_not_said_to_be_refitted():
    def says_refitted(model):
        return any("Fresh copies" in note for note in cvaudit.audit(model, X, NOISE).notes)

    assert says_refitted(Ridge().fit(X, NOISE))
    selector = SelectFromModel(Ridge().fit(X, NOISE), prefit=True)
    assert not says_refitted(make_pipeline(selector, Ridge()))


def test_a_function_that_calls_a_fitted_model_is_flagged():
    def audited(function):
        return cvaudit.audit(make_pipeline(FunctionTransformer(function), Ridge()), X, NOISE)

    earlier, scale = Ridge().fit(X, NOISE), 2

    assert problems(audited(lambda X: earlier.predict(X)[:, None])) == [("overlap",)]
    assert problems(audited(lambda X: X * scale)) == []


@pytest.mark.parametrize(
    ("name", "values", "is_time"),
    [
        ("d", DAYS.strftime("%Y%m%d").astype(int), True),
        ("timestamp", 1_640_000_000 + 86_400 * np.arange(400), True),
        ("created_at", 1_640_000_000_000 + 86_400_000 * np.arange(400), True),
        ("candidate_votes", 1_640_000_000 + 86_400 * np.arange(400), False),
    ],
)
def test_dates_held_as_numbers_are_seen(name, values, is_time):
    report = cvaudit.audit(DummyRegressor(), X.assign(**{name: values}), NOISE.cumsum())

    assert (("temporal", name) in problems(report)) == is_time


@pytest.mark.parametrize(
    ("quantile", "scoring"),
    [
        (0.9, make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False)),
        (0.15, "neg_mean_absolute_percentage_error"),
    ],
)
def test_a_constant_that_suits_the_metric_does_not_beat_the_baseline(quantile, scoring):
    constant = DummyRegressor(strategy="quantile", quantile=quantile)

    assert cvaudit.audit(constant, X, np.exp(NOISE), scoring=scoring).baseline.outcome != "better"


def test_the_naive_forecast_keeps_to_the_gap_of_the_users_splitter():
    walk, splitter = NOISE.cumsum() + np.arange(400), TimeSeriesSplit(3, gap=10)

    report = cvaudit.audit(
        Ridge(), X, walk, time=DAYS, cv=splitter, scoring="neg_mean_absolute_error"
    )

    errors = walk.diff(11).abs()
    expected = np.mean([errors[test].mean() for _, test in splitter.split(X)])
    assert report.baseline.estimate.value == pytest.approx(-expected)


def test_an_undeclared_entity_is_forecast_from_its_own_past():
    panel = X.assign(firm=np.repeat(np.arange(40), 10), year=np.tile(np.arange(10), 40))
    y = np.random.default_rng(1).normal(scale=2, size=40)[panel.firm] + NOISE

    found = cvaudit.audit(Ridge(), panel, y, time="year").baseline
    declared = cvaudit.audit(Ridge(), panel, y, time="year", groups="firm").baseline

    assert "each firm" in found.name
    assert found.estimate.value == declared.estimate.value


def test_a_metric_of_the_users_own_gets_the_target_with_its_index():
    scorer = make_scorer(lambda y, guess: -((y - guess).abs() * X.a.abs().loc[y.index]).mean())

    result = cvaudit.nested_cv(Ridge(), None, X, NOISE, scoring=scorer, outer=None)

    splits = [(fold.train, fold.test) for fold in result.folds]
    expected = cross_val_score(Ridge(), X, NOISE, scoring=scorer, cv=splits)
    assert [fold.score for fold in result.folds] == pytest.approx(expected)


def test_a_scorer_that_fails_is_blamed_instead_of_the_model():
    def profit(y, guess):
        raise KeyError("price")

    with pytest.raises(cvaudit.FitError, match="The scorer profit raised KeyError"):
        cvaudit.audit(Ridge(), X, NOISE, scoring=make_scorer(profit))


def test_an_estimator_that_hides_its_arguments_is_told_how_to_store_them():
    class Hiding(Plain, BaseEstimator):
        def __init__(self, alpha=1):
            self.model = Ridge(alpha)

    with pytest.raises(cvaudit.InputError, match="must store each argument"):
        cvaudit.audit(Hiding(), X, NOISE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["a", "b"]}, "takes one column name"),
        ({"time": np.arange(400) // 40, "test_size": 0.2}, "not a share of the rows"),
    ],
)
def test_a_habit_from_elsewhere_gets_its_own_message(options, message):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.audit(Ridge(), X, NOISE, **options)


def test_a_scorecard_range_of_no_width_is_explained():
    def statement(y):
        return cvaudit.audit(GaussianNB(), X[["a"]] + 50 * (X[["a"]] > 0), y).scorecard.statement

    assert "no width" in statement(X.a > 0)
    assert "no width" not in statement(NOISE > 0)
