import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectFpr, SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR
from xgboost import XGBRegressor

import cvaudit
from cvaudit.engine.candidates import build_candidates, expand_grid
from cvaudit.engine.selection import select
from cvaudit.engine.simplicity import order_candidates
from cvaudit.registry import plugins

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (120, 1))
Y = np.sin(3 * X[:, 0]) + RNG.normal(0, 0.3, 120)
SPREAD = np.array([-0.01, 0.01, -0.03, 0.03, 0.0])  # Its standard error is 0.01.


class Knobs(RegressorMixin, BaseEstimator):
    def __init__(self, degree=1, alpha=1, flavour="a"):
        self.degree, self.alpha, self.flavour = degree, alpha, flavour

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.zeros(len(X))


def chosen(means, grid, estimator=None, simplicity=None):
    settings = expand_grid(grid)
    order = order_candidates(
        build_candidates(Knobs() if estimator is None else estimator, settings, 0), simplicity
    )
    selection = select(np.array(means, dtype=float)[:, None] + SPREAD, order)
    return settings[selection.choices["one_se"]] if order.applies else None


def test_the_simplest_within_one_standard_error_of_the_best_is_chosen():
    assert chosen([0.889, 0.891, 0.9, 0.895], {"degree": [1, 2, 3, 4]}) == {"degree": 2}


def test_a_failed_candidate_is_never_the_simplest():
    assert chosen([np.nan, 0.9], {"degree": [1, 2]}) == {"degree": 2}


@pytest.mark.parametrize(
    ("estimator", "name", "values", "simplest"),
    [
        (SVR(), "C", [10, 0.1, 1], 0.1),
        (SVR(), "gamma", [1, 0.1], 0.1),
        (XGBRegressor(), "gamma", [0.1, 1], 1),
        (Ridge(), "alpha", [1, 10, 0.1], 10),
        (SelectFpr(), "alpha", [0.5, 0.01], 0.01),
        (KNeighborsRegressor(), "n_neighbors", [1, 9], 9),
        (SelectKBest(), "k", ["all", 50], 50),
        (RandomForestRegressor(), "max_depth", [None, 50, 20], 20),
        (RandomForestRegressor(), "max_features", [None, "sqrt"], "sqrt"),
        (RandomForestRegressor(), "n_estimators", [500, 100], 100),
    ],
)
def test_the_usual_parameters_have_a_known_order(estimator, name, values, simplest):
    assert chosen([0.9] * len(values), {name: values}, estimator) == {name: simplest}


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (SVR(), {"kernel": ["rbf", "linear"]}),
        (SVR(), {"gamma": ["scale", 0.1]}),
        (GradientBoostingRegressor(), {"alpha": [0.1, 0.9]}),
        (RandomForestRegressor(), {"max_features": [0.9, 3]}),
    ],
)
def test_no_order_is_guessed_and_asking_for_the_rule_is_then_an_error(estimator, grid):
    with pytest.raises(cvaudit.InputError, match=f"no order is known for {next(iter(grid))}"):
        cvaudit.nested_cv(estimator, grid, X, Y, rule="one_se")


def test_parameters_compare_in_pipeline_order_unless_the_user_gives_one():
    pipeline = Pipeline([("terms", PolynomialFeatures()), ("model", Ridge())])
    grid = {"model__alpha": [1, 9], "terms__degree": [1, 2]}
    # The candidate that is simplest on both counts is out of reach.
    means = [0.9, 0.9, 0.5, 0.9]

    assert chosen(means, grid, pipeline) == {"model__alpha": 1, "terms__degree": 1}
    for first in (["model__alpha"], "model__alpha"):
        assert chosen(means, grid, pipeline, first) == {"model__alpha": 9, "terms__degree": 2}


@pytest.mark.parametrize("order", ["higher", [3, 1, 2], lambda degree: degree != 3])
def test_the_users_own_order_overrules_the_known_one(order):
    assert chosen([0.9] * 3, {"degree": [1, 2, 3]}, simplicity={"degree": order}) == {"degree": 3}


def test_a_parameter_with_no_order_keeps_the_best_candidates_value_and_the_notes_say_so():
    grid = {"degree": [1, 2], "flavour": ["a", "b"]}

    assert chosen([0.899, 0.895, 0.8, 0.9], grid) == {"degree": 1, "flavour": "b"}
    notes = cvaudit.nested_cv(Knobs(), grid, X, Y, rule="one_se").notes
    assert any("No order of simplicity is known for flavour" in note for note in notes)


def test_a_swapped_step_stays_the_best_ones_unless_it_is_given_an_order():
    pipeline = Pipeline([("model", Ridge())])
    grid = [{"model": [Ridge()], "model__alpha": [1, 9]}, {"model": [SVR()], "model__C": [1, 9]}]
    means = [0.895, 0.895, 0.895, 0.9]

    assert chosen(means, grid, pipeline)["model__C"] == 1
    assert chosen(means, grid, pipeline, {"model": [Ridge(), SVR()]})["model__alpha"] == 9


def test_repeats_average_their_variances_and_add_no_folds():
    order = order_candidates(build_candidates(Knobs(), [{"degree": 1}, {"degree": 2}], 0), None)
    scores = np.tile(np.r_[SPREAD, SPREAD + 5], (2, 1))

    assert select(scores, order, repeats=2).margin == pytest.approx(0.01)


def test_a_plugin_can_order_a_parameter():
    class Flavours:
        @cvaudit.hookimpl
        def cvaudit_simplicity(self, parameter, values):
            return [value != "b" for value in values] if parameter == "flavour" else None

    plugins().register(Flavours(), "flavours")
    try:
        assert chosen([0.9, 0.895], {"flavour": ["a", "b"]}) == {"flavour": "b"}
    finally:
        plugins().unregister(name="flavours")


def test_each_fold_chooses_as_a_calculation_with_scikit_learn_does():
    def model(degree=1):
        return make_pipeline(PolynomialFeatures(degree), StandardScaler(), Ridge(1e-3))

    degrees, inner = range(1, 9), KFold(5, shuffle=True, random_state=1)
    grid = {"polynomialfeatures__degree": degrees}

    result = cvaudit.nested_cv(model(), grid, X, Y, inner=inner, rule="one_se")

    for fold in result.folds:
        scores = np.array(
            [cross_val_score(model(d), X[fold.train], Y[fold.train], cv=inner) for d in degrees]
        )
        best = scores[scores.mean(axis=1).argmax()]
        within = scores.mean(axis=1) >= best.mean() - best.std(ddof=1) / 5**0.5
        assert fold.params == {"polynomialfeatures__degree": degrees[within.argmax()]}
