"""The user's own splits are audited, and scored beside sound ones."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from cvaudit import audit

SHUFFLED = KFold(5, shuffle=True, random_state=0)
MSE = "neg_mean_squared_error"


def tree_on(column):
    keep = make_column_transformer(("passthrough", [column]))
    return make_pipeline(keep, DecisionTreeRegressor(random_state=0))


@pytest.mark.parametrize(("groups", "severity"), [("patient", "error"), (None, "warning")])
def test_splits_through_entities_are_shown_beside_grouped_ones(visits, groups, severity):
    report = audit(tree_on("patient"), *visits, cv=SHUFFLED, groups=groups, scoring=MSE)

    own, sound = report.validations
    expected = cross_val_score(tree_on("patient"), *visits, cv=SHUFFLED, scoring=MSE)
    assert [fold.score for fold in own.folds] == pytest.approx(expected)
    assert -sound.estimate.value > -5 * own.estimate.value
    assert (report.estimate, sound.entities, report.verdict) == (sound.estimate, "new", "failed")
    [finding] = [found for found in report.findings if found.kind == "group"]
    assert (finding.severity, finding.columns[0]) == (severity, "patient")


@pytest.mark.parametrize(("time", "severity"), [("date", "error"), (None, "warning")])
def test_splits_that_train_on_the_future_are_shown_beside_forward_ones(drifting, time, severity):
    report = audit(tree_on("day"), *drifting, cv=SHUFFLED, time=time, scoring=MSE)

    own, sound = report.validations
    assert -sound.estimate.value > -3 * own.estimate.value
    assert all(fold.train_period[1] < fold.test_period[0] for fold in sound.folds)
    [finding] = [found for found in report.findings if found.kind == "temporal"]
    assert (finding.severity, finding.columns[0]) == (severity, "date")


def test_own_splits_that_are_sound_pass_and_are_the_ones_to_quote(visits, drifting):
    grouped = audit(tree_on("patient"), *visits, cv=GroupKFold(4), groups="patient")
    forward = audit(tree_on("day"), *drifting, cv=TimeSeriesSplit(3), time="date")

    for report in (grouped, forward):
        assert report.passed
        assert [estimate.name for estimate in report.estimates] == ["sound split", "your split"]


def test_a_leaky_estimate_carries_no_guarantee_and_its_sound_twin_does(visits):
    X, y = visits[0], (visits[1] > 0).astype(int)

    def guaranteed(report):
        return [any(other.guaranteed for other in e.alternatives) for e in report.estimates]

    report = audit(DecisionTreeClassifier(), X, y, cv=SHUFFLED, groups="patient")

    assert guaranteed(report) == [False, True]


def test_groups_with_time_score_known_entities_unless_new_ones_are_asked_for(visits):
    options = {"groups": "patient", "time": "day", "cv": 3, "scoring": MSE}

    known = audit(tree_on("patient"), *visits, **options)
    new = audit(tree_on("patient"), *visits, new_groups=True, **options)

    assert (known.validations[-1].entities, new.validations[-1].entities) == ("known", "new")
    assert "known entities" in known.validations[-1].population
    assert -new.estimate.value > -5 * known.estimate.value
    assert known.passed
    assert new.passed


def test_a_label_that_is_constant_within_groups_scores_new_entities(visits, rng):
    X = visits[0]
    y = rng.normal(size=40)[X["patient"]]

    report = audit(tree_on("patient"), X, y, groups="patient", time="day", cv=3, scoring=MSE)

    assert report.validations[-1].entities == "new"
    assert -report.estimate.value > np.var(y) / 2


def test_an_undeclared_entity_under_forward_splits_is_only_advice(visits):
    report = audit(tree_on("patient"), *visits, time="day", cv=3)

    assert [(found.kind, found.severity) for found in report.findings] == [("group", "info")]
    assert report.passed
