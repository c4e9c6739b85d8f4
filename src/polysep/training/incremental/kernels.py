"""The error function's inner loops. Rows come in tiles, (tiles, terms, TILE), as in prediction.

A plane is one row of `planes`: its weights, then its offset. A polyhedron's faces are adjacent.
"""

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import TILE, plane_values
from polysep.model.lanes import fma, if_above, kernel, load, maximum, minimum, splat, store


@kernel(_nrt=False)
def fill_tiles(points: Floats, order: Indices, tiles: Floats) -> None:
    """Put the rows into the tiles, in this order."""
    for place, row in enumerate(order):
        for term in range(tiles.shape[1]):
            tiles[place // TILE, term, place % TILE] = points[row, term]


@kernel(_nrt=False, fastmath={"reassoc"})
def move(origin: Floats, direction: Floats, step: float, planes: Floats) -> float:
    """Fill in the planes at a step along a line, and return the sum of their normals' squares."""
    squares, width = 0.0, planes.shape[1] - 1
    for plane in range(len(planes)):
        for term in range(width + 1):
            planes[plane, term] = origin[plane, term] + step * direction[plane, term]
            squares += planes[plane, term] ** 2 if term < width else 0.0
    return squares


@kernel(_nrt=False, fastmath={"reassoc"})
def tiles_in_reach(reaches: Floats, anchor: Floats, planes: Floats) -> int:
    """How many of the rising `reaches` lie below the farthest that a plane is from its anchor."""
    farthest = 0.0
    for plane in range(len(planes)):
        square = 0.0
        for term in range(planes.shape[1]):
            square += (planes[plane, term] - anchor[plane, term]) ** 2
        farthest = max(farthest, square)
    count, distance = 0, np.sqrt(farthest)
    while count < len(reaches) and reaches[count] <= distance:
        count += 1
    return count


@kernel(_nrt=False)
def project(tiles: Floats, first: int, last: int, planes: Floats, values: Floats) -> None:
    """Each plane's value on the tiles from `first` to `last`, into (tiles, planes, TILE)."""
    width = tiles.shape[1]
    for tile in range(first, last):
        plane_values(tiles[tile], width, planes, planes[:, width], values[tile])


@kernel(_nrt=False)
def sum_errors(
    levels: Floats,
    rates: Floats,
    step: float,
    n_tiles: int,
    n_faces: int,
    signs: Floats,
    shares: Floats,
    shortfalls: Floats,
    active: Floats,
) -> float:
    """The paper's (5), where the planes' values are `levels + step * rates`.

    Also notes for each row how far it is from being well separated, and which plane decides that.
    """
    n_planes, total = levels.shape[1], splat(0.0)
    for tile in range(n_tiles):
        surface_score, decider = splat(-np.inf), splat(0.0)
        for first in range(0, n_planes, n_faces):
            lowest, face = splat(np.inf), splat(0.0)
            for plane in range(first, first + n_faces):
                at = (tile * n_planes + plane) * TILE
                value = fma(load(rates, at), step, load(levels, at))
                face, lowest = if_above(lowest, value, plane, face), minimum(value, lowest)
            decider, surface_score = (
                if_above(lowest, surface_score, face, decider),
                maximum(lowest, surface_score),
            )
        shortfall = 1.0 - load(signs, tile * TILE) * surface_score
        store(shortfalls, tile * TILE, shortfall)
        store(active, tile * TILE, decider)
        total = fma(maximum(shortfall, 0.0), load(shares, tile * TILE), total)
    store(active, n_tiles * TILE, total)  # a spare tile at the end is there for this
    return active[n_tiles * TILE : (n_tiles + 1) * TILE].sum()


@kernel(_nrt=False)
def sum_gradients(
    points: Floats,
    order: Indices,
    signs: Floats,
    shares: Floats,
    shortfalls: Floats,
    active: Floats,
    gradient: Floats,
) -> None:
    """Add each row that is in error to the gradient, (planes, terms), of its one active plane."""
    for place, row in enumerate(order):
        if shortfalls[place] > 0:
            plane, slope = np.uintp(active[place]), signs[place] * shares[place]
            for term in range(points.shape[1]):
                gradient[plane, term] -= slope * points[np.uintp(row), term]
