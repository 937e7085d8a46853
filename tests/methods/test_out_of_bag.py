"""The out-of-bag and .632+ estimates against a plain loop and known errors."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import cvaudit


def test_the_estimates_are_those_of_a_plain_loop(rows):
    (X, y), rng = rows, np.random.default_rng(5)
    errors = np.full((40, 24), np.nan)
    for resample in errors:
        drawn = rng.integers(24, size=24)
        resample[:] = (LinearRegression().fit(X[drawn], y[drawn]).predict(X) - y) ** 2
        resample[drawn] = np.nan
    fitted = LinearRegression().fit(X, y).predict(X)
    train, out_of_bag = np.mean((fitted - y) ** 2), np.nanmean(errors, axis=0).mean()
    no_information = np.mean(np.subtract.outer(fitted, y) ** 2)
    weight = 0.632 / (1 - 0.368 * (out_of_bag - train) / (no_information - train))

    result = cvaudit.bootstrap_error(LinearRegression(), X, y, n_resamples=40, random_state=5)
    assert -result.train == pytest.approx(train)
    assert -result.out_of_bag.value == pytest.approx(out_of_bag)
    assert -result.no_information == pytest.approx(no_information)
    assert -result.estimate.value == pytest.approx((1 - weight) * train + weight * out_of_bag)
    assert "By the .632+ bootstrap: MSE is" in str(result)


def test_a_model_that_memorises_noise_is_found_to_be_at_chance():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 4)), rng.choice(["no", "yes"], size=400)
    result = cvaudit.bootstrap_error(KNeighborsClassifier(1), X, y, n_resamples=25)
    assert result.train == 1
    assert result.estimate.value == pytest.approx(0.5, abs=0.06)
    assert result.estimate.low < 0.5 < result.estimate.high


def test_whole_groups_are_drawn():
    rng, groups = np.random.default_rng(0), np.arange(60).repeat(4)
    X, y = rng.normal(size=(60, 4))[groups], rng.integers(2, size=60)[groups]
    model = KNeighborsClassifier(1)
    by_group = cvaudit.bootstrap_error(model, X, y, groups=groups, n_resamples=15).estimate
    assert by_group.low < 0.5 < by_group.high
    assert cvaudit.bootstrap_error(model, X, y, n_resamples=15).estimate.low > 0.85


def test_many_distinct_labels_are_paired_by_sampling():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 1))
    y = X[:, 0] + rng.normal(size=6000)
    result = cvaudit.bootstrap_error(LinearRegression(), X, y, n_resamples=5)
    expected = y.var() + LinearRegression().fit(X, y).predict(X).var()
    assert -result.no_information == pytest.approx(expected, rel=0.005)


def test_resamples_of_a_single_class_are_drawn_again(rows):
    result = cvaudit.bootstrap_error(
        GaussianNB(), rows[0], np.arange(24) < 2, scoring="neg_brier_score", n_resamples=30
    )
    assert -1 <= result.estimate.low < result.estimate.value < result.estimate.high <= 0


def test_a_model_that_splits_its_own_rows_is_warned_of(rows):
    with pytest.warns(cvaudit.CvauditWarning, match="RidgeCV splits its training rows"):
        cvaudit.bootstrap_error(RidgeCV(), *rows, n_resamples=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "r2"}, "each row on its own"),
        ({"time": np.arange(24)}, "forward splits"),
        ({"n_resamples": 0}, "2 or more"),
        ({"n_resamples": 10**9}, "limit of 1,000,000"),
    ],
)
def test_unusable_options_are_refused(rows, options, message):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.bootstrap_error(LinearRegression(), *rows, **options)
