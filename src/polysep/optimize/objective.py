"""The one door to the user's functions, and the SciPy conventions that both solvers keep."""

import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dasum
from scipy.optimize import OptimizeResult

from polysep.optimize.result import Array, Result, Status

Function = Callable[..., Any]

FARTHEST = 1e50  # A run that gets this far is running away, and its squares are still finite.
STEEPEST = 1e100  # A larger derivative counts as an overflow, for the same reason.


class Halt(Exception):
    """Ends a run from any depth."""

    def __init__(self, status: Status) -> None:
        self.status = status


def refuse(options: Mapping[str, object]) -> None:
    """Reject the options that ask for something; SciPy passes every method some empty ones."""
    for name, value in options.items():
        empty = isinstance(value, tuple | list) and not value
        if not (value is None or value is False or empty):
            raise ValueError(f"This solver cannot honour {name!r}; leave it out.")


def require_positive(**options: float | None) -> None:
    """Reject a given option that is not a finite number above zero."""
    for name, value in options.items():
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} is {value!r}; give a finite number above zero.")


class Objective:
    """Calls the function, holds it to its budget and remembers the best point."""

    def __init__(
        self,
        fun: Function,
        x0: ArrayLike,
        args: object = (),
        jac: Function | bool | None = None,
        callback: Function | None = None,
        maxfev: float | None = None,
        maxiter: float | None = None,
    ) -> None:
        for name, limit in {"maxfev": maxfev, "maxiter": maxiter}.items():
            if limit is not None and not limit >= 1:
                raise ValueError(f"{name} is {limit!r}; give 1 or more.")
        if not (callable(jac) or jac in (None, True, False)):
            raise ValueError(f"jac is {jac!r}; give a function, or True if fun returns both.")
        self.start = np.array(x0, dtype=float, ndmin=1)
        if self.start.ndim != 1 or not self.start.size or not np.isfinite(self.start).all():
            raise ValueError("x0 is not a vector of finite numbers; give one number per variable.")
        self._fun, self._jac, self._callback = fun, jac, callback
        self._args = args if isinstance(args, tuple) else (args,)
        self._callback_takes_result = callback is not None and _takes_result(callback)
        self._maxfev, self._maxiter = maxfev or math.inf, maxiter or math.inf
        self._latest_gradient: Any = None  # With jac=True, what came with the latest value.
        self.has_gradient = bool(jac)
        self.nfev = self.njev = self.nit = 0
        self.lower_bound = -math.inf
        self.best_point, self.best_value = self.start, math.inf
        if self.value(self.start) == math.inf:
            raise ValueError("The function is not finite at x0; start where it is.")

    def value(self, point: Array, shortcut: Callable[[], float] | None = None) -> float:
        """f(point), by `shortcut` if there is one. Any value that is not finite becomes +inf."""
        if self.nfev >= self._maxfev:
            raise Halt(Status.OUT_OF_BUDGET)
        self.nfev += 1
        value = float(shortcut()) if shortcut else self._call(point)
        if not math.isfinite(value):
            return math.inf
        if value < self.best_value:
            self.best_point, self.best_value = point.copy(), value
        return value

    def gradient(self, point: Array, shortcut: Callable[[], Array] | None = None) -> Array:
        """The user's subgradient at `point`, the latest one valued, by `shortcut` if given."""
        if shortcut:
            answer = shortcut()
        elif callable(self._jac):
            answer = self._jac(point.copy(), *self._args)
        else:
            answer = self._latest_gradient
        self.njev += 1
        gradient = np.array(answer, dtype=float).ravel()
        if gradient.size != point.size:
            raise ValueError(
                f"The subgradient has {gradient.size} entries; return one for each of the "
                f"{point.size} variables."
            )
        return gradient

    def end_iteration(self, point: Array, value: float) -> None:
        """Count an iteration and show it to the callback."""
        self.nit += 1
        try:
            if self._callback and self._callback_takes_result:
                self._callback(intermediate_result=OptimizeResult(x=point.copy(), fun=value))
            elif self._callback:
                self._callback(point.copy())
        except StopIteration:
            raise Halt(Status.STOPPED) from None
        if dasum(self.best_point) > FARTHEST:
            raise Halt(Status.UNBOUNDED)
        if self.nit >= self._maxiter:
            raise Halt(Status.OUT_OF_BUDGET)

    def run(self, method: Callable[[], Status]) -> Result:
        """Run a solver's main loop until it ends or is halted."""
        try:
            status = method()
        except Halt as halt:
            status = halt.status
        return Result(
            x=self.best_point,
            fun=self.best_value,
            status=status,
            success=status is Status.STATIONARY,
            message=status.message,
            nit=self.nit,
            nfev=self.nfev,
            njev=self.njev,
            lower_bound=self.lower_bound,
            gap=self.best_value - self.lower_bound,
        )

    def _call(self, point: Array) -> float:
        answer = self._fun(point.copy(), *self._args)
        if self._jac is True:
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                raise ValueError("With jac=True, make the function return (value, subgradient).")
            answer, self._latest_gradient = answer
        if isinstance(answer, float):
            return float(answer)
        if answer is None or np.size(answer) != 1:
            found = "nothing" if answer is None else f"{np.size(answer)} values"
            raise ValueError(f"The function returned {found}; make it return one number.")
        return float(np.asarray(answer).item())


def usable(gradient: Array) -> bool:
    """Whether a gradient is free of NaN and overflow."""
    return dasum(gradient) < STEEPEST


def _takes_result(callback: Function) -> bool:
    with suppress(ValueError):  # Some built-in functions have no signature.
        return set(inspect.signature(callback).parameters) == {"intermediate_result"}
    return False
