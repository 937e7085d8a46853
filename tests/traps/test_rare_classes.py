"""Rare classes, rare categories and broken candidates never turn into a quiet NaN."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, StratifiedGroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from cvaudit import CvauditError, CvauditWarning, FitError, InputError, SplitError, audit, nested_cv

pytestmark = pytest.mark.filterwarnings("ignore::cvaudit.CvauditWarning")
MSE = "neg_mean_squared_error"


def test_too_few_positives_for_the_folds_is_an_error_before_any_fit(signal, witness):
    X, _ = signal
    step, fits = witness
    model = make_pipeline(step, LogisticRegression())
    grid = {"logisticregression__C": [0.1, 1]}

    with pytest.raises(SplitError, match=r"3 rows.*3 folds"):
        nested_cv(model, grid, X, np.arange(120) < 3, scoring="roc_auc")
    assert fits == []

    result = nested_cv(model, grid, X, np.arange(120) < 10, scoring="roc_auc")
    assert np.isfinite([fold.candidate_scores for fold in result.folds]).all()


def test_a_search_with_no_finite_candidate_is_an_error(signal):
    with pytest.raises(FitError):
        nested_cv(LogisticRegression(), {"C": [0.1, 1]}, *signal, scoring=lambda *_: np.nan)


def test_a_failing_candidate_is_reported_and_never_chosen(signal):
    X, y = signal[0][:, 1:], signal[0][:, 0]
    grid = {"n_neighbors": [500, 3]}
    search = GridSearchCV(KNeighborsRegressor(), grid, scoring=MSE, error_score=0, cv=3)

    result = nested_cv(search, None, X, y)
    report = audit(search, X, y)

    assert all(fold.params == {"n_neighbors": 3} for fold in result.folds)
    assert {failure.candidate for failure in result.failures} == {0}
    assert all("n_neighbors" in failure.cause for failure in result.failures)
    assert all("split" in failure.where or "fold" in failure.where for failure in result.failures)
    assert (report.search.chosen, report.search.candidates[0].score) == (1, None)
    assert any("500" in note for note in report.notes)


@pytest.mark.parametrize("scoring", ["roc_auc", "f1", "average_precision"])
@pytest.mark.parametrize("outer", [5, StratifiedGroupKFold(5)], ids=["number", "splitter"])
def test_a_class_in_too_few_groups_is_named_with_a_workable_fold_count(signal, scoring, outer):
    groups = np.arange(120) // 12
    y = np.where((groups < 2) & (np.arange(120) % 2 == 0), "sick", "well")
    options = {"groups": groups, "scoring": scoring, "pos_label": "sick"}

    with pytest.raises(SplitError, match=r"sick.*(=2|2 folds)"):
        nested_cv(LogisticRegression(), None, signal[0], y, outer=outer, **options)

    result = nested_cv(LogisticRegression(), None, signal[0], y, outer=2, **options)
    assert all("sick" in y[fold.test] for fold in result.folds)


@pytest.fixture
def lone_middle_class(signal):
    X, y = signal
    return X, np.where(np.arange(120) == 0, 1, 2 * y)


def test_probabilities_are_aligned_by_label_when_training_lacks_a_class(lone_middle_class):
    X, y = lone_middle_class
    labels = np.array(["low", "middle", "top"])[y]

    result = nested_cv(
        LogisticRegression(), None, X, labels, outer=KFold(3), scoring="neg_log_loss"
    )

    first = result.folds[0]
    two = LogisticRegression().fit(X[first.train], y[first.train]).predict_proba(X[first.test])
    assert -first.score == pytest.approx(log_loss(y[first.test], np.insert(two, 1, 0, axis=1)))
    assert any("middle" in note for note in result.notes)


def test_xgboost_is_fitted_when_training_lacks_a_class_and_the_class_is_named(lone_middle_class):
    X, y = lone_middle_class
    model = XGBClassifier(n_estimators=2, n_jobs=1)

    with pytest.warns(CvauditWarning, match="class 1"):
        result = nested_cv(model, None, X, y, outer=KFold(3))

    expected = 2 * model.fit(X[40:], y[40:] // 2).predict(X[:40])
    assert np.array_equal(result.predictions[:40], expected)


def test_a_category_in_one_row_names_its_column_and_the_remedy(signal):
    X = pd.DataFrame({"size": ["S", "L"] * 60, "colour": ["teal"] + ["red"] * 119})
    strict = make_pipeline(OneHotEncoder(), LogisticRegression())
    lenient = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())

    with pytest.raises(CvauditError, match=r"(?s)colour.*handle_unknown"):
        nested_cv(strict, None, X, signal[1])
    assert nested_cv(lenient, None, X, signal[1]).failures == []


@pytest.mark.parametrize("labels", [("no", "yes"), (1, 2)])
@pytest.mark.parametrize("scoring", ["f1", "average_precision"])
def test_an_ambiguous_positive_class_is_asked_for(signal, labels, scoring):
    X, y = signal

    with pytest.raises(InputError, match="pos_label"):
        nested_cv(LogisticRegression(), None, X, np.array(labels)[y], scoring=scoring)


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_brier_score", "f1", "average_precision"])
def test_text_labels_score_as_zero_and_one_do(signal, scoring):
    X, y = signal
    words = np.array(["no", "yes"])[y]

    named = nested_cv(LogisticRegression(), None, X, words, scoring=scoring, pos_label="yes")
    numbered = nested_cv(LogisticRegression(), None, X, y, scoring=scoring)

    assert named.estimate.value == pytest.approx(numbered.estimate.value)


@pytest.mark.parametrize("positive", [1, 2])
def test_the_positive_class_is_scored_and_printed(signal, positive):
    X, y = signal[0], signal[1] + 1

    result = nested_cv(LogisticRegression(), None, X, y, scoring="f1", pos_label=positive)
    report = audit(LogisticRegression(), X, y, scoring="f1", pos_label=positive)

    for fold in result.folds:
        expected = f1_score(y[fold.test], result.predictions[fold.test], pos_label=positive)
        assert fold.score == pytest.approx(expected)
    assert result.pos_label == positive
    assert f"Positive class {positive}," in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("model", "scoring"), [(DummyClassifier(), "roc_auc"), (LinearRegression(), "r2")]
)
def test_leave_one_out_refuses_a_metric_that_one_row_cannot_define(signal, model, scoring):
    with pytest.raises(InputError, match=r"AUC|R²|roc_auc|r2"):
        nested_cv(model, None, *signal, outer=LeaveOneOut(), scoring=scoring)


def test_auc_is_scored_in_each_fold_and_never_pooled(signal):
    result = nested_cv(DummyClassifier(), None, *signal, outer=KFold(6), scoring="roc_auc")

    assert result.estimate.value == 0.5
