"""What every format's reader takes and gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polysep.tables.messages import shown

Kind = Literal["number", "boolean", "date", "category"]

MAX_COLUMNS = 100_000
MAX_DENSE_CELLS = 2**28  # 2 GB: the most of a sparse table that is ever made dense
BATCH_CELLS = 2**19  # about 10 MB of short cells, yet enough to hide the cost of a call per column
BATCH_ROWS = 2**14  # each row may become a thousand probabilities
HEAD_ROWS = 200  # the rows from which a file's format and layout are inferred


@dataclass(frozen=True)
class Expected:
    """What is known of a table beforehand. It decides only what the table itself leaves open."""

    names: Sequence[str] = ()
    header: bool | None = None
    separator: str | None = None
    width: int = 0  # up to this many, the columns of a headerless file count even if empty


@dataclass(frozen=True)
class Options:
    """What the user has said about a file. None leaves it to the file."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip: Sequence[range] = ()  # line numbers, from 1
    sheet: str | None = None
    expected: Expected = field(default_factory=Expected)

    def skips(self, line: int) -> bool:
        return any(line in lines for lines in self.skip)


@dataclass(frozen=True)
class Batch:
    """Consecutive rows: text as it was written, or values where the format has types."""

    frame: pl.DataFrame
    lines: NDArray[np.integer]  # where each row starts in the file
    sparse: Any = None  # a CSR matrix of the columns that the frame lacks

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, chosen: NDArray[np.bool_]) -> "Batch":
        sparse = None if self.sparse is None else self.sparse[chosen]
        return Batch(self.frame.filter(pl.Series(chosen)), self.lines[chosen], sparse)


@dataclass(frozen=True)
class OpenTable:
    """An open table. A LIBSVM file names only its label and qid; `sparse` has its raw indices."""

    format: str
    names: Sequence[str]
    batches: Iterator[Batch]
    header: bool = True
    separator: str | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # those that the file declares
    sparse_names: Sequence[str] = ()

    def whole(self) -> Batch | None:
        """All the batches as one; None if they have no row."""
        batches = list(self.batches)
        if not sum(map(len, batches)):
            return None
        frame = pl.concat([rows.frame for rows in batches])
        lines = np.concatenate([rows.lines for rows in batches])
        if batches[0].sparse is None:
            return Batch(frame, lines)
        from scipy import sparse

        width = max(rows.sparse.shape[1] for rows in batches)
        for rows in batches:
            rows.sparse.resize(len(rows), width)
        return Batch(frame, lines, sparse.vstack([rows.sparse for rows in batches], "csr"))

    def columns(self, rows: Batch, names: Sequence[str]) -> list[pl.Series]:
        """These columns, dense."""
        found = {column.name: column for column in rows.frame}
        if absent := [name for name in names if name not in found]:
            if len(absent) * len(rows) > MAX_DENSE_CELLS:
                raise ValueError(
                    "a sparse table this large may hold only numbers: --ignore its other columns."
                )
            dense = self.matrix(rows, absent).toarray(order="F")
            found.update({name: pl.Series(name, dense[:, j]) for j, name in enumerate(absent)})
        return [found[name] for name in names]

    def column(self, rows: Batch, name: str) -> pl.Series:
        return self.columns(rows, [name])[0]

    def matrix(self, rows: Batch, names: Sequence[str]) -> Any:
        """These of the sparse columns, still sparse."""
        position = {name: index for index, name in enumerate(self.sparse_names)}
        return rows.sparse[:, [position[name] for name in names]]


def check_width(n_columns: int) -> None:
    """The limit leaves room for a target, a weight and a group beside the widest model."""
    if n_columns > MAX_COLUMNS + 3:
        raise ValueError(
            f"there are {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}: leave some out."
        )


def batch_rows(n_columns: int) -> int:
    """Wide tables get more cells to a batch, or the calls per column would take all the time."""
    n_columns = max(1, n_columns)
    least = min(1024, 8 * BATCH_CELLS // n_columns)
    return min(max(BATCH_CELLS // n_columns, least), BATCH_ROWS)


def nameless(column: pl.Series) -> pl.Series:
    """Polars takes a name such as `*` or `^a$` for a pattern, even that of a lone column."""
    return column.alias("")


def as_text(column: pl.Series) -> pl.Series:
    """Cells of any type as a CSV file would hold them. A duration is its seconds."""
    dtype = column.dtype
    if dtype.is_nested():
        raise ValueError(
            f"column {shown(column.name)} holds lists or records: leave it out, as with --ignore."
        )
    column = nameless(column)
    if dtype == pl.Duration:
        return as_text(seconds(column))
    if dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if dtype == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase()  # as Python spells it
    return column.bin.encode("hex") if dtype == pl.Binary else column.cast(pl.String)


def seconds(durations: pl.Series) -> pl.Series:
    return durations.dt.total_microseconds() / 1e6
