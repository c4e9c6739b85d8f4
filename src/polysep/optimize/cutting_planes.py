"""The homogeneous analytic centre cutting plane method: Algorithm 1 of the ACCPM paper."""

import math

import numpy as np
from numpy.linalg import norm
from numpy.typing import ArrayLike

from polysep.optimize.localisation import Localisation
from polysep.optimize.objective import Function, Halt, Objective, refuse, require_positive, usable
from polysep.optimize.result import Array, Result, Status

DEFAULT_TOLERANCE = 1e-7  # About where rounding begins to stall the method...
ACCEPTABLE = 1e-5  # ...so a stall below this gap is a success, unless the user chose the tolerance.
QUERIES_IN_BUDGET = 200  # The default budget per variable; 5 to 30 are usual...
CUTS_PER_VARIABLE = 3  # ...and the cuts held: with 2, some test problems take twice the queries.
SPARE_VARIABLES = 10  # Added to the count for both, since small problems need more per variable.
# The scale follows the steps, so that a poor first guess costs only a few cuts.
STEP_SHARE = 0.3  # The steps' length that is aimed at, as a share of the scale.
GROWTH, DECAY = 0.5, 0.1  # The powers of the miss by which the scale rises and falls.
FASTEST_CHANGE = 2.0  # Per query, so that the last centre is still a good start for the next.
LEAST_SCALE = 0.3  # As a share of the distance travelled: a smaller scale makes the method crawl.
RETREAT = 0.25  # The scale's factor after a query where the function is not finite.
SMALLEST_RETREAT = 1e-16  # As a share of the first scale: shorter steps are lost in rounding.
PROGRESS = 0.9  # A gap that narrows by less over a whole turnover of the cuts has stalled.
NOISE = 1e-4  # A breach of convexity that is forgiven, relative to f: ample even for float32.
LOOKOUT = 10.0  # With no radius, the gap is estimated this many scales around the best point.


def accpm(
    fun: Function,
    x0: ArrayLike,
    args: object = (),
    *,
    jac: Function | bool | None = None,
    callback: Function | None = None,
    tol: float | None = None,
    maxfev: int | None = None,
    maxiter: int | None = None,
    scale: float = 1.0,
    radius: float | None = None,
    **unsupported: object,
) -> Result:
    """Minimise a convex function from its values and subgradients.

    Call it directly, or pass it as `method=` to `scipy.optimize.minimize`.

    Parameters
    ----------
    fun
        `fun(x, *args)` gives a number. NaN or an infinity marks a failed step.
    x0
        The start, where `fun` must be finite.
    args
        Further arguments for `fun` and `jac`.
    jac
        A subgradient function, or True if `fun` returns the value and a subgradient.
    callback
        Called with every query point, `x0` included, straight after `fun` and `jac` were, in either
        of SciPy's forms. It may raise StopIteration.
    tol
        Stop at a gap of `tol * max(1, abs(fun))`. The 1 gives way to `scale` times the first
        subgradient's length where that is less. By default 1e-7, or up to 1e-5 if rounding allows
        no better.
    maxfev
        The most values to take; with neither limit given, 200 (n + 10).
    maxiter
        The most queries to make, which comes to the same.
    scale
        A guess at the distance from `x0` to a minimiser. It adapts.
    radius
        A promise that a minimiser lies within this distance of `x0`. It makes the result's
        `lower_bound` and `gap` a certificate; without it the gap is an estimate, used for stopping
        and not reported. A promise that proves false is set aside.
    **unsupported
        Bounds, constraints and anything else are refused.
    """
    refuse(unsupported)
    require_positive(tol=tol, scale=scale, radius=radius)
    if not jac:
        raise ValueError("accpm needs subgradients; give jac, or use discrete_gradient.")
    size = np.size(x0) + SPARE_VARIABLES
    if maxfev is None and maxiter is None:
        maxfev = QUERIES_IN_BUDGET * size
    objective = Objective(fun, x0, args, jac, callback, maxfev, maxiter)
    search = _Search(objective, scale, radius, CUTS_PER_VARIABLE * size)
    return objective.run(lambda: search.minimise(tol or DEFAULT_TOLERANCE, tol or ACCEPTABLE))


class _Search:
    """The method's state: the cuts, whose origin is always the objective's best point."""

    def __init__(
        self, objective: Objective, scale: float, radius: float | None, capacity: int
    ) -> None:
        self.objective, self.first_scale, self.radius = objective, scale, radius
        self.gradient = objective.gradient(objective.start)
        if not usable(self.gradient):
            raise ValueError("The subgradient is not finite at x0; start where it is.")
        self.unit = min(1.0, scale * float(norm(self.gradient)))
        self.largest_value = max(self.unit, abs(objective.best_value))
        self.cuts, self.patience = Localisation(self.gradient, scale, capacity), capacity

    def minimise(self, tol: float, acceptable: float) -> Status:
        """Centre, test, query and cut, until the gap closes or nothing improves any more."""
        objective = self.objective
        objective.end_iteration(objective.start, objective.best_value)
        least_gap = marked_gap = marked_value = math.inf
        idle = 0
        while self.gradient.any():
            offset = self.cuts.centre() if idle <= self.patience else None
            if offset is None:
                return Status.STATIONARY if self.within(least_gap, acceptable) else Status.STALLED
            gap = self.gap(offset)
            if self.within(gap, tol):
                return Status.STATIONARY
            self.query(offset)
            least_gap, idle = min(gap, least_gap), idle + 1
            fell = not self.within(marked_value - objective.best_value, tol)
            if fell or gap < PROGRESS * marked_gap:
                marked_gap, marked_value, idle = least_gap, objective.best_value, 0
        if self.radius is not None:  # A zero subgradient proves a minimum.
            objective.lower_bound = objective.best_value
        return Status.STATIONARY

    def within(self, gap: float, tol: float) -> bool:
        """Whether a gap is small beside the function's size."""
        return gap <= tol * max(self.unit, abs(self.objective.best_value))

    def gap(self, offset: Array) -> float:
        """How far the aggregate cut lets f fall below its best value; records any certificate."""
        objective = self.objective
        gradient, error = self.cuts.aggregate()
        if self.radius is None:
            if norm(offset) > STEP_SHARE * self.cuts.scale:  # The cuts have not closed in yet.
                return math.inf
            return error + float(norm(gradient)) * LOOKOUT * max(self.cuts.scale, self.first_scale)
        # A best point near the ball's edge casts doubt on the promise; a wider ball is valid too.
        travel = objective.best_point - objective.start
        reach = max(self.radius, 2 * float(norm(travel)))
        gap = error + float(gradient @ travel + norm(gradient) * reach)
        objective.lower_bound = max(objective.lower_bound, objective.best_value - gap)
        return gap

    def query(self, offset: Array) -> None:
        """Ask the oracle at the centre, and cut there or else retreat."""
        objective = self.objective
        best, point = objective.best_value, objective.best_point + offset
        value = objective.value(point)
        gradient = objective.gradient(point) if value < math.inf else None
        if not self.within(objective.lower_bound - objective.best_value, ACCEPTABLE):
            self.radius, objective.lower_bound = None, -math.inf  # The promise was false.
        objective.end_iteration(point, value)
        if gradient is not None and usable(gradient):
            self.gradient = gradient
            self.largest_value = max(self.largest_value, abs(value))
            if self.cuts.add(gradient, offset, value - best) > NOISE * self.largest_value:
                objective.lower_bound = -math.inf
                raise Halt(Status.NOT_CONVEX)
            self.adapt_scale(offset, improved=value < best)
        elif value < best or self.cuts.scale < SMALLEST_RETREAT * self.first_scale:
            raise Halt(Status.STALLED)  # A new origin with no cut to go by, or no room left.
        else:
            self.cuts.scale *= RETREAT

    def adapt_scale(self, offset: Array, improved: bool) -> None:
        """Widen the scale after a long step that paid, and narrow it after a short one."""
        scale = self.cuts.scale
        miss = float(norm(offset)) / (STEP_SHARE * scale)
        if miss < 1:
            scale *= max(1 / FASTEST_CHANGE, miss**DECAY)
        elif improved:
            scale *= min(FASTEST_CHANGE, miss**GROWTH)
        travel = float(norm(self.objective.best_point - self.objective.start))
        self.cuts.scale = max(scale, LEAST_SCALE * travel)
