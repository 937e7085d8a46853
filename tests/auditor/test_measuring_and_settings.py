"""Effects, claims, waivers and the configuration, through `audit`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import cvaudit
from cvaudit.kinds import KINDS, OTHER_CHECKS

MODEL = LogisticRegression()
ENTRY = '[[tool.cvaudit.waivers]]\nkind = "target-proxy"\nreason = "known in time"\n'


@pytest.fixture(autouse=True)
def configure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text: Path("pyproject.toml").write_text(f"[tool.cvaudit]\n{text}")


@pytest.fixture
def leaky():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["age", "dose"])
    y = (X["age"] + rng.normal(size=200) > 0).astype(int)
    return X.assign(refund=y * rng.uniform(5, 6, 200)), y


def proxy_of(report):
    [finding] = [each for each in report.findings if each.kind == "target-proxy"]
    return finding


def test_the_repaired_score_is_that_without_the_column(leaky):
    X, y = leaky
    folds = KFold(5, shuffle=True, random_state=1)
    report = cvaudit.audit(MODEL, X, y, cv=folds)

    sound = cross_val_score(MODEL, X[["age", "dose"]], y, cv=folds).mean()
    assert proxy_of(report).effect.repaired == pytest.approx(sound)
    assert report.measurement.repaired.estimate.value == pytest.approx(sound)


def test_the_reported_score_is_that_of_the_users_own_leaky_split():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 5)
    X = rng.normal(size=(40, 3))[patient] + rng.normal(scale=0.2, size=(200, 3))
    y, model = rng.integers(2, size=40)[patient], KNeighborsClassifier(3)
    folds = KFold(5, shuffle=True, random_state=0)
    report = cvaudit.audit(model, X, y, cv=folds, groups=patient)

    effect = report.findings[0].effect
    assert effect.reported == pytest.approx(cross_val_score(model, X, y, cv=folds).mean())
    assert effect.repaired == pytest.approx(report.estimate.value)


def test_without_measuring_there_is_no_effect_but_a_claim_is_still_judged(leaky, configure):
    configure("measure = false")
    plain, claimed = cvaudit.audit(MODEL, *leaky), cvaudit.audit(MODEL, *leaky, claimed=0.99)

    assert plain.measurement is proxy_of(plain).effect is proxy_of(claimed).effect is None
    assert not claimed.measurement.claim.within
    assert proxy_of(cvaudit.audit(MODEL, *leaky, measure=True)).effect is not None


def test_an_impossible_claim_is_refused_before_anything_is_fitted(leaky):
    with pytest.raises(cvaudit.InputError, match=r"claimed=0\.93"):
        cvaudit.audit(LogisticRegression(C=-1), *leaky, claimed=93)


def test_a_report_does_not_hold_on_to_the_table(leaky):
    X, y = leaky[0][["age", "dose"]].copy(), leaky[1]
    X.loc[::5, "dose"] = X["dose"].drop(X.index[::5]).mean()
    [finding] = cvaudit.audit(MODEL, X, y).findings

    assert finding.remedy == "impute-mean"
    assert finding.marked() == {}


def test_a_column_that_looks_ahead_is_not_taken_for_the_time():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.normal(size=300))
    X = pd.DataFrame({"smooth": y.rolling(3, center=True, min_periods=1).mean()})
    X["date"] = pd.date_range("2020-01-01", periods=300)
    only_smooth = ColumnTransformer([("kept", "passthrough", ["smooth"])])
    model = make_pipeline(only_smooth, KNeighborsRegressor())
    report = cvaudit.audit(model, X, y, cv=TimeSeriesSplit(), measure=False)

    assert [each.columns for each in report.findings if each.remedy] == [("smooth",)]
    assert not any("smooth" in text for text in (*report.notes, report.validations[-1].description))


def test_a_comment_on_the_call_waives_but_the_guarantee_stays_void(leaky):
    report = cvaudit.audit(
        MODEL,
        *leaky,  # cvaudit: ignore[target-proxy] known in time
    )

    assert (report.verdict, proxy_of(report).waiver) == ("passed", "known in time")
    assert report.validations[-1].voided
    assert proxy_of(report).effect.size == "inflated"


def test_waiving_one_telltale_column_does_not_hide_the_next(leaky, configure):
    X, y = leaky
    configure(f'{ENTRY}column = "refund"')
    assert cvaudit.audit(MODEL, X, y).passed

    X = X.assign(fee=y * np.linspace(2, 3, 200))
    report = cvaudit.audit(MODEL, X, y)
    assert report.verdict == "failed"
    assert "but not 'fee'" in proxy_of(report).message

    configure(f'{ENTRY}column = "refund"\n{ENTRY}column = "f*"')
    assert cvaudit.audit(MODEL, X, y).passed


def test_a_disabled_check_is_not_run_and_the_report_says_so(leaky, configure):
    configure('disable = ["target-proxy"]\nconfidence = 0.9')
    report = cvaudit.audit(MODEL, *leaky)

    assert (report.verdict, report.estimate.confidence) == ("passed", 0.9)
    assert {c.name: c.status for c in report.checks}["target-proxy"] == "not applicable"
    assert "not looked for: target-proxy" in str(report)


def test_with_every_check_off_nothing_passes(leaky, configure):
    configure(f"disable = {[*KINDS, *OTHER_CHECKS]}")
    assert cvaudit.audit(MODEL, *leaky).verdict == "inconclusive"
