"""Cholesky factors: by LAPACK when Python asks, and by plain loops inside a kernel.

Numba cannot cache a kernel that calls SciPy, and only small matrices are factorised in kernels.
"""

import numpy as np
from numba.extending import overload, register_jitable
from scipy.linalg import blas, lapack

from polysep.model.arrays import Floats

JITTER = 1e-14  # the least share added to the diagonal, which is what lets columns be collinear
_SIMD = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


@register_jitable
def cholesky(matrix: Floats, added: Floats, jitter: float = JITTER) -> Floats:
    """The lower factor of a semidefinite matrix, with `added` and a little more on its diagonal."""
    diagonal = matrix.ravel()[:: len(matrix) + 1] + added
    diagonal = diagonal + (diagonal == 0)  # a term that is zero in every row
    while jitter < 1:
        factor, failed = _factor(matrix, diagonal * (1 + jitter))
        if not failed:
            return factor
        jitter *= 100
    raise np.linalg.LinAlgError("The matrix is not semidefinite.")


def solve(factor: Floats, vector: Floats) -> Floats:
    """The x for which factor factor' x = vector."""
    return blas.dtrsv(factor, blas.dtrsv(factor, vector, lower=True), lower=True, trans=True)


def _factor(matrix: Floats, diagonal: Floats) -> tuple[Floats, bool]:
    shifted = matrix.copy()
    np.fill_diagonal(shifted, diagonal)
    return lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)


def _factor_by_loops(matrix: Floats, diagonal: Floats) -> tuple[Floats, bool]:
    factor = np.empty(matrix.shape)
    for j in range(len(matrix)):
        pivot = diagonal[j] - _dot(factor[j], factor[j], j)
        if not pivot > 0:
            return factor, True
        factor[j, j] = root = np.sqrt(pivot)
        for i in range(j + 1, len(matrix)):
            factor[i, j] = (matrix[j, i] - _dot(factor[i], factor[j], j)) / root
    return factor, False


def _solve_by_loops(factor: Floats, vector: Floats) -> Floats:
    x = np.empty(len(vector))
    for i in range(len(x)):
        x[i] = (vector[i] - _dot(factor[i], x, i)) / factor[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] = known = x[i] / factor[i, i]
        for j in range(i):
            x[j] -= known * factor[i, j]
    return x


@register_jitable(_nrt=False, forceinline=True, **_SIMD)
def _dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


overload(_factor, _SIMD, strict=False)(lambda matrix, diagonal: _factor_by_loops)
overload(solve, _SIMD, strict=False)(lambda factor, vector: _solve_by_loops)
