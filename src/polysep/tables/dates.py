"""Dates as people write them. One without a time zone is taken as UTC."""

import datetime as dt
import re

import polars as pl

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)
}
_NAME = "(?:" + "|".join(_MONTH_NUMBERS) + r")\.?"
YEAR_LAST = r"\d\d?[-/]\d\d?[-/](?:\d{4}|\d\d)|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
SHAPE = re.compile(
    rf"(?i)(\d{{4}}[-/.]\d\d?[-/.]\d\d?|{YEAR_LAST}|\d\d?\.?[- ]{_NAME},?[- ](?:\d{{4}}|\d\d)"
    rf"|{_NAME} \d\d?,? \d{{4}})"
    r"(?:[T, ]+(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*([ap]m)?\s*(Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
)
_CENTURY_TURN = 69  # as POSIX has it: 69 is 1969, and 68 is 2068
EITHER_CENTURY = 2035, 2068  # written with two digits, these are as likely to be birth years
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def shaped(cells: pl.Series) -> pl.Series:
    """Which trimmed cells look like dates."""
    return cells.str.contains(f"^(?:{SHAPE.pattern})$")


def parse(cells: pl.Series, order: str) -> pl.Series:
    """Trimmed cells as datetimes, and null where a cell is no date in this order."""
    distinct = cells.drop_nulls().unique()
    moments = pl.Series([_microseconds(cell, order) for cell in distinct], dtype=pl.Int64)
    values = cells.replace_strict(distinct, moments, default=None, return_dtype=pl.Int64)
    return values.cast(pl.Int64).cast(pl.Datetime("us"))


def _microseconds(cell: str, order: str) -> int | None:
    if not (match := SHAPE.fullmatch(cell)):
        return None
    day, hour, rest, half, zone = match.groups()
    hours = int(hour or 0)
    if half:
        hours = hours % 12 + 12 * (half.lower() == "pm")
    zone = zone if zone and zone[0] in "+-" else "Z"
    try:
        time = dt.time.fromisoformat(f"{hours:02}{rest or ''}{zone}")
        return (dt.datetime.combine(_day(day, order), time) - _EPOCH) // dt.timedelta.resolution
    except ValueError:
        return None


def _day(text: str, order: str) -> dt.date:
    first, second, third = re.findall(r"\w+", text.lower())
    if first.isdigit() and len(first) == 4:
        return dt.date(int(first), int(second), int(third))
    month_first = first.isalpha() or (second.isdigit() and order == MONTH_FIRST)
    month, day = (first, second) if month_first else (second, first)
    year = int(third)
    if len(third) == 2:
        year += 1900 if year >= _CENTURY_TURN else 2000
    return dt.date(year, _MONTH_NUMBERS.get(month) or int(month), int(day))
