"""Read a table to learn from, and note in the model how it was read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast, get_args

import numpy as np
import polars as pl

from polysep.cli.arguments import ColumnOptions, FileOptions
from polysep.cli.manner import Manner
from polysep.cli.roles import Roles, groups_of, labelled_rows, weights_of
from polysep.model import Categorical, Encoding, Model
from polysep.tables import Kind, Notation, Rows, Source, open_table
from polysep.tables.kinds import kind_of
from polysep.tables.labels import classes_of
from polysep.tables.layout import totals_column
from polysep.tables.notation import GAPS
from polysep.tables.source import check_width, shown, warn
from polysep.tables.spellings import Names, grouped, unified

Spellings = dict[str, list[tuple[str, ...]]]
MANY_ROWS = 20  # from here on, a new value in every row is no accident
_IDENTIFIER = re.compile(r"(?i)x0|unnamed.*|index|row|no\.?|#|(.*[ _.])?id ?#?|(?-i:.*[a-z]I[dD])")


@dataclass(frozen=True)
class Lesson:
    """What `fit` takes, and what the model must remember of the file."""

    X: Any  # a Polars frame, a sparse matrix, or a Dask frame with Dask arrays beside it
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    roles: Roles
    labels: Mapping[Any, str]  # the spelling of each class
    spellings: Spellings  # per column of categories
    manner: Manner

    def learn(self, estimator: Any, rows: Any = None) -> Model:
        """Fit the estimator to these rows, or to all."""
        parts = self.X, self.y, self.weights, self.groups
        model = estimator.fit(*(p if p is None or rows is None else p[rows] for p in parts)).model_
        names = self.roles.features or model.encoding.names
        columns = tuple(map(self._respelled, model.encoding.columns, names))
        labels = [self.labels[label] for label in model.classes.tolist()]
        source = {**model.source, **replace(self.manner, labels=labels).stored()}
        return replace(model, encoding=Encoding(columns, bool(self.roles.features)), source=source)

    def _respelled(self, column: Any, name: str) -> Any:
        if not isinstance(column, Categorical):
            return replace(column, name=name)
        groups = {group[0]: group for group in self.spellings[name]}
        return replace(column, levels=tuple(groups.get(level[0], level) for level in column.levels))


def read_lesson(data: str, columns: ColumnOptions, file: FileOptions) -> Lesson:
    # The target's name marks the header, unless it is a numeral, which any row may hold.
    marks = [columns.target] if columns.target and any(map(str.isalpha, columns.target)) else []
    options = Manner().options(file, marks)
    with open_table(data, options) as source:
        rows, notation = source.whole(), Manner().notation(file)
        roles = Roles.of(source, rows, columns)
        forced = _forced_kinds(source, columns.type or [])
        if (name := totals_column(rows)) and name not in forced:
            raise ValueError(
                f"line {rows.lines[-1]} looks like a row of totals: pass --skip {rows.lines[-1]}, "
                f"or if it is data --type {shown(name + '=category')}."
            )
        rows, cells = labelled_rows(source, rows, roles.target, notation, columns.drop_unlabelled)
        kinds = {**source.kinds, **forced}
        as_text = kinds.get(roles.target) == "category" or (
            source.format == "parquet" and source.column(rows, roles.target).dtype == pl.String
        )
        y, labels = classes_of(cells, roles.target, as_text)
        if not columns.target and len(y) >= MANY_ROWS and 2 * len(labels) > len(y):
            raise ValueError(
                f"the last column, {shown(roles.target)}, has {len(labels):,} values in "
                f"{len(y):,} rows, which is no set of classes: name the --target."
            )
        _check_stray_rows(y, labels, roles.target, rows.lines)
        base, spellings = None, Spellings()
        if source.format == "libsvm":
            X, base = _indexed(rows.sparse, file.index_base)
        elif {*roles.features} <= {*source.sparse_names} - {*forced}:
            X = source.matrix(rows, roles.features)
        else:
            X, spellings, notation = _typed(source, rows, roles, kinds, notation)
        weights = weights_of(source, rows, roles.weight, notation)
        groups = groups_of(source, rows, roles.group, notation)
    manner = Manner(
        target=roles.target,
        columns=None if source.format == "libsvm" else list(source.names),
        format=source.format,
        encoding=file.encoding,
        header=source.header,
        separator=source.separator,
        decimal=notation.decimal,
        dates=notation.order,
        gaps=None if notation.gaps == GAPS else sorted(notation.gaps),
        index_base=base,
    )
    return Lesson(X, y, weights, groups, roles, labels, spellings, manner)


def _check_stray_rows(y: np.ndarray, labels: Mapping[Any, str], target: str, lines: Any) -> None:
    """A header that comes again, or a row of totals, would pass for a class."""
    classes, first, counts = np.unique(y, return_index=True, return_counts=True)
    for label, line, count in zip(classes.tolist(), lines[first], counts, strict=True):
        if labels[label] == target and count * MANY_ROWS < len(y):
            raise ValueError(f"line {line} repeats the header: pass --skip {line}.")
    if len(y) >= MANY_ROWS and len(lone := np.flatnonzero(counts == 1)):
        label, line = labels[classes.tolist()[lone[0]]], lines[first[lone[0]]]
        warn(f"The class {shown(label)} has only one row, on line {line}: see --skip.")


def _forced_kinds(source: Source, choices: list[str]) -> dict[str, Kind]:
    forced, names = {}, Names(source.names)
    for choice in choices:
        columns, _, kind = choice.rpartition("=")
        if kind not in get_args(Kind):
            raise ValueError(f"--type takes COLUMN={'|'.join(get_args(Kind))}, not {choice!r}.")
        forced.update(dict.fromkeys(names.require_all([columns], "--type"), cast(Kind, kind)))
    return forced


def _indexed(matrix: Any, base: int | None) -> tuple[Any, int]:
    """A LIBSVM file's features from the first index on, and that index."""
    has_zero = bool((matrix.indices == 0).any())
    if base == 1 and has_zero:
        raise ValueError("it has index 0, so it cannot be read with --index-base 1.")
    base = int(not has_zero) if base is None else base
    check_width(matrix.shape[1] - base)
    return matrix[:, base:], base


def _typed(
    source: Source, rows: Rows, roles: Roles, kinds: dict[str, Kind], notation: Notation
) -> tuple[pl.DataFrame, Spellings, Notation]:
    """The features as a frame of numbers, dates and categories."""
    given = source.columns(rows, roles.features)
    typed = source.format == "parquet"
    kinds = {c.name: kinds.get(c.name) or kind_of(c, notation, typed) for c in given}
    pairs = [(column, kinds[column.name]) for column in given]
    if roles.weight:
        pairs.append((source.column(rows, roles.weight), "number"))
    notation = notation.settled(pairs, Notation(), source.separator)
    frame, spellings = {}, Spellings()
    for column in given:
        name = column.name
        if kinds[name] == "category":
            cells = notation.text(column)
            spellings[name] = grouped(cells)
            frame[name] = unified(cells, spellings[name]).cast(pl.Categorical)
        else:
            frame[name] = notation.values(column, kinds[name], rows.lines)
            if source.header and kinds[name] == "number" and _IDENTIFIER.fullmatch(name):
                _warn_of_identifier(frame[name], name)
    return pl.DataFrame(frame), spellings, notation


def _warn_of_identifier(values: pl.Series, name: str) -> None:
    if MANY_ROWS <= len(values) == values.n_unique() and (values == values.floor()).all():
        warn(f"Column {shown(name)} looks like an ID, and is used as a number: see --ignore.")
