"""What it takes for a row to get a class: the one statement that all of the geometry rests on.

A row gets the class if there is a level such that

- in some polyhedron of that class, every face is above the level, and
- in every polyhedron of the other classes, some face is at or below it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.model import Model, Sign, Vote, cells
from polysep.model.arrays import Floats, Indices
from polysep.model.surfaces import starts
from polysep.model.wording import abridged

SPARSE = 16  # if under one variable in this many is in use, it pays to read only their weights


@dataclass(frozen=True)
class Polyhedra:
    """Some polyhedra, as functions: the score of one is the value of its lowest face."""

    planes: Floats  # (faces, variables + 1), offsets last
    starts: Indices

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Polyhedra":
        sizes = np.diff(self.starts)
        return Polyhedra(self.planes[chosen.repeat(sizes)], starts(sizes[chosen]))

    def faces(self, polyhedron: int) -> slice:
        return slice(*self.starts[polyhedron : polyhedron + 2].tolist())

    def values(self, points: Floats) -> Floats:
        """Each face at a point, or at several: (faces,) or (faces, points)."""
        used: Any = slice(-1)
        if points.ndim == 1 and np.count_nonzero(points) * SPARSE < len(points):
            used = np.flatnonzero(points)
            points = points[used]
        return (points @ self.planes[:, used].T + self.planes[:, -1]).T

    def least(self, per_face: Floats) -> Floats:
        """Each polyhedron's minimum of one number per face."""
        return np.minimum.reduceat(per_face, self.starts[:-1])

    def along(self, origin: Floats, directions: Any) -> "Polyhedra":
        """The same polyhedra as functions of v, at the point origin + v @ directions (a matrix)."""
        slopes = self.planes[:, :-1] @ directions.T
        return Polyhedra(np.column_stack([slopes, self.values(origin)]), self.starts)


@dataclass(frozen=True)
class ClassRegion:
    """One class's polyhedra, and those of all the others."""

    own: Polyhedra
    rivals: Polyhedra

    @classmethod
    def of(cls, model: Model, target: int) -> "ClassRegion":
        """Over the encoded features, for the class at this position in `model.classes`."""
        polyhedra, owners = owned_polyhedra(model)
        return cls(polyhedra[owners == target], polyhedra[owners != target])

    def along(self, origin: Floats, directions: Any) -> "ClassRegion":
        return ClassRegion(
            self.own.along(origin, directions), self.rivals.along(origin, directions)
        )


def is_polyhedral(model: Model) -> bool:
    """Whether each class's score is a max-min of planes. A vote of two classes is a sign."""
    votes = isinstance(model.rule, Vote) and len(model.classes) > 2
    return not (votes or len(model.surfaces.products))


def owned_polyhedra(model: Model) -> tuple[Polyhedra, Indices]:
    """The polyhedra in the order of the classes, and each one's class."""
    if not is_polyhedral(model):
        kind = "curved surfaces" if len(model.surfaces.products) else "a vote among pairs"
        raise ValueError(
            f"This needs flat faces and one score per class, and the model has {kind}: fit a "
            'MaxMinClassifier, or a LinearClassifier with multiclass="ovr".'
        )
    surfaces, sizes = model.surfaces, np.diff(model.surfaces.face_starts)
    planes = np.column_stack([surfaces.weights, surfaces.offsets])
    owners = np.repeat(model.rule.owners(len(model.classes)), np.diff(surfaces.polyhedron_starts))
    if isinstance(model.rule, Sign | Vote):  # the class without a surface scores zero
        other = 1 - owners[0]  # and comes first or last
        planes = np.insert(planes, other * len(planes), 0, axis=0)
        sizes, owners = np.insert([sizes, owners], other * len(sizes), [1, other], axis=1)
    return Polyhedra(planes, starts(sizes)), owners


def class_index(model: Model, label: Any) -> int:
    """The position of a class, given as itself or as its spelling."""
    labels = model.classes.tolist()
    for index, known in enumerate(labels):
        if known == label or cells.as_text(label) in (str(known), cells.as_text(known)):
            return index
    shown = ", ".join(abridged(map(repr, labels), 20))
    raise ValueError(f"The model has no class {label!r}: choose one of {shown}.")
