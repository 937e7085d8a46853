"""`check --test`, `check --predictions` and `cvaudit ledger`."""

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from cvaudit.cli import main


@pytest.fixture
def train(table):
    table[60:].to_parquet("test.parquet")
    return table[:60]


@pytest.fixture
def predicted(table):
    side = np.repeat(["Train", "valid", "TEST"], [40, 20, 60])
    return table.assign(side=side, p=table.age.where(side == "TEST"))


def ledger(*arguments, **options):
    return CliRunner().invoke(main, ["ledger", *arguments], catch_exceptions=False, **options)


def test_a_saved_model_is_scored_as_delivered(report_of, train, table):
    backwards = LogisticRegression().fit(train[["dose", "age"]], 1 - train.y)
    joblib.dump(backwards, "model.joblib")

    estimate = report_of(train, "--test test.parquet --model model.joblib")["estimate"]

    assert estimate["value"] == backwards.score(table[60:][["dose", "age"]], table.y[60:]) < 0.5


def test_a_rerun_is_free_and_another_model_fails_or_is_refused(report_of, check, train):
    assert [report_of(train, "--test test.parquet")["estimate"]["looks"] for _ in "ab"] == [1, 1]
    other = "--test test.parquet --model sklearn.neighbors:KNeighborsClassifier"

    refused = check(train, f"{other} --strict")
    [finding] = report_of(train, other, status=1)["findings"]

    assert (refused.exit_code, "Accuracy" in refused.output) == (1, False)
    assert "--max-looks 2" in finding["fix"]


def test_bare_predictions_are_scored_checked_and_counted(report_of, predicted):
    flags = "--predictions p --split side --max-looks 2"

    first = report_of(predicted, flags)
    second = report_of(predicted.assign(p=predicted.dose)[::-1], flags)["estimate"]

    assert first["estimate"]["value"] == pytest.approx(
        roc_auc_score(predicted.y[60:], predicted.p[60:])
    )
    assert first["baseline"]["outcome"] == "better"
    assert second["looks"] == 2
    assert "union bound over 2 looks" in second["method"]


@pytest.mark.parametrize(
    ("change", "flags", "kind"),
    [
        (lambda t: pd.concat([t, t[100:].assign(side="train")]), "", "overlap"),
        (lambda t: t.assign(id=np.arange(120) % 30), "--groups id", "group"),
        (lambda t: t.assign(day=np.arange(120)[::-1]), "--time day", "temporal"),
    ],
)
def test_a_leaky_split_of_predictions_fails(report_of, predicted, change, flags, kind):
    report = report_of(change(predicted), f"--predictions p --split side {flags}", status=1)

    assert [each["kind"] for each in report["findings"]] == [kind]


def test_a_table_of_nothing_but_target_prediction_and_side_will_do(report_of, predicted):
    report = report_of(predicted[["y", "p", "side"]], "--predictions p --split side --html r.html")

    assert "by its target alone" in " ".join(report["notes"])


def test_predictions_without_training_rows_are_inconclusive(report_of, predicted):
    assert (
        report_of(predicted[60:], "--predictions p --html r.html", status=4)["estimate"]["looks"]
        == 1
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--split side", "--split needs --predictions"),
        ("--max-looks 3", "needs --test or --predictions"),
        ("--predictions p --split side --model my_models.py:logistic", "fits no model"),
        ("--predictions p --split y", "--test-value"),
        ("--predictions p --split side --test-value valid", "missing or infinite for 20"),
        ("--predictions y --split side", "also the target"),
        ("--test test.parquet", "lacks 'side' and 'p'"),
        ("--test test.parquet --json test.parquet", "overwrite"),
    ],
)
def test_bad_usage_is_named(check, predicted, train, flags, message):
    result = check(predicted, flags)

    assert (result.exit_code, message in result.output) == (2, True), result.output


def test_the_ledger_lists_shows_and_forgets_only_when_told(check, predicted):
    assert "no test sets" in ledger().output
    check(predicted, "--predictions p --split side --name [bold]v1")

    listing = " ".join(ledger().output.split())
    assert "Test set 1: 60 rows, 1 look by 1 model" in listing
    assert "one more model's AUC would be within" in listing
    assert "[bold]v1" in ledger("show", "1").output
    assert ledger("forget", "2", "--yes").exit_code == 2
    ledger("forget", "1", input="n\n")
    assert "1 test set" in ledger().output
    ledger("forget", "1", "--yes")
    assert "no test sets" in " ".join(ledger().output.split())


def test_a_corrupt_ledger_is_bad_input_even_with_exit_zero(check, train, ledger_path):
    ledger_path.write_text("broken" * 99)

    for result in (ledger(), check(train, "--test test.parquet --exit-zero")):
        assert (result.exit_code, "corrupt" in result.output) == (2, True)
