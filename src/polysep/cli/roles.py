"""Which columns are the target, the weight and the group, and what they hold."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polysep.cli.arguments import ColumnOptions
from polysep.tables import Batch, Notation, OpenTable
from polysep.tables.libsvm import QUERY
from polysep.tables.messages import shown
from polysep.tables.spellings import Names, grouped, tidied, unified

ENOUGH_QUERIES = 10  # fewer would leave a validation fold with one query, or none


@dataclass(frozen=True)
class Roles:
    target: str
    features: list[str]  # empty for a LIBSVM file, whose features have no names
    ignored: list[str]
    weight: str | None
    group: str | None

    @classmethod
    def of(cls, source: OpenTable, rows: Batch, options: ColumnOptions) -> "Roles":
        names = Names(source.names)
        ignored = names.require_all(options.ignore or [], "--ignore")
        target, weight, group = (
            None if name is None else names.require(name, f"--{option}")
            for option in ("target", "weight", "group")
            for name in [getattr(options, option)]
        )
        taken = {*ignored, weight, group}
        if target in taken - {None}:
            raise ValueError(f"the target {shown(target)} cannot play another part too.")
        features = [name for name in source.names if name not in taken and name != target]
        if target is None and features:
            target = features.pop()
        if source.format == "libsvm" and target is not None:
            queries = rows.frame[QUERY]
            if (
                QUERY in features
                and not queries.has_nulls()
                and queries.n_unique() >= ENOUGH_QUERIES
            ):
                group = QUERY
            return cls(target, [], ignored, weight, group)
        if target is None or not features:
            raise ValueError(
                "a target and at least one other column are needed: if the file has them, name "
                "its --separator or --format."
            )
        return cls(target, features, ignored, weight, group)


def weights_of(
    source: OpenTable, rows: Batch, name: str | None, notation: Notation
) -> np.ndarray | None:
    if name is None:
        return None
    column = source.column(rows, name)
    notation = notation.settled([(column, "number")], Notation(), source.separator)
    weights = notation.read([(column, "number")], rows.lines).values[name].to_numpy()
    if len(bad := rows.lines[~(np.isfinite(weights) & (weights >= 0))]):
        raise ValueError(f"line {bad[0]} needs a weight of zero or more in column {shown(name)}.")
    return weights


def groups_of(
    source: OpenTable, rows: Batch, name: str | None, notation: Notation
) -> np.ndarray | None:
    if name is None:
        return None
    cells = notation.text(source.column(rows, name))
    if cells.has_nulls():
        line = rows.lines[cells.is_null().arg_true()[0]]
        raise ValueError(f"line {line} needs a group in column {shown(name)}.")
    numbers = cells.cast(pl.Int64, strict=False)  # in the order that Python would give them
    keys = unified(cells, grouped(cells, tidied)) if numbers.has_nulls() else numbers
    return keys.to_numpy()
