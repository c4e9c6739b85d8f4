"""A number along its curves: the one statement of it, for constraints and counterfactuals alike.

Between two neighbouring stops every face is straight. So the number is a blend of two neighbours,
and each of its features is the same blend of that feature's values at the two.
"""

from dataclasses import dataclass

import numpy as np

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


def positions_of(encoding: Encoding, index: int) -> Indices:
    """Where a column's features are in the encoding."""
    return np.arange(*np.searchsorted(encoding.sources, [index, index + 1]))


def blend_at(stops: Floats, cell: float) -> Floats:
    """The share of each stop in a cell that lies among them: two neighbours have it all."""
    place = np.interp(cell, stops, np.arange(len(stops)))
    return np.maximum(1 - np.abs(np.arange(len(stops)) - place), 0)
