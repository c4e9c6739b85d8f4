"""Raw columns to the numbers that the surfaces see."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from polysep.model import cells, kernels
from polysep.model.kernels import GAP, LARGEST, LEVEL, NUMBER, Floats
from polysep.model.table import Table, as_table

MAX_FEATURES = 100_000
MANY_ROWS = 20  # too many for each to hold a new category by chance
UNLISTED = -1  # the code of a category that has no feature of its own


@dataclass(frozen=True)
class Numeric:
    """One feature, (x - centre) / scale, which is 0 at a gap; a date is UTC Unix seconds.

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
    flags_gaps: bool = False  # a second feature, 1 at a gap


@dataclass(frozen=True)
class Categorical:
    """One 0/1 feature per level, each level being a group of spellings.

    Any other value, rare in training or never seen, sets none of them.
    """

    name: str
    levels: tuple[tuple[str, ...], ...]
    flags_gaps: bool = False  # a last feature, 1 at a gap

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text: code for code, level in enumerate(self.levels) for text in level}

    def code(self, cell: Any) -> float:
        """The index of the cell's level; UNLISTED, or NaN for a gap."""
        text = cells.as_text(cell)
        return np.nan if text is None else self._codes.get(text, UNLISTED)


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
    numbers as they are, categories as codes, gaps as NaN. `features` says what becomes of those.
    """

    columns: tuple[Column, ...]
    named: bool = True  # false for an array's x0, x1, ..., which any frame matches by position

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            raise ValueError("Two columns have the same name: rename one.")
        check_width(max(self.width, len(self.columns)))
        if not (np.isfinite(self.recipe).all() and (self.recipe[:, 3] > 0).all()):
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
                found.append(Feature(index, GAP))
        return tuple(found)

    @property
    def width(self) -> int:
        return len(self.features)

    @cached_property
    def recipe(self) -> Floats:
        """`features` as the kernels take them."""
        return np.array(self.features, np.float64).reshape(-1, len(Feature._fields))

    @cached_property
    def all_numeric(self) -> bool:
        """Whether a matrix of numbers is already in raw form."""
        return not any(isinstance(column, Categorical) for column in self.columns)

    @cached_property
    def _used(self) -> dict[int, Numeric | Categorical]:
        return {i: c for i, c in enumerate(self.columns) if not isinstance(c, Ignored)}

    def raw(self, table: Table) -> Floats:
        """A block of rows in raw form. A frame's columns are matched by name, in any order."""
        if table.named and self.named and table.names != self.names:
            wanted = [column.name for column in self._used.values()]
            if missing := sorted(set(wanted) - set(table.names)):
                shown = ", ".join(map(repr, missing[:5])) + (", ..." if missing[5:] else "")
                raise ValueError(f"The model needs columns that the table lacks: {shown}.")
            return self._gathered(table.select(wanted), range(len(wanted)))
        if table.shape[1] != len(self.columns):
            raise ValueError(
                f"The table has {table.shape[1]} columns, but the model takes {len(self.columns)}."
            )
        matrix = table.matrix() if self.all_numeric else None
        return self._gathered(table, self._used) if matrix is None else matrix

    def _gathered(self, table: Table, sources: Any) -> Floats:
        raw = np.full((table.shape[0], len(self.columns)), np.nan, order="F")
        for source, (index, column) in zip(sources, self._used.items(), strict=True):
            try:
                if isinstance(column, Categorical):
                    raw[:, index] = table.converted(source, column.code)
                    _warn_if_all_new(column, raw[:, index])
                else:
                    raw[:, index] = table.numbers(source, column.date)
            except (TypeError, ValueError, OverflowError) as error:
                message = f"Column {column.name!r} has a cell of the wrong kind: {error}."
                raise ValueError(message) from None
        return raw

    def encode(self, raw: Floats) -> Floats:
        """Raw rows as features, (rows, width)."""
        encoded = np.empty((len(raw), self.width))
        if not kernels.encode(raw, self.recipe, encoded):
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


def _warn_if_all_new(column: Categorical, codes: Floats) -> None:
    if len(codes) >= MANY_ROWS and np.fmax.reduce(codes) == UNLISTED:
        warnings.warn(
            f"No value of column {column.name!r} is one that training saw: is it spelt otherwise?",
            stacklevel=2,
        )


def out_of_range(name: str) -> ValueError:
    return ValueError(
        f"Column {name!r} holds infinity or a value too large to use (beyond {LARGEST:.0e}): "
        "replace it with a number or a gap."
    )


def check_width(width: int) -> None:
    if width > MAX_FEATURES:
        raise ValueError(
            f"The table has {width:,} columns, counting each category as one, and the limit is "
            f"{MAX_FEATURES:,}: leave some out."
        )
