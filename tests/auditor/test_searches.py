"""Searches are audited as they are, with their best score beside the nested one."""

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, cross_val_score

from cvaudit import audit, nested_cv

GRID = {"C": [100, 1, 0.3, 1e-4]}
OUTER = KFold(3, shuffle=True, random_state=1)
METRICS = {"hits": "accuracy", "loss": "neg_log_loss"}


def second_best(results):
    return int(np.argsort(results["rank_test_score"], kind="stable")[1])


@pytest.mark.parametrize(
    "search",
    [
        GridSearchCV(LogisticRegression(), GRID, cv=3),
        GridSearchCV(LogisticRegression(), GRID, cv=KFold(2), scoring=METRICS, refit="loss"),
        RandomizedSearchCV(
            LogisticRegression(),
            {"C": loguniform(1e-3, 10)},
            n_iter=3,
            cv=KFold(2),
            scoring="neg_brier_score",
            random_state=4,
        ),
    ],
    ids=["grid", "several metrics", "randomised"],
)
def test_a_search_gets_the_best_and_nested_scores_of_scikit_learn(signal, search):
    report = audit(search, *signal, cv=OUTER)

    assert not hasattr(search, "best_score_")
    nested = cross_val_score(search, *signal, cv=OUTER)
    assert [fold.score for fold in report.validations[-1].folds] == pytest.approx(nested)
    search.fit(*signal)
    assert report.search.best_score == pytest.approx(search.best_score_)
    assert report.search.best == search.best_index_


def test_a_refit_function_chooses_in_every_outer_split(signal):
    search = GridSearchCV(
        LogisticRegression(), GRID, cv=KFold(2), scoring="neg_log_loss", refit=second_best
    )

    report = audit(search, *signal, cv=OUTER)

    nested = cross_val_score(search, *signal, cv=OUTER)
    assert [fold.score for fold in report.validations[-1].folds] == pytest.approx(nested)
    assert report.search.chosen == search.fit(*signal).best_index_ != report.search.best


@pytest.mark.parametrize("rule", ["best", "one_se"])
def test_both_rules_are_shown_and_the_one_asked_for_is_quoted(signal, rule):
    options = {"scoring": "neg_log_loss", "inner": KFold(3)}

    report = audit(LogisticRegression(), *signal, param_grid=GRID, rule=rule, cv=3, **options)

    assert report.search.rule == rule
    assert report.estimate.value == report.search.nested[rule].value
    for each in ("best", "one_se"):
        alone = nested_cv(LogisticRegression(), GRID, *signal, rule=each, outer=3, **options)
        assert report.search.nested[each].value == pytest.approx(alone.estimate.value)


def test_the_one_se_choice_is_the_simplest_within_a_standard_error_of_the_best(signal):
    grid = {"C": [10, 1, 0.2, 1e-4]}
    search = GridSearchCV(LogisticRegression(), grid, cv=KFold(4), scoring="neg_log_loss")

    summary = audit(search, *signal, cv=2).search

    results = search.fit(*signal).cv_results_
    margin = results["std_test_score"][search.best_index_] / np.sqrt(4 - 1)
    within = np.flatnonzero(results["mean_test_score"] >= search.best_score_ - margin)
    assert summary.margin == pytest.approx(margin)
    assert summary.one_se == within.max() != summary.best


def test_a_parameter_without_an_order_stays_at_the_best_value_and_is_named(signal):
    grid = {"C": [1, 0.1], "solver": ["lbfgs", "liblinear"]}

    summary = audit(LogisticRegression(), *signal, param_grid=grid, cv=2).search

    best, simplest = summary.candidates[summary.best], summary.candidates[summary.one_se]
    assert simplest.params["solver"] == best.params["solver"]
    assert "solver" in summary.one_se_note


def test_without_a_grid_there_is_no_search(signal):
    assert audit(LogisticRegression(), *signal).search is None
