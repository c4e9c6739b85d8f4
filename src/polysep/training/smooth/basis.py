"""The features that planes in training are affine in: some dense, and the others looked up."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from polysep.model import Encoding, Surfaces
from polysep.model.arrays import Floats, Indices
from polysep.model.lookups import Lookups
from polysep.training.data import many_levels
from polysep.training.rows import Rows
from polysep.training.smooth import kernels, tuning
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.lookup_kernels import Entries
from polysep.training.smooth.simd import aligned, whole_lanes

WILDEST = 1e6  # robust standard deviations; a cell beyond is clipped, to keep float32 finite


@dataclass(frozen=True, eq=False)
class Basis:
    """Its inputs are the dense features, followed by the looked-up columns."""

    encoding: Encoding
    dense: Indices  # among the encoding's features
    centre: Floats  # of each dense feature
    lookups: Lookups
    masses: Floats  # the share of the rows at each entry
    entries: Entries
    key: object = field(default_factory=object)  # that copies with the same design share

    @classmethod
    def flat(cls, encoding: Encoding, rows: Rows) -> "Basis":
        """Every column as it is. Only categories with many levels are looked up."""
        looked_up = many_levels(encoding)
        return cls.of(
            encoding, np.flatnonzero(~np.isin(encoding.sources, looked_up)), looked_up, rows
        )

    @classmethod
    def of(
        cls, encoding: Encoding, dense: Indices, looked_up: Collection[int], rows: Rows
    ) -> "Basis":
        shares, lookups = rows.weights / rows.weights.sum(), encoding.lookups(looked_up)
        centre = shares @ encoding.encode(rows.X, dense).clip(-3, 3)
        masses = entry_masses(lookups, rows.X, shares)
        return cls(encoding, dense, centre, lookups, masses, _entries(lookups, masses))

    @property
    def width(self) -> int:
        return len(self.dense)

    @property
    def n_inputs(self) -> int:
        return self.width + len(self.lookups.columns)

    def work(self, n_faces: int) -> int:
        """About the multiplications for one row."""
        looked_up = tuning.LOOKUP_WORK * len(self.lookups.columns) * whole_lanes(n_faces + 1)
        return n_faces * whole_lanes(self.width) + looked_up

    def design(self, raw: Floats) -> Floats:
        """Raw rows as kernels take them: centred dense features, padded, and then positions."""
        first, n_runs = whole_lanes(self.width), len(self.lookups.columns)
        X = aligned(len(raw), first + whole_lanes(n_runs))
        if self.width:
            encoded = self.encoding.encode(raw, self.dense)
            X[:, : self.width] = encoded.clip(-WILDEST, WILDEST, out=encoded) - self.centre
        X[:, first : first + n_runs] = self.lookups.positions(raw)
        return X

    def scores(self, planes: Planes, X: Floats, picked: Indices | None = None) -> Floats:
        """The class scores of a design's rows, or of those picked, (rows, classes)."""
        picked = np.arange(len(X)) if picked is None else picked
        out = np.empty((len(picked), len(planes.polyhedron_starts) - 1), np.float32)
        kernels.score(planes, X, self.width, self.entries, picked, out)
        return out

    def steps(self, planes: Planes) -> Floats:
        """Each face's own steps plus those that it shares, (entries, faces)."""
        counts = np.diff(planes.face_starts[planes.polyhedron_starts])
        table, n_faces = planes.table.astype(np.float64), len(planes.offsets)
        own, shared = table[:, :n_faces], table[:, n_faces:]
        counts = counts[counts > 0]
        return own + shared[:, : len(counts)].repeat(counts, axis=1)

    def surfaces(self, planes: Planes) -> Surfaces:
        """The same scores, from the encoding's own features."""
        weights = np.zeros((len(planes.offsets), self.encoding.width))
        weights[:, self.dense] = planes.weights[:, : self.width]
        offsets = planes.offsets - weights[:, self.dense] @ self.centre
        # Here points are measured from their mean, and in a model from the column's origin.
        steps = self.steps(planes)
        points = self.lookups.points(steps)
        for run in self.lookups.runs():
            mean = self.masses[run] @ points[run] / max(self.masses[run].sum(), 1e-300)
            steps[run.stop] += mean
            offsets -= mean
        featured = self.lookups.features >= 0
        weights[:, self.lookups.features[featured]] = steps[featured].T
        return Surfaces(weights, offsets, planes.face_starts, np.unique(planes.polyhedron_starts))


def entry_masses(lookups: Lookups, raw: Floats, shares: Floats) -> Floats:
    """The share of the rows at each entry. A cell between two knots is divided between them."""
    positions, size = lookups.positions(raw), len(lookups.knots) + 1
    wholes = positions.astype(np.intp)
    entries, onward = (lookups.starts[:-1] + wholes).ravel(), (positions - wholes) * shares[:, None]
    here = np.bincount(entries, (shares[:, None] - onward).ravel(), size)
    return (here + np.bincount(entries + 1, onward.ravel(), size))[:-1].astype(np.float64)


def _entries(lookups: Lookups, masses: Floats) -> Entries:
    """A curve's step spans the normal scores between its knots, which ignores the column's skew."""
    links = ~np.isnan(lookups.knots[lookups.starts[:-1]])
    means, spans = np.zeros(len(masses)), 1.0 * (lookups.features >= 0)
    for run, is_curve in zip(lookups.runs(), links, strict=True):
        means[run] = shares = masses[run] / max(masses[run].sum(), 1e-300)
        if is_curve:
            means[run] = shares[::-1].cumsum()[::-1]
            ranks = (shares.cumsum() - shares / 2).clip(1e-6, 1 - 1e-6)
            spans[run][1:] = np.diff(ndtri(ranks))
    return Entries(lookups.starts, *(part.astype(np.float32) for part in (links, means, spans)))
