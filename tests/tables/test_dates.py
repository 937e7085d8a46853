import datetime as dt

import pandas as pd
import pytest

from cvaudit.errors import InputError
from cvaudit.tables.dates import parse_compact_dates, parse_dates
from cvaudit.wording import command_line_wording

pytestmark = pytest.mark.filterwarnings("error")

DAYS = [dt.datetime(2020, 2, 1), dt.datetime(2020, 5, 13), dt.datetime(1999, 12, 31)]
MOMENTS = [dt.datetime(2020, 2, 1, 0, 4, 5), dt.datetime(2020, 5, 31, 15, 30, 59)]


def parsed(*values, **options):
    return parse_dates(pd.Series(values, name="visit"), **options)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y"),
        *("%m/%d/%y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y"),
        " %Y-%m-%d ",
    ],
)
def test_spellings_of_a_day_give_the_same_dates(form):
    assert parsed(*(day.strftime(form) for day in DAYS)).tolist() == DAYS


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y, %H:%M:%S", "%Y%m%dT%H%M%S"]
)
def test_times_of_day_are_kept(form):
    assert parsed(*(moment.strftime(form) for moment in MOMENTS)).tolist() == MOMENTS


@pytest.mark.parametrize("text", ["2020-04", "Apr 2020", "4/2020", "2020Q2", "Q2 2020"])
def test_months_and_quarters_start_on_their_first_day(text):
    assert parsed(text).tolist() == [dt.datetime(2020, 4, 1)]


def test_two_digit_years_are_not_put_far_in_the_future():
    assert parsed("01-Jul-67", "01-Jul-70", "01-Jul-15").dt.year.tolist() == [1967, 1970, 2015]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("day", ["13/05/2020", "2020-05-13"])
@pytest.mark.parametrize("mark", ["-", None])
def test_missing_values_name_and_index_are_kept(dtype, day, mark):
    values = pd.Series([day, None, mark, day], [7, 7, 3, 1], dtype, "visit")

    dates = parse_dates(values)

    assert dates.isna().tolist() == [False, True, True, False]
    assert (dates.name, dates.index.tolist(), dates[1]) == ("visit", [7, 7, 3, 1], DAYS[1])


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("5th of March 2020", "2020-03-05"),
        ("1/13/2020 12:05\N{NARROW NO-BREAK SPACE}AM", "2020-01-13 00:05"),
        ("13/05/2020 10:00 GMT+2", "2020-05-13 08:00Z"),
        ("Mon, 13 Jan 2020 10:00:00 GMT", "2020-01-13 10:00Z"),
        ("1/13/20 12:05:09.5 pm", "2020-01-13 12:05:09.5"),
        ("13.01.2020 9:05:09,25", "2020-01-13 09:05:09.25"),
        ("20200131T0130", "2020-01-31 01:30"),
        ("2020-05-13T10:00:00.123456789", "2020-05-13 10:00:00.123456789"),
        ("31/12/9999", "9999-12-31"),
    ],
)
def test_rarer_spellings_have_their_everyday_meaning(text, meaning):
    assert parsed(text)[0] == pd.Timestamp(meaning)


@pytest.mark.parametrize(
    "values", [("12-Jan-20", "13-Jan-20", "45-Jan-20"), ("2020/01/02", "2020/01/03", "2020/13/01")]
)
def test_fields_are_never_swapped_to_make_one_value_fit(values):
    with pytest.raises(InputError, match=values[-1]):
        parsed(*values)


def test_date_objects_are_converted():
    values = pd.Series([DAYS[0].date(), DAYS[1], pd.Timestamp(DAYS[2])], dtype=object)

    assert parse_dates(values).tolist() == DAYS


def test_timestamps_keep_their_named_zone():
    values = pd.Series(DAYS).dt.tz_localize("Europe/Paris").astype(object)

    assert str(parse_dates(values).dt.tz) == "Europe/Paris"


@pytest.mark.parametrize("day", ["2020-05-13", "13/05/2020"])
def test_one_offset_is_kept_and_mixed_offsets_become_utc(day):
    same = parsed(f"{day} 10:00+02:00", f"{day} 11:00+02:00")
    mixed = parsed(f"{day} 10:00+02:00", f"{day} 10:00-05:30", f"{day} 10:00Z")

    assert same.dt.strftime("%H:%M%z").tolist() == ["10:00+0200", "11:00+0200"]
    assert mixed.dt.strftime("%H:%M%z").tolist() == ["08:00+0000", "15:30+0000", "10:00+0000"]


@pytest.mark.parametrize("step", [1, -1])
def test_times_with_and_without_a_zone_are_refused(step):
    with pytest.raises(InputError, match="with a zone"):
        parsed(*["2020-05-13 10:00+02:00", "2020-05-13 11:00"][::step])


@pytest.mark.parametrize(
    "values",
    [
        ["May", "June"],
        ["Marathon 5 2020"],
        ["2020-05-13 10:00 IST"],
        ["April Smith", "Jan Novak"],
        ["1.2.3", "1.10.12", "2.0.1"],
        ["10.11.12", "10.11.13", "10.0.14"],
        ["12:30", "08:15:00"],
        ["2020", "2021"],
        ["20200131", "20200201"],
        ["1.5", "2020.01"],
        ["1/2", "3/4"],
        ["2020-T2", "2020-T3"],
        ["3, 15, 99"],
        ["2010-11", "2011-12", "2012-13"],
        ["20-45-77", "40-11-62"],
        ["1234-56-78", "4321-87-65"],
        ["A-1", "today", "2020-01-01"],
        [1, 2],
        [None, None],
        [[1], [2]],
        [],
    ],
)
def test_other_columns_are_not_dates(values):
    assert parse_dates(pd.Series(values, dtype=object)) is None


def test_an_ambiguous_order_is_refused_with_a_remedy_for_each_interface():
    with pytest.raises(InputError, match=r"'visit'.*'01/02/2020'.*pandas\.to_datetime"):
        parsed("01/01/2020", "01/02/2020")
    with command_line_wording(), pytest.raises(InputError, match="dmy or --date-order mdy"):
        parsed("01/01/2020", "01/02/2020")


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")]
)
def test_the_declared_order_settles_it(order, day):
    assert parsed("01/02/03", order=order).tolist() == [pd.Timestamp(day)]


def test_one_late_value_settles_the_order_of_all():
    assert parsed(*["01/02/2020"] * 5000, "13/02/2020")[0] == DAYS[0]


def test_the_declared_order_never_swaps_iso_dates():
    assert parsed("2020-02-01", order="dmy").tolist() == DAYS[:1]


def test_a_declared_order_that_the_dates_contradict_is_refused():
    with pytest.raises(InputError, match=r"'13/05/2020'.*date_order='dmy'"):
        parsed("01/02/2020", "13/05/2020", order="mdy")


@pytest.mark.parametrize("odd", ["soon", "31/02/2020", "05/13/2020", "2020", "14/05/2020 25:00"])
def test_a_value_unlike_the_rest_is_named(odd):
    with pytest.raises(InputError, match=f"'visit'.*'{odd}'"):
        parsed("13/05/2020", "14/05/2020", "15/05/2020", odd)


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    with pytest.raises(InputError, match="swapped day and month"):
        parsed("2020-11-05", "2020-12-05", "13/05/2020", "14/05/2020")


def test_compact_dates_are_read():
    dates = parse_compact_dates(pd.Series([20200201, None, 19991231]))

    assert dates.dropna().tolist() == [DAYS[0], DAYS[2]]
    assert dates.isna().tolist() == [False, True, False]


@pytest.mark.parametrize("odd", [20200231, 2020, 2020111, 20200201.5, float("inf"), "soon"])
def test_other_numbers_are_not_compact_dates(odd):
    assert parse_compact_dates(pd.Series([20200201, odd])) is None
