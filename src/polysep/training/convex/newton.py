"""The linear system of an interior-point step, solved on the columns' side or on the rows'.

A holds each row's terms times its y, (terms, rows). With stiffnesses d and gradients g, the point u
makes the move m for which

    (R + A diag(d) A') m = A g - R u,    R = diag(alpha, ..., alpha, 0).

A `register_jitable` function is plain NumPy if Python calls it, and is compiled if a kernel does.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from polysep.model.arrays import Floats
from polysep.model.table import BLOCK_CELLS
from polysep.training.convex.factors import cholesky, solve
from polysep.training.convex.problem import Sides
from polysep.training.convex.terms import Terms


class System(NamedTuple):
    """One equation per term; or for alpha > 0 one per row, as the weights combine the rows."""

    signed: Any  # A, as a matrix or `Unstored`
    inner: Floats  # the inner products of the rows, if the equations are theirs; otherwise empty
    alpha: float
    penalty: Floats  # the diagonal of R

    @classmethod
    def of(cls, signed: "Floats | Unstored", alpha: float) -> "System":
        """The system on the side whose factorisation takes fewer multiplications."""
        size, n_rows = signed.shape
        inner, penalty = np.empty((0, 0)), np.zeros(size)
        penalty[:-1] = alpha
        if isinstance(signed, np.ndarray) and alpha and n_rows**3 < size**2 * (3 * n_rows + size):
            inner = signed[:-1].T @ signed[:-1]
        return cls(signed, inner, float(alpha), penalty)


@register_jitable
def factorise(system: System, stiffness: Floats) -> Floats:
    if len(system.inner):
        return cholesky(system.inner, system.alpha / stiffness)
    return cholesky(_squares(system.signed, np.sqrt(stiffness)), system.penalty)


@register_jitable
def move(
    system: System, factor: Floats, stiffness: Floats, gradients: Floats, point: Floats
) -> Floats:
    signed = system.signed
    if not len(system.inner):
        return solve(factor, signed @ gradients - system.penalty * point)
    sides = signed[-1]
    shares, per_offset = solve(factor, gradients / stiffness + point @ signed), solve(factor, sides)
    offset = (sides @ shares) / (sides @ per_offset)
    moved = signed @ (shares - offset * per_offset)
    moved[-1] = offset
    return moved - point


def _squares(signed: "Floats | Unstored", roots: Floats) -> Floats:
    """A diag(d) A', given the square roots of d."""
    return signed.squares(roots) if isinstance(signed, Unstored) else _stored_squares(signed, roots)


def _stored_squares(signed: Floats, roots: Floats) -> Floats:
    scaled = signed * roots
    return scaled @ scaled.T


overload(_squares, strict=False)(lambda signed, roots: _stored_squares)


class Unstored:
    """An A that is too large to keep, so its blocks are made again for each step."""

    __array_ufunc__ = None  # so that NumPy leaves `point @ self` to this class

    def __init__(self, terms: Terms, sides: Sides) -> None:
        self.terms, self.X, self.signs = terms, sides.X, np.sign(sides.costs)
        self.shape = len(terms), len(sides)

    def __rmatmul__(self, point: Floats) -> Floats:
        return self.terms.scores(self.X, point) * self.signs

    def __matmul__(self, gradients: Floats) -> Floats:
        return self.terms.sums(self.X, gradients * self.signs)

    def squares(self, roots: Floats) -> Floats:
        size, total = 1 + BLOCK_CELLS // len(self.terms), np.zeros((len(self.terms),) * 2)
        for start in range(0, len(roots), size):
            block = self.terms.expand(self.X[start : start + size])
            block *= roots[start : start + size]
            total += block @ block.T
        return total
