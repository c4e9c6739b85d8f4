"""Curves and large categories as tables, so that a cell costs the same however many entries.

Of such a column's features, a cell needs only one: its level, or the segment that it lies in. Every
other level is zero, and every other segment is at one of its ends, which a table can add up ahead.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polysep.model import Surfaces
from polysep.model.arrays import Floats, Indices
from polysep.model.encoding import Feature
from polysep.model.kernels import LEVEL, NUMBER

FEW_LEVELS = 32  # up to this, a feature per level is about as fast as a table, and is less code
MANY_LEVELS = 256  # past this, a feature per level fills SQL's columns and C's stack
DENSE = 0.8  # of weights nonzero; between the two, a table of more zeros would enlarge the export


class Lookup(NamedTuple):
    """One column's part of some sums: `points[entry]`, plus `slopes[entry]` times a feature.

    Entry 0 is for a missing value or an unlisted category, and adds nothing. Entry i + 1 is for
    `features[i]`. A category has no slopes.
    """

    features: tuple[Feature, ...]
    points: Floats  # (entries, sums)
    slopes: Floats  # (entries, sums), or (0, sums)

    @property
    def column(self) -> int:
        return self.features[0].column

    @property
    def is_curve(self) -> bool:
        return self.features[0].is_segment

    @property
    def bounds(self) -> Floats:
        """A curved cell's entry is the number of these that it reaches."""
        return np.array([-np.inf, *(feature.low for feature in self.features[1:])])

    @property
    def segments(self) -> Floats:
        """The centre, scale, low and high of each entry's feature: (4, entries)."""
        nothing = Feature(self.column, NUMBER, low=0.0, high=0.0)
        return np.array([(f.centre, f.scale, f.low, f.high) for f in (nothing, *self.features)]).T


class Sums(NamedTuple):
    """What some columns add to the faces. Faces with the same weights on them share a sum."""

    lookups: tuple[Lookup, ...]
    of_face: Indices  # (faces,) the sum that each face adds

    @property
    def size(self) -> int:
        return int(self.of_face.max()) + 1


def looked_up(features: Sequence[Feature], surfaces: Surfaces, used: Indices) -> list[list[int]]:
    """For each column that becomes a table, the positions of its segments or levels in use."""
    runs: dict[int, list[int]] = {}
    for at in used.tolist():
        if features[at].is_segment or features[at].kind == LEVEL:
            runs.setdefault(features[at].column, []).append(at)
    factors = set(surfaces.products.ravel().tolist())

    def pays(run: list[int]) -> bool:
        if features[run[0]].is_segment:
            return True
        if len(run) <= FEW_LEVELS or not factors.isdisjoint(run):
            return False
        return len(run) > MANY_LEVELS or bool((surfaces.weights[:, run] != 0).mean() >= DENSE)

    return list(filter(pays, runs.values()))


def tabulated(
    features: Sequence[Feature], surfaces: Surfaces, runs: list[list[int]]
) -> tuple[Sums, ...]:
    """The sums of the columns that all faces of a surface weigh alike, and those of the others."""
    first_faces = surfaces.face_starts[surfaces.polyhedron_starts]
    leaders = np.repeat(first_faces[:-1], np.diff(first_faces))
    groups: dict[bool, list[list[int]]] = {}
    for run in runs:
        weights = surfaces.weights[:, run]
        groups.setdefault(np.array_equal(weights, weights[leaders]), []).append(run)
    found = []
    for group in groups.values():
        faces, of_face = distinct(surfaces.weights[:, np.concatenate(group)])
        lookups = (
            _lookup(tuple(features[at] for at in run), surfaces.weights[:, run][faces].T)
            for run in group
        )
        found.append(Sums(tuple(lookups), of_face))
    return tuple(found)


def distinct(rows: Floats) -> tuple[Indices, Indices]:
    """The first of each set of equal rows, and each row's place among those."""
    firsts: dict[bytes, int] = {}
    twins = [firsts.setdefault((row + 0.0).tobytes(), at) for at, row in enumerate(rows)]
    return np.unique(twins, return_inverse=True)


def _lookup(features: tuple[Feature, ...], weights: Floats) -> Lookup:
    """`weights` is (features, sums)."""
    by_entry = np.vstack([np.zeros(weights.shape[1]), weights])
    if not features[0].is_segment:
        return Lookup(features, by_entry, by_entry[:0])
    # The segments before a cell's own are at their high end, and those after it at their low end.
    at_high = weights * [[(f.high - f.centre) / f.scale] for f in features]
    at_low = weights * [[(f.low - f.centre) / f.scale] for f in features]
    points = np.zeros_like(by_entry)
    points[2:] += at_high[:-1].cumsum(axis=0)
    points[1:-1] += at_low[:0:-1].cumsum(axis=0)[::-1]
    return Lookup(features, points, by_entry)
