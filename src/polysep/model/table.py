"""One face for the tables that users hold: arrays, lists, dicts, sparse matrices and frames."""

import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.model.cells import Kind, unusable
from polysep.model.wording import abridged

BLOCK_CELLS = 2**21  # 16 MB of float64: the most that is ever made dense or copied at once
KINDS: dict[str, Kind] = {**dict.fromkeys("biuf", "number"), "M": "date"}  # by NumPy's letters


class Coded(NamedTuple):
    """A column as a few cells, and each row's place among them. A cell may have no row."""

    cells: Sequence[Any]
    places: Indices

    @classmethod
    def of(cls, values: list[Any]) -> "Coded":
        position = defaultdict[Any, int](count().__next__)
        try:
            places = np.fromiter(map(position.__getitem__, values), np.intp, len(values))
        except TypeError:
            raise unusable(next((v for v in values if not isinstance(v, Hashable)), ())) from None
        return cls(list(position), places)

    def used(self) -> list[int]:
        """The places that have a row."""
        return np.bincount(self.places).nonzero()[0].tolist()

    def converted(self, convert: Callable[[Any], float]) -> Floats:
        """`convert` of each row's cell, called once per distinct cell."""
        values = np.empty(len(self.cells))
        for place in self.used():
            values[place] = convert(self.cells[place])
        return values.take(self.places)


class Table(ABC):
    """Rows and columns, read but never changed. `named` is false for x0, x1, ..."""

    named = False

    def __init__(self, native: Any) -> None:
        self.native = native
        self.shape: tuple[int, int] = native.shape

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(f"x{index}" for index in range(self.shape[1]))

    @property
    @abstractmethod
    def kinds(self) -> Sequence[Kind | None]:
        """The kind that each column's type declares; None where only its cells can tell."""

    @abstractmethod
    def take(self, rows: slice | Indices) -> "Table":
        """Some of the rows."""

    @abstractmethod
    def cells(self, column: int) -> list[Any]:
        """A column as Python objects."""

    @abstractmethod
    def numbers(self) -> Floats:
        """A table whose kinds are all "number" as float64, with NaN for a missing value."""

    def all_numbers(self) -> bool:
        return set(self.kinds) == {"number"}

    def seconds(self, column: int) -> Floats:
        """A column of the kind "date" as UTC Unix seconds, with NaN for a missing value."""
        return (self._moments(column) - np.datetime64(0, "us")) / np.timedelta64(1, "s")

    def coded(self) -> Iterator[Coded]:
        """Each column in turn."""
        return (Coded.of(self.cells(column)) for column in range(self.shape[1]))

    def pick(self, columns: list[int]) -> "Table":
        """Only the columns at these positions, in this order."""
        return self if columns == list(range(self.shape[1])) else self._picked(columns)

    def select(self, names: Sequence[str]) -> "Table":
        """Only the columns of these names, in this order."""
        return self.pick(self.positions(names))

    def positions(self, names: Sequence[str]) -> list[int]:
        position = {name: index for index, name in enumerate(self.names)}
        if missing := [name for name in names if name not in position]:
            shown = ", ".join(abridged(map(repr, missing), 5))
            raise ValueError(f"The model needs columns that the table lacks: {shown}.")
        repeated = {name for index, name in enumerate(self.names) if position[name] != index}
        if doubtful := repeated.intersection(names):
            raise ValueError(f"Two columns have the name {min(doubtful)!r}: rename one.")
        return [position[name] for name in names]

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, "Table"]]:
        """Runs of rows that stay small when dense, also once each row is `width` numbers."""
        n_rows, size = self.shape[0], max(1, BLOCK_CELLS // max(1, width, self.shape[1]))
        for start in range(0, n_rows, size):
            rows = slice(start, start + size)
            yield rows, self if n_rows <= size else self.take(rows)

    def _picked(self, columns: list[int]) -> "Table":
        return type(self)(self.native[:, columns])

    def _moments(self, column: int) -> Any:
        """A column of dates as UTC `datetime64[us]`."""
        return self.native[:, column].astype("datetime64[us]")


class ArrayTable(Table):
    @property
    def kinds(self) -> list[Kind | None]:
        return [KINDS.get(self.native.dtype.kind)] * self.shape[1]

    def take(self, rows: slice | Indices) -> Table:
        return type(self)(self.native[rows])

    def cells(self, column: int) -> list[Any]:
        values = self.native[:, column]
        return list(values) if values.dtype.kind == "M" else values.tolist()

    def numbers(self) -> Floats:
        return np.asarray(self.native, np.float64)

    def all_numbers(self) -> bool:
        return self.native.dtype.kind in "biuf"


class SparseTable(ArrayTable):
    """In CSR form."""

    def cells(self, column: int) -> list[Any]:
        return self.native[:, [column]].toarray().ravel().tolist()

    def numbers(self) -> Floats:
        return self.native.astype(np.float64, copy=False).toarray()


class Records(ArrayTable):
    """Cells under their keys."""

    def __init__(self, native: Any, keys: Sequence[Any]) -> None:
        super().__init__(native)
        self._keys, self.named = keys, any(isinstance(key, str) for key in keys)
        if self.named:
            self.names = tuple(map(str, keys))

    @classmethod
    def of(cls, data: Any) -> "Records":
        """A dict of cells or of columns, or a list of dicts, where no key means a missing value."""
        if isinstance(data, Mapping) and not all(map(np.ndim, data.values())):
            data = [data]
        if not isinstance(data, Mapping):
            keys = dict.fromkeys(key for row in data for key in row)
            data = {key: [row.get(key) for row in data] for key in keys}
        columns = [np.fromiter(column, object) for column in data.values()]
        if len(set(map(len, columns))) != 1:
            raise ValueError("A dict of columns needs at least one, and all of the same length.")
        return cls(np.column_stack(columns), list(data))

    def take(self, rows: slice | Indices) -> Table:
        return Records(self.native[rows], self._keys)

    def _picked(self, columns: list[int]) -> Table:
        return Records(self.native[:, columns], [self._keys[column] for column in columns])


def as_table(data: Any) -> Table:
    """Wrap the user's table without copying it."""
    if isinstance(data, Table):
        return data
    if not isinstance(data, np.ndarray):
        from polysep.model import frames

        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
            return SparseTable(_checked(data).tocsr())
        listed = isinstance(data, list | tuple) and data
        if all(isinstance(row, Mapping) for row in listed or [data]):
            return Records.of(data)
        if not isinstance(data, list) and (table := frames.table_of(data)):
            return table
        array = np.asarray(data)
        # NumPy turns the numbers of a mixed list into text.
        data = np.asarray(data, dtype=object) if array.dtype.kind in "SU" else array
    elif type(data) is not np.ndarray and isinstance(data, np.ma.MaskedArray):  # a slow import
        data = np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    return ArrayTable(_checked(np.asarray(data)))


def _checked(array: Any) -> Any:
    if array.ndim != 2:
        raise ValueError(
            f"Expected a table of rows and columns, but got {array.ndim} dimension(s). Reshape "
            "your data: reshape(1, -1) makes one row, and reshape(-1, 1) one column."
        )
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported: give the two parts as two columns.")
    return array
