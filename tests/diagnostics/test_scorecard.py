"""The metrics that every report gives, against scikit-learn's."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    ShuffleSplit,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import cvaudit
from cvaudit.cli import main

BINARY = ["neg_log_loss", "roc_auc", "precision", "recall", "f1", "neg_brier_score"]
MACRO = ["neg_log_loss", "roc_auc_ovr", "precision_macro", "recall_macro", "f1_macro"]


def assert_matches(scorecard, model, X, y, cv, names):
    scoring = {name: name for name in names}
    if "roc_auc" in names and hasattr(model, "predict_proba"):
        # The named scorer prefers decision scores, in which rounding breaks ties differently.
        scoring["roc_auc"] = metrics.make_scorer(
            metrics.roc_auc_score, response_method="predict_proba"
        )
    expected = cross_validate(model, X, y, cv=cv, scoring=scoring)
    for name in names:
        found = scorecard["error_rate" if name == "accuracy" else name].estimate.value
        found = 1 - found if name == "accuracy" else found
        assert found == pytest.approx(expected[f"test_{name}"].mean()), name


@pytest.mark.parametrize(
    ("table", "model", "names"),
    [
        ("two_classes", LogisticRegression(), ["accuracy", *BINARY]),
        ("three_classes", LogisticRegression(), ["accuracy", *MACRO]),
        ("numbers", Ridge(), ["neg_mean_squared_error", "neg_mean_absolute_error", "r2"]),
    ],
)
def test_each_metric_is_the_mean_of_scikit_learns_folds(request, table, model, names, folds):
    X, y = request.getfixturevalue(table)

    assert_matches(cvaudit.audit(model, X, y, cv=folds).scorecard, model, X, y, folds, names)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (KNeighborsClassifier(), {"n_neighbors": [5, 15, 25]}),
        (RandomForestClassifier(random_state=0), {"n_estimators": [3, 6]}),
        (GradientBoostingClassifier(random_state=0), {"n_estimators": [3, 6]}),
        (DecisionTreeClassifier(random_state=0), {"ccp_alpha": [0.01, 0.03]}),
    ],
)
def test_a_search_is_scored_by_each_splits_own_choice(model, grid, two_classes):
    search, outer = GridSearchCV(model, grid, cv=2), KFold(2, shuffle=True, random_state=0)

    scorecard = cvaudit.audit(search, *two_classes, cv=outer).scorecard

    assert_matches(scorecard, search, *two_classes, outer, ["accuracy", *BINARY])


def test_a_threshold_moves_the_counted_metrics_but_not_the_estimate(two_classes, folds):
    model = LogisticRegression()
    plain = cvaudit.audit(model, *two_classes, cv=folds)

    report = cvaudit.audit(model, *two_classes, cv=folds, threshold=0.3)

    cut = FixedThresholdClassifier(model, threshold=0.3)
    assert_matches(report.scorecard, cut, *two_classes, folds, ["accuracy", *BINARY])
    assert report.estimate == plain.estimate
    assert report.scorecard["recall"].estimate.value > plain.scorecard["recall"].estimate.value


def test_weights_and_a_named_positive_class_are_respected(two_classes, folds):
    X, y = two_classes
    labels, weights = np.array(["ill", "well"])[y], np.random.default_rng(0).uniform(size=len(y))
    recalls, losses = [], []
    for train, test in folds.split(X):
        model = LogisticRegression().fit(X[train], labels[train], weights[train])
        weighted = {"y_true": labels[test], "sample_weight": weights[test]}
        recalls += [
            metrics.recall_score(**weighted, y_pred=model.predict(X[test]), pos_label="ill")
        ]
        losses += [
            metrics.log_loss(weighted.pop("y_true"), model.predict_proba(X[test]), **weighted)
        ]

    scorecard = cvaudit.audit(
        LogisticRegression(), X, labels, cv=folds, sample_weight=weights, pos_label="ill"
    ).scorecard

    assert scorecard["recall"].estimate.value == pytest.approx(np.mean(recalls))
    assert scorecard["neg_log_loss"].estimate.value == pytest.approx(-np.mean(losses))


@pytest.mark.parametrize("scoring", ["roc_auc", "f1", "neg_log_loss"])
def test_the_headlines_metric_has_the_headlines_interval(scoring, two_classes):
    groups = np.arange(200) // 4
    report = cvaudit.audit(LogisticRegression(), *two_classes, groups=groups, scoring=scoring)

    assert str(report.scorecard[scoring].estimate) == str(report.estimate)


def test_a_leak_withdraws_every_guarantee(two_classes):
    X, y = two_classes
    cv = ShuffleSplit(1, test_size=0.5, random_state=0)
    proxy = y + np.random.default_rng(0).normal(scale=0.01, size=len(y))

    def guarantees(X):
        estimates = [m.estimate for m in cvaudit.audit(SVC(), X, y, cv=cv).scorecard if m.estimate]
        return [each.guaranteed for e in estimates for each in (e, *e.alternatives)]

    assert any(guarantees(X))
    assert not any(guarantees(np.column_stack([X, proxy])))


def test_decision_scores_give_auc_but_no_log_loss(two_classes, folds):
    scorecard = cvaudit.audit(SVC(), *two_classes, cv=folds).scorecard

    assert_matches(scorecard, SVC(), *two_classes, folds, ["roc_auc"])
    assert scorecard["neg_log_loss"].reason == "The model gives no probabilities."
    assert scorecard.calibration.bins == ()


def test_a_fold_without_a_class_leaves_its_metrics_undefined(two_classes):
    X, _ = two_classes
    y = np.arange(200) < 3

    scorecard = cvaudit.audit(LogisticRegression(), X, y).scorecard

    for name in ["roc_auc", "precision", "recall", "f1"]:
        assert scorecard[name].estimate is None
        assert "scores no row of class True" in scorecard[name].reason
    assert scorecard["error_rate"].estimate.value == pytest.approx(3 / 200)


def test_probabilities_that_crash_do_not_fail_the_audit(two_classes):
    class Broken(LogisticRegression):
        def predict_proba(self, X):
            raise RuntimeError("no odds today")

    report = cvaudit.audit(Broken(), *two_classes)

    assert report.estimate.value == cvaudit.audit(LogisticRegression(), *two_classes).estimate.value
    assert report.scorecard["neg_log_loss"].estimate is None
    assert "no odds today" in " ".join(report.notes)


def test_the_metrics_take_no_fit_of_their_own(two_classes):
    fits = []

    class Counted(LogisticRegression):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    # Measuring would refit without each strong column.
    report = cvaudit.audit(Counted(), *two_classes, measure=False)

    assert report.scorecard["neg_log_loss"].estimate
    assert fits == [160] * 5


@pytest.mark.parametrize(
    ("table", "model", "threshold", "message"),
    [
        ("two_classes", LogisticRegression(), 30, "not a probability"),
        ("two_classes", SVC(), 0.3, "no predict_proba"),
        ("three_classes", LogisticRegression(), 0.3, "target has 3"),
        ("numbers", Ridge(), 0.3, "target is numeric"),
    ],
)
def test_a_threshold_with_nothing_to_cut_is_refused(request, table, model, threshold, message):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.audit(model, *request.getfixturevalue(table), threshold=threshold)


def test_the_command_takes_both_flags(tmp_path):
    table, output = tmp_path / "iris.csv", tmp_path / "report.json"
    load_iris(as_frame=True).frame[50:].to_csv(table, index=False)
    flags = ["--target=target", "--model=sklearn.naive_bayes:GaussianNB", "--cv=2"]

    result = CliRunner().invoke(
        main, ["check", str(table), *flags, "--threshold=0.3", "--thorough", f"--json={output}"]
    )

    assert "Learning curve" in result.output
    found = json.loads(output.read_text())
    assert found["scorecard"]["threshold"] == 0.3
    assert found["diagnostics"]["permutation_test"]["p_value"] == 1 / 200


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(("n_classes", "name"), [(2, "precision"), (3, "precision_macro")])
@pytest.mark.parametrize("n_silent", [0, 1, 4])
def test_a_class_that_a_split_never_predicts_has_a_precision_of_zero(n_classes, name, n_silent):
    y = np.arange(120) % n_classes
    X, cv, model = y[:, None].copy(), KFold(4), DecisionTreeClassifier()
    # In the first folds, class 1 looks like class 0.
    X[(np.arange(120) < 30 * n_silent) & (y == 1)] = 0

    report = cvaudit.audit(model, X, y, cv=cv)

    assert_matches(report.scorecard, model, X, y, cv, [name])
    caveat = f"In {n_silent} of 4 splits no row is predicted to be of class 1."
    for text in (str(report.scorecard[name].estimate), " ".join(str(report).split())):
        assert (caveat in text) == ("counts as 0" in text) == bool(n_silent)
