"""Judge held-out scores: the temperature that makes them probabilities, and how good those are."""

from typing import NamedTuple

import numpy as np

from polysep.model.kernels import Floats, Indices
from polysep.model.value import softmax

COLDEST, HOTTEST = -10, 10  # temperatures are sought between these powers of two
SHIFT_STEPS, SHIFT_DOUBT = 6, 10  # the last is the precision of a prior that a shift is zero


class Verdict(NamedTuple):
    brier: float  # the mean squared error of the probabilities, at the best temperature
    error: float
    temperature: float


def judge(scores: Floats, labels: Indices, weights: Floats) -> Verdict:
    """Score (rows, classes) against the labels."""
    gaps = np.ascontiguousarray(scores.T, np.float32)
    gaps = gaps - gaps.max(axis=0)
    own, shares = gaps[labels, np.arange(len(labels))], weights / weights.sum()
    # Rows that are all right would drive the temperature to zero, and the probabilities to a
    # certainty that so few rows cannot show. So each label is doubted a little, as by Platt.
    doubt = 1 / (len(labels) + 2)

    def brier(power: float) -> float:
        sharpness = np.float32(2.0**-power)
        odds = np.exp(np.maximum(gaps * sharpness, -30))
        total = odds.sum(axis=0)
        hit = (1 - doubt) * np.exp(np.maximum(own * sharpness, -30)) / total + doubt / len(gaps)
        return float(shares @ (np.einsum("ij,ij->j", odds, odds) / total**2 - 2 * hit + 1))

    best, around = 0, [brier(-1), brier(0), brier(1)]
    while around[0] < around[1] and best > COLDEST:
        best, around = best - 1, [brier(best - 2), *around[:2]]
    while around[2] < around[1] and best < HOTTEST:
        best, around = best + 1, [*around[1:], brier(best + 2)]
    # The lowest point of the parabola through the three.
    slope, curve = (around[2] - around[0]) / 2, around[0] - 2 * around[1] + around[2]
    shift = float(np.clip(-slope / curve, -0.5, 0.5)) if curve > 0 else 0.0
    lowest = max(around[1] + slope * shift + curve * shift**2 / 2, 0.9 * around[1])
    return Verdict(lowest, float(shares @ (scores.argmax(axis=1) != labels)), 2.0 ** (best + shift))


def shifts(scores: Floats, labels: Indices, weights: Floats, temperature: float) -> Floats:
    """The likeliest amount to add to each class's score, by damped Newton steps from zero."""
    shift, seen = np.zeros(scores.shape[1]), np.bincount(labels, weights, scores.shape[1])
    for _ in range(SHIFT_STEPS):
        chances = softmax(scores + shift * temperature, temperature)
        slope = seen - weights @ chances - SHIFT_DOUBT * shift
        shift += slope / (weights @ (chances * (1 - chances)) + SHIFT_DOUBT) / 2
    return shift * temperature


def squared_errors(scores: Floats, labels: Indices, temperature: float) -> Floats:
    """Each probability's squared error, (rows, classes). A row's sum is its Brier score."""
    misses = softmax(scores, temperature)
    misses[np.arange(len(labels)), labels] -= 1
    return misses**2
