"""The forward pass, the gradient and the loop of a descent, compiled, in float32.

Rows and weights are padded with zeros to a whole number of lanes. As in prediction, a tile has one
row per lane. The loss is that of the surfaces' true scores. Only its gradient is smoothed: each
maximum and minimum shares it out as a softmax would, so that every nearby face learns.
"""

from typing import NamedTuple

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import max_min, plane_values, write_rows
from polysep.model.lanes import (
    fma,
    kernel,
    load,
    magnitude,
    maximum,
    minimum,
    splat,
    step,
    store,
)
from polysep.training.losses import LogLoss, tile_predictions
from polysep.training.smooth.adam_kernels import (
    Moments,
    Penalties,
    update_offsets,
    update_table,
    update_weights,
)
from polysep.training.smooth.lookup_kernels import (
    Entries,
    add_points,
    build_points,
    read_positions,
    scatter,
    to_step_gradient,
)
from polysep.training.smooth.sampler import Sampler, augment, draw, read_targets
from polysep.training.smooth.simd import (
    LANES,
    SQUARE,
    first_lane,
    lanes_above,
    rough_exp,
    transpose,
)

NEGLIGIBLE = 1e-3  # a gradient below this on a polyhedron, or on several faces, is skipped
SETTLED = 0.1  # a row missed by less probability than this is drawn less often, down to this


class Planes(NamedTuple):
    """`Surfaces` in training: one surface per class, where an outside class's is empty."""

    weights: Floats  # (faces, padded width), on the dense features
    offsets: Floats
    table: Floats  # (entries, padded faces and surfaces), for the looked-up columns
    face_starts: Indices
    polyhedron_starts: Indices


class _Tile(NamedTuple):
    """Room for a tile's way from rows to scores."""

    drawn: Indices
    rows: Floats  # (lanes, padded width)
    columns: Floats  # the same, transposed
    places: Indices  # (lanes, runs): each looked-up cell's entry...
    fractions: Floats  # ...and how far it is towards the next
    room: Floats
    faces: Floats  # (lanes of the table, lanes)
    polyhedra: Floats
    surfaces: Floats  # (classes, lanes)
    scores: Floats  # the same, with the shared points


@step
def _forward(
    planes: Planes, width: int, X: Floats, entries: Entries, points: Floats, tile: _Tile
) -> None:
    """The scores of the rows drawn, whose dense features are in `tile.rows`."""
    (n_faces, padded), starts = planes.weights.shape, planes.polyhedron_starts
    for j in range(0, width, SQUARE):
        for lane in range(0, LANES, SQUARE):
            transpose(tile.rows, lane * padded + j, padded, tile.columns, j * LANES + lane)
    plane_values(tile.columns, width, planes.weights, planes.offsets, tile.faces)
    if len(entries.links):
        read_positions(X, tile.drawn, padded, entries.starts, tile.places, tile.fractions)
        add_points(points, tile.places, tile.fractions, tile.room, n_faces, tile.faces)
    max_min(tile.faces, planes.face_starts, starts, tile.polyhedra, tile.surfaces)
    shared = n_faces
    for label in range(len(tile.scores)):
        score = load(tile.surfaces, label * LANES)
        if len(entries.links) and starts[label + 1] > starts[label]:
            score, shared = score + load(tile.faces, shared * LANES), shared + 1
        store(tile.scores, label * LANES, score)


@step
def _loss_gradient(
    loss: LogLoss, sampler: Sampler, drawn: Indices, targets: Floats, facts: Floats, scores: Floats
) -> None:
    """`scores` become the loss's gradient by them. Notes which rows are settled.

    A row that is seldom drawn stands for the times that it was passed over too.
    """
    read_targets(sampler, drawn, targets, facts)
    tile_predictions(loss, scores)
    chances, worst = load(facts, LANES), splat(np.float32(0))
    weights = load(facts, 0) / chances
    for at in range(0, scores.size, LANES):
        miss = load(scores, at) - load(targets, at)
        store(scores, at, miss * weights)
        worst = maximum(worst, magnitude(miss))
    store(facts, 0, minimum(maximum(worst / SETTLED, maximum(chances * 0.5, SETTLED)), 1.0))
    for lane in range(LANES):
        sampler.chances[np.uintp(drawn[lane])] = facts[0, lane]


@step
def _share_out(
    slopes: Floats, extremes: Floats, starts: Indices, sharpness: float, values: Floats
) -> None:
    """The chain rule through each run's maximum, or minimum if sharpness < 0, made soft.

    `values` become their shares of their run's slope.
    """
    for run in range(len(starts) - 1):
        first, last, slope = starts[run], starts[run + 1], load(slopes, run * LANES)
        if last - first == 1:
            store(values, first * LANES, slope)
        elif not lanes_above(magnitude(slope), NEGLIGIBLE):
            for k in range(first, last):
                store(values, k * LANES, 0.0)
        else:
            extreme, odds = load(extremes, run * LANES), splat(np.float32(0))
            for k in range(first, last):
                share = rough_exp(load(values, k * LANES) - extreme, sharpness)
                store(values, k * LANES, share)
                odds = odds + share
            slope = slope / odds
            for k in range(first, last):
                store(values, k * LANES, load(values, k * LANES) * slope)


@step
def _accumulate(slopes: Floats, rows: Floats, gradient: Floats, offset_gradient: Floats) -> None:
    """gradient += slopes @ rows, four faces to a pass, over the few rows that move them."""
    last, padded = len(gradient) - 1, rows.shape[1]
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        strength = magnitude(load(slopes, a * LANES)) + magnitude(load(slopes, b * LANES))
        strength = (
            strength + magnitude(load(slopes, c * LANES)) + magnitude(load(slopes, d * LANES))
        )
        moving = lanes_above(strength, NEGLIGIBLE)
        if moving == 0:
            continue
        for k in range(a * LANES, d * LANES + 1, LANES):
            store(offset_gradient, k, load(offset_gradient, k) + load(slopes, k))
        for j in range(0, padded, LANES):
            sum_a, sum_b = load(gradient, a * padded + j), load(gradient, b * padded + j)
            sum_c, sum_d = load(gradient, c * padded + j), load(gradient, d * padded + j)
            left = moving
            while left:
                lane, left = first_lane(left), left & (left - 1)
                x = load(rows, np.intp(lane) * padded + j)
                sum_a = fma(x, slopes[np.uintp(a), lane], sum_a)
                sum_b = fma(x, slopes[np.uintp(b), lane], sum_b)
                sum_c = fma(x, slopes[np.uintp(c), lane], sum_c)
                sum_d = fma(x, slopes[np.uintp(d), lane], sum_d)
            store(gradient, a * padded + j, sum_a)
            store(gradient, b * padded + j, sum_b)
            store(gradient, c * padded + j, sum_c)
            store(gradient, d * padded + j, sum_d)


@step
def _backward(planes: Planes, sharpness: float, slopes: Floats, tile: _Tile) -> None:
    """From the gradient by the scores, in `tile.scores`, to that by `tile.faces`, in its place."""
    starts = planes.polyhedron_starts
    for at in range(0, slopes.size, LANES):
        store(slopes, at, load(tile.polyhedra, at))
    _share_out(tile.scores, tile.surfaces, starts, sharpness, slopes)
    _share_out(slopes, tile.polyhedra, planes.face_starts, -sharpness, tile.faces)
    shared = len(planes.offsets)
    for label in range(len(tile.scores)):
        if starts[label + 1] > starts[label]:
            store(tile.faces, shared * LANES, load(tile.scores, label * LANES))
            shared += 1


@kernel("float32[:, ::1](intp, intp)")
def _zeros(n_rows: int, n_columns: int) -> Floats:
    array = np.empty((n_rows, n_columns), np.float32)
    for k in range(0, array.size, LANES):
        store(array, k, 0.0)
    return array


@kernel()
def _new_tile(planes: Planes, n_runs: int) -> _Tile:
    padded, n_classes = planes.weights.shape[1], len(planes.polyhedron_starts) - 1
    return _Tile(
        np.empty(LANES, np.intp),
        _zeros(LANES, padded),
        _zeros(padded, LANES),
        np.empty((LANES, n_runs), np.intp),
        _zeros(LANES, n_runs),
        _zeros(2, LANES * LANES),
        _zeros(planes.table.shape[1], LANES),
        _zeros(len(planes.face_starts) - 1, LANES),
        _zeros(n_classes, LANES),
        _zeros(n_classes, LANES),
    )


@kernel()
def descend(
    planes: Planes,
    moments: Moments,
    sampler: Sampler,
    width: int,
    entries: Entries,
    loss: LogLoss,
    penalties: Penalties,
    schedule: Floats,
    tiles: int,
) -> None:
    """Take one step, on `tiles` tiles of rows, for each (rate, sharpness) of the schedule."""
    (n_faces, padded), (n_entries, n_lanes) = planes.weights.shape, planes.table.shape
    tile, others = _new_tile(planes, len(entries.links)), np.empty(LANES, np.intp)
    targets, facts = _zeros(len(tile.scores), LANES), _zeros(2, LANES)
    slopes, points = _zeros(len(tile.polyhedra), LANES), _zeros(n_entries + 1, n_lanes)
    by_weight, by_offset = _zeros(n_faces, padded), _zeros(n_faces, LANES)
    by_point = _zeros(n_entries + 1, n_lanes)
    for k in range(len(schedule)):
        rate, sharpness, n_rows = schedule[k, 0], schedule[k, 1], 0.0
        build_points(entries, planes.table, points)
        for _ in range(tiles):
            n_rows += draw(sampler, tile.drawn)
            if width:
                augment(sampler, tile.drawn, others, tile.rows)
            _forward(planes, width, sampler.X, entries, points, tile)
            _loss_gradient(loss, sampler, tile.drawn, targets, facts, tile.scores)
            _backward(planes, sharpness, slopes, tile)
            _accumulate(tile.faces, tile.rows, by_weight, by_offset)
            if n_entries:
                scatter(tile.faces, tile.places, tile.fractions, tile.room, NEGLIGIBLE, by_point)
        update_weights(planes.weights, moments.weights, by_weight, rate, penalties.l1 * n_rows)
        update_offsets(planes.offsets, moments.offsets, by_offset, rate)
        to_step_gradient(entries, by_point)
        update_table(planes.table, moments.table, by_point, entries, penalties, rate, n_rows)


@kernel()
def score(
    planes: Planes, X: Floats, width: int, entries: Entries, picked: Indices, out: Floats
) -> None:
    """out[k] = the class scores of the row X[picked[k]]."""
    padded, tile = planes.weights.shape[1], _new_tile(planes, len(entries.links))
    points = _zeros(len(planes.table) + 1, planes.table.shape[1])
    build_points(entries, planes.table, points)
    for first in range(0, len(picked), LANES):
        for lane in range(LANES):
            row = tile.drawn[lane] = picked[min(first + lane, len(picked) - 1)]
            for j in range(0, padded, LANES):
                store(tile.rows, lane * padded + j, load(X, row * X.shape[1] + j))
        _forward(planes, width, X, entries, points, tile)
        write_rows(tile.scores, first, out)
