"""Problem (5) with a penalty: minimise  sum_i c_i max(0, 1 - y_i Q(x_i)) + alpha |w|^2 / 2.

Here y is a row's side, +1 or -1; the costs c sum to 1; and w is every weight but the offset. With
alpha = 0 and half of the cost on each side, this is half of the paper's F at margin 1.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from polysep.model.arrays import Floats
from polysep.training.context import FitContext
from polysep.training.convex.terms import Terms
from polysep.training.rows import Rows

# features are clipped here, in robust standard deviations, so that no square overflows
WILD = 1e9


@dataclass(frozen=True, eq=False)
class Sides:
    """Rows of two sides. `costs` is each row's c times its y."""

    X: Floats
    costs: Floats

    @classmethod
    def of(cls, rows: Rows, problem: Floats) -> "Sides":
        """The rows of a binary problem, given as a signed factor on each class's weights."""
        X, labels, weights, taking_part = rows.X, rows.labels, rows.weights, problem != 0
        if np.count_nonzero(taking_part) < len(problem):
            own = taking_part.take(labels).nonzero()[0]
            X, labels, weights = X[own], labels[own], weights[own]
        costs = weights * problem[labels]
        if np.count_nonzero(costs) < len(costs):
            X, costs = X[costs != 0], costs[costs != 0]
        in_range = X.max(initial=0) <= WILD and X.min(initial=0) >= -WILD
        return cls(X if in_range else X.clip(-WILD, WILD), costs)

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, index: Any) -> "Sides":
        return Sides(self.X[index], self.costs[index])

    def shortfalls(self, terms: Terms, point: Floats) -> Floats:
        """1 less each row's margin: where positive, the paper's error e."""
        return 1 - np.sign(self.costs) * terms.scores(self.X, point)


def oracle(terms: Terms, sides: Sides, point: Floats) -> Floats:
    """Section 3.3 on a block; its linear, diagonal and triangular oracles differ only in `terms`.

    The answer is a subgradient of the error sum, that sum, and the cost misclassified on each side.
    """
    scores = terms.scores(sides.X, point)
    costs = sides.costs * (scores * np.sign(sides.costs) < 1)  # of the rows inside the margin
    positive, negative = np.maximum(costs, 0), np.maximum(-costs, 0)
    errors = positive.sum() + negative.sum() - costs @ scores
    wrong = positive @ (scores <= 0), negative @ (scores > 0)
    return np.append(-terms.sums(sides.X, costs), [errors, *wrong])


@register_jitable
def penalty(alpha: float, point: Floats) -> float:
    return alpha / 2 * float(point[:-1] @ point[:-1])


class Solution(NamedTuple):
    point: Floats
    iterations: int
    converged: bool  # or stopped by the time limit, which the user chose


@dataclass(frozen=True)
class StoppingRule:
    """When a solver stops: at a relative gap, after so many iterations, or by the deadline."""

    context: FitContext
    tol: float
    max_iter: int | None = None
    n_problems: int = 1  # how many problems like this one are to be solved

    def out_of_time(self) -> bool:
        return not self.context.has_time()

    def to(self, tol: float) -> "StoppingRule":
        return replace(self, tol=tol)
