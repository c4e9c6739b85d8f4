"""The arithmetic of the float32 C export, step for step, to find the rows that it changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.export.plan import Plan, nonzero
from polysep.export.sums import Lookup, Sums
from polysep.model import Model, kernels
from polysep.model.arrays import Floats, Indices
from polysep.model.lanes import kernel
from polysep.model.table import as_table

LARGEST = 1e11  # for weights and features: a sum of 100,000 triple products stays finite


def narrowed(weights: Floats) -> Floats:
    if np.abs(weights).max(initial=0) > LARGEST:
        raise ValueError("The model's weights are too large for float32: export it without.")
    return weights.astype(np.float32)


def float32_changes(model: Model, X: Any) -> NDArray[np.bool_]:
    """For each row, whether the float32 C export would answer otherwise than `model.predict`."""
    plan, table = Plan.of(model), as_table(X)
    surfaces, changed = plan.surfaces, np.empty(table.shape[0], bool)
    weights, offsets = nonzero(narrowed(surfaces.weights)), narrowed(surfaces.offsets)
    feature_table = np.array(plan.features, np.float64)
    for rows, block in table.blocks(max(surfaces.weights.shape)):
        raw, encoded = model.encoding.raw(block), np.empty((block.shape[0], len(feature_table)))
        kernels.encode(raw, feature_table, encoded)
        bases = np.repeat(offsets[:, None], len(raw), axis=1)
        for sums in plan.sums:
            bases += _summed(sums, raw).T[sums.of_face]
        usable = np.abs(encoded).max(axis=1) <= LARGEST
        terms = surfaces.terms(np.where(usable[:, None], encoded, 0).astype(np.float32)).T.copy()
        surface_scores = np.full((len(surfaces), len(encoded)), -np.inf, np.float32)
        runs = surfaces.face_starts, surfaces.polyhedron_starts
        _raise(terms, *weights, bases, *runs, surface_scores)
        changed[rows] = ~usable | (model.class_indices(block) != _labels(plan, surface_scores))
    return changed


def _summed(sums: Sums, raw: Floats) -> Floats:
    """The sums of each row, (rows, sums)."""
    total = np.zeros((len(raw), sums.size), np.float32)
    for lookup in sums.lookups:
        total += _points(lookup, raw[:, lookup.column])
    return total


def _points(lookup: Lookup, cells: Floats) -> Floats:
    if not lookup.is_curve:
        codes = np.array([level.centre for level in lookup.features])
        entries = np.where(np.isin(cells, codes), np.searchsorted(codes, cells) + 1, 0)
        return narrowed(lookup.points[entries])
    entries = np.where(np.isnan(cells), 0, np.searchsorted(lookup.bounds, cells, "right"))
    centre, scale, low, high = lookup.segments[:, entries]
    values = ((np.fmin(np.fmax(cells, low), high) - centre) / scale).astype(np.float32)
    return narrowed(lookup.points)[entries] + narrowed(lookup.slopes)[entries] * values[:, None]


@kernel()
def _raise(
    terms: Floats,
    weights: Floats,
    places: Indices,
    ends: Indices,
    bases: Floats,
    polyhedra: Indices,
    surfaces: Indices,
    surface_scores: Floats,
) -> None:
    """Fill in `surface_scores`. A matrix product would sum, and so round, otherwise.

    `bases` is each face's offset plus its sums, (faces, rows).
    """
    n_rows = terms.shape[1]
    value, lowest = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    for surface in range(len(surface_scores)):
        for polyhedron in range(surfaces[surface], surfaces[surface + 1]):
            lowest[:] = np.inf
            for face in range(polyhedra[polyhedron], polyhedra[polyhedron + 1]):
                value[:] = bases[face]
                for at in range(ends[face], ends[face + 1]):
                    weight, term = weights[at], terms[places[at]]
                    for row in range(n_rows):
                        value[row] += weight * term[row]
                np.minimum(lowest, value, lowest)
            np.maximum(surface_scores[surface], lowest, surface_scores[surface])


def _labels(plan: Plan, surface_scores: Floats) -> Indices:
    if plan.ballots:
        scores = [_standing(surface_scores, ballot) for ballot in plan.ballots]
    else:
        scores = [
            0 * surface_scores[0] if own is None else surface_scores[own] for own in plan.owned
        ]
    return np.argmax(scores, axis=0)


def _standing(surface_scores: Floats, ballot: list[tuple[int, int]]) -> Floats:
    wins, total = np.zeros((2, len(surface_scores[0])), np.float32)
    for surface, sign in ballot:
        wins += (surface_scores[surface] > 0) == (sign > 0)
        total += sign * surface_scores[surface]
    return wins + total / ((np.abs(total) + 1) * 3)
