"""Linear maps of the dense features, which decide along which directions noise regularises.

A map folds back into the planes, so the model never shows which one was used.
"""

from dataclasses import dataclass

import numpy as np

from polysep.model.arrays import Floats, Indices, Mask
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.simd import padded


@dataclass(frozen=True, eq=False)
class Preconditioner:
    name: str
    map: Floats  # a factor per feature, or a (width, width) matrix

    def apply(self, X: Floats) -> Floats:
        return _times(X, self.map) if self.name else X

    def unfolded(self, planes: Planes) -> Planes:
        """Planes of mapped rows, as the same planes of the rows themselves."""
        return planes._replace(weights=_times(planes.weights, self.map.T))

    def folded(self, planes: Planes) -> Planes:
        """The reverse of `unfolded`."""
        inverse = np.linalg.inv(self.map.astype(np.float64)) if self.map.ndim == 2 else 1 / self.map
        return Preconditioner(self.name, inverse).unfolded(planes)

    def only(self, features: Mask) -> "Preconditioner":
        """Blind to the other features, on which unfolded planes then have no weight."""
        return Preconditioner(f"{self.name} pruned".strip(), (self.map.T * features).T)

    def then(self, name: str, other: Floats, X: Floats) -> "Preconditioner":
        """This map followed by another, scaled to keep the typical length of the dense rows X."""
        first = np.diag(self.map) if self.map.ndim < other.ndim else self.map
        both = (first @ other if other.ndim == 2 else first * other).astype(np.float32)
        before, after = (np.median(_lengths(rows)) + 1e-30 for rows in (X, _times(X, both)))
        return Preconditioner(f"{self.name} {name}".strip(), both * np.float32(before / after))


def _times(matrix: Floats, map: Floats) -> Floats:
    """A padded copy, with the first columns mapped and any others as they were."""
    product, first = padded(matrix), matrix[:, : len(map)]
    product[:, : len(map)] = first @ map if map.ndim == 2 else first * map
    return product


def _lengths(X: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", X, X))


def outlier_weights(X: Floats) -> Floats:
    """The factor that brings each row within three typical lengths, so that none can dominate."""
    lengths = _lengths(X) + 1e-9
    return np.minimum(1, 3 * np.quantile(lengths, 0.6) / lengths)


def relevance(planes: Planes, X: Floats) -> Floats:
    """How steeply each feature moves the gap between the two best classes, over dense rows X."""
    weights = planes.weights[:, : X.shape[1]]
    n_faces, counts = planes.face_starts[1], np.diff(planes.polyhedron_starts)
    values = (X @ weights.T + planes.offsets).reshape(len(X), np.count_nonzero(counts), -1, n_faces)
    lowest = values.min(axis=3)
    rows, slopes = np.arange(len(X)), np.zeros(X.shape, np.float32)
    for sign, surface in zip((1, -1), np.argsort(-lowest.max(axis=2)).T, strict=False):
        polyhedron = lowest[rows, surface].argmax(axis=1)
        face = values[rows, surface, polyhedron].argmin(axis=1)
        slopes += sign * weights[(surface * counts.max() + polyhedron) * n_faces + face]
    return np.sqrt((slopes**2).mean(axis=0)) + 1e-30


def half_whitening(X: Floats, labels: Indices) -> Floats:
    """(C + 3% of its mean variance)^(-1/4), where C is the covariance within classes."""
    X = X.astype(np.float64) * outlier_weights(X)[:, None]
    for label in np.unique(labels):
        X[labels == label] -= X[labels == label].mean(axis=0)
    variances, axes = np.linalg.eigh(X.T @ X)
    return (axes * (variances.clip(0) / (variances.mean() + 1e-300) + 0.03) ** -0.25) @ axes.T


def by_range(X: Floats) -> Floats:
    """Equal ranges rather than equal deviations, which suits pixels. A 0/1 column counts as 3."""
    return 1 / np.maximum(np.ptp(X, axis=0), 3)
