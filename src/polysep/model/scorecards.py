"""Faces as scorecards: a base score, and points for each column. For tables and for plots."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from polysep.model.arrays import Floats
from polysep.model.encoding import UNLISTED, Categorical, Numeric
from polysep.model.kernels import NUMBER
from polysep.model.surfaces import Vote
from polysep.model.value import Model
from polysep.model.wording import DAY

NORMAL_DECILES = np.array([NormalDist().inv_cdf(tenth / 10) for tenth in range(1, 10)])
# The share of the rows assumed at each end of a number's range, and at its missing values. The
# model does not record these, and without them a rare flag would have no importance at all.
RARE = 0.02


@dataclass(frozen=True)
class ColumnPoints:
    """The points that one column gives in each of some faces.

    A curve's `cells` are its knots. A straight line's are a round value and one `round_step` more.
    A category's are UNLISTED and then the code of each level.
    """

    index: int  # of the column in the table
    column: Numeric | Categorical
    cells: Floats  # (entries,) in raw form
    points: Floats  # (entries, faces)
    missing: Floats  # (faces,)

    def at(self, cells: Floats) -> Floats:
        """The points of raw cells, (cells, faces)."""
        absent = np.isnan(cells)
        known = np.where(absent, self.cells[0], cells)
        if isinstance(self.column, Categorical):
            found = self.points[known.astype(np.intp) - UNLISTED]
        elif self.column.knots:
            found = np.transpose([np.interp(known, self.cells, own) for own in self.points.T])
        else:
            found = np.outer((known - self.cells[0]) / round_step(self.column), self.points[1])
        return np.where(absent[:, None], self.missing, found)

    def deviations(self, cells: Floats, shares: Floats) -> Floats:
        """The standard deviation of each face's points, over cells that have these shares."""
        points = self.at(cells)
        return np.sqrt(shares @ (points - shares @ points) ** 2)

    @cached_property
    def importance(self) -> float:
        """The standard deviation of the points in training, averaged over the faces."""
        return float(self.deviations(*distribution(self.column)).mean())


class Scorecard(NamedTuple):
    """Some faces side by side. A face's points are its base plus those of every column."""

    base: Floats  # (faces,)
    columns: list[ColumnPoints]  # those that give any points, the most important first


def scorecard(model: Model, planes: Floats) -> Scorecard:
    """From planes over the model's features: (faces, features + 1), offsets last.

    Points are log-odds, except in a vote, whose probabilities come from counting wins.
    """
    encoding = model.encoding
    planes = planes / (1.0 if isinstance(model.rule, Vote) else model.temperature)
    weights, base = planes[:, :-1], planes[:, -1].copy()
    columns = []
    for index in np.unique(encoding.sources[weights.any(axis=0)]).tolist():
        column = encoding.used[index]
        if isinstance(column, Categorical) or column.knots:
            lookups = encoding.lookups([index])
            points = lookups.points(lookups.steps(weights))
            is_curve = isinstance(column, Numeric)
            cells = lookups.knots[:-1] if is_curve else np.arange(len(points) - 1.0) + UNLISTED
            columns.append(ColumnPoints(index, column, cells, points[:-1], points[-1]))
        else:
            line, at_origin = _straight_line(index, column, weights[:, encoding.sources == index])
            columns.append(line)
            base += at_origin
    return Scorecard(base, sorted(columns, key=lambda own: -own.importance))


def _straight_line(index: int, column: Numeric, weights: Floats) -> tuple[ColumnPoints, Floats]:
    """A line measured from a round value near the centre, and what that adds to the base."""
    step = round_step(column)
    if column.date and step >= DAY:
        origin = round(column.centre / DAY) * float(DAY)
    elif column.whole:
        origin = column.low if column.high - column.low <= 1 else float(round(column.centre))
    else:
        origin = round(column.centre, 2 - round(math.log10(step))) + 0.0
    slopes = weights[:, 0] / column.scale
    at_origin = slopes * (origin - column.centre)
    missing = (weights[:, 1] if column.flags_gaps else 0.0) - at_origin
    cells, points = np.array([origin, origin + step]), np.outer([0, step], slopes)
    return ColumnPoints(index, column, cells, points, missing), at_origin


def round_step(column: Numeric) -> float:
    """The power of ten, of days for a date, that is next above the column's usual deviation."""
    spread = column.spread if column.spread > 0 else column.scale
    unit = DAY if column.date and spread >= DAY / 10 else 1
    power = math.ceil(math.log10(spread / unit))
    return unit * 10.0 ** (max(power, 0) if column.whole or unit == DAY else power)


def distribution(column: Numeric | Categorical) -> tuple[Floats, Floats]:
    """Raw cells that stand for the training rows, and the share of each.

    If the model stores no distribution, levels are taken as equally common and numbers as normal.
    """
    if isinstance(column, Categorical):
        n_levels = len(column.levels)
        shares = np.array(column.shares) if column.shares else np.ones(n_levels) / max(n_levels, 1)
        cells = np.append(np.arange(n_levels), np.nan if column.flags_gaps else UNLISTED)
        shares = np.append(shares, max(1 - shares.sum(), 0))
    else:
        deciles = column.deciles or column.centre + column.spread * NORMAL_DECILES
        cells = np.array([*np.clip(deciles, column.low, column.high), column.low, column.high])
        cells = np.append(cells, np.nan)
        shares = np.array([0.1] * len(deciles) + [RARE, RARE, RARE * column.flags_gaps])
    return cells, shares / shares.sum()


def surface_planes(model: Model, surface: int) -> Floats:
    """A surface's faces, (faces, features + 1), offsets last."""
    surfaces = model.surfaces
    faces = slice(*surfaces.face_starts[surfaces.polyhedron_starts[surface : surface + 2]])
    return np.column_stack([surfaces.weights[faces], surfaces.offsets[faces]])


def shared_plane(model: Model, planes: Floats) -> Floats:
    """What some faces have in common, as one plane.

    Where at least half of them agree, that is their weight, so those faces have nothing to add.
    Elsewhere it is the mean. A whole curve counts as one weight.
    """
    encoding, n_faces = model.encoding, len(planes)
    quorum = min(n_faces, max(2, math.ceil(n_faces / 2)))
    ordered = np.sort(planes, axis=0)
    agreed = ordered[: n_faces - quorum + 1] == ordered[quorum - 1 :]
    agreed_weights = np.take_along_axis(ordered, agreed.argmax(axis=0)[None], axis=0)[0]
    means = planes.mean(axis=0)
    shared = np.where(agreed.any(axis=0), agreed_weights, means)
    is_number = encoding.feature_table[:, 1] == NUMBER
    for index in encoding.curved:
        segments = np.flatnonzero((encoding.sources == index) & is_number)
        curves, counts = np.unique(planes[:, segments], axis=0, return_counts=True)
        shared[segments] = curves[counts.argmax()] if counts.max() >= quorum else means[segments]
    return shared
