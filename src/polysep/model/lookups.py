"""Curves and categories as tables to look up, so that a cell costs the same however many there are.

Each such column has a run of entries. A curve has one per knot; a category has one for an unlisted
value and then one per level. The last entry of either is for a missing value. Every entry but a
run's first has one of the column's features, in order, so a face's weights are the steps from which
its table is built.
"""

from typing import NamedTuple

import numpy as np
from numba import types

from polysep.model.arrays import Floats, Indices, given
from polysep.model.lanes import Lanes, fma, kernel, load, splat, step


class Lookups(NamedTuple):
    """Some columns' runs of entries. `Encoding.lookups` makes them."""

    columns: Indices  # (runs,) the raw column of each
    starts: Indices  # (runs + 1,) the first entry of each, and the end of the last
    knots: Floats  # (entries,) NaN for any entry that is no knot
    features: Indices  # (entries,) -1 for a run's first, and for a missing value without a flag
    origins: Floats  # (runs,) the raw cell at which all of a column's features are zero

    def runs(self) -> list[slice]:
        """The entries of each column, less the one for a missing value."""
        return list(map(slice, self.starts[:-1].tolist(), (self.starts[1:] - 1).tolist()))

    def positions(self, raw: Floats) -> Floats:
        return positions(raw, self.columns, self.starts, self.knots)

    def steps(self, weights: Floats) -> Floats:
        """From weights, (faces, features), the weight of each entry's feature: (entries, faces)."""
        return np.where(self.features[:, None] >= 0, weights.T[self.features], 0.0)

    def points(self, steps: Floats) -> Floats:
        """What a cell at each entry adds to each face's score, (entries, faces)."""
        points = steps.copy()
        for run, origin in zip(self.runs(), self.origins, strict=True):
            if not np.isnan(knots := self.knots[run])[0]:
                at_origin = share_below(knots, origin) @ steps[run][1:]
                points[run] = steps[run].cumsum(axis=0) - at_origin
        return points


def share_below(knots: Floats, cell: float | Floats) -> Floats:
    """How much of each segment between two knots lies below a cell, or each of a column."""
    return (np.clip(cell, knots[:-1], knots[1:]) - knots[:-1]) / np.diff(knots)


def positions(raw: Floats, columns: Indices, starts: Indices, knots: Floats) -> Floats:
    """Each cell's place in its run, in float32: 2.5 is half way from entry 2 to entry 3."""
    found = np.empty((len(raw), len(columns)), np.float32)
    _locate_rows(raw, columns, starts, knots, found)
    return found


@step
def locate(knots: Floats, first: int, missing: int, cell: float) -> tuple[int, float]:
    """A cell's entry in the run from `first` to `missing`, and how far it is towards the next."""
    if cell != cell:
        return missing, 0.0
    if knots[first] != knots[first]:
        return min(first + 1 + int(max(cell, -1.0)), missing), 0.0
    entry, n_segments = first, missing - first - 1
    while n_segments > 1:
        half = n_segments >> 1
        entry += half * (knots[np.uintp(entry + half)] <= cell)
        n_segments -= half
    low, high = knots[np.uintp(entry)], knots[np.uintp(entry + 1)]
    return entry, (min(max(cell, low), high) - low) / (high - low)


@step
def row_points(points: Floats, face: int, entries: Indices, fractions: Floats, row: int) -> Lanes:
    """A row's points for one lane of faces, from `face` on. `points` ends with a spare entry."""
    width = points.shape[1]
    total = between = splat(points.dtype.type(0))
    for run in range(entries.shape[1]):
        at = entries[np.uintp(row), run] * width + face
        here = load(points, at)
        total = total + here
        between = fma(load(points, at + width) - here, fractions[np.uintp(row), run], between)
    return total + between


_ROWS = 64  # that are located together, a column at a time, so that their searches overlap


@kernel(
    (
        given(types.float64, 2, "A"),
        given(types.intp, 1),
        given(types.intp, 1),
        given(types.float64, 1),
        types.float32[:, ::1],
    )
)
def _locate_rows(
    raw: Floats, columns: Indices, starts: Indices, knots: Floats, out: Floats
) -> None:
    for first in range(0, len(raw), _ROWS):
        for run in range(len(columns)):
            for row in range(first, min(first + _ROWS, len(raw))):
                cell = raw[np.uintp(row), np.uintp(columns[run])]
                entry, fraction = locate(knots, starts[run], starts[run + 1] - 1, cell)
                out[np.uintp(row), run] = entry - starts[run] + fraction
