"""On random pipelines, grids and awkward data, the engine equals GridSearchCV."""

import os
import random

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble, feature_selection, linear_model, neighbors, preprocessing, svm, tree
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.validation import has_fit_parameter

CASES = int(os.environ.get("CVAUDIT_PROPERTY_CASES", "60"))
TREE_GRID = {"max_depth": [1, 3, 30, None], "ccp_alpha": [0, 0.01, 0.1], "min_samples_leaf": [1, 5]}
FOREST_GRID = {"n_estimators": [1, 3, 6], "bootstrap": [True, False], **TREE_GRID}
NEIGHBOUR_GRID = {"n_neighbors": [1, 2, 5, 28], "weights": ["uniform", "distance"], "p": [1, 2]}
ROUND_GRID = {"n_estimators": [1, 3, 6], "subsample": [0.6, 1.0]}
KERNEL_GRID = {"C": [0.1, 10], "gamma": ["scale", 0.05, 2]}
CLASSIFIERS = [
    (linear_model.LogisticRegression(), {"C": [0.01, 1, 99], "fit_intercept": [True, False]}),
    (linear_model.RidgeClassifier(), {"alpha": [0.01, 1, 99]}),
    (svm.SVC(), KERNEL_GRID),
    (neighbors.KNeighborsClassifier(), NEIGHBOUR_GRID),
    (tree.DecisionTreeClassifier(random_state=0), TREE_GRID),
    (ensemble.RandomForestClassifier(3, random_state=0), FOREST_GRID),
    (ensemble.GradientBoostingClassifier(n_estimators=3, random_state=0), ROUND_GRID),
]
REGRESSORS = [
    (linear_model.Ridge(), {"alpha": [0.01, 1, 99], "fit_intercept": [True, False]}),
    (linear_model.Lasso(), {"alpha": [0.01, 0.3]}),
    (svm.SVR(), KERNEL_GRID),
    (neighbors.KNeighborsRegressor(), NEIGHBOUR_GRID),
    (ensemble.ExtraTreesRegressor(3, random_state=0), FOREST_GRID),
    (ensemble.HistGradientBoostingRegressor(max_iter=2, random_state=0), {"max_iter": [1, 4]}),
]


def random_data(pick, rng, *, classify):
    X = rng.normal(size=(rng.integers(60, 130), pick([5, 8, 20])))
    signal = X[:, 0] + X[:, 1] + rng.normal(size=len(X))
    y = signal
    if classify:
        y = np.digitize(signal, pick([[0], [-0.7, 0.7]]))
        y = pick([y, y, np.array(["c", "a", "b"])[y]])
    X = pick([X, X, X.round(), X * 10.0 ** rng.integers(-2, 3, X.shape[1])])
    if pick([True, False]):
        X[:, 3] = 1
    if pick([True, False, False]):
        X[-10:] = X[:10]
    if has_gaps := pick([True, False, False]):
        X[rng.random(X.shape) < 0.05] = np.nan
    X = X.astype(pick([np.float64, np.float64, np.float32]))
    return pick([np.asarray, np.asfortranarray, pd.DataFrame, sparse.csr_matrix])(X), y, has_gaps


def random_search(pick, X, *, classify, has_gaps):
    test = feature_selection.f_classif if classify else feature_selection.f_regression
    is_sparse = sparse.issparse(X)
    reducer = TruncatedSVD(random_state=0) if is_sparse else PCA(2)
    union = FeatureUnion([("a", preprocessing.MaxAbsScaler()), ("b", reducer)])
    scaler = preprocessing.StandardScaler(with_mean=not is_sparse, copy=pick([True, False]))
    steps = {
        "fill": (SimpleImputer(), {"strategy": ["mean", "median"]}) if has_gaps else None,
        "scale": pick([None, (scaler, {"with_std": [True, False]})]),
        "reduce": pick(
            [
                None,
                (feature_selection.SelectKBest(test, k=3), {"k": [2, 4, "all"]}),
                (reducer, {"n_components": [1, 2, 4]}),
                (union, {"b__n_components": [1, 3]}),
            ]
        ),
        "model": pick(CLASSIFIERS if classify else REGRESSORS),
    }
    steps = {name: step for name, step in steps.items() if step}
    options = [(f"{name}__{p}", v) for name, (_, grid) in steps.items() for p, v in grid.items()]
    grid = dict(pick(options) for _ in range(3))
    if "scale" in steps and pick([True, False, False]):
        grid = [grid, {"scale": ["passthrough", preprocessing.MaxAbsScaler()]}]
    return Pipeline([(name, step) for name, (step, _) in steps.items()]), grid


@pytest.mark.parametrize("seed", range(CASES))
def test_a_random_search_scores_as_grid_search_does(same_as_grid_search, seed):
    pick, rng = random.Random(seed).choice, np.random.default_rng(seed)
    classify = pick([True, False])
    X, y, has_gaps = random_data(pick, rng, classify=classify)
    pipeline, grid = random_search(pick, X, classify=classify, has_gaps=has_gaps)
    if sparse.issparse(X) and hasattr(pipeline[-1], "max_bins"):
        pipeline.steps.insert(-1, ("dense", TruncatedSVD(1, random_state=0)))
    scorings = ["r2", "neg_mean_absolute_error", "neg_root_mean_squared_error"]
    if classify:
        scorings = ["accuracy", "f1_macro", "balanced_accuracy", "precision_weighted"]
        scorings += ["neg_log_loss"] * 2 * hasattr(pipeline, "predict_proba")
        scorings += ["roc_auc"] * 2 * (len(set(y)) == 2)
    fit = {}
    if has_fit_parameter(pipeline[-1], "sample_weight") and pick([True, False, False]):
        fit["model__sample_weight"] = rng.integers(pick([0, 1]), 4, len(y))

    same_as_grid_search(pipeline, grid, X, y, fit, scoring=pick(scorings))
