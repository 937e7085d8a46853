import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit

import cvaudit

GRID = {"strategy": ["prior", "most_frequent"]}
ENTITY, PERIOD = np.repeat(np.arange(30), 24), np.tile(np.arange(24), 30)
VARYING = np.random.default_rng(0).integers(2, size=720)


def folds(y, **options):
    return cvaudit.nested_cv(DummyClassifier(), GRID, np.zeros((len(y), 1)), y, **options).folds


def every_split(folds):
    return [split for fold in folds for split in [(fold.train, fold.test), *fold.inner]]


@pytest.mark.parametrize(
    ("model", "splitter"), [(DummyClassifier(), StratifiedKFold), (DummyRegressor(), KFold)]
)
def test_a_count_gives_scikit_learns_seeded_shuffled_folds(model, splitter):
    result = cvaudit.nested_cv(model, None, np.zeros((720, 1)), VARYING, random_state=7)

    expected = splitter(5, shuffle=True, random_state=7).split(VARYING, VARYING)
    assert [fold.test.tolist() for fold in result.folds] == [test.tolist() for _, test in expected]


@pytest.mark.parametrize("n_groups", [40, 3000])
def test_grouped_folds_keep_groups_whole_and_spread_a_rare_class(n_groups):
    groups = np.repeat(np.arange(n_groups), 3)
    y = (groups < 5).astype(int)

    result = folds(y, groups=groups)

    assert [y[fold.test].sum() for fold in result] == [3] * 5
    assert not any(set(groups[a]) & set(groups[b]) for a, b in every_split(result))


@pytest.mark.parametrize("groups", [None, ENTITY, np.repeat(np.arange(37), np.arange(1, 38))])
def test_repeats_draw_different_folds_that_each_cover_the_rows(groups):
    y = VARYING[: 720 if groups is None else len(groups)]

    result = folds(y, groups=groups, repeats=2)

    assert len({tuple(fold.test) for fold in result}) == 10
    assert set(np.bincount(np.concatenate([fold.test for fold in result]))) == {2}


@pytest.mark.parametrize(
    ("y", "new_groups", "holds_out"),
    [
        (VARYING, None, False),
        (VARYING, True, True),
        (ENTITY % 2, None, True),
        (ENTITY % 2, False, False),
    ],
)
def test_groups_with_time_run_forward_and_hold_out_groups_when_they_should(
    y, new_groups, holds_out
):
    result = folds(y, groups=ENTITY, time=PERIOD, new_groups=new_groups, outer=3)

    for train, test in every_split(result):
        assert PERIOD[train].max() < PERIOD[test].min()
        assert set(ENTITY[train]).isdisjoint(ENTITY[test]) == holds_out


def test_groups_that_first_appear_in_a_period_are_all_scored():
    result = folds(ENTITY % 2, groups=ENTITY, time=ENTITY)

    assert [len(fold.test) for fold in result] == [5 * 24] * 5


def test_a_time_split_governs_the_inner_loop_with_its_gap():
    result = folds(VARYING, outer=cvaudit.TimeSplit(PERIOD, 2, test_size=3, gap=2))

    assert {PERIOD[b].min() - PERIOD[a].max() for a, b in every_split(result)} == {3}


def test_splits_that_run_forward_in_row_order_get_forward_inner_splits():
    result = folds(VARYING, outer=TimeSeriesSplit(4, gap=5))

    assert {b.min() - a.max() for a, b in every_split(result)} == {6}


@pytest.mark.parametrize(
    "inner", [TimeSeriesSplit(2, gap=5), cvaudit.TimeSplit(np.arange(720), 2, gap=5)]
)
def test_forward_inner_splits_never_sit_inside_shuffled_outer_folds(inner):
    result = folds(VARYING, inner=inner)

    assert {b.min() - a.max() for a, b in every_split(result)} == {6}


def test_too_few_groups_for_the_inner_loop_names_the_inner_option():
    with pytest.raises(cvaudit.SplitError, match=r"cannot be split for tuning.*Pass inner=4"):
        folds(VARYING, groups=ENTITY % 5, inner=5)


def test_a_rare_class_gets_fewer_inner_folds_rather_than_an_error():
    y = (np.arange(90) < 3).astype(int)

    assert {len(fold.inner) for fold in folds(y, outer=3, scoring="roc_auc")} == {2}


@pytest.mark.parametrize("pair", [([0, 1], 2), ([0, 1], [[2], [3]]), {"train": [0], "test": [1]}])
def test_a_split_that_is_not_two_lists_of_rows_is_refused(pair):
    with pytest.raises(cvaudit.SplitError, match="not a pair"):
        cvaudit.audit(DummyClassifier(), np.zeros((720, 1)), VARYING, cv=[pair])
