"""The columns that a file teaches with, each as numbers, dates or categories."""

from dataclasses import dataclass, field
from typing import Any, cast, get_args

import numpy as np
import polars as pl

from polysep.cli.roles import Roles
from polysep.cli.target import MANY_ROWS
from polysep.tables import Batch, Kind, Notation, OpenTable
from polysep.tables.kinds import kind_of
from polysep.tables.source import check_width
from polysep.tables.spellings import Names, grouped, unified

Spellings = dict[str, list[tuple[str, ...]]]


@dataclass(frozen=True)
class Features:
    """The table for `fit`, and what reading it has shown of the file."""

    X: Any  # a Polars frame or a sparse matrix
    notation: Notation
    spellings: Spellings = field(default_factory=dict)  # per column of categories
    units: dict[str, str] = field(default_factory=dict)
    index_base: int | None = None


def forced_kinds(source: OpenTable, choices: list[str]) -> dict[str, Kind]:
    forced, names = {}, Names(source.names)
    for choice in choices:
        columns, _, kind = choice.rpartition("=")
        if kind not in get_args(Kind):
            raise ValueError(f"--type takes COLUMN={'|'.join(get_args(Kind))}, not {choice!r}.")
        forced.update(dict.fromkeys(names.require_all([columns], "--type"), cast(Kind, kind)))
    return forced


def indexed_features(rows: Batch, notation: Notation, base: int | None) -> Features:
    """Those of a LIBSVM file, from its first index on."""
    has_zero = bool((rows.sparse.indices == 0).any())
    if base == 1 and has_zero:
        raise ValueError("it has index 0, so it cannot be read with --index-base 1.")
    base = int(not has_zero) if base is None else base
    check_width(rows.sparse.shape[1] - base)
    return Features(notation.with_missing(rows.sparse[:, base:]), notation, index_base=base)


def named_features(
    source: OpenTable, rows: Batch, roles: Roles, forced: dict[str, Kind], notation: Notation
) -> Features:
    if {*roles.features} <= {*source.sparse_names} - {*forced}:
        return Features(notation.with_missing(source.matrix(rows, roles.features)), notation)
    given, kinds = source.columns(rows, roles.features), {**source.kinds, **forced}
    typed, unknown = source.format == "parquet", [c for c in given if c.name not in kinds]
    plain = {} if typed else notation.plain(unknown)
    kinds |= {c.name: "number" if c.name in plain else kind_of(c, notation, typed) for c in unknown}
    pairs = [(column, kinds[column.name]) for column in given if kinds[column.name] != "category"]
    weights: list[tuple[pl.Series, Kind]] = []
    if roles.weight:
        weights.append((source.column(rows, roles.weight), "number"))
    notation = notation.settled(pairs + weights, Notation(), source.separator)
    if notation.decimal != ",":
        pairs = [(plain.get(c.name, c).alias(c.name), kind) for c, kind in pairs]
    (values, units), spellings = notation.read(pairs, rows.lines), Spellings()
    for column in given:
        if column.name not in values:
            cells = notation.text(column)
            groups = spellings[column.name] = grouped(cells)
            values[column.name] = unified(cells, groups).cast(pl.Categorical)
    X = pl.DataFrame({name: values[name] for name in roles.features})
    return Features(X, notation, spellings, units)


def check_row_numbers(X: Any, y: np.ndarray) -> None:
    """With no name to tell an index from a time step, ask where it would give the class away."""
    if not isinstance(X, pl.DataFrame) or X.width < 2 or len(y) < MANY_ROWS or "x0" not in X:
        return
    counts = X["x0"].dtype.is_float() and (np.diff(X["x0"].to_numpy()) == 1).all()
    if counts and X["x0"][0] in (0, 1) and (y[1:] != y[:-1]).sum() < len(np.unique(y)):
        raise ValueError(
            "column x0 counts the rows, which are sorted by class: pass --ignore x0, or if it is "
            "a feature --type x0=number."
        )
