"""Each flag of `cvaudit check` has the effect that its help promises."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score

from cvaudit import audit

LOGISTIC = "--model my_models.py:logistic"
FORWARD = "--model my_models.py:mean --time date --cv 2"


def quoted(report):
    return report["validations"][-1]


def in_python(table, **options):
    return audit(LogisticRegression(), table[["age", "dose"]], table["y"], **options)


@pytest.mark.parametrize("spec", ["my_models.py:logistic", "my_models:logistic", "model.joblib"])
def test_a_model_comes_from_a_file_a_module_or_joblib(report_of, table, spec):
    X, y = table[["age", "dose"]], table["y"]
    joblib.dump(LogisticRegression().fit(X, 1 - y), "model.joblib")

    report = report_of(table, f"--model {spec} --cv my_models.py:three")

    expected = cross_val_score(LogisticRegression(), X, y, cv=KFold(3))
    assert [fold["score"] for fold in quoted(report)["folds"]] == pytest.approx(expected)
    assert any("refit" in note for note in report["notes"]) == spec.endswith("joblib")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--cv 3 --repeats 2", {"cv": 3, "repeats": 2}),
        ("--seed 7", {"random_state": 7}),
        ("--confidence 0.8", {"confidence": 0.8}),
        ("--scoring f1 --pos-label 0", {"scoring": "f1", "pos_label": 0}),
        ("--scoring my_models.py:specificity", {"scoring": "recall", "pos_label": 0}),
        ("--n-jobs 1", {}),
    ],
)
def test_a_flag_gives_the_estimate_of_the_same_option_in_python(report_of, table, flags, options):
    estimate = quoted(report_of(table, f"{LOGISTIC} {flags}"))["estimate"]

    expected = in_python(table, **options).estimate
    assert (estimate["value"], estimate["low"]) == pytest.approx((expected.value, expected.low))


@pytest.mark.parametrize("grid", ['{"C":[0.01,1]}', "grid.json", "my_models.py:grid"])
def test_a_grid_comes_inline_or_from_a_file(report_of, table, grid):
    Path("grid.json").write_text('{"C": [0.01, 1]}')

    search = report_of(table, f"{LOGISTIC} --cv 2 --inner 2 --grid {grid}")["search"]

    assert [each["params"] for each in search["candidates"]] == [{"C": "0.01"}, {"C": "1"}]
    assert search["inner_splits"].startswith("2 ")


@pytest.mark.parametrize(("order", "chosen"), [("lower", 0), ("higher", 1)])
def test_the_one_se_rule_follows_the_order_given(report_of, table, order, chosen):
    flags = f'--grid {{"C":[1,1.001]}} --rule one_se --simplicity {{"C":"{order}"}}'

    search = report_of(table, f"{LOGISTIC} --cv 2 {flags}")["search"]

    assert (search["rule"], search["chosen"]) == ("one_se", chosen)


def test_weights_are_used_and_are_no_feature(report_of, table, rng):
    weights = rng.integers(1, 9, 120)

    report = report_of(table.assign(w=weights), f"{LOGISTIC} --weights w")

    expected = in_python(table, sample_weight=weights).estimate.value
    assert quoted(report)["estimate"]["value"] == pytest.approx(expected)


@pytest.mark.parametrize("flags", ["--drop a,b", "--drop a --drop b"])
def test_dropped_columns_reach_neither_the_model_nor_the_findings(report_of, table, flags):
    report = report_of(table.assign(a=table["y"], b=-table["y"]), f"{LOGISTIC} {flags}")

    assert quoted(report)["estimate"]["value"] == in_python(table).estimate.value
    assert report["findings"] == []


def test_a_baseline_is_a_column_or_a_model(report_of, table):
    rule = (table["age"] > 0).astype(int)

    column = report_of(table.assign(rule=rule), f"{LOGISTIC} --baseline rule")["baseline"]
    model = report_of(table, f"{LOGISTIC} --baseline my_models.py:logistic")["baseline"]

    assert column["estimate"]["value"] == pytest.approx((rule == table["y"]).mean())
    assert model["difference"]["value"] == 0


def test_the_time_spans_shape_the_splits(report_of, daily):
    spans = "--test-size 10D --step 20D --gap 3D --horizon 2D --window 30D"

    first, last = quoted(report_of(daily, f"{FORWARD} {spans}"))["folds"]

    assert first["test_period"] == ["2021-06-20", "2021-06-29"]
    assert last["test_period"] == ["2021-07-10", "2021-07-19"]
    assert (last["train_period"][1], last["train_rows"]) == ("2021-07-04", 30)


@pytest.mark.parametrize(
    ("flag", "entities"), [("--new-groups", "new"), ("--no-new-groups", "known")]
)
def test_groups_with_time_are_new_or_known(report_of, daily, flag, entities):
    report = report_of(daily.assign(shop=daily.index % 10), f"{FORWARD} --groups shop {flag}")

    assert quoted(report)["entities"] == entities


@pytest.mark.parametrize(("order", "last"), [("dmy", "2020-03-01"), ("mdy", "2020-01-03")])
def test_the_date_order_settles_ambiguous_dates(report_of, table, order, last):
    dates = [f"01/0{middle}/{year}" for year in range(1981, 2021) for middle in (1, 2, 3)]

    report = report_of(
        table.assign(date=dates, y=table["dose"] + table["y"]), f"{FORWARD} --date-order {order}"
    )

    assert report["data"]["period"][1] == last


def test_a_decimal_comma_and_a_named_sheet_give_the_same_table(report_of, table):
    table.to_csv("commas.csv", sep=";", decimal=",", index=False)
    with pd.ExcelWriter("book.xlsx") as book:
        table[:10].to_excel(book, sheet_name="draft", index=False)
        table.to_excel(book, sheet_name="final", index=False)

    expected = in_python(table).estimate.value
    for name, flags in [("commas.csv", "--decimal ,"), ("book.xlsx", "--sheet final")]:
        assert quoted(report_of(name, f"{LOGISTIC} {flags}"))["estimate"]["value"] == expected


@pytest.mark.parametrize(
    ("flag", "task"), [("classification", "multiclass"), ("regression", "regression")]
)
def test_the_task_says_how_to_read_whole_numbers(report_of, table, flag, task):
    report = report_of(table.assign(y=np.arange(120) % 3), f"--task {flag} --cv 2")

    assert report["data"]["task"] == task


def test_a_column_named_script_shows_as_text(check, table):
    result = check(table.assign(**{"<script>": table["y"]}), f"{LOGISTIC} --html report.html")

    page = Path("report.html").read_text(encoding="utf-8")
    assert "<script>" in result.stdout
    assert "&lt;script&gt;" in page
    assert "<script" not in page


@pytest.mark.parametrize("text_file", ["train", "test"])
def test_an_encoding_applies_to_whichever_table_is_text(report_of, table, text_file):
    table = table.rename(columns={"age": "věk"})
    paths = {}
    for side, rows in {"train": table[:80], "test": table[80:]}.items():
        paths[side] = f"{side}.{'csv' if side == text_file else 'parquet'}"
        if side == text_file:
            rows.to_csv(paths[side], index=False, encoding="cp1250")
        else:
            rows.to_parquet(paths[side], index=False)

    report = report_of(paths["train"], f"--test {paths['test']} --encoding cp1250 --drop dose")

    assert report["validations"][-1]["folds"][0]["test_rows"] == 40
    assert not any("cp125" in note for note in report["notes"])


def test_an_encoding_with_no_text_file_is_refused(check, table):
    table.to_parquet("table.parquet")

    result = check("table.parquet", "--encoding cp1250")

    assert result.exit_code == 2
    assert "Leave out --encoding" in result.stderr
