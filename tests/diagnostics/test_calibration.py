"""Calibration, against statsmodels and against probabilities that are known to be right."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import cvaudit


class Oracle(ClassifierMixin, BaseEstimator):
    """Reads the true log-odds from the first column, and distorts them."""

    def __init__(self, times=1.0, plus=0.0):
        self.times, self.plus = times, plus

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return expit((self.times * X[:, :1] + self.plus) * [-1, 1])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def known_odds(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 1))
    return X, (rng.uniform(size=rows) < expit(X[:, 0])).astype(int)


def test_the_pooled_figures_match_statsmodels_and_scikit_learn(two_classes, folds):
    X, y = two_classes
    stated = cross_val_predict(LogisticRegression(), X, y, cv=folds, method="predict_proba")[:, 1]
    fit = sm.Logit(y, sm.add_constant(logit(stated))).fit(disp=0, cov_type="HC0")

    calibration = cvaudit.audit(LogisticRegression(), X, y, cv=folds).scorecard.calibration

    brier, ratio, slope = calibration.measures
    assert (brier.pooled, ratio.pooled, slope.pooled) == (False, True, True)
    assert ratio.estimate.value == pytest.approx(y.sum() / stated.sum())
    assert slope.estimate.value == pytest.approx(fit.params[1], rel=1e-5)
    # Cross-validated rows count half.
    assert slope.estimate.standard_error == pytest.approx(fit.bse[1] * np.sqrt(2), rel=0.01)
    observed, predicted = calibration_curve(y, stated, n_bins=10, strategy="quantile")
    assert [each.observed for each in calibration.bins] == pytest.approx(observed)
    assert [each.predicted for each in calibration.bins] == pytest.approx(predicted)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Oracle(), "not shown to be off"),
        (Oracle(times=2), "too extreme"),
        (Oracle(times=0.5), "too timid"),
        (Oracle(plus=1), "too high on average"),
        (Oracle(plus=-1), "too low on average"),
    ],
)
def test_a_known_distortion_is_named(model, words):
    scorecard = cvaudit.audit(model, *known_odds(2000)).scorecard

    slope = scorecard["calibration_slope"].estimate
    assert slope.low < 1 / model.times < slope.high
    assert words in scorecard.calibration.statement


def test_copies_within_a_group_do_not_narrow_the_range():
    X, y = known_odds(100)
    copies = np.arange(100).repeat(5)

    plain = cvaudit.audit(Oracle(), X, y).scorecard["observed_over_expected"].estimate
    report = cvaudit.audit(Oracle(), X[copies], y[copies], groups=copies)

    grouped = report.scorecard["observed_over_expected"].estimate
    assert grouped.standard_error == pytest.approx(plain.standard_error)


def test_a_weight_of_two_counts_as_the_row_twice():
    X, y = known_odds(300)
    times = 1 + (X[:, 0] > 0) * y

    weighted = cvaudit.audit(Oracle(), X, y, sample_weight=times).scorecard
    repeated = cvaudit.audit(Oracle(), X.repeat(times, axis=0), y.repeat(times)).scorecard

    for name in ["observed_over_expected", "calibration_slope"]:
        assert weighted[name].estimate.value == pytest.approx(repeated[name].estimate.value)


def test_several_classes_are_judged_by_the_likeliest(three_classes, folds):
    X, y = three_classes
    stated = cross_val_predict(LogisticRegression(), X, y, cv=folds, method="predict_proba")

    scorecard = cvaudit.audit(LogisticRegression(), X, y, cv=folds).scorecard

    ratio = (stated.argmax(axis=1) == y).sum() / stated.max(axis=1).sum()
    brier = ((stated - np.eye(3)[y]) ** 2).sum(axis=1).mean()
    assert scorecard["observed_over_expected"].estimate.value == pytest.approx(ratio)
    assert scorecard["neg_brier_score"].estimate.value == pytest.approx(-brier)


@pytest.mark.parametrize(
    ("model", "reason"),
    [(DecisionTreeClassifier(), "exactly 0 or 1"), (DummyClassifier(), "the same probability")],
)
def test_a_slope_that_means_nothing_is_withheld(model, reason, two_classes):
    scorecard = cvaudit.audit(model, *two_classes).scorecard

    assert reason in scorecard["calibration_slope"].reason
    assert sum(each.rows for each in scorecard.calibration.bins) == 200


def test_rows_left_out_of_the_slope_are_counted(two_classes, folds):
    model = KNeighborsClassifier(9)
    stated = cross_val_predict(model, *two_classes, cv=folds, method="predict_proba")[:, 1]

    calibration = cvaudit.audit(model, *two_classes, cv=folds).scorecard.calibration

    assert f"leaves out {np.isin(stated, [0, 1]).sum()} probabilit" in calibration.statement
    assert f"{(stated == 1 - two_classes[1]).sum()} proved wrong" in calibration.statement
