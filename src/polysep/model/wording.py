"""Cells, counts, lists and dates as text for people."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from polysep.model.cells import is_missing

LINE_WIDTH = 96
DAY, FARTHEST_MOMENT = 86_400, 1e15  # seconds; NumPy's calendar reaches further than that
# a date's unit is at least this many times smaller than its column's robust standard deviation
FINE = 100


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def abridged(entries: Iterable[str], limit: int | None) -> list[str]:
    """The first entries, and then a count of any others."""
    entries = list(entries)
    shown = entries[:limit]
    return shown + [f"and {len(entries) - len(shown):,} more"] * (len(shown) < len(entries))


def printable(value: object) -> str:
    """A user's text as it is, unless it holds something that would disturb a terminal."""
    text = str(value)
    return text if text and text.isprintable() else repr(text)


def wrapped(formula: str, lead: str = "") -> str:
    """A formula after `lead`, broken between terms, with further lines indented."""
    first, *terms = re.split(r" (?=[+-] (?:\(|curve\(|table\(|[\d.e+-]+[* ]))", formula)
    lines = [lead + first]
    for term in terms:
        if len(lines[-1]) + len(term) < LINE_WIDTH:
            lines[-1] += f" {term}"
        else:
            lines.append(" " * (len(lead) + 4) + term)
    return "\n".join(lines)


def moment(seconds: float, robust_std: float) -> tuple[str, float] | None:
    """Unix seconds as a UTC day or second, and its value; None if both are too coarse."""
    if robust_std < FINE or abs(seconds) > FARTHEST_MOMENT:
        return None
    if robust_std >= FINE * DAY:
        return str(np.datetime64(days := round(seconds / DAY), "D")), days * DAY
    return str(np.datetime64(round(seconds), "s")), round(seconds)


def rounded(cell: Any, digits: int = 6) -> str:
    """A cell for display."""
    if is_missing(cell):
        return "(missing)"
    return f"{cell:.{digits}g}" if isinstance(cell, float) else printable(cell)
