"""pandas and Polars frames as tables. Both charge by the call, so columns travel together."""

import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.model.cells import Kind
from polysep.model.table import KINDS, ArrayTable, Coded, Table

JOINED_CELLS = 2**16  # of text, coded in one call: enough to hide the call, and still in the cache
_POLARS_KINDS: dict[str, Kind] = {
    **{f"{base}{2**power}": "number" for base in ("Int", "UInt", "Float") for power in range(3, 8)},
    **dict.fromkeys(("Boolean", "Decimal"), "number"),
    **dict.fromkeys(("Date", "Datetime"), "date"),
    **dict.fromkeys(("Categorical", "Enum"), "text"),
}


def table_of(data: Any) -> Table | None:
    """A frame as a table. That of any other library, such as Arrow, goes through Polars."""
    for library, kind in ("pandas", PandasTable), ("polars", PolarsTable):
        if library in sys.modules and isinstance(data, sys.modules[library].DataFrame):
            return kind(data)
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return PolarsTable(frame.to_polars()) if isinstance(frame, nw.DataFrame) else None


class PandasTable(Table):
    @cached_property
    def _keys(self) -> list[Any]:
        return self.native.columns.tolist()

    @cached_property
    def named(self) -> bool:  # type: ignore[override]
        return any(isinstance(key, str) for key in self._keys)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self._keys)) if self.named else super().names

    @cached_property
    def _types(self) -> list[Any]:
        return self.native.dtypes.tolist()

    @cached_property
    def kinds(self) -> list[Kind | None]:
        return [
            KINDS.get(dtype.kind) or ("text" if _is_categorical(dtype) else None)
            for dtype in self._types
        ]

    def take(self, rows: slice | Indices) -> Table:
        return PandasTable(self.native.iloc[rows])

    def cells(self, column: int) -> list[Any]:
        return self.native.iloc[:, column].tolist()

    def numbers(self) -> Floats:
        if all(issubclass(kind, np.dtype) for kind in set(map(type, self._types))):
            return self.native.to_numpy(np.float64)  # no copy, if it is float64 throughout
        return self.native.to_numpy(np.float64, na_value=np.nan)

    def coded(self) -> Iterator[Coded]:
        if set(map(type, self._types)) == {np.dtypes.ObjectDType}:
            yield from ArrayTable(self.native.to_numpy()).coded()
            return
        arrays = [column.array for _, column in self.native.items()]
        for text_type, run in groupby(arrays, _arrow_text_type):
            if text_type is not None:
                yield from _together(run, self.shape[0], _coded_arrow)
                continue
            for values in run:
                if hasattr(values, "categories"):
                    yield Coded([None, *values.categories.tolist()], values.codes + np.intp(1))
                else:
                    yield Coded.of(np.asarray(values, object).tolist())

    def _picked(self, columns: list[int]) -> Table:
        return PandasTable(self.native.take(columns, axis=1))

    def _moments(self, column: int) -> Any:
        values = self.native.iloc[:, column].array
        if hasattr(values.dtype, "pyarrow_dtype"):
            values = values.__arrow_array__()
        return np.asarray(values, "datetime64[us]")


def _is_categorical(dtype: Any) -> bool:
    return dtype.type.__name__ == "CategoricalDtypeType" or "dictionary<" in dtype.name


def _arrow_text_type(values: Any) -> Any:
    is_text = getattr(values.dtype, "storage", None) == "pyarrow" and values.dtype.type is str
    return values.__arrow_array__().type if is_text else None


def _coded_arrow(columns: list[Any]) -> Coded:
    import pyarrow as pa

    chunks = [chunk for column in columns for chunk in column.__arrow_array__().chunks]
    text = pa.chunked_array(chunks, _arrow_text_type(columns[0]))
    found = text.dictionary_encode("encode").combine_chunks()
    return Coded(found.dictionary.to_pylist(), found.indices.to_numpy().astype(np.intp))


class PolarsTable(Table):
    named = True

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.native.columns)

    @cached_property
    def _types(self) -> list[Any]:
        return self.native.dtypes

    @cached_property
    def kinds(self) -> list[Kind | None]:
        return [_POLARS_KINDS.get(type(dtype).__name__) for dtype in self._types]

    def take(self, rows: slice | Indices) -> Table:
        return PolarsTable(self.native[rows])

    def cells(self, column: int) -> list[Any]:
        return self.native.to_series(column).to_list()

    def numbers(self) -> Floats:
        import polars as pl

        ready = set(map(type, self._types)) <= {pl.Float64, pl.Float32, pl.Int64, pl.Int32}
        frame = self.native if ready else self.native.cast(pl.Float64)
        return np.asarray(frame.to_numpy(), np.float64)

    def coded(self) -> Iterator[Coded]:
        import polars as pl

        for dtype, run in groupby(self.native.get_columns(), attrgetter("dtype")):
            if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
                yield from _together(run, self.shape[0], _coded_polars)
            else:
                yield from (Coded.of(column.to_list()) for column in run)

    def _picked(self, columns: list[int]) -> Table:
        return PolarsTable(type(self.native)(list(map(self.native.to_series, columns))))

    def _moments(self, column: int) -> Any:
        return self.native.to_series(column).to_numpy().astype("datetime64[us]")


def _coded_polars(columns: list[Any]) -> Coded:
    import polars as pl

    text = pl.concat([columns[0].alias(""), *columns[1:]])
    if text.dtype == pl.String:  # Polars' usual categories are shared by the whole process
        text = text.cast(pl.Categorical(pl.Categories.random()))
    codes = text.to_physical()
    if codes.has_nulls():
        codes = codes.cast(pl.Int64).fill_null(-1) + 1
    places = codes.to_numpy().astype(np.intp)
    rows = np.full(places.max(initial=0) + 1, -1)
    rows[places] = np.arange(len(places))
    used = rows >= 0
    return Coded(text.gather(rows[used]).to_list(), (used.cumsum() - 1).take(places))


def _together(
    columns: Iterator[Any], n_rows: int, code: Callable[[list[Any]], Coded]
) -> Iterator[Coded]:
    """Each column coded, by a function that codes several laid end to end."""
    while run := list(islice(columns, max(1, JOINED_CELLS // max(1, n_rows)))):
        cells, places = code(run)
        yield from (Coded(cells, own) for own in places.reshape(len(run), n_rows))
