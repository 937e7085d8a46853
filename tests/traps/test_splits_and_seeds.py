"""Splits are drawn once, read as positions and checked; randomness is pinned and recorded."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from cvaudit import InputError, SplitError, audit, nested_cv

STRENGTHS = {"C": [0.1, 1]}


@pytest.mark.parametrize("seed", [None, np.random.RandomState(3)], ids=["none", "instance"])
def test_an_unseeded_splitter_gives_every_candidate_and_run_the_same_folds(signal, seed):
    loops = {"outer": KFold(3, shuffle=True, random_state=seed)}
    loops["inner"] = KFold(3, shuffle=True, random_state=seed)

    first, second = (
        nested_cv(LogisticRegression(), {"C": [1, 1]}, *signal, random_state=41, **loops)
        for _ in range(2)
    )

    for a, b in zip(first.folds, second.folds, strict=True):
        assert np.array_equal(a.test, b.test)
        assert a.candidate_scores[0] == a.candidate_scores[1] == b.candidate_scores[0]
    assert first.seeds["random_state"] == "41"
    assert len(first.seeds) > 1


@pytest.mark.parametrize("seed", [None, np.random.RandomState(3)], ids=["none", "instance"])
def test_an_unseeded_forest_scores_the_same_twice_and_its_seed_is_recorded(signal, seed):
    forest = ExtraTreesRegressor(3, random_state=seed)

    first, second = (nested_cv(forest, None, *signal, outer=3) for _ in range(2))

    assert first.estimate.value == second.estimate.value
    assert len(first.seeds) > 1
    assert forest.random_state is seed


def test_ordered_rows_are_shuffled_and_the_order_is_noted(rng):
    x = np.arange(100.0)
    mixed = rng.permutation(x)

    ordered = audit(DecisionTreeRegressor(), x[:, None], x)
    shuffled = audit(DecisionTreeRegressor(), mixed[:, None], mixed)

    assert ordered.estimate.value > 0.99
    assert [f.severity for f in ordered.findings if f.kind == "temporal"] == ["info"]
    assert [f for f in shuffled.findings if f.kind == "temporal"] == []


def test_a_target_whose_index_disagrees_with_the_table_is_an_error(signal):
    X, y = pd.DataFrame(signal[0]), pd.Series(signal[1])
    reordered = y.sample(frac=1, random_state=0)

    with pytest.raises(InputError, match="index"):
        nested_cv(LogisticRegression(), None, X, reordered)
    result = nested_cv(LogisticRegression(), None, X.loc[reordered.index], reordered)
    assert result.estimate.value > 0.7


def test_splits_are_positions_and_never_index_labels(signal):
    X = pd.DataFrame(signal[0], index=np.arange(120) + 50)
    positions = list(KFold(3).split(X))
    labels = [(X.index[train], X.index[test]) for train, test in positions]

    with pytest.raises(SplitError, match="position"):
        nested_cv(LogisticRegression(), None, X, signal[1], outer=labels)
    result = nested_cv(LogisticRegression(), None, X, signal[1], outer=positions)
    assert np.array_equal(result.folds[0].test, np.arange(40))


def test_a_row_on_both_sides_is_an_error_or_an_overlap_finding(signal, problems):
    rows = np.arange(120)
    leaky, sound = [(rows, rows[80:])], [(rows[:80], rows[80:])]

    with pytest.raises(SplitError, match="both sides"):
        nested_cv(KNeighborsClassifier(1), None, *signal, outer=leaky)
    report = audit(KNeighborsClassifier(1), *signal, cv=leaky)

    assert report.estimates[0].value == 1
    assert problems(report) == {"overlap"}
    assert problems(audit(KNeighborsClassifier(1), *signal, cv=sound)) == set()


def test_a_generator_of_splits_scores_as_its_list_does(signal):
    X, y = signal

    listed = nested_cv(LogisticRegression(), STRENGTHS, X, y, outer=list(KFold(4).split(X)))
    generated = nested_cv(LogisticRegression(), STRENGTHS, X, y, outer=KFold(4).split(X))
    report = audit(LogisticRegression(), X, y, param_grid=STRENGTHS, cv=KFold(4).split(X))

    assert generated.estimate.value == report.estimate.value == listed.estimate.value


def test_a_generator_that_is_used_up_is_a_clear_error(signal):
    splits = KFold(4).split(signal[0])
    nested_cv(LogisticRegression(), None, *signal, outer=splits)

    with pytest.raises(SplitError, match="generator"):
        nested_cv(LogisticRegression(), None, *signal, outer=splits)


def test_inner_splits_of_the_whole_table_are_refused_in_favour_of_a_splitter(signal):
    with pytest.raises(InputError, match="splitter"):
        nested_cv(LogisticRegression(), STRENGTHS, *signal, inner=list(KFold(3).split(signal[0])))

    result = nested_cv(LogisticRegression(), STRENGTHS, *signal, inner=KFold(3))
    assert all(len(fold.inner) == 3 for fold in result.folds)
