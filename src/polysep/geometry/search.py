"""Branch and bound over the choices of a class region, with HiGHS solving each node.

A node has chosen one polyhedron to be inside, and for some rivals the face to leave them by. These
are the binaries of `formulation`. Branching on them directly needs no big-M, and a rival enters a
node only once the node's nearest point lies inside it, which most rivals never do.
"""

import heapq
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, milp

from polysep.geometry.class_region import ClassRegion
from polysep.geometry.moves import Moves
from polysep.model.arrays import Floats, Indices

GAP = 4e-4  # relative; the tree and HiGHS may each lose this much, which stays under 0.1%
# HiGHS's tolerances are absolute, 1e-7 and 1e-6, so planes are scaled to weights of this size.
LARGEST_WEIGHT = 100.0
ROUND_OFF = 1e-9
STRAY = 1e-5  # ten times as far as HiGHS lets an integer be from an integer
_SOLVED, _OUT_OF_TIME, _INFEASIBLE = range(3)


class Outcome(NamedTuple):
    point: Floats | None
    lower_bound: float  # on the cost of any point
    finished: bool


@dataclass(frozen=True)
class Node:
    bound: float
    polyhedron: int
    exits: tuple[tuple[int, int], ...] = ()  # (rival, its lowest face)
    integer: bool = False  # integers are enforced only once a relaxed point needs nothing else


class Search:
    """The cheapest moves that enter a class region by `margin`, a share of the largest weight."""

    def __init__(
        self, class_region: ClassRegion, moves: Moves, margin: float, deadline: float
    ) -> None:
        self.own, self.rivals, self.deadline = class_region.own, class_region.rivals, deadline
        largest = max(np.abs(side.planes[:, :-1]).max() for side in (self.own, self.rivals)) or 1.0
        self.scale, self.margin = LARGEST_WEIGHT / largest, margin * largest
        self.costs, self.box = moves.costs, moves.program.bounds()
        self.integrality, self.limits = moves.program.integrality(), moves.program.constraint()
        self.fixed_rows = np.pad(self.limits.A.toarray(), ((0, 0), (0, 1)))
        self.allowance = STRAY * largest * moves.longest_step
        self.best: Floats | None = None
        self.best_cost = np.inf
        self._exit_costs: dict[tuple[int, int], Floats] = {}

    def run(self) -> Outcome:
        """Best first, except that it dives until it holds a point, for a time limit to return."""
        order = itertools.count()
        heap = [(node.bound, next(order), node) for node in self._roots()]
        heapq.heapify(heap)
        diving: Node | None = None
        while diving or (heap and heap[0][0] < self.best_cost * (1 - GAP)):
            node = diving or heapq.heappop(heap)[2]
            try:
                children = [c for c in self._expand(node) if c.bound < self.best_cost]
            except TimeoutError:
                return Outcome(self.best, min([node.bound, *(e[0] for e in heap[:1])]), False)
            diving = children.pop(0) if children and self.best is None else None
            for child in children:
                heapq.heappush(heap, (child.bound, next(order), child))
        return Outcome(self.best, self.best_cost * (1 - 2 * GAP), True)

    def _roots(self) -> Iterator[Node]:
        """Each polyhedron is at least as far as its hardest exit from the highest rival."""
        rival = int(self.rivals.least(self.rivals.planes[:, -1]).argmax())
        for polyhedron in range(len(self.own)):
            yield Node(self._cost_of_exits(polyhedron, rival).min(), polyhedron)

    def _expand(self, node: Node) -> list[Node]:
        """The node's children, the most promising first; none if it is settled."""
        point = self._nearest(node)
        if point is None or (cost := self.costs @ point) >= self.best_cost:
            return []
        level = self.own.values(point)[self.own.faces(node.polyhedron)].min() - self.margin / 2
        values = self.rivals.values(point)
        scores = self.rivals.least(values)
        scores[[rival for rival, _ in node.exits]] = -np.inf
        if scores[rival := int(scores.argmax())] > level:
            bounds = np.maximum(cost, self._cost_of_exits(node.polyhedron, rival))
            faces = np.lexsort((values[self.rivals.faces(rival)], bounds)).tolist()
            exits = ((face, (*node.exits, (rival, face))) for face in faces)
            return [Node(bounds[face], node.polyhedron, chosen) for face, chosen in exits]
        if (
            not node.integer
            and (np.abs(point - point.round()) * self.integrality > ROUND_OFF).any()
        ):
            return [Node(cost, node.polyhedron, node.exits, integer=True)]
        self.best, self.best_cost = point, cost
        return []

    def _nearest(self, node: Node) -> Floats | None:
        """The node's optimum."""
        if not node.integer:
            return self._solve(node, self.margin, self.box)
        point = self._solve(node, self.margin + self.allowance, self.box, self.integrality)
        if point is None:
            return None
        # With the integers pinned, the other variables need no allowance for them.
        ends = (
            np.where(self.integrality, point.round(), end) for end in (self.box.lb, self.box.ub)
        )
        polished = self._solve(node, self.margin, Bounds(*ends))
        return point if polished is None else polished

    def _rows(self, node: Node, margin: float) -> tuple[Floats, Floats, Floats]:
        """A node's matrix, with its lower and upper sides. The last variable is the level."""
        inside = self.own.planes[self.own.faces(node.polyhedron)]
        planes, levels = [-inside], [np.ones(len(inside))]
        for rival, face in node.exits:
            faces = self.rivals.planes[self.rivals.faces(rival)]
            # The exit is under the level, and under its siblings so that no two nodes overlap.
            planes.append(faces[face] - faces)
            planes[-1][face] = faces[face]
            levels.append(-1.0 * (np.arange(len(faces)) == face))
        rows = np.concatenate(planes)
        rows[: len(inside), -1] += margin
        rows *= self.scale
        high, rows[:, -1] = -rows[:, -1], np.concatenate(levels)
        low = np.append(np.full(len(rows), -np.inf), self.limits.lb)
        return np.concatenate([rows, self.fixed_rows]), low, np.append(high, self.limits.ub)

    def _solve(
        self, node: Node, margin: float, box: Bounds, integrality: Indices | None = None
    ) -> Floats | None:
        result = milp(
            np.append(self.costs, 0),
            constraints=self._rows(node, margin),
            bounds=Bounds(np.append(box.lb, -np.inf), np.append(box.ub, np.inf)),
            integrality=None if integrality is None else np.append(integrality, 0),
            options={"presolve": False, "mip_rel_gap": GAP, "time_limit": self._time_left()},
        )
        if result.status == _OUT_OF_TIME:
            raise TimeoutError
        if result.status not in (_SOLVED, _INFEASIBLE):
            raise ValueError(f"HiGHS failed on this row ({result.message}): narrow the bounds.")
        return result.x[:-1] if result.status == _SOLVED else None

    def _time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def _cost_of_exits(self, polyhedron: int, rival: int) -> Floats:
        """For each face of a rival, a lower bound on the cost of getting a polyhedron above it."""
        if (key := (polyhedron, rival)) not in self._exit_costs:
            leads = (
                self.own.planes[None, self.own.faces(polyhedron)]
                - self.rivals.planes[self.rivals.faces(rival), None]
            )
            self._exit_costs[key] = self._cost_to_raise(leads).max(axis=1)
        return self._exit_costs[key]

    def _cost_to_raise(self, planes: Floats) -> Floats:
        """The least cost of raising each plane to the margin, by the steepest moves first."""
        rates = np.maximum(planes[..., :-1], 0) / np.where(self.costs > 0, self.costs, 1)
        order = np.argsort(-rates, axis=-1)
        rates = np.take_along_axis(rates, order, axis=-1)
        room = (np.where(self.costs > 0, self.box.ub, 0) * self.costs)[order]
        gains = rates * np.minimum(room, 1e100)
        needed = self.margin / 2 - planes[..., -1:]
        before = np.cumsum(np.insert(gains[..., :-1], 0, 0, axis=-1), axis=-1)
        spent = np.clip(needed - before, 0, gains) / np.where(rates > 0, rates, 1)
        return np.where(gains.sum(axis=-1) >= needed[..., 0], spent.sum(axis=-1), np.inf)
