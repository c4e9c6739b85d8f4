"""Proposition 3, made constructive: Algorithm 1 parts most rows, and geometry parts the rest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from polysep.model import Sign, Surfaces
from polysep.model.kernels import Floats
from polysep.training.incremental import Limits, Sets, heights, stages, tempered, with_ones
from polysep.training.separation.covering import cover
from polysep.training.separation.faces import CLEARANCE, bisector, widest_plane

CLOSEST = 10 * CLEARANCE  # a plane fits between rows this far apart, with room for rounding
ROUGH_PLANES = 49  # the paper's largest surface
MENDING_BUDGET = 1500  # Starts are mended, likeliest first, until this many wrong rows have been.


class Start(NamedTuple):
    planes: Floats
    inside: int  # the set that the polyhedra hold: 0 for A, 1 for B
    wrong: int

    @property
    def forecast(self) -> float:
        """The planes that it may end with, if each new one puts a row per term right."""
        return self.planes[..., 0].size + self.wrong / self.planes.shape[2]


def too_close(A: Floats, B: Floats) -> tuple[int, int] | None:
    """A row of A and one of B that float64 cannot safely part, if there is such a pair."""
    distances, nearest = KDTree(B).query(A)
    rows = np.flatnonzero(distances < CLOSEST * np.linalg.norm(with_ones(A), axis=1))
    return (int(rows[0]), int(nearest[rows[0]])) if len(rows) else None


def separator(A: Floats, B: Floats) -> tuple[Surfaces, Sign]:
    """The surface with the fewest planes that was found, and which set it encloses."""
    points, labels = with_ones(np.concatenate([A, B])), np.repeat([0, 1], [len(A), len(B)])
    units = points / np.linalg.norm(points, axis=1, keepdims=True)
    a, b = units[: len(A)], units[len(A) :]
    if (plane := widest_plane(b, a, a[0], bisector(b[0], a[0]))) is not None:
        return Surfaces.of([[plane]]), Sign(1)
    found, mended = [], 0
    for start in sorted(_starts(points, labels), key=lambda start: start.forecast):
        inside = labels == start.inside
        polyhedra = cover(_with_unit_normals(start.planes), units[inside], units[~inside])
        found.append((Surfaces.of([polyhedra]), Sign(start.inside)))
        if (mended := mended + start.wrong) > MENDING_BUDGET:
            break
    return min(found, key=lambda answer: len(answer[0].offsets))


def _starts(points: Floats, labels: NDArray[np.intp]) -> Iterator[Start]:
    """Each stage of Algorithm 1, with either set inside."""
    rng, weights = np.random.default_rng(0), tempered(points, np.ones(len(points)))
    for inside in (1, 0):
        sets = Sets(points, labels == inside, weights)
        for planes in stages(sets, Limits(ROUGH_PLANES), rng):
            wrong = np.count_nonzero(sets.signs * heights(planes, points) <= 0)
            yield Start(planes, inside, int(wrong))


def _with_unit_normals(planes: Floats) -> Floats:
    lengths = np.linalg.norm(planes[..., :-1], axis=2, keepdims=True)
    return planes / np.maximum(lengths, CLEARANCE)
