"""The surfaces, and the rules that turn their scores into a class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import LARGEST


def frozen(values: Any, dtype: Any = None) -> NDArray[Any]:
    """A private, contiguous, read-only copy."""
    array = np.array(values, dtype, order="C")
    array.flags.writeable = False
    return array


def starts(sizes: Any) -> Indices:
    """Where runs of these sizes begin, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(sizes))).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Surfaces:
    """Functions of an encoded row: each is a maximum over polyhedra of a minimum over faces.

    A face's value is <weights[face], terms> + offsets[face]. The terms are the encoded features,
    followed by the product of each pair in `products`. So a hyperplane is one polyhedron of one
    face, and a quadric is that with products.
    """

    weights: Floats  # (faces, terms)
    offsets: Floats  # (faces,)
    face_starts: Indices  # polyhedron p owns the faces face_starts[p] : face_starts[p + 1]
    polyhedron_starts: Indices  # likewise, the polyhedra of each surface
    products: Indices = field(default_factory=lambda: np.empty((0, 2), np.intp))  # (pairs, 2)

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            dtype = np.float64 if name in ("weights", "offsets") else np.intp
            object.__setattr__(self, name, frozen(value, dtype))
        # The kernels trust these, and check no index.
        if self.weights.ndim != 2 or self.offsets.shape != self.weights.shape[:1]:
            raise ValueError("Each face needs one row of weights and one offset.")
        if not all((np.abs(part) <= LARGEST).all() for part in (self.weights, self.offsets)):
            raise ValueError("Weights and offsets must be finite.")
        if not (
            _partitions(self.face_starts, len(self.offsets))
            and _partitions(self.polyhedron_starts, len(self.face_starts) - 1)
        ):
            raise ValueError("Each surface needs a polyhedron, and each polyhedron a face.")
        within = (self.products >= 0) & (self.products < self.width)
        if self.products.shape[1:] != (2,) or not within.all():
            raise ValueError("Each product must be of two encoded columns.")

    @classmethod
    def of(cls, surfaces: Sequence[Sequence[Floats]]) -> "Surfaces":
        """From nested lists: each polyhedron is a (faces, width + 1) array, offsets last."""
        polyhedra = [np.atleast_2d(polyhedron) for surface in surfaces for polyhedron in surface]
        planes = np.concatenate(polyhedra)
        sizes = starts([len(p) for p in polyhedra]), starts([len(s) for s in surfaces])
        return cls(planes[:, :-1], planes[:, -1], *sizes)

    @classmethod
    def flat(cls, weights: Floats, offsets: Floats, products: Any = ()) -> "Surfaces":
        """One hyperplane, or with `products` one quadric, per row of `weights`."""
        each = np.arange(len(offsets) + 1)
        return cls(weights, offsets, each, each, np.reshape(products, (-1, 2)))

    def __len__(self) -> int:
        return len(self.polyhedron_starts) - 1

    @property
    def width(self) -> int:
        """The number of encoded features."""
        return self.weights.shape[1] - len(self.products)

    def polyhedra(self, surface: int) -> Iterator[slice]:
        """The faces of each of a surface's polyhedra."""
        first, last = self.polyhedron_starts[surface : surface + 2]
        return (slice(*ends) for ends in pairwise(self.face_starts[first : last + 1].tolist()))

    def terms(self, encoded: Floats) -> Floats:
        """Encoded rows with their products appended."""
        left, right = self.products.T
        return np.concatenate([encoded, encoded[..., left] * encoded[..., right]], axis=-1)

    def polyhedron_scores(self, face_scores: Floats) -> Floats:
        """The lowest face of each polyhedron, from (rows, faces) to (rows, polyhedra)."""
        values = np.ascontiguousarray(face_scores.T)
        firsts, counts = self.face_starts[:-1], np.diff(self.face_starts)
        scores = values[firsts]
        for face in range(1, counts.max()):
            np.minimum(scores, values[firsts + np.minimum(face, counts - 1)], out=scores)
        return scores.T


def _partitions(cuts: Indices, total: int) -> bool:
    if cuts.ndim != 1 or len(cuts) < 2:
        return False
    return bool(cuts[0] == 0 and cuts[-1] == total and (cuts[1:] > cuts[:-1]).all())


@dataclass(frozen=True)
class Sign:
    """Two classes, one surface: class `inside` gets the surface's score, and the other zero."""

    inside: int = 1

    def owners(self, n_classes: int) -> list[int]:
        """The class that each surface speaks for."""
        return [self.inside]


@dataclass(frozen=True)
class Highest:
    """One surface per class, whose score is the class's."""

    def owners(self, n_classes: int) -> list[int]:
        return list(range(n_classes))


@dataclass(frozen=True)
class Vote:
    """One surface per pair i < j, a win for j where it is positive and for i elsewhere.

    A class scores its wins plus m / (3 (|m| + 1)), where m sums its pairs' scores in its favour.
    """

    def pairs(self, n_classes: int) -> list[tuple[int, int]]:
        return list(combinations(range(n_classes), 2))

    def owners(self, n_classes: int) -> list[int]:
        return [second for _, second in self.pairs(n_classes)]


# Under every rule the highest score wins, and on an exact tie the first class.
Rule = Sign | Highest | Vote
