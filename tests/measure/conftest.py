import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from cvaudit.auditor.evidence import evidence_of
from cvaudit.engine.loops import run_nested
from cvaudit.engine.nested import default_options
from cvaudit.engine.procedure import prepare
from cvaudit.engine.request import read_request
from cvaudit.measure.audits import Audited, measure_audit
from cvaudit.tables.view import view_of
from cvaudit.verdict import examine


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def folds():
    return KFold(5, shuffle=True, random_state=0)


@pytest.fixture
def table(rng):
    X = pd.DataFrame(rng.normal(10, 3, size=(240, 5))).add_prefix("x")
    return X, (X.x0 + 0.5 * X.x1 + rng.normal(0, 3, 240) > 15).astype(int)


@pytest.fixture
def measured():
    """Audit and measure, with time to spare. Give the errors and warnings, and the rest."""

    def run(estimator, X, y, *, claimed=None, seconds=600, **options):
        arguments = default_options() | {"estimator": estimator, "X": X, "y": y} | options
        procedure = prepare(read_request(arguments), repair=False)
        evidence = evidence_of(procedure, view_of(procedure.data))
        audited = Audited(
            run=run_nested(procedure, compare_rules=True),
            evidence=evidence,
            findings=examine(evidence).findings,
            seconds=0,
            run_seconds=0,
        )
        findings, measurement = measure_audit(audited, claimed=claimed, seconds=seconds)
        return [each for each in findings if each.severity != "info"], measurement

    return run
