"""Mehrotra's predictor-corrector method on problem (5) and its dual.

A row's margin y Q(x) is 1 + surplus - error, with both parts positive. The dual has one variable
per row, the share of its cost that presses on the surface; the rest is slack. On the central path

    share * surplus = slack * error = mu.

A state is those four as the lines of one array, (4, rows).
"""

from collections.abc import Callable

import numpy as np

from polysep.model.arrays import Floats
from polysep.model.lanes import kernel, step
from polysep.training.convex import newton
from polysep.training.convex.problem import Solution, StoppingRule, penalty

SHARE, SLACK, SURPLUS, ERROR = range(4)
START = np.array([[0.5], [0.5], [5.0], [6.0]])  # every margin is 0; a wide start saves steps
MAX_STEPS = 200  # 10 to 40 are usual
FEWEST_STEPS = 3  # are taken even past a time limit: by then the surface is of some use
TO_BOUNDARY = 0.99  # the share of the longest step that is taken
NEGLIGIBLE = 1e-15  # a gap that is lost in the rounding of margins near 1
# A step of up to so many multiplications is mostly the interpreter's time, and so many such binary
# problems repay the seconds that it takes to compile the whole method.
SMALL_WORK, MANY_PROBLEMS = 10**6, 100
_FAST = {"reassoc", "contract", "arcp", "nsz", "nnan", "ninf"}  # lets the sums use SIMD


def minimise(
    signed: Floats | newton.Unstored, costs: Floats, alpha: float, stopping: StoppingRule
) -> Solution:
    """The best point, given each row's terms times its y, (terms, rows), and its positive cost."""
    system, limit = newton.System.of(signed, alpha), stopping.max_iter or MAX_STEPS
    small = len(system.penalty) * len(costs) * min(signed.shape) <= SMALL_WORK
    if not (small and stopping.n_problems >= MANY_PROBLEMS and isinstance(signed, np.ndarray)):
        return Solution(
            *_follow_path.py_func(system, costs, stopping.tol, limit, stopping.out_of_time)
        )
    late = stopping.out_of_time()  # a kernel cannot read the clock
    limit = min(limit, FEWEST_STEPS) if late else limit
    point, steps, closed = _follow_path(system, costs, float(stopping.tol), int(limit), None)
    return Solution(point, steps, closed or late)


@kernel()
def _follow_path(
    system: newton.System, costs: Floats, tol: float, limit: int, late: Callable[[], bool] | None
) -> tuple[Floats, int, bool]:
    """The fields of a `Solution`. This runs both compiled and, as `py_func`, interpreted."""
    alpha, point = system.alpha, np.zeros(len(system.penalty))
    state = START * np.ones(len(costs))
    change, targets = np.empty_like(state), np.empty((2, len(costs)))
    stiffness, gradients = np.empty(len(costs)), np.empty(len(costs))
    # A costly row gets a lower mu, or it would hold the others back.
    mu_scales = 1 / (np.sqrt(costs) * np.sqrt(costs).sum())
    best, least, infeasible = point, np.inf, 1.0
    for steps in range(1, limit + 1):
        gap = _linearise(state, costs, stiffness, gradients, targets)
        factor = newton.factorise(system, stiffness)
        direction = newton.move(system, factor, stiffness, gradients, point)
        primal, dual = _direction(state, targets, direction @ system.signed, change)
        gap *= (_gap_after(state, change, primal, dual, costs) / gap) ** 3
        _correct(state, change, gap / 2, mu_scales, stiffness, gradients, targets)
        direction = newton.move(system, factor, stiffness, gradients, point)
        primal, dual = _direction(state, targets, direction @ system.signed, change)
        if alpha:  # the penalty ties the two together
            primal = dual = min(primal, dual)
        point, infeasible = point + primal * direction, infeasible * (1 - dual)
        gap = _gap_after(state, change, primal, dual, costs)
        value = _advance(state, change, primal, dual, costs) + penalty(alpha, point)
        if value < least:
            best, least = point, value
        closed = gap <= tol * value + NEGLIGIBLE and infeasible <= tol
        if closed or not least or (late is not None and steps >= FEWEST_STEPS and late()):
            return best, steps, True
        if not gap > NEGLIGIBLE**2:
            break
    return best, steps, False


@kernel(fastmath=_FAST)
def _linearise(
    state: Floats, costs: Floats, stiffness: Floats, gradients: Floats, targets: Floats
) -> float:
    """Fill in the predictor's system, which aims at mu = 0, and return the duality gap."""
    gap = 0.0
    for i in range(len(costs)):
        share, slack, surplus, error = state[0, i], state[1, i], state[2, i], state[3, i]
        stiffness[i] = costs[i] * share * slack / (error * share + surplus * slack)
        gradients[i] = costs[i] * share + stiffness[i] * (error - surplus)
        gap += costs[i] * (share * surplus + slack * error)
    targets[:] = 0
    return gap


@kernel(fastmath=_FAST)
def _direction(
    state: Floats, targets: Floats, rises: Floats, change: Floats
) -> tuple[float, float]:
    """Fill in the state's change as the margins rise; return the primal and dual step lengths."""
    primal = dual = _bits(TO_BOUNDARY)
    for i in range(len(rises)):
        share, slack, surplus, error = state[0, i], state[1, i], state[2, i], state[3, i]
        low, high = targets[0, i] / share - surplus, targets[1, i] / slack - error
        gain = (low - high - rises[i]) * share * slack / (error * share + surplus * slack)
        change[SHARE, i], change[SLACK, i] = gain, -gain
        change[SURPLUS, i] = low - gain * surplus / share
        change[ERROR, i] = high + gain * error / slack
        dual = max(dual, _bits(-gain / share), _bits(gain / slack))
        primal = max(primal, _bits(-change[SURPLUS, i] / surplus), _bits(-change[ERROR, i] / error))
    return TO_BOUNDARY / _number(primal), TO_BOUNDARY / _number(dual)


@step
def _bits(number: float) -> np.int64:
    """Positive floats sort as their bits do, and only a maximum of integers gets SIMD."""
    return np.float64(number).view(np.int64)


@step
def _number(bits: np.int64) -> float:
    return np.int64(bits).view(np.float64)


@kernel(fastmath=_FAST)
def _gap_after(state: Floats, change: Floats, primal: float, dual: float, costs: Floats) -> float:
    gap = 0.0
    for i in range(len(costs)):
        low = (state[0, i] + dual * change[0, i]) * (state[2, i] + primal * change[2, i])
        high = (state[1, i] + dual * change[1, i]) * (state[3, i] + primal * change[3, i])
        gap += costs[i] * (low + high)
    return gap


@kernel(fastmath=_FAST)
def _correct(
    state: Floats,
    change: Floats,
    mu: float,
    mu_scales: Floats,
    stiffness: Floats,
    gradients: Floats,
    targets: Floats,
) -> None:
    """Aim the two products at mu, less the predictor's second-order error."""
    for i in range(len(mu_scales)):
        low = mu * mu_scales[i] - change[SHARE, i] * change[SURPLUS, i]
        high = mu * mu_scales[i] - change[SLACK, i] * change[ERROR, i]
        targets[0, i], targets[1, i] = low, high
        gradients[i] += stiffness[i] * (low / state[SHARE, i] - high / state[SLACK, i])


@kernel(fastmath=_FAST)
def _advance(state: Floats, change: Floats, primal: float, dual: float, costs: Floats) -> float:
    """Take the step, and return the error sum of (5)."""
    for line in range(4):
        length = dual if line < SURPLUS else primal
        for i in range(len(costs)):
            state[line, i] += length * change[line, i]
    errors = 0.0
    for i in range(len(costs)):
        errors += costs[i] * max(state[ERROR, i] - state[SURPLUS, i], 0.0)
    return errors
