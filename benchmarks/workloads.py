"""Everyday searches, on scikit-learn's bundled tables and seeded synthetic ones."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as ResamplingPipeline
from lightgbm import LGBMRegressor
from sklearn import datasets
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE, SelectPercentile, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier


class Workload(NamedTuple):
    pipeline: Any
    grid: Any
    X: Any
    y: Any
    scoring: str


def customers(n_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """A mixed table with gaps, and an amount that depends on it."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 8)), columns=[f"x{n}" for n in range(8)])
    amount = X.x0 + X.x1 * X.x2 + np.abs(X.x3) + rng.normal(size=n_rows)
    for number, levels in enumerate([3, 5, 8, 20]):
        codes = rng.integers(levels, size=n_rows)
        X[f"kind{number}"] = [f"level {code}" for code in codes]
        amount += rng.normal(scale=0.5, size=levels)[codes]
    gaps = ["x0", "x4", "kind1"]
    X[gaps] = X[gaps].mask(rng.random((n_rows, 3)) < 0.08)
    return X, amount


def preparation() -> ColumnTransformer:
    numbers = Pipeline([("fill", SimpleImputer()), ("scale", StandardScaler())])
    kinds = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    )
    return ColumnTransformer(
        [
            ("numbers", numbers, [f"x{n}" for n in range(8)]),
            ("kinds", kinds, [f"kind{n}" for n in range(4)]),
        ],
        sparse_threshold=0,
    )


def chain(**steps: Any) -> Pipeline:
    return Pipeline(list(steps.items()))


def imputing() -> Workload:
    X, amount = customers(3000)
    grid = {"prepare__numbers__fill__strategy": ["mean", "median"], "model__C": [0.01, 0.1, 1, 10]}
    pipeline = chain(prepare=preparation(), model=LogisticRegression(max_iter=300))
    return Workload(pipeline, grid, X, np.where(amount > 1.5, "large", "small"), "f1_macro")


def elastic_net() -> Workload:
    pipeline = chain(terms=PolynomialFeatures(), scale=StandardScaler(), model=ElasticNet())
    grid = {"model__alpha": np.logspace(-1, 1, 6), "model__l1_ratio": [0.2, 0.5, 0.9]}
    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True)
    return Workload(pipeline, grid, X, y, "neg_root_mean_squared_error")


def pruned_tree() -> Workload:
    grid = {"max_depth": [3, 6, None], "ccp_alpha": [0, 0.002, 0.005, 0.01, 0.03]}
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    return Workload(DecisionTreeClassifier(random_state=0), grid, X, y, "balanced_accuracy")


def extra_trees() -> Workload:
    X, amount = customers(600)
    pipeline = chain(prepare=preparation(), model=ExtraTreesRegressor(random_state=0))
    grid = {"model__n_estimators": [15, 30, 60], "model__max_depth": [4, 8, None]}
    return Workload(pipeline, grid, X, amount, "r2")


def xgboost() -> Workload:
    X, y = datasets.make_classification(1500, 20, n_informative=8, weights=[0.8], random_state=0)
    grid = {"n_estimators": [25, 50, 100], "max_depth": [2, 4]}
    return Workload(XGBClassifier(n_jobs=1), grid, X, y, "average_precision")


def documents() -> Workload:
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    texts = [
        " ".join(f"w{word + topic * (word % 7 == 0)}" for word in rng.zipf(1.3, 70) % 5000)
        for topic in y
    ]
    grid = {
        "words__ngram_range": [(1, 1), (1, 2)],
        "words__max_features": [500, 3000],
        "model__C": [0.1, 1],
    }
    pipeline = chain(words=TfidfVectorizer(), model=LinearSVC(random_state=0))
    return Workload(pipeline, grid, texts, y, "accuracy")


def digits_svm() -> Workload:
    X, y = datasets.load_digits(return_X_y=True)
    grid = {"reduce__n_components": [10, 25], "model__C": [1, 10], "model__gamma": ["scale", 0.01]}
    pipeline = chain(scale=StandardScaler(), reduce=PCA(svd_solver="full"), model=SVC())
    return Workload(pipeline, grid, X[:900], y[:900], "f1_weighted")


def rebalancing() -> Workload:
    X, y = datasets.make_classification(1200, 24, n_informative=6, weights=[0.9], random_state=0)
    steps = [
        ("scale", StandardScaler()),
        ("balance", SMOTE(random_state=0)),
        ("select", RFE(LogisticRegression(), step=2)),
        ("model", LogisticRegression()),
    ]
    grid = {"select__n_features_to_select": [4, 8, 16], "model__C": [0.1, 1, 10]}
    return Workload(ResamplingPipeline(steps), grid, X, y, "f1")


def swapped_models() -> Workload:
    X, y = datasets.make_regression(800, 60, n_informative=10, noise=30, random_state=0)
    pipeline = chain(scale=StandardScaler(), select=SelectPercentile(f_regression), model=Ridge())
    shares = {"select__percentile": [15, 40, 100]}
    grid = [
        {**shares, "model__alpha": [0.1, 1, 10, 100]},
        {**shares, "model": [KNeighborsRegressor()], "model__n_neighbors": [3, 9, 27]},
    ]
    return Workload(pipeline, grid, X, y, "neg_mean_absolute_error")


def lightgbm() -> Workload:
    X = pd.read_csv(Path(__file__).parents[1] / "examples" / "auto.csv").drop(columns="name")
    grid = {"n_estimators": [50, 100, 200, 400], "num_leaves": [4, 16]}
    model = LGBMRegressor(n_jobs=1, verbose=-1)
    return Workload(model, grid, X.drop(columns="mpg"), X.mpg, "neg_mean_squared_error")


def gradient_boosting() -> Workload:
    X, y = datasets.load_breast_cancer(return_X_y=True)
    grid = {"n_estimators": [10, 20, 40], "learning_rate": [0.1, 0.3]}
    model = GradientBoostingClassifier(max_depth=2, random_state=0)
    return Workload(model, grid, X, y, "neg_brier_score")


WORKLOADS = {
    build.__name__: build
    for build in (
        imputing,
        elastic_net,
        pruned_tree,
        extra_trees,
        xgboost,
        documents,
        digits_svm,
        rebalancing,
        swapped_models,
        lightgbm,
        gradient_boosting,
    )
}
