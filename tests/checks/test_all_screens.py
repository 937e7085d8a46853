"""What holds for every check that reads the data."""

import gc
import tracemalloc
import weakref
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.model_selection import LeaveOneOut

from cvaudit import NotApplicable
from cvaudit_checks import baked_in, group, look_ahead, overlap, shared, target_proxy, temporal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CHECKS = [
    overlap.cvaudit_check_overlap,
    overlap.cvaudit_check_copies,
    overlap.cvaudit_check_near_copies,
    group.cvaudit_check,
    temporal.cvaudit_check,
    target_proxy.cvaudit_check,
    baked_in.cvaudit_check,
    look_ahead.cvaudit_check,
]


def alarms(evidence):
    findings = []
    for check in CHECKS:
        with suppress(NotApplicable):
            findings += check(evidence)
    return {finding.kind for finding in findings if finding.severity != "info"}


@pytest.fixture
def odd_table(noise, rng):
    def make(n):
        def drawn(*values):
            return [values[at] for at in rng.integers(0, len(values), n)]

        return noise(n).assign(
            category=pd.Categorical(drawn("a", "b", None)),
            nullable=pd.array(drawn(1, 2, None), "Int64"),
            flag=pd.array(drawn(True, False, None), "boolean"),
            mixed=drawn(1, "a", 2.5, None, (1,)),
            unhashable=drawn([1], {"a": 2}, np.arange(3), None),
            decimal=drawn(Decimal(1), Decimal("2.5"), None),
            infinite=drawn(np.inf, -np.inf, 0.0, -0.0),
            wait=pd.to_timedelta(drawn(1, 2, None), "D"),
            huge=rng.normal(size=n) * 1e300,
            no_date=pd.NaT,
            no_number=np.nan,
            nothing=None,
            constant=1,
        )

    return make


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer", "diabetes"])
def test_honest_public_tables_raise_no_alarm(name, evidence_of):
    assert alarms(evidence_of(*getattr(datasets, f"load_{name}")(return_X_y=True))) == set()


def test_pure_noise_raises_no_alarm(evidence_of, noise, rng):
    assert alarms(evidence_of(noise(100, 2000), rng.random(100) < 0.5)) == set()


@pytest.mark.parametrize("n", [2, 3, 7, 25, 120])
@pytest.mark.parametrize("dtype", [int, float])
def test_odd_columns_raise_no_alarm_and_stay_unchanged(n, dtype, evidence_of, odd_table, rng):
    X = odd_table(n)
    before = X.copy()
    y = rng.permutation(np.arange(n) % 2).astype(dtype)

    assert alarms(evidence_of(X, y, cv=LeaveOneOut())) == set()
    pd.testing.assert_frame_equal(X, before)


def test_odd_columns_do_not_hide_copies(evidence_of, odd_table, rng):
    rows = np.r_[:120, :30]

    assert alarms(evidence_of(odd_table(120).iloc[rows], rng.random(120)[rows])) == {"overlap"}


def test_shared_results_do_not_keep_the_evidence_alive(evidence_of, noise, rng):
    evidence = evidence_of(noise(50), rng.random(50))
    alarms(evidence)
    reference = weakref.ref(evidence)
    del evidence
    gc.collect()

    assert reference() is None


@pytest.mark.parametrize("shape", [(10_000, 50), (100, 5000)], ids=["long", "wide"])
def test_the_checks_need_less_memory_than_the_table(shape, evidence_of, noise, rng, monkeypatch):
    # Blocks that are as small a part of this table as the real ones are of a large one.
    monkeypatch.setattr(shared, "BLOCK_CELLS", 20_000)
    X = noise(*shape)
    evidence = evidence_of(X, rng.random(len(X)) < 0.5)
    tracemalloc.start()
    with suppress(NotApplicable):
        for check in CHECKS[1], *CHECKS[5:]:
            check(evidence)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < X.memory_usage().sum()


def test_a_finding_does_not_keep_the_shared_results_alive(evidence_of, noise, rng):
    rows = np.r_[:120, :30]
    evidence = evidence_of(noise(120).iloc[rows], rng.random(120)[rows])
    [finding] = overlap.cvaudit_check_copies(evidence)
    reference = weakref.ref(evidence)
    del evidence

    assert reference() is None
    assert finding.marked()["sources"].ravel().tolist() == rows.tolist()


def test_the_year_of_a_quarterly_series_is_time_and_no_entity(evidence_of, forward, noise, rng):
    X, y = noise(200).assign(year=1960 + np.arange(200) // 4), rng.normal(size=200).cumsum()

    assert alarms(evidence_of(X, y)) == {"temporal"}
    assert alarms(evidence_of(X, y, cv=forward(X.year))) == set()
