"""The cone of cuts and its analytic centre: section 3.1 of the ACCPM paper.

A point is x = origin + scale * u, and u is the ray v = (t u, t). Cut i reads <h_i, v> <= 0, and
the centre minimises |v|^2 / 2 - sum log s_i over the slacks s_i = -<h_i, v>. Cut 0 is the barrier
t > 0. With multipliers y, the centre solves v = -H'y, s = -Hv and y_i s_i = 1. Newton's method
on those equations starts from any positive y and s, so between two centres the cuts may be
deepened, dropped or rescaled with no need to find an interior point first.
"""

import numpy as np
from scipy.linalg import blas, lapack

from polysep.optimize.result import Array

NEWTON_STEPS = 50  # One or two are usual; this many means that rounding has emptied the cone.
CUT_SIZED_STEPS = 15  # Then the larger system takes over: it copes better with near-equal cuts.
TO_BOUNDARY = 0.9  # A damped step goes this share of the way to the nearest zero.
CENTRED = 10.0  # Every y_i s_i within this factor of 1 will do: more care saves no cuts.
RIDGE = 1e-14  # Relative; keeps the factorisation alive along directions that no cut bounds.
ROUNDING = 1e-15  # A cut gives way by this share of a change in f, so that a far one stays valid.
DROPPED_SHARE = 0.1  # Ranking the cuts costs a Newton step or two, so they go in batches.


class Localisation:
    """The cuts <g_i, x - origin> <= error_i, which every point better than the origin obeys."""

    def __init__(self, gradient: Array, scale: float, capacity: int) -> None:
        self.scale, self._capacity = scale, capacity
        self._storage = self._workspace = np.zeros((1, len(gradient) + 1))
        self._cuts = self._storage  # The rows (g_i, -error_i): a view of the storage's first rows.
        self._cuts[0, -1] = -1.0
        self._slacks, self._multipliers = np.ones(1), np.ones(1)
        self._weighted = self._factor = np.empty((0, 0))  # Left by the latest Newton step.
        self._append(np.append(gradient, 0.0), scale * blas.dnrm2(gradient))

    def __len__(self) -> int:
        return len(self._cuts) - 1

    def centre(self) -> Array | None:
        """The offset from the origin to a point near the centre, or None if rounding hides it."""
        cuts = self._cuts
        for step in range(NEWTON_STEPS):
            newton = self._newton(len(cuts) < cuts.shape[1] and step < CUT_SIZED_STEPS)
            if newton is None:
                break
            ray, multipliers = newton
            self._slacks, inside = _step_towards(self._slacks, -(cuts @ self._scaled(ray)))
            self._multipliers, _ = _step_towards(self._multipliers, multipliers)
            products = self._slacks * self._multipliers
            if inside and products.min() > 1 / CENTRED and products.max() < CENTRED:
                return ray[:-1] * (self.scale / ray[-1])
        return None

    def add(self, gradient: Array, offset: Array, rise: float) -> float:
        """Cut at the latest centre, where f exceeds its value at the origin by `rise`.

        If f fell, that point becomes the origin and all the older cuts deepen. Returns how
        far any cut's plane passes above f at the origin, which for a convex f is only rounding.
        """
        cut = np.append(gradient, -(gradient @ offset))  # The paper's (7).
        slack = self._width(cut)
        if len(self) >= self._capacity:
            self._drop()
        cut[-1] += rise - ROUNDING * abs(rise)
        self._append(cut, slack)
        if rise < 0:
            self._cuts[1:, -1] += self._cuts[1:, :-1] @ offset - rise - ROUNDING * abs(rise)
        excess = float(self._cuts[1:, -1].max())
        np.minimum(self._cuts[:, -1], 0.0, out=self._cuts[:, -1])
        return excess

    def aggregate(self) -> tuple[Array, float]:
        """The cuts' weighted mean (g, error): f(origin + d) >= f(origin) - error + <g, d>."""
        weights = self._multipliers[1:]
        mean = weights @ self._cuts[1:] / weights.sum()
        return mean[:-1], -float(mean[-1])

    def _append(self, cut: Array, slack: float) -> None:
        slack = slack or 1.0  # Only a zero gradient has no width, and it ends the search.
        count = len(self._cuts)
        if count == len(self._storage):  # Doubling: a short run never pays for the full capacity.
            self._storage = np.resize(self._storage, (min(2 * count, self._capacity + 1), len(cut)))
            self._workspace = np.empty_like(self._storage)
        self._storage[count] = cut
        self._cuts = self._storage[: count + 1]
        self._slacks = np.append(self._slacks, slack)
        self._multipliers = np.append(self._multipliers, 1 / slack)

    def _scaled(self, vector: Array) -> Array:
        scaled = vector * self.scale
        scaled[-1] = vector[-1]
        return scaled

    def _newton(self, few_cuts: bool) -> tuple[Array, Array] | None:
        """Where a full step takes v and y, by a cut-sized or a variable-sized system."""
        slacks, multipliers = self._slacks, self._multipliers
        root = np.sqrt(multipliers) / np.sqrt(slacks)
        self._weighted = weighted = self._workspace[: len(root)]
        np.multiply(self._cuts, self.scale * root[:, None], out=weighted)
        weighted[:, -1] /= self.scale
        target = (1 / slacks + multipliers) / root
        system = blas.dsyrk(1.0, weighted.T, trans=few_cuts)
        system.flat[:: len(system) + 1] = 1 + (1 + RIDGE) * system.diagonal()
        self._factor, solution, failed = lapack.dposv(
            system, target if few_cuts else -(target @ weighted), overwrite_a=True
        )
        if failed or not np.isfinite(solution).all():
            return None
        if few_cuts:
            return -(solution @ weighted), root * solution
        return solution, root * (target + weighted @ solution)

    def _width(self, cut: Array) -> float:
        """How far the latest Dikin ellipsoid reaches across a cut: a good guess at its slack."""
        normal = self._scaled(cut)
        if len(self._factor) == len(normal):
            return blas.dnrm2(blas.dtrsv(self._factor, normal, trans=1))
        # The ridge regression of the normal on the other cuts: its least loss is the squared width.
        fit, _ = lapack.dpotrs(self._factor, self._weighted @ normal)
        return float(np.hypot(blas.dnrm2(normal - fit @ self._weighted), blas.dnrm2(fit)))

    def _drop(self) -> None:
        """Forget the cuts that lie farthest outside the Dikin ellipsoid."""
        reach, _ = lapack.dtrtrs(self._factor, self._weighted.T, trans=1)
        leverage = np.einsum("ij,ij->j", reach, reach)
        leverage[0] = np.inf
        kept = np.sort(np.argsort(leverage)[int(DROPPED_SHARE * len(self)) :])
        self._storage[: len(kept)] = self._cuts[kept]
        self._cuts = self._storage[: len(kept)]
        self._slacks, self._multipliers = self._slacks[kept], self._multipliers[kept]


def _step_towards(current: Array, target: Array) -> tuple[Array, bool]:
    """Go as far towards `target` as keeps every entry positive, and say if that is all the way."""
    fall = 1 - (target / current).min()
    if fall <= TO_BOUNDARY:
        return target, True
    return current + TO_BOUNDARY / fall * (target - current), False
