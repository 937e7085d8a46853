"""`audit(test=...)`."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from cvaudit import Holdout, InputError, LedgerError, audit


@pytest.fixture
def sides():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    y = (X.a + rng.normal(size=400) > 0).astype(int)
    return (X[:200], y[:200]), (X[200:], y[200:])


def kinds(report):
    return {each.kind: each.severity for each in report.findings}


def test_the_procedure_is_refitted_as_scikit_learn_would_and_scored_once(sides):
    train, test = sides
    search = GridSearchCV(Ridge(), {"alpha": [1000, 30, 0.1]}, cv=KFold(3))

    report = audit(search, *train, test=test)

    assert not hasattr(search, "best_estimator_")
    assert report.estimate.value == pytest.approx(search.fit(*train).score(*test))
    assert [each.name for each in report.estimates] == ["cross-validation", "test set"]
    assert (report.verdict, report.estimate.looks) == ("passed", 1)
    assert report.baseline.statement.startswith("In cross-validation")


def test_weights_reach_the_final_fit_and_the_score(sides):
    (X, y), (X_test, y_test) = ((X.assign(w=np.exp(X.b)), y) for X, y in sides)
    model = make_pipeline(StandardScaler(), Ridge())

    report = audit(model, X, y, sample_weight="w", test=(X_test, y_test))

    model.fit(X, y, ridge__sample_weight=X.w)
    assert report.estimate.value == pytest.approx(model.score(X_test, y_test, X_test.w))


def test_a_fitted_model_is_scored_as_delivered(sides):
    (X, y), test = sides
    backwards = LogisticRegression().fit(X, 1 - y)

    assert audit(backwards, X, y, test=test).estimate.value == backwards.score(*test) < 0.4


def test_only_a_new_model_beyond_the_budget_fails(sides):
    train, test = sides
    assert audit(LogisticRegression(), *train, test=test).passed
    assert Holdout(*test).score(LogisticRegression().fit(*train)).looks == 1

    second = audit(LogisticRegression(C=1e-3), *train, test=test)
    third = audit(LogisticRegression(class_weight={0: 3}), *train, test=test, max_looks=3)

    assert (second.verdict, kinds(second)) == ("failed", {"test-reuse": "warning"})
    assert (third.verdict, kinds(third)) == ("passed", {"test-reuse": "info"})
    assert third.estimate.method.startswith("adaptive")
    [history] = json.loads(third.to_json())["histories"]
    assert [score["value"] for score in history["scores"]][1:] == [
        second.estimate.value,
        third.estimate.value,
    ]
    assert "3 looks by 3 different models" in third.to_html()


@pytest.mark.parametrize(("first", "found"), [(40, {}), (20, {"group": "error"})])
def test_groups_shared_with_the_test_set_void_its_score(sides, first, found):
    train, test = sides
    test = Holdout(*test, groups=first + np.arange(200) // 5)

    report = audit(LogisticRegression(), *train, groups=np.arange(200) // 5, test=test)

    assert kinds(report) == found
    assert report.estimate.guaranteed == (not found)


def test_a_ledger_that_is_off_is_stated(sides, monkeypatch):
    monkeypatch.setenv("CVAUDIT_LEDGER", "off")

    report = audit(LogisticRegression(), *sides[0], test=sides[1])

    assert report.passed
    assert all(
        "ledger is off" in text for text in (str(report), report.to_html(), report.to_json())
    )


def test_a_bad_test_set_or_ledger_is_refused_before_any_fit(sides, plain_fits, ledger_path):
    train, (X, y) = sides
    with pytest.raises(InputError, match="lack 'c'"):
        audit(Ridge(), *train, test=(X[["a", "b"]], y))
    with pytest.raises(InputError, match="Holdout"):
        audit(Ridge(), *train, groups=np.arange(200) // 5, test=(X, y))
    ledger_path.write_text("broken" * 99)
    with pytest.raises(LedgerError):
        audit(Ridge(), *train, test=(X, y))

    assert plain_fits == []


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2]])
def test_the_final_fit_renumbers_classes_for_xgboost_as_the_splits_do(sides, labels):
    (X, y), (X_test, y_test) = sides
    model = make_pipeline(StandardScaler(), XGBClassifier(n_estimators=3))

    report = audit(model, X, np.take(labels, y), test=(X_test, np.take(labels, y_test)))

    assert report.estimate.value == model.fit(X, y).score(X_test, y_test)


def test_the_final_fit_hands_a_step_its_grouped_splits(sides):
    (X, y), (X_test, y_test) = ((X.assign(site=X.index // 5), y) for X, y in sides)
    alphas = [1000, 30, 0.1]

    report = audit(RidgeCV(alphas, cv=GroupKFold(3)), X, y, groups="site", test=(X_test, y_test))

    by_hand = RidgeCV(alphas, cv=list(GroupKFold(3).split(X, y, X.site))).fit(X, y)
    assert report.estimate.value == pytest.approx(by_hand.score(X_test, y_test))
