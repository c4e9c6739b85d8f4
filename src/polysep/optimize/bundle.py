"""Discrete gradients taken near a point, and the shortest vector in their convex hull."""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from polysep.optimize.result import Array

RIDGE = 1e-13  # Relative; keeps the Gram matrix of dependent gradients positive definite.
NNLS_STEPS_PER_GRADIENT = 30  # SciPy's 3 can run out on nearly equal gradients.


class Bundle:
    """At most `capacity` gradients, each with the point at which it was taken."""

    def __init__(self, capacity: int, dimension: int) -> None:
        self._gradients = np.zeros((capacity, dimension))
        self._points = np.zeros((capacity, dimension))
        self._products = np.zeros((capacity, capacity))
        self._slots: list[int] = []  # The rows in use, oldest first.
        self._unused: list[int] = []  # Those with no part in the latest shortest vector.

    def __len__(self) -> int:
        return len(self._slots)

    def add(self, gradient: Array, point: Array) -> None:
        """Take a gradient in; when full, in place of the oldest unused one, or else the oldest."""
        capacity = len(self._gradients)
        if len(self) == capacity:
            self._slots.remove((self._unused or self._slots)[0])
        slot = min(set(range(capacity)).difference(self._slots))
        self._slots.append(slot)
        self._unused = []
        self._gradients[slot], self._points[slot] = gradient, point
        rows = max(self._slots) + 1
        self._products[slot, :rows] = self._products[:rows, slot] = (
            self._gradients[:rows] @ gradient
        )

    def keep_near(self, point: Array, radius: float) -> None:
        """Forget the gradients that were taken farther than `radius` from `point`."""
        offsets = self._points[self._slots] - point
        near = np.einsum("ij,ij->i", offsets, offsets) <= radius**2
        self._slots = [slot for slot, keep in zip(self._slots, near, strict=True) if keep]
        self._unused = []

    def shortest(self) -> tuple[Array, float]:
        """The hull's least-norm point, and its length as a share of the shortest gradient's.

        With the gradients as the columns of G, the nonnegative least-squares solution of
        [G; 1'] a = [0; 1] is proportional to that point's weights. A Cholesky factor stands in
        for the tall matrix, so that the solve does not grow with the number of variables.
        """
        slots = np.array(self._slots)
        products = self._products[slots][:, slots]
        unit = products.diagonal().min()
        if unit == 0:
            return np.zeros(self._gradients.shape[1]), 0.0
        # Columns of unit length, so that a steep gradient cannot swamp a gentle one.
        shares = np.sqrt(unit / (products.diagonal() + unit))
        normal = (products + unit) * np.outer(shares, shares / unit)
        normal.flat[:: len(slots) + 1] += RIDGE * len(slots)
        factor, _ = lapack.dpotrf(normal)
        target, _ = lapack.dtrtrs(factor, shares, trans=1)
        weights = shares * nnls(factor, target, maxiter=NNLS_STEPS_PER_GRADIENT * len(slots))[0]
        self._unused = slots[weights == 0].tolist()
        vector = (weights / weights.sum()) @ self._gradients[slots]
        return vector, float(np.sqrt(vector @ vector / unit))
