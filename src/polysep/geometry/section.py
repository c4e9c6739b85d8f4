"""The exact regions of a model on a square, as convex pieces and the edges between classes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from polysep.geometry.class_region import Polyhedra, owned_polyhedra
from polysep.model import Encoding, Model, Numeric
from polysep.model.arrays import Floats, Indices

TOUCHING = 1e-10  # a share of the largest coefficient, or of the square's side
TIE_BREAK = 4  # tolerances by which each class is lowered under the one before
NUDGE = 1e-7  # how far to either side of an edge its two classes are read


class CrossSection(NamedTuple):
    pieces: list[tuple[int, Floats]]  # each class's position, and its corners anticlockwise
    edges: Floats  # (edges, 2 ends, 2)


def restricted(
    model: Model, origin: Floats, directions: Floats, stops: Sequence[Sequence[float]] = ((), ())
) -> Model:
    """The model of u and v that scores as this one does at origin + (u, v) @ directions.

    If the model has curves, `stops` are where u and where v meet a knot, with 0 and 1 at the ends.
    There is then a direction for each stretch between two stops: the change in the features on it.
    """
    axes = (
        Numeric(name, 0.0, 1.0, 0.0, 1.0, 1.0, knots=tuple(own) if len(own) > 2 else ())
        for name, own in zip("uv", stops, strict=True)
    )
    surfaces, (left, right) = model.surfaces, model.surfaces.products.T
    lines = np.vstack([origin, directions])
    linear, curved = np.hsplit(surfaces.weights, [surfaces.width])
    # Each face is a quadratic form in 1 and the features of u and v: (lines, lines, faces).
    form = (lines[:, None, left] * lines[None, :, right]) @ curved.T
    form[0] += lines @ linear.T
    i, j = (index[: None if len(left) else len(lines)] for index in np.triu_indices(len(lines)))
    parts = form[i, j].T + form[j, i].T * (i != j)
    pairs, offsets = np.column_stack([i, j])[len(lines) :] - 1, surfaces.offsets + parts[:, 0]
    surfaces = replace(surfaces, weights=parts[:, 1:], offsets=offsets, products=pairs)
    return replace(model, encoding=Encoding(tuple(axes)), surfaces=surfaces)


def section(model: Model) -> CrossSection:
    """Cut up the unit square, for a restricted model."""
    polyhedra, owners = owned_polyhedra(model)
    tolerance = TOUCHING * np.abs(polyhedra.planes).max()
    # Boxes that share a face can tie over an area, which is the first class's.
    polyhedra.planes[:, -1] -= TIE_BREAK * tolerance * np.repeat(owners, np.diff(polyhedra.starts))
    axes, pieces = model.encoding, []
    waiting, cuts = _grid(axes)
    while waiting:
        corners = waiting.pop()
        owner, sides = _dispute(polyhedra, owners, axes.encode(corners), tolerance)
        if sides is None:
            pieces.append((owner, corners))
        else:
            *halves, cut = _halves(corners, sides)
            waiting += halves
            cuts.append(cut)
    points = np.concatenate([corners for _, corners in pieces])
    edges = [edge for cut in cuts for edge in _edges_on(cut, points, axes, polyhedra, owners)]
    return CrossSection(pieces, np.reshape(edges, (-1, 2, 2)))


def _grid(axes: Encoding) -> tuple[list[Floats], list[Floats]]:
    """The rectangles between the knots, on each of which every face is flat, and the cuts."""
    us, vs = (c.knots or (0.0, 1.0) for c in axes.columns if isinstance(c, Numeric))
    rectangles = [
        np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
        for (left, right), (bottom, top) in product(pairwise(us), pairwise(vs))
    ]
    cuts = [np.array([[u, 0.0], [u, 1.0]]) for u in us[1:-1]]
    cuts += [np.array([[0.0, v], [1.0, v]]) for v in vs[1:-1]]
    return rectangles, cuts


def _dispute(
    polyhedra: Polyhedra, owners: Indices, corners: Floats, tolerance: float
) -> tuple[int, Floats | None]:
    """The class at a polygon's middle and, unless it wins throughout, the line to cut along.

    A polyhedron's score is concave, so if it is above a face at every corner it is so everywhere.
    The corners come as features. The line is given by its signed distance from each corner, up
    to a factor.
    """
    values = polyhedra.values(corners)
    middle = values.mean(axis=1)
    scores = polyhedra.least(middle)
    best = int(scores.argmax())
    own = values[polyhedra.faces(best)]
    excess = polyhedra.least((values - own.min(axis=0)).max(axis=1))
    threats = np.flatnonzero((excess > tolerance) & (owners != owners[best]))
    if not len(threats):
        return int(owners[best]), None
    faces = polyhedra.faces(threats[scores[threats].argmax()])
    leads = own - values[faces][middle[faces].argmin()]
    sides = leads[leads.min(axis=1).argmin()]
    sides = np.where(np.abs(sides) > tolerance / len(corners) / 2, sides, 0.0)
    return int(owners[best]), sides


def _halves(corners: Floats, sides: Floats) -> tuple[Floats, Floats, Floats]:
    """The parts of a convex polygon on each side of a line, and the ends of the cut."""
    points, signs = [], []
    for here, there in zip(range(-1, len(corners) - 1), range(len(corners)), strict=True):
        points.append(corners[here])
        signs.append(np.sign(sides[here]))
        if signs[-1] * sides[there] < 0:
            share = sides[here] / (sides[here] - sides[there])
            points.append(corners[here] + share * (corners[there] - corners[here]))
            signs.append(0.0)
    ring, side = np.array(points), np.array(signs)
    return ring[side >= 0], ring[side <= 0], ring[side == 0][[0, -1]]


def _edges_on(
    cut: Floats, points: Floats, axes: Encoding, polyhedra: Polyhedra, owners: Indices
) -> Floats:
    """The stretches of a cut that have different classes on their two sides."""
    length = np.hypot(*(cut[1] - cut[0]))
    if length < NUDGE:
        return np.empty((0, 2, 2))
    along = (cut[1] - cut[0]) / length
    across = np.array([-along[1], along[0]])
    offsets = points - cut[0]
    stops = np.unique((offsets[np.abs(offsets @ across) < NUDGE] @ along).clip(0, length))
    ends = cut[0] + stops[:, None] * along
    stretches = np.stack([ends[:-1], ends[1:]], axis=1)[np.diff(stops) > TOUCHING]

    def classes(at: Floats) -> Indices:
        return owners[polyhedra.least(polyhedra.values(axes.encode(at))).argmax(axis=0)]

    middles = stretches.mean(axis=1)
    return stretches[classes(middles + NUDGE * across) != classes(middles - NUDGE * across)]
