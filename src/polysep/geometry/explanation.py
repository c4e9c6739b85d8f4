"""Why one row got its class, and how far it is from losing it."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from polysep.geometry.class_region import ClassRegion, is_polyhedral
from polysep.geometry.knapsack import least_costs
from polysep.geometry.moves import Freedom, Moves
from polysep.geometry.row import Row
from polysep.model import Highest, Model, Numeric, Vote
from polysep.model.arrays import Floats
from polysep.model.description import conditions
from polysep.model.formulas import Formulas

SAFETY = 1 - 1e-9  # keeps a radius clear of round-off


@dataclass(frozen=True, eq=False)
class Explanation:
    """`baseline` and the `contributions` add up to `score`, the value of the deciding face.

    With one surface per class that is the winner's score. With one surface for two classes, or in a
    vote, it is the score of the surface between `label` and `runner_up`, in favour of `label`.
    """

    label: Any
    runner_up: Any
    lead: float
    """Of the label's score over the runner-up's."""
    score: float
    baseline: float
    """The face's value with each number at its centre and no category set."""
    contributions: dict[str, float]
    """Per column."""
    values: dict[str, Any]
    """The row's cells."""
    face: int
    """Its position in `model.surfaces`."""
    region: int
    """The face's polyhedron within its surface, from 1 as `describe` numbers them."""
    owner: Any
    """The class that the region is listed under, which may be the runner-up."""
    box: list[str]
    """The region's conditions if the model is made of boxes, and otherwise none."""
    columns: list[str]
    """Those that the face weighs."""
    formula: str
    """The face in the user's units, rounded."""
    radius: float | None
    """As `radius` gives it; None for a model that has none."""

    def ranked(self) -> list[tuple[str, float]]:
        """The contributions of the columns that the face weighs, the largest in size first."""
        parts = ((name, self.contributions[name]) for name in self.columns)
        return sorted(parts, key=lambda entry: -abs(entry[1]))


def explain(model: Model, row: Any) -> Explanation:
    """The face that decides a row, and each column's exact share of that face's value."""
    encoding, surfaces = model.encoding, model.surfaces
    given = Row.of(row, encoding)
    scores = model.raw_scores(given.raw[None])[0]
    first, second = np.argsort(-scores, kind="stable")[:2].tolist()
    surface, sign = _deciding_surface(model, first, second)
    terms = surfaces.terms(given.encoded)
    values = surfaces.weights @ terms + surfaces.offsets
    polyhedra = [range(faces.start, faces.stop) for faces in surfaces.polyhedra(surface)]
    lowest = [min(faces, key=values.__getitem__) for faces in polyhedra]
    region = int(values[lowest].argmax())
    face = lowest[region]
    shares = _by_column(model, sign * surfaces.weights[face] * terms).tolist()
    baseline, labels = sign * float(surfaces.offsets[face]), model.classes.tolist()
    weighed = np.flatnonzero(_by_column(model, np.abs(surfaces.weights[face])))
    formulas = Formulas(encoding, surfaces)
    return Explanation(
        label=labels[first],
        runner_up=labels[second],
        lead=float(scores[first] - scores[second]),
        score=math.fsum([baseline, *shares]),
        baseline=baseline,
        contributions=dict(zip(encoding.names, shares, strict=True)),
        values=dict(zip(encoding.names, given.cells, strict=True)),
        face=face,
        region=region + 1,
        owner=labels[model.rule.owners(len(labels))[surface]],
        box=conditions(model, formulas, polyhedra[region]) if formulas.are_boxes else [],
        columns=[encoding.names[index] for index in weighed],
        formula=formulas.expression(face, sign),
        radius=_radius(model, given) if is_polyhedral(model) else None,
    )


def radius(model: Model, row: Any) -> float:
    """A distance, as `counterfactual` measures it, within which the row's class cannot change."""
    return _radius(model, Row.of(row, model.encoding))


def _radius(model: Model, given: Row) -> float:
    """The row's best polyhedron stays above a rival for as long as all its faces stay above any one
    face of that rival, and each such lead lasts for at least the least cost of closing it."""
    anywhere = {c.name: (-np.inf, np.inf) for c in model.encoding.columns if isinstance(c, Numeric)}
    moves = Moves(given, Freedom(anywhere, set(), set(), set(), set()))
    winner = int(model.raw_scores(given.raw[None]).argmax())
    class_region = ClassRegion.of(model, winner).along(given.encoded, moves.directions)
    own, rivals = class_region.own, class_region.rivals
    faces = own.planes[own.faces(int(own.least(own.planes[:, -1]).argmax()))]
    # A lead that a curve only just closes must not be lost to round-off.
    leads = (faces[:, -1] - rivals.planes[:, -1:]) * SAFETY
    entry_costs = moves.entry_costs()

    @cache
    def certified(reach: float) -> float:
        """A lower bound on the distance to another class, if that is under `reach`."""
        lasts = least_costs(moves, entry_costs < reach, rivals.planes, faces, leads).min(axis=1)
        return float(-rivals.least(-lasts).max())

    # A short reach rules out categories and far segments, and so certifies more, but only up to
    # itself. The best is on one side or the other of where the two cross.
    reaches = [*np.unique(entry_costs[entry_costs > 0]).tolist(), np.inf]
    crossing = bisect_left(reaches, True, key=lambda reach: certified(reach) <= reach)
    below = reaches[crossing - 1] if crossing else 0.0
    return max(below, certified(reaches[crossing])) * SAFETY


def _deciding_surface(model: Model, first: int, second: int) -> tuple[int, int]:
    """The surface, and the sign that makes its score favour the class `first`."""
    n_classes = len(model.classes)
    if isinstance(model.rule, Highest):
        return first, 1
    pair = min(first, second), max(first, second)
    surface = model.rule.pairs(n_classes).index(pair) if isinstance(model.rule, Vote) else 0
    return surface, 1 if model.rule.owners(n_classes)[surface] == first else -1


def _by_column(model: Model, parts: Floats) -> Floats:
    """Sum one number per term into the raw columns. A product is halved between its two."""
    columns = np.array([feature.column for feature in model.encoding.features])
    owners = np.append(columns, columns[model.surfaces.products])
    shares = np.append(parts[: len(columns)], np.repeat(parts[len(columns) :] / 2, 2))
    return np.bincount(owners, shares, len(model.encoding.columns)).astype(np.float64)
