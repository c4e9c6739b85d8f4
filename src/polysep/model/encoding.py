"""Raw columns to the numbers that the surfaces see."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from polysep.model import cells, kernels
from polysep.model.kernels import LARGEST, LEVEL, MISSING, NUMBER, Floats
from polysep.model.table import Coded, Records, Table, as_table

MAX_FEATURES = 100_000
MANY_ROWS = 20  # too many for each to hold a new category by chance
UNLISTED = -1  # the code of a category that has no feature of its own


@dataclass(frozen=True)
class Numeric:
    """One feature, (x - centre) / scale, which is 0 at a missing value; a date is UTC Unix seconds.

    `low`, `high`, `spread` and `whole` describe the training values, and do not affect scores.
    """

    name: str
    centre: float
    scale: float
    low: float
    high: float
    spread: float
    whole: bool = False
    date: bool = False
    flags_gaps: bool = False  # a second feature, 1 at a missing value

    def raw(self, given: Coded) -> Floats:
        return given.converted(cells.as_seconds if self.date else cells.as_number)


@dataclass(frozen=True)
class Categorical:
    """One 0/1 feature per level, each level being a group of spellings.

    Any other value, rare in training or never seen, sets none of them.
    """

    name: str
    levels: tuple[tuple[str, ...], ...]
    flags_gaps: bool = False  # a last feature, 1 at a missing value

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text: code for code, level in enumerate(self.levels) for text in level}

    @property
    def empty_is_missing(self) -> bool:
        return "" not in self._codes

    def code(self, cell: Any) -> float:
        """The index of the cell's level; UNLISTED, or NaN if missing, as "" is if no level."""
        text = cells.as_text(cell)
        return np.nan if text is None else self._codes.get(text, UNLISTED if text else np.nan)

    def raw(self, given: Coded) -> Floats:
        codes = given.converted(self.code)
        if len(codes) and not codes[0] >= 0 and np.fmax.reduce(codes) == UNLISTED:
            self._question([given.cells[place] for place in given.used()], len(codes))
        return codes

    def _question(self, strangers: list[Any], n_rows: int) -> None:
        """No value is a level. In a few rows of text that is chance; else they may be respelt."""
        for cell in strangers:
            telling = not cells.is_missing(cell) and (
                n_rows >= MANY_ROWS or not isinstance(cell, str)
            )
            if telling and (twin := self._loose.get(cells.loosely(cell))) is not None:
                raise ValueError(f"write {cell!r} as training did, {twin!r}")
        if n_rows >= MANY_ROWS:
            warnings.warn(f"No value of column {self.name!r} was seen in training.", stacklevel=2)

    @cached_property
    def _loose(self) -> dict[str, str]:
        return {cells.loosely(text): text for text in reversed(self._codes)}


@dataclass(frozen=True)
class Ignored:
    """A training column that yields no feature."""

    name: str
    reason: str


Column = Numeric | Categorical | Ignored


class Feature(NamedTuple):
    """An encoded column: of which raw column, and NUMBER, GAP or LEVEL (with the level's code)."""

    column: int
    kind: int
    centre: float = 0.0  # or the code
    scale: float = 1.0


@dataclass(frozen=True)
class Encoding:
    """Every training column, in training order.

    It works in two steps. `raw` makes a table one float64 matrix with a column per training column:
    numbers as they are, categories as codes, missing values as NaN. `features` says what becomes of
    those.
    """

    columns: tuple[Column, ...]
    named: bool = True  # false for an array's x0, x1, ..., which any frame matches by position

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            raise ValueError("Two columns have the same name: rename one.")
        check_width(max(self.width, len(self.columns)))
        if not (np.isfinite(self.feature_table).all() and (self.feature_table[:, 3] > 0).all()):
            raise ValueError("Each column needs a finite centre and a positive scale.")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        found = []
        for index, column in enumerate(self.columns):
            if isinstance(column, Numeric):
                found.append(Feature(index, NUMBER, column.centre, column.scale))
            elif isinstance(column, Categorical):
                found.extend(Feature(index, LEVEL, code) for code in range(len(column.levels)))
            if not isinstance(column, Ignored) and column.flags_gaps:
                found.append(Feature(index, MISSING))
        return tuple(found)

    @property
    def width(self) -> int:
        return len(self.features)

    @cached_property
    def feature_table(self) -> Floats:
        """`features` as the kernels take them."""
        return np.array(self.features, np.float64).reshape(-1, len(Feature._fields))

    @cached_property
    def all_numeric(self) -> bool:
        """Whether a matrix of numbers is already in raw form."""
        return not any(isinstance(column, Categorical) for column in self.columns)

    @cached_property
    def used(self) -> dict[int, Numeric | Categorical]:
        """The columns that yield features, by position."""
        return {i: c for i, c in enumerate(self.columns) if not isinstance(c, Ignored)}

    def raw(self, table: Table) -> Floats:
        """A block of rows in raw form. A frame's columns are matched by name, in any order."""
        named = self.named or (isinstance(table, Records) and {*self.names} <= {*table.names})
        if table.named and named and table.names != self.names:
            return self._gathered(table, table.positions([self.names[i] for i in self.used]))
        if table.shape[1] != len(self.columns):
            raise ValueError(
                f"The table has {table.shape[1]} columns, but the model takes {len(self.columns)}."
            )
        if self.all_numeric and table.all_numbers():
            return table.numbers()
        return self._gathered(table, list(self.used))

    def _gathered(self, table: Table, sources: list[int]) -> Floats:
        """`sources` are the table's positions of the columns in use."""
        raw, kinds = np.full((table.shape[0], len(self.columns)), np.nan, order="F"), table.kinds
        plain, others = {}, {}
        for source, (index, column) in zip(sources, self.used.items(), strict=True):
            if isinstance(column, Numeric) and kinds[source] == "number":
                plain[index] = source
            elif isinstance(column, Numeric) and kinds[source] == "date" and column.date:
                raw[:, index] = table.seconds(source)
            else:
                others[index] = source
        if plain:
            raw[:, list(plain)] = table.pick(list(plain.values())).numbers()
        coded = table.pick(list(others.values())).coded() if others else iter(())
        for index in others:
            column = self.used[index]
            try:
                raw[:, index] = column.raw(next(coded))
            except (TypeError, ValueError, OverflowError) as error:
                message = f"Column {column.name!r} has a cell of the wrong kind: {error}."
                raise ValueError(message) from None
        return raw

    def encode(self, raw: Floats) -> Floats:
        """Raw rows as features, (rows, width)."""
        encoded = np.empty((len(raw), self.width))
        if not kernels.encode(raw, self.feature_table, encoded):
            self.refuse(raw)
        return encoded

    def transform(self, X: Any) -> Floats:
        """Any table as features, (rows, width)."""
        return self.encode(self.raw(as_table(X)))

    def refuse(self, raw: Floats) -> NoReturn:
        """Name the column that a kernel found out of range."""
        with np.errstate(over="ignore"):
            reach = [
                np.fmax.reduce(np.abs(raw[:, f.column] - f.centre)) / f.scale for f in self.features
            ]
        raise out_of_range(self.names[self.features[int(np.nanargmax(reach))].column])


def out_of_range(name: str) -> ValueError:
    return ValueError(
        f"Column {name!r} holds infinity or a value too large to use (beyond {LARGEST:.0e}): "
        "replace it with a number or a missing value."
    )


def check_width(width: int) -> None:
    if width > MAX_FEATURES:
        raise ValueError(
            f"The table has {width:,} columns, counting each category as one, and the limit is "
            f"{MAX_FEATURES:,}: leave some out."
        )
