"""The target column of a file: which rows have a label, and whether the labels are classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from polysep.tables import Batch, Notation, OpenTable
from polysep.tables.messages import shown, warn
from polysep.training.identifiers import NEARLY_ALL

MANY_ROWS = 20  # from here on, a new value in every row is no accident


def labelled_rows(
    source: OpenTable, rows: Batch, target: str, notation: Notation, drop: bool
) -> tuple[Batch, pl.Series]:
    """The rows that have a label, and those labels as text."""
    column = source.column(rows, target)
    cells = notation.text(column)
    if not cells.has_nulls():
        return rows, cells
    first, count = cells.is_null().arg_true()[0], cells.null_count()
    if count == len(rows) > 1 and not drop:
        raise ValueError(f"the target {shown(target)} is empty: name another --target.")
    if not drop:
        word = column[first].strip() if isinstance(column[first], str) else ""
        raise ValueError(
            f"the target {shown(target)} has {count:,} missing value(s), the first on line "
            f"{rows.lines[first]}: pass --drop-unlabelled or --skip {rows.lines[first]}"
            + (f", or if that is a class --not-gap {shown(word)}." if word else ".")
        )
    warn(f"{count:,} row(s) without a label are left out.")
    return rows.take(cells.is_not_null().to_numpy()), cells.drop_nulls()


def check_class_count(n_classes: int, n_rows: int, target: str, named: bool) -> None:
    """A target that the user named gets more of the benefit of the doubt."""
    if n_rows >= MANY_ROWS and n_classes > (NEARLY_ALL if named else 0.5) * n_rows:
        raise ValueError(
            f"the {'target' if named else 'last column'}, {shown(target)}, has {n_classes:,} "
            f"values in {n_rows:,} rows, which is no set of classes: name the --target that is, "
            f"or pass --type {shown(target + '=category')}."
        )


def check_stray_rows(y: np.ndarray, labels: Mapping[Any, str], target: str, lines: Any) -> None:
    """A header that comes again, or a row of totals, would pass for a class."""
    classes, first, counts = np.unique(y, return_index=True, return_counts=True)
    for label, line, count in zip(classes.tolist(), lines[first], counts, strict=True):
        if labels[label] == target and count * MANY_ROWS < len(y):
            raise ValueError(f"line {line} repeats the header: pass --skip {line}.")
    if len(y) >= MANY_ROWS and len(lone := np.flatnonzero(counts == 1)):
        label, line = labels[classes.tolist()[lone[0]]], lines[first[lone[0]]]
        warn(f"The class {shown(label)} has only one row, on line {line}: see --skip.")
