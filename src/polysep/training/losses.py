"""The loss that training lowers and validation compares. A trainer is given it as a value."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from scipy.special import entr

from polysep.model.arrays import Floats, Indices
from polysep.model.lanes import Lanes, fma, load, maximum, splat, step, store
from polysep.model.value import softmax


class LogLoss(NamedTuple):
    """The cross-entropy of a softmax over class scores.

    Scores and targets are (rows, classes). A row of targets adds up to 1, and may be soft.
    """

    most: float = float(-np.log(1e-6))  # that one row can lose, so that no outlier decides alone

    def targets(self, labels: Indices, n_classes: int) -> Floats:
        return (labels == np.arange(n_classes)[:, None]).astype(np.float32).T

    def predictions(self, scores: Floats) -> Floats:
        """The targets for which these scores are the best."""
        return softmax(scores, 1.0)

    def constant(self, labels: Indices, counts: Floats, n_classes: int) -> Floats:
        """The best scores that ignore the row."""
        return np.log(np.bincount(labels, counts, n_classes) + 0.5)

    def baseline(self, labels: Indices, shares: Floats) -> float:
        """The mean loss of those, which is never quite zero. `shares` add up to 1."""
        return float(entr(np.bincount(labels, shares)).sum()) + 1e-9

    def losses(self, scores: Floats, targets: Floats) -> Floats:
        """Each row's."""
        lags = np.array(scores.T, order="C")  # NumPy is slow to reduce short runs
        lags = np.minimum(lags.max(axis=0) - lags, self.most)
        return np.log(np.exp(-lags).sum(axis=0)) + (lags * targets.T).sum(axis=0)

    def derivatives(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """The first and the second, by each score."""
        probabilities = self.predictions(scores)
        return probabilities - targets, probabilities * (1 - probabilities)


LOG_LOSS = LogLoss()


def tile_predictions(loss: LogLoss, scores: Floats) -> None:
    """`loss.predictions` within a kernel, in place, of a tile that is (classes, lanes).

    The gradient of the loss is these less the targets.
    """
    raise TypeError("This runs only in compiled code.")


@overload(tile_predictions)
def _compiled_predictions(loss: Any, scores: Any) -> Any:
    return _tile_softmax if loss.instance_class is LogLoss else None


def _tile_softmax(loss: Any, scores: Any) -> Any:
    lanes, top, total = scores.shape[1], load(scores, 0), splat(scores.dtype.type(0))
    for label in range(1, len(scores)):
        top = maximum(top, load(scores, label * lanes))
    for label in range(len(scores)):
        odds = _exp(load(scores, label * lanes) - top)
        store(scores, label * lanes, odds)
        total = total + odds
    inverse = 1.0 / total
    for label in range(len(scores)):
        store(scores, label * lanes, load(scores, label * lanes) * inverse)


@step
def _exp(x: Lanes) -> Lanes:
    """For x <= 0: the sixteenth power of a cubic, right to 0.6% wherever it is above 0.01."""
    x = maximum(x, -16.0) * (1 / 16)
    power = fma(fma(fma(x, 1 / 6, 0.5), x, 1.0), x, 1.0)
    for _ in range(4):
        power = power * power
    return power
