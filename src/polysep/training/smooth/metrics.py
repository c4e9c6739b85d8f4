"""Linear maps of the rows, which decide along which directions noise regularises.

A map folds back into the planes, so the model never shows which one was used.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats, Indices
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.planes import padded

MAX_MIXED = 512  # columns; a wider table is only ever rescaled


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    map: Floats  # a factor per column, or a (width, width) matrix

    def apply(self, X: Floats) -> Floats:
        return _times(X, self.map)

    def unfolded(self, planes: Planes) -> Planes:
        """Planes of mapped rows, as the same planes of the rows themselves."""
        return planes._replace(weights=_times(planes.weights, self.map.T))

    def folded(self, planes: Planes) -> Planes:
        """The reverse of `unfolded`."""
        inverse = np.linalg.inv(self.map.astype(np.float64)) if self.map.ndim == 2 else 1 / self.map
        return Metric(self.name, inverse).unfolded(planes)

    def only(self, columns: NDArray[np.bool_]) -> "Metric":
        """Blind to the other columns, on which unfolded planes then have no weight."""
        return Metric(self.name, (self.map.T * columns).T)

    def then(self, name: str, other: Floats, X: Floats) -> "Metric":
        """This map followed by another, scaled to keep the typical length of the rows X."""
        first = np.diag(self.map) if self.map.ndim < other.ndim else self.map
        both = (first @ other if other.ndim == 2 else first * other).astype(np.float32)
        before, after = (np.median(lengths(rows)) + 1e-30 for rows in (X, _times(X, both)))
        return Metric(f"{self.name} {name}".strip(), both * np.float32(before / after))


def _times(matrix: Floats, map: Floats) -> Floats:
    used = matrix[:, : len(map)]
    return padded(used @ map if map.ndim == 2 else used * map)


def lengths(X: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", X, X))


def tameness(X: Floats) -> Floats:
    """The factor that brings each row within three typical lengths, so that none can dominate."""
    length = lengths(X) + 1e-9
    return np.minimum(1, 3 * np.quantile(length, 0.6) / length)


def relevance(planes: Planes, X: Floats, width: int) -> Floats:
    """How steeply each column moves the gap between the two best classes, over the rows X."""
    values = X @ planes.weights.T + planes.offsets
    n_faces, counts = planes.face_starts[1], np.diff(planes.polyhedron_starts)
    values = values.reshape(len(X), np.count_nonzero(counts), -1, n_faces)
    heights = values.min(axis=3)
    rows, slopes = np.arange(len(X)), np.zeros((len(X), width), np.float32)
    for sign, surface in zip((1, -1), np.argsort(-heights.max(axis=2)).T, strict=False):
        polyhedron = heights[rows, surface].argmax(axis=1)
        face = values[rows, surface, polyhedron].argmin(axis=1)
        slopes += (
            sign * planes.weights[(surface * counts.max() + polyhedron) * n_faces + face, :width]
        )
    steepness = np.sqrt((slopes**2).mean(axis=0)) + 1e-30
    return steepness / steepness.mean() + 0.02


def half_whitening(X: Floats, labels: Indices) -> Floats:
    """(C + 3% of its mean variance)^(-1/4), where C is the covariance within classes."""
    X = X.astype(np.float64) * tameness(X)[:, None]
    for label in np.unique(labels):
        X[labels == label] -= X[labels == label].mean(axis=0)
    variances, axes = np.linalg.eigh(X.T @ X)
    return (axes * (variances.clip(0) / (variances.mean() + 1e-300) + 0.03) ** -0.25) @ axes.T


def by_range(X: Floats) -> Floats:
    """Equal ranges rather than equal spreads, which suits pixels. A 0/1 column counts as 3 wide."""
    return 1 / np.maximum(np.ptp(X, axis=0), 3)
