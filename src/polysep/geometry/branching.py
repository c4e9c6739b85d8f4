"""How the search splits a node whose nearest point is not a row of the class."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polysep.geometry.knapsack import least_costs
from polysep.geometry.moves import CATEGORY_COST, CURVE, Mask, Moves, Options
from polysep.geometry.relaxation import STRAY, Node, Relaxation
from polysep.model.arrays import Floats, Indices

ROUND_OFF = 1e-9


class FalseBlend(NamedTuple):
    """A blend of levels, or of stops that are not neighbours."""

    options: Options
    used: Indices  # which of the options have a share
    error: float  # the most that it misstates one of the node's conditions


class Branching:
    """A node's children hold all its rows between them, and none holds its point."""

    def __init__(self, moves: Moves, relaxation: Relaxation) -> None:
        self.moves, self.relaxation = moves, relaxation
        self.own, self.rivals = relaxation.own, relaxation.rivals
        self.least_lead = relaxation.margin / 2

    def roots(self) -> Iterator[Node]:
        """Each polyhedron is at least as far as its easiest exit from the highest rival."""
        highest = int(self.rivals.least(self.rivals.planes[:, -1]).argmax())
        for polyhedron in range(len(self.own)):
            root = Node(0.0, polyhedron, np.ones_like(self.moves.switches))
            yield replace(root, bound=self._exit_costs(root, highest).min())

    def children(self, node: Node, point: Floats, settled: Floats) -> list[Node]:
        """The most promising first; none if the point violates nothing, integers apart.

        Categories come first, since a fraction of one is far too cheap. Of a curve and a rival,
        the one that is further out comes next: on fitted models that saves up to 30% of the nodes.
        """
        n_switches = point[self.moves.switches].sum()
        if abs(n_switches - round(n_switches)) > STRAY:
            return self._by_count(node, n_switches)
        planes = self.relaxation.conditions(node)[0]
        if blend := _worst_blend(self.moves.categories, planes, point, settled):
            return self._by_levels(node, point, blend, planes)
        blend = _worst_blend(self.moves.curves, planes, point, settled)
        depths = self._depths(node, point)
        if blend and blend.error >= depths.max():
            return _by_stop(node, point, blend)
        return self._by_exit(node, point, depths) if depths.max() > 0 else []

    def _depths(self, node: Node, point: Floats) -> Floats:
        """How far inside each rival a point is, measured from the node's polyhedron."""
        level = self.own.values(point)[self.own.faces(node.polyhedron)].min() - self.least_lead
        depths = self.rivals.least(self.rivals.values(point)) - level
        depths[[rival for rival, _ in node.exits]] = -np.inf
        return depths

    def _by_exit(self, node: Node, point: Floats, depths: Floats) -> list[Node]:
        """Of the rivals that hold the point, a child for each face of the dearest to leave."""
        holders = np.flatnonzero(depths > 0).tolist()
        costs = {rival: np.maximum(node.bound, self._exit_costs(node, rival)) for rival in holders}
        rival = max(holders, key=lambda holder: (costs[holder].min(), depths[holder]))
        values = self.rivals.values(point)[self.rivals.faces(rival)]
        return [
            replace(node, bound=costs[rival][face], exits=(*node.exits, (rival, face)))
            for face in np.lexsort((values, costs[rival])).tolist()
        ]

    def _by_count(self, node: Node, n_switches: float) -> list[Node]:
        """Fewer categories change than this fraction, or more do.

        All changes cost the same, so this raises the bound faster than splitting any one column:
        where four must change, it takes under half as many nodes.
        """
        (fewest, most), below = node.n_switches, int(n_switches)
        allowed = node.allowed if below else node.allowed & ~self.moves.switches
        fewer = replace(node, allowed=allowed, n_switches=(fewest, below))
        bound = max(node.bound, (below + 1) * CATEGORY_COST)
        more = replace(node, bound=bound, n_switches=(below + 1, most))
        return [fewer, more] if n_switches - below < 0.5 else [more, fewer]

    def _by_levels(
        self, node: Node, point: Floats, blend: FalseBlend, planes: Floats
    ) -> list[Node]:
        """The category stays or changes. If it changes, its levels are halved.

        They are ranked by the condition on which the blended ones differ most, so that similar
        levels are ruled out together: among 1,000 levels that takes a third of the nodes.
        """
        variables, used = blend.options.variables, blend.used
        changes = self.moves.switches[variables]
        if not changes[used].all():
            return _halves(node, point, variables, ~changes, changes)
        effects = planes[:, variables]
        telling = effects[np.ptp(effects[:, used], axis=1).argmax()]
        ranks = telling.argsort(kind="stable").argsort()
        lower = ranks <= (ranks[used].min() + ranks[used].max()) // 2
        return _halves(node, point, variables, lower, ~lower)

    def _exit_costs(self, node: Node, rival: int) -> Floats:
        """For each face of a rival, a lower bound on the cost of getting the node above it."""
        inside = self.own.planes[self.own.faces(node.polyhedron)]
        exits = self.rivals.planes[self.rivals.faces(rival)]
        needs = exits[:, -1] - inside[:, -1:] + self.least_lead
        return least_costs(self.moves, node.allowed, inside, exits, needs).max(axis=0)


def _by_stop(node: Node, point: Floats, blend: FalseBlend) -> list[Node]:
    """The number lies on one side or the other of a stop between those that are blended."""
    stops, middle = np.arange(len(blend.options.cells)), (blend.used[0] + blend.used[-1]) // 2
    return _halves(node, point, blend.options.variables, stops <= middle, stops >= middle)


def _halves(node: Node, point: Floats, variables: slice, *parts: Mask) -> list[Node]:
    """A child for each part of a column's options, first the one that the point leans to."""
    children = []
    for part in sorted(parts, key=lambda part: -point[variables] @ part):
        allowed = node.allowed.copy()
        allowed[variables] &= part
        children.append(replace(node, allowed=allowed))
    return children


def _worst_blend(
    columns: list[Options], planes: Floats, point: Floats, settled: Floats
) -> FalseBlend | None:
    """Of these columns' false blends, the one that most misstates a plane."""
    blends = []
    for options in columns:
        variables = options.variables
        used = np.flatnonzero(point[variables] > ROUND_OFF)
        if used[-1] - used[0] > (1 if options.kind == CURVE else 0):
            errors = planes[:, variables] @ (settled[variables] - point[variables])
            blends.append(FalseBlend(options, used, np.abs(errors).max()))
    return max(blends, key=lambda blend: blend.error, default=None)
