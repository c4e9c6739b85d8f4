"""The rectangle of rows that a map shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polysep.geometry.limits import known_names
from polysep.geometry.row import Row
from polysep.geometry.section import restricted
from polysep.model import Categorical, Column, Model, Numeric
from polysep.model.arrays import Floats
from polysep.model.formulas import robust_stds
from polysep.model.kernels import NUMBER
from polysep.model.scorecards import scorecard
from polysep.model.wording import counted

PADDING = 0.04  # of each side's length


@dataclass(frozen=True)
class Window:
    """Two raw columns run from `low` to `high`, and the others are as in `held`."""

    columns: dict[int, Numeric]  # by position in the table
    low: Floats
    high: Floats
    held: Floats
    caption: str

    @classmethod
    def of(cls, model: Model, raw: Floats, names: Sequence[str] | None, at: Any) -> "Window":
        """Around the raw rows or, if there are none, around the training ranges."""
        encoding, chosen = model.encoding, _chosen(model, names)
        low, high = np.transpose([_extent(column, raw[:, i]) for i, column in chosen.items()])
        padding = PADDING * (high - low)
        if at is None:
            held = np.array([_typical(c, raw[:, i]) for i, c in enumerate(encoding.columns)])
        else:
            held = Row.of(at, encoding).raw
        caption = ""
        if others := len(encoding.used) - 2:
            where = "at typical values" if at is None else "as in the given row"
            caption = f"A slice: {counted(others, 'other column')} held {where}"
            caption += "\n(points are projected onto it)" * bool(len(raw))
        return cls(chosen, low - padding, high + padding, held, caption)

    def points(self, square: Floats) -> Floats:
        """Points of the unit square, in the two columns' units."""
        return self.low + square * (self.high - self.low)

    def rows(self, square: Floats) -> Floats:
        """Points of the unit square as raw rows."""
        rows = np.tile(self.held, (len(square), 1))
        rows[:, list(self.columns)] = self.points(square)
        return rows

    def sliced(self, model: Model) -> Model:
        """The model of the unit square that scores as this one does on the window."""
        stops, directions = [], []
        for axis, column in enumerate(self.columns.values()):
            knots = (np.array(column.knots) - self.low[axis]) / (self.high - self.low)[axis]
            stops.append(np.union1d([0.0, 1.0], knots.clip(0, 1)).tolist())
            along = self.rows(np.outer(stops[-1], np.eye(2)[axis]))
            directions.append(np.diff(model.encoding.encode(along), axis=0))
        [origin] = model.encoding.encode(self.rows(np.zeros((1, 2))))
        return restricted(model, origin, np.vstack(directions), stops)


def _chosen(model: Model, names: Sequence[str] | None) -> dict[int, Numeric]:
    encoding = model.encoding
    numbers = {i: c for i, c in enumerate(encoding.columns) if isinstance(c, Numeric)}
    if names is None:
        indices = _weightiest(model)
    else:
        known_names(encoding, names)
        indices = [] if isinstance(names, str) else [encoding.names.index(name) for name in names]
    if len(indices) != 2 or len(set(indices) & set(numbers)) != 2:
        raise ValueError("A map of the regions needs two different numeric columns of the model.")
    return {index: numbers[index] for index in indices}


def _weightiest(model: Model) -> list[int]:
    """The two numeric columns, in order, whose usual variation moves the faces most."""
    encoding, surfaces = model.encoding, model.surfaces
    if encoding.curved:
        card = scorecard(model, np.column_stack([surfaces.weights, surfaces.offsets]))
        indices = dict.fromkeys([*(own.index for own in card.columns), *encoding.used])
        return sorted([i for i in indices if isinstance(encoding.columns[i], Numeric)][:2])
    steps = surfaces.terms(robust_stds(encoding) / encoding.feature_table[:, 3])
    sizes = np.abs(surfaces.weights).sum(axis=0) * steps
    weight = sizes[: encoding.width]
    np.add.at(weight, surfaces.products, sizes[encoding.width :, None])
    ranked = (encoding.features[index] for index in np.argsort(-weight, kind="stable"))
    return sorted([feature.column for feature in ranked if feature.kind == NUMBER][:2])


def _extent(column: Numeric, values: Floats) -> tuple[float, float]:
    values = values[~np.isnan(values)]
    if len(values) and values.min() < values.max():
        return values.min(), values.max()
    low, high = values.min(initial=column.low), values.max(initial=column.high)
    return (low, high) if low < high else (low - column.spread, high + column.spread)


def _typical(column: Column, values: Floats) -> float:
    """A number's centre, or the commonest category among the values, or else in training."""
    if isinstance(column, Categorical):
        if column.shares and not (values >= 0).any():
            return float(np.argmax(column.shares))
        return float(np.bincount(values[values >= 0].astype(np.intp), minlength=1).argmax())
    return column.centre if isinstance(column, Numeric) else np.nan
