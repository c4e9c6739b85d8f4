"""The smoothed loss and its descent, compiled, in float32.

Rows and weights are padded with zeros to a whole number of lanes. As in prediction, a tile has one
row per lane. The loss is the cross-entropy of a softmax over the surfaces' true heights. Only its
gradient is smoothed: each maximum and minimum shares it out as a softmax would, so that every
nearby face learns.
"""

from typing import NamedTuple

import numpy as np

from polysep.model.kernels import Floats, Indices, max_min, plane_values, write_rows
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

NOISE_STARTS = 2**14  # a row's noise is a run of a fixed pool, from one of this many places
NEGLIGIBLE = 1e-3  # a row that pulls less than this on four faces together is skipped
SETTLED = 0.1  # a row missed by less probability than this is drawn less often, down to this
MOMENTUM, MEMORY = 0.8, 0.99  # Adam's two decay rates
TINY = 1e-12  # added to each gradient, so that Adam's moments never decay into denormals


class Planes(NamedTuple):
    """`Surfaces` in training: one surface per class, where an outside class's is empty."""

    weights: Floats  # (faces, padded width)
    offsets: Floats
    face_starts: Indices
    polyhedron_starts: Indices


class Feed(NamedTuple):
    """Where minibatches come from."""

    X: Floats  # (rows, padded width)
    width: int
    labels: Indices
    weights: Floats
    chances: Floats  # of being drawn when dealt; low for a row that has been safely right of late
    deck: Indices  # the rows to draw, shuffled in place as they are drawn
    dice: Indices  # the state of the generator, and the position in the deck
    pool: Floats  # standard normal numbers
    noise: float


class Moments(NamedTuple):
    """Adam's running means of the gradient and of its square."""

    weights: Floats  # (2, faces, padded width)
    offsets: Floats  # (2, faces)


@step
def _next(state: int) -> int:
    """Knuth's 64-bit congruential generator. Its high bits are the good ones."""
    return state * 6364136223846793005 + 1442695040888963407


@step
def _draw(feed: Feed, drawn: Indices, rows: Floats, labels: Floats, weights: Floats) -> int:
    """The deck's next rows, each with fresh noise. Returns how many were dealt to find them.

    A settled row is usually passed over, and when it is drawn it stands for those times too.
    """
    padded, deck = rows.shape[1], feed.deck
    state, position, lane, dealt = feed.dice[0], feed.dice[1], 0, 0
    while lane < LANES:
        state = _next(state)
        pick = position + (((state >> 33) & 0x7FFFFFFF) * (len(deck) - position) >> 31)
        row = deck[pick]
        deck[pick], deck[position] = deck[position], row
        position, dealt = position + 1 if position + 1 < len(deck) else 0, dealt + 1
        drawn[lane] = row
        lane += ((state >> 23) & 1023) < 1024 * feed.chances[row]
    for lane in range(LANES):
        state = _next(state)
        row, start = drawn[lane], (state >> 40) & (NOISE_STARTS - 1)
        for j in range(0, padded, LANES):
            noisy = fma(load(feed.pool, start + j), feed.noise, load(feed.X, row * padded + j))
            store(rows, lane * padded + j, noisy)
        labels[0, lane], weights[0, lane] = feed.labels[row], feed.weights[row] / feed.chances[row]
    feed.dice[0], feed.dice[1] = state, position
    return dealt


@step
def _misses(feed: Feed, drawn: Indices, labels: Floats, weights: Floats, scores: Floats) -> None:
    """Turn class probabilities into the loss's pull on each score, and note the settled rows."""
    for lane in range(LANES):
        row, miss = drawn[lane], 1 - scores[np.uintp(labels[0, lane]), lane]
        feed.chances[row] = min(1, max(SETTLED, feed.chances[row] / 2, miss / SETTLED))
    for label in range(len(scores)):
        miss = load(scores, label * LANES) - if_equal(load(labels, 0), label, 1.0, 0.0)
        store(scores, label * LANES, miss * load(weights, 0))


@step
def _face_values(rows: Floats, width: int, planes: Planes, tile: Floats, values: Floats) -> None:
    padded = rows.shape[1]
    for j in range(0, width, SQUARE):
        for lane in range(0, LANES, SQUARE):
            transpose(rows, lane * padded + j, padded, tile, j * LANES + lane)
    plane_values(tile, width, planes.weights, planes.offsets, values)


@step
def _soften(values: Floats, starts: Indices, sharpness: float, out: Floats) -> None:
    """Each run's maximum, or minimum if sharpness < 0. `values` become their soft shares."""
    for run in range(len(starts) - 1):
        first, last = starts[run], starts[run + 1]
        if first == last:
            store(out, run * LANES, 0.0)
            continue
        extreme = load(values, first * LANES)
        for k in range(first + 1, last):
            value = load(values, k * LANES)
            extreme = maximum(extreme, value) if sharpness > 0 else minimum(extreme, value)
        whole = splat(np.float32(0))
        for k in range(first, last):
            share = rough_exp((load(values, k * LANES) - extreme) * sharpness)
            store(values, k * LANES, share)
            whole = whole + share
        store(out, run * LANES, extreme)
        inverse = 1.0 / whole
        for k in range(first, last):
            store(values, k * LANES, load(values, k * LANES) * inverse)


@step
def _pass_back(pulls: Floats, starts: Indices, shares: Floats) -> None:
    """The chain rule through `_soften`: each share becomes its part of its run's pull."""
    for run in range(len(starts) - 1):
        pull = load(pulls, run * LANES)
        for k in range(starts[run], starts[run + 1]):
            store(shares, k * LANES, load(shares, k * LANES) * pull)


@step
def _accumulate(pulls: Floats, rows: Floats, gradient: Floats, offset_gradient: Floats) -> None:
    """gradient += pulls @ rows, four faces to a pass, over the few rows that pull on them."""
    last, padded = len(pulls) - 1, rows.shape[1]
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        strength = splat(np.float32(0))
        for face in range(a, d + 1):
            pull = load(pulls, face * LANES)
            store(offset_gradient, face * LANES, load(offset_gradient, face * LANES) + pull)
            strength = strength + magnitude(pull)
        pulling = lanes_above(strength, NEGLIGIBLE)
        for j in range(0, padded if pulling else 0, LANES):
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
        stride = rate / (sqrt(square) + 1e-6)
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
        planes.offsets[face] -= rate * means[face] / (np.sqrt(squares[face]) + 1e-6)
        store(offset_gradient, face * LANES, 0.0)


@kernel()
def descend(
    planes: Planes, moments: Moments, feed: Feed, schedule: Floats, tiles: int, sparsity: float
) -> None:
    """Take one step, on `tiles` tiles of rows, for each (rate, sharpness) of the schedule."""
    n_faces, padded = planes.weights.shape
    n_classes = len(planes.polyhedron_starts) - 1
    rows, tile = np.empty((LANES, padded), np.float32), np.empty((padded, LANES), np.float32)
    faces, scores = np.empty((n_faces, LANES), np.float32), np.empty((n_classes, LANES), np.float32)
    polyhedra = np.empty((len(planes.face_starts) - 1, LANES), np.float32)
    labels, weights = np.empty((1, LANES), np.float32), np.empty((1, LANES), np.float32)
    gradient = np.empty((n_faces, padded), np.float32)
    offset_gradient = np.empty((n_faces, LANES), np.float32)
    top, classes = np.empty((1, LANES), np.float32), np.empty(2, np.intp)
    classes[0], classes[1], drawn = 0, n_classes, np.empty(LANES, np.intp)
    _clear(gradient)
    _clear(offset_gradient)
    for k in range(len(schedule)):
        rate, sharpness, dealt = schedule[k, 0], schedule[k, 1], 0
        for _ in range(tiles):
            dealt += _draw(feed, drawn, rows, labels, weights)
            _face_values(rows, feed.width, planes, tile, faces)
            _soften(faces, planes.face_starts, -sharpness, polyhedra)
            _soften(polyhedra, planes.polyhedron_starts, sharpness, scores)
            _soften(scores, classes, 1.0, top)
            _misses(feed, drawn, labels, weights, scores)
            _pass_back(scores, planes.polyhedron_starts, polyhedra)
            _pass_back(polyhedra, planes.face_starts, faces)
            _accumulate(faces, rows, gradient, offset_gradient)
        _adam(planes, moments, gradient, offset_gradient, rate, sparsity * dealt)


@step
def _clear(array: Floats) -> None:
    for k in range(0, array.size, LANES):
        store(array, k, 0.0)


@kernel()
def score(planes: Planes, X: Floats, width: int, picked: Indices, out: Floats) -> None:
    """out[k] = the unsmoothed class scores of the row X[picked[k]]."""
    n_faces, padded = planes.weights.shape
    rows, tile = np.empty((LANES, padded), np.float32), np.empty((padded, LANES), np.float32)
    faces = np.empty((n_faces, LANES), np.float32)
    scores = np.empty((out.shape[1], LANES), np.float32)
    for first in range(0, len(picked), LANES):
        for lane in range(LANES):
            row = picked[min(first + lane, len(picked) - 1)]
            for j in range(0, padded, LANES):
                store(rows, lane * padded + j, load(X, row * padded + j))
        _face_values(rows, width, planes, tile, faces)
        max_min(faces, planes.face_starts, planes.polyhedron_starts, scores)
        write_rows(scores, first, out)
