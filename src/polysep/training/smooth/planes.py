"""Planes in training: how they start, grow, score rows and become a model's surfaces."""

from typing import NamedTuple

import numpy as np

from polysep.model import Rule, Surfaces
from polysep.model.arrays import Floats, Indices
from polysep.model.surfaces import starts
from polysep.training.smooth import kernels
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.simd import LANES, aligned

# A copy of a face would tie with it for ever, so each is jittered. All are shrunk, which softens
# the maxima and minima enough for the faces to find new rows.
SHRINK, JITTER = 0.6, 0.1


class Shape(NamedTuple):
    polyhedra: int
    faces: int  # of each polyhedron

    @property
    def planes(self) -> int:
        return self.polyhedra * self.faces

    def within(self, cap: float) -> "Shape":
        """This shape, or if it has too many planes the one that makes most of the cap."""
        if self.planes <= cap:
            return self
        if self.polyhedra == 1:
            return Shape(1, int(cap))
        options = (Shape(int(cap) // faces, faces) for faces in (self.faces, 2, 3, 1))
        return max(
            options, key=lambda shape: shape.planes - (shape.faces == 1 < min(self.faces, cap))
        )


class Step(NamedTuple):
    """Grow to a shape, then train."""

    shape: Shape
    effort: float
    boost: float = 1.0  # the factor on the recipe's noise
    depth: int = 0  # steps taken since scouting
    pace: float = 1.0  # the factor on the rate


def padded(matrix: Floats) -> Floats:
    """A float32 copy whose rows are filled with zeros to a whole number of lanes."""
    out = aligned(len(matrix), -(-matrix.shape[1] // LANES) * LANES)
    out[:, : matrix.shape[1]] = matrix
    return out


def blank(n_classes: int, rule: Rule, width: int) -> Planes:
    """One zero hyperplane for each class that has a surface under the rule."""
    owns = np.isin(np.arange(n_classes), rule.owners(n_classes))
    weights = padded(np.zeros((owns.sum(), width)))
    return Planes(weights, weights[:, 0].copy(), np.arange(owns.sum() + 1), starts(owns))


def grown(planes: Planes, shape: Shape, width: int, rng: np.random.Generator) -> Planes:
    """Each surface enlarged to the shape, by copying its polyhedra and their faces in turn."""
    counts = np.diff(planes.polyhedron_starts)
    parents = _in_turn(planes.polyhedron_starts[:-1][counts > 0], counts[counts > 0], shape[0])
    faces = _in_turn(planes.face_starts[parents], np.diff(planes.face_starts)[parents], shape[1])
    weights, offsets = planes.weights[faces] * SHRINK, planes.offsets[faces] * SHRINK
    if shape.planes > 1:
        weights[:, :width] += rng.normal(0, JITTER * dilution(width), (len(faces), width))
    face_starts = np.arange(0, len(faces) + 1, shape.faces)
    return Planes(weights, offsets, face_starts, starts((counts > 0) * shape.polyhedra))


def _in_turn(firsts: Indices, counts: Indices, wanted: int) -> Indices:
    return (firsts[:, None] + np.arange(wanted) % counts[:, None]).ravel()


def dilution(width: int) -> float:
    """The factor on a change to every weight that keeps its effect on a wide row in bounds."""
    return float(min(1, np.sqrt(16 / width)))


def scores(planes: Planes, X: Floats, width: int, picked: Indices | None = None) -> Floats:
    """The class scores of padded rows, or of those picked, (rows, classes)."""
    picked = np.arange(len(X)) if picked is None else picked
    out = np.empty((len(picked), len(planes.polyhedron_starts) - 1), np.float32)
    kernels.score(planes, X, width, picked, out)
    return out


def raised(planes: Planes, lifts: Floats) -> Planes:
    """The planes with a lift added to each class's score, or as much to the gap between two."""
    counts = np.diff(planes.face_starts[planes.polyhedron_starts])
    lifts = lifts - lifts[counts.argmin()]  # a class without faces stays at zero
    return planes._replace(offsets=planes.offsets + np.repeat(lifts, counts).astype(np.float32))


def as_surfaces(planes: Planes, centre: Floats) -> Surfaces:
    """Surfaces of the encoded rows, from planes of those rows less `centre`."""
    weights = planes.weights[:, : len(centre)].astype(np.float64)
    offsets = planes.offsets - weights @ centre
    return Surfaces(weights, offsets, planes.face_starts, np.unique(planes.polyhedron_starts))
