"""Weights, in-place steps, kernels and sparse tables give the scores that they should."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from cvaudit import audit, nested_cv

MSE = "neg_mean_squared_error"


def test_weights_reach_the_fit_and_the_score_in_both_loops(signal):
    y = np.arange(120) % 2
    model = make_pipeline(StandardScaler(), DummyClassifier())
    grid = {"dummyclassifier__strategy": ["prior", "most_frequent"]}

    weighted = nested_cv(model, grid, signal[0], y, sample_weight=np.where(y == 1, 9.0, 1.0))
    plain = nested_cv(model, grid, signal[0], y)

    assert weighted.estimate.value == pytest.approx(0.9)
    np.testing.assert_allclose([fold.candidate_scores for fold in weighted.folds], 0.9)
    assert any("weight" in note for note in weighted.notes)
    assert plain.estimate.value == pytest.approx(0.5)


def test_weights_given_to_one_step_also_weight_the_score(signal):
    y = np.arange(120) % 2
    model = make_pipeline(StandardScaler(), DummyClassifier())
    params = {"dummyclassifier__sample_weight": np.where(y == 1, 9.0, 1.0)}

    result = nested_cv(model, None, signal[0], y, params=params)

    assert result.estimate.value == pytest.approx(0.9)


def test_a_scaler_that_works_in_place_changes_neither_the_table_nor_the_scores(signal):
    X, y = signal[0] * 10 + 50, signal[1]
    before = X.copy()

    def report(copy):
        model = make_pipeline(StandardScaler(copy=copy), LogisticRegression())
        grid, scoring = {"logisticregression__C": [0.1, 1]}, ["accuracy", "neg_log_loss"]
        return audit(GridSearchCV(model, grid, scoring=scoring, refit="neg_log_loss", cv=2), X, y)

    in_place, copying = report(copy=False), report(copy=True)

    assert np.array_equal(X, before)
    assert in_place.estimate.value == pytest.approx(copying.estimate.value)
    assert in_place.search.best_score == pytest.approx(copying.search.best_score)


def test_a_scorer_that_predicts_twice_gets_fresh_rows_each_time(signal):
    model = make_pipeline(StandardScaler(copy=False), LogisticRegression())

    def drift(fitted, X, y):
        return -np.abs(fitted.predict_proba(X) - fitted.predict_proba(X)).max()

    result = nested_cv(model, None, signal[0] * 10 + 50, signal[1], scoring=drift)

    assert result.estimate.value == 0


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        make_pipeline,
        lambda model: Pipeline([("skip", "passthrough"), ("model", model)]),
        TransformedTargetRegressor,
    ],
    ids=["bare", "first step", "behind passthrough", "transformed target"],
)
@pytest.mark.parametrize("kind", ["kernel", "distances"])
def test_a_precomputed_matrix_is_sliced_on_both_axes(signal, wrap, kind):
    X, y = signal[0], signal[1] + signal[0][:, 2]
    plain, model, matrix = {
        "kernel": (KernelRidge(), KernelRidge(kernel="precomputed"), X @ X.T),
        "distances": (
            KNeighborsRegressor(),
            KNeighborsRegressor(metric="precomputed"),
            np.linalg.norm(X[:, None] - X, axis=2),
        ),
    }[kind]

    result = nested_cv(wrap(model), None, matrix, y, outer=KFold(3))

    expected = cross_val_score(plain, X, y, cv=KFold(3))
    np.testing.assert_allclose([fold.score for fold in result.folds], expected)


@pytest.mark.parametrize("container", [sparse.coo_matrix, sparse.coo_array])
def test_a_coo_table_reaches_the_model_as_csr(signal, witness, container):
    X, y = signal
    step, fits = witness

    report = audit(make_pipeline(step, LogisticRegression()), container(X), y)

    assert {table.format for table in fits} == {"csr"}
    assert report.estimate.value == audit(LogisticRegression(), X, y).estimate.value


def test_leave_one_out_on_an_unscaled_cubic_equals_refitting():
    auto = pd.read_csv(Path(__file__).parents[2] / "examples" / "auto.csv")
    X = np.vander(auto["horsepower"].to_numpy(float), 4, increasing=True)[:, 1:]
    y = auto["mpg"].to_numpy()

    result = nested_cv(LinearRegression(), None, X, y, outer=LeaveOneOut(), scoring=MSE)

    expected = cross_val_score(LinearRegression(), X, y, cv=LeaveOneOut(), scoring=MSE)
    np.testing.assert_allclose([fold.score for fold in result.folds], expected, atol=1e-7)
    assert result.estimate.value == pytest.approx(expected.mean())
