"""A complete row within its bounds, as variables in which every face is linear."""

from typing import Any, NamedTuple

import numpy as np

from polysep.geometry import limits
from polysep.geometry.class_region import Polyhedra
from polysep.geometry.limits import Limits
from polysep.geometry.program import Directions, Program
from polysep.geometry.segments import Segments, add_counters, positions_of, rounding_shares
from polysep.model import Categorical, Encoding, Numeric
from polysep.model.arrays import Floats, Indices

STRAY = 1e-6  # solvers take a binary this far from an integer, which a big-M multiplies

Key = str | tuple[str, Any]  # a numeric column, or a column and one of its categories


class Chain(NamedTuple):
    """A curved number's shares, and the binaries that let only two neighbours have any."""

    stops: Floats
    shares: Indices  # the variable for each stop
    passes: Indices  # the binary for each inner stop, which is 1 if the number is past it
    slips: Floats  # the share of each segment by which the number may move when it is rounded

    def cell(self, solution: Floats) -> float:
        """The number that the faces saw. Its input also holds what stray binaries let through."""
        values = np.asarray(solution)
        segment = int(values[self.passes].round().sum())
        along = values[self.shares[segment + 1 :]].sum()
        return float(np.interp(along, [0, 1], self.stops[segment : segment + 2]))


class Inputs:
    """Adds to a program a variable for each of `keys`, and then those that the features need.

    The encoded row is v @ `directions`.
    """

    def __init__(
        self, program: Program, encoding: Encoding, bounds: Limits, integers: set[str]
    ) -> None:
        limits.known_names(encoding, bounds)
        self.keys: list[Key] = []
        self.chains: dict[Key, Chain] = {}
        self.rounded: set[str] = set()  # the integer columns whose variables are continuous
        self._program, self._encoding, self._directions = program, encoding, Directions()
        self._blends: list[Indices] = []  # each curve's shares, and each category's allowed levels
        self._scaled: list[int] = []
        self._slips: list[float] = []  # how far rounding can move each of `_scaled`
        self._widths: dict[str, float] = {}  # of each number's range, relative to its usual size
        numbers = []
        for index, column in encoding.used.items():
            if isinstance(column, Categorical):
                self._add_category(index, column, bounds)
            else:
                numbers.append((index, column, self._add_number(column, bounds, integers)))
        for index, column, variable in numbers:
            (self._add_chain if column.knots else self._add_straight)(index, column, variable)
        self.directions = self._directions.matrix(len(program.variables), encoding.width)

    @property
    def widest(self) -> str:
        return max(self._widths, key=self._widths.__getitem__, default=self._encoding.names[0])

    def extremes(self, polyhedra: Polyhedra) -> Floats:
        """The least and the greatest value of each face, (2, faces). Both are reached, since a
        face is a sum over columns, and each column's part is extreme at an end, stop or level."""
        planes, box = polyhedra.planes, self._program.bounds()
        ends = np.array([box.lb[self._scaled], box.ub[self._scaled]])
        straight = np.sort(planes[:, self._scaled] * ends[:, None], axis=0)
        extremes = planes[:, -1] + straight.sum(axis=2)
        for part in (planes[:, blend] for blend in self._blends if len(blend)):
            extremes += [part.min(axis=1), part.max(axis=1)]
        return extremes

    def leak(self, polyhedra: Polyhedra) -> float:
        """The most by which stray binaries and rounding let a face differ from its true value.

        Each segment may be out by STRAY. An integer is then rounded, perhaps on the steepest one.
        """
        leaks = np.abs(polyhedra.planes[:, self._scaled]) @ self._slips
        for _, shares, _, slips in self.chains.values():
            rises = np.abs(np.diff(polyhedra.planes[:, shares]))
            leaks += STRAY * rises.sum(axis=1) + (rises * slips).max(axis=1)
        return float(leaks.max())

    def _add_category(self, index: int, column: Categorical, bounds: Limits) -> None:
        allowed, choices = set(limits.allowed_levels(column, bounds)), []
        for code, (text, *_) in enumerate(column.levels):
            choices.append(self._program.add(f"x_{column.name}_{text}", 0, code in allowed, True))
            self.keys.append((column.name, text))
        self._program.require([(choice, 1) for choice in choices], 1, 1)
        self._directions.add(choices, positions_of(self._encoding, index)[: len(choices)], 1.0)
        self._blends.append(np.array(choices, np.intp)[sorted(allowed)])

    def _add_number(self, column: Numeric, bounds: Limits, integers: set[str]) -> int:
        low, high = limits.interval(column, bounds)
        if not np.isfinite([low, high]).all():
            raise ValueError(f"The bounds of {column.name!r} must be finite.")
        self.keys.append(column.name)
        integer = column.name in integers
        if integer and limits.is_rounded(column):
            self.rounded.add(column.name)
            low, high, integer = np.ceil(low), np.floor(high), False
        return self._program.add(f"x_{column.name}", low, high, integer)

    def _add_twin(self, variable: int, centre: float, scale: float) -> int:
        """A number's scaled twin, since a solver would drop the tiny coefficients of a column in
        large units. The square root shares the scale between the two here for the same reason."""
        given, root = self._program.variables[variable], np.sqrt(scale)
        low, high = ((end - centre) / scale for end in (given.low, given.high))
        twin = self._program.add(f"scaled{variable}", low, high)
        self._program.require([(variable, 1 / root), (twin, -root)], centre / root, centre / root)
        return twin

    def _add_straight(self, index: int, column: Numeric, variable: int) -> None:
        twin = self._add_twin(variable, column.centre, column.scale)
        self._directions.add(twin, positions_of(self._encoding, index)[0], 1.0)
        self._scaled.append(twin)
        self._slips.append(0.5 / column.scale if column.name in self.rounded else 0.0)
        _, low, high, _ = self._program.variables[twin]
        self._widths[column.name] = high - low

    def _add_chain(self, index: int, column: Numeric, variable: int) -> None:
        """Past a stop, those before it have no share. Short of it, those after it have none."""
        program, rounded = self._program, column.name in self.rounded
        _, low, high, integer = program.variables[variable]
        segments = Segments.of(self._encoding, index, [low, high], integer or rounded)
        if STRAY * (high - low) > column.spread:  # the input could say one thing, its chain another
            raise too_wide(column.name)
        shares = segments.add_shares(program, self._directions, f"share{variable}")
        self._blends.append(shares)
        if low >= high:
            return
        twin = self._add_twin(variable, low, column.spread)
        terms = zip(shares, (segments.stops - low) / column.spread, strict=True)
        program.require([(twin, -1), *terms], 0, 0)
        lengths = np.diff(segments.stops)
        inner = range(1, len(lengths))
        passes = np.array([program.add(f"past{variable}_{k}", integer=True) for k in inner], int)
        for stop, past in zip(inner, passes, strict=True):
            program.require([(past, 1), *((share, 1) for share in shares[:stop])], high=1)
            program.require([(past, -1), *((share, 1) for share in shares[stop + 1 :])], high=0)
        # Stray binaries put an integer input out by up to STRAY of its whole range.
        slips = integer * min(STRAY * (high - low), 0.5) / lengths
        if rounded:
            add_counters(program, segments.stops, shares, f"steps{variable}")
            slips = np.maximum(rounding_shares(segments.stops), STRAY / lengths)
        self.chains[column.name] = Chain(segments.stops, shares, passes, slips)
        self._widths[column.name] = (high - low) / (lengths.min() if integer else column.spread)


def too_wide(name: str) -> ValueError:
    return ValueError(f"The range of {name!r} is too wide for a solver: give narrower bounds.")
