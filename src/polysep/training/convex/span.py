"""Coordinates for a set of rows, never more of them than there are rows."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from polysep.model.arrays import Floats
from polysep.training.convex.terms import Terms

RANK = 1e-13  # a row is in the span of the others once this share of its squared length is left


class Span:
    """The rows' terms, or past `excess` terms to a row, the same vectors in an orthonormal basis.

    The best weights lie in the rows' span, and the basis keeps lengths, so the problem is the same.
    `table` is (coordinates, rows), and its last coordinate is the constant 1.
    """

    def __init__(self, terms: Terms, X: Floats, excess: float = 1) -> None:
        self.terms, self.X, self.reduced = terms, X, len(terms) > excess * len(X) + 1
        if not self.reduced:
            self.table = terms.expand(X)
            return
        inner = terms.inner_products(X)
        lengths = np.sqrt(inner.diagonal().clip(min=np.finfo(float).tiny))
        # At unit length, so that one wild row does not make the others look like round-off.
        factor, order, rank, _ = lapack.dpstrf(inner / lengths / lengths[:, None], tol=RANK)
        self._basis = order[:rank] - 1
        self.table = np.ones((rank + 1, len(X)))
        self.table[:rank, order - 1] = np.triu(factor[:rank]) * lengths[order - 1]
        self._triangle = self.table[:-1, self._basis]

    def lift(self, point: Floats) -> Floats:
        """A point in these coordinates as one weight per term."""
        if not self.reduced:
            return point
        shares = solve_triangular(self._triangle, point[:-1], check_finite=False)
        return np.append(self.terms.sums(self.X[self._basis], shares)[:-1], point[-1])
