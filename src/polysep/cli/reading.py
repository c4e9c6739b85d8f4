"""Read a table for a model, in the way that the model's training file was read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from polysep.cli.arguments import ScoringOptions
from polysep.cli.folders import parts_of
from polysep.cli.matching import Match
from polysep.cli.read_options import ReadOptions, label_texts
from polysep.cli.units import Units
from polysep.model import Categorical, Model, Numeric
from polysep.model.cells import loosely
from polysep.model.table import as_table
from polysep.tables import Batch, Kind, Notation, OpenTable, open_table
from polysep.tables.labels import places_of
from polysep.tables.layout import totals_column
from polysep.tables.messages import listed, shown, warn
from polysep.tables.spellings import folded


@contextmanager
def reading(model: Model, data: str, file: ScoringOptions) -> Iterator["Reader"]:
    read_options = ReadOptions.of(model)
    used = [column.name for column in model.encoding.used.values()]
    with open_table(data, read_options.options(file, used, len(model.encoding.columns))) as source:
        yield Reader(model, source, read_options, file)


class Reader:
    """Yields one file's batches. `features` makes of each a table that the model takes."""

    def __init__(
        self, model: Model, source: OpenTable, read_options: ReadOptions, file: ScoringOptions
    ) -> None:
        self.source, self.notation = source, read_options.notation(file)
        self.match = Match(model.encoding, read_options, source)
        self._encoding, self._read_options, self._file = model.encoding, read_options, file
        self._used = list(model.encoding.used.values())
        self._units = Units(
            [c for c in self._used if isinstance(c, Numeric)], read_options.units or {}
        )
        self._levels = {c.name: Levels(c) for c in self._used if isinstance(c, Categorical)}
        self._warned, self._first = set[str](), True

    def __iter__(self) -> Iterator[Batch]:
        rows = None
        for rows in filter(len, self.source.batches):
            yield rows
            self._first = False
        if rows and totals_column(rows):
            warn(f"Line {rows.lines[-1]} looks like a row of totals, and is read: see --skip.")

    def features(self, rows: Batch) -> Any:
        """A Polars frame, or a sparse matrix, with the training table's columns."""
        if self.source.format == "libsvm":
            return self.notation.with_missing(self._indexed(rows))
        names = {column.name: self.match.require(column.name, "the model") for column in self._used}
        if self._encoding.all_numeric and {*names.values()} <= {*self.source.sparse_names}:
            spare = names[self._used[0].name]  # stands in for the columns that the model ignores
            wanted = [names.get(own, spare) for own in self._encoding.names]
            return self.notation.with_missing(self.source.matrix(rows, wanted))
        given = dict(zip(names, self.source.columns(rows, list(names.values())), strict=True))
        frame = dict.fromkeys(self._encoding.names, pl.Series(np.full(len(rows), np.nan)))
        frame |= self._values(given, rows.lines)
        return pl.DataFrame(
            frame | {name: self._categories(name, given[name]) for name in self._levels}
        )

    def _values(self, given: dict[str, pl.Series], lines: np.ndarray) -> dict[str, pl.Series]:
        columns = [
            (given[c.name].alias(c.name), _kind(c)) for c in self._used if isinstance(c, Numeric)
        ]
        separator = self.source.separator
        self.notation = self.notation.settled(
            columns, self._read_options.usual(separator), separator
        )
        found = self.notation.read(columns, lines, self._read_options.units)
        self._units.check_signs(found)
        for name, sizes, rescaled in () if self._file.extrapolate else self._units.far(found):
            if rescaled and self._first:  # a later batch may be the far end of a sorted file
                raise ValueError(
                    f"column {sizes}: give it in the same units, or if it is, pass --extrapolate."
                )
            self._warn_once(name, f"Column {sizes}: is it in the same units?")
        return found.values

    def _categories(self, name: str, given: pl.Series) -> pl.Series:
        """A stored spelling stays; any other of the same value becomes a stored one."""
        levels = self._levels[name]
        cells = Notation(self.notation.missing - levels.stored).text(given)
        others = {cell: levels.find(cell) for cell in {*cells.unique()} - {None} - levels.stored}
        if unknown := sorted(cell for cell, known in others.items() if known is None):
            self._warn_once(
                name,
                f"Column {shown(name)} has values that were rare or absent in training, and count "
                f"as no category: {listed(unknown, 3)}.",
            )
        respelled = {cell: known for cell, known in others.items() if known is not None}
        return cells.replace(respelled) if respelled else cells

    def _indexed(self, rows: Batch) -> Any:
        """LIBSVM features from the stored first index on, padded or cut to the model's width."""
        told = self._file.index_base
        base = self._read_options.index_base if told is None else told
        if base is None or not self._encoding.all_numeric:
            raise ValueError(
                "the model was not fitted to a LIBSVM file: if its columns are all numbers, pass "
                "--index-base 0 or 1 to match them by position."
            )
        matrix, end = rows.sparse, base + len(self._encoding.columns)
        if told is None and (matrix.indices < base).any():
            raise ValueError(
                "it has an index 0, and the training file had none: pass --index-base 0 if its 0 "
                "is training's 1, or --index-base 1 to pass over index 0."
            )
        if len(extra := matrix.indices[matrix.indices >= end]):
            self._warn_once(
                "",
                f"The model has the indices {base} to {end - 1}, and others are not used: "
                f"{listed(np.unique(extra), 3)}. If the file counts otherwise, pass --index-base.",
            )
        matrix.resize(len(rows), end)
        return matrix[:, base:]

    def _warn_once(self, subject: str, message: str) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            warn(message)


class Levels:
    """A column's stored spellings, found whatever their case, spacing or leading zeros."""

    def __init__(self, column: Categorical) -> None:
        texts = [text for level in reversed(column.levels) for text in reversed(level)]
        self.stored, self._folded = set(texts), {folded(text): text for text in texts}
        self._loose = {loosely(text): text for text in texts}

    def find(self, cell: str) -> str | None:
        return self._folded.get(folded(cell), self._loose.get(loosely(cell)))


def _kind(column: Numeric) -> Kind:
    if column.date:
        return "date"
    return "boolean" if column.whole and 0 <= column.low <= column.high <= 1 else "number"


def read_for(
    model: Model, data: str, file: ScoringOptions, labels: bool = False
) -> Iterator[pl.DataFrame]:
    """Batches of a table's rows, in order, each ready for `model.predict`.

    With `labels`, a table that has the training file's target keeps it as a last column: each
    row's class, or null where its label is none of the model's.
    """
    names, target = list(model.encoding.names), ReadOptions.of(model).target if labels else None
    for path in parts_of(data) or [data]:
        with reading(model, path, file) as reader:
            column = target and reader.match.find(target)
            for rows in reader:
                for part, block in as_table(reader.features(rows)).blocks():
                    frame = block.native
                    if not isinstance(frame, pl.DataFrame):
                        frame = pl.DataFrame(block.numbers(), names, orient="row")
                    if target and column:
                        cells = reader.notation.text(reader.source.column(rows, column)[part])
                        frame = frame.with_columns(_classes(model, cells).alias(target))
                    yield frame


def read_row(model: Model, data: str, file: ScoringOptions, number: int) -> pl.DataFrame:
    seen = 0
    for batch in read_for(model, data, file):
        if number < seen + len(batch):
            return batch[number - seen : number - seen + 1]
        seen += len(batch)
    raise ValueError(f"{data} has no row {number}: it has {seen:,}, counted from 0.")


def _classes(model: Model, cells: pl.Series) -> pl.Series:
    classes = model.classes.tolist()
    places = places_of(cells.fill_null(""), classes, list(label_texts(model)))
    return pl.Series([*classes, None]).gather(np.minimum(places, len(classes)))
