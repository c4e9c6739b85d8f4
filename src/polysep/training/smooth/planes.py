"""Planes in training: how they start, and how they grow."""

import numpy as np

from polysep.model import Rule
from polysep.model.arrays import Floats, Indices
from polysep.model.surfaces import starts
from polysep.training.smooth import tuning
from polysep.training.smooth.architectures import Shape
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.learning_rate import dilution
from polysep.training.smooth.simd import aligned, padded, whole_lanes


def blank(rule: Rule, basis: Basis, constants: Floats) -> Planes:
    """One level face for each class that has a surface under the rule, scoring its constant."""
    owns = np.isin(np.arange(len(constants)), rule.owners(len(constants)))
    n_faces = int(owns.sum())
    weights = aligned(n_faces, whole_lanes(basis.width))
    table = aligned(len(basis.masses), whole_lanes(2 * n_faces))
    offsets = np.zeros(n_faces, np.float32)
    return raised(Planes(weights, offsets, table, np.arange(n_faces + 1), starts(owns)), constants)


def copied(planes: Planes) -> Planes:
    weights, offsets, table = padded(planes.weights), planes.offsets.copy(), padded(planes.table)
    return Planes(
        weights, offsets, table, planes.face_starts.copy(), planes.polyhedron_starts.copy()
    )


def grown(planes: Planes, shape: Shape, basis: Basis, rng: np.random.Generator) -> Planes:
    """Each surface enlarged to the shape, by copying its polyhedra and their faces in turn."""
    if shape.planes == 1:
        return planes
    counts = np.diff(planes.polyhedron_starts)
    parents = _in_turn(planes.polyhedron_starts[:-1][counts > 0], counts[counts > 0], shape[0])
    faces = _in_turn(planes.face_starts[parents], np.diff(planes.face_starts)[parents], shape[1])
    jitter = tuning.JITTER * dilution(basis.n_inputs)
    weights = padded(planes.weights[faces] * tuning.SHRINK)
    weights[:, : basis.width] += rng.normal(0, jitter, (len(faces), basis.width))
    own = planes.table[:, faces] * tuning.SHRINK + 2 * jitter * _tilts(basis, len(faces), rng)
    shared = planes.table[:, len(planes.offsets) :][:, : np.count_nonzero(counts)]
    return Planes(
        weights,
        planes.offsets[faces] * np.float32(tuning.SHRINK),
        padded(np.hstack([own, shared])),
        np.arange(0, len(faces) + 1, shape.faces),
        starts((counts > 0) * shape.polyhedra),
    )


def raised(planes: Planes, amounts: Floats) -> Planes:
    """The planes with an amount added to each class's score, or as much to the gap between two."""
    counts = np.diff(planes.face_starts[planes.polyhedron_starts])
    amounts = amounts - amounts[counts.argmin()]  # a class without faces stays at zero
    return planes._replace(offsets=planes.offsets + np.repeat(amounts, counts).astype(np.float32))


def _in_turn(firsts: Indices, counts: Indices, wanted: int) -> Indices:
    return (firsts[:, None] + np.arange(wanted) % counts[:, None]).ravel()


def _tilts(basis: Basis, n_faces: int, rng: np.random.Generator) -> Floats:
    """Random steps: a straight line in each curve's normal scores, and noise on common levels."""
    entries, sizes = basis.entries, np.diff(basis.entries.starts)
    lines = rng.normal(size=(len(sizes), n_faces)).repeat(sizes, axis=0)
    levels = rng.normal(size=lines.shape) * (basis.masses > 0.02)[:, None]
    return np.where(entries.links.repeat(sizes)[:, None], lines, levels) * entries.spans[:, None]
