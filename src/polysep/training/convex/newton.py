"""The linear system of an interior-point step, solved on the columns' side or on the rows'.

A holds each row's terms times its y, (terms, rows). With stiffnesses d and pulls g, the point u
makes the move m for which

    (R + A diag(d) A') m = A g - R u,    R = diag(alpha, ..., alpha, 0).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from polysep.model.kernels import Floats
from polysep.model.table import BLOCK_CELLS
from polysep.training.convex.problem import Sides
from polysep.training.convex.terms import Terms

Move = Callable[[Floats, Floats], Floats]  # from the pulls and the point
JITTER = 1e-14  # the least share added to the diagonal, which is what lets columns be collinear


class System(ABC):
    """One equation per term. A subclass says how to multiply by A."""

    def __init__(self, size: int, alpha: float) -> None:
        self.alpha, self.penalty = alpha, np.full(size, float(alpha))
        self.penalty[-1] = 0

    @abstractmethod
    def margins(self, point: Floats) -> Floats:
        """A' u."""

    @abstractmethod
    def sums(self, pulls: Floats) -> Floats:
        """A g."""

    @abstractmethod
    def squares(self, roots: Floats) -> Floats:
        """A diag(d) A', given the square roots of d."""

    def factorise(self, stiffness: Floats) -> Move:
        factor = cholesky(self.squares(np.sqrt(stiffness)), self.penalty)
        return lambda pulls, point: _solve(factor, self.sums(pulls) - self.penalty * point)


class Stored(System):
    """A is a matrix in memory."""

    def __init__(self, signed: Floats, alpha: float) -> None:
        super().__init__(len(signed), alpha)
        self.signed, self._scaled = signed, np.empty_like(signed)

    def margins(self, point: Floats) -> Floats:
        return point @ self.signed

    def sums(self, pulls: Floats) -> Floats:
        return self.signed @ pulls

    def squares(self, roots: Floats) -> Floats:
        scaled = np.multiply(self.signed, roots, out=self._scaled)
        return scaled @ scaled.T


class ByRows(Stored):
    """One equation per row, for alpha > 0: the new weights are a combination of the rows."""

    def __init__(self, signed: Floats, alpha: float) -> None:
        super().__init__(signed, alpha)
        self._inner = signed[:-1].T @ signed[:-1]

    def factorise(self, stiffness: Floats) -> Move:
        factor, sides = cholesky(self._inner, self.alpha / stiffness), self.signed[-1]
        per_offset = _solve(factor, sides)

        def move(pulls: Floats, point: Floats) -> Floats:
            shares = _solve(factor, pulls / stiffness + self.margins(point))
            offset = (sides @ shares) / (sides @ per_offset)
            return np.append(self.sums(shares - offset * per_offset)[:-1], offset) - point

        return move


class Unstored(System):
    """A is too large to keep, so its blocks are made again for each step."""

    def __init__(self, terms: Terms, sides: Sides, alpha: float) -> None:
        super().__init__(len(terms), alpha)
        self.terms, self.X, self.signs = terms, sides.X, np.sign(sides.costs)

    def margins(self, point: Floats) -> Floats:
        return self.terms.heights(self.X, point) * self.signs

    def sums(self, pulls: Floats) -> Floats:
        return self.terms.sums(self.X, pulls * self.signs)

    def squares(self, roots: Floats) -> Floats:
        size, total = 1 + BLOCK_CELLS // len(self.terms), np.zeros((len(self.terms),) * 2)
        for start in range(0, len(roots), size):
            block = self.terms.expand(self.X[start : start + size])
            block *= roots[start : start + size]
            total += block @ block.T
        return total


def stored(signed: Floats, alpha: float) -> System:
    """The system on the side whose factorisation takes fewer multiplications."""
    size, n_rows = signed.shape
    by_rows = alpha > 0 and n_rows**3 < size**2 * (3 * n_rows + size)
    return ByRows(signed, alpha) if by_rows else Stored(signed, alpha)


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
