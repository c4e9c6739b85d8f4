"""The terms of a quadric: the encoded features, half the product of some pairs, and a constant 1.

A point is one weight per term, so its last entry is the offset. Only `expand` stores the terms of
every row; scores, sums and inner products are taken from the features.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from polysep.model import Encoding, Surfaces
from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import NUMBER
from polysep.model.table import BLOCK_CELLS

MAX_PRODUCTS = 2_000_000  # a model file of about 100 MB per surface
HALF = 0.5  # so the penalty is harder on a product than on a feature, which validates better
DENSE = 32  # one product in this many of the matrix's entries makes matrix products the faster way


@dataclass(frozen=True, eq=False)
class Terms:
    width: int  # the number of features
    # (products, 2), the upper triangle's entries that may be other than zero
    pairs: Indices = field(default_factory=lambda: np.empty((0, 2), np.intp))
    complete: bool = False  # whether each product of two features is either here or always zero

    @classmethod
    def linear(cls, encoding: Encoding) -> "Terms":
        return cls(encoding.width)

    @classmethod
    def diagonal(cls, encoding: Encoding) -> "Terms":
        each = np.arange(encoding.width)
        return cls(encoding.width, _useful(encoding, each, each))

    @classmethod
    def full(cls, encoding: Encoding) -> "Terms":
        if (count := encoding.width * (encoding.width + 1) // 2) > MAX_PRODUCTS:
            raise ValueError(
                f"A full quadric of this table has {count:,} products, and the limit is "
                f"{MAX_PRODUCTS:,}: use terms='diagonal' or a list of column pairs."
            )
        return cls(
            encoding.width, _useful(encoding, *np.triu_indices(encoding.width)), complete=True
        )

    @classmethod
    def between(cls, encoding: Encoding, columns: Iterable[tuple[int, int]]) -> "Terms":
        """Section 2.2's pattern: for each pair of raw columns, the products of their features."""
        source = encoding.feature_table[:, 0]
        pairs = {
            (min(left, right), max(left, right))
            for first, second in columns
            for left in np.flatnonzero(source == first)
            for right in np.flatnonzero(source == second)
        }
        lefts, rights = np.array(sorted(pairs), np.intp).reshape(-1, 2).T
        return cls(encoding.width, _useful(encoding, lefts, rights))

    def __len__(self) -> int:
        return self.width + len(self.pairs) + 1

    def expand(self, X: Floats) -> Floats:
        """Each term at each row, (terms, rows)."""
        table = np.empty((len(self), len(X)))
        table[: self.width], table[-1] = X.T, 1
        for part in self._parts(len(X)):
            left, right = self.pairs[part].T
            np.multiply(HALF * table[left], table[right], out=table[self.width : -1][part])
        return table

    def scores(self, X: Floats, point: Floats) -> Floats:
        """The paper's Q(x), its (6), at each row."""
        scores, quadratic = X @ point[: self.width] + point[-1], HALF * point[self.width : -1]
        if self._dense:
            matrix = np.zeros(self.width**2)
            matrix[self._places] = quadratic
            return scores + np.einsum("ij,ij->i", X @ matrix.reshape(self.width, -1), X)
        for part in self._parts(len(X)):
            scores += self._products(X, part) @ quadratic[part]
        return scores

    def sums(self, X: Floats, factors: Floats) -> Floats:
        """Each term summed over the rows, with a factor on each row."""
        if self._dense:
            X, factors = X[factors != 0], factors[factors != 0]
            quadratic = [((X.T * factors) @ X).ravel()[self._places]]
        else:
            quadratic = [factors @ self._products(X, part) for part in self._parts(len(X))]
        return np.concatenate([factors @ X, *(HALF * part for part in quadratic), [factors.sum()]])

    def inner_products(self, X: Floats) -> Floats:
        """Of each two rows' terms, the constant aside, (rows, rows)."""
        inner = X @ X.T
        if self.complete:  # (x . z)^2 holds each square once and each other product twice
            left, right = self.pairs.T
            signs = np.where(np.isin(np.arange(self.width), left[left == right]), 0.5, -0.5)
            return inner + HALF**2 * (inner**2 / 2 + (X**2 * signs) @ (X**2).T)
        for part in self._parts(len(X)):
            products = HALF * self._products(X, part)
            inner += products @ products.T
        return inner

    def surfaces(self, points: Sequence[Floats]) -> Surfaces:
        """One surface per point."""
        table = np.array(points)
        table[:, self.width : -1] *= HALF
        return Surfaces.flat(table[:, :-1], table[:, -1], self.pairs)

    def squared_lengths(self, X: Floats) -> Floats:
        """Of each row's terms, the constant aside."""
        return self.scores(X**2, np.repeat([1, HALF, 0], [self.width, len(self.pairs), 1]))

    @property
    def _dense(self) -> bool:
        return len(self.pairs) * DENSE > self.width**2

    @cached_property
    def _places(self) -> Indices:
        return self.pairs[:, 0] * self.width + self.pairs[:, 1]

    def _parts(self, n_rows: int) -> list[slice]:
        size = max(1, BLOCK_CELLS // 8 // max(1, n_rows))
        return [slice(start, start + size) for start in range(0, len(self.pairs), size)]

    def _products(self, X: Floats, part: slice) -> Floats:
        left, right = self.pairs[part].T
        return X[:, left] * X[:, right]


def _useful(encoding: Encoding, left: Indices, right: Indices) -> Indices:
    """Within a column only a number's square is new: any other product is 0, or a feature again."""
    source, kind = encoding.feature_table[:, :2].T
    new = (source[left] != source[right]) | ((left == right) & (kind[left] == NUMBER))
    return np.column_stack([left[new], right[new]])
