"""Adam's learning rate and the sharpness of the soft maxima, step by step."""

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.smooth.adam_kernels import MEMORY

LEARNING_RATE = 0.07  # accuracy is flat from half of this to twice
# Little noise allows a sharp boundary, whose weights have far to go: the rate rises by up to this
# share, and by half of it at this noise.
RISE, QUIET = 1.6, 0.03
# Factors for looked-up columns. Shared points must learn slowly, or the faces collapse into one.
OWN_POINTS, SHARED_POINTS = 0.65, 0.2
SHARPNESS = 0.5, 2.0  # first and last: wide shares explore, and narrow ones are true


def schedule(n_steps: int, n_inputs: int, noise: float, factor: float) -> Floats:
    """Each step's learning rate, which falls along a cosine, and its sharpness."""
    steps = np.arange(n_steps)
    for_noise = (1 + RISE / (1 + noise / QUIET)) / max(1, noise)
    peak = LEARNING_RATE * factor * for_noise * dilution(n_inputs)
    unbiased = np.sqrt(1 - MEMORY ** (steps + 1.0))  # Adam's squares start from zero
    rates = peak * unbiased * (1 + np.cos(np.pi * steps / n_steps)) / 2
    first, last = SHARPNESS
    return np.column_stack([rates, first * (last / first) ** (steps / n_steps)])


def dilution(n_inputs: int) -> float:
    """The factor on a change to every weight that keeps its effect on a wide row in bounds."""
    return float(min(1, np.sqrt(16 / n_inputs)))
