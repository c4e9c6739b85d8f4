"""The function along a line, and the discrete gradient (the max-min paper's Definition 2)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from polysep.optimize.objective import Objective
from polysep.optimize.result import Array

# Definition 2's z as a share of lambda, so that the differences seldom straddle a kink...
DIFFERENCE_SHARE = 1e-4
# ...but no less than this share of the point's size, below which rounding swamps them.
SHORTEST_DIFFERENCE = 1e-10
# A float32 or rounded function may not notice so short a step. It then gets one as long as lambda.
COARSE = 1 / DIFFERENCE_SHARE


class Line(Protocol):
    """A function restricted to `origin + step * direction`, by one who knows its structure."""

    def value(self, step: float) -> float:
        """The function's value at that point."""

    def gradient(self, step: float) -> Array:
        """Its difference quotients, or the gradient of an active piece, at that point.

        This is asked for only straight after `value` at the same step.
        """


Restriction = Callable[[Array, Array], Line]  # (origin, unit direction), both to be left unchanged


def match_secant(gradient: Array, direction: Array, slope: float) -> Array:
    """Finish Definition 2: reset one coordinate so that `result @ direction` equals `slope`.

    With slope = (f(x + lambda g) - f(x)) / lambda, and `gradient` taken at x + lambda g.
    """
    largest = np.abs(direction).argmax()
    matched = gradient.copy()
    matched[largest] += (slope - gradient @ direction) / direction[largest]
    return matched


def difference_quotients(objective: Objective, point: Array, value: float, scale: float) -> Array:
    """Definition 2's quotients, with alpha = 1: each coordinate moves in turn and stays moved."""
    length = max(DIFFERENCE_SHARE * scale, SHORTEST_DIFFERENCE * np.abs(point).max())
    corner, quotients = point.copy(), np.zeros(len(point))
    for j, origin in enumerate(point.tolist()):
        for target in (origin + length, origin - length):  # Backwards if forwards fails.
            corner[j] = target
            moved = objective.value(corner)
            if moved < math.inf:
                quotients[j], value = (moved - value) / (target - origin), moved
                break
        else:
            corner[j] = origin
    return quotients


@dataclass
class Ray:
    """A line as the solver sees it: through the door, with or without the user's shortcuts."""

    objective: Objective
    origin: Array
    direction: Array
    line: Line | None
    _latest: tuple[float, Array] | None = None

    def point(self, step: float) -> Array:
        """The point that lies `step` along the line."""
        if self._latest is None or self._latest[0] != step:
            self._latest = step, self.origin + step * self.direction
        return self._latest[1]

    def value(self, step: float) -> float:
        """The function's value there."""
        shortcut = None if self.line is None else partial(self.line.value, step)
        return self.objective.value(self.point(step), shortcut)

    def gradient(self, step: float, value: float) -> Array:
        """The gradient there, given the value just found, by the cheapest means at hand."""
        shortcut = None if self.line is None else partial(self.line.gradient, step)
        if shortcut or self.objective.has_gradient:
            return self.objective.gradient(self.point(step), shortcut)
        quotients = partial(difference_quotients, self.objective, self.point(step), value)
        fine = quotients(step)
        return fine if fine.any() else quotients(COARSE * step)
