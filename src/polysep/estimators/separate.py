"""`separate`: check and encode two tables, part them exactly, and verify the answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from polysep.model import Encoding, Model, cells
from polysep.model.arrays import Floats
from polysep.model.table import ArrayTable, Table, as_table
from polysep.training.columns import Extent, draft_encoding, fit_encoding
from polysep.training.context import serial_blas
from polysep.training.coverage import with_coverage
from polysep.training.data import MOST_ONE_HOT
from polysep.training.rows import Rows
from polysep.training.separation import CLOSEST, separator, too_close


def separate(A: Any, B: Any) -> Model:
    """A model whose `decision_function` is negative on every row of A and positive on all of B.

    It has few planes, none of which can be dropped, though not always the fewest possible. It is
    exact on these rows and promises nothing of others: to predict, use `MaxMinClassifier`.

    Parameters
    ----------
    A, B : array, sparse matrix or data frame
        The two sets of rows, with the same columns.

    Returns
    -------
    Model
        Its classes are 0 for A and 1 for B.

    Raises
    ------
    ValueError
        If a row of A equals one of B, or is within 1e-11 of the columns' robust standard deviation
        of it. For rows far from the centre, that share is multiplied by their distance from it in
        robust standard deviations. As in `fit`, a column of identifiers, or one that varies only by
        round-off, is left out. Also if the sets are so large, and overlap so much, that parting
        them would take over about ten minutes.
    """
    tables = _comparable(as_table(A), as_table(B))
    draft = _draft(*tables)
    raw_a, raw_b = map(draft.raw, tables)
    if pair := _shared_row(raw_a, raw_b):
        raise _inseparable(*pair, _likeness(*tables, *pair))
    raw, labels = np.concatenate([raw_a, raw_b]), np.repeat([0, 1], [len(raw_a), len(raw_b)])
    encoding = fit_encoding(draft, raw, np.ones(len(raw)), Extent.of(raw))
    rows = Rows(raw, labels, np.ones(len(raw)), np.ones(len(raw), np.intp))
    sets = encoding.encode(raw_a), encoding.encode(raw_b)
    if pair := too_close(*sets):
        raise _inseparable(
            *pair, f"differ by round-off or by under {CLOSEST:.0e} of the robust standard deviation"
        )
    with serial_blas():
        model = Model(encoding, *separator(*sets), np.arange(2))
    margins = np.concatenate([-model.decision_function(A), model.decision_function(B)])
    if not margins.min() > 0:
        raise ArithmeticError("The separator failed its own check, which is a fault in polysep.")
    return with_coverage(replace(model, temperature=float(margins.min())), rows)


def _comparable(a: Table, b: Table) -> tuple[Table, Table]:
    """The tables, with their columns in the same order."""
    if 0 in (*a.shape, *b.shape):
        raise ValueError("A and B each need at least one row and one column.")
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"A has {a.shape[1]} columns and B has {b.shape[1]}: they need the same.")
    if not (a.named and b.named):
        return a, b
    if odd := set(a.names) ^ set(b.names):
        raise ValueError(f"Column {min(odd)!r} is in only one of A and B: they need the same.")
    return a, b.select(a.names)


def _draft(a: Table, b: Table) -> Encoding:
    """The kinds of the columns and their categories, from the cells of both tables."""
    if a.all_numbers() and b.all_numbers():
        parts = [table.numbers() for table in (a, b)]
    else:
        parts = [np.array([*map(t.cells, range(t.shape[1]))], object).T for t in (a, b)]
    both = ArrayTable(np.concatenate(parts))
    both.names, both.named = a.names, a.named
    return draft_encoding(both, np.ones(both.shape[0]), MOST_ONE_HOT)


def _shared_row(a: Floats, b: Floats) -> tuple[int, int] | None:
    # Each row as one string of bytes. Adding 0 makes -0 equal to 0.
    keys = (np.add(rows, 0.0, order="C").view(f"V{rows[0].nbytes}") for rows in (a, b))
    _, in_a, in_b = np.intersect1d(next(keys), next(keys), return_indices=True)
    return (int(in_a.min()), int(in_b[in_a.argmin()])) if len(in_a) else None


def _likeness(a: Table, b: Table, row_a: int, row_b: int) -> str:
    """Why two rows have the same raw form."""
    for column, name in enumerate(a.names):
        first, second = a.cells(column)[row_a], b.cells(column)[row_b]
        if cells.as_text(first) != cells.as_text(second):
            return (
                f"differ in column {name!r}, but only as identifiers, rare categories or round-off"
                " do, which a model cannot use"
            )
    return "are the same point"


def _inseparable(row_a: int, row_b: int, reason: str) -> ValueError:
    return ValueError(
        f"Row {row_a} of A and row {row_b} of B (counting from 0) {reason}: drop one of them."
    )
