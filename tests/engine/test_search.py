import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import cvaudit
from cvaudit import SearchCV

X, Y = make_classification(120, 6, flip_y=0.15, random_state=0)
GRID = {"C": [0.001, 0.1, 10, 1000]}
WEIGHTS = np.random.default_rng(0).uniform(0.1, 4, 120)
GROUPS = np.arange(120) % 12


def fitted_attributes(search):
    return {name for name in vars(search) if name.endswith("_") and not name.startswith("_")}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"refit": False},
        {"return_train_score": True, "cv": 3},
        {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc", "return_train_score": True},
        {"scoring": {"a": "f1", "b": "neg_log_loss"}, "refit": False},
        {"refit": lambda results: int(results["std_test_score"].argmin())},
        {"scoring": lambda model, X, y: {"a": model.score(X, y), "b": 1.0}, "refit": "a"},
    ],
)
def test_it_has_the_fitted_attributes_of_a_grid_search(options):
    table = pd.DataFrame(X, columns=list("abcdef"))

    ours, theirs = (
        search(LogisticRegression(), GRID, **options).fit(table, Y)
        for search in (SearchCV, GridSearchCV)
    )

    assert fitted_attributes(ours) == fitted_attributes(theirs)
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for name, expected in theirs.cv_results_.items():
        if name != "params" and not name.endswith("time"):
            assert list(ours.cv_results_[name]) == pytest.approx(list(expected)), name
    for name in ("best_index_", "best_params_", "best_score_", "n_splits_", "multimetric_"):
        assert getattr(ours, name, None) == pytest.approx(getattr(theirs, name, None))
    if ours.refit:
        assert ours.predict_proba(table) == pytest.approx(theirs.predict_proba(table))
        assert ours.score(table, Y) == theirs.score(table, Y)


@pytest.mark.parametrize("error_score", [np.nan, 0, -5.0])
def test_a_failing_candidate_gets_the_error_score(same_as_grid_search, error_score):
    grid = {"C": [-1, 1]}

    assert same_as_grid_search(SVC(), grid, X, Y, error_score=error_score, return_train_score=True)
    with pytest.warns(FitFailedWarning, match="5 fits failed out of a total of 10"):
        SearchCV(SVC(), grid, error_score=0).fit(X, Y)


def test_raise_gives_the_estimators_own_error_and_all_failing_gives_scikit_learns():
    with pytest.raises(ValueError, match=r"^The 'C' parameter of SVC"):
        SearchCV(SVC(), {"C": [-1, 1]}, error_score="raise").fit(X, Y)
    with pytest.raises(ValueError, match="All the 5 fits failed"):
        SearchCV(SVC(), {"C": [-1]}, cv=KFold().split(X)).fit(X, Y)


@pytest.mark.parametrize(
    ("estimator", "grid", "y", "scoring"),
    [
        (Ridge(), {"alpha": [1, 99]}, X[:, :2], None),
        (KMeans(random_state=0), {"n_clusters": [2, 3]}, None, None),
        (LogisticRegression(), GRID, Y + 1, "f1"),
        (LogisticRegression(), GRID, np.array(["no", "yes"])[Y], "neg_brier_score"),
        (LogisticRegression(), GRID, np.r_[2, Y[1:]], "neg_log_loss"),
    ],
)
def test_what_the_engine_would_treat_differently_is_left_to_scikit_learn(
    same_as_grid_search, estimator, grid, y, scoring
):
    assert not same_as_grid_search(estimator, grid, X, y, scoring=scoring)


def test_groups_and_weights_go_where_grid_search_sends_them(same_as_grid_search):
    fit = {"groups": GROUPS, "sample_weight": WEIGHTS}

    assert same_as_grid_search(LogisticRegression(), GRID, X, Y, fit, cv=GroupKFold(3))


@pytest.mark.parametrize("scaler_is_weighted", [True, False])
def test_metadata_is_routed_as_requested(same_as_grid_search, scaler_is_weighted):
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=scaler_is_weighted),
            LogisticRegression().set_fit_request(sample_weight="importance"),
        )
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight=True)
        fit = {"groups": GROUPS, "sample_weight": WEIGHTS, "importance": WEIGHTS[::-1]}
        grid = {"logisticregression__C": GRID["C"]}

        assert same_as_grid_search(pipeline, grid, X, Y, fit, cv=GroupKFold(3), scoring=scorer)


def test_distributions_are_drawn_as_a_randomised_search_draws_them():
    space = {"C": stats.loguniform(0.01, 100), "gamma": ["scale", 0.5]}

    ours = SearchCV(SVC(), space, n_iter=6, random_state=3).fit(X, Y)

    theirs = RandomizedSearchCV(SVC(), space, n_iter=6, random_state=3).fit(X, Y)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_one_se_refits_the_simplest_within_a_standard_error():
    grid = {"C": np.logspace(-3, 2, 11)}

    search = SearchCV(LogisticRegression(), grid, rule="one_se", scoring="neg_log_loss").fit(X, Y)

    means, spreads = (search.cv_results_[f"{part}_test_score"] for part in ("mean", "std"))
    simplest = np.argmax(means >= means.max() - spreads[means.argmax()] / 4**0.5)
    assert search.best_index_ == simplest < means.argmax()
    assert grid["C"][simplest] == search.best_estimator_.C
    assert search.best_score_ == means[simplest]


def test_it_clones_pickles_and_can_be_audited():
    search = SearchCV(SVC(), GRID, rule="one_se").fit(X, Y)

    assert pickle.loads(pickle.dumps(search)).predict(X).tolist() == search.predict(X).tolist()
    assert clone(search).fit(X, Y).best_params_ == search.best_params_
    summary = cvaudit.audit(search, X, Y).search
    assert (summary.rule, summary.chosen) == ("one_se", search.best_index_)


@pytest.mark.parametrize(
    ("estimator", "grid"), [(LogisticRegression(), {"C": [0.1, 1]}), (Ridge(), {"alpha": [0.1, 1]})]
)
def test_it_passes_every_estimator_check_that_grid_search_passes(estimator, grid):
    def passed(search):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = check_estimator(
                search(estimator, grid, cv=2, error_score="raise"), on_fail=None
            )
        return {each["check_name"] for each in results if each["status"] == "passed"}

    expected = passed(GridSearchCV)
    assert len(expected) > 30
    assert expected - passed(SearchCV) == set()
