"""Formats whose cells have types of their own: Excel and Parquet."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import pytest

from cvaudit.errors import InputError
from cvaudit.tables.read import read_table

pytestmark = pytest.mark.filterwarnings("error")

TABLE = pd.DataFrame(
    {
        "day": [dt.datetime(2020, 2, 1), dt.datetime(2020, 2, 2, 13, 30)],
        "pool": ["None", "Oval"],
        "price": [1.234, 2.5],
        "visits": [3, 12],
        "paid": [True, False],
    }
)


def assert_is_the_table(table):
    assert table.to_dict("list") == TABLE.to_dict("list")
    assert [dtype.kind for dtype in table.dtypes] == list("MOfib")
    assert isinstance(table.index, pd.RangeIndex)


@pytest.fixture
def book(tmp_path):
    return tmp_path / "table.xlsx"


@pytest.fixture
def through_parquet(tmp_path):
    def save_and_read(table):
        table.to_parquet(tmp_path / "table.parquet")
        return read_table(tmp_path / "table.parquet")

    return save_and_read


def test_a_sheet_is_read_below_its_title_and_without_its_index(book):
    with pd.ExcelWriter(book, engine="openpyxl") as writer:
        TABLE.to_excel(writer, sheet_name="Sales", startrow=3, startcol=1)
        writer.sheets["Sales"]["A1"] = "Sales in February"
        writer.book.create_sheet("Unused")

    assert_is_the_table(read_table(book))


def test_one_of_several_sheets_must_be_named(book):
    with pd.ExcelWriter(book, engine="openpyxl") as writer:
        TABLE.head(1).to_excel(writer, sheet_name="Draft", index=False)
        TABLE.to_excel(writer, sheet_name="Sales", index=False)

    assert_is_the_table(read_table(book, sheet="sales"))
    with pytest.raises(InputError, match=r"'Draft' and 'Sales'.*sheet="):
        read_table(book)
    with pytest.raises(InputError, match="Did you mean 'Sales'"):
        read_table(book, sheet="Sale")


def test_a_sheet_of_notes_is_passed_over(book):
    with pd.ExcelWriter(book, engine="openpyxl") as writer:
        pd.DataFrame({"Notes": ["Prices in euros"]}).to_excel(writer, sheet_name="A", index=False)
        TABLE.to_excel(writer, sheet_name="Sales", index=False)

    assert_is_the_table(read_table(book))


def test_numbers_stored_as_text_join_the_real_ones(book):
    pd.DataFrame({"x": [1.234, "2.5", "n/a"], "id": ["007", 7, 8]}).to_excel(book, index=False)

    table = read_table(book)

    assert table["x"].fillna(0).tolist() == [1.234, 2.5, 0]
    assert table["id"].tolist() == ["007", "7", "8"]


def test_parquet_drops_row_numbers_and_keeps_a_named_index(through_parquet):
    assert_is_the_table(through_parquet(TABLE))
    assert_is_the_table(through_parquet(TABLE.set_axis([9, 4])))
    assert_is_the_table(through_parquet(TABLE.set_index("day")))


def test_parquet_types_become_those_of_a_csv_file(through_parquet):
    saved = pd.DataFrame(
        {
            "count": pd.array([1, None], dtype="Int64"),
            "id": pd.array([2**53 + 1, None], dtype="Int64"),
            "cost": [Decimal("1.50"), None],
            "code": pd.Categorical(["007", None]),
            "day": [dt.date(2020, 2, 1), None],
        }
    )

    table = through_parquet(saved)

    assert table.iloc[0].tolist() == [1, str(2**53 + 1), 1.5, "007", pd.Timestamp("2020-02-01")]
    assert table.iloc[1].isna().all()
    assert table["count"].dtype == table["cost"].dtype == float


def test_parquet_columns_keep_their_order_when_read_in_parts(through_parquet, monkeypatch):
    monkeypatch.setattr("cvaudit.tables.parquet._COLUMNS_AT_ONCE", 1)

    assert_is_the_table(through_parquet(TABLE))
    assert list(through_parquet(TABLE)) == list(TABLE)
    assert list(through_parquet(TABLE[["price", "visits"]])) == ["price", "visits"]
