"""Points at and around the training rows, on which a pruned model is compared with the whole one.

The final model has seen every row, so no label is left to hold out. Its own probabilities stand in
as soft labels, and the loss that a change adds against those is what it is expected to cost.
"""

from dataclasses import dataclass

import numpy as np

from polysep.model import Model
from polysep.model.arrays import Floats
from polysep.training.losses import LogLoss
from polysep.training.rows import Rows
from polysep.training.smooth import tuning
from polysep.training.smooth.small_classes import class_factors


@dataclass(frozen=True)
class Probes:
    raw: Floats
    shares: Floats  # that add up to 1
    loss: LogLoss

    @classmethod
    def around(cls, rows: Rows, model: Model, loss: LogLoss, rng: np.random.Generator) -> "Probes":
        """The rows, and others moved to or from a second: new data will fall there too."""
        count = np.clip(tuning.PROBES_PER_PLANE * model.n_planes, *tuning.PROBES)
        count = min(count, tuning.PROBE_CELLS // rows.X.shape[1])
        # Every class keeps its share of places, so that a rare one is not pruned away unseen.
        rarest_first = np.argsort(
            rng.random(len(rows)) * np.bincount(rows.labels)[rows.labels] ** 0.5
        )
        kept = rows[rarest_first[: 3 * count]]
        totals = (np.bincount(rows.labels, rows.weights) * class_factors(rows))[kept.labels]
        weights = kept.weights * totals / np.bincount(kept.labels, kept.weights)[kept.labels]
        first, second = rng.integers(len(kept), size=(2, count))
        start, end = kept.X[first], kept.X[second]
        moved = start + rng.uniform(*tuning.PROBE_MOVES, (count, 1)) * np.nan_to_num(end - start)
        levels = model.encoding.categorical
        swaps = rng.random((count, len(levels))) < tuning.SWAPPED
        moved[:, levels] = np.where(swaps, end[:, levels], start[:, levels])
        weights = np.append(weights, weights[first])
        return cls(np.concatenate([kept.X, moved]), weights / weights.sum(), loss)

    def targets(self, model: Model) -> Floats:
        return self.loss.predictions(self._logits(model))

    def mean_loss(self, model: Model, targets: Floats) -> float:
        return float(self.shares @ self.loss.losses(self._logits(model), targets))

    def _logits(self, model: Model) -> Floats:
        return model.raw_scores(self.raw) / model.temperature
