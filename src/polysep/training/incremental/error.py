"""The max-min paper's error function (5), in the form that the discrete gradient method takes.

Planes are held as (polyhedra, faces, terms), and a point's last term is 1, for the offset.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats
from polysep.model.kernels import TILE
from polysep.training.incremental import kernels

# Sorting the rows anew costs about as much as this many passes over them, so it is done once that
# much work has gone into rows that had no error at the last sorting.
PASSES_PER_SORTING = 12
FAR = 5  # a row's gradient is at most that of one this many times as long as the median


@dataclass(frozen=True)
class Sets:
    """The paper's B (inside) and A (outside)."""

    points: Floats  # (rows, terms)
    inside: NDArray[np.bool_]
    weights: Floats
    emphasis: tuple[float, float] = (1.0, 1.0)  # factors on f1 and f2; the paper's are both 1
    ridge: float = 0.0  # times half the normals' squared lengths is added; the paper adds nothing
    rivals: int = 1  # the problems like this one that a classifier solves side by side

    @cached_property
    def shares(self) -> Floats:
        """What each row counts for: 1/p in B and 1/m in A, if the weights are equal."""
        return self.weights / np.bincount(self.inside, self.weights)[self.inside.astype(np.intp)]

    @property
    def signs(self) -> Floats:
        return np.where(self.inside, 1.0, -1.0)

    def errors(self, planes: Floats) -> Floats:
        """Each row's separation error: (3) in A and (4) in B."""
        return np.maximum(0, 1 - self.signs * surface_scores(planes, self.points))

    def parts(self, planes: Floats) -> Floats:
        """f1 and f2, which are (8) and (9). Their sum is (5)."""
        return np.asarray(np.bincount(self.inside, self.shares * self.errors(planes)), float)


def tempered(points: Floats, weights: Floats) -> Floats:
    """The weights, less for far rows: an error grows with distance, so one outlier could rule F."""
    lengths = _lengths(points)
    usual = np.quantile(lengths, 0.5, weights=weights, method="inverted_cdf")
    return weights * np.minimum(1, FAR * usual / lengths)


def _lengths(points: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", points, points))


def with_ones(X: Floats) -> Floats:
    """Rows as points: in C order, with a last term of 1."""
    return np.ascontiguousarray(np.column_stack([X, np.ones(len(X))]))


def surface_scores(planes: Floats, points: Floats) -> Floats:
    """The max-min function (1) at each point."""
    return (planes @ points.T).min(axis=1).max(axis=0)


class ErrorFunction:
    """(5) for planes of one shape, along one line at a time. It does the paper's further work.

    Each plane's value is linear along a line, so a whole line search takes one matrix product.
    And a well separated row stays so until some plane has moved by the row's reach, which is its
    spare margin over its length. Rows are kept in order of their reach from an anchor, and those
    out of reach are skipped, which changes no value.
    """

    def __init__(self, sets: Sets, start: Floats) -> None:
        n_rows, n_terms = sets.points.shape
        n_tiles = -(-n_rows // TILE)
        self.points, self.n_faces = sets.points, start.shape[1]
        self.ridge = sets.ridge
        self.lengths = _lengths(sets.points)
        self.order = np.arange(n_rows)
        self.origin = self.anchor = start.reshape(-1, n_terms)
        self.direction, self.planes = np.zeros_like(self.origin), np.zeros_like(self.origin)
        self._given = start
        self.tiles = np.zeros((n_tiles, n_terms - 1, TILE))
        self.levels, self.rates = np.zeros((2, n_tiles, len(self.origin), TILE))
        self.notes = tuple(np.zeros((4, (n_tiles + 1) * TILE)))
        self.signs, self.shares, self.shortfalls, _ = self.notes
        self.signs[:n_rows], self.shares[:n_rows] = sets.signs, sets.shares
        self.shares[:n_rows] *= np.take(sets.emphasis, sets.inside)
        self.reaches = np.zeros(n_tiles)
        # Counts of tiles: with levels, with rates, in the latest value, in error at the anchor.
        self.n_levels = self.n_rates = self.n_valued = self.n_wrong = 0
        self.wasted = 0
        kernels.fill_tiles(self.points, self.order, self.tiles)
        self._sort()

    def __call__(self, planes: Floats) -> float:
        return self.along(planes.copy(), np.zeros_like(planes)).value(0.0)

    def along(self, origin: Floats, direction: Floats) -> "ErrorFunction":
        """Turn to the line `origin + step * direction`, given as flat vectors."""
        if origin is not self._given:  # the solver keeps one array for as long as it stays
            self._given, self.origin, self.n_levels = origin, origin.reshape(self.anchor.shape), 0
        self.direction, self.n_rates = direction.reshape(self.anchor.shape), 0
        if self.wasted > PASSES_PER_SORTING * len(self.tiles):
            self._sort()
        return self

    def value(self, step: float) -> float:
        squares = kernels.move(self.origin, self.direction, step, self.planes)
        count = kernels.tiles_in_reach(self.reaches, self.anchor, self.planes)
        self.wasted += count - self.n_wrong
        return self._value_on(count, step) + self.ridge * squares / 2

    def gradient(self, step: float) -> NDArray[np.float64]:
        """Remark 9: F is linear near the point just valued, so no more values are needed."""
        gradient, order = self.ridge * self.planes, self.order[: self.n_valued * TILE]
        gradient[:, -1] = 0
        kernels.sum_gradients(self.points, order, *self.notes, gradient)
        return np.asarray(gradient, np.float64).ravel()

    def _value_on(self, count: int, step: float) -> float:
        """The error of the first `count` tiles."""
        if count > self.n_levels:
            kernels.project(self.tiles, self.n_levels, count, self.origin, self.levels)
            self.n_levels = count
        if count > self.n_rates and step:
            kernels.project(self.tiles, self.n_rates, count, self.direction, self.rates)
            self.n_rates = count
        self.n_valued = count
        return kernels.sum_errors(self.levels, self.rates, step, count, self.n_faces, *self.notes)

    def _sort(self) -> None:
        """Anchor at the origin, and put the rows that are nearest to having an error first."""
        n_rows = len(self.order)
        self._value_on(len(self.tiles), 0.0)
        reaches = -self.shortfalls[:n_rows] / self.lengths[self.order]
        ranks = np.argsort(reaches)
        self.order, self.reaches = self.order[ranks], reaches[ranks[::TILE]]
        self.signs[:n_rows], self.shares[:n_rows] = self.signs[ranks], self.shares[ranks]
        kernels.fill_tiles(self.points, self.order, self.tiles)
        self.anchor, self.n_wrong = self.origin, int(np.count_nonzero(self.reaches <= 0))
        self.n_levels = self.n_rates = self.wasted = 0
