"""Turn a column of dates into datetime64 without guessing the order of day and month."""

import datetime as dt
import re
import warnings
from collections.abc import Iterable
from typing import Final, Literal

import numpy as np
import pandas as pd

from cvaudit.errors import InputError
from cvaudit.tables.cells import NO_VALUE, spread
from cvaudit.wording import counted, listed, option

DateOrder = Literal["dmy", "mdy", "ymd"]


class DateOrderError(InputError):
    """The dates cannot be in the order that the user declared."""


# pandas can guess a format, but from the first value alone, and not with two-digit years or
# AM and PM. So shapes decide what may be a date, and pandas tries each format on every value.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_SURE_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?(?:[-/]|\. ?)\d\d?(?:[-/]|\. ?)\d{4}|\d\d?/\d\d?/\d\d"
    rf"|{_DAY}[-/ ]?{_MONTH}[-/, ]*(?:\d\d){{1,2}}|{_MONTH}[-/ ]{_DAY}[-/, ]+(?:\d\d){{1,2}}"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?|\d{{8}}(?=t\d{{4}})"
)
# Codes and version numbers take these shapes too, so they count only if every value is a date.
_DOUBTFUL_DAY = (
    r"\d\d\.\d\d\.\d\d|\d\d?-\d\d?-\d\d"
    rf"|(?:19|20)\d\d(?:[-/]\d\d|[- ]?q[1-4])|(?:\d\d?/|{_MONTH}[- ]|q[1-4][- ])(?:19|20)\d\d"
)
_ZONE = r"z|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?|utc|gmt"
_CLOCK = r"(?:\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?|(?<=t)\d{4,6})(?: ?[ap]m)?"
_SHAPE = re.compile(
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<day>(?P<sure>{_SURE_DAY})|{_DOUBTFUL_DAY})"
    rf"(?:(?:t|,? +)(?P<clock>{_CLOCK}) ?(?P<zone>{_ZONE})?)?$",
    re.IGNORECASE,
)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_HAS_ZONE = re.compile(r":.*[-+Z]")

# The formats of a day, once `_fields` has put single spaces between its parts.
_PLAIN_FORMATS = (
    *("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y"),
    *("%Y %m", "%m %Y", "%b %Y"),
)
_ORDERED_FORMATS: dict[DateOrder, tuple[str, ...]] = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_CLOCK_FORMATS = (
    *("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%I:%M:%S.%f%p"),
    *("%H%M", "%H%M%S"),
)
# A two-digit year further ahead than this belongs to the century before.
_YEARS_AHEAD = 10
# The unit that pandas 3 parses to, which reaches the placeholder 9999-12-31.
_UNIT: Final = "datetime64[us]"


def parse_dates(values: pd.Series, *, order: DateOrder | None = None) -> pd.Series | None:
    """Give a column of dates as datetime64, or None if it holds something else.

    One time zone is kept, and mixed offsets become UTC. `order` settles dates such as
    01/02/2020; it has no effect on those that name the month or start with a full year.

    Raises
    ------
    InputError
        If the order is ambiguous throughout, or most values are dates but not all.

    Examples
    --------
    >>> parse_dates(pd.Series(["01/02/2020", "13/02/2020"])).dt.month.tolist()
    [2, 2]
    >>> parse_dates(pd.Series(["1.2.10", "1.3.0"])) is None
    True
    """
    if pd.api.types.is_datetime64_any_dtype(values):
        return values
    if pd.api.types.is_numeric_dtype(values):
        return None
    sample = [text for value in spread(values) if (text := str(value).strip()) not in NO_VALUE]
    if 2 * sum(bool(_SHAPE.match(text)) for text in sample) <= len(sample):
        return None

    codes, distinct = pd.factorize(values)
    dates = _parse_iso(pd.Series(np.asarray(distinct, dtype=object), dtype=object))
    if dates is None:
        texts = pd.Series([str(value).strip() for value in distinct], dtype=object)
        dates = _parse_spelled(texts[~texts.isin(NO_VALUE)], values.name, order)
    if dates is None:
        return None
    return pd.Series(dates.reindex(codes).array, index=values.index, name=values.name)


def parse_compact_dates(values: pd.Series) -> pd.Series | None:
    """Give whole numbers such as 20200131 as dates, or None unless all are valid dates."""
    numbers = pd.to_numeric(values.astype(object), errors="coerce").astype(float)
    known = numbers[values.notna().to_numpy()]
    if known.empty or not (known.between(1700_01_01, 2200_12_31) & (known % 1 == 0)).all():
        return None
    digits = numbers.astype("Int64").astype("string")
    dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
    return dates.astype(_UNIT) if dates.count() == len(known) else None


def _parse_iso(distinct: pd.Series) -> pd.Series | None:
    """Convert date objects and ISO 8601 text in one fast call, where that is all there is."""
    # pandas would also accept "2020" and "today".
    if not all(
        _ISO_DAY.match(value) if isinstance(value, str) else isinstance(value, dt.date)
        for value in distinct.to_numpy()
    ):
        return None
    with warnings.catch_warnings():
        # Mixed offsets are a FutureWarning in pandas 2 and a ValueError in pandas 3.
        warnings.simplefilter("error", FutureWarning)
        try:
            dates = pd.to_datetime(distinct, format="ISO8601")
        except (ValueError, FutureWarning):
            return None
    if not pd.api.types.is_datetime64_any_dtype(dates):
        return None
    # pandas 2 lends the zone of the first value to those that have none.
    if dates.dt.tz is not None and not all(_HAS_ZONE.search(str(value)) for value in distinct):
        return None
    return dates


def _parse_spelled(texts: pd.Series, name: object, order: DateOrder | None) -> pd.Series | None:
    parts = texts.str.extract(_SHAPE)
    codes, spellings = pd.factorize(parts["day"].fillna(""))
    fields = pd.Series([_fields(spelling) for spelling in spellings], dtype=object)

    def read_days(formats: Iterable[str]) -> pd.Series:
        return _first_fit(fields, formats).take(codes).set_axis(texts.index)

    plain = read_days(_PLAIN_FORMATS)
    readings = {key: plain.fillna(read_days(fs)) for key, fs in _ORDERED_FORMATS.items()}
    most = max(days.count() for days in readings.values())
    fitting = {key: days for key, days in readings.items() if days.count() == most}
    best = order if order is not None and order in fitting else next(iter(fitting))
    dates = fitting[best] + _time_of_day(parts["clock"])

    unread = texts[dates.isna()]
    if 2 * len(unread) > len(texts) and 2 * parts["clock"].count() <= len(texts):
        return None
    if len(unread):
        if parts["sure"].isna().all():
            return None
        raise InputError(
            f"Column {name!r} holds dates, but {counted(len(unread), 'value')} cannot be read "
            f"like the rest, such as {unread.iloc[0]!r}. Correct or empty those cells, so that "
            "every date is valid and has day and month in the same order."
        )
    if order is None:
        _require_one_reading(texts, fitting, name)
    elif order != best:
        raise DateOrderError(
            f"Column {name!r} holds {texts[readings[order].isna()].iloc[0]!r}, which is not a "
            f"date under {option('date_order', order)}. Pass {option('date_order', best)}."
        )
    _refuse_half_converted(texts, plain, dates, name)
    return _in_zone(dates, parts["zone"], texts, name)


def _fields(day: str) -> str:
    """Reduce "Sept. 1st, 2020" to "sep 1 2020", and a quarter to its first month."""
    day = re.sub(r"q([1-4])", lambda quarter: f" {3 * int(quarter[1]) - 2} ", day.lower())
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", day)
    words = re.findall(r"\d+|[a-z]{3,}", day)
    return " ".join(word if word.isdigit() else word[:3] for word in words)


def _first_fit(texts: pd.Series, formats: Iterable[str]) -> pd.Series:
    """Read each text with the first format that fits it."""
    dates = pd.Series(pd.NaT, index=texts.index, dtype=_UNIT)
    for form in formats:
        found = pd.to_datetime(texts[dates.isna()], format=form, errors="coerce").astype(_UNIT)
        if "%y" in form:
            too_late = found.dt.year > dt.date.today().year + _YEARS_AHEAD
            found = found.mask(too_late, found - pd.DateOffset(years=100))
        dates = dates.fillna(found)
    return dates


def _time_of_day(clocks: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(clocks.fillna("0:00"))
    tidy = pd.Series([text.replace(" ", "").replace(",", ".") for text in distinct], dtype=object)
    times = _first_fit(tidy, _CLOCK_FORMATS)
    since_midnight: pd.Series = times - times.dt.normalize()
    return since_midnight.take(codes).set_axis(clocks.index)


def _require_one_reading(
    texts: pd.Series, readings: dict[DateOrder, pd.Series], name: object
) -> None:
    differs = pd.DataFrame(readings)
    differs = differs[differs.ne(differs.iloc[:, 0], axis=0).any(axis=1)]
    if differs.empty:
        return
    row = differs.index[0]
    meanings = dict.fromkeys(f"{days[row].day} {days[row]:%B %Y}" for days in readings.values())
    flags = listed((option("date_order", key) for key in readings), last="or")
    # Only the command line has the flag; a frame in Python is converted by its owner.
    remedy = (
        f"Pass {flags}."
        if flags.startswith("--")
        else "Convert the column first, with pandas.to_datetime(column, format=...)."
    )
    raise InputError(
        f"The dates in column {name!r} are ambiguous: {texts[row]!r} could be "
        f"{listed(meanings, last='or')}, and no other value settles it. {remedy}"
    )


def _refuse_half_converted(
    texts: pd.Series, plain: pd.Series, dates: pd.Series, name: object
) -> None:
    """A spreadsheet set to the other order swaps days 1 to 12 and leaves later days as text."""
    converted = plain.notna()
    if 0 < converted.sum() < len(texts) and (converted == (dates.dt.day <= 12)).all():
        raise InputError(
            f"Column {name!r} mixes dates such as {texts[converted].iloc[0]!r} and "
            f"{texts[~converted].iloc[0]!r}, as when a spreadsheet has swapped day and month "
            "wherever it could. Export the column again with all dates in one format."
        )


def _in_zone(dates: pd.Series, zones: pd.Series, texts: pd.Series, name: object) -> pd.Series:
    if zones.isna().all():
        return dates
    if zones.isna().any():
        raise InputError(
            f"Column {name!r} mixes times with a zone, such as {texts[zones.notna()].iloc[0]!r}, "
            f"and without, such as {texts[zones.isna()].iloc[0]!r}, so their order is unknown. "
            "Give every value a zone, or none."
        )
    offsets = {zone: _offset(zone) for zone in zones.unique()}
    instants = (dates - zones.map(offsets).astype("timedelta64[us]")).dt.tz_localize("UTC")
    first, *others = set(offsets.values())
    return pd.Series(instants if others else instants.dt.tz_convert(dt.timezone(first)))


def _offset(zone: str) -> dt.timedelta:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    size = dt.timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return -size if "-" in zone else size
