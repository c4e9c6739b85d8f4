"""Evaluate held-out scores: the temperature that makes them probabilities, and their quality."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from polysep.model.arrays import Floats, Indices
from polysep.model.value import softmax

COLDEST, HOTTEST = -10, 10  # temperatures are sought between these powers of two
CORRECTION_STEPS = 20  # of L-BFGS; the scores start nearly level


class ValidationScore(NamedTuple):
    brier: float  # the mean squared error of the probabilities, at the best temperature
    error: float
    temperature: float


def evaluate(scores: Floats, labels: Indices, weights: Floats) -> ValidationScore:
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
    coldest = max(COLDEST, 1 - np.log2(len(labels)))  # or one close call of few would set the scale
    while around[0] < around[1] and best > coldest:
        best, around = best - 1, [brier(best - 2), *around[:2]]
    while around[2] < around[1] and best < HOTTEST:
        best, around = best + 1, [*around[1:], brier(best + 2)]
    # The lowest point of the parabola through the three.
    slope, curve = (around[2] - around[0]) / 2, around[0] - 2 * around[1] + around[2]
    shift = float(np.clip(-slope / curve, -0.5, 0.5)) if curve > 0 else 0.0
    lowest = max(around[1] + slope * shift + curve * shift**2 / 2, 0.9 * around[1])
    return ValidationScore(
        lowest, float(shares @ (scores.argmax(axis=1) != labels)), 2.0 ** (best + shift)
    )


def intercept_corrections(
    scores: Floats, labels: Indices, weights: Floats, ridge: float, slopes: tuple[float, float]
) -> Floats:
    """What to add to each class's score: the intercepts of a softmax fit with one bounded slope."""
    shares, own = weights / weights.sum(), (labels, np.arange(len(labels)))
    by_class = np.ascontiguousarray(scores.T)  # NumPy reduces short rows slowly

    def loss(x: Floats) -> tuple[float, Floats]:
        slope, intercepts = x[0], x[1:]
        logits = slope * by_class + intercepts[:, None]
        residuals = softmax(logits.T, 1.0).T
        surprise = logits.max(axis=0) - np.log(residuals.max(axis=0)) - logits[own]
        residuals[own] -= 1
        gradient = np.append(((residuals * by_class) @ shares).sum(), residuals @ shares)
        return shares @ surprise + ridge * x @ x / 2, gradient + ridge * x

    start = np.append(1.0, np.zeros(scores.shape[1]))
    bounds = [slopes] + [(None, None)] * scores.shape[1]
    x = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": CORRECTION_STEPS}).x
    return x[1:] / x[0]


def squared_errors(scores: Floats, labels: Indices, temperature: float) -> Floats:
    """Each probability's squared error, (rows, classes). A row's sum is its Brier score."""
    misses = softmax(scores, temperature)
    misses[np.arange(len(labels)), labels] -= 1
    return misses**2
