"""Problem (5) by h-ACCPM: one call of the oracle, and so one pass over the rows, per cut."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from polysep.model.arrays import Floats
from polysep.optimize import Status, accpm
from polysep.training.convex.factors import cholesky
from polysep.training.convex.problem import Sides, Solution, StoppingRule, penalty
from polysep.training.convex.terms import Terms

WHITENED_TERMS = 512  # up to here the terms are decorrelated, which saves most cuts; then scaled
WHITENED_CELLS = 2**21  # of the rows' terms, from which their correlations are estimated
RIDGE = 1e-8  # stands in for the variance of collinear terms
FEWEST_CUTS = 3  # are made even past a time limit: by then the surface is of some use
TIE_DIGITS = 12  # equal counts of errors may differ by round-off
MAGNIFIED = 1e6  # accpm's gap is relative only above 1, and problem (5) starts at 1 and falls


def minimise(
    oracle: Callable[[Floats], Floats],
    start: Floats,
    preconditioner: Floats,
    alpha: float,
    stakes: Floats,
    stopping: StoppingRule,
) -> Solution:
    """The query that misclassifies least, as in the paper's section 4.1, and then the lowest.

    `stakes` weighs the cost misclassified on each side; with zeros the objective alone decides.
    The search runs over v, where the point is start + preconditioner v; a vector is a diagonal
    preconditioner.
    """
    apply = np.multiply if preconditioner.ndim == 1 else np.matmul
    best, least = start, (np.inf, np.inf)
    cuts = itertools.count()

    def objective(v: Floats) -> tuple[float, Floats]:
        nonlocal best, least
        point = start + apply(preconditioner, v)
        answer = oracle(point)
        gradient, errors, wrong = answer[:-3], answer[-3], answer[-2:] @ stakes
        gradient[:-1] += alpha * point[:-1]
        value = errors + penalty(alpha, point)
        standing = round(float(wrong), TIE_DIGITS), value
        if standing < least and (point.any() or not stakes.any()):  # section 3.2 bars the null one
            best, least = point, standing
        return MAGNIFIED * value, MAGNIFIED * apply(preconditioner.T, gradient)

    def watch(_: Floats) -> None:
        if next(cuts) >= FEWEST_CUTS and stopping.out_of_time():
            raise StopIteration

    result = accpm(
        objective,
        np.zeros(len(start)),
        jac=True,
        callback=watch,
        tol=stopping.tol,
        maxiter=stopping.max_iter,
    )
    return Solution(best, result.nit, result.success or result.status is Status.STOPPED)


def scaling(terms: Terms, sides: Sides, alpha: float) -> Floats:
    """The paper's preconditioner, in which each term has a size near 1."""
    squares = terms.sums(sides.X**2, np.abs(sides.costs)) + alpha
    return 1 / np.sqrt(np.where(squares > 0, squares, 1))


def whitening(terms: Terms, sides: Sides, alpha: float) -> Floats:
    """A preconditioner under which a unit step in any direction moves the scores by about 1."""
    if len(terms) > WHITENED_TERMS:
        return scaling(terms, sides, alpha)
    stride = 1 + len(sides) * len(terms) // WHITENED_CELLS
    costs = np.abs(sides.costs[::stride])
    table = terms.expand(sides.X[::stride]) * np.sqrt(costs / costs.sum())
    factor = cholesky(table @ table.T, np.full(len(terms), alpha), RIDGE)
    return lapack.dtrtri(factor, lower=True)[0].T
