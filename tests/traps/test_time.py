"""No model learns from the future, or from labels that reach into it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from cvaudit import CvauditWarning, InputError, SplitError, TimeSplit, audit, nested_cv

ALPHAS = {"alpha": [0.1, 10]}
DAYS = pd.date_range("2022-01-01", periods=60).to_numpy()


@pytest.fixture
def panel(rng):
    """60 dates with 5 rows each, oldest first."""
    X = rng.normal(size=(300, 2))
    return X, X[:, 0] + rng.normal(size=300), np.repeat(DAYS, 5)


def test_time_split_cuts_between_timestamps():
    dates = np.repeat(DAYS[:4], 5)

    splits = list(TimeSplit(dates, n_splits=2).split(dates))

    assert len(splits) == 2
    assert all(dates[train].max() < dates[test].min() for train, test in splits)


def test_a_splitter_that_cuts_through_a_date_is_caught(panel, problems):
    X, y, dates = (column[:20] for column in panel)

    with pytest.raises(SplitError):
        nested_cv(Ridge(), None, X, y, outer=TimeSeriesSplit(2), time=dates)
    assert "temporal" in problems(audit(Ridge(), X, y, cv=TimeSeriesSplit(2), time=dates))
    assert problems(audit(Ridge(), X, y, cv=TimeSplit(dates, 2), time=dates)) == set()


@pytest.mark.parametrize(
    "order",
    [np.arange(300)[::-1], np.arange(300).reshape(60, 5).T.ravel()],
    ids=["newest first", "sorted by entity"],
)
def test_rows_are_split_by_time_and_returned_in_input_order(panel, every_split, order):
    X, y, dates = panel

    in_order = nested_cv(Ridge(), ALPHAS, X, y, time=dates)
    result = nested_cv(Ridge(), ALPHAS, X[order], y[order], time=dates[order])

    assert all(dates[order][a].max() < dates[order][b].min() for a, b in every_split(result))
    np.testing.assert_allclose(
        result.predictions.filled(np.nan), in_order.predictions.filled(np.nan)[order]
    )


def test_a_gap_skips_dates_and_not_rows(panel, every_split):
    X, y, dates = panel

    result = nested_cv(Ridge(), ALPHAS, X, y, time=dates, gap="2D")

    distances = {dates[test].min() - dates[train].max() for train, test in every_split(result)}
    assert list(distances) == [np.timedelta64(3, "D")]


def test_a_gap_between_dates_needs_a_unit(panel):
    X, y, dates = panel

    with pytest.raises(InputError, match="gap"):
        nested_cv(Ridge(), None, X, y, time=dates, gap=2)


def test_a_horizon_purges_labels_that_overlap_in_both_loops(rng, every_split):
    y = np.convolve(rng.normal(size=619), np.ones(20), mode="valid")
    time = np.arange(600)
    grid = {"n_neighbors": [1, 2]}
    options = {"time": time, "outer": 20, "test_size": 2, "step": 20, "inner": 2}
    options["scoring"] = "neg_mean_squared_error"

    leaky = nested_cv(KNeighborsRegressor(), grid, time[:, None], y, **options)
    purged = nested_cv(KNeighborsRegressor(), grid, time[:, None], y, horizon=20, **options)

    assert all(test.min() - train.max() >= 20 for train, test in every_split(purged))
    assert -purged.estimate.value > -3 * leaky.estimate.value


def test_rows_that_no_forward_split_scores_are_masked(panel):
    X, y, dates = panel

    result = nested_cv(LinearRegression(), None, X, y, time=dates)

    assert np.array_equal(np.flatnonzero(result.predictions.mask), np.sort(result.folds[0].train))
    for fold in result.folds:
        expected = LinearRegression().fit(X[fold.train], y[fold.train]).predict(X[fold.test])
        np.testing.assert_allclose(result.predictions[fold.test], expected)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("StackingRegressor", StackingRegressor([("ridge", Ridge())], final_estimator=Ridge())),
        ("TargetEncoder", make_pipeline(TargetEncoder(target_type="continuous"), Ridge())),
    ],
)
def test_a_step_that_must_predict_every_row_cannot_run_forward_and_is_explained(panel, name, model):
    X, y, dates = panel

    with pytest.warns(CvauditWarning, match=name):
        nested_cv(model, None, X.round(), y, outer=2, time=dates)
    report = audit(model, X.round(), y, cv=2, time=dates)

    [finding] = [found for found in report.findings if name in found.message]
    assert finding.kind == "temporal"
    assert "every" in finding.message + finding.fix
