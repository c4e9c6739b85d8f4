"""One face for the tables that users hold: arrays, lists, sparse matrices and data frames."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from polysep.model.cells import Kind, as_number, as_seconds
from polysep.model.kernels import Floats, Indices

BLOCK_CELLS = 2**21  # 16 MB of float64: the most that is ever made dense or copied at once


class Table(ABC):
    """Rows and columns, read but never changed. `named` is false for x0, x1, ..."""

    shape: tuple[int, int]
    named = False

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(f"x{index}" for index in range(self.shape[1]))

    @abstractmethod
    def take(self, rows: slice | Indices) -> "Table":
        """Some of the rows."""

    @abstractmethod
    def matrix(self) -> Floats | None:
        """The whole table as float64, if it holds nothing but plain numbers."""

    @abstractmethod
    def cells(self, column: int) -> list[Any]:
        """A column as Python objects."""

    def select(self, names: Sequence[str]) -> "Table":
        """Only these columns of a named table, in this order."""
        raise NotImplementedError

    def kind(self, column: int) -> Kind | None:
        """The kind that the column's type declares; None where only its cells can tell."""
        return None

    def numbers(self, column: int, date: bool = False) -> Floats:
        """A column as float64, with NaN for a gap."""
        return self.converted(column, as_seconds if date else as_number)

    def converted(self, column: int, convert: Callable[[Any], float]) -> Floats:
        """`convert` over a column, called once per distinct cell."""
        values = self.cells(column)
        known = {cell: convert(cell) for cell in dict.fromkeys(values)}
        return np.fromiter(map(known.__getitem__, values), np.float64, len(values))

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, "Table"]]:
        """Runs of rows that stay small when dense, also once each row is `width` numbers."""
        n_rows, size = self.shape[0], max(1, BLOCK_CELLS // max(1, width, self.shape[1]))
        for start in range(0, n_rows, size):
            rows = slice(start, start + size)
            yield rows, self if n_rows <= size else self.take(rows)


class ArrayTable(Table):
    def __init__(self, array: NDArray[Any]) -> None:
        self.array, self.shape = array, (array.shape[0], array.shape[1])

    def take(self, rows: slice | Indices) -> Table:
        return type(self)(self.array[rows])

    def matrix(self) -> Floats | None:
        return np.asarray(self.array, np.float64) if self.kind(0) == "number" else None

    def cells(self, column: int) -> list[Any]:
        values = self.array[:, column]
        return list(values) if values.dtype.kind == "M" else values.tolist()

    def kind(self, column: int) -> Kind | None:
        return "number" if self.array.dtype.kind in "biuf" else None


class SparseTable(ArrayTable):
    array: Any  # in CSR form

    def matrix(self) -> Floats:
        return self.array.astype(np.float64).toarray()

    def cells(self, column: int) -> list[Any]:
        return self.array[:, [column]].toarray().ravel().tolist()


class FrameTable(Table):
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self.frame, self.shape, self._keys = frame, frame.shape, frame.columns
        self.named = any(isinstance(key, str) for key in self._keys)
        if self.named:
            self.names = tuple(map(str, self._keys))

    def take(self, rows: slice | Indices) -> Table:
        return FrameTable(self.frame[rows, :])

    def select(self, names: Sequence[str]) -> Table:
        position = {name: index for index, name in enumerate(self.names)}
        return FrameTable(self.frame[:, [position[name] for name in names]])

    def matrix(self) -> Floats | None:
        native = self.frame.to_native()
        if self.frame.implementation.is_pandas():  # its own types answer ten times as fast
            plain = all(isinstance(t, np.dtype) and t.kind in "biuf" for t in set(native.dtypes))
            return native.to_numpy(np.float64) if plain else None
        if all(t.is_float() or t.is_integer() for t in self._types):
            return self.frame.select(nw.all().cast(nw.Float64)).to_numpy()
        return None

    @cached_property
    def _types(self) -> list[Any]:
        return list(self.frame.schema.values())

    def cells(self, column: int) -> list[Any]:
        return self.frame.get_column(self._keys[column]).to_list()

    def kind(self, column: int) -> Kind | None:
        dtype = self._types[column]
        if dtype.is_numeric() or dtype in (nw.Boolean, nw.Duration):
            return "number"
        if dtype in (nw.Date, nw.Datetime):
            return "date"
        return "text" if dtype in (nw.Categorical, nw.Enum) else None

    def numbers(self, column: int, date: bool = False) -> Floats:
        series, dtype = self.frame.get_column(self._keys[column]), self._types[column]
        if date and dtype == nw.Datetime:
            return _floats(series.dt.timestamp("us")) / 1e6
        if dtype.is_float() or dtype.is_integer():
            return _floats(series)
        return super().numbers(column, date)


def _floats(series: nw.Series[Any]) -> Floats:
    return np.asarray(series.cast(nw.Float64).to_numpy(), np.float64)


def as_table(data: Any) -> Table:
    """Wrap the user's table without copying it."""
    if isinstance(data, Table):
        return data
    if not isinstance(data, np.ndarray):
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
            return SparseTable(_checked(data).tocsr())
        frame = nw.from_native(data, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        if isinstance(frame, nw.DataFrame):
            return FrameTable(frame)
        array = np.asarray(data)
        # NumPy turns the numbers of a mixed list into text.
        data = np.asarray(data, dtype=object) if array.dtype.kind in "SU" else array
    if isinstance(data, np.ma.MaskedArray):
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
