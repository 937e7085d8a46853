"""Saved work must not score what scikit-learn refuses, nor change what a step sees."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from imblearn import FunctionSampler
from imblearn.pipeline import Pipeline as ResamplingPipeline
from imblearn.under_sampling import TomekLinks
from sklearn.compose import ColumnTransformer
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale
from sklearn.tree import DecisionTreeRegressor

import cvaudit

X, Y = make_classification(150, 6, weights=[0.65], flip_y=0.2, random_state=0)
TABLE = pd.DataFrame(X, columns=list("abcdef"))
PENALTIES = {"model__C": [0.1, 1]}


def thin_out_no(X, y):
    kept = (y != "no") | (np.arange(len(y)) % 4 == 0)
    return X[kept], y[kept]


@pytest.mark.parametrize(
    "sampler", [FunctionSampler(func=thin_out_no), TomekLinks(sampling_strategy=["no"])]
)
def test_a_step_that_knows_the_labels_by_name_gets_their_names(same_as_grid_search, sampler):
    pipeline = ResamplingPipeline([("sample", sampler), ("model", LogisticRegression())])
    labels = np.array(["no", "yes"])[Y]

    assert same_as_grid_search(pipeline, PENALTIES, X, labels, scoring="neg_log_loss")


def test_a_negative_prediction_has_no_poisson_deviance(same_as_grid_search):
    x = np.random.default_rng(0).permutation(np.r_[[-3.0] * 9, np.linspace(0, 5, 141)])
    counts = np.where(x < 0, 0, np.round(2 + 2 * x))

    assert not same_as_grid_search(
        Ridge(), {"alpha": [0.1, 1000]}, x[:, None], counts, scoring="neg_mean_poisson_deviance"
    )


def test_columns_that_differ_between_the_sides_are_still_refused(same_as_grid_search):
    table = TABLE.assign(city=["a"] * 4 + ["b", "c"] * 71 + ["d"] * 4)
    dummies = FunctionTransformer(partial(pd.get_dummies, dtype=float))
    pipeline = Pipeline([("dummies", dummies), ("model", LogisticRegression())])

    assert not same_as_grid_search(pipeline, PENALTIES, table, Y, cv=KFold(2))


def test_a_model_that_names_columns_keeps_its_frame(same_as_grid_search):
    table = TABLE.assign(kind=np.arange(150) % 3)
    model = HistGradientBoostingClassifier(categorical_features=table.columns[-1:])

    assert same_as_grid_search(model, {"max_iter": [2, 4]}, table, Y)


def test_a_function_told_to_work_in_place_cannot_reach_the_next_candidate(same_as_grid_search):
    pipeline = Pipeline([("scale", "passthrough"), ("model", KNeighborsClassifier())])
    grid = {"scale": [FunctionTransformer(scale, kw_args={"copy": False}), "passthrough"]}

    assert same_as_grid_search(pipeline, grid, X * [1, 100, 1, 1, 1, 50], Y)


def test_a_forest_that_cannot_be_fitted_is_not_scored(same_as_grid_search):
    forest = RandomForestClassifier(10, oob_score=True, random_state=0)

    assert same_as_grid_search(forest, {"bootstrap": [True, False]}, X, Y)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (KNeighborsRegressor(), {"n_neighbors": [3, 7]}),
        (DecisionTreeRegressor(random_state=0), {"max_depth": [2, 3]}),
    ],
)
def test_a_float32_target_is_rounded_as_scikit_learn_rounds_it(same_as_grid_search, model, grid):
    assert same_as_grid_search(model, grid, X, (X[:, 0] * 30 + 1e5).astype(np.float32))


def test_a_frozen_branch_is_shared_like_any_other(same_as_grid_search, plain_fits):
    frozen = FrozenEstimator(StandardScaler().fit(X[:, :3]))
    prepare = ColumnTransformer([("frozen", frozen, [0, 1, 2])])
    pipeline = Pipeline([("prepare", prepare), ("model", LogisticRegression())])

    assert same_as_grid_search(pipeline, PENALTIES, X, Y)
    assert "ColumnTransformer" not in plain_fits


def test_the_users_own_code_in_a_branch_or_selector_runs_once_a_split():
    calls = []

    class Own(StandardScaler):
        def fit(self, X, y=None):
            calls.append("branch")
            return super().fit(X)

    def own_scores(X, y):
        calls.append("scores")
        return f_classif(X, y)

    prepare = ColumnTransformer([("own", Own(), ["a", "b"]), ("scale", StandardScaler(), ["c"])])
    steps = [("prepare", prepare), ("select", SelectKBest(own_scores)), ("model", Ridge())]
    grid = {"prepare__scale__with_std": [True, False], "select__k": [1, 2, 3]}

    cvaudit.SearchCV(Pipeline(steps), grid, cv=3, refit=False).fit(TABLE, Y)

    assert (calls.count("branch"), calls.count("scores")) == (3, 3 * 2)


def test_a_branch_that_writes_for_the_next_to_read_is_not_run_apart(same_as_grid_search):
    union = FeatureUnion([("scale", StandardScaler(copy=False)), ("raw", "passthrough")])
    pipeline = Pipeline([("union", union), ("model", LogisticRegression())])
    grid = {"union__scale__with_mean": [True, False]}

    assert same_as_grid_search(pipeline, grid, X * 9 + 4, Y, scoring="neg_log_loss")


def test_a_pipeline_that_scikit_learn_rejects_is_not_opened(same_as_grid_search):
    assert same_as_grid_search(Pipeline([("model", Ridge())]), {"memory": [None, 5]}, X, X[:, 0])
