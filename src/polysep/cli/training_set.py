"""Read a table to learn from, and note in the model how it was read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polysep.cli.arguments import ColumnOptions, FileOptions
from polysep.cli.features import (
    Features,
    Spellings,
    check_row_numbers,
    forced_kinds,
    indexed_features,
    named_features,
)
from polysep.cli.read_options import ReadOptions
from polysep.cli.roles import Roles, groups_of, weights_of
from polysep.cli.target import check_class_count, check_stray_rows, labelled_rows
from polysep.model import Categorical, Encoding, Model
from polysep.model.lazy import is_dask
from polysep.tables import Batch, Kind, OpenTable, open_table
from polysep.tables.labels import classes_of
from polysep.tables.layout import totals_column
from polysep.tables.messages import listed, shown
from polysep.tables.notation import MISSING_SPELLINGS
from polysep.training.identifiers import has_id_name


@dataclass(frozen=True)
class TrainingSet:
    """What `fit` takes, and what the model must remember of the file."""

    X: Any  # a Polars frame, a sparse matrix, or a Dask frame with Dask arrays beside it
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    roles: Roles
    labels: Mapping[Any, str]  # the spelling of each class
    spellings: Spellings  # per column of categories
    read_options: ReadOptions
    forced: Mapping[str, Kind]  # by --type

    def learn(self, estimator: Any, rows: Any = None) -> Model:
        """Fit the estimator to these rows, or to all."""
        if len(self.labels) == 1:
            raise ValueError(
                f"The target {shown(self.roles.target)} has only one class, "
                f"{listed(self.labels.values())}: name another --target."
            )
        parts = self._disguised(), self.y, self.weights, self.groups
        model = estimator.fit(*(p if p is None or rows is None else p[rows] for p in parts)).model_
        names = self.roles.features or model.encoding.names
        columns = tuple(map(self._respelled, model.encoding.columns, names))
        labels = [self.labels[label] for label in model.classes.tolist()]
        source = {**model.source, **replace(self.read_options, labels=labels).stored()}
        return replace(model, encoding=Encoding(columns, bool(self.roles.features)), source=source)

    def _disguised(self) -> Any:
        """The table, with a name that is no ID's for each column that is declared a number."""
        numbers = (name for name in self.roles.features if self.forced.get(name) == "number")
        if not (names := {name: f"{name} (a number)" for name in filter(has_id_name, numbers)}):
            return self.X
        return self.X.rename(columns=names) if is_dask(self.X) else self.X.rename(names)

    def _respelled(self, column: Any, name: str) -> Any:
        if not isinstance(column, Categorical):
            return replace(column, name=name)
        groups = {group[0]: group for group in self.spellings[name]}
        return replace(column, levels=tuple(groups.get(level[0], level) for level in column.levels))


def read_training_set(data: str, columns: ColumnOptions, file: FileOptions) -> TrainingSet:
    if (training_set := read_if_any(data, columns, file)) is None:
        raise ValueError(f"{data}: there are no rows of data with a label.")
    return training_set


def read_if_any(data: str, columns: ColumnOptions, file: FileOptions) -> TrainingSet | None:
    """None for a file with no row to learn from."""
    # The target's name marks the header, unless it is a numeral, which any row may hold.
    marks = [columns.target] if columns.target and any(map(str.isalpha, columns.target)) else []
    with open_table(data, ReadOptions().options(file, marks)) as source:
        rows = source.whole()
        return _training_set(source, rows, columns, file) if rows else None


def _training_set(
    source: OpenTable, rows: Batch, columns: ColumnOptions, file: FileOptions
) -> TrainingSet | None:
    roles, forced = Roles.of(source, rows, columns), forced_kinds(source, columns.type or [])
    notation, target = ReadOptions().notation(file), roles.target
    _check_totals(rows, forced)
    rows, cells = labelled_rows(source, rows, target, notation, columns.drop_unlabelled)
    if not rows:
        return None
    as_text = {**source.kinds, **forced}.get(target) == "category" or (
        source.format == "parquet" and source.column(rows, target).dtype == pl.String
    )
    y, labels = classes_of(cells, target, as_text)
    if forced.get(target) != "category":
        check_class_count(len(labels), len(y), target, bool(columns.target))
    check_stray_rows(y, labels, target, rows.lines)
    if source.format == "libsvm":
        found = indexed_features(rows, notation, file.index_base)
    else:
        found = named_features(source, rows, roles, forced, notation)
    if not source.header and "x0" not in forced:
        check_row_numbers(found.X, y)
    weights = weights_of(source, rows, roles.weight, found.notation)
    groups = groups_of(source, rows, roles.group, found.notation)
    read_options = _read_options(source, target, found)
    return TrainingSet(
        found.X, y, weights, groups, roles, labels, found.spellings, read_options, forced
    )


def _check_totals(rows: Batch, forced: dict[str, Kind]) -> None:
    if (name := totals_column(rows)) and name not in forced:
        raise ValueError(
            f"line {rows.lines[-1]} looks like a row of totals: pass --skip {rows.lines[-1]}, or "
            f"if it is data --type {shown(name + '=category')}."
        )


def _read_options(source: OpenTable, target: str, found: Features) -> ReadOptions:
    notation = found.notation
    return ReadOptions(
        target=target,
        columns=None if source.format == "libsvm" else list(source.names),
        format=source.format,
        header=source.header,
        separator=source.separator,
        decimal=notation.decimal,
        dates=notation.order,
        gaps=None if notation.missing == MISSING_SPELLINGS else sorted(notation.missing),
        units=found.units or None,
        index_base=found.index_base,
    )
