"""Steps that were fitted before the audit, and that cloning does not reset."""

import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from cvaudit import audit


@pytest.fixture
def data(rng):
    X = rng.normal(size=(90, 4))
    return X, (X[:, 0] + rng.normal(size=90) > 0).astype(int)


def status(report):
    return {check.name: check.status for check in report.checks}["prefitted"]


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (StandardScaler(), "preprocessing"),
        (SelectKBest(k=2), "feature-selection"),
        (TargetEncoder(), "target-encoding"),
    ],
)
def test_a_frozen_step_is_reported_by_name_and_by_what_it_does(data, step, kind):
    frozen = FrozenEstimator(step.fit(*data))

    report = audit(make_pipeline(frozen, LogisticRegression()), *data, cv=3)

    [finding] = report.findings
    assert (finding.kind, finding.severity) == (kind, "warning")
    assert type(step).__name__ in finding.message
    assert status(report) == "flagged"


def test_a_frozen_step_is_found_at_any_depth(data):
    inner = make_pipeline(FrozenEstimator(StandardScaler().fit(data[0][:, :2])))
    model = make_pipeline(make_column_transformer((inner, [0, 1])), LogisticRegression())

    assert status(audit(model, *data, cv=3)) == "flagged"


def test_a_frozen_step_that_only_the_grid_brings_in_is_found(data):
    model = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
    grid = {"scale": [StandardScaler(), FrozenEstimator(StandardScaler().fit(data[0]))]}

    assert status(audit(model, *data, param_grid=grid, cv=3)) == "flagged"


@pytest.mark.parametrize(
    "around",
    [
        CalibratedClassifierCV,
        lambda frozen: StackingClassifier([("frozen", frozen)], LogisticRegression(), cv="prefit"),
        lambda frozen: make_pipeline(SelectFromModel(frozen, prefit=True), LogisticRegression()),
    ],
    ids=["calibration", "stacking", "selection"],
)
def test_a_frozen_model_inside_another_is_found_and_voids_the_guarantee(data, around):
    report = audit(around(FrozenEstimator(LogisticRegression().fit(*data))), *data, cv=3)

    assert status(report) == "flagged"
    assert not any(other.guaranteed for other in report.estimate.alternatives)


def test_a_fitted_pipeline_that_is_not_frozen_is_refitted_and_passes(data):
    model = make_pipeline(SelectKBest(k=2), LogisticRegression())
    fresh = audit(model, *data, cv=3)

    report = audit(model.fit(*data), *data, cv=3)

    assert (status(report), report.findings) == ("passed", [])
    assert report.estimate.value == fresh.estimate.value
