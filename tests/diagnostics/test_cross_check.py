"""A forest's out-of-bag error, and an SVM's support-vector bound."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cvaudit

HALVES = KFold(2, shuffle=True, random_state=0)


def test_the_out_of_bag_error_is_the_forests_own(two_classes):
    X, y = two_classes
    forest = RandomForestClassifier(30, oob_score=True, random_state=0)
    scores = [forest.fit(X[train], y[train]).oob_score_ for train, _ in HALVES.split(X)]

    check = cvaudit.cross_check(
        RandomForestClassifier(30, random_state=0), X, np.array(["a", "b"])[y], cv=HALVES
    )

    assert check.value == pytest.approx(1 - np.mean(scores))
    assert check.cv == pytest.approx(1 - cross_val_score(forest, X, y, cv=HALVES).mean())
    assert check.agrees


def test_rows_that_every_tree_drew_are_left_out(numbers):
    X, y = numbers
    model = make_pipeline(StandardScaler(), RandomForestRegressor(3))

    # The forest gives those rows a prediction of 0, which is far from a shifted target.
    near, far = (cvaudit.cross_check(model, X, y + shift, cv=HALVES) for shift in (0, 1e4))

    assert far.value == pytest.approx(near.value, rel=0.3)


def test_the_share_of_support_vectors_bounds_leave_one_out(two_classes):
    X, y = (each[:80] for each in two_classes)
    model, trains = SVC(gamma=0.1), [train for train, _ in HALVES.split(X)]

    check = cvaudit.cross_check(model, X, y, cv=HALVES)

    shares = [len(model.fit(X[rows], y[rows]).support_) / len(rows) for rows in trains]
    left_out = [cross_val_score(model, X[rows], y[rows], cv=LeaveOneOut()) for rows in trains]
    assert check.value == pytest.approx(np.mean(shares))
    assert check.value >= 1 - np.mean(left_out)


@pytest.mark.parametrize(
    ("model", "options", "reason"),
    [
        (ExtraTreesClassifier(3), {}, "bootstrap=True"),
        (RandomForestClassifier(3), {"groups": np.arange(200) // 5}, "ignores groups and time"),
        (SVC(), {"time": np.arange(200)}, "ignores groups and time"),
        (make_pipeline(SelectKBest(k=2), SVC()), {}, "may learn from the labels"),
        (SVC(), {"sample_weight": np.arange(1, 201)}, "weighted"),
    ],
)
def test_it_says_why_it_does_not_apply(model, options, reason, two_classes):
    with pytest.raises(cvaudit.NotApplicable, match=reason):
        cvaudit.cross_check(model, *two_classes, **options)
