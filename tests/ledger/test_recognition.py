"""A test set is known by its content, and is not taken for another."""

import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris

from cvaudit.ledger import Ledger


def through_parquet(table):
    return pd.read_parquet(io.BytesIO(table.to_parquet()))


def with_other_dtypes(table):
    kinds = {"income": "float32", "age": "Float64", "city": "category", "member": int, "y": bool}
    return table.astype(kinds | {"joined": "datetime64[s]"})


CHANGES = {
    "shuffled": lambda t: t.sample(frac=1, random_state=0).reset_index(drop=True),
    "columns reversed": lambda t: t[t.columns[::-1]],
    "renamed": lambda t: t.rename(columns=str.upper),
    "columns added": lambda t: t.assign(ratio=t.income / t.age, flag=t.age > 40, one=1),
    "columns dropped": lambda t: t[["income", "age", "y"]],
    "dtypes": with_other_dtypes,
    "text": lambda t: t.astype(str),
    "array": lambda t: t.to_numpy(),
    "lists": lambda t: t.to_numpy().tolist(),
    "records": lambda t: t.to_dict("records"),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "csv": lambda t: pd.read_csv(io.StringIO(t.to_csv())),
    "parquet": through_parquet,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("shared", [400, 280])
def test_a_changed_table_is_the_same_test_set(mixed, looks_at, change, shared):
    table = mixed()
    looks_at(table)
    later = pd.concat([table[:shared], mixed()[shared:]], ignore_index=True)

    assert looks_at(change(later)) == 2
    assert looks_at(table) == 3


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_the_same_predictions_on_a_changed_table_are_no_new_look(mixed, look, change):
    table = mixed()
    Ledger().record(table, [look(table.age > 30)])
    ages = CHANGES["shuffled"](table).age if change is CHANGES["shuffled"] else table.age

    assert Ledger().record(change(table), [look(ages > 30)]).history.looks == 1


def test_the_same_predictions_for_other_rows_are_a_new_look(mixed, look):
    table = mixed()
    hits = (table.age > 30).to_numpy()
    Ledger().record(table, [look(hits)])

    assert Ledger().record(table, [look(hits[::-1])]).history.looks == 2


KINDS = {
    "normal": lambda rng, rows: rng.normal(size=(rows, 5)),
    "one column": lambda rng, rows: rng.normal(size=(rows, 1)),
    "rounded": lambda rng, rows: rng.normal(size=(rows, 4)).round(1),
    "binary": lambda rng, rows: rng.integers(2, size=(rows, 24)),
    "survey": lambda rng, rows: rng.integers(5, size=(rows, 8)),
    "wide": lambda rng, rows: rng.normal(size=(rows, 600)),
    "coarse": lambda rng, rows: rng.integers(4, size=(rows, 3)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [40, 1000])
def test_fresh_draws_are_different_test_sets(rng, looks_at, kind, rows):
    assert [looks_at(KINDS[kind](rng, rows)) for _ in range(8)] == [1] * 8


@pytest.mark.parametrize("kind", KINDS)
def test_arrays_are_known_shuffled_and_with_another_column(rng, looks_at, kind):
    table = KINDS[kind](rng, 500)
    looks_at(table)

    assert looks_at(rng.permutation(table)[:, ::-1].astype("float32")) == 2
    assert looks_at(np.column_stack([rng.normal(size=500), table])) == 3


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "coarse"])
@pytest.mark.parametrize(("shared", "looks"), [(495, 2), (375, 2), (125, 1)])
def test_most_rows_must_be_shared(rng, looks_at, kind, shared, looks):
    table = KINDS[kind](rng, 1000)
    looks_at(table[:500])

    assert looks_at(table[500 - shared : 1000 - shared]) == looks


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_the_parts_of_a_real_table_are_told_apart(rng, looks_at, load):
    first, second, third = np.array_split(rng.permutation(load().data), 3)

    assert [looks_at(part) for part in (first, second, third, second[5:])] == [1, 1, 1, 2]


def test_a_part_inherits_the_looks_at_the_whole_but_not_the_reverse(mixed, looks_at):
    table = mixed(1000)

    assert [looks_at(rows) for rows in (table, table[:250], table)] == [1, 2, 2]


def test_row_numbers_and_dates_in_common_do_not_make_one_test_set(rng, looks_at):
    def shop():
        days = pd.date_range("2024", periods=200)
        return pd.DataFrame(
            {"row": range(200), "day": days, "x": rng.random(200), "y": rng.random(200)}
        )

    assert [looks_at(shop()), looks_at(shop())] == [1, 1]


def test_a_moving_window_counts_the_looks_that_it_still_overlaps(mixed, looks_at):
    table = mixed(2000)

    counts = [looks_at(table[start : start + 300]) for start in range(0, 1200, 100)]

    assert counts == [1] + [2] * 11


def test_sparse_rows_and_texts_are_known_too(rng, looks_at):
    small = rng.poisson(0.3, size=(200, 50))
    large = sparse.random_array((300, 100_000), density=1e-4, format="csr", random_state=rng)
    texts = [f"review number {n}" for n in range(300)]

    assert [looks_at(small), looks_at(sparse.csc_matrix(small))] == [1, 2]
    assert [looks_at(large[:200]), looks_at(large[20:220]), looks_at(large[230:])] == [1, 2, 1]
    assert [looks_at(texts[:100]), looks_at(pd.Series(texts[10:110])), looks_at(texts[200:])] == [
        1,
        2,
        1,
    ]


@pytest.mark.parametrize(
    "values",
    [
        pd.date_range("2024-03-01", periods=300, freq="61min", tz="Europe/Oslo"),
        pd.date_range("2024-03-01", periods=300, freq="1001ms"),
        pd.date_range("2024-03-01", periods=300).date,
        [f"é{n}" * (n % 40 + 1) for n in range(300)],
        [None, *(f"id-{n}" for n in range(299))],
        [n if n % 2 else f"x{n}" for n in range(300)],
    ],
    ids=["zoned", "fractions", "days", "texts", "gap", "mixed"],
)
def test_one_column_of_any_kind_survives_a_csv_file(looks_at, values):
    table = pd.DataFrame({"only": values})
    looks_at(table)

    read = pd.read_csv(io.StringIO(table[::-1].to_csv(index=False)))

    assert [looks_at(read), looks_at(read.astype("category")), looks_at(read[30:])] == [2, 3, 4]


def test_the_fingerprint_is_small_and_holds_no_cell(rng, looks_at, ledger_path):
    for rows, columns in [(100_000, 5), (500, 2000)]:
        table = pd.DataFrame(rng.integers(10**6, size=(rows, columns)))
        looks_at(table.assign(diagnosis=rng.choice(["leukaemia", "asthma"], rows)))

    with closing(sqlite3.connect(ledger_path)) as database:
        [(longest,)] = database.execute("SELECT max(length(sketch)) FROM cvaudit_test_sets")
    assert longest < 50_000
    assert b"leukaemia" not in ledger_path.read_bytes()
    assert b"diagnosis" not in ledger_path.read_bytes()


@pytest.mark.parametrize("filler", ["empty", "equal"])
@pytest.mark.parametrize(("shared", "looks"), [(100, 1), (300, 2)])
def test_a_block_of_equal_rows_does_not_swell_the_overlap(rng, looks_at, filler, shared, looks):
    table = rng.normal(size=(800, 4))
    block = np.full((800, 4), np.nan if filler == "empty" else 0.0)
    looks_at(np.vstack([table[:400], block]))

    assert looks_at(table[400 - shared : 800 - shared]) == looks
