"""How one file writes missing values, numbers and dates, and its columns read accordingly."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polysep.tables import dates, numbers
from polysep.tables.messages import shown
from polysep.tables.source import Kind, as_text, nameless, seconds

MISSING_SPELLINGS = frozenset(
    ["", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", r"\N"]
)
TRUTHS = {"true": "1", "false": "0"}
_WITNESSES = 20_000  # cells, spread over the table, that are asked about its notation
_PROBED = 4 * _WITNESSES


class Readings(NamedTuple):
    values: dict[str, pl.Series]
    units: dict[str, str]  # of the columns that show one, such as %, $ or kg


@dataclass(frozen=True)
class Notation:
    """`decimal` and `order` are None until the user says, or a cell depends on them."""

    missing: frozenset[str] = MISSING_SPELLINGS
    decimal: str | None = None
    order: str | None = None  # of day and month

    def settled(
        self, columns: Sequence[tuple[pl.Series, Kind]], usual: "Notation", separator: str | None
    ) -> "Notation":
        """With what these columns show. Where they fit two readings, `usual` must decide."""
        decimal, order = self.decimal, self.order
        if not decimal:
            marked = _witnesses(columns, ("number", "boolean"), "[.,]")
            marked = numbers.wordless(marked)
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
        """The cells as they were written, and null at each missing value."""
        cells = as_text(column)
        return cells.set(cells.str.strip_chars().is_in(list(self.missing)).fill_null(False), None)

    def read(
        self,
        columns: Sequence[tuple[pl.Series, Kind]],
        lines: np.ndarray,
        units: Mapping[str, str] | None = None,
    ) -> Readings:
        """Columns as floats or datetimes, given any `units` of training. Other text is an error."""
        found = Readings(self.plain([cells for cells, kind in columns if kind != "date"]), {})
        for column, kind in columns:
            name = column.name
            if kind == "date":
                found.values[name] = self._dates(column, lines)
                continue
            if name not in found.values:
                found.values[name], unit = self._numbers(
                    column, kind, lines, (units or {}).get(name)
                )
                found.units.update({name: unit} if unit else {})
            if self._missing_numbers:
                found.values[name] = found.values[name].replace(self._missing_numbers, None)
        return found

    def plain(self, columns: Sequence[pl.Series]) -> dict[str, pl.Series]:
        """As floats, the text columns that are written as a program would, all in one call."""
        texts = [column for column in columns if column.dtype == pl.String]
        if not texts or self.decimal == ",":
            return {}
        cells, n_rows = pl.concat(map(nameless, texts)), len(texts[0])
        values, odd = cells.cast(pl.Float64, strict=False), np.zeros(len(texts), bool)
        if values.null_count() > cells.null_count():
            unread = (values.is_null() & cells.is_not_null()).arg_true()
            words = unread.filter(~cells.gather(unread).is_in(list(self.missing)))
            odd[words.to_numpy() // n_rows] = True
        clean = np.flatnonzero(~odd).tolist()
        return {texts[at].name: values.slice(at * n_rows, n_rows) for at in clean}

    def with_missing(self, matrix: Any) -> Any:
        """The file's sparse matrix, with NaN for each number that stands for a missing value."""
        matrix.data[np.isin(matrix.data, self._missing_numbers)] = np.nan
        return matrix

    def _numbers(
        self, column: pl.Series, kind: Kind, lines: np.ndarray, known: str | None
    ) -> tuple[pl.Series, str | None]:
        if column.dtype == pl.Duration:
            return seconds(nameless(column)), None
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return nameless(column).cast(pl.Float64), None
        cells = self.text(column).str.strip_chars()
        if kind == "boolean":
            cells = cells.str.to_lowercase().replace(TRUTHS)
        unit = numbers.unit_of(cells, known)
        values = numbers.amounts(cells, unit, self.decimal or ".")
        _check_all_read(column, cells, values, kind, lines)
        if unit == numbers.PERCENT:
            bare = (
                ~cells.str.contains("%") & (values.abs() > 1) & ~values.is_in(self._missing_numbers)
            )
            _refuse(column, bare, lines, "among percentages: write every cell with a % or none")
        return values, unit

    def _dates(self, column: pl.Series, lines: np.ndarray) -> pl.Series:
        if column.dtype in (pl.Date, pl.Datetime):
            return (
                column if column.dtype == pl.Datetime else nameless(column).cast(pl.Datetime("us"))
            )
        cells = self.text(column).str.strip_chars()
        values = dates.parse(cells, self.order or dates.DAY_FIRST)
        _check_all_read(column, cells, values, "date", lines)
        short = ~cells.str.contains(r"\b20\d\d") & values.dt.year().is_between(
            *dates.EITHER_CENTURY
        )
        _refuse(column, short, lines, "whose century is in doubt: write years with four digits")
        return values

    @cached_property
    def _missing_numbers(self) -> list[float]:
        """A missing value such as -999 is one in every spelling."""
        given = pl.Series(list(self.missing - MISSING_SPELLINGS), dtype=pl.String)
        return (
            numbers.parse(given, self.decimal or ".").drop_nulls().to_list() if len(given) else []
        )


def _witnesses(
    columns: Sequence[tuple[pl.Series, Kind]], kinds: Sequence[Kind], pattern: str
) -> pl.Series:
    """Some of the trimmed cells that have this pattern, from the text columns of these kinds."""
    texts = [nameless(cells) for cells, own in columns if own in kinds and cells.dtype == pl.String]
    cells = pl.concat([pl.Series(dtype=pl.String), *texts], rechunk=False)
    if len(cells) > 2 * _PROBED:  # where the pattern is common, a sample finds enough
        probed = cells.gather(np.sort(np.random.default_rng(0).integers(len(cells), size=_PROBED)))
        cells = probed if probed.str.contains(pattern).sum() >= _WITNESSES else cells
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


def _refuse(column: pl.Series, doubtful: pl.Series, lines: np.ndarray, problem: str) -> None:
    """Cells that can be read, but may mean something else."""
    for row in doubtful.arg_true()[:1]:
        cell = shown(column[row].strip())
        raise ValueError(f"column {shown(column.name)} has {cell} on line {lines[row]}, {problem}.")


def _check_all_read(
    column: pl.Series, cells: pl.Series, values: pl.Series, kind: Kind, lines: np.ndarray
) -> None:
    if values.null_count() > cells.null_count():
        row = (values.is_null() & cells.is_not_null()).arg_true()[0]
        cell, name, line = shown(str(column[row]).strip()), column.name, lines[row]
        raise ValueError(
            f"column {shown(name)} holds {kind}s, but line {line} has {cell}: mend it, or pass "
            f"--gap {cell}, --skip {line}, or (to `fit`) --type {shown(name + '=category')}."
        )
