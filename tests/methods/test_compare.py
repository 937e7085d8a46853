"""The resampled columns of a comparison, its estimates and its text."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import model_selection as ms
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

import cvaudit

MSE = "neg_mean_squared_error"
FOLDS = ms.KFold(4, shuffle=True, random_state=1)


@pytest.fixture
def models():
    return {"mean": DummyRegressor(), "ridge": Ridge(3.0), "line": LinearRegression()}


def test_classifiers_are_compared_by_error_rate(classes):
    X, y = classes
    models = {"guess": DummyClassifier(), "bayes": GaussianNB()}
    comparison = cvaudit.compare_models(models, X, y, cv=FOLDS, loo=True, random_state=3)
    X_train, X_test, y_train, y_test = ms.train_test_split(X, y, test_size=0.5, random_state=3)
    folds = ms.cross_val_score(GaussianNB(), X, y, cv=FOLDS)
    assert comparison.label == "error rate"
    assert comparison.table.loc["bayes"].to_dict() == pytest.approx(
        {
            "train": 1 - GaussianNB().fit(X, y).score(X, y),
            "holdout": 1 - GaussianNB().fit(X_train, y_train).score(X_test, y_test),
            "cv": 1 - folds.mean(),
            "cv_se": stats.sem(folds),
            "loo": 1 - ms.cross_val_score(GaussianNB(), X, y, cv=ms.LeaveOneOut()).mean(),
        }
    )
    assert set(comparison.choices.values()) == {"bayes"}


def test_a_score_where_higher_is_better_keeps_its_sign(rows, models):
    comparison = cvaudit.compare_models(models, *rows, cv=FOLDS, scoring="r2")
    expected = {n: ms.cross_val_score(m, *rows, cv=FOLDS).mean() for n, m in models.items()}
    assert comparison.table["cv"].to_dict() == pytest.approx(expected)
    assert comparison.winner == max(expected, key=expected.get)


def test_the_one_se_rule_takes_the_first_model_within_reach_of_the_best(rows, models):
    comparison = cvaudit.compare_models(models, *rows, cv=FOLDS, nested=False)
    table = comparison.table
    within_reach = table["cv"] <= table["cv"].min() + table.loc[comparison.winner, "cv_se"]
    assert comparison.choices["one_se"] == within_reach.idxmax() != comparison.winner
    assert comparison.estimate is None


def test_the_winners_estimate_repeats_the_choice_inside_each_split(rows, models):
    (X, y), scores = rows, []
    folds = [test for _, test in FOLDS.split(X)]
    fold_of = np.repeat(range(4), 6)[np.argsort(np.concatenate(folds))]
    for train, test in FOLDS.split(X):
        search = ms.GridSearchCV(
            Pipeline([("model", Ridge())]),
            {"model": list(models.values())},
            cv=ms.PredefinedSplit(fold_of[train]),
            scoring=MSE,
        )
        scores.append(search.fit(X[train], y[train]).score(X[test], y[test]))
    comparison = cvaudit.compare_models(models, X, y, cv=FOLDS)
    assert comparison.estimate.value == pytest.approx(np.mean(scores))


def test_differences_are_paired_row_by_row(rows, models):
    X, y = rows
    ridge, line = (
        (ms.cross_val_predict(models[name], X, y, cv=FOLDS) - y) ** 2 for name in ("ridge", "line")
    )
    gain = cvaudit.compare_models(models, X, y, cv=FOLDS).differences["line", "ridge"]
    expected = stats.t.interval(0.95, 23, np.mean(ridge - line), stats.sem(ridge - line) * 2**0.5)
    assert (gain.low, gain.high) == pytest.approx(expected)


def test_costly_leave_one_out_waits_to_be_asked_for(rows, models):
    comparison = cvaudit.compare_models(models, *rows, cv=2)
    assert comparison.table["loo"].notna().tolist() == [False, True, True]
    assert "loo" not in comparison.choices
    assert "refits of mean. Pass loo=True" in str(comparison)


def test_groups_stay_together_in_every_column():
    rng, groups = np.random.default_rng(0), np.arange(30).repeat(3)
    X, y = rng.normal(size=(30, 3))[groups], rng.integers(2, size=30)[groups]
    models = {"nearest": KNeighborsClassifier(1)}
    table = cvaudit.compare_models(models, X, y, groups=groups, cv=3, loo=True).table
    assert table.loc["nearest", "train"] == 0
    assert (table.loc["nearest", ["holdout", "cv", "loo"]] > 0.3).all()


def test_with_time_the_hold_out_is_the_latest_rows_and_nothing_sees_the_future():
    day = np.random.default_rng(0).permutation(60)
    models = {"nearest": KNeighborsRegressor(1), "line": LinearRegression()}
    table = pd.DataFrame({"day": day})
    comparison = cvaudit.compare_models(
        models, table, day**1.5, time="day", gap=5, cv=3, nested=False
    )
    expected = np.mean((np.arange(30, 60) ** 1.5 - 24**1.5) ** 2)
    assert comparison.table.loc["nearest", "holdout"] == pytest.approx(expected)
    assert comparison.table["loo"].isna().all()
    assert "aic" not in comparison.table


def test_polars_rows_with_no_target_are_left_out_with_one_warning(rows, models):
    polars, (X, y) = pytest.importorskip("polars"), rows
    with pytest.warns(cvaudit.CvauditWarning, match="Left out 1 row") as caught:
        found = cvaudit.compare_models(
            models, polars.DataFrame(X), polars.Series([None, *y[1:].tolist()]), cv=3
        )
    assert len(caught) == 1
    expected = cvaudit.compare_models(models, X[1:], y[1:], cv=3)
    pd.testing.assert_frame_equal(found.table, expected.table)


def test_the_callers_objects_are_unchanged(rows, models):
    given = (models | {"in place": LinearRegression(copy_X=False)}, *rows)
    before = pickle.dumps(given)
    cvaudit.compare_models(*given, cv=2)
    assert pickle.dumps(given) == before


def test_the_text_has_the_table_the_picks_the_gains_and_the_nested_estimate(rows, models):
    comparison = cvaudit.compare_models(models, *rows, cv=FOLDS)
    text = " ".join(str(comparison).split())
    assert text.startswith("Models compared by MSE train holdout cv cv_se loo aic")
    assert f"{comparison.choices['one_se']}: " in text
    assert "one_se" in text
    assert (
        "over mean: {} ({} to {})".format(*comparison.differences["line", "mean"].spoken()) in text
    )
    assert f"nested cross-validation: {comparison.estimate}" in text
    assert "nan" not in text.lower()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": [Ridge()]}, "dict"),
        ({"models": {"a": Ridge(), "b": Ridge}}, "model 'b'.*the class Ridge"),
        ({"holdout": 12}, "between 0 and 1"),
        ({"holdout": 0.99}, "no rows on one side"),
        ({"cv": FOLDS, "groups": np.arange(24) // 4}, "both sides"),
        ({"time": np.arange(24), "cv": 2, "loo": True}, "forward splits"),
    ],
)
def test_unusable_options_are_refused(rows, models, options, message):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.compare_models(**{"models": models, "X": rows[0], "y": rows[1], **options})


def test_a_model_that_cannot_be_scored_or_fitted_is_named(classes):
    with pytest.raises(cvaudit.InputError, match=r"model 'svm'.*predict_proba"):
        cvaudit.compare_models(
            {"bayes": GaussianNB(), "svm": LinearSVC()}, *classes, scoring="neg_log_loss"
        )
    with pytest.raises(cvaudit.FitError, match="model 'crowd' failed in split 1"):
        cvaudit.compare_models({"bayes": GaussianNB(), "crowd": KNeighborsClassifier(99)}, *classes)


@pytest.mark.parametrize("labels", [["low", "high"], [0, 1], [0.5, 1.5]])
@pytest.mark.parametrize("step", [1, -1])
def test_a_mix_of_classifiers_and_regressors_is_refused_by_name(rows, labels, step):
    models = [("line", LinearRegression()), ("bayes", Pipeline([("last", GaussianNB())]))]
    message = r"models mix classifiers \('bayes'\) and regressors \('line'\)"
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.compare_models(dict(models[::step]), rows[0], labels * 12)
