"""Solve each duel on all of a table's rows, with the solver that was named or that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.model.kernels import Floats
from polysep.training.convex import cuts, sifting
from polysep.training.convex.problem import Effort, Sides, Solution, oracle
from polysep.training.convex.terms import Terms
from polysep.training.data import SAMPLE_CELLS, Data
from polysep.training.rows import Rows

LARGEST_SYSTEM = 6000  # equations in an interior-point step: 290 MB, and seconds to factorise
# With many terms h-ACCPM closes no gap in any likely time, so it gets a smaller default budget:
# so many cuts on rows in memory, or so many passes over a larger table.
MANY_TERMS, FEW_CUTS, FEW_PASSES = 512, 1000, 200


@dataclass(frozen=True)
class Method:
    """How to solve a duel."""

    solver: str  # "auto", "accpm" or "interior-point"
    keep: str  # the query with the lowest "objective", or the fewest errors by "costs" or by "rows"
    effort: Effort


def solve(
    data: Data, duels: Sequence[Floats], terms: Terms, alpha: float, method: Method
) -> list[Solution]:
    """Interior-point steps were the faster on every table tried, so only memory rules them out."""
    crew, effort = method.effort.crew, method.effort
    counts = np.bincount(data.sample.labels)
    steppable = min(max(counts @ (duel != 0) for duel in duels), len(terms)) <= LARGEST_SYSTEM
    by_steps = method.solver == "interior-point" or (method.solver == "auto" and steppable)

    def on_sample(effort: Effort, duel: Floats) -> Solution:
        return sifting.minimise(terms, Sides.of(data.sample, duel), alpha, effort)

    if by_steps and data.complete:
        return crew.map(partial(on_sample, effort), duels)
    starts: list[Floats] = [np.zeros(len(terms))] * len(duels)
    if steppable and not data.complete:
        rough = partial(on_sample, Effort(crew, sifting.GUESS, n_duels=len(duels)))
        starts = [solution.point for solution in crew.map(rough, duels)]
    catch = sifting.catch_size(data.n_rows, len(terms))
    if by_steps and (method.solver != "auto" or catch * len(terms) <= SAMPLE_CELLS):
        return _sift_blocks(data, duels, starts, terms, alpha, effort)
    cut = partial(_cut, data, terms, alpha, method)
    return crew.map(lambda task: cut(*task), zip(duels, starts, strict=True))


def _sampled_share(data: Data) -> float:
    return float(data.sample.copies.sum() / data.n_rows)


def _cut(
    data: Data, terms: Terms, alpha: float, method: Method, duel: Floats, start: Floats
) -> Solution:
    """h-ACCPM, with one pass over the blocks for each cut."""
    sample, effort = Sides.of(data.sample, duel), method.effort
    if effort.max_iter is None and len(terms) > MANY_TERMS:
        effort = replace(effort, max_iter=FEW_CUTS if data.complete else FEW_PASSES)

    def ask(point: Floats) -> Floats:
        if data.complete:
            return oracle(terms, sample, point)
        return data.summed(partial(_oracle_of_block, terms, duel, point))

    # Whitening reaches the optimum sooner, but its early iterates overfit.
    metric = (cuts.whitening if method.keep == "objective" else cuts.scaling)(terms, sample, alpha)
    stakes = np.full(2, float(method.keep == "costs"))
    if method.keep == "rows":  # undo the balance between the sides
        per_row = duel * data.class_weights
        stakes = np.array([-per_row.min(), per_row.max()]) / np.ptp(per_row)
    return cuts.minimise(ask, start, metric, alpha, stakes, effort)


def _oracle_of_block(terms: Terms, duel: Floats, point: Floats, block: Rows) -> Floats:
    return oracle(terms, Sides.of(block, duel), point)


def _sift_blocks(
    data: Data,
    duels: Sequence[Floats],
    starts: Sequence[Floats],
    terms: Terms,
    alpha: float,
    effort: Effort,
) -> list[Solution]:
    """Sifting, with one pass over the blocks for each round, which all the duels share."""
    siftings = []
    for duel, start in zip(duels, starts, strict=True):
        sample = Sides.of(data.sample, duel)
        n_rows = len(sample) / _sampled_share(data)
        siftings.append(sifting.Sifting(terms, sample, n_rows, start, alpha, effort))
    while pending := [i for i, each in enumerate(siftings) if each.solution is None]:
        sieves = [(duels[i], siftings[i].sieve) for i in pending]
        catches = data.summed(partial(_catches_of_block, sieves))
        effort.crew.map(
            lambda task: siftings[task[0]].advance(task[1]), zip(pending, catches, strict=True)
        )
    return [each.solution for each in siftings if each.solution]


def _catches_of_block(sieves: Sequence[tuple[Floats, sifting.Sieve]], block: Rows) -> NDArray[Any]:
    """An array of objects, so that `+` adds the catches duel by duel."""
    return np.array([sieve.catch(Sides.of(block, duel)) for duel, sieve in sieves], object)
