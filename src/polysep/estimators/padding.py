"""Answers with a column for every class of the target, even one that had no weight in `fit`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.model import Model
from polysep.model.arrays import Floats
from polysep.model.lazy import lazy_on_dask

FAR_BELOW = 1000.0  # temperatures; exp(-1000) is exactly 0, so the scores match the probabilities


@dataclass(frozen=True, eq=False)
class PaddedModel:
    """`classes` holds the model's, and at least one that it lacks: so three or more."""

    model: Model
    classes: NDArray[Any]

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Floats:
        return self._padded(self.model.predict_proba(X), 0.0)

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        scores = self.model.class_scores(X)
        if len(self.model.classes) == 2:  # one may score a constant 0, which ranks no rows
            scores -= scores.mean(axis=1, keepdims=True)
        lowest = scores.min(axis=1, keepdims=True)
        # At least the score's own size, or rounding would lose it beside a huge score.
        drop = np.maximum(FAR_BELOW * max(1.0, self.model.temperature), np.abs(lowest))
        return self._padded(scores, lowest - drop)

    def _padded(self, answers: Floats, filler: float | Floats) -> Floats:
        position = {label: index for index, label in enumerate(self.classes.tolist())}
        padded = np.full((len(answers), len(self.classes)), filler)
        padded[:, [position[label] for label in self.model.classes.tolist()]] = answers
        return padded
