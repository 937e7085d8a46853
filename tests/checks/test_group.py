import numpy as np
import pandas as pd
import pytest

from cvaudit import NotApplicable
from cvaudit_checks.group import cvaudit_check as check


@pytest.fixture
def visits(rng):
    """200 patients with one outcome each, seen between 2 and 8 times."""
    patient = np.repeat(np.arange(200), rng.integers(2, 9, 200))
    X = pd.DataFrame(
        {
            "height": rng.integers(150, 200, 200)[patient],
            "days_followed": rng.integers(0, 4000, 200)[patient],
            "patient": patient,
            "day": rng.integers(0, 12, len(patient)),
            "reading": rng.normal(size=len(patient)),
        }
    )
    return X, (rng.random(200) < 0.5)[patient]


def test_declared_groups_that_cross_are_one_error(evidence_of, visits):
    [finding] = check(evidence_of(*visits, groups="patient"))

    assert (finding.kind, finding.severity, finding.voids_guarantee) == ("group", "error", True)
    assert finding.columns == ("patient",)
    assert "200 declared groups" in finding.message


def test_held_out_groups_pass_although_their_attributes_cross(evidence_of, grouped, visits):
    X, y = visits

    assert check(evidence_of(X, y, groups="patient", cv=grouped(X.patient))) == []


def test_declared_groups_may_cross_when_the_score_is_for_known_ones(evidence_of, forward, visits):
    X, y = visits
    evidence = evidence_of(X, y, groups="patient", time="day", cv=forward(X.day), new_groups=False)

    assert check(evidence) == []


@pytest.mark.parametrize("dtype", [int, float, str, "category", "Int64"])
def test_an_undeclared_id_is_named_before_its_alias(dtype, evidence_of, grouped, visits):
    X, y = visits
    X = X.astype({"patient": dtype})
    [finding] = check(evidence_of(X, y))

    assert (finding.severity, finding.voids_guarantee) == ("warning", True)
    assert finding.columns == ("patient", "days_followed")
    assert "groups='patient'" in finding.fix
    assert check(evidence_of(X, y, cv=grouped(X.patient))) == []


def test_ids_too_long_for_floats_stay_apart(evidence_of, visits):
    X, y = visits
    [finding] = check(evidence_of(X[["patient"]] + 2**62, y))

    assert "200 levels" in finding.message


def test_an_unused_id_in_shuffled_rows_is_found_by_its_attributes(evidence_of, visits, rng):
    X, y = visits
    rows = rng.permutation(len(y))
    [finding] = check(evidence_of(X.iloc[rows], y[rows], unused_columns=frozenset({"patient"})))

    assert (finding.severity, finding.columns[0]) == ("warning", "patient")


def test_an_id_that_says_nothing_of_the_target_passes(evidence_of, visits, rng):
    X, y = visits

    assert check(evidence_of(X, rng.permutation(y))) == []


def test_a_wider_entity_is_found_beside_the_declared_one(evidence_of, grouped, visits, rng):
    X, y = visits
    X = X.assign(clinic=X.patient // 5)
    by_clinic = rng.normal(size=40)[X.clinic] + 0.3 * y
    options = {"groups": "patient", "cv": grouped(X.patient)}

    [finding] = check(evidence_of(X, by_clinic, **options))
    assert finding.columns == ("clinic",)
    assert check(evidence_of(X, y, **options)) == []


def test_an_undeclared_entity_under_forward_splits_is_only_noted(evidence_of, forward, visits):
    X, y = visits
    [forwards] = check(evidence_of(X, y, time="day", cv=forward(X.day)))
    [shuffled] = check(evidence_of(X, y, time="day"))

    assert (forwards.severity, forwards.voids_guarantee) == ("info", False)
    assert shuffled.severity == "warning"


def test_a_category_with_many_levels_is_only_noted(evidence_of, noise, rng):
    area = rng.choice(60, 1500, p=rng.dirichlet(np.full(60, 3)))
    X = noise(1500).assign(postcode=area.astype(str))
    [finding] = check(evidence_of(X, rng.normal(size=60)[area] + X.x0))

    assert finding.severity == "info"


def test_a_whole_valued_measurement_is_no_entity(evidence_of, noise, rng):
    X = noise(600).assign(age=rng.integers(20, 80, 600))

    assert check(evidence_of(X, X.age / 10 + X.x0)) == []


def test_thousands_of_count_columns_hold_no_entity(evidence_of, rng):
    assert check(evidence_of(rng.integers(0, 25, (100, 2000)), rng.random(100) < 0.5)) == []


def test_dates_are_never_entities(evidence_of, visits):
    X, y = visits
    dates = pd.to_datetime(X.patient, unit="D")
    X = pd.DataFrame({"date": dates, "written": dates.astype(str)})

    with pytest.raises(NotApplicable, match="cannot be seen"):
        check(evidence_of(X, y, unread_dates=(("written", "ambiguous"),)))
