"""Make rough polyhedra an exact cover of B that holds no row of A, and drop what is not needed."""

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats
from polysep.training.separation.enclosure import enclose
from polysep.training.separation.faces import CLEARANCE


def cover(rough: Floats, wanted: Floats, barred: Floats) -> list[Floats]:
    """Mend each rough polyhedron, then give new ones to the wanted rows that are left."""
    polyhedra, left = [], wanted
    for faces in rough:
        held = left[_inside(faces, left)]
        if len(held):
            seed = held[(faces @ held.T).min(axis=0).argmax()]
            intruders = barred[~_below(faces, barred).any(axis=0)]
            mended = np.concatenate([faces, enclose(seed, held, intruders)])
            polyhedra.append(_without_idle_faces(mended, barred))
            left = left[~_inside(polyhedra[-1], left)]
    while len(left):
        polyhedra.append(_without_idle_faces(enclose(left[0], left[1:], barred), barred))
        left = left[1:][~_inside(polyhedra[-1], left[1:])]
    holds = np.array([_inside(faces, wanted) for faces in polyhedra])
    return [polyhedra[index] for index in _needed(holds)]


def _without_idle_faces(faces: Floats, barred: Floats) -> Floats:
    """The faces that are needed to keep the barred rows out."""
    return faces[_needed(_below(faces, barred))]


def _needed(serves: NDArray[np.bool_]) -> list[int]:
    """Of (servers, rows), those that stay when the dispensable ones go, the least busy first."""
    servers, needed = serves.sum(axis=0), []
    for index in np.argsort(serves.sum(axis=1), kind="stable").tolist():
        if (servers[serves[index]] == 1).any():
            needed.append(index)
        else:
            servers -= serves[index]
    return sorted(needed)


def _inside(faces: Floats, points: Floats) -> NDArray[np.bool_]:
    return np.asarray((faces @ points.T > CLEARANCE).all(axis=0))


def _below(faces: Floats, points: Floats) -> NDArray[np.bool_]:
    return faces @ points.T < -CLEARANCE
