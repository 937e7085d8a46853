"""Splits that a step makes of its own training rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, Ridge, RidgeCV, SGDRegressor
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from cvaudit import TimeSplit, audit

GROUPS = np.arange(120) % 20
DECLARED = {"group": {"groups": GROUPS}, "temporal": {"time": np.arange(120)}}
SPLITTING = {
    "RidgeCV": RidgeCV(),
    "LassoCV": make_pipeline(StandardScaler(), LassoCV(alphas=[0.1, 1], cv=2)),
    "RFECV": make_pipeline(RFECV(Ridge(), cv=2), Ridge()),
    "GridSearchCV": TransformedTargetRegressor(GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2)),
    "SGDRegressor": SGDRegressor(early_stopping=True),
    "GradientBoostingRegressor": GradientBoostingRegressor(n_estimators=3, n_iter_no_change=2),
}


@pytest.fixture
def data(rng, noise):
    X = noise(120, 2)
    return X, X["x0"] + rng.normal(size=120)


def status(report):
    return {check.name: check.status for check in report.checks}["hidden-splits"]


@pytest.mark.parametrize("kind", DECLARED)
@pytest.mark.parametrize("name", SPLITTING)
def test_a_split_blind_to_what_is_declared_is_one_warning_that_names_the_step(data, name, kind):
    report = audit(SPLITTING[name], *data, cv=2, **DECLARED[kind])

    [finding] = report.findings
    assert (finding.kind, finding.severity) == (kind, "warning")
    assert name in finding.message
    assert status(report) == "flagged"


def test_a_hidden_split_is_no_finding_without_groups_or_time(data):
    report = audit(RidgeCV(), *data, cv=2)

    assert report.findings == []
    assert status(report) == "not applicable"


def test_a_model_that_makes_no_split_is_no_finding(data):
    assert audit(SGDRegressor(), *data, cv=2, groups=GROUPS).findings == []


def test_a_grouped_splitter_inside_a_step_passes(data):
    report = audit(RidgeCV(cv=GroupKFold(3)), *data, cv=2, groups=GROUPS)

    assert (status(report), report.findings) == ("passed", [])


def test_a_forward_splitter_inside_a_step_passes(data):
    time = pd.Series(np.arange(120))

    report = audit(RidgeCV(cv=TimeSplit(time, 2)), *data, cv=2, time=time)

    assert (status(report), report.findings) == ("passed", [])


def test_a_splitting_step_that_only_the_grid_brings_in_is_found(data):
    grid = {"model": [Ridge(), RidgeCV()]}

    report = audit(Pipeline([("model", Ridge())]), *data, param_grid=grid, cv=2, groups=GROUPS)

    assert status(report) == "flagged"


def test_a_search_whose_own_cv_ignores_the_groups_is_flagged(data):
    def findings(cv):
        search = GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=cv)
        return [found.kind for found in audit(search, *data, cv=2, groups=GROUPS).findings]

    assert findings(KFold(3)) == ["group"]
    assert findings(GroupKFold(3)) == []
