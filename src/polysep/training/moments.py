"""Each column's weighted mean and standard deviation with its tails clipped, without sorting."""

import numpy as np

from polysep.model.arrays import Floats
from polysep.model.lanes import kernel, step

TAIL, REACH = 0.02, 0.25  # clip at these quantiles, widened by this share of the range between
CLEAR = 1 + 1e-9  # moves a quantile's share off the integers of rows, where round-off decides
PIVOTS = 7  # a pivot is the most extreme of this many values, which suits a quantile in a tail


def moments(columns: Floats, weights: Floats) -> Floats:
    """Each line's centre and robust standard deviation, and whether it has over two values."""
    found = np.empty((len(columns), 3))
    _fill(columns, np.array(weights), np.empty((4, len(weights))), found)
    return found.T


@kernel(fastmath={"reassoc"})
def _fill(columns: Floats, weights: Floats, room: Floats, found: Floats) -> None:
    """`room` is (4, rows): the values that a column has and their weights, then `_select`'s."""
    for index in range(len(columns)):
        values, mass, count = room[0], room[1], 0
        for row in range(len(weights)):
            values[count], mass[count] = columns[index, row], weights[row]
            count += columns[index, row] == columns[index, row]
        values, mass = values[:count], mass[:count]
        low, high = _tails(values, mass, np.nan, room)
        if low == high:  # nearly all rows hold one value, so the tails are the signal
            rare_low, rare_high = _tails(values, mass, low, room)
            low, high = rare_low if rare_low < low else low, rare_high if rare_high > high else high
        found[index, 0], found[index, 1] = _clipped(values, mass, low, high)
        found[index, 2] = _has_third_value(values)


@step
def _tails(values: Floats, mass: Floats, skipped: float, room: Floats) -> tuple[float, float]:
    """The two TAIL quantiles of the values other than `skipped`; NaN if there are none."""
    total = 0.0
    for row in range(len(values)):
        total += mass[row] * (values[row] != skipped)
    if not total:
        return np.nan, np.nan
    tail = min(max(TAIL, 1.5 / len(values)), 0.15) * CLEAR * total  # past one row, from ten up
    low = _select(values, mass, skipped, tail, 1.0, room)
    return low, _select(values, mass, skipped, tail, -1.0, room)


@step
def _select(
    values: Floats, mass: Floats, skipped: float, tail: float, sign: float, room: Floats
) -> float:
    """The value at which the mass reaches `tail`, from below, or with sign -1 from above."""
    while True:
        count, pivot = len(values), np.inf
        for k in range(PIVOTS):
            pivot = min(pivot, sign * values[(2 * k + 1) * count // (2 * PIVOTS)])
        below = level = 0.0
        for row in range(count):
            counted = mass[row] * (values[row] != skipped)
            below += counted * (sign * values[row] < pivot)
            level += counted * (sign * values[row] == pivot)
        if below < tail <= below + level:
            return sign * pivot
        side, kept = 1.0 if below >= tail else -1.0, 0
        if side < 0:
            tail -= below + level
        for row in range(count):
            if side * sign * values[row] < side * pivot:
                room[2, kept], room[3, kept] = values[row], mass[row]
                kept += 1
        if not kept:  # round-off has left the tail a hair beyond the last value
            return sign * pivot
        values, mass = room[2][:kept], room[3][:kept]


@step
def _clipped(values: Floats, mass: Floats, low: float, high: float) -> tuple[float, float]:
    """The mean and the standard deviation, in units of the range so that nothing overflows."""
    span = high - low if high > low else 1.0
    total = mean = variance = 0.0
    for row in range(len(values)):
        share = (values[row] - low) / span
        share = -REACH if share < -REACH else 1 + REACH if share > 1 + REACH else share
        total += mass[row]
        mean += mass[row] * share
        variance += mass[row] * share * share
    mean /= total
    variance = variance / total - mean * mean
    return low + mean * span, np.sqrt(variance) * span if variance > 0 else 0.0


@step
def _has_third_value(values: Floats) -> bool:
    second = np.nan
    for value in values:
        if value != values[0] and value != second:
            if second == second:
                return True
            second = value
    return False
