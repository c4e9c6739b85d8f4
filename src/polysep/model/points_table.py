"""One scorecard as lines of text: a row for each knot or level, and a column for each face."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polysep.model import cells
from polysep.model.arrays import Floats
from polysep.model.encoding import Categorical, Numeric
from polysep.model.scorecards import ColumnPoints, Scorecard, distribution, round_step
from polysep.model.wording import DAY, abridged, counted, printable

WIDEST_LABEL = 32  # a longer one pushes only its own row to the right
NAMES_LEFT_OUT = 3
FEW_LEVELS = 3  # without points, up to which they are listed all the same
KNOT_ERROR = 0.01  # a rounded knot is within this share of the distance to its neighbours
# Text that could be taken for the table's own notation, or for the gap between two of its cells.
_AMBIGUOUS = re.compile(r"""^[\s('"<>]|^per |\s$|\s\s|,""")


class TableRow(NamedTuple):
    value: str
    points: Floats | None = None  # of each face; None in a row that tells what is left out


@dataclass(frozen=True)
class PointsTable:
    """Writes scorecards. A limit of None leaves nothing out, and `digits=None` rounds nothing.

    A table of `additions` to another has no rows of zeros for missing values and other levels.
    """

    digits: int | None
    max_columns: int | None = None
    max_entries: int | None = None  # knots or levels of one column
    additions: bool = False

    @property
    def decimals(self) -> int | None:
        """Points have one scale in every model, so they get decimals and not significant digits."""
        return None if self.digits is None else max(self.digits - 2, 1)

    def lines(self, card: Scorecard, headings: Sequence[str]) -> tuple[list[str], bool]:
        """The table, with a heading over each face, and whether it leaves anything out."""
        shown = card.columns[: self.max_columns]
        named = [("(base score)", TableRow("", card.base))]
        for own in shown:
            name = _label(own.column.name)
            named += [("" if at else name, row) for at, row in enumerate(self._rows(own))]
        grid = [["column", "value", *headings]]
        for name, (value, points) in named:
            grid.append([name, value, *map(self._number, () if points is None else points)])
        lines = _aligned(grid)
        if rest := card.columns[len(shown) :]:
            names = ", ".join(abridged((_label(own.column.name) for own in rest), NAMES_LEFT_OUT))
            lines.append(f"({counted(len(rest), 'smaller column')} left out: {names})")
        return lines, bool(rest) or any(row.points is None for _, row in named)

    def _rows(self, own: ColumnPoints) -> list[TableRow]:
        missing = TableRow("(missing)", own.missing)
        if isinstance(own.column, Categorical):
            rows = list(self._levels(own, own.column))
            if own.missing.any():
                rest = [TableRow("(any other)", own.points[0]), missing]
            else:
                rest = [TableRow("(any other, or missing)", own.missing)]
        else:
            write = self._curve if own.column.knots else self._line
            rows, rest = list(write(own, own.column)), [missing]
        return rows + [row for row in rest if not self.additions or np.any(row.points)]

    def _limit(self, n_entries: int) -> int:
        """How many knots or levels to list. To say that one is left out would take its own line."""
        if self.max_entries is None or n_entries <= self.max_entries + 1:
            return n_entries
        return self.max_entries

    def _levels(self, own: ColumnPoints, column: Categorical) -> Iterator[TableRow]:
        """The levels that move the most rows the furthest, from most points to fewest."""
        points, shares = own.points[1:], distribution(column)[1][:-1]
        sizes = np.abs(points).max(axis=1)
        ranked = np.argsort(-sizes * np.sqrt(shares), kind="stable")
        # A level without points is as any other, but a short list is clearer with it.
        if self.additions or len(ranked) > FEW_LEVELS + np.count_nonzero(sizes):
            ranked = ranked[sizes[ranked] > 0]
        shown = ranked[: self._limit(len(ranked))]
        for code in sorted(shown.tolist(), key=lambda code: -points[code].mean()):
            yield TableRow(", ".join(map(_label, column.levels[code])), points[code])
        if len(hidden := ranked[len(shown) :]):
            low, high = map(self._number, (points[hidden].min(), points[hidden].max()))
            yield TableRow(f"({counted(len(hidden), 'more level')}: {low} to {high})")

    def _curve(self, own: ColumnPoints, column: Numeric) -> Iterator[TableRow]:
        if self.additions and not own.points.any():
            return
        kept, error = _main_knots(own.cells, own.points, self._limit(len(own.cells)))
        knots = own.cells[kept]
        gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
        texts = self._values(column, knots, KNOT_ERROR * np.minimum(gaps[:-1], gaps[1:]))
        texts[0], texts[-1] = f"<= {texts[0]}", f">= {texts[-1]}"
        yield from map(TableRow, texts, own.points[kept])
        if hidden := len(own.cells) - len(kept):
            distance = self._number(error).removeprefix("+")
            yield TableRow(f"({counted(hidden, 'more knot')}: up to {distance} points off)")

    def _line(self, own: ColumnPoints, column: Numeric) -> Iterator[TableRow]:
        step = round_step(column)
        [origin] = self._values(column, own.cells[:1], np.zeros(1))
        if not column.date:
            amount = f"{step:.15g}"
        elif step >= DAY:
            amount = counted(round(step / DAY), "day")
        else:
            amount = f"{step:.15g} s"
        yield TableRow(f"per {amount} above {origin}", own.points[1])

    def _values(self, column: Numeric, values: Floats, errors: Floats) -> list[str]:
        """Values in the column's own units, as short as these errors allow."""
        if self.digits is None:
            errors = np.zeros(len(values))
        pairs = list(zip(values.tolist(), errors.tolist(), strict=True))
        if column.date and (dates := _dates(pairs)):
            return dates
        return [_shortest(value, error, self.digits or 1) for value, error in pairs]

    def _number(self, points: float) -> str:
        if self.decimals is None:
            return f"{float(points) + 0.0:+}" if points else "0"
        rounded = round(float(points), self.decimals)
        return f"{rounded:+.{self.decimals}f}" if rounded else f"{0:.{self.decimals}f}"


def _main_knots(knots: Floats, points: Floats, limit: int) -> tuple[list[int], float]:
    """Up to `limit` knots, and how far the lines between them are from the curves at worst.

    The knot that is farthest from the lines so far comes next, as in Douglas and Peucker's method.
    """
    if len(knots) <= limit:
        return list(range(len(knots))), 0.0
    kept = [0, len(knots) - 1]
    while True:
        lines = np.transpose([np.interp(knots, knots[kept], own[kept]) for own in points.T])
        errors = np.abs(points - lines).max(axis=1)
        if len(kept) >= limit or not errors.any():
            return kept, float(errors.max())
        kept = sorted([*kept, int(errors.argmax())])


def _shortest(value: float, error: float, least_digits: int) -> str:
    """The fewest digits that come within `error`. No digit before the point is lost."""
    least_digits = max(least_digits, len(f"{abs(value):.0f}"))
    texts = (f"{value + 0.0:.{digits}g}" for digits in range(least_digits, 17))
    return next((text for text in texts if abs(float(text) - value) <= error), repr(value))


def _dates(pairs: list[tuple[float, float]]) -> list[str] | None:
    """Unix seconds as days, or as times, if each of them is then within its error."""
    try:
        moments = [dt.datetime(1970, 1, 1) + dt.timedelta(seconds=value) for value, _ in pairs]
    except OverflowError:
        return None
    for length in len("2000-01-01"), len("2000-01-01T00:00:00"), None:
        texts = [moment.isoformat()[:length] for moment in moments]
        read = map(cells.as_seconds, texts)
        if all(
            abs(found - value) <= error for found, (value, error) in zip(read, pairs, strict=True)
        ):
            return texts
    return None


def _label(text: str) -> str:
    return repr(text) if _AMBIGUOUS.search(text) else printable(text)


def _aligned(grid: list[list[str]]) -> list[str]:
    """Two labels to the left and then numbers to the right, two spaces or more apart."""
    whole = [row for row in grid if len(row) == len(grid[0])]
    names, values, *numbers = (max(map(len, column)) for column in zip(*whole, strict=True))
    lines = []
    for name, value, *points in grid:
        left = f"{name:{min(names, WIDEST_LABEL)}}  {value:{min(values, WIDEST_LABEL)}}"
        right = (f"  {text:>{width}}" for text, width in zip(points, numbers, strict=False))
        lines.append((left + "".join(right)).rstrip())
    return lines
