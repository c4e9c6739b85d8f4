"""The ways in which a row may change, as the variables of a linear program."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysep.geometry import limits
from polysep.geometry.limits import Limits
from polysep.geometry.program import Directions, Program
from polysep.geometry.row import Row
from polysep.geometry.segments import (
    Segments,
    add_counters,
    blend_at,
    positions_of,
    rounding_shares,
)
from polysep.model import Categorical, Numeric
from polysep.model.arrays import Floats
from polysep.model.kernels import MISSING

CATEGORY_COST = 1.0  # a change of category is as far as one robust standard deviation of a number
NO_MOVE = 1e-12  # a variable under this is the solver's round-off
STRAIGHT, CURVE, CATEGORY = range(3)

Mask = NDArray[np.bool_]  # one flag per variable


@dataclass(frozen=True)
class Freedom:
    """What the user lets change."""

    bounds: Limits
    freeze: set[str]
    increase: set[str]
    decrease: set[str]
    integers: set[str]


class Options(NamedTuple):
    """One column's variables."""

    column: int
    kind: int
    variables: slice
    cells: Floats  # each one's stop or code; for a straight number, its step in the column's units


class Moves:
    """A straight number stays, or goes up or down, in robust standard deviations. A curved number
    has a share for each of its stops, and a category one for each level, which add up to 1.

    The moves start from `origin`: the raw row with each number brought within its limits. The
    distance is `base_cost` + `costs` @ v, and the encoded origin moves by v @ `directions`.
    `program` holds the limits, except that only neighbouring stops may be blended and levels may
    not: the search sees to that. A missing number stays missing.
    """

    def __init__(self, row: Row, freedom: Freedom) -> None:
        self.row, self.program, self._freedom = row, Program(), freedom
        self.origin, self.base_cost = row.raw.copy(), 0.0
        self.options: list[Options] = []
        self.possible = True  # whether the limits leave any row
        self.may_stay = True  # whether they leave the row as it stands
        self.longest_step = 1.0  # the most that a variable changes from one integer to the next
        self.rounding = 0.0  # the most lead that rounding loses, as a share of the largest weight
        self.counters: list[int] = []  # the integer variables of numbers
        self._rounded: set[int] = set()  # the integer columns that are solved as continuous
        self._ranges: dict[int, tuple[float, float, bool]] = {}
        self._costs: list[float] = []
        self._directions = Directions()
        for index, column in row.encoding.used.items():
            if isinstance(column, Categorical):
                self._add_category(index, column)
            elif not np.isnan(row.raw[index]):
                self._add_number(index, column)
        self.starts = np.array([o.variables.start for o in self.options] + [len(self._costs)])
        for options in self.options:
            if options.column in self._rounded:
                self._allow_for_rounding(options)
            elif self._is_integer(options):
                self.counters.append(self._add_counter(options))
        self.program.add("nothing", 0, 0)  # a solver needs a variable even if no column can move
        size = len(self.program.variables)
        self.costs = np.pad(self._costs, (0, size - len(self._costs)))
        self.room = self.program.bounds().ub.astype(float)
        self.directions = self._directions.matrix(size, row.encoding.width)
        self.categories = [o for o in self.options if o.kind == CATEGORY]
        self.curves = [o for o in self.options if o.kind == CURVE]
        self.switches = np.zeros(size, bool)  # the variables that change a category
        for options in self.categories:
            self.switches[options.variables] = self.costs[options.variables] > 0

    @property
    def encoded_origin(self) -> Floats:
        return self.row.encoding.encode(self.origin[None])[0]

    def entry_costs(self) -> Floats:
        """The least distance at which each variable is of use: a stop's, from the stop before."""
        entries = self.costs * self.switches
        for curve in self.curves:
            costs = np.pad(self.costs[curve.variables], 1, "edge")
            entries[curve.variables] = np.minimum(costs[1:-1], np.minimum(costs[:-2], costs[2:]))
        return entries

    def settled(self, point: Floats) -> Floats:
        """The true row nearest to a blend: each number on its curve, each category at one level."""
        settled = point.copy()
        for index, kind, variables, cells in self.curves + self.categories:
            shares = point[variables]
            if kind == CATEGORY or shares.max() > 1 - NO_MOVE:
                settled[variables] = np.arange(len(shares)) == shares.argmax()
            else:
                cell = _blended(cells, shares)
                settled[variables] = blend_at(
                    cells, round(cell) if index in self._rounded else cell
                )
        return settled

    def raw_at(self, point: Floats) -> Floats:
        """The raw row that a settled point stands for, with the solver's round-off removed."""
        raw = self.origin.copy()
        for index, kind, variables, cells in self.options:
            amounts = np.where(point[variables] > NO_MOVE, point[variables], 0)
            if kind == STRAIGHT:
                raw[index] += cells @ amounts
            else:
                raw[index] = _blended(cells, amounts) if kind == CURVE else cells[amounts.argmax()]
        for index, (low, high, integer) in self._ranges.items():
            inside = min(max(raw[index], low), high)
            raw[index] = round(inside) if integer else inside
        return raw

    def _add_number(self, index: int, column: Numeric) -> None:
        value = self.row.raw[index]
        low, high, integer = self._ranges[index] = self._range(index, column)
        origin = min(max(value, low), high)
        if integer and limits.is_rounded(column):
            self._rounded.add(index)
            origin = np.round(origin)
        self.origin[index] = origin
        self.base_cost += abs(origin - value) / column.spread
        self.possible &= low <= high
        self.may_stay &= low <= value <= high and (not integer or value.is_integer())
        if low > high:
            return
        if column.knots:
            self._add_curve(index, column, low, high, integer)
            return
        steps = np.array([0, column.spread, -column.spread])
        room = [0, (high - origin) / column.spread, (origin - low) / column.spread]
        variables = [self.program.add(column.name, 0, most) for most in room]
        self._note(index, STRAIGHT, steps, [0, 1, 1])
        position = positions_of(self.row.encoding, index)[0]
        scale = self.row.encoding.features[position].scale
        self._directions.add(variables, position, steps / scale)
        if integer:
            self.longest_step = max(self.longest_step, 1 / column.spread)

    def _range(self, index: int, column: Numeric) -> tuple[float, float, bool]:
        """The least and the greatest that a number may become, and whether it is an integer."""
        value, freedom, name = self.row.raw[index], self._freedom, column.name
        low, high = limits.interval(column, freedom.bounds, also=value)
        if name in freedom.freeze or name in freedom.increase:
            low = max(low, value)
        if name in freedom.freeze or name in freedom.decrease:
            high = min(high, value)
        boolean = isinstance(self.row.cells[index], bool | np.bool_)
        integer = boolean or (name in freedom.integers and name not in freedom.freeze)
        return (np.ceil(low), np.floor(high), True) if integer else (low, high, False)

    def _add_curve(
        self, index: int, column: Numeric, low: float, high: float, integer: bool
    ) -> None:
        origin = self.origin[index]
        # Nothing is gained by going further beyond the outer knots.
        first, last = min(column.knots[0], origin), max(column.knots[-1], origin)
        if integer:
            first, last = np.floor(first), np.ceil(last)
        cells = [max(low, first), origin, min(high, last)]
        segments = Segments.of(self.row.encoding, index, cells, integer)
        at_origin = segments.features[segments.stops == origin]
        segments.add_shares(self.program, self._directions, column.name, at_origin)
        self._note(index, CURVE, segments.stops, np.abs(segments.stops - origin) / column.spread)

    def _add_category(self, index: int, column: Categorical) -> None:
        freedom, code, name = self._freedom, self.row.raw[index], column.name
        if name in freedom.increase | freedom.decrease:
            raise ValueError(f"Column {name!r} has no order: list its categories in bounds.")
        allowed = limits.allowed_levels(column, freedom.bounds)
        stays = name not in freedom.bounds or code in allowed
        others = [] if name in freedom.freeze else [other for other in allowed if other != code]
        self.may_stay &= stays
        self.possible &= stays or bool(others)
        costs = [0.0] * stays + [CATEGORY_COST] * len(others)
        codes = np.array([code] * stays + others, float)
        choices = [self.program.add(name, integer=True) for _ in codes]
        self.program.require([(choice, 1) for choice in choices], 1, 1)
        self._note(index, CATEGORY, codes, costs)
        switches = choices[int(stays) :]
        positions = positions_of(self.row.encoding, index)
        self._directions.add(switches, positions[others], 1.0)
        if code >= 0:
            self._directions.add(switches, positions[int(code)], -1.0)
        elif np.isnan(code) and self.row.encoding.features[positions[-1]].kind == MISSING:
            self._directions.add(switches, positions[-1], -1.0)

    def _note(self, index: int, kind: int, cells: Floats, costs: Iterable[float]) -> None:
        """The variables just added are a column's options."""
        first = len(self._costs)
        self._costs.extend(costs)
        self.options.append(Options(index, kind, slice(first, len(self._costs)), cells))

    def _is_integer(self, options: Options) -> bool:
        return options.kind != CATEGORY and self._ranges[options.column][2]

    def _allow_for_rounding(self, options: Options) -> None:
        """A lead is between two faces, and a segment's rise between two weights."""
        if options.kind == STRAIGHT:
            self.rounding += 2 * 0.5 / options.cells.max()
            return
        shares = np.arange(options.variables.start, options.variables.stop)
        self.counters += add_counters(self.program, options.cells, shares, "steps")
        self.rounding += 2 * 2 * rounding_shares(options.cells).max(initial=0)

    def _add_counter(self, options: Options) -> int:
        """An integer variable for how far a number is from the integer nearest its origin."""
        origin, (low, high, _) = self.origin[options.column], self._ranges[options.column]
        base = round(origin)
        counter = self.program.add("steps", low - base, high - base, integer=True)
        steps = options.cells - (origin if options.kind == CURVE else 0)
        terms = enumerate(steps, options.variables.start)
        self.program.require([*terms, (counter, -1)], base - origin, base - origin)
        return counter


def _blended(stops: Floats, shares: Floats) -> float:
    """Measured from the main stop, so that a number which sits on one is exactly there."""
    main = stops[shares.argmax()]
    return main + shares @ (stops - main)
