"""The smoothed loss and its descent, compiled, in float32.

Rows and weights are padded with zeros to a whole number of lanes. As in prediction, a tile has one
row per lane. The loss is the cross-entropy of a softmax over the surfaces' true heights. Only its
gradient is smoothed: each maximum and minimum shares it out as a softmax would, so that every
nearby face learns.
"""

from typing import NamedTuple

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import max_min, plane_values, write_rows
from polysep.model.lanes import (
    fma,
    if_equal,
    kernel,
    load,
    magnitude,
    maximum,
    minimum,
    splat,
    step,
    store,
)
from polysep.training.smooth.feed import Feed, draw, look_up, shake
from polysep.training.smooth.simd import (
    LANES,
    SQUARE,
    first_lane,
    lanes_above,
    rough_exp,
    sqrt,
    total,
    transpose,
)

NEGLIGIBLE = 1e-3  # a pull below this on a polyhedron, or on four faces, is skipped
SETTLED = 0.1  # a row missed by less probability than this is drawn less often, down to this
MOMENTUM, MEMORY = 0.8, 0.99  # Adam's two decay rates
FLOOR = np.float32(1e-6)  # under Adam's denominator
TINY = 1e-12  # added to each gradient, so that Adam's moments never decay into denormals


class Planes(NamedTuple):
    """`Surfaces` in training: one surface per class, where an outside class's is empty."""

    weights: Floats  # (faces, padded width)
    offsets: Floats
    face_starts: Indices
    polyhedron_starts: Indices


class Moments(NamedTuple):
    """Adam's running means of the gradient and of its square."""

    weights: Floats  # (2, faces, padded width)
    offsets: Floats  # (2, faces)


@step
def _misses(feed: Feed, drawn: Indices, facts: Floats, scores: Floats, pulls: Floats) -> None:
    """The loss's pull on each score: its probability less the truth. Notes the settled rows.

    A row that is seldom dealt stands for the times that it was passed over too.
    """
    labels, chances = load(facts, 0), load(facts, 2 * LANES)
    top, whole = load(scores, 0), splat(np.float32(0))
    for label in range(1, len(scores)):
        top = maximum(top, load(scores, label * LANES))
    for label in range(len(scores)):
        odds = rough_exp(load(scores, label * LANES) - top, 1.0)
        store(pulls, label * LANES, odds)
        whole = whole + odds
    inverse, weight, worst = 1.0 / whole, load(facts, LANES) / chances, splat(np.float32(0))
    for label in range(len(scores)):
        miss = load(pulls, label * LANES) * inverse - if_equal(labels, label, 1.0, 0.0)
        store(pulls, label * LANES, miss * weight)
        worst = maximum(worst, magnitude(miss))
    store(facts, 0, minimum(maximum(worst / SETTLED, maximum(chances * 0.5, SETTLED)), 1.0))
    for lane in range(LANES):
        feed.chances[np.uintp(drawn[lane])] = facts[0, lane]


@step
def _face_values(rows: Floats, width: int, planes: Planes, tile: Floats, values: Floats) -> None:
    padded = rows.shape[1]
    for j in range(0, width, SQUARE):
        for lane in range(0, LANES, SQUARE):
            transpose(rows, lane * padded + j, padded, tile, j * LANES + lane)
    plane_values(tile, width, planes.weights, planes.offsets, values)


@step
def _share_out(
    pulls: Floats, extremes: Floats, starts: Indices, sharpness: float, values: Floats
) -> None:
    """The chain rule through each run's maximum, or minimum if sharpness < 0, made soft.

    `values` become their shares of their run's pull.
    """
    for run in range(len(starts) - 1):
        first, last, pull = starts[run], starts[run + 1], load(pulls, run * LANES)
        if last - first == 1:
            store(values, first * LANES, pull)
        elif not lanes_above(magnitude(pull), NEGLIGIBLE):
            for k in range(first, last):
                store(values, k * LANES, 0.0)
        else:
            extreme, whole = load(extremes, run * LANES), splat(np.float32(0))
            for k in range(first, last):
                share = rough_exp(load(values, k * LANES) - extreme, sharpness)
                store(values, k * LANES, share)
                whole = whole + share
            pull = pull / whole
            for k in range(first, last):
                store(values, k * LANES, load(values, k * LANES) * pull)


@step
def _accumulate(pulls: Floats, rows: Floats, gradient: Floats, offset_gradient: Floats) -> None:
    """gradient += pulls @ rows, four faces to a pass, over the few rows that pull on them."""
    last, padded = len(pulls) - 1, rows.shape[1]
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        strength = magnitude(load(pulls, a * LANES)) + magnitude(load(pulls, b * LANES))
        strength = strength + magnitude(load(pulls, c * LANES)) + magnitude(load(pulls, d * LANES))
        pulling = lanes_above(strength, NEGLIGIBLE)
        if pulling == 0:
            continue
        for k in range(a * LANES, d * LANES + 1, LANES):
            store(offset_gradient, k, load(offset_gradient, k) + load(pulls, k))
        for j in range(0, padded, LANES):
            sum_a, sum_b = load(gradient, a * padded + j), load(gradient, b * padded + j)
            sum_c, sum_d = load(gradient, c * padded + j), load(gradient, d * padded + j)
            left = pulling
            while left:
                lane, left = first_lane(left), left & (left - 1)
                x = load(rows, np.intp(lane) * padded + j)
                sum_a = fma(x, pulls[np.uintp(a), lane], sum_a)
                sum_b = fma(x, pulls[np.uintp(b), lane], sum_b)
                sum_c = fma(x, pulls[np.uintp(c), lane], sum_c)
                sum_d = fma(x, pulls[np.uintp(d), lane], sum_d)
            store(gradient, a * padded + j, sum_a)
            store(gradient, b * padded + j, sum_b)
            store(gradient, c * padded + j, sum_c)
            store(gradient, d * padded + j, sum_d)


@step
def _adam(
    planes: Planes,
    moments: Moments,
    gradient: Floats,
    offset_gradient: Floats,
    rate: float,
    sparsity: float,
) -> None:
    """One step, followed by the soft threshold of an L1 penalty. Clears the gradients."""
    size = gradient.size
    for k in range(0, size, LANES):
        slope = load(gradient, k) + TINY
        mean = fma(load(moments.weights, k) - slope, MOMENTUM, slope)
        square = fma(load(moments.weights, size + k) - slope * slope, MEMORY, slope * slope)
        stride = rate / (sqrt(square) + FLOOR)
        moved, threshold = load(planes.weights, k) - stride * mean, stride * sparsity
        store(planes.weights, k, moved - maximum(minimum(moved, threshold), 0.0 - threshold))
        store(moments.weights, k, mean)
        store(moments.weights, size + k, square)
        store(gradient, k, 0.0)
    means, squares = moments.offsets[0], moments.offsets[1]
    for face in range(len(means)):
        slope = total(load(offset_gradient, face * LANES)) + TINY
        means[face] = (means[face] - slope) * MOMENTUM + slope
        squares[face] = (squares[face] - slope * slope) * MEMORY + slope * slope
        store(offset_gradient, face * LANES, 0.0)
    for face in range(len(means)):  # a loop of its own, which LLVM vectorises
        planes.offsets[face] -= np.float32(rate) * means[face] / (np.sqrt(squares[face]) + FLOOR)


@kernel("float32[:, ::1](intp, intp)")
def _zeros(n_rows: int, n_columns: int) -> Floats:
    array = np.empty((n_rows, n_columns), np.float32)
    for k in range(0, array.size, LANES):
        store(array, k, 0.0)
    return array


@kernel()
def descend(
    planes: Planes, moments: Moments, feed: Feed, schedule: Floats, tiles: int, sparsity: float
) -> None:
    """Take one step, on `tiles` tiles of rows, for each (rate, sharpness) of the schedule."""
    (n_faces, padded), n_classes = planes.weights.shape, len(planes.polyhedron_starts) - 1
    n_polyhedra = len(planes.face_starts) - 1
    drawn, mates = np.empty(LANES, np.intp), np.empty(LANES, np.intp)
    rows, tile = _zeros(LANES, padded), _zeros(padded, LANES)
    faces, heights = _zeros(n_faces, LANES), _zeros(n_polyhedra, LANES)
    polyhedra, facts = _zeros(n_polyhedra, LANES), _zeros(3, LANES)
    scores, pulls = _zeros(n_classes, LANES), _zeros(n_classes, LANES)
    gradient, offset_gradient = _zeros(n_faces, padded), _zeros(n_faces, LANES)
    for k in range(len(schedule)):
        rate, sharpness, dealt = schedule[k, 0], schedule[k, 1], 0.0
        for _ in range(tiles):
            dealt += draw(feed, drawn)
            look_up(feed, drawn, mates, facts)
            shake(feed, drawn, mates, rows)
            _face_values(rows, feed.width, planes, tile, faces)
            max_min(faces, planes.face_starts, planes.polyhedron_starts, heights, scores)
            _misses(feed, drawn, facts, scores, pulls)
            for j in range(0, heights.size, LANES):
                store(polyhedra, j, load(heights, j))
            _share_out(pulls, scores, planes.polyhedron_starts, sharpness, polyhedra)
            _share_out(polyhedra, heights, planes.face_starts, -sharpness, faces)
            _accumulate(faces, rows, gradient, offset_gradient)
        _adam(planes, moments, gradient, offset_gradient, rate, sparsity * dealt)


@kernel()
def score(planes: Planes, X: Floats, width: int, picked: Indices, out: Floats) -> None:
    """out[k] = the unsmoothed class scores of the row X[picked[k]]."""
    n_faces, padded = planes.weights.shape
    rows, tile, faces = _zeros(LANES, padded), _zeros(padded, LANES), _zeros(n_faces, LANES)
    heights, scores = _zeros(len(planes.face_starts) - 1, LANES), _zeros(out.shape[1], LANES)
    for first in range(0, len(picked), LANES):
        for lane in range(LANES):
            row = picked[min(first + lane, len(picked) - 1)]
            for j in range(0, padded, LANES):
                store(rows, lane * padded + j, load(X, row * padded + j))
        _face_values(rows, width, planes, tile, faces)
        max_min(faces, planes.face_starts, planes.polyhedron_starts, heights, scores)
        write_rows(scores, first, out)
