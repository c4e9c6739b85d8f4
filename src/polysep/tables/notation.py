"""How one file writes gaps, numbers and dates, and its columns read accordingly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import polars as pl

from polysep.tables import dates, numbers
from polysep.tables.source import Kind, nameless, shown

GAPS = frozenset(
    ["", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", r"\N"]
)
TRUTHS = {"true": "1", "false": "0"}
_WITNESSES = 20_000  # cells, spread over the table, that are asked about its notation


@dataclass(frozen=True)
class Notation:
    """`decimal` and `order` are None until the user says, or a cell depends on them."""

    gaps: frozenset[str] = GAPS
    decimal: str | None = None
    order: str | None = None  # of day and month

    def settled(
        self, columns: Sequence[tuple[pl.Series, Kind]], usual: "Notation", separator: str | None
    ) -> "Notation":
        """With what these columns show. Where they fit two readings, `usual` must decide."""
        decimal, order = self.decimal, self.order
        if not decimal:
            marked = _witnesses(columns, ("number", "boolean"), "[.,]")
            decimal, doubt = _vote(marked, numbers.parse, ".", ",")
            # Only a file with semicolons is likely to group its thousands with points.
            likely = "." if doubt and "," not in doubt and separator != ";" else None
            if doubt and not (decimal := usual.decimal or likely):
                raise ValueError(
                    f"{shown(doubt)} may have a decimal mark or a mark for thousands: pass "
                    "--decimal point or --decimal comma."
                )
        if not order:
            year_last = _witnesses(columns, ("date",), rf"^\s*(?:{dates.YEAR_LAST})")
            order, doubt = _vote(year_last, dates.parse, dates.DAY_FIRST, dates.MONTH_FIRST)
            if doubt and not (order := usual.order):
                raise ValueError(
                    f"the date {shown(doubt)} may have the day or the month first: pass "
                    "--dates day-first or --dates month-first."
                )
        return replace(self, decimal=decimal, order=order)

    def text(self, column: pl.Series) -> pl.Series:
        """The cells as they were written, and null at each gap."""
        if column.dtype.is_nested():
            raise ValueError(f"column {shown(column.name)} holds lists or records: --ignore it.")
        column = nameless(column)
        if column.dtype.is_float():
            column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        elif column.dtype == pl.Boolean:
            column = column.cast(pl.String).str.to_titlecase()  # as Python spells it
        cells = column.cast(pl.String)
        return cells.set(cells.str.strip_chars().is_in(list(self.gaps)).fill_null(False), None)

    def values(self, column: pl.Series, kind: Kind, lines: np.ndarray) -> pl.Series:
        """A column as floats or datetimes. A cell that is neither that nor a gap is an error."""
        if kind == "date" and column.dtype in (pl.Date, pl.Datetime):
            return column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column
        values = None if kind == "date" else self._ready(nameless(column))
        if values is None:
            cells = self.text(column).str.strip_chars()
            if kind == "boolean":
                cells = cells.str.to_lowercase().replace(TRUTHS)
            if kind == "date":
                values = dates.parse(cells, self.order or dates.DAY_FIRST)
            else:
                values = numbers.parse(cells, self.decimal or ".")
            if values.null_count() > cells.null_count():
                row = (values.is_null() & cells.is_not_null()).arg_true()[0]
                _refuse(column, row, lines[row], kind)
        if kind != "date" and self._gap_numbers:
            values = values.replace(self._gap_numbers, None)
        if column.dtype == pl.String:
            _refuse_doubtful(nameless(column), column.name, nameless(values), kind, lines)
        return values

    def _ready(self, column: pl.Series) -> pl.Series | None:
        dtype = column.dtype
        if dtype == pl.String:
            return None if self.decimal == "," else numbers.plain(column)
        if dtype == pl.Duration:
            return column.dt.total_microseconds() / 1e6
        return column.cast(pl.Float64) if dtype.is_numeric() or dtype == pl.Boolean else None

    @cached_property
    def _gap_numbers(self) -> list[float]:
        """A gap such as -999 is one in every spelling."""
        given = pl.Series(list(self.gaps - GAPS), dtype=pl.String)
        return (
            numbers.parse(given, self.decimal or ".").drop_nulls().to_list() if len(given) else []
        )


def _witnesses(
    columns: Sequence[tuple[pl.Series, Kind]], kinds: Sequence[Kind], pattern: str
) -> pl.Series:
    """Some of the trimmed cells that have this pattern, from the text columns of these kinds."""
    texts = [nameless(cells) for cells, own in columns if own in kinds and cells.dtype == pl.String]
    cells = pl.concat([pl.Series(dtype=pl.String), *texts], rechunk=False)
    found = cells.str.contains(pattern).arg_true()
    if len(found) > _WITNESSES:
        found = found.sample(_WITNESSES, seed=0).sort()
    return cells.gather(found).str.strip_chars()


def _vote(
    cells: pl.Series, parse: Callable[[pl.Series, str], pl.Series], one: str, other: str
) -> tuple[str | None, str | None]:
    """The reading that suits more cells; or else a cell, if any, on which the two differ."""
    if cells.is_empty():
        return None, None
    first, second = parse(cells, one), parse(cells, other)
    if first.null_count() != second.null_count():
        return (one if first.null_count() < second.null_count() else other), None
    if (first.is_null() != second.is_null()).any():  # a file that mixes the two fails at a cell
        return one, None
    doubts = cells.filter(first != second).sort(descending=True)
    commas = doubts.filter(doubts.str.contains(",", literal=True))
    return None, next(iter(commas if len(commas) else doubts), None)


def _refuse_doubtful(
    column: pl.Series, name: str, values: pl.Series, kind: Kind, lines: np.ndarray
) -> None:
    """Cells that can be read, but may mean something else."""
    if kind == "date":
        doubtful = ~column.str.contains(r"\b20\d\d") & values.dt.year().is_between(
            *dates.EITHER_CENTURY
        )
        problem = "whose century is in doubt: write years with four digits"
    elif (marked := column.str.contains("%", literal=True)).any():
        doubtful = ~marked & (values.abs() > 1)
        problem = "among percentages: write every cell with a % or none"
    else:
        return
    if doubtful.any():
        row = doubtful.arg_true()[0]
        cell = shown(column[row].strip())
        raise ValueError(f"column {shown(name)} has {cell} on line {lines[row]}, {problem}.")


def _refuse(column: pl.Series, row: int, line: int, kind: Kind) -> NoReturn:
    cell, name = str(column[row]).strip(), column.name
    raise ValueError(
        f"column {shown(name)} holds {kind}s, but line {line} has {shown(cell)}: mend it, or pass "
        f"--gap {shown(cell)}, --skip {line}, or (to `fit`) --type {shown(name + '=category')}."
    )
