"""Raw columns to the numbers that the surfaces see."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np

from polysep.model import cells, kernels
from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import LARGEST, LEVEL, MISSING, NUMBER
from polysep.model.lookups import Lookups
from polysep.model.surfaces import starts
from polysep.model.table import Coded, Records, Table, as_table

MAX_FEATURES = 100_000
MANY_ROWS = 20  # too many for each to hold a new category by chance
UNLISTED = -1  # the code of a category that has no feature of its own


class Feature(NamedTuple):
    """One number made of one raw cell, which is all that a kernel or an export needs to know.

    NUMBER is (min(max(cell, low), high) - centre) / scale, or 0 if the cell is missing. LEVEL is 1
    if the cell's code is `centre`, and MISSING is 1 if the cell is missing; both are otherwise 0.
    """

    column: int
    kind: int
    centre: float = 0.0
    scale: float = 1.0
    low: float = -np.inf
    high: float = np.inf

    @property
    def is_segment(self) -> bool:
        """Whether this is a part of a curve, and so lies between -1 and 1."""
        return self.low > -np.inf


@dataclass(frozen=True)
class Numeric:
    """A number, or a date as UTC Unix seconds.

    Without knots it has one feature, (x - centre) / scale. With knots it has one for each segment
    between two, which rises by 1 along that segment and is level elsewhere. So a face follows a
    curve that is straight from knot to knot, and flat beyond the outer two. Either way every
    feature is 0 at the centre, and at a missing value.

    `low`, `high`, `spread`, `whole` and `deciles` describe the training values, and do not affect
    scores.
    """

    name: str
    centre: float
    scale: float
    low: float
    high: float
    spread: float
    whole: bool = False
    date: bool = False
    flags_gaps: bool = False  # a last feature, 1 at a missing value
    knots: tuple[float, ...] = ()
    deciles: tuple[float, ...] = ()  # the nine between `low` and `high`, if known

    def features(self, index: int) -> list[Feature]:
        if not self.knots:
            return [Feature(index, NUMBER, self.centre, self.scale)]
        return [
            Feature(index, NUMBER, min(max(self.centre, low), high), high - low, low, high)
            for low, high in pairwise(self.knots)
        ]

    def raw(self, given: Coded) -> Floats:
        return given.converted(cells.as_seconds if self.date else cells.as_number)


@dataclass(frozen=True)
class Categorical:
    """One 0/1 feature per level, each level being a group of spellings.

    Any other value sets none of them.
    """

    name: str
    levels: tuple[tuple[str, ...], ...]
    flags_gaps: bool = False  # a last feature, 1 at a missing value
    shares: tuple[float, ...] = ()  # of the training rows' weight that each level has, if known

    def features(self, index: int) -> list[Feature]:
        return [Feature(index, LEVEL, code) for code in range(len(self.levels))]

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
        # The kernels trust these.
        for column in self.used.values():
            if isinstance(column, Numeric) and len(column.knots) == 1:
                raise ValueError("A curve needs two knots or more.")
        centres, scales = self.feature_table[:, 2:4].T
        if not (np.isfinite([centres, scales]).all() and (scales > 0).all()):
            raise ValueError("Each column needs a finite centre, a positive scale, rising knots.")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        found = []
        for index, column in self.used.items():
            found += column.features(index) + [Feature(index, MISSING)] * column.flags_gaps
        return tuple(found)

    @property
    def width(self) -> int:
        return len(self.features)

    @cached_property
    def feature_table(self) -> Floats:
        """`features` as the kernels take them."""
        cells = np.fromiter(chain.from_iterable(self.features), np.float64)
        return cells.reshape(-1, len(Feature._fields))

    @cached_property
    def sources(self) -> Indices:
        """The raw column of each feature."""
        return self.feature_table[:, 0].astype(np.intp)

    @cached_property
    def curved(self) -> list[int]:
        """The positions of the columns that have knots."""
        return [i for i, c in self.used.items() if isinstance(c, Numeric) and c.knots]

    @cached_property
    def categorical(self) -> list[int]:
        """The positions of the columns that have levels."""
        return [i for i, c in self.used.items() if isinstance(c, Categorical)]

    def lookups(self, columns: Iterable[int]) -> Lookups:
        """The entries of these columns, each of which is curved or categorical."""
        indices = np.array(sorted(columns), np.intp)
        knots: list[float] = []
        features: list[int] = []
        sizes, origins = [], []
        for index, first, last in zip(
            indices, *np.searchsorted(self.sources, [indices, indices + 1]), strict=True
        ):
            column = self.used[index]
            own = [-1, *range(first, last)] + [-1] * (not column.flags_gaps)
            points = column.knots if isinstance(column, Numeric) else ()
            knots += [*points] + [np.nan] * (len(own) - len(points))
            features += own
            sizes.append(len(own))
            origins.append(column.centre if isinstance(column, Numeric) else UNLISTED)
        parts = np.array(knots, float), np.array(features, np.intp), np.array(origins, float)
        return Lookups(indices, starts(sizes), *parts)

    def with_columns(self, changed: Mapping[int, Column]) -> "Encoding":
        columns = (changed.get(index, column) for index, column in enumerate(self.columns))
        return replace(self, columns=tuple(columns))

    @cached_property
    def all_numeric(self) -> bool:
        """Whether a matrix of numbers is already in raw form."""
        return not self.categorical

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

    def encode(self, raw: Floats, features: Any = slice(None)) -> Floats:
        """Raw rows as features, (rows, width); or as only those that an index picks."""
        table = self.feature_table[features]
        encoded = np.empty((len(raw), len(table)))
        if not kernels.encode(raw, table, encoded):
            self.refuse(raw)
        return encoded

    def transform(self, X: Any) -> Floats:
        """Any table as features, (rows, width)."""
        return self.encode(self.raw(as_table(X)))

    def refuse(self, raw: Floats) -> NoReturn:
        """Name the column that a kernel found out of range."""
        reach = {}
        for index, column in self.used.items():
            if isinstance(column, Numeric):
                centre, scale = (0, 1) if column.knots else (column.centre, column.scale)
                farthest = np.fmax.reduce(np.abs(raw[:, index] - centre), initial=0)
                with np.errstate(over="ignore"):
                    reach[column.name] = farthest / scale
        raise out_of_range(max(reach, key=reach.__getitem__))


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
