"""A number along its curves: the one statement of it, for constraints and counterfactuals alike.

Between two neighbouring stops every face is straight. So the number is a blend of two neighbours,
and each of its features is the same blend of that feature's values at the two. This is the convex
combination formulation, whose shares are a special ordered set of type 2.
"""

from dataclasses import dataclass

import numpy as np

from polysep.geometry.limits import MOST_STEPS
from polysep.geometry.program import Directions, Program
from polysep.model import Encoding, Numeric
from polysep.model.arrays import Floats, Indices


@dataclass(frozen=True)
class Segments:
    """The range of a curved column, cut at the knots within it."""

    stops: Floats  # (stops,) rising, in the column's own units
    positions: Indices  # (features,) of the column's features in the encoding
    features: Floats  # (stops, features)

    @classmethod
    def of(cls, encoding: Encoding, index: int, cells: list[float], integer: bool) -> "Segments":
        """From the least of `cells` to the greatest, with a stop at each of them too.

        An integer stops on both sides of a knot instead, since it never lies between them.
        """
        column = encoding.columns[index]
        assert isinstance(column, Numeric)
        knots = np.array(column.knots)
        if integer:
            knots = np.append(np.floor(knots), np.ceil(knots))
        stops = np.unique(np.append(cells, knots.clip(min(cells), max(cells))))
        positions = positions_of(encoding, index)
        raw = np.broadcast_to(stops[:, None], (len(stops), len(encoding.columns)))
        return cls(stops, positions, encoding.encode(raw, positions))

    def add_shares(
        self, program: Program, directions: Directions, name: str, origin: Floats | float = 0.0
    ) -> Indices:
        """A variable for each stop's share, which moves the features from `origin` to that stop's.

        The caller sees to it that only neighbours are blended.
        """
        shares = np.array([program.add(f"{name}_{stop}") for stop in range(len(self.stops))])
        program.require([(share, 1) for share in shares], 1, 1)
        directions.add(shares[:, None], self.positions, self.features - origin)
        return shares


def add_counters(program: Program, stops: Floats, shares: Indices, name: str) -> list[int]:
    """For a column that is rounded, an integer variable for the way along each short segment.

    There a curve may be so steep that rounding would change the class.
    """
    counters, lengths = [], np.diff(stops)
    for segment in np.flatnonzero(lengths <= MOST_STEPS):
        counters.append(program.add(f"{name}_{segment}", 0, lengths[segment], integer=True))
        beyond = [(share, lengths[segment]) for share in shares[segment + 1 :]]
        program.require([*beyond, (counters[-1], -1)], 0, 0)
    return counters


def rounding_shares(stops: Floats) -> Floats:
    """The share of each segment by which rounding can move a number: none if it is counted."""
    lengths = np.diff(stops)
    return np.where(lengths > MOST_STEPS, 0.5 / lengths, 0)


def positions_of(encoding: Encoding, index: int) -> Indices:
    """Where a column's features are in the encoding."""
    return np.arange(*np.searchsorted(encoding.sources, [index, index + 1]))


def blend_at(stops: Floats, cell: float) -> Floats:
    """The share of each stop in a cell that lies among them: two neighbours have it all."""
    place = np.interp(cell, stops, np.arange(len(stops)))
    return np.maximum(1 - np.abs(np.arange(len(stops)) - place), 0)
