"""The shortcut equals refitting wherever it is taken, and is not taken elsewhere."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline

import cvaudit

MSE = "neg_mean_squared_error"


def how_it_matched_refitting(model, X, y, groups=None):
    splitter = LeaveOneOut() if groups is None else LeaveOneGroupOut()
    errors = pd.Series((cross_val_predict(model, X, y, cv=splitter, groups=groups) - y) ** 2)
    expected = errors.mean() if groups is None else errors.groupby(groups).mean().mean()
    estimate = cvaudit.leave_one_out(model, X, y, scoring=MSE, groups=groups)
    assert -estimate.value == pytest.approx(expected, rel=1e-8)
    return estimate.name.partition(" by ")[2]


class Doubled(LinearRegression):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    "steps",
    [
        [LinearRegression()],
        [LinearRegression(fit_intercept=False)],
        [Ridge(3.0)],
        [Ridge(3.0, fit_intercept=False, solver="svd")],
        [pre.PolynomialFeatures(4), Ridge(10.0)],
        [pre.FunctionTransformer(np.tanh), pre.Normalizer(), Ridge()],
        [pre.StandardScaler(), pre.PolynomialFeatures(2), LinearRegression()],
        [pre.MinMaxScaler(), LinearRegression()],
        [pre.RobustScaler(), pre.PolynomialFeatures(interaction_only=True), LinearRegression()],
        [pre.MaxAbsScaler(), LinearRegression(fit_intercept=False)],
        [
            make_column_transformer((pre.StandardScaler(), [0]), remainder="passthrough"),
            LinearRegression(),
        ],
    ],
    ids=str,
)
def test_one_fit_is_enough_where_the_steps_learn_nothing_that_matters(rows, steps):
    assert how_it_matched_refitting(make_pipeline(*steps), *rows) == "leverage"


@pytest.mark.parametrize(
    "steps",
    [
        [pre.StandardScaler(), Ridge(3.0)],
        [SelectKBest(f_regression, k=2), Ridge()],
        [SelectKBest(f_regression, k=2), LinearRegression()],
        [pre.StandardScaler(), LinearRegression(fit_intercept=False)],
        [pre.StandardScaler(), pre.FunctionTransformer(np.tanh), LinearRegression()],
        [pre.StandardScaler(), pre.PolynomialFeatures((2, 2)), LinearRegression()],
        [pre.MinMaxScaler(clip=True), LinearRegression()],
        [pre.FunctionTransformer(lambda X: X - X.mean(axis=0)), LinearRegression()],
        [LinearRegression(positive=True)],
        [Ridge(solver="lsqr")],
        [Doubled()],
    ],
    ids=lambda steps: " ".join(type(step).__name__ for step in steps),
)
def test_anything_else_is_refitted(rows, steps):
    assert how_it_matched_refitting(make_pipeline(*steps), *rows) == "refitting"


def test_the_unscaled_cubic_matches_what_linear_regression_really_fits(auto, polynomial):
    X, y = auto
    how_it_matched_refitting(polynomial(3, scaled=False), X.to_numpy(), y.to_numpy())


def test_a_cut_off_near_a_singular_value_is_left_to_the_solver(rows):
    X, y = rows
    for scale in (3e-7, 2e-6, 3e-5):
        how_it_matched_refitting(LinearRegression(), X * [1, 1, scale], y)


def test_columns_far_from_zero_do_not_pass_their_rounding_off_as_a_direction(rows):
    X, y = rows
    X = np.column_stack([X, 2 * X[:, 0]]) * [1e-4, 1, 100, 0.1] + 1e5
    model = make_pipeline(pre.StandardScaler(with_mean=False), LinearRegression())
    assert how_it_matched_refitting(model, X, y) == "refitting"


def test_repeated_and_constant_columns_add_no_leverage(rows):
    X, y = rows
    X = np.column_stack([X, X[:, 0], np.ones(len(X))])
    assert how_it_matched_refitting(LinearRegression(), X, y) == "leverage"


def test_only_the_row_with_leverage_one_is_refitted(rows):
    X, y = rows
    X = np.column_stack([X, np.arange(len(X)) == 7])
    assert how_it_matched_refitting(LinearRegression(), X, y) == "leverage and 1 refit"


def test_the_only_row_of_a_category_is_refitted(rows):
    X, y = rows
    table = pd.DataFrame({"size": X[:, 0], "kind": ["a"] + ["b", "c"] * 11 + ["b"]})
    encoder = pre.OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    columns = make_column_transformer((encoder, ["kind"]), (pre.StandardScaler(), ["size"]))
    model = make_pipeline(columns, LinearRegression())
    assert how_it_matched_refitting(model, table, y) == "leverage and 1 refit"


def test_more_columns_than_rows_need_a_penalty_for_the_shortcut(rows):
    X, y = np.random.default_rng(1).normal(size=(24, 40)), rows[1]
    assert how_it_matched_refitting(Ridge(), X, y) == "leverage"
    assert how_it_matched_refitting(LinearRegression(), X, y) == "refitting"


@pytest.mark.parametrize("convert", [sparse.csr_array, np.float32])
def test_features_that_are_solved_less_exactly_are_refitted(rows, convert):
    X, y = rows
    assert how_it_matched_refitting(Ridge(), convert(X), y) == "refitting"


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(2.0)], ids=str)
def test_whole_groups_are_left_out_with_one_fit(rows, model):
    groups = np.random.default_rng(0).integers(6, size=24)
    assert how_it_matched_refitting(model, *rows, groups) == "leverage"


def test_a_group_with_a_column_of_its_own_is_refitted(rows):
    (X, y), groups = rows, np.arange(24) // 4
    X = np.column_stack([X, groups == 2])
    assert how_it_matched_refitting(LinearRegression(), X, y, groups) == "leverage and 1 refit"


def test_a_million_rows_need_one_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 3))
    y = X.sum(axis=1) + rng.normal(size=len(X))
    estimate = cvaudit.leave_one_out(Ridge(1000.0), X, y, scoring=MSE)
    assert estimate.value == pytest.approx(RidgeCV([1000.0]).fit(X, y).best_score_, rel=1e-9)


def test_a_cubic_on_20_points_errs_by_a_fifth_less_in_training_and_more_on_new_labels(polynomial):
    rng, sigma = np.random.default_rng(0), 0.5
    X = np.linspace(-1, 1, 20)[:, None]
    labels, new_labels = X**3 - X + rng.normal(scale=sigma, size=(2, 20, 20_000))
    fitted = polynomial(3).fit(X, labels).predict(X)
    train = ((fitted - labels) ** 2).mean(axis=0)

    assert train.mean() / sigma**2 == pytest.approx(0.8, abs=0.01)
    assert ((fitted - new_labels) ** 2).mean() / sigma**2 == pytest.approx(1.2, abs=0.01)
    table = cvaudit.compare_models({"cubic": polynomial(3)}, X, labels[:, 0], cv=2).table
    assert table.loc["cubic", "train"] == pytest.approx(train[0])
    assert table.loc["cubic", "loo"] > table.loc["cubic", "train"]
