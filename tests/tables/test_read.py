import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from cvaudit.errors import CvauditWarning, InputError
from cvaudit.tables.read import find_column, read_table
from cvaudit.wording import command_line_wording

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = """\
day,city,price,visits,paid
2020-01-31,Zürich,1234.5,3,True
2020-02-01,Besançon,-0.25,12,False
2020-02-02,"São Paulo, Sé",,7,True
"""


def test_a_clean_file_equals_pandas_reading_with_dates_parsed(read, tmp_path):
    table = read(CLEAN)

    assert_frame_equal(table, pd.read_csv(tmp_path / "table.csv").astype({"day": "M8[us]"}))


SAVED_AS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "no-break spaces": CLEAN.replace("o P", "o\N{NO-BREAK SPACE}P"),
    "zero-width spaces": CLEAN.replace("5,3", "5\N{ZERO WIDTH SPACE},3"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t").replace("\t Sé", ", Sé"),
    "decimal commas": CLEAN.replace(",", ";").replace("; Sé", ", Sé").replace(".", ","),
    "spaces": CLEAN.replace(",", ", ").replace("  ", " ").replace("ich", "ich "),
    "padded names": CLEAN.replace("city", " city "),
    "title": "Sales, by city\n\n" + CLEAN,
    "export details": "Exported,2024-01-01,,,\nBy,me,,,\n,,,,\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("False\n", "False\n\n  \n,,,,\n") + ",,,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "decomposed accents": CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_other_ways_of_saving_give_the_clean_table(read, way):
    assert_frame_equal(read(SAVED_AS[way]), read(CLEAN))


def test_a_gzipped_file_is_read(read):
    assert_frame_equal(read(gzip.compress(CLEAN.encode()), "table.CSV.GZ"), read(CLEAN))


@pytest.mark.parametrize(
    "text",
    [
        ",a,b\n0,5,x\n1,6,y\n",
        ",a,b\n17,5,x\n4,6,y\n",
        ",Unnamed: 0,a,b\n0,0,5,x\n1,1,6,y\n",
        '"a","b"\n"1",5,"x"\n"2",6,"y"\n',
    ],
)
def test_saved_row_numbers_are_dropped(read, text):
    assert read(text).to_dict("list") == {"a": [5, 6], "b": ["x", "y"]}


def test_a_meaningful_index_is_kept(read):
    assert read(",a\n2020-01-31,5\n2020-02-01,6\n")["index"].dt.day.tolist() == [31, 1]
    assert read(",a\nann,x\nbob,y\n")["index"].tolist() == ["ann", "bob"]


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "8"],
        ["9007199254740993", "9007199254740992", ""],
        ["123456789012345678901234567", "123456789012345678901234568", "1"],
    ],
)
def test_identifiers_stay_apart(read, ids):
    table = read("id,y\n" + "".join(f"{value},a\n" for value in ids))

    assert table["id"].fillna("").tolist() == ids


def test_padded_numbers_that_stay_apart_are_numbers(read):
    assert read("month,y\n01,a\n02,b\n11,a\n")["month"].tolist() == [1, 2, 11]


def test_none_is_a_category_among_words_and_missing_among_numbers(read):
    table = read("pool,size\nOval,1.5\nNone,None\nNA,?\nOval,#DIV/0!\n")

    assert table["pool"].fillna("missing").tolist() == ["Oval", "None", "missing", "Oval"]
    np.testing.assert_equal(table["size"].to_numpy(), [1.5, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    "cells",
    [
        ("1,234.5", "-2"),
        ("1.234,5", "-2"),
        ("1\N{NO-BREAK SPACE}234,5", "\N{MINUS SIGN}2"),
        ("1'234.5", "2-"),
        ("$1,234.50", "($2.00)"),
        ("1234,50 €", "-2,00 €"),
        ("123450%", "-200%"),
        ("1,2345E3", "-2"),
        ("+1,234.50", "-2"),
        ("1,234.5 ₴", "-2"),
    ],
)
def test_spellings_of_numbers_give_the_same_values(read, cells):
    assert read("x;y\n{};a\n{};b\n".format(*cells))["x"].tolist() == [1234.5, -2]


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [("x;y\n1.234;a\n56;b\n", 1.234, 1234), ('x,y\n"1,234",a\n56,b\n', 1234, 1.234)],
)
def test_an_ambiguous_mark_needs_the_option(read, text, with_point, with_comma):
    with command_line_wording(), pytest.raises(InputError, match=r"'x'.*'1.234'.*--decimal"):
        read(text)
    assert read(text, decimal=".")["x"].tolist() == [with_point, 56]
    assert read(text, decimal=",")["x"].tolist() == [with_comma, 56]


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize(("other", "expected"), [("0,5", 1200), ("0.5", 1.2)])
def test_another_column_settles_the_mark(read, separator, other, expected):
    table = read(f"x;y\n1.200;{other}\n56;2\n".replace(";", separator))

    assert table.to_dict("list") == {"x": [expected, 56], "y": [0.5, 2]}


def test_a_decimal_mark_that_the_numbers_contradict_is_refused(read):
    with pytest.raises(InputError, match=r"'x' holds '1\.5'"):
        read("x;y\n1.5;a\n2;b\n", decimal=",")


def test_long_identifiers_stay_text_under_either_decimal_mark(read):
    ids = ["12345678901234567890123", "1.000"]

    assert read("x;y\n{};a\n{};b\n".format(*ids), decimal=",")["x"].tolist() == ids


@pytest.mark.parametrize(
    ("cell", "value"),
    [("+1,234", 1234), ("12,34,567", 1234567), ("1,000.0", 1000), ("0,123", 0.123)],
)
def test_digits_are_grouped_only_as_some_locale_groups_them(read, cell, value):
    assert read(f"x|y\n{cell}|0.5\n2|0.25\n")["x"].tolist() == [value, 2]


@pytest.mark.parametrize("late", ["0.5", "?", "1,234.5"])
@pytest.mark.parametrize("rows", [30, 150], ids=["wide", "long"])
def test_a_table_of_any_shape_is_read_exactly_into_one_block_for_each_kind(read, rows, late):
    rng = np.random.default_rng(0)
    saved = pd.DataFrame(
        {
            f"x{i}": (rng.normal(size=rows), rng.integers(-9, 99, rows), rng.uniform(1, 9, rows))[
                i % 3
            ].round(3)
            for i in range(120)
        }
    )
    saved.insert(7, "kind", rng.choice(["a", "b, c"], rows))
    written = saved.astype({"x0": object})
    written.loc[rows - 1, "x0"] = late
    saved.loc[rows - 1, "x0"] = {"0.5": 0.5, "?": np.nan, "1,234.5": 1234.5}[late]

    table = read(written.to_csv(index=False))

    assert_frame_equal(table, saved, check_exact=True)
    assert table._mgr.nblocks == 3


def test_signed_labels_are_whole_numbers(read):
    labels = read("x,y\na,+1\nb,-1\n")["y"]

    assert (labels.tolist(), labels.dtype.kind) == ([1, -1], "i")


@pytest.mark.parametrize(
    "cells",
    [("5", "10²"), ("5", "0x10"), ("5", "1_000"), ("5", "1.2.3"), ("5%", "7"), ("$5", "€6")],
)
def test_what_only_resembles_numbers_on_one_scale_stays_text(read, cells):
    assert read("x,y\n{},a\n{},b\n".format(*cells))["x"].tolist() == list(cells)


@pytest.mark.parametrize(
    ("late", "value"), [("?", np.nan), ("1,234.5", 1234.5), ("(2)", -2), ("inf", np.inf)]
)
def test_a_spelling_that_first_appears_far_down_is_read(read, late, value):
    table = read("x\ty\n" + "0.5\ta\n" * 500 + f"{late}\tb\n")

    np.testing.assert_equal(table["x"].to_numpy(), [0.5] * 500 + [value])


def test_a_value_far_down_settles_the_mark(read):
    assert read("x\ty\n" + "1.200\ta\n" * 500 + "0,5\tb\n")["x"].tolist() == [1200] * 500 + [0.5]


@pytest.mark.parametrize("ending", ["", "  \n"], ids=["regular", "irregular"])
@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ",")])
def test_a_saved_frame_comes_back_exactly(read, separator, decimal, ending):
    rng = np.random.default_rng(0)
    rows = 3000
    saved = pd.DataFrame(
        {
            "size": rng.normal(size=rows) * 10.0 ** rng.integers(-9, 9, rows),
            "sparse": np.where(np.arange(rows) < 2000, np.nan, rng.random(rows)),
            "id": rng.integers(-(2**62), 2**62, rows),
            "note": rng.choice(["a, b", 'say "x"', "c;d", "é", "None"], rows),
            "time": np.datetime64("1990-01-01", "us")
            + rng.integers(10**9, size=rows).astype("m8[s]"),
        }
    )
    text = saved.to_csv(
        sep=separator, decimal=decimal, date_format="%d/%m/%Y %I:%M:%S %p", lineterminator="\n"
    )

    assert_frame_equal(read(text + ending), saved, check_exact=True)


@pytest.mark.parametrize("first", ["+01:00", "+02:00"], ids=["mixed", "one offset"])
def test_times_that_move_to_utc_are_pointed_out(read, first):
    text = f"at,y\n2020-03-28 10:00{first},a\n2020-03-30 10:00+02:00,b\n"

    with pytest.warns(CvauditWarning, match=r"'at'.* UTC: 2020-03-28 10:00\S+ is 2020-03-28 0[89]"):
        table = read(text)
    assert table["at"][1] == pd.Timestamp("2020-03-30 08:00Z")


@pytest.mark.parametrize("clock", ["10:00", "10:00Z", "10:00+00:00", "00:00+02:00"])
def test_times_that_are_shown_as_written_need_no_warning(read, clock):
    assert read(f"at,y\n2020-03-28 {clock},a\n")["at"][0] == pd.Timestamp(f"2020-03-28 {clock}")


def test_a_word_among_numbers_is_pointed_out(read):
    with pytest.warns(CvauditWarning, match="'x' is read as text.*'about 3'"):
        table = read("x,y\n" + "1,a\n" * 20 + "about 3,b\n")
    assert table["x"].tolist()[-2:] == ["1", "about 3"]


def test_a_category_spelled_two_ways_is_pointed_out(read):
    with pytest.warns(CvauditWarning, match="'y' holds both 'good' and 'Good'"):
        read("x,y\n1,good\n2,bad\n4,Good\n")


def test_ambiguous_dates_stay_text_until_the_order_is_given(read):
    text = "day,y\n01/02/2020,a\n01/03/2020,b\n"

    assert read(text)["day"].tolist() == ["01/02/2020", "01/03/2020"]
    assert read(text, date_order="dmy")["day"].dt.month.tolist() == [2, 3]
    with pytest.raises(InputError, match="not a date under"):
        read(text + "13/03/2020,c\n", date_order="mdy")


def test_line_breaks_and_separators_in_quotes_stay_in_their_cell(read):
    table = read('note,y\n"one;\ntwo, ""three""",1\nfour,\n')

    assert table["note"].tolist() == ['one;\ntwo, "three"', "four"]


MANY_ROWS = "a,b,c\n" + "1,x,2\n" * 200


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
        ("a,b,a \n1,2,3\n", "2 columns named 'a'"),
        ("a,b,c\n1,2,3,4\n5,6,7\n8,9,1\n", "Line 2 .* 4 cells, but the header has 3"),
        ("id,price\n1,2,5\n2,3,25\n", "Line 2 .* 3 cells"),
        (MANY_ROWS + "1,x,2,3\n", "Line 202 .* 4 cells"),
        (MANY_ROWS + "1,x\n", "Line 202 .* 2 cells"),
        (MANY_ROWS + '1,"x,2\n1,x,2\n', "line 202 .* quote"),
        (MANY_ROWS + '1,"x,2\n1,"y,2\n', "line 202 .* quote"),
        (MANY_ROWS + MANY_ROWS, "repeats its header at row 201"),
        ("a,b\nkg,m\n1,2\n3,4\n", "'kg' in the numeric column 'a'"),
        ("a,b\n-,-\n1,2\n3,4\n", "'-' in the numeric column 'a'"),
        (MANY_ROWS + '1,x,"cut sh', "line 202 .* quote"),
        ("a,b\n-,-\n1.5,2.5\n3.5,4.5\n", "'-' in the numeric column 'a'"),
        ("a,b\n" + "1.5,2.5\n" * 200 + "a,b\n", "repeats its header at row 201"),
        ("a,b\n" + "x,2\n" * 30 + ",60\n", "row of totals"),
    ],
    ids=lambda value: ascii(value)[-24:],
)
def test_a_file_that_is_not_one_table_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("first", [["x", "y"], [7, 9], ["2020-01-31", "2020-02-01"]])
def test_a_labelled_row_of_totals_is_left_out(read, first):
    clean = "a,b,c\n{},2.5,1\n{},4.5,3\n".format(*first)

    with pytest.warns(CvauditWarning, match="'Total' adds up the others") as caught:
        table = read(clean + "Total,7.0,\n")

    assert len(caught) == 1
    assert table.to_dict("list") == read(clean).to_dict("list")


def test_a_word_for_no_value_is_missing_among_numbers_only(read):
    table = read("a;b\n1,5;x\nk.A.;unknown\nunknown;k.A.\n2,5;y\n")

    assert table["a"].isna().tolist() == [False, True, True, False]
    assert table["b"].tolist() == ["x", "unknown", "k.A.", "y"]


def test_a_last_row_that_only_resembles_totals_is_kept(read):
    assert len(read("a,b\nx,2\ny,4\nTotal,9\n")) == 3
    assert len(read("a,b\nx,2\ny,4\nz,6\n")) == 3


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet", "table.csv.gz"])
def test_a_file_with_the_wrong_ending_is_refused(read, name):
    with pytest.raises(InputError, match=f"Cannot read .*{name}"):
        read(CLEAN, name)


def test_a_missing_file_gets_the_nearest_name(tmp_path):
    (tmp_path / "sales.csv").touch()

    with pytest.raises(InputError, match=r"Did you mean 'sales\.csv'"):
        read_table(tmp_path / "sale.csv")
    with pytest.raises(InputError, match="is not a file"):
        read_table(tmp_path)


def test_a_column_is_found_whatever_its_case_unless_two_fit():
    table = pd.DataFrame(columns=["Status", "id", "ID"])

    assert find_column(table, " STATUS ", "target") == "Status"
    assert find_column(table, "ID", "groups") == "ID"
    with pytest.raises(InputError, match="'id' or 'ID'"):
        find_column(table, "Id", "groups")
    with command_line_wording(), pytest.raises(InputError, match=r"--target staus.*'Status'"):
        find_column(table, "staus", "target")
