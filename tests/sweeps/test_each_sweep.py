"""Each sweep gives GridSearchCV's scores, and stands aside where it could not."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import ensemble, feature_selection, linear_model, neighbors, svm, tree
from sklearn.compose import ColumnTransformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import cvaudit
from cvaudit.registry import plugins

X, THREE = make_classification(150, 8, n_informative=5, n_classes=3, random_state=0)
TWO = THREE % 2
AMOUNT = X[:, 0] * 3 + X[:, 1] ** 2 + np.random.default_rng(0).normal(size=150)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 3, 150)
BY_PROBABILITY = {"loss": "neg_log_loss", "right": "accuracy"}
BY_DECISION = {"auc": "roc_auc", "right": "accuracy"}
SIZES = {"n_estimators": [2, 5, 9]}
DEPTHS = {"max_depth": [2, 40, None], "ccp_alpha": [0, 0.02]}
NEIGHBOURS = {"n_neighbors": [1, 2, 6], "weights": ["uniform", "distance"]}
KERNELS = {"C": [0.5, 20], "gamma": ["scale", "auto", 0.3]}


class OwnRidge(linear_model.Ridge):
    def fit(self, X, y):
        return super().fit(X, y + self.alpha)


def name_of(value):
    return type(value).__name__ if hasattr(value, "fit") else ""


def before_a_model(step, grid):
    pipeline = Pipeline([("step", step), ("model", GaussianNB())])
    return pipeline, {f"step__{name}": values for name, values in grid.items()}


MODELS = [
    (linear_model.Ridge(), {"alpha": [0.1, 10]}, AMOUNT, "r2"),
    (linear_model.Ridge(fit_intercept=False), {"alpha": [0.1, 10]}, AMOUNT, "r2"),
    (linear_model.RidgeClassifier(), {"alpha": [0.1, 99]}, TWO, BY_DECISION),
    (linear_model.RidgeClassifier(), {"alpha": [0.1, 99]}, THREE, "accuracy"),
    (linear_model.LogisticRegression(), {"C": [0.01, 9]}, TWO, BY_PROBABILITY | BY_DECISION),
    (linear_model.LogisticRegression(max_iter=3), {"C": [0.01, 9]}, THREE, BY_PROBABILITY),
    (tree.DecisionTreeClassifier(random_state=0, max_features=3), DEPTHS, THREE, BY_PROBABILITY),
    (tree.ExtraTreeRegressor(random_state=0), DEPTHS, AMOUNT, "r2"),
    (ensemble.RandomForestClassifier(random_state=0), SIZES | DEPTHS, THREE, BY_PROBABILITY),
    (ensemble.ExtraTreesRegressor(random_state=0), SIZES | DEPTHS, AMOUNT, "r2"),
    (ensemble.GradientBoostingClassifier(subsample=0.6, random_state=0), SIZES, TWO, BY_DECISION),
    (ensemble.GradientBoostingRegressor(random_state=0), SIZES, AMOUNT, "r2"),
    (ensemble.AdaBoostClassifier(random_state=0), SIZES, THREE, BY_PROBABILITY),
    (
        ensemble.HistGradientBoostingClassifier(max_features=0.5, random_state=0),
        {"max_iter": [2, 7]},
        TWO,
        BY_DECISION | BY_PROBABILITY,
    ),
    (XGBClassifier(subsample=0.7, n_jobs=1), SIZES, THREE, BY_PROBABILITY),
    (XGBRegressor(n_jobs=1), SIZES, AMOUNT, "r2"),
    (LGBMClassifier(colsample_bytree=0.6, verbose=-1, n_jobs=1), SIZES, TWO, BY_PROBABILITY),
    (LGBMRegressor(verbose=-1, n_jobs=1), SIZES, AMOUNT, "r2"),
    (svm.SVC(), KERNELS, TWO, BY_DECISION),
    (svm.SVC(class_weight="balanced"), KERNELS, THREE, "accuracy"),
    (svm.SVR(), KERNELS | {"epsilon": [0.1, 1]}, AMOUNT, "r2"),
    (
        feature_selection.RFE(linear_model.Ridge()),
        {"n_features_to_select": [2, 5]},
        AMOUNT,
        "r2",
    ),
]


@pytest.mark.parametrize("fit", [None, {"sample_weight": WEIGHTS}], ids=["plain", "weighted"])
@pytest.mark.parametrize(("model", "grid", "y", "scoring"), MODELS, ids=name_of)
def test_a_model_is_swept(same_as_grid_search, plain_fits, model, grid, y, scoring, fit):
    assert same_as_grid_search(model, grid, X, y, fit, scoring=scoring)
    assert plain_fits == []


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@pytest.mark.parametrize("features", [X, X.round(), np.sign(X[:, :3])], ids=["", "ties", "copies"])
def test_neighbours_are_swept_with_or_without_ties(
    same_as_grid_search, plain_fits, algorithm, features
):
    classifier = neighbors.KNeighborsClassifier(algorithm=algorithm)
    regressor = neighbors.KNeighborsRegressor(algorithm=algorithm)

    assert same_as_grid_search(classifier, NEIGHBOURS, features, THREE, scoring=BY_PROBABILITY)
    assert same_as_grid_search(regressor, NEIGHBOURS, features, AMOUNT, scoring="r2")
    assert plain_fits == []


@pytest.mark.parametrize(
    ("step", "grid"),
    [
        (feature_selection.SelectKBest(), {"k": [1, 4, "all"]}),
        (feature_selection.SelectPercentile(), {"percentile": [20, 70]}),
        (feature_selection.SelectFpr(), {"alpha": [0.2, 0.9]}),
        (feature_selection.SelectFromModel(linear_model.Ridge()), {"threshold": ["mean", 0.01]}),
        (feature_selection.RFE(linear_model.Ridge(), step=2), {"n_features_to_select": [1, 4, 6]}),
        (PCA(), {"n_components": [1, 3, 0.9, None]}),
        (PCA(whiten=True, svd_solver="full"), {"n_components": [2, 5]}),
    ],
    ids=name_of,
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_transformer_is_swept(same_as_grid_search, plain_fits, step, grid, dtype):
    pipeline, grid = before_a_model(step, grid)

    assert same_as_grid_search(pipeline, grid, X.astype(dtype), THREE, scoring="neg_log_loss")
    assert set(plain_fits) == {"GaussianNB"}


def test_ridge_is_swept_with_more_columns_than_rows(same_as_grid_search, plain_fits):
    wide = np.random.default_rng(0).normal(size=(150, 300))

    assert same_as_grid_search(linear_model.Ridge(), {"alpha": [1, 99]}, wide, AMOUNT)
    assert plain_fits == []


def test_logistic_regression_is_swept_on_sparse_rows_and_balanced(same_as_grid_search, plain_fits):
    model, rows = linear_model.LogisticRegression(class_weight="balanced"), sparse.csr_array(X)

    assert same_as_grid_search(model, {"C": [0.1, 5]}, rows, TWO, scoring="neg_log_loss")
    assert plain_fits == []


def test_a_plain_forest_grows_its_own_trees_after_one_comparison(monkeypatch):
    sizes, fit = [], ensemble.RandomForestRegressor.fit
    monkeypatch.setattr(
        ensemble.RandomForestRegressor,
        "fit",
        lambda self, X, y: sizes.append(self.n_estimators) or fit(self, X, y),
    )

    cvaudit.nested_cv(ensemble.RandomForestRegressor(), SIZES, X, AMOUNT)

    assert sizes == [1]


@pytest.mark.parametrize(
    ("model", "grid", "features"),
    [
        (OwnRidge(), {"alpha": [0.1, 10]}, X),
        (linear_model.Ridge(), {"alpha": [0.1, 10]}, X.astype(np.float32)),
        (linear_model.Ridge(), {"alpha": [0.1, 10]}, sparse.csr_array(X)),
        (linear_model.Ridge(), {"alpha": [1e-10, 1e-9]}, np.c_[X, X] * 100),
        (svm.SVR(), {"gamma": [0.1, 0.3]}, X + 1e5),
        (ensemble.GradientBoostingRegressor(n_iter_no_change=1, random_state=0), SIZES, X),
        (LGBMRegressor(boosting_type="dart", verbose=-1, n_jobs=1), SIZES, X),
        (LGBMRegressor(num_iterations=3, verbose=-1, n_jobs=1), SIZES, X),
        (XGBRegressor(booster="dart", rate_drop=0.5, n_jobs=1), SIZES, X),
    ],
    ids=name_of,
)
def test_a_sweep_stands_aside_where_it_would_not_be_exact(
    same_as_grid_search, plain_fits, model, grid, features
):
    assert same_as_grid_search(model, grid, features, AMOUNT, scoring="r2")
    assert len(plain_fits) == 3 * len(next(iter(grid.values())))


def test_pca_is_refitted_where_its_own_policy_picks_the_randomised_solver(
    same_as_grid_search, plain_fits
):
    wide = np.random.default_rng(0).normal(size=(150, 600))
    pipeline, grid = before_a_model(PCA(random_state=0), {"n_components": [3, 5, 90, 95]})

    assert same_as_grid_search(pipeline, grid, wide, TWO, scoring="neg_log_loss")
    assert plain_fits.count("PCA") == 3 * 2


@pytest.fixture
def documents():
    rng = np.random.default_rng(0)
    return ["", *(" ".join(f"W{w + c}" for w in rng.zipf(1.5, 12) % 40) for c in THREE[1:])]


@pytest.mark.parametrize(
    ("vectoriser", "grid"),
    [
        (CountVectorizer(), {"min_df": [1, 0.05], "max_df": [0.5, 1.0], "binary": [False, True]}),
        (TfidfVectorizer(), {"max_features": [7, 30, None], "ngram_range": [(1, 1), (1, 2)]}),
        (
            TfidfVectorizer(analyzer="char", binary=True),
            {"max_features": [5], "norm": ["l1", None]},
        ),
        (TfidfVectorizer(), {"use_idf": [False, True], "sublinear_tf": [False, True]}),
    ],
)
def test_vectorisers_are_swept(same_as_grid_search, plain_fits, documents, vectoriser, grid):
    pipeline, grid = before_a_model(vectoriser, grid)
    pipeline.set_params(model=MultinomialNB())

    assert same_as_grid_search(pipeline, grid, documents, THREE, scoring="neg_log_loss")
    assert set(plain_fits) == {"MultinomialNB"}


def test_each_document_is_tokenised_once_in_a_whole_nested_run(documents):
    seen = []

    def tokenise(text):
        seen.append(text)
        return text.split()

    pipeline = make_pipeline(CountVectorizer(analyzer=tokenise), MultinomialNB())
    cvaudit.nested_cv(pipeline, {"countvectorizer__min_df": [1, 2]}, documents, THREE)

    assert sorted(seen) == sorted(set(documents))


@pytest.fixture
def mixed(documents):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "note": documents})
    table["kind"] = rng.choice(["b", "a", "c"], 150)
    table["flag"] = pd.Categorical(rng.choice(["yes", "no"], 150), ["yes", "no"])
    table.loc[::7, ["x", "kind"]] = np.nan
    table.loc[3, "kind"] = "once"
    return table


@pytest.mark.parametrize(
    "kinds",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False),
        OneHotEncoder(handle_unknown="ignore", drop="if_binary", dtype=np.float32),
        make_pipeline(
            SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
        ),
        make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(handle_unknown="ignore")),
    ],
)
def test_branches_of_a_mixed_table_are_swept(same_as_grid_search, plain_fits, mixed, kinds):
    prepare = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), ["x", "z"]),
            ("kinds", kinds, ["kind", "flag"]),
            ("words", TfidfVectorizer(), "note"),
        ]
    )
    pipeline = Pipeline([("prepare", prepare), ("model", linear_model.LogisticRegression())])
    grid = {
        "prepare__numbers__simpleimputer__strategy": ["mean", "median"],
        "prepare__words__min_df": [1, 9],
        "model__C": [0.1, 1],
    }

    assert same_as_grid_search(pipeline, grid, mixed, THREE, scoring="neg_log_loss")
    assert "ColumnTransformer" not in plain_fits


def test_none_and_nan_stay_different_categories(same_as_grid_search):
    column = np.array(["a", None, np.nan], dtype=object)[THREE][:, None]
    pipeline = make_pipeline(OneHotEncoder(), MultinomialNB())

    assert same_as_grid_search(pipeline, {"multinomialnb__alpha": [1, 9]}, column, THREE)


def test_an_unchanged_branch_of_a_union_is_fitted_once_a_split(same_as_grid_search, monkeypatch):
    union = FeatureUnion([("scale", StandardScaler()), ("reduce", PCA())])
    pipeline, grid = before_a_model(union, {"reduce__n_components": [1, 2, 3]})
    assert same_as_grid_search(pipeline, grid, X, TWO, scoring="neg_log_loss")
    fits, fit = [], StandardScaler.fit
    monkeypatch.setattr(StandardScaler, "fit", lambda *given: fits.append(1) or fit(*given))

    cvaudit.SearchCV(pipeline, grid, cv=3, refit=False).fit(X, TWO)

    assert len(fits) == 3


def test_a_scorer_that_reads_the_model_gets_the_real_one(same_as_grid_search):
    def few_trees(model, X, y):
        return -len(model.estimators_)

    forest = ensemble.RandomForestRegressor(random_state=0)

    assert same_as_grid_search(forest, SIZES, X, AMOUNT, scoring=few_trees)


def test_a_sweep_that_crashes_is_named_and_changes_no_answer():
    class Careless:
        @cvaudit.hookimpl
        def cvaudit_sweep(self, estimator):
            return cvaudit.Sweep(("alpha",), lambda batch: 1 / 0)

    arguments = linear_model.Ridge(), {"alpha": [0.1, 10]}, X, AMOUNT
    expected = cvaudit.nested_cv(*arguments).estimate.value
    plugins().register(Careless(), "careless")
    try:
        with pytest.warns(cvaudit.CvauditWarning, match="'careless' failed .ZeroDivisionError"):
            result = cvaudit.nested_cv(*arguments)
    finally:
        plugins().unregister(name="careless")

    assert result.estimate.value == pytest.approx(expected)


def test_neighbours_at_no_known_distance_count_as_tied(same_as_grid_search):
    gappy = np.where(np.random.default_rng(0).random((150, 2)) < 0.6, np.nan, X[:, :2])
    model = neighbors.KNeighborsClassifier(metric="nan_euclidean")

    assert same_as_grid_search(model, {"n_neighbors": [1, 3, 40]}, gappy, THREE)
