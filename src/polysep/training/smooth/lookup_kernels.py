"""The looked-up columns' part in a descent, compiled: curves, and categories with many levels.

A table is (entries, lanes). It has a lane for each face, and then one for each surface: the points
that all of that surface's faces share. Its numbers are steps, as in `polysep.model.lookups`, so a
penalty on them prefers flat curves. Points are centred, so that no step moves the mean score.
"""

from typing import NamedTuple

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.model.lanes import fma, load, magnitude, splat, step, store
from polysep.model.lookups import row_points
from polysep.training.smooth.simd import LANES, SQUARE, lanes_above, transpose


class Entries(NamedTuple):
    """What the kernels know of the lookups' entries."""

    starts: Indices  # (runs + 1,)
    links: Floats  # (runs,) 1 for a curve, whose steps add up, and 0 for a category
    means: Floats  # (entries,) of each step's feature, over the cells that are not missing
    spans: Floats  # (entries,) a step's prior variance is in proportion; 0 keeps it where it is


@step
def build_points(entries: Entries, table: Floats, points: Floats) -> None:
    """What a cell at each entry adds to each lane."""
    width = table.shape[1]
    for run in range(len(entries.links)):
        first, missing = entries.starts[run], entries.starts[run + 1] - 1
        for lane in range(0, width, LANES):
            mean = level = splat(np.float32(0))
            for entry in range(first, missing):
                mean = fma(load(table, entry * width + lane), entries.means[entry], mean)
            for entry in range(first, missing):
                level = fma(level, entries.links[run], load(table, entry * width + lane))
                store(points, entry * width + lane, level - mean)
            store(points, missing * width + lane, load(table, missing * width + lane))


@step
def to_step_gradient(entries: Entries, gradient: Floats) -> None:
    """The chain rule through `build_points`, in place."""
    width = gradient.shape[1]
    for run in range(len(entries.links)):
        first, missing = entries.starts[run], entries.starts[run + 1] - 1
        for lane in range(0, width, LANES):
            total = onward = splat(np.float32(0))
            for entry in range(first, missing):
                total = total + load(gradient, entry * width + lane)
            for entry in range(missing - 1, first - 1, -1):
                onward = fma(onward, entries.links[run], load(gradient, entry * width + lane))
                store(gradient, entry * width + lane, fma(total, -entries.means[entry], onward))


@step
def read_positions(
    X: Floats, drawn: Indices, first: int, starts: Indices, places: Indices, fractions: Floats
) -> None:
    """Split the positions in the rows drawn, from column `first` on, into entry and fraction."""
    for lane in range(LANES):
        row = np.uintp(drawn[lane])
        for run in range(places.shape[1]):
            position = X[row, np.uintp(first + run)]
            whole = np.int32(position)
            places[lane, run] = starts[run] + whole
            fractions[lane, run] = position - np.float32(whole)


@step
def _turn(source: Floats, start: int, target: Floats) -> None:
    """Transpose the square of LANES a side that begins at `source.flat[start]`."""
    for i in range(0, LANES, SQUARE):
        for j in range(0, LANES, SQUARE):
            transpose(source, start + i * LANES + j, LANES, target, j * LANES + i)


@step
def add_points(
    points: Floats, places: Indices, fractions: Floats, room: Floats, n_faces: int, values: Floats
) -> None:
    """Add a tile's points to its faces' `values`, and put the shared points after those."""
    by_row, by_face = room[0], room[1]
    for first in range(0, points.shape[1], LANES):
        for lane in range(LANES):
            store(by_row, lane * LANES, row_points(points, first, places, fractions, lane))
        _turn(by_row, 0, by_face)
        for k in range(LANES):
            at, found = (first + k) * LANES, load(by_face, k * LANES)
            store(values, at, found + load(values, at) if first + k < n_faces else found)


@step
def scatter(
    slopes: Floats, places: Indices, fractions: Floats, room: Floats, least: float, gradient: Floats
) -> None:
    """The chain rule through `add_points`. Slopes that are all below `least` are skipped."""
    width, by_row = gradient.shape[1], room[0]
    for first in range(0, width, LANES):
        _turn(slopes, first * LANES, by_row)
        for lane in range(LANES):
            slope = load(by_row, lane * LANES)
            if lanes_above(magnitude(slope), least):
                for run in range(places.shape[1]):
                    at, onward = places[lane, run] * width + first, slope * fractions[lane, run]
                    store(gradient, at, load(gradient, at) + (slope - onward))
                    store(gradient, at + width, load(gradient, at + width) + onward)
