"""Branch and bound over the choices of a class region, with HiGHS solving each node.

A node has chosen one polyhedron to be inside, for some rivals the face to leave them by, and for
some columns the stretch of a curve or a set of levels. These are the binaries of `formulation`.
Branching on them directly needs no big-M, and a choice is made only once a node's nearest point
violates it: most rivals are never entered, and most curves are followed without being told.
"""

import heapq
import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polysep.geometry.branching import ROUND_OFF, Branching
from polysep.geometry.class_region import ClassRegion
from polysep.geometry.moves import Moves
from polysep.geometry.relaxation import GAP, Node, Relaxation
from polysep.model.arrays import Floats


class Outcome(NamedTuple):
    point: Floats | None
    lower_bound: float  # on the cost of any point
    finished: bool


class Search:
    """The cheapest moves that enter a class region by `margin`, a share of the largest weight."""

    def __init__(
        self, class_region: ClassRegion, moves: Moves, margin: float, deadline: float
    ) -> None:
        self.own, self.rivals, self.moves = class_region.own, class_region.rivals, moves
        self.relaxation = Relaxation(class_region, moves, margin, deadline)
        self.branching = Branching(moves, self.relaxation)
        self.entry_costs = moves.entry_costs()
        self.best: Floats | None = None
        self.best_cost = np.inf

    @property
    def cutoff(self) -> float:
        """The cost that a node must be able to beat."""
        return self.best_cost * (1 - GAP)

    def run(self) -> Outcome:
        """Best first, except that it dives until it holds a point, for a time limit to return."""
        order = itertools.count()
        heap = [(node.bound, next(order), node) for node in self.branching.roots()]
        heapq.heapify(heap)
        diving: Node | None = None
        while diving or (heap and heap[0][0] < self.cutoff):
            node = diving or heapq.heappop(heap)[2]
            try:
                children = [c for c in self._expand(node) if c.bound < self.cutoff]
            except TimeoutError:
                least = min([node.bound, *(entry[0] for entry in heap[:1])])
                return Outcome(self.best, least, False)
            diving = children.pop(0) if children and self.best is None else None
            for child in children:
                heapq.heappush(heap, (child.bound, next(order), child))
        return Outcome(self.best, self.best_cost * (1 - 2 * GAP), True)

    def _expand(self, node: Node) -> list[Node]:
        """The node's children, the most promising first; none if it is settled."""
        # The best row so far limits each column's reach.
        node = replace(node, allowed=node.allowed & (self.entry_costs < self.cutoff))
        point = self.relaxation.nearest(node)
        if point is None or (cost := self.moves.costs @ point) >= self.cutoff:
            return []
        counts = point[self.moves.counters]
        whole = node.integer or (np.abs(counts - counts.round()) <= ROUND_OFF).all()
        node = replace(node, bound=max(node.bound, cost), integer=False)
        settled = self.moves.settled(point)
        if whole and self._lead(settled) >= self.branching.least_lead:
            self._keep(settled)
        if node.bound >= self.cutoff:
            return []
        if children := self.branching.children(node, point, settled):
            return children
        if not whole:
            return [replace(node, integer=True)]
        self._keep(settled)
        return []

    def _lead(self, point: Floats) -> float:
        own, rivals = (side.least(side.values(point)).max() for side in (self.own, self.rivals))
        return own - rivals

    def _keep(self, point: Floats) -> None:
        if (cost := self.moves.costs @ point) < self.best_cost:
            self.best, self.best_cost = point, cost
