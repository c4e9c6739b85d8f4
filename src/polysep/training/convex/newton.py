"""The linear system of an interior-point step, solved on the columns' side or on the rows'.

With the signed rows A (coordinates, rows), stiffnesses d and pulls g, the move m of the point u is

    (R + A diag(d) A') m = A g - R u,    R = diag(alpha, ..., alpha, 0).
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from polysep.model.kernels import Floats

Move = Callable[[Floats, Floats], Floats]  # from the pulls and the point
JITTER = 1e-14  # the least share added to the diagonal, which is what lets columns be collinear


class Columns:
    """One equation per coordinate."""

    def __init__(self, signed: Floats, alpha: float) -> None:
        self.signed, self.alpha = signed, alpha
        self.penalty = np.append(np.full(len(signed) - 1, alpha), 0)
        self._scaled = np.empty_like(signed)

    def factorise(self, stiffness: Floats) -> Move:
        scaled = np.multiply(self.signed, np.sqrt(stiffness), out=self._scaled)
        factor = cholesky(scaled @ scaled.T, self.penalty)
        return lambda pulls, point: _solve(factor, self.signed @ pulls - self.penalty * point)


class Rows:
    """One equation per row, for alpha > 0: the new weights are a combination of the rows."""

    def __init__(self, signed: Floats, alpha: float) -> None:
        self.signed, self.alpha = signed, alpha
        self._inner = signed[:-1].T @ signed[:-1]

    def factorise(self, stiffness: Floats) -> Move:
        factor, sides = cholesky(self._inner, self.alpha / stiffness), self.signed[-1]
        per_offset = _solve(factor, sides)

        def move(pulls: Floats, point: Floats) -> Floats:
            shares = _solve(factor, pulls / stiffness + point @ self.signed)
            offset = (sides @ shares) / (sides @ per_offset)
            return np.append(self.signed[:-1] @ (shares - offset * per_offset), offset) - point

        return move


def system(signed: Floats, alpha: float) -> Columns | Rows:
    """The side whose factorisation takes fewer multiplications."""
    size, n_rows = signed.shape
    on_rows = alpha > 0 and n_rows**3 < size**2 * (3 * n_rows + size)
    return Rows(signed, alpha) if on_rows else Columns(signed, alpha)


def cholesky(matrix: Floats, added: Floats, jitter: float = JITTER) -> Floats:
    """The lower factor of a semidefinite matrix, with `added` and a little more on its diagonal."""
    diagonal = matrix.diagonal() + added
    diagonal[diagonal <= 0] = 1  # a term that is zero in every row
    while jitter < 1:
        shifted = matrix.copy()
        shifted.ravel()[:: len(matrix) + 1] = diagonal * (1 + jitter)
        factor, failed = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)
        if not failed:
            return factor
        jitter *= 100
    raise np.linalg.LinAlgError("The matrix is not semidefinite.")


def _solve(factor: Floats, vector: Floats) -> Floats:
    return lapack.dpotrs(factor, vector, lower=True)[0]
