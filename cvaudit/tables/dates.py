"""Turn a column of dates into datetime64 without guessing the order of day and month."""

import datetime as dt
from contextlib import suppress
from typing import Final, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from pandas.tseries.api import guess_datetime_format

from cvaudit.errors import InputError
from cvaudit.tables.cells import NO_VALUE, spread
from cvaudit.tables.days import DateOrder, may_be_day, read_day, surely_a_day
from cvaudit.wording import counted, listed, option


class DateOrderError(InputError):
    """The dates cannot be in the order that the user declared."""


# Days and times of day repeat even where their pairs do not, so each is parsed once, apart.
# Zones such as EST or IST have several meanings, and are left unread.
_CLOCK = r"(?:t|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\pZ?[ap]m)?|t(?:\d\d){2,3}"
_ZONE = r"z|utc|gmt|(?:utc|gmt)?[-+][01]?\d(?::?[0-5]\d)?"
_PARTS = rf"(?is)^(?P<day>.*?)(?:(?P<clock>{_CLOCK}) ?(?P<zone>{_ZONE})?)?$"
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
    if 2 * sum(map(may_be_day, sample)) <= len(sample):
        return None
    if pd.api.types.is_datetime64_any_dtype(stamps := values.infer_objects()):
        return stamps
    if pd.api.types.infer_dtype(values) == "string":
        dates = _parse_iso(pa.array(values, from_pandas=True), values.index)
        if dates is not None:
            return pd.Series(dates, name=values.name)

    codes, distinct = pd.factorize(values)
    texts = pd.Series([str(value).strip() for value in distinct.tolist()], dtype=object)
    dates = _parse(texts[~texts.isin(NO_VALUE)], values.name, order)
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


def _parse_iso(cells: pa.Array, index: pd.Index) -> pd.Series | None:
    """Convert ISO 8601 text without a zone in one fast call, where that is all there is."""
    for unit in ("us", "ns"):
        with suppress(pa.ArrowInvalid):
            # Arrow is slow to refuse many values, so it tries one first.
            cells[:1].cast(pa.timestamp(unit))
            return pd.Series(np.array(cells.cast(pa.timestamp(unit))), index=index, copy=True)
    return None


def _parse(texts: pd.Series, name: object, order: DateOrder | None) -> pd.Series | None:
    parts = pc.extract_regex(pa.array(texts, pa.string()), _PARTS).flatten()
    days, clocks, zones = (part.to_pandas().set_axis(texts.index) for part in parts)
    if (dates := _parse_iso(pc.binary_join_element_wise(*parts[:2], ""), texts.index)) is not None:
        return _in_zone(dates, zones, texts, name)

    codes, spellings = pd.factorize(days)
    readings = {
        key: pd.Series([read_day(day, key) for day in spellings], dtype=_UNIT)
        .take(codes)
        .set_axis(texts.index)
        for key in get_args(DateOrder)
    }
    most = max(each.count() for each in readings.values())
    fitting = {key: each for key, each in readings.items() if each.count() == most}
    best = order if order is not None and order in fitting else next(iter(fitting))
    dates = fitting[best] + _time_of_day(clocks)

    unread = texts[dates.isna()]
    if 2 * len(unread) > len(texts) and 2 * clocks.ne("").sum() <= len(texts):
        return None
    if len(unread):
        if not any(map(surely_a_day, spellings)):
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
    _refuse_half_converted(texts, dates, name)
    return _in_zone(dates, zones, texts, name)


def _time_of_day(clocks: pd.Series) -> pd.Series:
    """Times can differ in every row, so pandas finds the format of each shape and reads by it."""
    codes, distinct = pd.factorize(clocks)
    texts = pd.Series(
        ["".join(clock.upper().lstrip("T,").split()) or "0:00" for clock in distinct.tolist()]
    )
    texts = "2000-02-03 " + texts.str.replace(",", ".")
    # pandas finds a twelve-hour format only from a time in the morning.
    shapes = texts.str[11:].str.translate(str.maketrans("023456789P", "111111111A"))
    times = pd.Series(pd.NaT, index=texts.index, dtype=_UNIT)
    for shape, alike in texts.groupby(shapes):
        if form := guess_datetime_format(f"2000-02-03 {shape}"):
            times[alike.index] = pd.to_datetime(alike, format=form, errors="coerce").astype(_UNIT)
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


def _refuse_half_converted(texts: pd.Series, dates: pd.Series, name: object) -> None:
    """A spreadsheet set to the other order swaps days 1 to 12 and leaves later days as text."""
    converted = ~texts.str.match(r"(?:\d\d?[-/. ]+){2}\d\d")
    if 0 < converted.sum() < len(texts) and (converted == (dates.dt.day <= 12)).all():
        raise InputError(
            f"Column {name!r} mixes dates such as {texts[converted].iloc[0]!r} and "
            f"{texts[~converted].iloc[0]!r}, as when a spreadsheet has swapped day and month "
            "wherever it could. Export the column again with all dates in one format."
        )


def _in_zone(dates: pd.Series, zones: pd.Series, texts: pd.Series, name: object) -> pd.Series:
    zones = zones.mask(zones == "")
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
    # dateutil reads GMT+2 as POSIX does, two hours behind, which is not what people mean.
    signed = zone.upper().lstrip("ZUTCGM") or "+00"
    return parser.parse(f"00:00{signed}").utcoffset() or dt.timedelta()
