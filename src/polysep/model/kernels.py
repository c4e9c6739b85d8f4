"""Prediction, fused: raw cells to class scores, one tile of rows at a time.

A tile holds one `Lanes` per term, so that `tile[term, lane]` belongs to the lane's row. No lane
affects another: a row's score is the same, bit for bit, alone or in any batch.
"""

import numpy as np
from numba import types

from polysep.model.arrays import Floats, Indices, given
from polysep.model.lanes import (
    BYTES,
    fma,
    if_above,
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
from polysep.model.lookups import locate, row_points

TILE = BYTES // 8
NUMBER, MISSING, LEVEL = range(3)  # what a feature makes of its cell
LARGEST = 1e100  # beyond this, a product of two features could overflow

# The `columns`, `starts` and `knots` of some lookups, and their points: (entries + 1, faces), with
# the faces filled up to a whole number of lanes.
Tables = tuple[Indices, Indices, Floats, Floats]
Room = tuple[Indices, Floats, Floats]  # for a tile's entries, their fractions and their sums


@step
def plane_values(
    tile: Floats, n_terms: int, weights: Floats, offsets: Floats, values: Floats
) -> None:
    """values[plane] = <weights[plane], tile> + offsets[plane], four planes to a pass."""
    lanes, last = tile.shape[1], len(offsets) - 1
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        sum_a, sum_b = splat(offsets[a]), splat(offsets[b])
        sum_c, sum_d = splat(offsets[c]), splat(offsets[d])
        for term in range(n_terms):
            x = load(tile, term * lanes)
            sum_a = fma(x, weights[np.uintp(a), term], sum_a)
            sum_b = fma(x, weights[np.uintp(b), term], sum_b)
            sum_c = fma(x, weights[np.uintp(c), term], sum_c)
            sum_d = fma(x, weights[np.uintp(d), term], sum_d)
        store(values, a * lanes, sum_a)
        store(values, b * lanes, sum_b)
        store(values, c * lanes, sum_c)
        store(values, d * lanes, sum_d)


@step
def max_min(
    values: Floats, polyhedra: Indices, surfaces: Indices, polyhedron_scores: Floats, scores: Floats
) -> None:
    """The max-min paper's (1) per surface, zero if it is empty; and each polyhedron's score."""
    lanes = values.shape[1]
    for surface in range(len(surfaces) - 1):
        store(
            scores, surface * lanes, -np.inf if surfaces[surface + 1] > surfaces[surface] else 0.0
        )
        highest = load(scores, surface * lanes)
        for polyhedron in range(surfaces[surface], surfaces[surface + 1]):
            lowest = load(values, polyhedra[polyhedron] * lanes)
            for face in range(polyhedra[polyhedron] + 1, polyhedra[polyhedron + 1]):
                lowest = minimum(lowest, load(values, face * lanes))
            store(polyhedron_scores, polyhedron * lanes, lowest)
            highest = maximum(highest, lowest)
        store(scores, surface * lanes, highest)


@step
def _encode_tile(
    raw: Floats, first: int, feature_table: Floats, tile: Floats, peaks: Floats
) -> None:
    """Encode the rows from `first` on. `peaks` keeps the largest magnitude of each lane."""
    last, n_features = len(raw) - 1, len(feature_table)
    for lane in range(TILE):
        row = np.uintp(min(first + lane, last))
        for feature in range(n_features):
            tile[feature, lane] = raw[row, np.uintp(np.intp(feature_table[feature, 0]))]
    peak = load(peaks, 0)
    for feature in range(n_features):
        cell = load(tile, feature * TILE)
        if feature_table[feature, 1] == NUMBER:
            clipped = minimum(maximum(cell, feature_table[feature, 4]), feature_table[feature, 5])
            scaled = (clipped - feature_table[feature, 2]) / feature_table[feature, 3]
            value = if_equal(cell, cell, scaled, 0.0)
            # A NaN is equal to nothing and above nothing, so it leaves the peak alone.
            peak = maximum(magnitude(if_equal(cell, clipped, value, cell)), peak)
        elif feature_table[feature, 1] == MISSING:
            value = if_equal(cell, cell, 0.0, 1.0)
        else:
            value = if_equal(cell, feature_table[feature, 2], 1.0, 0.0)
        store(tile, feature * TILE, value)
    store(peaks, 0, peak)


@step
def _add_lookups(
    raw: Floats, first: int, tables: Tables, room: Room, values: Floats, peaks: Floats
) -> None:
    """Add to each face's value the points of the tile's curves and categories."""
    (columns, starts, knots, points), (entries, fractions, sums) = tables, room
    for run in range(len(columns)):
        for lane in range(TILE):
            cell = raw[np.uintp(min(first + lane, len(raw) - 1)), np.uintp(columns[run])]
            found = locate(knots, starts[run], starts[run + 1] - 1, cell)
            entries[lane, run], fractions[lane, run] = found
            if abs(cell) > LARGEST:
                peaks[0, lane] = np.inf
    for face in range(0, len(values), TILE):
        for lane in range(TILE):
            store(sums, lane * TILE, row_points(points, face, entries, fractions, lane))
        for other in range(min(TILE, len(values) - face)):
            for lane in range(TILE):
                values[np.uintp(face + other), lane] += sums[lane, other]


@step
def _vote(margins: Floats, scores: Floats) -> None:
    """Each class's wins, plus its summed margins squeezed into (-1/3, 1/3) to break ties."""
    n_classes = len(scores)
    for own in range(n_classes):
        wins = total = splat(0.0)
        for rival in range(n_classes):
            low, high = min(own, rival), max(own, rival)
            if low != high:
                pair = low * (2 * n_classes - low - 3) // 2 + high - 1
                margin = load(margins, pair * TILE)
                if own == high:
                    wins, total = wins + if_above(margin, 0.0, 1.0, 0.0), total + margin
                else:
                    wins, total = wins + if_above(margin, 0.0, 0.0, 1.0), total - margin
        store(scores, own * TILE, wins + total / ((magnitude(total) + 1.0) * 3.0))


@step
def write_rows(tile: Floats, first: int, out: Floats) -> None:
    """Copy each lane to its row of `out`, as far as `out` goes."""
    for lane in range(min(tile.shape[1], len(out) - first)):
        for column in range(out.shape[1]):
            out[np.uintp(first + lane), column] = tile[column, lane]


@step
def _first_highest(scores: Floats, winners: Floats) -> None:
    best, winner = load(scores, 0), splat(0.0)
    for label in range(1, len(scores)):
        score = load(scores, label * TILE)
        winner, best = if_above(score, best, label, winner), maximum(score, best)
    store(winners, 0, winner)


@step
def _within_range(peaks: Floats) -> bool:
    within = True
    for lane in range(TILE):
        within &= peaks[0, lane] <= LARGEST
    return within


# Stated signatures accept every memory layout, so that no input ever compiles a kernel again.
_RAW, _MATRIX, _OUT = given(types.float64, 2, "A"), given(types.float64, 2), types.float64[:, ::1]
_VECTOR, _STARTS, _PAIRS = given(types.float64, 1), given(types.intp, 1), given(types.intp, 2)
_FACES = _MATRIX, _PAIRS, _MATRIX, _VECTOR, _STARTS, _STARTS, _VECTOR, _MATRIX


@kernel((_RAW, _MATRIX, _OUT))
def encode(raw: Floats, feature_table: Floats, out: Floats) -> bool:
    """Fill `out` (rows, features), and return whether every value is within LARGEST.

    A row of `feature_table` is a `Feature`.
    """
    tile, peaks = np.empty((len(feature_table), TILE)), np.empty((1, TILE))
    store(peaks, 0, 0.0)
    for first in range(0, len(raw), TILE):
        _encode_tile(raw, first, feature_table, tile, peaks)
        write_rows(tile, first, out)
    return _within_range(peaks)


@kernel((_RAW, *_FACES, _STARTS, _STARTS, types.intp, _OUT, types.intp[::1]))
def predict(
    raw: Floats,
    feature_table: Floats,
    products: Indices,
    weights: Floats,
    offsets: Floats,
    columns: Indices,
    starts: Indices,
    knots: Floats,
    points: Floats,
    polyhedra: Indices,
    surfaces: Indices,
    n_voters: int,
    scores: Floats,
    labels: Indices,
) -> bool:
    """Fill `labels` (rows) and `scores` (rows, classes); either may be given no rows.

    A face is its `weights` on the features of `feature_table` and their `products`, plus its
    offset, plus its points in the `Tables`. With `n_voters` classes the surfaces are pairwise;
    with 0 each surface scores a class.
    """
    tile, values = np.empty((weights.shape[1], TILE)), np.empty((len(offsets), TILE))
    lowest = np.empty((len(polyhedra) - 1, TILE))
    surface_scores = np.empty((len(surfaces) - 1, TILE))
    cells = TILE, len(columns)
    room = np.empty(cells, np.intp), np.empty(cells), np.empty((TILE, TILE))
    standings = np.empty((n_voters, TILE)) if n_voters else surface_scores
    peaks, winners = np.empty((1, TILE)), np.empty((1, TILE))
    store(peaks, 0, 0.0)
    for first in range(0, len(raw), TILE):
        _encode_tile(raw, first, feature_table, tile, peaks)
        for k in range(len(products)):
            product = load(tile, products[k, 0] * TILE) * load(tile, products[k, 1] * TILE)
            store(tile, (len(feature_table) + k) * TILE, product)
        plane_values(tile, len(tile), weights, offsets, values)
        if len(columns):
            _add_lookups(raw, first, (columns, starts, knots, points), room, values, peaks)
        max_min(values, polyhedra, surfaces, lowest, surface_scores)
        if n_voters:
            _vote(surface_scores, standings)
        write_rows(standings, first, scores)
        _first_highest(standings, winners)
        for lane in range(min(TILE, len(labels) - first)):
            labels[first + lane] = np.intp(winners[0, lane])
    return _within_range(peaks)
