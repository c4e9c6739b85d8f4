"""The discrete gradient method: section 3 of the max-min paper."""

import math

import numpy as np
from numpy.typing import ArrayLike

from polysep.optimize.bundle import Bundle
from polysep.optimize.lines import Ray, Restriction, match_secant
from polysep.optimize.objective import (
    FARTHEST,
    Function,
    Objective,
    refuse,
    require_positive,
    usable,
)
from polysep.optimize.result import Array, Result, Status

DEFAULT_TOLERANCE = 1e-7  # Near the square root of rounding, past which differences are noise.
GRADIENTS_IN_BUDGET = 2000  # The default budget: enough for nearly all the test problems.
LARGEST_DEFAULT_BUNDLE = 120  # Past this the least-norm solve costs milliseconds.
SUFFICIENT_DECREASE = 0.2  # The share of the promised fall that a step must deliver.
SHRINK = 0.3  # Lambda's factor from one scale to the next.
GROW = 1.1  # Lambda's factor after an easy step, which undoes a shrink that came too soon...
EASY_STEP = 2  # ...where a step is easy if it took at most this many new gradients.
MEMORY = 3.0  # Gradients outlive a step while within this many lambdas of the point.
# A least-norm point this much shorter than every gradient counts as zero, unless a probe against it
# falls. It may yet be the floor of a steep valley, such as a heavy penalty makes, so the last scale
# is tried again with STRICT. If the point then moves by ESCAPE times tol, the search starts anew.
NEGLIGIBLE, STRICT, ESCAPE = 1e-5, 1e-8, 300
ROUNDING = 1e-10  # One this much shorter has no direction worth probing.


def discrete_gradient(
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
    ftol: float = 0.0,
    bundle_size: int | None = None,
    line: Restriction | None = None,
    **unsupported: object,
) -> Result:
    """Minimise a nonsmooth, possibly nonconvex function from its values alone.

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
        A subgradient function, or True if `fun` returns one too; it replaces the differences.
    callback
        Called after each direction tried, with the current point, in either of SciPy's forms. It
        may raise StopIteration.
    tol
        The last probing distance, in the units of x; 1e-7 times `scale` by default.
    maxfev
        The most values to take; with neither limit given, 2,000 per variable.
    maxiter
        The most directions to try.
    scale
        The first probing distance, the paper's lambda.
    ftol
        The probing distance also shrinks once `bundle_size` directions in a row have together
        lowered the function by no more than this share of its size. And a line search ends once
        doubling the step adds no more than this share to its gain.
    bundle_size
        The most gradients held; 2n + 5 by default, up to 120.
    line
        `line(origin, direction)` gives a `Line`: the function's own fast values and gradients along
        that line. `fun` is then called at `x0` only.
    **unsupported
        Bounds, constraints and anything else are refused.
    """
    refuse(unsupported)
    require_positive(tol=tol, scale=scale, bundle_size=bundle_size, ftol=ftol or None)
    size = np.size(x0)
    if maxfev is None and maxiter is None:
        maxfev = GRADIENTS_IN_BUDGET * max(size, 1)
    objective = Objective(fun, x0, args, jac, callback, maxfev, maxiter)
    capacity = math.ceil(bundle_size or min(2 * size + 5, LARGEST_DEFAULT_BUNDLE))
    descent = _Descent(objective, line, scale, ftol, capacity)
    return objective.run(lambda: descent.minimise(tol or DEFAULT_TOLERANCE * scale))


class _Descent:
    """The method's state: a point, a probing distance, and the gradients found nearby."""

    def __init__(
        self,
        objective: Objective,
        line: Restriction | None,
        scale: float,
        ftol: float,
        capacity: int,
    ) -> None:
        self.objective, self.line, self.scale, self.ftol = objective, line, scale, ftol
        self.point, self.value = objective.start, objective.best_value
        size = len(self.point)
        self.bundle, self.patience = Bundle(capacity, size), capacity
        self.direction: Array = np.full(size, 1 / math.sqrt(size))
        self.new_gradients, self.negligible = 0, NEGLIGIBLE

    def minimise(self, tol: float) -> Status:
        """Find a point that seems stationary, and make sure that it is."""
        first_scale, status = self.scale, self.refine(tol)
        if status is Status.STATIONARY:
            point, self.negligible = self.point, STRICT
            self.descend()
            if math.dist(point, self.point) > ESCAPE * tol:
                self.scale = first_scale
                return self.refine(tol)
        return status

    def refine(self, tol: float) -> Status:
        """Descend at ever finer scales; the status is that of the finest."""
        while True:
            status = self.descend()
            if self.scale <= tol:
                lost_in_rounding = self.scale < np.spacing(np.abs(self.point).max())
                return Status.STALLED if lost_in_rounding else status
            self.scale *= SHRINK
            self.bundle.keep_near(self.point, MEMORY * self.scale)

    def descend(self) -> Status:
        """Try directions at this scale until none is left, or they have stopped paying."""
        mark, idle = self.value, 0
        while idle <= self.patience:
            promised_rate = share = math.inf  # With no gradient yet, the probe only fetches one.
            if self.bundle:
                shortest, share = self.bundle.shortest()
                if share <= ROUNDING:
                    return Status.STATIONARY
                promised_rate = math.sqrt(shortest @ shortest)
                self.direction = shortest / -promised_rate
            before = self.value
            learnt = self.probe(promised_rate, learn=share > self.negligible)
            self.objective.end_iteration(self.point, self.value)
            if share <= self.negligible and self.value == before:
                return Status.STATIONARY
            if not learnt:
                break
            idle += 1
            if mark - self.value > self.ftol * abs(mark):
                mark, idle = self.value, 0
        return Status.STALLED

    def probe(self, promised_rate: float, learn: bool) -> bool:
        """Look one lambda ahead, then move or learn a gradient. False if neither was possible."""
        line = self.line(self.point, self.direction) if self.line else None
        ray = Ray(self.objective, self.point, self.direction, line)
        value = ray.value(self.scale)
        if value == math.inf:
            if not self.bundle:  # The direction was only a guess, so the way back may be open.
                self.direction = -self.direction
            return False
        slope = (value - self.value) / self.scale
        if slope < -SUFFICIENT_DECREASE * promised_rate:
            self.move(ray, value)
            return True
        if not learn:
            return False
        gradient = ray.gradient(self.scale, value)
        if not usable(gradient):
            return False
        # Matching the secant makes the new gradient rule this direction out. One that is at least
        # as steep does so already, and matching would only push it out of the subdifferential.
        if gradient @ self.direction < slope:
            gradient = match_secant(gradient, self.direction, slope)
        self.bundle.add(gradient, ray.point(self.scale))
        self.new_gradients += 1
        return True

    def move(self, ray: Ray, value: float) -> None:
        """The line search: double the step while the function keeps falling."""
        step = self.scale
        while step < 4 * FARTHEST:  # By then the point is past FARTHEST.
            further = ray.value(2 * step)
            if not further < value - self.ftol * (self.value - value):
                break
            step, value = 2 * step, further
        self.point, self.value = ray.point(step), value
        if self.new_gradients <= EASY_STEP:
            self.scale *= GROW
        self.new_gradients = 0
        self.bundle.keep_near(self.point, MEMORY * self.scale)
