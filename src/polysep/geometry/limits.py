"""The values that each column may take."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from polysep.model import Categorical, Encoding, Numeric, cells
from polysep.model.wording import abridged

Names = str | Collection[str]
# Per column, (low, high) with None for the default, or the categories that are allowed.
Limits = Mapping[str, Collection[Any]]

# The most integers to count along a robust standard deviation, or along a segment of a curve. With
# more, one step nears a solver's tolerance: HiGHS has to repair its answers, and then loses them.
MOST_STEPS = 1e5


def known_names(encoding: Encoding, names: Names) -> set[str]:
    """One name or several, checked against the model's columns."""
    chosen = {names} if isinstance(names, str) else set(names)
    if unknown := chosen - set(encoding.names):
        shown = ", ".join(abridged(map(repr, encoding.names), 10))
        raise ValueError(f"The model has no column {unknown.pop()!r}: its columns are {shown}.")
    return chosen


def integer_names(encoding: Encoding, whole: bool | Names) -> set[str]:
    """The columns to keep integer. True means those that held integers throughout training."""
    if isinstance(whole, bool):
        return {c.name for c in encoding.columns if whole and isinstance(c, Numeric) and c.whole}
    return known_names(encoding, whole)


def is_rounded(column: Numeric) -> bool:
    """Whether, to be an integer, the column is solved as continuous and then rounded."""
    return column.spread > MOST_STEPS


def interval(column: Numeric, bounds: Limits, also: float = math.nan) -> tuple[float, float]:
    """The user's bounds; where there is none, the training range, stretched to hold `also`."""
    convert = cells.as_seconds if column.date else cells.as_number
    try:
        low, high = map(convert, bounds.get(column.name, (None, None)))
    except (TypeError, ValueError):
        raise ValueError(f"The bounds of {column.name!r} must be a pair, (low, high).") from None
    if low > high:
        raise ValueError(f"The bounds of {column.name!r} are reversed: put the lower one first.")
    known = [end for end in (column.low, column.high, also, low, high) if not math.isnan(end)]
    return float(min(known) if math.isnan(low) else low), float(
        max(known) if math.isnan(high) else high
    )


def allowed_levels(column: Categorical, bounds: Limits) -> list[int]:
    """The codes of the categories that the user allows: by default, all."""
    if column.name not in bounds:
        return list(range(len(column.levels)))
    wanted = bounds[column.name]
    return sorted({level_of(column, c) for c in ([wanted] if isinstance(wanted, str) else wanted)})


def level_of(column: Categorical, category: Any) -> int:
    if not (code := column.code(category)) >= 0:
        raise ValueError(
            f"Column {column.name!r} has no category {category!r}: choose one seen in training, "
            f"such as {column.levels[0][0]!r}."
        )
    return int(code)
