"""Complexity, bias and variance, the learning curve and single hold-outs."""

from dataclasses import FrozenInstanceError

import numpy as np
import pytest
import statsmodels.api as sm
from joblib import parallel_config
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, validation_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC

import cvaudit

MSE = "neg_mean_squared_error"
REFITTERS = [cvaudit.bias_variance, cvaudit.learning_curve, cvaudit.holdout_spread]


def test_the_complexity_curve_is_scikit_learns_with_the_simplest_first(two_classes, folds):
    model, values = KNeighborsClassifier(), [25, 9, 3, 1]
    train, cv = validation_curve(
        model, *two_classes, param_name="n_neighbors", param_range=values, cv=folds
    )

    curve = cvaudit.complexity_curve(
        model, *two_classes, param_grid={"n_neighbors": sorted(values)}, cv=folds
    )

    assert [point.value for point in curve.points] == list(map(str, values))
    assert [point.train for point in curve.points] == pytest.approx(train.mean(axis=1))
    assert [point.cv for point in curve.points] == pytest.approx(cv.mean(axis=1))
    assert curve.chosen == cv.mean(axis=1).argmax()
    assert str(curve).splitlines()[-1].split()[:2] == ["1", "1.00"]
    with pytest.raises(FrozenInstanceError):
        curve.chosen = 0


def test_the_optimism_counts_the_rank_as_statsmodels_does(numbers, folds):
    X, y = numbers
    fits = [sm.OLS(y[train], sm.add_constant(X[train])).fit() for train, _ in folds.split(X)]

    curve = cvaudit.complexity_curve(LinearRegression(), X[:, [0, 1, 2, 3, 3]], y, cv=folds)

    [point] = curve.points
    assert point.optimism == pytest.approx(np.mean([2 * 5 * f.scale / f.nobs for f in fits]))
    assert -point.train == pytest.approx(np.mean([fit.ssr / fit.nobs for fit in fits]))


def test_a_cubic_on_20_points_trains_to_08_and_is_expected_to_reach_12_of_the_noise():
    rng, x = np.random.default_rng(0), np.tile(np.linspace(-1, 1, 20), 300)
    y = x**3 - x + rng.normal(size=len(x))
    tables = np.arange(len(x)).reshape(-1, 20)
    # Each split trains on one table, and meets new labels at the same points in the next.
    splits = list(zip(tables, np.roll(tables, 1, axis=0), strict=True))

    [point] = cvaudit.complexity_curve(
        LinearRegression(), np.vander(x, 4)[:, :3], y, cv=splits
    ).points

    assert -point.train == pytest.approx(0.8, abs=0.05)
    assert -point.cv == pytest.approx(1.2, abs=0.07)
    assert -point.train + point.optimism == pytest.approx(1.2, abs=0.075)


@pytest.mark.parametrize(
    "model", [Ridge(), make_pipeline(SelectKBest(f_regression, k=2), LinearRegression())]
)
def test_no_optimism_is_claimed_where_the_formula_fails(model, numbers):
    assert {point.optimism for point in cvaudit.complexity_curve(model, *numbers).points} == {None}


def test_the_variance_of_a_mean_is_that_of_the_labels_over_n(numbers):
    X, y = numbers

    [point] = cvaudit.bias_variance(DummyRegressor(), X, y, n_resamples=100).points

    assert point.variance == pytest.approx(y.var() / 96, rel=0.2)
    assert point.bias_and_noise == pytest.approx(y.var(), rel=0.05)


def test_bias_falls_and_variance_rises_with_the_degree():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(60, 1))
    y = np.sin(3 * X[:, 0]) + rng.normal(scale=0.3, size=60)
    model = make_pipeline(PolynomialFeatures(), LinearRegression())

    line, cubic, wild = cvaudit.bias_variance(
        model, X, y, param_grid={"polynomialfeatures__degree": [9, 1, 3]}
    ).points

    assert line.bias_and_noise > 1.5 * cubic.bias_and_noise
    assert wild.variance > 3 * cubic.variance


@pytest.mark.parametrize(
    ("model", "label", "metric"),
    [(SVC(), "error rate", "error_rate"), (LogisticRegression(), "Brier score", "neg_brier_score")],
)
def test_a_classifiers_parts_add_up_to_about_its_held_out_loss(model, label, metric, three_classes):
    loss = abs(cvaudit.audit(model, *three_classes).scorecard[metric].estimate.value)

    parts = cvaudit.bias_variance(model, *three_classes, n_resamples=4)

    assert parts.metric.label == label
    assert loss < parts.points[parts.chosen].total < 1.3 * loss


def test_the_learning_curve_ends_at_the_nested_estimate(numbers):
    grid = {"alpha": [0.1, 10, 100]}

    curve = cvaudit.learning_curve(Ridge(), *numbers, param_grid=grid)

    assert [point.rows for point in curve.points] == [12, 24, 48, 72, 96]
    assert curve.points[-1].cv == pytest.approx(
        cvaudit.nested_cv(Ridge(), grid, *numbers).estimate.value
    )
    assert "n(k-1)/k = 96 rows, not on all 120" in str(curve)


def test_the_learning_curve_of_least_squares_follows_theory():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 19))
    y = X.sum(axis=1) + rng.normal(size=400)
    noise = sm.OLS(y, sm.add_constant(X)).fit().scale

    curve = cvaudit.learning_curve(LinearRegression(), X, y, scoring=MSE, repeats=4)

    for point in curve.points[1:]:
        assert -point.train == pytest.approx(noise * (1 - 20 / point.rows), rel=0.1)
        assert -point.cv == pytest.approx(noise * (1 + 20 / (point.rows - 21)), rel=0.1)
    assert curve.gain.value > 0


def test_sizes_too_small_to_fit_are_left_out_and_said_to_be(two_classes):
    curve = cvaudit.learning_curve(KNeighborsClassifier(30), *two_classes)

    assert curve.points[0].rows >= 30
    assert "At 1 smaller size it could not be scored" in curve.statement


def test_hold_outs_of_a_fixed_model_vary_as_a_sample_of_its_losses(numbers):
    X, y = numbers
    zero = DummyRegressor(strategy="constant", constant=0)

    spread = cvaudit.holdout_spread(zero, X, y, scoring=MSE, cv=2, n_splits=200)

    assert spread.test_rows == 60
    assert spread.standard_deviation == pytest.approx(np.std(y**2) * np.sqrt(0.5 / 60), rel=0.15)


@pytest.mark.parametrize("diagnostic", REFITTERS)
def test_refits_take_whole_groups_and_never_score_one_they_saw(diagnostic, witness):
    model, met = witness
    rows = np.arange(120)

    diagnostic(model, rows[:, None], np.sin(rows), groups=rows // 4)

    assert len(met) > 20
    for train, test in met:
        assert not np.isin(test // 4, train // 4).any()
        assert not np.ptp(np.bincount(train, minlength=120).reshape(-1, 4), axis=1).any()


@pytest.mark.parametrize("diagnostic", REFITTERS)
def test_refits_train_only_on_the_past_and_keep_the_gap(diagnostic, witness):
    model, met = witness
    time = np.random.default_rng(0).permutation(120)

    diagnostic(model, np.arange(120)[:, None], np.sin(time), time=time, gap=3)

    assert len(met) > 20
    assert all(time[train].max() + 3 < time[test].min() for train, test in met)


def test_workers_change_nothing(numbers):
    with parallel_config("threading"):
        shared = cvaudit.bias_variance(Ridge(), *numbers, n_resamples=3, n_jobs=2)

    assert shared == cvaudit.bias_variance(Ridge(), *numbers, n_resamples=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": np.arange(120)}, "Did you mean 'groups'"),
        ({"n_splits": 1}, "n_splits must be a whole number"),
        ({"groups": np.arange(120) % 10, "cv": KFold(3)}, "one group on both sides"),
    ],
)
def test_bad_options_are_refused(options, message, numbers):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.holdout_spread(Ridge(), *numbers, **options)


@pytest.mark.parametrize(
    ("diagnostic", "model"),
    [
        (cvaudit.complexity_curve, LinearRegression()),
        (cvaudit.bias_variance, LinearRegression()),
        (cvaudit.cross_check, BaggingRegressor(Ridge(), 20, random_state=0)),
    ],
)
def test_splits_of_one_row_need_no_r2_unless_it_is_asked_for(diagnostic, model, numbers):
    X, y, cv = numbers[0][:12], numbers[1][:12], LeaveOneOut()

    assert diagnostic(model, X, y, cv=cv) == diagnostic(model, X, y, cv=cv, scoring=MSE)
    with pytest.raises(cvaudit.SplitError, match="R² is undefined"):
        diagnostic(model, X, y, cv=cv, scoring="r2")


def test_a_fall_in_a_loss_is_worded_as_an_improvement(numbers):
    curve = cvaudit.learning_curve(Ridge(30), *numbers, scoring=MSE)

    assert curve.gain.value > 0
    assert f"improved MSE by {curve.gain.spoken()[0]} " in curve.statement
