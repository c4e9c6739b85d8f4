"""Problem (5) on a tall table, by interior-point steps on the few rows that can decide it.

At a good guess, the anchor, most rows lie far from the margin. Those beyond it are left out, and
those inside it are lumped into one mean row. This smaller problem never exceeds (5), and equals it
while no such row changes sides. Rows that do are taken in, and the problem is solved again, so the
result is the optimum for all the rows. A round needs one pass over them.
"""

import operator
from dataclasses import dataclass, replace

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.convex import interior, newton
from polysep.training.convex.problem import Sides, Solution, StoppingRule, penalty
from polysep.training.convex.span import Span
from polysep.training.convex.terms import Terms

# A guess from m of n rows misplaces about n / sqrt(m) of them, so m = n^(2/3) balances the two.
ROWS_PER_ROOT, ROWS_PER_TERM = 3, 8
WORTHWHILE = 4  # screening pays when the table has this many times the rows of a working set
GUESS = 1e-2  # the relative gap to which the sample for an anchor is solved
GAUGED = 200  # rows of a working set, from which a band's width is estimated
MAX_ROUNDS = 40  # 2 to 4 are usual, and each may treble the working set
STORED_CELLS = 2**23  # 64 MB: the terms of more rows than this are never held at once
EXCESS = 4  # terms to a row: with a penalty, fewer are solved on the rows' side as they are


def minimise(terms: Terms, sides: Sides, alpha: float, stopping: StoppingRule) -> Solution:
    """The optimum for rows in memory, by interior-point steps: screened, if that pays."""
    size = working_set_size(len(sides), len(terms))
    if size * WORTHWHILE > len(sides) or size * len(terms) > STORED_CELLS:
        return _on_every_row(terms, sides, alpha, stopping)
    guess = minimise(terms, _sample(sides, size), alpha, stopping.to(GUESS)).point
    solver = WorkingSetSolver(terms, sides, len(sides), guess, alpha, stopping)
    while solver.solution is None:
        solver.advance(solver.screening.apply(sides))
    return solver.solution


def working_set_size(n_rows: float, n_terms: int) -> int:
    return int(ROWS_PER_ROOT * n_rows ** (2 / 3) + ROWS_PER_TERM * n_terms)


def _on_every_row(terms: Terms, sides: Sides, alpha: float, stopping: StoppingRule) -> Solution:
    costs = np.abs(sides.costs)
    if len(terms) < len(sides) and len(terms) * len(sides) > STORED_CELLS:
        return interior.minimise(newton.Unstored(terms, sides), costs, alpha, stopping)
    span = Span(terms, sides.X, EXCESS if alpha else 1)
    signed = np.multiply(span.table, np.sign(sides.costs), out=span.table)
    solution = interior.minimise(signed, costs, alpha, stopping)
    return solution._replace(point=span.lift(solution.point))


@dataclass(frozen=True)
class WorkingSet:
    """What screening keeps of a block. The blocks' working sets add up to the table's."""

    kept: tuple[Sides, ...]
    lump: Floats  # the terms of the other rows inside the margin, summed with their signed costs
    lump_cost: float
    errors: float  # the error sum of (5) at the screening rule's latest point

    def __add__(self, other: "WorkingSet") -> "WorkingSet":
        return WorkingSet(*map(operator.add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class ScreeningRule:
    """Keeps the rows within `band` of the anchor's margin, or across it at any of the `probes`."""

    terms: Terms
    anchor: Floats
    band: float
    probes: tuple[Floats, ...]
    latest: Floats

    def apply(self, sides: Sides) -> WorkingSet:
        """The pass, on one block."""
        shortfalls = sides.shortfalls(self.terms, self.anchor)
        inside, kept = shortfalls > 0, np.abs(shortfalls) <= self.band
        for probe in self.probes:
            shortfalls = sides.shortfalls(self.terms, probe)
            kept |= (shortfalls > 0) != inside
        if self.latest is not (self.anchor, *self.probes)[-1]:
            shortfalls = sides.shortfalls(self.terms, self.latest)
        lumped = sides.costs * (inside & ~kept)
        return WorkingSet(
            (sides[np.flatnonzero(kept)],),
            self.terms.sums(sides.X, lumped),
            float(np.abs(lumped).sum()),
            float(np.abs(sides.costs) @ np.maximum(shortfalls, 0)),
        )


class WorkingSetSolver:
    """The rounds for one problem of `n_rows` rows, of which `sample` is in memory."""

    def __init__(
        self,
        terms: Terms,
        sample: Sides,
        n_rows: float,
        guess: Floats,
        alpha: float,
        stopping: StoppingRule,
    ) -> None:
        self.terms, self.alpha, self.stopping = terms, alpha, stopping
        size = working_set_size(n_rows, len(terms))
        self._sample = sample[:: max(1, int(len(sample) * size / n_rows / GAUGED))]
        self._n_rows, self._at_anchor = n_rows, self._sample.shortfalls(terms, guess)
        band = self._cutoff(np.abs(self._at_anchor), size)
        self.screening = ScreeningRule(terms, guess, band, (), guess)
        self.solution: Solution | None = None
        self._best, self._least = guess, np.inf
        self._modelled, self._steps, self._exact = -np.inf, 0, True

    def advance(self, working_set: WorkingSet) -> None:
        """Finish if the last answer holds for all the rows, or else solve for this working set."""
        point, stopping = self.screening.latest, self.stopping
        value = working_set.errors + penalty(self.alpha, point)
        if value < self._least:
            self._best, self._least = point, value
        holds = (
            working_set.errors - self._modelled <= stopping.tol / 2 * value + interior.NEGLIGIBLE
        )
        spent = len(self.screening.probes) == MAX_ROUNDS or not self._exact
        if holds or spent or (self._steps and stopping.out_of_time()):
            self.solution = Solution(self._best, self._steps, self._exact and (holds or not spent))
            return
        signed, costs = self._reduced(working_set)
        closer = stopping.to(stopping.tol / 2)
        point, steps, self._exact = interior.minimise(signed, costs, self.alpha, closer)
        self._modelled = float(costs @ np.maximum(1 - point @ signed, 0))
        self._steps = max(self._steps, steps)
        probes = (*self.screening.probes, self._towards(point, len(costs)))
        self.screening = replace(self.screening, probes=probes, latest=point)

    def _reduced(self, working_set: WorkingSet) -> tuple[Floats, Floats]:
        """The signed terms and the costs of the kept rows, and of the lump if there is one."""
        costs = np.concatenate([part.costs for part in working_set.kept])
        signed = self.terms.expand(np.concatenate([part.X for part in working_set.kept]))
        signed *= np.sign(costs)
        if not working_set.lump_cost:
            return signed, np.abs(costs)
        mean = working_set.lump / working_set.lump_cost
        return np.column_stack([signed, mean]), np.append(np.abs(costs), working_set.lump_cost)

    def _towards(self, point: Floats, n_kept: int) -> Floats:
        """The way from the anchor to a point, cut short where the working set would treble."""
        before, after = self._at_anchor, self._sample.shortfalls(self.terms, point)
        crosses = (before > 0) != (after > 0)
        when = np.divide(before, before - after, out=np.ones_like(before), where=crosses)
        share = self._cutoff(when[np.abs(before) > self.screening.band], 2 * n_kept)
        return point if share >= 1 else share * point + (1 - share) * self.screening.anchor

    def _cutoff(self, values: Floats, count: int) -> float:
        """The value below which about `count` of the table's rows lie, by the sample's estimate."""
        rank = int(count * len(self._sample) / self._n_rows)
        return float(np.partition(values, rank)[rank]) if rank < len(values) else np.inf


def _sample(sides: Sides, size: int) -> Sides:
    """Rows at even steps of cost, as many from each side, standing for all."""
    costs, positive = sides.costs, sides.costs > 0
    side_costs = np.where(positive, costs @ positive, costs @ ~positive)
    chances = np.minimum(1, size / 2 * costs / side_costs)
    rows = np.flatnonzero(np.diff(chances.cumsum().astype(np.intp), prepend=0))
    return Sides(sides.X[rows], costs[rows] / chances[rows])
