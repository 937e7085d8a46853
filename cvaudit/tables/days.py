"""Read one written day with dateutil, holding it to an order of day, month and year."""

import datetime as dt
import re
from typing import Literal

from dateutil import parser

DateOrder = Literal["dmy", "mdy", "ymd"]

# dateutil finds a date in "1.2.3", "3, 5, 12" and "2020-T2" too, so it is shown only these shapes.
_MONTH, _WEEKDAY = (
    f"(?:{'|'.join(names[0] for names in words)})[a-z]*"
    for words in (parser.parserinfo.MONTHS, parser.parserinfo.WEEKDAYS)
)
_SURE = (
    r"\d{4}(?:[-/.] ?\d\d?){2}|(?:\d\d?[-/.] ?){2}\d{4}|\d\d?/\d\d?/\d\d"
    rf"|(?=.*{_MONTH})(?:\D*\d\d?\D+(?:\d\d){{1,2}}|\d{{4}}\D+\d\d?)"
)
# Codes and version numbers take these shapes too.
_DOUBTFUL = (
    r"\d\d\.\d\d\.\d\d|\d\d?-\d\d?-\d\d"
    rf"|(?:19|20)\d\d(?:[-/]\d\d|[- ]?q[1-4])|(?:\d\d?/|(?:{_MONTH}|q[1-4])\.?[- ])(?:19|20)\d\d"
)
_COMPACT = r"(?:19|20)\d{6}(?=t|$)"
_DAY = re.compile(rf"(?i)(?:{_WEEKDAY},? )?(?:(?P<sure>{_SURE})|{_DOUBTFUL}|{_COMPACT})")
_LONGEST_DATE = 64
# A two-digit year further ahead than this belongs to the century before.
_YEARS_AHEAD = 10


def may_be_day(text: str) -> bool:
    """Say whether the text starts like a day. A bare number does not."""
    return len(text) <= _LONGEST_DATE and not text.isdigit() and bool(_DAY.match(text))


def surely_a_day(text: str) -> bool:
    return bool((shape := _DAY.fullmatch(text)) and shape["sure"])


def read_day(text: str, order: DateOrder) -> dt.datetime | None:
    """Give the day, or the first day of a month or quarter. None if it is not one in this order.

    Examples
    --------
    >>> read_day("13/02/2020", "dmy"), read_day("13/02/2020", "mdy")
    (datetime.datetime(2020, 2, 13, 0, 0), None)
    """
    if not _DAY.fullmatch(text):
        return None
    text = re.sub(r"(?i)[- ]?q([1-4])[- ]?", lambda q: f"/{3 * int(q[1]) - 2}/", text).strip("/")
    numbers = re.findall(r"\d+", text)
    short_year = max(map(len, numbers)) <= 2
    ordered = len(numbers) == 3 and len(numbers[0]) <= 2
    try:
        day = parser.parse(
            text,
            default=dt.datetime(1, 1, 1),
            dayfirst=ordered and order == "dmy",
            yearfirst=ordered and order == "ymd",
        )
    except (ValueError, OverflowError):
        return None
    # dateutil takes the order as a hint, and swaps fields that do not fit it.
    fields = {"d": day.day, "m": day.month, "y": day.year % 100}
    expected = [fields[key] for key in (order if ordered else "dy")]
    if (ordered or short_year) and [int(number) % 100 for number in numbers] != expected:
        return None
    if short_year:
        latest = min(dt.date.today().year + _YEARS_AHEAD, 2068)
        return day.replace(year=latest - (latest - day.year) % 100)
    return day
