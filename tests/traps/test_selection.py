"""Choosing among candidates: standard errors, ties and the winner's curse."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier

from cvaudit import Holdout, InputError, ReuseWarning, audit, interval, nested_cv


class SignOfColumn(ClassifierMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, self.column] > 0).astype(int)


def test_a_refit_function_gets_chosen_and_best_scores_with_a_true_standard_error(signal):
    search = GridSearchCV(LogisticRegression(), {"C": [1e-6, 1]}, cv=KFold(4), refit=lambda _: 0)

    summary = audit(search, *signal, cv=3).search

    results = search.fit(*signal).cv_results_
    scores = np.array([results[f"split{k}_test_score"] for k in range(4)])
    assert (summary.rule, summary.chosen, summary.best) == ("refit", 0, 1)
    assert summary.best_score == pytest.approx(scores[:, 1].mean())
    assert summary.candidates[0].score == pytest.approx(scores[:, 0].mean())
    assert summary.margin == pytest.approx(scores[:, 1].std(ddof=1) / 2)


@pytest.mark.parametrize(("rule", "depth"), [("best", 50), ("one_se", 20)])
def test_tied_depths_go_to_the_first_listed_or_to_the_simplest(signal, rule, depth):
    result = nested_cv(DecisionTreeClassifier(), {"max_depth": [50, 20]}, *signal, rule=rule)

    assert [fold.params for fold in result.folds] == [{"max_depth": depth}] * 5


def test_no_order_is_guessed_for_an_unknown_parameter(signal):
    X, y = np.repeat(signal[0][:, :1], 2, axis=1), signal[1]
    grid = {"column": [0, 1]}

    with pytest.raises(InputError, match=r"(?s)column.*simplicity"):
        nested_cv(SignOfColumn(), grid, X, y, rule="one_se")
    told = nested_cv(SignOfColumn(), grid, X, y, rule="one_se", simplicity={"column": "higher"})
    assert [fold.params for fold in told.folds] == [{"column": 1}] * 5


@pytest.fixture
def guesses(rng):
    """Each of 100 columns is a model that guesses. The last 100 rows are the test set."""
    return rng.normal(size=(200, 100)), rng.integers(0, 2, 200)


def test_a_hundred_candidates_on_one_test_set_are_chosen_without_it(guesses):
    X, y = guesses
    train, test = np.arange(100), np.arange(100, 200)

    result = nested_cv(SignOfColumn(), {"column": range(100)}, X, y, outer=[(train, test)])

    [fold] = result.folds
    on_test = ((X[test] > 0) == y[test, None]).mean(axis=0)
    assert all(set(a) | set(b) <= set(train) for a, b in fold.inner)
    assert fold.score == on_test[fold.params["column"]] < on_test.max()
    assert result.estimate.low < 0.5 < result.estimate.high


def test_counting_the_looks_widens_the_winners_interval_to_cover_chance(guesses):
    X, y = guesses
    errors = (X[100:] > 0) != y[100:, None]
    winner = errors[:, errors.mean(axis=0).argmin()]

    assert interval(winner).high < 0.5 < interval(winner, looks=100).high


def test_the_ledger_counts_the_looks_that_nobody_did(guesses):
    X, y = guesses
    with pytest.warns(ReuseWarning):
        tried = [Holdout(X[100:], y[100:]).score_predictions((x > 0) * 1) for x in X[100:].T]

    winner = max(tried[1:], key=lambda estimate: estimate.value)
    assert winner.low < 0.5 < winner.value


def test_models_tried_earlier_are_a_stated_blind_spot(signal):
    report = audit(LogisticRegression(), *signal)

    assert any("tried on these rows before" in spot for spot in report.blind_spots)
