"""The arithmetic of the float32 C export, step for step, to find the rows that it changes."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.export.plan import Plan
from polysep.model import Model, kernels
from polysep.model.kernels import Floats, Indices
from polysep.model.table import as_table

LARGEST = 1e11  # for weights and features: a sum of 100,000 triple products stays finite


def narrowed(weights: Floats) -> Floats:
    if np.abs(weights).max(initial=0) > LARGEST:
        raise ValueError("The model's weights are too large for float32: export it without.")
    return weights.astype(np.float32)


def float32_changes(model: Model, X: Any) -> NDArray[np.bool_]:
    """For each row, whether the float32 C export would answer otherwise than `model.predict`."""
    plan, table = Plan.of(model), as_table(X)
    changed = np.empty(table.shape[0], bool)
    for rows, block in table.blocks(max(plan.surfaces.weights.shape)):
        changed[rows] = model.class_indices(block) != _labels(plan, model.encoding.raw(block))
    return changed


def _labels(plan: Plan, raw: Floats) -> Indices:
    encoded = np.empty((len(raw), len(plan.features)))
    kernels.encode(raw, np.array(plan.features, np.float64), encoded)
    usable = np.abs(encoded).max(axis=1) <= LARGEST
    heights = _heights(plan, np.where(usable[:, None], encoded, 0).astype(np.float32))
    if plan.ballots:
        scores = [_standing(heights, ballot) for ballot in plan.ballots]
    else:
        scores = [0 * heights[0] if own is None else heights[own] for own in plan.owned]
    return np.where(usable, np.argmax(scores, axis=0), -1)


def _heights(plan: Plan, encoded: Floats) -> list[Floats]:
    surfaces = plan.surfaces
    values = np.repeat(narrowed(surfaces.offsets)[:, None], len(encoded), axis=1)
    # A matrix product would sum in another order, and so round otherwise.
    for weights, term in zip(narrowed(surfaces.weights).T, surfaces.terms(encoded).T, strict=True):
        faces = np.flatnonzero(weights)
        values[faces] += weights[faces, None] * term
    lowest = np.minimum.reduceat(values, surfaces.face_starts[:-1])
    return [lowest[first:last].max(axis=0) for first, last in pairwise(surfaces.polyhedron_starts)]


def _standing(heights: list[Floats], ballot: list[tuple[int, int]]) -> Floats:
    wins, total = np.zeros((2, len(heights[0])), np.float32)
    for surface, sign in ballot:
        wins += (heights[surface] > 0) == (sign > 0)
        total += sign * heights[surface]
    return wins + total / ((np.abs(total) + 1) * 3)
