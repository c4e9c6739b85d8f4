"""Near neighbours of each row, found quickly: new rows are likely to fall among them."""

from collections.abc import Iterator

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.training.smooth.sampler import NEIGHBOURS, Neighbours

CELL_ROWS = 512  # the most among which neighbours are sought


def neighbours(X: Floats, labels: Indices, weights: Floats, rng: np.random.Generator) -> Neighbours:
    """For each row that has weight, some near ones that have its label and weight.

    Each is the nearest in its own random part of the candidates, which is far quicker to find than
    the very nearest few. In a class too small to have a shape, each row is its own neighbour.
    """
    found = np.arange(len(X), dtype=np.int32)[:, None].repeat(NEIGHBOURS, axis=1)
    rows = rng.permutation(np.flatnonzero(weights))
    rows = rows[np.argsort(labels[rows], kind="stable")]
    for members in np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1):
        for cell in _cells(X, members) if len(members) >= NEIGHBOURS else ():
            parts = np.resize(np.arange(len(cell)), (NEIGHBOURS, -(-len(cell) // NEIGHBOURS)))
            own = X[cell]
            distances = np.einsum("ij,ij->i", own, own) / 2 - own @ own.T
            np.fill_diagonal(distances, np.inf)
            nearest = distances[:, parts].argmin(axis=2)
            found[cell] = cell[parts[np.arange(NEIGHBOURS), nearest]]
    return found


def _cells(X: Floats, rows: Indices) -> Iterator[Indices]:
    """The rows in compact groups, each in the order given, by halving across a wide direction."""
    if len(rows) <= CELL_ROWS:
        yield rows
        return
    few = X[rows[:64]] - X[rows[:64]].mean(axis=0)
    direction = np.sign(few @ (np.sign(few @ few[0]) @ few)) @ few
    order = np.argpartition(X[rows] @ direction, len(rows) // 2)
    for half in np.array_split(order, 2):
        yield from _cells(X, rows[np.sort(half)])
