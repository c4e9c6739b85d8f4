"""What a solver hands back."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult

Array = NDArray[np.float64]


class Status(IntEnum):
    """Why a solver stopped. As in SciPy, zero alone is success."""

    STATIONARY = 0
    OUT_OF_BUDGET = 1
    STALLED = 2
    UNBOUNDED = 3
    NOT_CONVEX = 4
    STOPPED = 99  # SciPy's own code for a callback that raised StopIteration.

    @property
    def message(self) -> str:
        """The reason in a sentence, with the remedy where there is one."""
        return _MESSAGES[self]


_MESSAGES = {
    Status.STATIONARY: "The point is stationary to within tol.",
    Status.OUT_OF_BUDGET: "The budget ran out; raise maxfev or maxiter, or loosen tol.",
    Status.STALLED: "Progress stalled short of tol; loosen tol or rescale the variables.",
    Status.UNBOUNDED: "The function seems to fall without limit; check its sign and penalties.",
    Status.NOT_CONVEX: "The values contradict convexity; check jac, or use discrete_gradient.",
    Status.STOPPED: "The callback raised StopIteration.",
}


class Result(OptimizeResult):
    """SciPy's result, holding the best point seen.

    Attributes
    ----------
    lower_bound
        Of the minimum; -inf without a certificate, which takes `accpm` and a radius.
    gap
        `fun - lower_bound`.
    """

    x: Array
    fun: float
    status: Status
    success: bool
    message: str
    nit: int
    nfev: int
    njev: int
    lower_bound: float
    gap: float
