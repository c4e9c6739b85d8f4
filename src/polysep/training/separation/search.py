"""Proposition 3, made constructive: Algorithm 1 parts most rows, and geometry parts the rest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polysep.model import Sign, Surfaces
from polysep.model.arrays import Floats, Indices
from polysep.training.context import FitContext
from polysep.training.convex import working_set
from polysep.training.convex.problem import Sides, StoppingRule
from polysep.training.convex.terms import Terms
from polysep.training.incremental import Limits, Sets, stages, surface_scores, tempered, with_ones
from polysep.training.separation.covering import cover
from polysep.training.separation.faces import CLEARANCE, bisector, widest_plane
from polysep.training.sources import keep_chances

CLOSEST = 10 * CLEARANCE  # a plane fits between rows this far apart, with room for rounding
ROUGH_PLANES = 49  # the paper's largest surface
ROUGH_ROWS = 20_000  # Algorithm 1 sees about this many at most
WIDE = 150  # past this many columns, interior-point steps find a single plane the sooner
# Work counts a wrong row of a small table as 1, some milliseconds. It costs 1 more for each CELLS
# of the table, and for each cube of TERMS, as a plane takes cubic time in the columns.
CELLS, TERMS = 40_000, 50
MENDING_BUDGET = 1500  # starts are mended, likeliest first, until this much work is done
LONG_WORK = 5000  # a start of more than this gives way to a quicker one with more planes
MOST_WORK = 200_000  # about ten minutes
GAUGED = 50  # wrong rows whose neighbours are looked up, to tell overlap from a rough boundary


class Start(NamedTuple):
    planes: Floats
    inside: int  # the set that the polyhedra hold: 0 for A, 1 for B
    wrong: Indices  # the rows that it misplaces

    @property
    def forecast(self) -> float:
        """The planes that it may end with, if each new one puts a row per term right."""
        return self.planes[..., 0].size + len(self.wrong) / self.planes.shape[2]


def too_close(A: Floats, B: Floats) -> tuple[int, int] | None:
    """A row of A and one of B that float64 cannot safely part, if there is such a pair."""
    # Rows that close are as close along any line, and along a random one few others are.
    line = np.random.default_rng(0).normal(size=A.shape[1])
    along_a, along_b = (rows @ line / np.linalg.norm(line) for rows in (A, B))
    order, reaches = np.argsort(along_b), CLOSEST * np.linalg.norm(with_ones(A), axis=1)
    first, last = np.searchsorted(along_b[order], [along_a - 2 * reaches, along_a + 2 * reaches])
    for row in np.flatnonzero(first < last):
        near = order[first[row] : last[row]]
        distances = np.linalg.norm(B[near] - A[row], axis=1)
        if distances.min() < reaches[row]:
            return int(row), int(near[distances.argmin()])
    return None


def separator(A: Floats, B: Floats) -> tuple[Surfaces, Sign]:
    """The surface with the fewest planes that was found, and which set it encloses."""
    points, labels = with_ones(np.concatenate([A, B])), np.repeat([0, 1], [len(A), len(B)])
    units = points / np.linalg.norm(points, axis=1, keepdims=True)
    if (plane := _one_plane(points, units, len(A))) is not None:
        return Surfaces.of([[plane]]), Sign(1)
    price = 1 + points.size / CELLS + (points.shape[1] / TERMS) ** 3
    starts = sorted(_starts(points, labels), key=lambda start: start.forecast)
    closest = min((start.wrong for start in starts), key=len)
    if price * len(closest) > MOST_WORK:
        _check_overlap(points, labels, closest, int(MOST_WORK / price))
    found, work = [], 0.0
    for start in (s for s in starts if len(s.wrong) <= max(LONG_WORK / price, len(closest))):
        inside = labels == start.inside
        polyhedra = cover(_with_unit_normals(start.planes), units[inside], units[~inside])
        found.append((Surfaces.of([polyhedra]), Sign(start.inside)))
        if (work := work + price * len(start.wrong)) > MENDING_BUDGET:
            break
    return min(found, key=lambda answer: len(answer[0].offsets))


def _one_plane(points: Floats, units: Floats, n_a: int) -> Floats | None:
    """A plane with the first `n_a` rows below it and the others above, if one is found."""
    a, b, width = units[:n_a], units[n_a:], points.shape[1] - 1
    if width <= WIDE:
        return widest_plane(b, a, a[0], bisector(b[0], a[0]))
    signs = np.where(np.arange(len(points)) < n_a, -1.0, 1.0)
    sides, stopping = (
        Sides(points[:, :-1], signs / len(signs)),
        StoppingRule(FitContext(), working_set.GUESS),
    )
    plane = _with_unit_normals(working_set.minimise(Terms(width), sides, 0.0, stopping).point)
    return plane if (signs * (units @ plane)).min() > CLEARANCE else None


def _starts(points: Floats, labels: Indices) -> Iterator[Start]:
    """Each stage of Algorithm 1, with either set inside."""
    rng, counts = np.random.default_rng(0), np.bincount(labels)
    seen = rng.spawn(1)[0].random(len(labels)) < keep_chances(counts, ROUGH_ROWS)[labels]
    weights = tempered(points[seen], np.ones(seen.sum()))
    blocks = np.array_split(points, 1 + len(points) // ROUGH_ROWS)
    for inside in (1, 0):
        own = labels == inside
        for planes in stages(Sets(points[seen], own[seen], weights), Limits(ROUGH_PLANES), rng):
            within = np.concatenate([surface_scores(planes, block) > 0 for block in blocks])
            yield Start(planes, inside, np.flatnonzero(within != own))


def _check_overlap(points: Floats, labels: Indices, wrong: Indices, limit: int) -> None:
    """Wrong rows beside their own kind are mended together, but the others one by one."""
    squares, gauged, strays = (points**2).sum(axis=1), wrong[:: 1 + len(wrong) // GAUGED], 0
    for row in gauged:
        distances = squares - 2 * (points @ points[row])
        distances[row] = np.inf
        strays += labels[distances.argmin()] != labels[row]
    if (count := len(wrong) * strays // len(gauged)) > limit:
        raise ValueError(
            f"About {count:,} rows lie among the other set's, and for a table of this size the "
            f"limit is {limit:,}: use fewer rows or columns, or MaxMinClassifier."
        )


def _with_unit_normals(planes: Floats) -> Floats:
    lengths = np.linalg.norm(planes[..., :-1], axis=-1, keepdims=True)
    return planes / np.maximum(lengths, CLEARANCE)
