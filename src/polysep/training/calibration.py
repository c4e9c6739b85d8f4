"""Turn scores into true probabilities: a temperature, and a correction to each intercept."""

import numpy as np
from scipy.optimize import minimize

from polysep.model.arrays import Floats, Indices
from polysep.model.value import softmax
from polysep.training.losses import LogLoss

COLDEST, HOTTEST = -10, 10  # temperatures are sought between these powers of two
CLOSER = 0.3, 0.1  # and then in steps of these powers
CORRECTION_STEPS = 20  # of L-BFGS; the scores start nearly level


def best_temperature(
    scores: Floats, labels: Indices, shares: Floats, n_draws: float, loss: LogLoss
) -> float:
    """The divisor of (rows, classes) scores that gives the least loss.

    `shares` add up to 1, and the rows stand for `n_draws` independent ones.
    """
    # Rows that are all right would drive the temperature to zero, and the probabilities to a
    # certainty that so few rows cannot show. So each label is doubted a little, as by Platt.
    doubt = 1 / (n_draws + 2)
    scores = np.asarray(scores, np.float32, order="F")
    targets = (1 - doubt) * loss.targets(labels, scores.shape[1]) + doubt / scores.shape[1]

    def mean_loss(power: float) -> float:
        return float(shares @ loss.losses(scores * np.float32(2.0**-power), targets))

    best, around = 0, [mean_loss(-1), mean_loss(0), mean_loss(1)]
    coldest = max(COLDEST, 1 - np.log2(n_draws))  # or one close call of few would set the scale
    while around[0] < around[1] and best > coldest:
        best, around = best - 1, [mean_loss(best - 2), *around[:2]]
    while around[2] < around[1] and best < HOTTEST:
        best, around = best + 1, [*around[1:], mean_loss(best + 2)]
    # Where one class is rare the loss is far from a parabola, so closer looks follow the first.
    power = best + lowest_point(*around)
    for width in CLOSER:
        shift = lowest_point(*(mean_loss(power + side * width) for side in (-1, 0, 1)))
        power += width * shift
        if abs(shift) < 0.25:
            break
    return 2.0**power


def lowest_point(before: float, here: float, after: float) -> float:
    """Of the parabola through three values at -1, 0 and 1, within those."""
    curve = before - 2 * here + after
    return float(np.clip((before - after) / (2 * curve), -1, 1)) if curve > 0 else 0.0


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
