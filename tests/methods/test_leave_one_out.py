"""What `leave_one_out` scores, says and refuses."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import cvaudit

MSE = "neg_mean_squared_error"


def negated_error(model, X, y):
    return -np.abs(model.predict(X) - y).mean()


@pytest.mark.parametrize("scoring", ["neg_mean_absolute_error", negated_error])
def test_a_score_of_single_rows_is_scikit_learns(rows, scoring):
    expected = cross_val_score(Ridge(), *rows, cv=LeaveOneOut(), scoring=scoring).mean()
    estimate = cvaudit.leave_one_out(Ridge(), *rows, scoring=scoring)
    assert estimate.value == pytest.approx(expected)
    assert "pooled" not in str(estimate).lower()
    assert ("one row at a time" in str(estimate)) == callable(scoring)


def test_a_classifier_gets_its_accuracy(classes):
    expected = cross_val_score(GaussianNB(), *classes, cv=LeaveOneOut()).mean()
    estimate = cvaudit.leave_one_out(GaussianNB(), *classes)
    assert estimate.value == pytest.approx(expected)
    assert estimate.low < expected < estimate.high <= 1
    assert not estimate.guaranteed


def test_r2_is_pooled_and_says_so(rows):
    X, y = rows
    expected = r2_score(y, cross_val_predict(LinearRegression(), X, y, cv=LeaveOneOut()))
    estimate = cvaudit.leave_one_out(LinearRegression(), X, y)
    assert estimate.value == pytest.approx(expected)
    assert str(estimate).startswith("Pooled R²")
    assert estimate.low < expected < estimate.high


def test_auc_is_pooled_and_warns_of_its_bias(classes):
    X, y = classes
    chances = cross_val_predict(GaussianNB(), X, y, cv=LeaveOneOut(), method="predict_proba")
    estimate = cvaudit.leave_one_out(GaussianNB(), X, y, scoring="roc_auc")
    assert estimate.value == pytest.approx(roc_auc_score(y, chances[:, 1]))

    blind = cvaudit.leave_one_out(DummyClassifier(), X, y, scoring="roc_auc")
    assert blind.value == 0
    assert "biases a pooled score down" in str(blind)


def test_the_interval_covers_the_true_error_of_the_fitted_line():
    rng, hits = np.random.default_rng(0), []
    for _ in range(200):
        X = rng.normal(size=(60, 2))
        y = X.sum(axis=1) + rng.normal(size=60)
        intercept, *slopes = np.linalg.lstsq(np.column_stack([np.ones(60), X]), y)[0]
        true_error = 1 + intercept**2 + np.sum((np.array(slopes) - 1) ** 2)
        estimate = cvaudit.leave_one_out(LinearRegression(), X, y, scoring=MSE)
        hits.append(estimate.low <= -true_error <= estimate.high)
    assert np.mean(hits) >= 0.95


def test_groups_that_all_score_alike_still_get_a_range():
    y = np.arange(24) % 2
    X = y[:, None] + np.linspace(0, 0.1, 24)[:, None]
    estimate = cvaudit.leave_one_out(GaussianNB(), X, y, groups=np.arange(24) // 4)
    assert estimate.value == 1
    assert estimate.low < 0.5


def test_a_search_is_rerun_without_each_row(rows):
    X, y = (each[:8] for each in rows)
    search = GridSearchCV(Ridge(), {"alpha": [0.01, 30]}, cv=2, scoring=MSE)
    expected = cross_val_score(search, X, y, cv=LeaveOneOut(), scoring=MSE).mean()
    assert cvaudit.leave_one_out(search, X, y, scoring=MSE).value == pytest.approx(expected)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("last", [LinearRegression(), Ridge()], ids=str)
def test_frames_give_the_answer_of_arrays(rows, library, last):
    (X, y), frames = rows, pytest.importorskip(library)
    table = frames.DataFrame(dict(zip("abc", X.T, strict=True)))
    model = make_pipeline(StandardScaler(), last)
    estimate = cvaudit.leave_one_out(model, table, frames.Series(y))
    assert estimate.value == pytest.approx(cvaudit.leave_one_out(model, X, y).value)


def test_rows_with_no_target_are_left_out_with_a_warning(rows):
    X, y = rows
    with pytest.warns(cvaudit.CvauditWarning, match="Left out 2 rows of 24"):
        estimate = cvaudit.leave_one_out(Ridge(), X, np.append([np.nan] * 2, y[2:]))
    assert estimate.value == pytest.approx(cvaudit.leave_one_out(Ridge(), X[2:], y[2:]).value)


@pytest.mark.parametrize("last", [LinearRegression(copy_X=False), Ridge(copy_X=False)], ids=str)
def test_the_callers_objects_are_unchanged(rows, last):
    given = (make_pipeline(StandardScaler(copy=False), last), *rows)
    before = pickle.dumps(given)
    cvaudit.leave_one_out(*given)
    assert pickle.dumps(given) == before


def test_refitting_holds_only_a_batch_of_the_splits(monkeypatch):
    monkeypatch.setattr("cvaudit.methods.refits._BATCH_POSITIONS", 50_000)
    y, groups = np.random.default_rng(0).normal(size=10_000), np.arange(10_000) // 100
    cvaudit.leave_one_out(DummyRegressor(), y[:5, None], y[:5])
    tracemalloc.start()
    try:
        cvaudit.leave_one_out(DummyRegressor(), y[:, None], y, groups=groups, scoring=MSE)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100 * groups.nbytes / 3


def test_workers_give_the_same_answer(classes):
    with parallel_config("threading"):
        shared = cvaudit.leave_one_out(GaussianNB(), *classes, scoring="neg_log_loss", n_jobs=2)
    assert shared == cvaudit.leave_one_out(GaussianNB(), *classes, scoring="neg_log_loss")


def test_a_hopeless_size_is_refused_with_the_reason():
    X = np.random.default_rng(0).normal(size=(50_000, 2))
    with pytest.raises(cvaudit.SplitError, match=r"50,000 refits.*StandardScaler.*refit_limit"):
        cvaudit.leave_one_out(make_pipeline(StandardScaler(), Ridge()), X, X[:, 0])


def test_a_step_fitted_beforehand_is_named(rows):
    model = make_pipeline(FrozenEstimator(StandardScaler().fit(rows[0])), Ridge())
    with pytest.warns(cvaudit.CvauditWarning, match="StandardScaler was fitted beforehand"):
        cvaudit.leave_one_out(model, *rows)


def test_a_class_of_one_row_is_refused_or_named(classes):
    X, y = classes
    with pytest.raises(cvaudit.SplitError, match="no two classes"):
        cvaudit.leave_one_out(GaussianNB(), X, np.arange(24) == 0)
    with pytest.warns(cvaudit.CvauditWarning, match="'odd' is in one row only"):
        cvaudit.leave_one_out(GaussianNB(), X, np.append("odd", y[1:]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": np.arange(24)}, "forward splits"),
        ({"groups": np.zeros(24)}, "one group"),
        ({"scoring": "mse"}, "neg_mean_squared_error"),
        ({"scoring": "accuracy"}, "regressor"),
        ({"refit_limit": None}, "number of rows"),
        ({"confidence": 95}, "between 0 and 1"),
    ],
)
def test_unusable_options_are_refused(rows, options, message):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.leave_one_out(Ridge(), *rows, **options)


@pytest.mark.parametrize("model", [Ridge(), Ridge(-1.0), DecisionTreeRegressor()], ids=str)
def test_a_failed_fit_says_where_and_why(rows, model):
    table = pd.DataFrame({"size": rows[0][:, 0], "kind": "text"})
    with pytest.raises(cvaudit.FitError, match=r"without the row at position 0: \w+ raised"):
        cvaudit.leave_one_out(model, table, rows[1])
