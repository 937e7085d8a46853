"""Without --model, an ordinary model learns from whatever kind of table it is given."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score

from cvaudit import nested_cv
from cvaudit.cli.blockwise import BlockwiseTransformer
from cvaudit.cli.default_model import _finite_numbers, default_model


@pytest.fixture(params=[200, 400], ids=["few rows", "more rows"])
def rows(request):
    """Small and larger tables get different models."""
    return request.param


@pytest.fixture
def y(rng, rows):
    return rng.permutation(np.arange(rows) % 2)


@pytest.fixture
def accuracy(report_of):
    def of(table, flags=""):
        report = report_of(table, f"--cv 2 --scoring accuracy --exit-zero {flags}")
        assert "crashed" not in [check["status"] for check in report["checks"]]
        return report["validations"][-1]["estimate"]["value"]

    return of


def test_it_learns_from_a_category_among_mixed_columns(accuracy, rng, rows, y):
    table = pd.DataFrame(
        {
            "plan": np.where(y ^ (rng.random(rows) < 0.1), "gold", "basic"),
            "member": rng.random(rows) < 0.5,
            "reference": [f"R{number}" for number in rng.permutation(rows)],
            "constant": 1,
            "spend": rng.normal(size=rows),
            "y": np.array(["stay", "leave"])[y],
        }
    )

    assert accuracy(table) > 0.8


def test_it_learns_from_free_text(accuracy, rng, y):
    filler = ["the", "parcel", "came", "on", "monday", "with", "a", "note", "and", "box"]
    mood = np.array(["awful", "lovely"])[y]
    reviews = [" ".join([*rng.choice(filler, 8), word]) for word in mood]

    assert accuracy(pd.DataFrame({"review": reviews, "y": y})) > 0.8


def test_it_learns_from_more_columns_than_rows(accuracy, rng):
    y = rng.permutation(np.arange(60) % 2)
    table = pd.DataFrame(rng.normal(size=(60, 150)) + y[:, None]).add_prefix("gene")

    assert accuracy(table.round(3).assign(y=y)) > 0.8


def test_it_learns_the_weekday_from_a_date(accuracy, rng, rows):
    dates = pd.Series(rng.permutation(pd.date_range("2022-01-01", periods=rows)))

    assert accuracy(pd.DataFrame({"ordered": dates, "y": dates.dt.day_of_week >= 4})) > 0.8


def test_it_learns_despite_missing_and_infinite_cells(accuracy, rng, rows, y):
    table = pd.DataFrame(
        {
            "level": np.where(rng.random(rows) < 0.1, np.nan, 3 * y + rng.normal(size=rows)),
            "kind": rng.choice(["a", "b", None], rows),
            "ratio": np.where(np.arange(rows) == 5, np.inf, rng.random(rows)),
            "once": np.where(np.arange(rows) == 9, 1.0, np.nan),
            "never": np.nan,
            "y": y,
        }
    )

    assert accuracy(table) > 0.8


def test_it_never_sees_the_time_and_sees_only_known_groups(accuracy, rng):
    row = np.arange(240)
    table = pd.DataFrame({"shop": row % 4, "day": row // 4, "x": rng.normal(size=240)})
    table["y"] = table["shop"] // 2
    dated = table.assign(day=pd.Timestamp("2022-01-03") + pd.to_timedelta(row // 4, "D"))
    dated["y"] = (dated["day"].dt.day_of_week >= 4).astype(int)

    assert accuracy(table, "--time day") > 0.9
    assert accuracy(table, "--time day --groups shop --no-new-groups") > 0.9
    assert accuracy(table.assign(shop=row % 20, y=row % 20 // 10), "--groups shop") < 0.7
    assert accuracy(dated, "--time day") < 0.7


def test_rows_without_a_target_are_counted_aloud(check, table):
    result = check(table.assign(y=table["y"].where(table.index >= 17)), "--cv 2")

    assert result.exit_code == 0
    assert "17 rows without a target" in result.stdout


@pytest.mark.parametrize("rows", [50, 400])
def test_a_wide_table_keeps_its_kinds_of_column_and_is_not_written_into(rng, rows):
    X = pd.DataFrame(rng.normal(size=(rows, 250))).add_prefix("x")
    X.iloc[0, 0] = np.inf
    numbers = X.copy()
    _finite_numbers(numbers)
    X.insert(100, "kind", rng.choice(["a", "b"], rows))

    prepare = default_model(X, classify=False)["prepare"].fit(X)

    assert numbers.iloc[0, 0] == np.inf
    assert list(X.columns[prepare.transformers[1][2]]) == list(numbers.columns)


@pytest.mark.parametrize("shape", [(60, 450), (900, 12)], ids=["wide", "long"])
def test_a_large_table_is_prepared_in_blocks_with_the_same_scores(rng, monkeypatch, shape):
    X = pd.DataFrame(rng.normal(size=shape)).add_prefix("x").mask(rng.random(shape) < 0.05)
    X.insert(3, "kind", rng.choice(["a", "b", "c", None], len(X)))
    X.insert(7, "day", pd.date_range("2020", periods=len(X)))
    y = X["x0"].fillna(0) + (X["kind"] == "a")
    plain = cross_val_score(default_model(X, classify=False), X, y, cv=2)
    for module in ("blockwise", "default_model"):
        monkeypatch.setattr(f"cvaudit.cli.{module}.BLOCK_CELLS", 3000)

    model = default_model(X, classify=False)
    folds = nested_cv(model, None, X, y, outer=KFold(2)).folds

    assert isinstance(model["prepare"], BlockwiseTransformer)
    assert [fold.score for fold in folds] == pytest.approx(plain, abs=1e-12)


def test_text_in_any_script_is_taken_for_free_text():
    X = pd.DataFrame({"отзыв": [f"посылка пришла вовремя спасибо номер{n}" for n in range(50)]})

    assert [name for name, *_ in default_model(X, classify=True)["prepare"].transformers] == [
        "text0"
    ]
