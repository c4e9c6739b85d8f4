"""A node of the search for a counterfactual, and its linear program, which HiGHS solves."""

import time
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, milp

from polysep.geometry.class_region import ClassRegion
from polysep.geometry.moves import Mask, Moves
from polysep.model.arrays import Floats

GAP = 4e-4  # relative; the tree and HiGHS may each lose this much, which stays under 0.1%
# HiGHS's tolerances are absolute, 1e-7 and 1e-6, so planes are scaled to weights of this size.
LARGEST_WEIGHT = 100.0
STRAY = 1e-5  # ten times as far as HiGHS lets an integer be from an integer
_SOLVED, _OUT_OF_TIME, _INFEASIBLE = range(3)


@dataclass(frozen=True, eq=False)
class Node:
    bound: float
    polyhedron: int
    allowed: Mask  # the stops and levels that are left, with every other variable
    exits: tuple[tuple[int, int], ...] = ()  # (rival, its lowest face)
    n_switches: tuple[float, float] = (0, np.inf)  # the fewest and most categories to change
    integer: bool = False  # integers are enforced only once a relaxed point needs nothing else


class Relaxation:
    """The cheapest blend of moves that meets a node's choices by `margin`, a share of the largest
    weight. TimeoutError is raised once the deadline has passed."""

    def __init__(
        self, class_region: ClassRegion, moves: Moves, margin: float, deadline: float
    ) -> None:
        self.own, self.rivals, self.deadline = class_region.own, class_region.rivals, deadline
        largest = max(np.abs(side.planes[:, :-1]).max() for side in (self.own, self.rivals)) or 1.0
        self.scale, self.margin = LARGEST_WEIGHT / largest, margin * largest
        self.allowance = STRAY * largest * moves.longest_step
        self.costs, self.box = moves.costs, moves.program.bounds()
        self.integrality, self.limits = moves.program.integrality(), moves.program.constraint()
        self.fixed_rows = np.vstack([self.limits.A.toarray(), moves.switches])

    def nearest(self, node: Node) -> Floats | None:
        """The node's optimum, if it has one."""
        if not node.integer:
            return self._solve(node, self.margin, self.box)
        point = self._solve(node, self.margin + self.allowance, self.box, integer=True)
        if point is None:
            return None
        # With the integers pinned, the other variables need no allowance for them.
        ends = (
            np.where(self.integrality, point.round(), end) for end in (self.box.lb, self.box.ub)
        )
        polished = self._solve(node, self.margin, Bounds(*ends))
        return point if polished is None else polished

    def conditions(self, node: Node) -> tuple[Floats, Floats]:
        """Planes, the own polyhedron's first, and how many levels to add to keep each under 0."""
        inside = self.own.planes[self.own.faces(node.polyhedron)]
        planes, levels = [-inside], [np.ones(len(inside))]
        for rival, face in node.exits:
            faces = self.rivals.planes[self.rivals.faces(rival)]
            # The exit is under the level, and under its siblings so that no two nodes overlap.
            planes.append(faces[face] - faces)
            planes[-1][face] = faces[face]
            levels.append(-1.0 * (np.arange(len(faces)) == face))
        return np.concatenate(planes), np.concatenate(levels)

    def _solve(
        self, node: Node, margin: float, box: Bounds, integer: bool = False
    ) -> Floats | None:
        """The program has the allowed variables, and last the level."""
        kept = np.flatnonzero(node.allowed & ((box.lb < 0) | (box.ub > 0)))
        planes, levels = self.conditions(node)
        matrix = np.zeros((len(planes) + len(self.fixed_rows), len(kept) + 1))
        matrix[: len(planes)] = np.column_stack([planes[:, kept] * self.scale, levels])
        matrix[len(planes) :, :-1] = self.fixed_rows[:, kept]
        sides = -(planes[:, -1] + margin * (levels > 0)) * self.scale
        low = np.concatenate([np.full(len(planes), -np.inf), self.limits.lb, node.n_switches[:1]])
        high = np.concatenate([sides, self.limits.ub, node.n_switches[1:]])
        result = milp(
            np.append(self.costs[kept], 0),
            constraints=(matrix, low, high),
            bounds=Bounds(np.append(box.lb[kept], -np.inf), np.append(box.ub[kept], np.inf)),
            integrality=np.append(self.integrality[kept], 0) if integer else None,
            options={"presolve": False, "mip_rel_gap": GAP, "time_limit": self._time_left()},
        )
        if result.status == _OUT_OF_TIME:
            raise TimeoutError
        if result.status == _INFEASIBLE:
            return None
        if result.status != _SOLVED:
            raise ValueError(f"HiGHS failed on this row ({result.message}): narrow the bounds.")
        point = np.zeros(len(self.costs))
        point[kept] = result.x[:-1]
        return point

    def _time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left
