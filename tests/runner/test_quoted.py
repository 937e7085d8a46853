"""Which score a run's report speaks for, and what it says of it."""

import re

import numpy as np
import pytest

FITTED = """\
model = LogisticRegression().fit(train[NUMBERS], train.y)
chances = model.predict_proba(test[NUMBERS])[:, 1]
"""


def test_the_real_score_is_quoted_and_not_the_baselines_after_it(trace):
    report = trace("""
        from sklearn.dummy import DummyClassifier
        cross_val_score(LogisticRegression(), X, y, cv=3)
        cross_val_score(LogisticRegression(), X, np.random.default_rng(0).permutation(y), cv=3)
        cross_val_score(DummyClassifier(), X, y, cv=3)
    """)

    assert report.run.quoted.location.line == 3
    assert [each.is_baseline for each in report.run.scores] == [False, True, True]


@pytest.mark.parametrize(
    ("scoring", "metrics"),
    [
        ("f1_score(test.y, chances > 0.5); recall_score(test.y, chances > 0.5)", ["F1", "recall"]),
        (
            "recall_score(test.y, chances > 0.5); precision_recall_curve(test.y, chances)",
            ["recall"],
        ),
        ("log_loss(test.y, chances); roc_curve(test.y, chances)", ["log loss"]),
        ("auc(*roc_curve(test.y, chances)[:2]); log_loss(test.y, chances)", ["AUC", "log loss"]),
        ("precision_recall_curve(test.y, chances)", ["average precision"]),
    ],
)
def test_a_main_metric_is_quoted_and_a_curve_adds_no_number(trace, scoring, metrics):
    run = trace(FITTED + scoring).run

    assert [each.metric for each in run.scores if each.estimate] == metrics
    assert run.quoted.metric == metrics[0]


def test_a_cross_validated_auc_is_guaranteed_by_the_smallest_class_of_a_fold(trace, tables):
    estimate = trace("cross_val_score(LogisticRegression(), X, y, scoring='roc_auc')").estimate

    margin = np.sqrt(np.log(2 / 0.05) / (2 * (tables["people"].y.sum() // 5)))
    assert [each.low for each in estimate.alternatives] == pytest.approx([estimate.value - margin])
    assert not estimate.caveats


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (
            "cross_val_score(LogisticRegression(), X, y, scoring='recall')",
            "only the score is known",
        ),
        ("roc_auc_score(y, cross_val_predict(Ridge(), X, y))", "pools the predictions"),
    ],
)
def test_complete_folds_are_not_said_to_lack_a_class(trace, script, reason):
    [caveat] = trace(script).estimate.caveats

    assert reason in caveat


def test_the_condition_of_a_second_look_is_given_once(trace):
    trace(FITTED + "roc_auc_score(test.y, chances)")
    report = trace(FITTED + "roc_auc_score(test.y, chances - test.a)")

    assert " ".join(str(report).split()).count("only if every model was fixed beforehand") == 1


def test_a_large_margin_is_written_out(trace):
    report = trace("""
        model = Ridge().fit(train[NUMBERS], train.amount * 1e4)
        mean_absolute_error(test.amount * 1e4, model.predict(test[NUMBERS]))
    """)

    assert re.search(r"within about \d+,\d{3} of", " ".join(str(report).split()))
