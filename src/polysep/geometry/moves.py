"""The ways in which a row may change, as variables that are zero at the row itself."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from polysep.geometry import limits
from polysep.geometry.limits import Limits
from polysep.geometry.program import Program
from polysep.geometry.row import Row
from polysep.model import Categorical, Numeric
from polysep.model.arrays import Floats
from polysep.model.kernels import LEVEL, MISSING, NUMBER

CATEGORY_COST = 1.0  # a change of category is as far as one robust standard deviation of a number
NO_MOVE = 1e-12  # robust standard deviations; less than this is the solver's round-off


@dataclass(frozen=True)
class Freedom:
    """What the user lets change."""

    bounds: Limits
    freeze: set[str]
    increase: set[str]
    decrease: set[str]
    integers: set[str]


class Effect(NamedTuple):
    """One unit of a variable adds `amount` to a raw column or a feature."""

    variable: int
    position: int
    amount: float


class Moves:
    """Each number may go up or down, in robust standard deviations, and each category may switch.

    `program` holds their limits; the distance is `costs` @ v, and the encoded row moves by
    v @ `directions`. A missing number stays missing.
    """

    def __init__(self, row: Row, freedom: Freedom) -> None:
        self.row, self.program, self._freedom = row, Program(), freedom
        self.longest_step = CATEGORY_COST  # the greatest distance from one integer to the next
        self._costs: dict[int, float] = {}
        self._shifts: list[Effect] = []  # of raw numbers
        self._switches: list[Effect] = []  # to a raw code
        self._effects: list[Effect] = []  # on features
        self._ranges: dict[int, tuple[float, float, bool]] = {}
        self._features = {
            (f.column, f.kind, f.centre if f.kind == LEVEL else 0): position
            for position, f in enumerate(row.encoding.features)
        }
        self.program.add("nothing", 0, 0)  # a solver needs a variable even if no column can move
        for index, column in enumerate(row.encoding.columns):
            if isinstance(column, Categorical):
                self._add_category(index, column)
            elif isinstance(column, Numeric) and not np.isnan(row.raw[index]):
                self._add_number(index, column)
        size = len(self.program.variables)
        self.costs = np.array([self._costs.get(variable, 0.0) for variable in range(size)])
        self.switches = np.isin(np.arange(size), [effect.variable for effect in self._switches])
        variables, features, amounts = np.reshape(self._effects, (-1, 3)).T
        self.directions = csr_array(
            (amounts, (variables.astype(int), features.astype(int))), (size, row.encoding.width)
        )

    @property
    def may_stay(self) -> bool:
        """Whether the row as it stands is within the limits."""
        rows = self.program.constraint()
        box = self.program.bounds()
        return all(
            (low <= 0).all() and (high >= 0).all()
            for low, high in ((rows.lb, rows.ub), (box.lb, box.ub))
        )

    def raw_at(self, point: Floats) -> Floats:
        """The raw row that these moves lead to, with the solver's round-off removed."""
        raw = self.row.raw.copy()
        for variable, index, amount in self._shifts:
            raw[index] += amount * point[variable] * (point[variable] > NO_MOVE)
        for index, (low, high, integer) in self._ranges.items():
            inside = min(max(raw[index], low), high)
            raw[index] = round(inside) if integer else inside
        for variable, index, code in self._switches:
            if round(point[variable]):
                raw[index] = code
        return raw

    def _add_number(self, index: int, column: Numeric) -> None:
        value, freedom, name = self.row.raw[index], self._freedom, column.name
        low, high = limits.interval(column, freedom.bounds, also=value)
        if name in freedom.freeze or name in freedom.increase:
            low = max(low, value)
        if name in freedom.freeze or name in freedom.decrease:
            high = min(high, value)
        boolean = isinstance(self.row.cells[index], bool | np.bool_)
        integer = boolean or (name in freedom.integers and name not in freedom.freeze)
        if integer:
            low, high = np.ceil(low), np.floor(high)
        self._ranges[index] = low, high, integer
        terms = []
        for sign, near, far in ((1, low - value, high - value), (-1, value - high, value - low)):
            least, most = (max(end, 0.0) / column.spread for end in (near, far))
            variable, step = self.program.add(name, least, most), sign * column.spread
            self._costs[variable] = 1.0
            self._shifts.append(Effect(variable, index, step))
            feature = self._features[index, NUMBER, 0]
            self._effects.append(Effect(variable, feature, step / column.scale))
            terms.append((variable, step))
        if integer:
            base, self.longest_step = round(value), max(self.longest_step, 1 / column.spread)
            steps = self.program.add(name, low - base, high - base, integer=True)
            self.program.require([*terms, (steps, -1)], base - value, base - value)

    def _add_category(self, index: int, column: Categorical) -> None:
        freedom, code = self._freedom, self.row.raw[index]
        if column.name in freedom.increase | freedom.decrease:
            raise ValueError(f"Column {column.name!r} has no order: list its categories in bounds.")
        allowed = limits.allowed_levels(column, freedom.bounds)
        must_switch = column.name in freedom.bounds and code not in allowed
        left = self._features.get((index, MISSING, 0) if np.isnan(code) else (index, LEVEL, code))
        terms = []
        for other in [] if column.name in freedom.freeze else allowed:
            if other != code:
                variable = self.program.add(column.name, integer=True)
                self._costs[variable] = CATEGORY_COST
                self._switches.append(Effect(variable, index, other))
                self._effects.append(Effect(variable, self._features[index, LEVEL, other], 1))
                self._effects += [] if left is None else [Effect(variable, left, -1)]
                terms.append((variable, 1.0))
        self.program.require(terms, must_switch, 1)
