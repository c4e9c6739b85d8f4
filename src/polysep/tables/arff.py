"""Weka's ARFF files, dense and sparse, through liac-arff."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from polysep.tables.messages import shown
from polysep.tables.source import Batch, Kind, OpenTable, Options, batch_rows, check_width

_ATTRIBUTE = re.compile(r"""(@attribute)\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.I)
_SPARSE_ROWS = 2048


def matches(head: list[str]) -> bool:
    first = next((line for line in map(str.strip, head) if line[:1] not in ("", "%")), None)
    if first is None:  # a long comment
        return any(line.startswith("%") for line in head)
    return first.lower().startswith("@relation")


class _LineReader:
    """The lines as liac-arff can take them. It refuses dates, and truncates an `integer`."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines, self.at, self.line = lines, 0, ""
        self.dates = set[int]()
        self.header, self.n_attributes = list[str](), 0
        for line in map(str.strip, lines):
            self.header.append(self._declaration(line))
            if line.lower().startswith("@data"):
                break
        for line in map(str.strip, lines):
            self.header.append(line)
            if line[:1] not in ("", "%"):
                break
        self.sparse = bool(self.header) and self.header[-1].startswith("{")

    def _declaration(self, line: str) -> str:
        if not (match := _ATTRIBUTE.fullmatch(line)):
            return line.replace("\t", " ")
        keyword, name, kind = match.groups()
        if re.match("integer|real|numeric", kind, re.I):
            kind = "real"
        elif kind.lower().startswith("date"):
            self.dates.add(self.n_attributes)
            kind = "string"
        self.n_attributes += 1
        check_width(self.n_attributes)
        return f"{keyword} {name} {kind}"

    def __iter__(self) -> Iterator[str]:
        for self.at, self.line in enumerate(chain(self.header, self.lines), 1):  # noqa: B020
            yield self.line

    @contextmanager
    def reporting(self) -> Iterator[None]:
        import arff

        try:
            yield
        except UnicodeError:
            raise
        except (arff.ArffException, ValueError, IndexError) as error:
            cause = re.sub("(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
            raise ValueError(
                f"line {self.at} is not valid ARFF ({cause}): {shown(self.line)}."
            ) from None


def read(lines: Iterator[str], options: Options) -> OpenTable:
    import arff

    reader = _LineReader(lines)
    with reader.reporting():
        document = arff.load(
            iter(reader), return_type=arff.LOD_GEN if reader.sparse else arff.DENSE_GEN
        )
    attributes = document["attributes"]
    kinds: dict[str, Kind] = {
        name: "date" if index in reader.dates else "number" if kind == "REAL" else "category"
        for index, (name, kind) in enumerate(attributes)
    }
    build, size = (_sparse, _SPARSE_ROWS) if reader.sparse else (_dense, batch_rows(len(kinds)))

    def batches() -> Iterator[Batch]:
        numbered = ((reader.at, row) for row in document["data"])
        while True:
            with reader.reporting():
                batch = list(islice(numbered, size))
            if not batch:
                return
            yield build([row for _, row in batch], np.array([at for at, _ in batch]), attributes)

    numbers = [name for name, kind in attributes if kind == "REAL" and reader.sparse]
    return OpenTable("arff", list(kinds), batches(), kinds=kinds, sparse_names=numbers)


def _dense(rows: list[Any], lines: np.ndarray, attributes: list[Any]) -> Batch:
    columns = {
        name: pl.Series(cells, dtype=pl.Float64 if kind == "REAL" else pl.String)
        for (name, kind), cells in zip(attributes, zip(*rows, strict=True), strict=True)
    }
    return Batch(pl.DataFrame(columns), lines)


def _sparse(rows: list[Any], lines: np.ndarray, attributes: list[Any]) -> Batch:
    """An absent number is zero, and an absent category is the first that was declared."""
    from scipy.sparse import csr_array

    numbers, columns = list[int](), dict[str, pl.Series]()
    for index, (name, kind) in enumerate(attributes):
        if kind == "REAL":
            numbers.append(index)
        else:
            absent = kind[0] if isinstance(kind, list) and kind else None
            columns[name] = pl.Series([row.pop(index, absent) for row in rows], dtype=pl.String)
    values = np.array([value for row in rows for value in row.values()], np.float64)
    indices = np.fromiter(chain.from_iterable(rows), np.intp, len(values))
    starts = np.cumsum([0, *map(len, rows)])
    matrix = csr_array((values, indices, starts), (len(rows), len(attributes)))
    return Batch(pl.DataFrame(columns), lines, matrix[:, numbers])
