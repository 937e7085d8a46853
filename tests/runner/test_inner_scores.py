"""Estimators that tune themselves keep scores, which a script may quote as its result."""

import pytest
from sklearn.linear_model import LogisticRegression

# Until scikit-learn 1.10, which brought `alpha`, the scores are kept by class.
SCORES = "scores_" if hasattr(LogisticRegression(), "alpha") else "scores_[1]"
TUNERS = {
    "RFECV(Ridge(), cv=3)": 'cv_results_["mean_test_score"].max()',
    "ElasticNetCV(l1_ratio=[0.2, 0.8], cv=3)": "mse_path_.mean(axis=2).min()",
    "LogisticRegressionCV(Cs=3, cv=3)": f"{SCORES}.mean(axis=0).max()",
    "RidgeCV()": "best_score_",
}
IMPORTS = "from sklearn.linear_model import *; from sklearn.feature_selection import RFECV"


@pytest.mark.parametrize("tuner", TUNERS)
def test_the_best_inner_score_flatters_unless_untouched_rows_are_scored(twins, tuner):
    twins(
        "tuning-bias",
        f"""
        {IMPORTS}
        tuner = {tuner}.fit(train[NUMBERS], train.y)
        print(tuner.{TUNERS[tuner]})  # here
        {{{{||print(tuner.score(test[NUMBERS], test.y))}}}}
        """,
    )


@pytest.mark.parametrize("tuner", list(TUNERS)[:3])
def test_the_inner_score_is_the_one_that_the_script_prints(trace, capsys, tuner):
    [score] = trace(f"{IMPORTS}\nprint({tuner}.fit(X, y).{TUNERS[tuner]})").run.scores
    assert abs(score.estimate.value) == pytest.approx(float(capsys.readouterr().out))


@pytest.mark.parametrize("tuner", ["RFECV(LogisticRegression(),", "LogisticRegressionCV(Cs=2,"])
def test_a_tuners_own_score_is_in_the_metric_that_tuned_it(trace, tuner):
    script = (
        f'{IMPORTS}\n{tuner} cv=2, scoring="roc_auc").fit(X[:300], y[:300]).score(X[300:], y[300:])'
    )
    assert [score.metric for score in trace(script).run.scores] == ["AUC"]
