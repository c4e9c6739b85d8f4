"""Discrete gradients taken near a point, and the shortest vector in their convex hull."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from polysep.jit import require_jit
from polysep.optimize.result import Array

RIDGE = 1e-13  # Relative; keeps the Gram matrix of dependent gradients positive definite.
PIVOTS_PER_GRADIENT = 5  # One or two in all are usual; rounding could make them go round for ever.

Slots = NDArray[np.intp]


class Bundle:
    """At most `capacity` gradients, each with the point at which it was taken."""

    def __init__(self, capacity: int, dimension: int) -> None:
        self._gradients, self._points = np.zeros((2, capacity, dimension))
        self._products, self._weights = np.zeros((capacity, capacity)), np.zeros(capacity)
        self._slots, self._count = np.arange(capacity), 0  # The rows in use lead, oldest first.

    def __len__(self) -> int:
        return self._count

    def add(self, gradient: Array, point: Array) -> None:
        """Take a gradient in; when full, in place of the oldest unused one, or else the oldest."""
        if self._count == len(self._slots):
            _retire(self._slots, self._weights)
        else:
            self._count += 1
        slots = self._slots[: self._count]
        slot = slots[-1]
        self._gradients[slot], self._points[slot], self._weights[slot] = gradient, point, 0
        _multiply_last(self._gradients, slots, self._products)

    def keep_near(self, point: Array, radius: float) -> None:
        """Forget the gradients that were taken farther than `radius` from `point`."""
        self._count = _near_first(self._points, self._slots[: self._count], point, radius)

    def shortest(self) -> tuple[Array, float]:
        """The hull's least-norm point, and its length as a share of the shortest gradient's."""
        return _shortest(self._gradients, self._products, self._slots[: self._count], self._weights)


def _compiled(function: Callable[..., Any]) -> Any:
    require_jit()
    compiled = numba.njit(function, nogil=True, error_model="numpy", fastmath={"reassoc"})
    with suppress(RuntimeError):  # No folder is writable.
        compiled.enable_caching()
    return compiled


@_compiled
def _retire(slots: Slots, weights: Array) -> None:
    """Move the first slot of weight zero, or else the first of all, to the end."""
    first = 0
    while first < len(slots) and weights[slots[first]] > 0:
        first += 1
    for place in range(first % len(slots), len(slots) - 1):
        slots[place], slots[place + 1] = slots[place + 1], slots[place]


@_compiled
def _multiply_last(gradients: Array, slots: Slots, products: Array) -> None:
    last = slots[-1]
    for slot in slots:
        product = _dot(gradients[slot], gradients[last], gradients.shape[1])
        products[slot, last] = products[last, slot] = product


@_compiled
def _near_first(points: Array, slots: Slots, point: Array, radius: float) -> int:
    count = 0
    for place, slot in enumerate(slots):
        square = 0.0
        for j in range(len(point)):
            square += (points[slot, j] - point[j]) ** 2
        if square <= radius**2:
            slots[place], slots[count], count = slots[count], slot, count + 1
    return count


@_compiled
def _shortest(gradients: Array, products: Array, slots: Slots, weights: Array) -> Any:
    """With the gradients as the columns of G, the nonnegative least-squares solution of
    [G; 1'] a = [0; 1] is proportional to the point's weights. The last weights are its start."""
    size, vector, unit = len(slots), np.zeros(gradients.shape[1]), math.inf
    for slot in slots:
        unit = min(unit, products[slot, slot])
    if unit == 0:
        return vector, 0.0
    # Columns of unit length, so that a steep gradient cannot swamp a gentle one.
    shares, solution, normal = np.zeros(size), np.zeros(size), np.zeros((size, size))
    for i, slot in enumerate(slots):
        shares[i] = math.sqrt(unit / (products[slot, slot] + unit))
        solution[i] = weights[slot] / shares[i]
        for j in range(i + 1):
            entry = (products[slot, slots[j]] + unit) * (shares[i] * shares[j] / unit)
            normal[i, j] = normal[j, i] = entry + RIDGE * size * (i == j)
    _nonnegative_solve(normal, shares, solution)
    total = _dot(shares, solution, size)
    for i, slot in enumerate(slots):
        weight = weights[slot] = shares[i] * solution[i] / total
        for j in range(len(vector) if weight else 0):
            vector[j] += weight * gradients[slot, j]
    return vector, math.sqrt(_dot(vector, vector, len(vector)) / unit)


@_compiled
def _nonnegative_solve(matrix: Array, target: Array, x: Array) -> None:
    """Lawson and Hanson's active sets: from x >= 0, to the least x' matrix x / 2 - target' x."""
    size, newest = len(x), -1
    factor, aim, free = np.zeros((size, size)), np.zeros(size), np.zeros(size, np.intp)
    count = factored = 0
    for i in range(size):
        free[count], count = i, count + (x[i] > 0)
    for _ in range(PIVOTS_PER_GRADIENT * size):
        _solve(matrix, target, free[:count], factor, factored, aim)
        step, blocking = 1.0, -1
        for place, i in enumerate(free[:count]):
            if aim[place] < 0 and x[i] / (x[i] - aim[place]) <= step:
                step, blocking = x[i] / (x[i] - aim[place]), place
        for place, i in enumerate(free[:count]):
            x[i] = 0.0 if place == blocking else max(x[i] + step * (aim[place] - x[i]), 0.0)
        if blocking >= 0:
            if free[blocking] == newest and not step:  # Only rounding had let it in.
                return
            count, factored = count - 1, blocking
            for place in range(blocking, count):
                free[place] = free[place + 1]
            continue
        steepest, newest = 0.0, -1
        for i in range(size):
            slope = 0.0 if x[i] else target[i] - _dot(matrix[i], x, size)
            if slope > steepest:
                steepest, newest = slope, i
        if newest < 0 or count == size:
            return
        free[count], factored, count = newest, count, count + 1


@_compiled
def _solve(matrix: Array, target: Array, free: Slots, factor: Array, kept: int, out: Array) -> None:
    """Solve the equations of the free variables. The Cholesky factor's first rows are kept."""
    for row, i in enumerate(free):
        for column in range(row + 1 if row >= kept else 0):
            rest = matrix[i, free[column]] - _dot(factor[row], factor[column], column)
            diagonal = factor[column, column] if column < row else math.sqrt(max(rest, RIDGE))
            factor[row, column] = rest / diagonal if column < row else diagonal
        out[row] = (target[i] - _dot(factor[row], out, row)) / factor[row, row]
    for row in range(len(free) - 1, -1, -1):
        out[row] /= factor[row, row]
        for column in range(row):
            out[column] -= out[row] * factor[row, column]


@_compiled
def _dot(a: Array, b: Array, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total
