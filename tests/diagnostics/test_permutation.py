"""The label-permutation test."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import permutation_test_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import cvaudit


def test_the_shuffled_scores_are_distributed_as_scikit_learns(two_classes, folds):
    score, expected, p_value = permutation_test_score(
        GaussianNB(), *two_classes, cv=folds, n_permutations=49
    )

    result = cvaudit.permutation_test(GaussianNB(), *two_classes, cv=folds, n_permutations=49)

    assert (result.score, result.p_value) == pytest.approx((score, p_value))
    assert stats.mannwhitneyu(result.permuted, expected).pvalue > 0.01
    assert result.above_chance is False


def test_without_signal_the_p_value_is_uniform_though_rows_share_labels():
    rng, groups = np.random.default_rng(0), np.arange(48) // 4
    p_values = [
        cvaudit.permutation_test(
            Ridge(),
            rng.normal(size=(12, 2))[groups],
            rng.normal(size=12)[groups],
            groups=groups,
            cv=2,
            n_permutations=4,
            random_state=seed,
        ).p_value
        for seed in range(60)
    ]

    counts = [p_values.count(rank / 5) for rank in range(1, 6)]
    assert sum(counts) == 60
    assert stats.chisquare(counts).pvalue > 0.01


def test_selection_and_tuning_are_redone_on_each_shuffle():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 500)), pd.Series(["a", "b"] * 20)
    model = make_pipeline(SelectKBest(), GaussianNB())

    result = cvaudit.permutation_test(
        model, X, y, param_grid={"selectkbest__k": [2, 10]}, cv=4, n_permutations=19
    )

    assert np.mean(result.permuted) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("y", "shuffled"),
    [(np.arange(24) % 6, "between whole groups"), (np.arange(24), "within each group")],
)
def test_labels_move_as_the_groups_allow(y, shuffled):
    groups, seen = np.arange(24) % 6, []

    class Noting(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            seen.append(pd.DataFrame({"row": X[:, 0], "group": X[:, 0] % 6, "label": y}))
            return self

        def predict(self, X):
            return np.zeros(len(X))

    result = cvaudit.permutation_test(
        Noting(), np.arange(24)[:, None], y, groups=groups, cv=2, n_permutations=5
    )

    assert result.shuffled == shuffled
    assert any((fit.label != y[fit.row]).any() for fit in seen)
    if shuffled == "within each group":
        assert all((fit.label % 6 == fit.group).all() for fit in seen)
    else:
        assert all((fit.groupby("group").label.nunique() == 1).all() for fit in seen)


def test_a_run_that_fails_counts_against_the_model(numbers):
    X, y = numbers
    real = dict(zip(X[:, 0], y, strict=True))

    class Fussy(Ridge):
        def fit(self, X, y):
            if y[0] != real[X[0, 0]] and y[0] > 0:
                raise ValueError("not these labels")
            return super().fit(X, y)

    result = cvaudit.permutation_test(Fussy(), X, y, cv=2, n_permutations=19)

    assert 0 < result.failed == 19 - len(result.permuted)
    assert result.p_value == (1 + result.failed) / 20


def test_a_model_that_remembers_its_evaluation_rows_scores_above_chance(two_classes):
    X, y = (each[:60] for each in two_classes)
    labels = {}

    class Remembering(GaussianNB):
        """Keeps labels outside the fit, so a later split knows what an earlier one trained on."""

        def fit(self, X, y):
            labels.update(zip(X[:, 0], y, strict=True))
            return super().fit(X, y)

        def predict(self, X):
            return np.array([labels.get(key, 0) for key in X[:, 0]])

    result = cvaudit.permutation_test(Remembering(), X, y, n_permutations=19)

    assert result.above_chance
    assert "suggests a leak" in str(result)


def test_time_is_not_shuffled(numbers):
    with pytest.raises(cvaudit.NotApplicable, match="time order"):
        cvaudit.permutation_test(Ridge(), *numbers, time=np.arange(120))


@pytest.mark.parametrize(
    ("count", "confidence", "reading"),
    [(18, 0.95, "at least 19."), (19, 0.95, "is evidence"), (19, 0.99, "at least 99.")],
)
def test_too_few_reruns_are_not_read_as_a_weak_signal(numbers, count, confidence, reading):
    result = cvaudit.permutation_test(
        Ridge(), *numbers, n_permutations=count, confidence=confidence
    )

    assert reading in result.statement
