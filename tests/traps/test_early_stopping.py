"""Early stopping holds rows out too, and must not be blind or see evaluation rows."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from cvaudit import CvauditWarning, InputError, audit, nested_cv


@pytest.fixture
def large(rng):
    """Two folds of this table each train on more than 10,000 rows."""
    X = rng.normal(size=(20_400, 1))
    return X, X[:, 0] + rng.normal(size=len(X)), np.arange(len(X)) % 200


def test_early_stopping_that_turns_itself_on_is_flagged(large):
    X, y, groups = large

    report = audit(HistGradientBoostingRegressor(max_iter=2), X, y, cv=2, groups=groups)

    [finding] = report.findings
    assert "early stopping" in finding.message
    assert "X_val" in finding.fix
    assert "early_stopping=False" in finding.fix


def test_early_stopping_that_is_off_or_stays_off_is_no_finding(large):
    X, y, groups = large
    off = HistGradientBoostingRegressor(max_iter=2, early_stopping=False)
    automatic = HistGradientBoostingRegressor(max_iter=2)

    assert audit(off, X, y, cv=2, groups=groups).findings == []
    assert audit(automatic, X[:600], y[:600], cv=2, groups=groups[:600]).findings == []


def test_nested_cv_warns_of_a_holdout_that_it_cannot_mend(large):
    X, y, groups = large

    with pytest.warns(CvauditWarning, match="early stopping"):
        nested_cv(HistGradientBoostingRegressor(max_iter=2), None, X, y, outer=2, groups=groups)


@pytest.mark.parametrize("door", [audit, nested_cv])
@pytest.mark.parametrize(
    ("model", "argument"),
    [
        (
            Pipeline([("scale", StandardScaler()), ("boost", XGBClassifier(n_estimators=3))]),
            "boost__eval_set",
        ),
        (LGBMClassifier(n_estimators=3, verbose=-1), "eval_set"),
    ],
    ids=["xgboost", "lightgbm"],
)
def test_a_fixed_validation_set_is_refused(signal, door, model, argument):
    X, y = signal

    with pytest.raises(InputError, match="eval_set"):
        door(model, X=X, y=y, param_grid=None, params={argument: [(X, y)]})


def test_other_fit_arguments_reach_the_model_with_their_own_rows(signal):
    X, y = signal
    model = XGBClassifier(n_estimators=3, n_jobs=1)
    params = {"base_margin": 3 * X[:, 2]}

    result = nested_cv(model, None, X, y, outer=KFold(3), params=params)

    assert np.array_equal(
        result.predictions, cross_val_predict(model, X, y, cv=KFold(3), params=params)
    )
    assert not np.array_equal(result.predictions, cross_val_predict(model, X, y, cv=KFold(3)))
