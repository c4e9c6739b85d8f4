"""Grow one polyhedron round a seed: it holds no row of A, and as many of B as it can."""

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats
from polysep.training.separation.faces import CLEARANCE, bisector, position, widest_plane

FACES_TRIED = 6  # for turning onto a row of A, before that row gets a face of its own
MOST_TURNED = 4  # a row of B that lies beyond more faces than this is not worth trying for
REFUSALS = 100  # rows of B refused one after another, after which the polyhedron takes no more
SCANNED = 2048  # rows at a time, as the next misplaced one is seldom far


def enclose(seed: Floats, wanted: Floats, barred: Floats) -> Floats:
    """Faces with `seed` above them all, and each row of `barred` below one.

    Rows are met in order of their distance from the seed, and faces turn or are added to suit each.
    A barred row is then never in the hull of the rows taken in, so some plane always cuts it off.
    """
    points = np.concatenate([seed[None], barred, wanted])
    order = np.argsort(np.linalg.norm(position(points) - position(seed), axis=1), kind="stable")
    polyhedron = _Polyhedron(points[order], (order == 0) | (order > len(barred)))
    row = refusals = 0
    while row := polyhedron.next_misplaced(row, refusals < REFUSALS):
        if polyhedron.wanted[row]:
            refusals = 0 if polyhedron.take_in(row) else refusals + 1
        else:
            polyhedron.shut_out(row)
    return np.reshape(polyhedron.faces, (-1, len(seed)))


class _Polyhedron:
    """Faces, and their values at rows in the order of meeting. Row 0 is the seed.

    The barred rows met so far stay outside, and the wanted rows that are inside stay there.
    """

    def __init__(self, points: Floats, wanted: NDArray[np.bool_]) -> None:
        self.points, self.wanted = points, wanted
        self.faces: list[Floats] = []
        self.values: list[Floats] = []
        # For each row, how many faces it is clearly below, and how many it is not clearly above.
        self.cuts, self.misses = np.zeros((2, len(points)), np.int32)

    def next_misplaced(self, after: int, taking: bool) -> int:
        """The next row on the wrong side, or 0. Wanted rows count only while `taking` them."""
        for start in range(after + 1, len(self.points), SCANNED):
            rows = slice(start, start + SCANNED)
            within_reach = taking & (self.misses[rows] > 0) & (self.misses[rows] <= MOST_TURNED)
            misplaced = np.where(self.wanted[rows], within_reach, self.cuts[rows] == 0)
            if misplaced.any():
                return start + int(misplaced.argmax())
        return 0

    def shut_out(self, row: int) -> None:
        """Turn a near face onto a barred row, or else give the row a new one."""
        point, kept = self.points[row], self._kept(row)
        for face in np.argsort([values[row] for values in self.values])[:FACES_TRIED]:
            cut = np.vstack([point, self._left_to(face, row)])
            if (plane := widest_plane(kept, cut, point, self.faces[face])) is not None:
                self._remove(face)
                self._add(plane)
                return
        halfway = bisector(self.points[0], point)  # may lose a few wanted rows, but cannot fail
        plane = widest_plane(kept, point[None], point, halfway)
        self._add(halfway if plane is None else plane)

    def take_in(self, row: int) -> bool:
        """Turn each face that keeps a wanted row out, and say whether all of them could be."""
        point = self.points[row]
        kept = np.vstack([point, self._kept(row)])
        blocking = [face for face, values in enumerate(self.values) if values[row] <= CLEARANCE]
        for face in reversed(blocking):
            if len(cut := self._left_to(face, row)):
                if (plane := widest_plane(kept, cut, point, self.faces[face])) is None:
                    return False
                self._add(plane)
            self._remove(face)
        return True

    def _kept(self, met: int) -> Floats:
        return self.points[:met][self.wanted[:met] & (self.misses[:met] == 0)]

    def _left_to(self, face: int, met: int) -> Floats:
        """The barred rows met so far that no other face cuts off."""
        alone = (self.cuts[:met] == 1) & (self.values[face][:met] < -CLEARANCE)
        return self.points[:met][alone & ~self.wanted[:met]]

    def _add(self, plane: Floats) -> None:
        values = self.points @ plane
        self.faces.append(plane)
        self.values.append(values)
        self.cuts += values < -CLEARANCE
        self.misses += values <= CLEARANCE

    def _remove(self, face: int) -> None:
        self.faces.pop(face)
        values = self.values.pop(face)
        self.cuts -= values < -CLEARANCE
        self.misses -= values <= CLEARANCE
