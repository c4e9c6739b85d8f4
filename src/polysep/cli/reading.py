"""Read a table for a model, in the way that the model's training file was read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from polysep.cli.arguments import FileOptions
from polysep.cli.manner import Manner, label_texts
from polysep.model import Categorical, Ignored, Model, Numeric
from polysep.model.table import as_table
from polysep.tables import Kind, Notation, Rows, Source, open_table
from polysep.tables.labels import places_of
from polysep.tables.layout import totals_column
from polysep.tables.libsvm import LABEL
from polysep.tables.source import listed, shown, warn
from polysep.tables.spellings import Names, folded

AS_IT_IS = FileOptions()
FAR = 3  # training ranges beyond the range's ends: no typical value belongs there


def read_for(
    model: Model, data: str, file: FileOptions = AS_IT_IS, labels: bool = False
) -> Iterator[pl.DataFrame]:
    """Batches of a table's rows, in order, each ready for `model.predict`.

    With `labels`, a table that has the training file's target keeps it as a last column: each
    row's class, or null where its label is none of the model's.
    """
    names = list(model.encoding.names)
    with reading(model, data, file) as reader:
        target = reader.manner.target if labels else None
        column = target and reader.find(target)
        for rows, X in reader:
            for part, block in as_table(X).blocks():
                dense = isinstance(X, pl.DataFrame)
                frame = X[part] if dense else pl.DataFrame(block.numbers(), names, orient="row")
                if target and column:
                    cells = reader.notation.text(reader.source.column(rows, column)[part])
                    frame = frame.with_columns(_classes(model, cells).alias(target))
                yield frame


def _classes(model: Model, cells: pl.Series) -> pl.Series:
    classes = model.classes.tolist()
    places = places_of(cells.fill_null(""), classes, list(label_texts(model)))
    return pl.Series([*classes, None]).gather(np.minimum(places, len(classes)))


@contextmanager
def reading(model: Model, data: str, file: FileOptions) -> Iterator["Reader"]:
    manner = Manner.of(model)
    used = [column.name for column in model.encoding.columns if not isinstance(column, Ignored)]
    with open_table(data, manner.options(file, used, len(model.encoding.columns))) as source:
        yield Reader(model, source, manner, file)


class Reader:
    """Yields each batch as it was read, and as the model takes it."""

    def __init__(self, model: Model, source: Source, manner: Manner, file: FileOptions) -> None:
        self.encoding, self.source, self.manner = model.encoding, source, manner
        self.notation = manner.notation(file)
        self.base = manner.index_base if file.index_base is None else file.index_base
        self.used = [c for c in model.encoding.columns if not isinstance(c, Ignored)]
        self._names, self._warned = Names(source.names), set[str]()
        self._levels: dict[str, tuple[set[str], dict[str, str]]] = {}
        self._by_position = {} if source.format == "libsvm" else self._positions()

    def __iter__(self) -> Iterator[tuple[Rows, Any]]:
        rows = None
        for rows in filter(len, self.source.batches):
            yield rows, self.features(rows)
        if rows and totals_column(rows):
            warn(f"Line {rows.lines[-1]} looks like a row of totals, and is read: see --skip.")

    def features(self, rows: Rows) -> Any:
        return self._indexed(rows) if self.source.format == "libsvm" else self._named(rows)

    def target(self, given: str | None) -> str:
        """The column of labels: the one given, or the training file's, or else the last."""
        name = given or (LABEL if self.source.format == "libsvm" else self.manner.target)
        found = self.find(name) if name else None
        if given or (name and not found and not self._by_position):
            return self.require(name or "", "--target")
        found = found or self.source.names[-1]
        if self.source.format != "libsvm" and found in map(self.find, self.encoding.names):
            raise ValueError("it has no column of labels: add one, or name it with --target.")
        return found

    def find(self, name: str) -> str | None:
        """What this file calls a column of the training file."""
        return self._by_position.get(name) if self._by_position else self._names.get(name)

    def require(self, name: str, option: str) -> str:
        return self.find(name) or self._names.require(name, option)

    def _positions(self) -> dict[str, str]:
        """Columns go by name where both sides have names, and otherwise by position."""
        source, manner, own = self.source, self.manner, list(self.encoding.names)
        missing = [column.name for column in self.used if not self._names.get(column.name)]
        named = self.encoding.named and manner.header is not False
        if source.header and not missing:
            return {}
        if source.header and named:
            raise ValueError(
                f"the model needs columns that the table lacks: {listed(missing)}; it has "
                f"{listed(source.names)}."
            )
        trained = manner.columns or own
        layouts = [trained, [name for name in trained if name != manner.target], own]
        if not manner.stored():  # fitted in Python: one more column is the target, as in `fit`
            layouts.append([*own, ""])
        for layout in layouts:
            if len(layout) == len(source.names) and {*own} <= {*layout}:
                if named or source.header or "" in layout:
                    warn(f"Columns are matched by position, as {listed(layout[: len(trained)])}.")
                return dict(zip(layout, source.names, strict=True))
        raise ValueError(
            f"there are {len(source.names)} columns to match by position, and the training table "
            f"had {len(trained)}: give the same columns, with or without the target."
        )

    def _named(self, rows: Rows) -> Any:
        names = [self.require(column.name, "the model") for column in self.used]
        if self.encoding.all_numeric and {*names} <= {*self.source.sparse_names}:
            spare = names[0]  # stands in for the columns that the model never looks at
            found = dict(zip((column.name for column in self.used), names, strict=True))
            return self.source.matrix(rows, [found.get(own, spare) for own in self.encoding.names])
        pairs = list(zip(self.used, self.source.columns(rows, names), strict=True))
        values = [(cells, _kind(column)) for column, cells in pairs if isinstance(column, Numeric)]
        usual = self.manner.usual(self.source.separator)
        self.notation = self.notation.settled(values, usual, self.source.separator)
        frame = dict.fromkeys(self.encoding.names, pl.Series(np.full(len(rows), np.nan)))
        for column, cells in pairs:
            if isinstance(column, Categorical):
                frame[column.name] = self._categories(column, cells)
            else:
                frame[column.name] = self.notation.values(cells, _kind(column), rows.lines)
                self._check_units(column, frame[column.name])
        return pl.DataFrame(frame)

    def _check_units(self, column: Numeric, values: pl.Series) -> None:
        reach, middle = FAR * max(column.high - column.low, column.scale), values.median()
        if isinstance(middle, float) and not column.low - reach <= middle <= column.high + reach:
            self._warn_once(
                column.name,
                f"Column {shown(column.name)} is typically {middle:g} here, but ran from "
                f"{column.low:g} to {column.high:g} in training: is it in the same units?",
            )

    def _categories(self, column: Categorical, given: pl.Series) -> pl.Series:
        """A stored spelling stays; any other of the same value becomes a stored one."""
        if column.name not in self._levels:
            stored = [text for level in column.levels for text in level]
            self._levels[column.name] = {*stored}, {folded(t): t for t in reversed(stored)}
        exact, loose = self._levels[column.name]
        cells = Notation(self.notation.gaps - exact).text(given)
        others = {cell: loose.get(folded(cell)) for cell in {*cells.unique().drop_nulls()} - exact}
        if unknown := sorted(cell for cell, known in others.items() if known is None):
            self._warn_once(
                column.name,
                f"Column {shown(column.name)} has values that were rare or absent in training, "
                f"and count as no category: {listed(unknown, 3)}.",
            )
        respelled = {cell: known for cell, known in others.items() if known is not None}
        return cells.replace(respelled) if respelled else cells

    def _indexed(self, rows: Rows) -> Any:
        """LIBSVM features from the stored first index on, padded or cut to the model's width."""
        if self.base is None or not self.encoding.all_numeric:
            raise ValueError(
                "the model was not fitted to a LIBSVM file: if its columns are all numbers, pass "
                "--index-base 0 or 1 to match them by position."
            )
        matrix, end = rows.sparse, self.base + len(self.encoding.columns)
        if len(extra := matrix.indices[(matrix.indices < self.base) | (matrix.indices >= end)]):
            self._warn_once(
                "",
                f"The model has the indices {self.base} to {end - 1}, and others are not used: "
                f"{listed(np.unique(extra), 3)}. If the file counts otherwise, pass --index-base.",
            )
        matrix.resize(len(rows), end)
        return matrix[:, self.base :]

    def _warn_once(self, subject: str, message: str) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            warn(message)


def _kind(column: Numeric) -> Kind:
    if column.date:
        return "date"
    return "boolean" if column.whole and 0 <= column.low <= column.high <= 1 else "number"
