"""Solve each binary problem on all the rows, with the solver that was named or that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats
from polysep.training.convex import cuts, working_set
from polysep.training.convex.problem import Sides, Solution, StoppingRule, oracle
from polysep.training.convex.terms import Terms
from polysep.training.data import SAMPLE_CELLS, Data
from polysep.training.rows import Rows

LARGEST_SYSTEM = 6000  # equations in an interior-point step: 290 MB, and seconds to factorise
# With many terms h-ACCPM closes no gap in any likely time, so it gets a smaller default budget:
# so many cuts on rows in memory, or so many passes over a larger table.
MANY_TERMS, FEW_CUTS, FEW_PASSES = 512, 1000, 200


@dataclass(frozen=True)
class Method:
    """How to solve a binary problem."""

    solver: str  # "auto", "accpm" or "interior-point"
    keep: str  # the query with the lowest "objective", or the fewest errors by "costs" or by "rows"
    stopping: StoppingRule


def solve(
    data: Data, problems: Sequence[Floats], terms: Terms, alpha: float, method: Method
) -> list[Solution]:
    """Interior-point steps were the faster on every table tried, so only memory rules them out."""
    context, stopping = method.stopping.context, method.stopping
    counts = np.bincount(data.sample.labels)
    steppable = (
        min(max(counts @ (problem != 0) for problem in problems), len(terms)) <= LARGEST_SYSTEM
    )
    by_steps = method.solver == "interior-point" or (method.solver == "auto" and steppable)

    def on_sample(stopping: StoppingRule, problem: Floats) -> Solution:
        return working_set.minimise(terms, Sides.of(data.sample, problem), alpha, stopping)

    if by_steps and data.complete:
        return context.map(partial(on_sample, stopping), problems)
    starts: list[Floats] = [np.zeros(len(terms))] * len(problems)
    if steppable and not data.complete:
        rough = partial(
            on_sample, StoppingRule(context, working_set.GUESS, n_problems=len(problems))
        )
        starts = [solution.point for solution in context.map(rough, problems)]
    size = working_set.working_set_size(data.n_rows, len(terms))
    if by_steps and (method.solver != "auto" or size * len(terms) <= SAMPLE_CELLS):
        return _solve_by_working_sets(data, problems, starts, terms, alpha, stopping)
    cut = partial(_cut, data, terms, alpha, method)
    return context.map(lambda task: cut(*task), zip(problems, starts, strict=True))


def _sampled_share(data: Data) -> float:
    return float(data.sample.copies.sum() / data.n_rows)


def _cut(
    data: Data, terms: Terms, alpha: float, method: Method, problem: Floats, start: Floats
) -> Solution:
    """h-ACCPM, with one pass over the blocks for each cut."""
    sample, stopping = Sides.of(data.sample, problem), method.stopping
    if stopping.max_iter is None and len(terms) > MANY_TERMS:
        stopping = replace(stopping, max_iter=FEW_CUTS if data.complete else FEW_PASSES)

    def ask(point: Floats) -> Floats:
        if data.complete:
            return oracle(terms, sample, point)
        return data.summed(partial(_oracle_of_block, terms, problem, point))

    # Whitening reaches the optimum sooner, but its early iterates overfit.
    preconditioner = (cuts.whitening if method.keep == "objective" else cuts.scaling)(
        terms, sample, alpha
    )
    stakes = np.full(2, float(method.keep == "costs"))
    if method.keep == "rows":  # undo the balance between the sides
        per_row = problem * data.class_weights
        stakes = np.array([-per_row.min(), per_row.max()]) / np.ptp(per_row)
    return cuts.minimise(ask, start, preconditioner, alpha, stakes, stopping)


def _oracle_of_block(terms: Terms, problem: Floats, point: Floats, block: Rows) -> Floats:
    return oracle(terms, Sides.of(block, problem), point)


def _solve_by_working_sets(
    data: Data,
    problems: Sequence[Floats],
    starts: Sequence[Floats],
    terms: Terms,
    alpha: float,
    stopping: StoppingRule,
) -> list[Solution]:
    """The working-set method. Each round is one pass over the blocks, shared by all problems."""
    solvers = []
    for problem, start in zip(problems, starts, strict=True):
        sample = Sides.of(data.sample, problem)
        n_rows = len(sample) / _sampled_share(data)
        solvers.append(working_set.WorkingSetSolver(terms, sample, n_rows, start, alpha, stopping))
    while pending := [i for i, each in enumerate(solvers) if each.solution is None]:
        screenings = [(problems[i], solvers[i].screening) for i in pending]
        working_sets = data.summed(partial(_screen_block, screenings))
        stopping.context.map(
            lambda task: solvers[task[0]].advance(task[1]), zip(pending, working_sets, strict=True)
        )
    return [each.solution for each in solvers if each.solution]


def _screen_block(
    screenings: Sequence[tuple[Floats, working_set.ScreeningRule]], block: Rows
) -> NDArray[Any]:
    """An array of objects, so that `+` adds the working sets problem by problem."""
    return np.array(
        [screening.apply(Sides.of(block, problem)) for problem, screening in screenings], object
    )
