"""Adam's update of each part of the planes, with its penalties, compiled."""

from typing import NamedTuple

import numpy as np

from polysep.model.arrays import Floats
from polysep.model.lanes import Lanes, fma, load, maximum, minimum, splat, step, store
from polysep.training.smooth.lookup_kernels import Entries
from polysep.training.smooth.simd import LANES, sqrt, total

MOMENTUM, MEMORY = 0.8, 0.99  # Adam's two decay rates
FLOOR = np.float32(1e-6)  # under Adam's denominator
SMALLEST_NORM = 0.02  # below which the group lasso turns into an L2 penalty
TINY = 1e-12  # added to each gradient, so that Adam's moments never decay into denormals


class Moments(NamedTuple):
    """Adam's running means of the gradient and of its square: two of each part of the planes."""

    weights: Floats
    offsets: Floats
    table: Floats


class Penalties(NamedTuple):
    """Each is per row of training, as the gradient is."""

    l1: float  # on the dense weights
    l2: Floats  # on each lane of the table, for a step whose span is 1
    group_lasso: Floats  # on the norm of each column's steps in each lane, in that measure
    rates: Floats  # the factor on the learning rate for each lane of the table


@step
def _moments(moments: Floats, at: int, slope: Lanes) -> tuple[Lanes, Lanes]:
    """Update Adam's two running means, and return its numerator and its denominator."""
    size, slope = moments.size // 2, slope + TINY
    mean = fma(load(moments, at) - slope, MOMENTUM, slope)
    square = fma(load(moments, size + at) - slope * slope, MEMORY, slope * slope)
    store(moments, at, mean)
    store(moments, size + at, square)
    return mean, sqrt(square) + FLOOR


@step
def update_weights(
    weights: Floats, moments: Floats, gradient: Floats, rate: float, l1: float
) -> None:
    """One step, followed by the soft threshold of an L1 penalty. Clears the gradient."""
    for at in range(0, gradient.size, LANES):
        mean, size = _moments(moments, at, load(gradient, at))
        stride = rate / size
        moved, threshold = load(weights, at) - stride * mean, stride * l1
        store(weights, at, moved - maximum(minimum(moved, threshold), 0.0 - threshold))
        store(gradient, at, 0.0)


@step
def update_offsets(offsets: Floats, moments: Floats, gradient: Floats, rate: float) -> None:
    means, squares = moments[0], moments[1]
    for face in range(len(means)):
        slope = total(load(gradient, face * LANES)) + TINY
        means[face] = (means[face] - slope) * MOMENTUM + slope
        squares[face] = (squares[face] - slope * slope) * MEMORY + slope * slope
        store(gradient, face * LANES, 0.0)
    for face in range(len(means)):  # a loop of its own, which LLVM vectorises
        offsets[face] -= np.float32(rate) * means[face] / (np.sqrt(squares[face]) + FLOOR)


@step
def update_table(
    table: Floats,
    moments: Floats,
    gradient: Floats,
    entries: Entries,
    penalties: Penalties,
    rate: float,
    n_rows: float,
) -> None:
    """One step, with the penalties of `n_rows` rows. Clears the gradient."""
    width, spans = table.shape[1], entries.spans
    for run in range(len(entries.links)):
        first, last = entries.starts[run], entries.starts[run + 1]
        for lane in range(0, width, LANES):
            squares = splat(np.float32(SMALLEST_NORM**2))
            for entry in range(first, last):
                steps = load(table, entry * width + lane)
                squares = fma(steps * steps, 1 / max(spans[entry], FLOOR), squares)
            decay = load(penalties.l2, lane) + load(penalties.group_lasso, lane) / sqrt(squares)
            decay, rates = decay * np.float32(n_rows), load(penalties.rates, lane) * rate
            for entry in range(first, last):
                at = entry * width + lane
                steps, precision = load(table, at), 1 / max(spans[entry], FLOOR)
                mean, size = _moments(
                    moments, at, fma(steps * precision, decay, load(gradient, at))
                )
                store(table, at, steps - mean * rates * np.sqrt(spans[entry]) / size)
                store(gradient, at, 0.0)
