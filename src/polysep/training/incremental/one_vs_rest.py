"""One class against the rest: a problem for each surface, and a model from their planes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from polysep.model import Highest, Model, Sign, Surfaces
from polysep.model.arrays import Floats
from polysep.training import calibration
from polysep.training.context import FitContext
from polysep.training.data import Data
from polysep.training.incremental.error import Sets, tempered, with_ones
from polysep.training.incremental.growth import minimise
from polysep.training.rows import Rows

LEVELLING_RIDGE = 1e-4  # keeps the fit finite where the surfaces make no error
SLOPES = 1e-2, np.inf  # and this keeps the corrections finite where the surfaces tell nothing
HIGHEST_SCORE = 1e6  # far past certainty, and well within float32


class OneVsRest:
    """On some of a table's rows. Each class gets a surface, or of two classes the tighter one."""

    def __init__(self, data: Data, rows: Rows) -> None:
        self.data, self.rows, n_classes = data, rows, len(data.classes)
        self.rule = Sign(_tighter_class(data.sample)) if n_classes == 2 else Highest()
        self.owners, points = self.rule.owners(n_classes), with_ones(rows.X)
        self.weights = weights = tempered(points, rows.weights)
        insides = (rows.labels == owner for owner in self.owners)
        self.sets = [
            Sets(points, own, weights, _emphasis(own, weights), rivals=len(self.owners))
            for own in insides
        ]

    def refitted(self, planes: list[Floats], ridge: float, context: FitContext) -> list[Floats]:
        """Each surface's planes, trained further with this ridge."""
        problems = zip((replace(sets, ridge=ridge) for sets in self.sets), planes, strict=True)
        return context.map(lambda problem: minimise(problem[0], problem[1], context), problems)

    def model(self, planes: list[Floats]) -> Model:
        """With each surface raised or lowered, to undo the favour that F shows to a small set."""
        surfaces = Surfaces.of([list(own) for own in planes])
        model = Model(self.data.encoding, surfaces, self.rule, self.data.classes)
        found = scores(model, self.rows)
        corrections = calibration.intercept_corrections(
            found, self.rows.labels, self.weights, LEVELLING_RIDGE, SLOPES
        )
        if isinstance(self.rule, Sign):
            corrections -= corrections[1 - self.rule.inside]
        corrections = corrections[self.owners].repeat([own[..., 0].size for own in planes])
        return replace(model, surfaces=replace(surfaces, offsets=surfaces.offsets + corrections))


def scores(model: Model, rows: Rows) -> Floats:
    return model.encoded_scores(rows.X).clip(-HIGHEST_SCORE, HIGHEST_SCORE)


def _tighter_class(rows: Rows) -> int:
    """Of two classes the one that lies closer to its mean, which fewer faces can enclose."""

    def dispersion(own: Rows) -> float:
        distances = np.linalg.norm(own.X - np.average(own.X, 0, own.weights), axis=1)
        return float(np.average(distances, weights=own.weights))

    rows = replace(rows, weights=tempered(with_ones(rows.X), rows.weights))
    return int(dispersion(rows[rows.labels == 1]) <= dispersion(rows[rows.labels == 0]))


def _emphasis(inside: NDArray[np.bool_], weights: Floats) -> tuple[float, float]:
    """Each set counts by the root of its weight, so sets of equal weight give (5) as it stands.

    With (5) itself a small class claims far too much room, and with plain counts it can be given
    none at all.
    """
    roots = np.sqrt(np.bincount(inside, weights))
    return tuple(roots / roots.mean())
