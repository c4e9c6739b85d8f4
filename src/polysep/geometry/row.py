"""One row, in whatever form the user holds it."""

import datetime as dt
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse

from polysep.model import Categorical, Column, Encoding, Numeric
from polysep.model.arrays import Floats
from polysep.model.table import as_table

_NUMERAL = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True)
class Row:
    """A list, an array, a mapping, a Series or a table of one row, read but never changed."""

    given: Any
    encoding: Encoding
    keys: list[Any]  # under which `given` holds each of the model's columns
    cells: list[Any]
    raw: Floats

    @classmethod
    def of(cls, given: Any, encoding: Encoding) -> "Row":
        held = _cells_by_key(given)
        by_position = _frame(given) is not None and not encoding.named  # as `predict` has it
        keys = list(held) if by_position else _matched(list(held), encoding)
        cells = [held.get(key) for key in keys]
        return cls(given, encoding, keys, cells, encoding.raw(as_table(_as_array(cells)))[0])

    @property
    def encoded(self) -> Floats:
        return self.encoding.encode(self.raw[None])[0]

    def cells_for(self, raw: Floats) -> dict[int, Any]:
        """The cells that must change for this row to have that raw form."""
        changed = np.flatnonzero((raw != self.raw) & ~np.isnan(raw)).tolist()
        return {i: _cell(self.encoding.columns[i], float(raw[i]), self.cells[i]) for i in changed}

    def replacing(self, cells: Mapping[int, Any]) -> "Row":
        """A copy with these cells, in the same form. Types widen where they would round one."""
        changes = {self.keys[index]: cell for index, cell in cells.items()}
        return Row.of(_replaced(self.given, changes), self.encoding)

    def table(self) -> Any:
        """The row as `predict` takes it."""
        return _as_array(self.cells) if _frame(self.given) is None else self.given


def _as_array(cells: list[Any]) -> Any:
    return np.fromiter(cells, object, len(cells))[None]


def _frame(given: Any) -> nw.DataFrame[Any] | None:
    frame = nw.from_native(given, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, nw.DataFrame) else None


def _cells_by_key(given: Any) -> dict[Any, Any]:
    if isinstance(given, Mapping) or nw.dependencies.is_pandas_like_series(given):
        return dict(given.items())
    frame = _frame(given)
    if frame is None:
        array = given.toarray() if issparse(given) else given
        table = as_table(np.atleast_2d(np.array(array, object)))
    else:
        table = as_table(frame)
    if table.shape[0] != 1:
        raise ValueError(f"This takes one row, and the table has {table.shape[0]}: pick one.")
    keys = range(table.shape[1]) if frame is None else frame.columns
    return {key: table.cells(position)[0] for position, key in enumerate(keys)}


def _matched(keys: list[Any], encoding: Encoding) -> list[Any]:
    """The row's key for each of the model's columns: by name if both have names."""
    spelt = {str(key): key for key in keys}
    missing = [c.name for c in encoding.used.values() if c.name not in spelt]
    if not any(isinstance(key, str) for key in keys) or (missing and not encoding.named):
        return keys
    if missing:
        raise ValueError(f"The model needs a column that the row lacks: {missing[0]!r}.")
    return [spelt.get(name) for name in encoding.names]


def _replaced(given: Any, changes: dict[Any, Any]) -> Any:
    if isinstance(given, Mapping):
        return {**given, **changes}
    if (frame := _frame(given)) is not None:
        backend = frame.implementation
        columns = [nw.new_series(key, [cell], backend=backend) for key, cell in changes.items()]
        return (frame.with_columns(columns) if columns else frame.clone()).to_native()
    numeric = getattr(getattr(given, "dtype", None), "kind", "O") in "biuf"
    kind = (
        np.float64 if numeric and not any(isinstance(c, str) for c in changes.values()) else object
    )
    if nw.dependencies.is_pandas_like_series(given):
        values = [changes.get(key, cell) for key, cell in given.items()]
        return type(given)(values, index=given.index, name=given.name, dtype=kind)
    array = np.array(given.toarray() if issparse(given) else given, kind)
    array.flat[list(changes)] = _as_array(list(changes.values()))[0]
    if isinstance(given, list | tuple):
        return array.tolist() if isinstance(given, list) else tuple(array.tolist())
    return type(given)(array) if issparse(given) else array


def _cell(column: Column, value: float, old: Any) -> Any:
    """A raw value as a cell, of the old cell's kind where that can hold it."""
    if isinstance(column, Categorical):
        return _category(column, int(value), old)
    if isinstance(column, Numeric) and column.date and not isinstance(old, int | float):
        moment = dt.datetime(1970, 1, 1, tzinfo=dt.UTC) + dt.timedelta(seconds=value)
        if isinstance(old, str):
            return moment.isoformat()
        zone = getattr(old, "tzinfo", None)
        return moment.astimezone(zone) if zone else moment.replace(tzinfo=None)
    if isinstance(old, dt.timedelta):
        return dt.timedelta(seconds=value)
    if isinstance(old, bool | np.bool_) and value in (0, 1):
        return bool(value)
    return int(value) if isinstance(old, int | np.integer) and value.is_integer() else value


def _category(column: Categorical, code: int, old: Any) -> Any:
    text = column.levels[code][0]
    if isinstance(old, bool | np.bool_) and text in ("True", "False"):
        return text == "True"
    if isinstance(old, int | float | np.number) and _NUMERAL.fullmatch(text):
        number = float(text) if "." in text else int(text)
        return number if column.code(number) == code else text
    return text
