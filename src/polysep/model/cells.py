"""What one cell of a table means: a missing value, a number, a moment or a category."""

import datetime as dt
import numbers
import re
from decimal import Decimal
from typing import Any, Literal

import numpy as np

Kind = Literal["number", "date", "text"]
_PADDED = re.compile(r"\+?0*(\d+)(?:\.0*)?")
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def is_missing(cell: Any) -> bool:
    """None, NaN, NaT or pandas' NA, none of which plainly equals itself."""
    differs = cell != cell
    return cell is None or (differs is not False and differs is not np.False_)


def kind_of(cell: Any) -> Kind:
    if isinstance(cell, numbers.Real | Decimal | np.bool_ | dt.timedelta):
        return "number"
    if isinstance(cell, dt.date | np.datetime64) or hasattr(cell, "start_time"):
        return "date"
    if isinstance(cell, str | bytes | dt.time):
        return "text"
    raise unusable(cell)


def unusable(cell: Any) -> TypeError:
    return TypeError(
        f"each argument must be a string, a number or a date, not {type(cell).__name__}"
    )


def as_number(cell: Any) -> float:
    if is_missing(cell):
        return np.nan
    return cell.total_seconds() if isinstance(cell, dt.timedelta) else float(cell)


def as_seconds(cell: Any) -> float:
    """UTC Unix seconds of a date, of ISO 8601 text, or of a number that already is such."""
    cell = getattr(cell, "start_time", cell)  # of a pandas Period
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]").item()
    if isinstance(cell, str):
        cell = dt.datetime.fromisoformat(cell)
    if is_missing(cell) or not isinstance(cell, dt.date):
        return as_number(cell)
    if not isinstance(cell, dt.datetime):
        cell = dt.datetime(cell.year, cell.month, cell.day)
    return ((cell if cell.tzinfo else cell.replace(tzinfo=dt.UTC)) - _EPOCH).total_seconds()


def as_text(cell: Any) -> str | None:
    """The spelling by which a category is matched: 1, 1.0 and "1" are one. None if missing."""
    if type(cell) is str:
        return cell
    if is_missing(cell):
        return None
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell)


def loosely(cell: Any) -> str:
    """What a category has in common with its form after a trip through another program."""
    text = str(as_text(cell)).strip().casefold()
    text = {"true": "1", "false": "0"}.get(text, text)
    return numeral[1] if (numeral := _PADDED.fullmatch(text)) else text
