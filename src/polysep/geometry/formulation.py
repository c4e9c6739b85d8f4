"""'This row gets that class' as the constraints of a mixed-integer linear program."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint

from polysep.geometry import limits
from polysep.geometry.class_region import ClassRegion, class_index
from polysep.geometry.inputs import STRAY, Chain, Inputs, Key, too_wide
from polysep.geometry.limits import Limits, Names
from polysep.geometry.program import Program
from polysep.model import Categorical, Encoding, Model
from polysep.model.arrays import Floats, Indices

MARGIN = 1e-3  # in units of score
LEAST_MARGIN = 1e-5  # a smaller one is lost in a solver's tolerance, and other classes get in
WIDEST_MARGIN = 1.0  # is imposed unasked: few rows lead by much more
NO_SWITCH = 0  # any variable will do, since its coefficient is zero

Ranges = tuple[Floats, Floats]  # the extremes of the class's own faces, and of its rivals'


@dataclass(frozen=True, eq=False)
class Constraints:
    """The arguments that `scipy.optimize.milp` takes under the same names.

    The first variables are the `inputs`: each numeric column in its own units, and a binary for
    each (column, category). The variables after them are the formulation's own. `names` names all.
    `margin` is the lead that is required: the one asked for, or the least that a solver resolves.
    """

    constraints: LinearConstraint
    bounds: Bounds
    integrality: Indices
    inputs: tuple[Key, ...]
    names: tuple[str, ...]
    encoding: Encoding
    margin: float
    _chains: Mapping[Key, Chain] = field(default_factory=dict, repr=False)
    _rounded: Collection[str] = field(default=(), repr=False)

    def vector(self, coefficients: Mapping[Any, float]) -> Floats:
        """An objective, or the row of a further constraint, from coefficients of the inputs."""
        columns = dict(zip(self.encoding.names, self.encoding.columns, strict=True))
        positions = {key: position for position, key in enumerate(self.inputs)}
        vector = np.zeros(len(self.names))
        for key, coefficient in coefficients.items():
            if isinstance(key, tuple) and isinstance(column := columns.get(key[0]), Categorical):
                key = column.name, column.levels[limits.level_of(column, key[1])][0]
            if key not in positions:
                raise ValueError(
                    f"{key!r} is not an input: name a numeric column that the model uses, or a "
                    "pair (column, category)."
                )
            vector[positions[key]] = coefficient
        if not np.isfinite(vector).all():
            raise ValueError("Each coefficient must be a finite number.")
        return vector

    def row(self, solution: Floats | None) -> dict[str, Any]:
        """A solver's variables as a row. A column that the model ignores is None."""
        if solution is None:
            raise ValueError("The solver found no solution: its status says why.")
        row: dict[str, Any] = dict.fromkeys(self.encoding.names)
        for key, value, integer in zip(self.inputs, solution, self.integrality, strict=False):
            if key in self._chains and len(solution) >= len(self.names):
                value = self._chains[key].cell(solution)
            if isinstance(key, str):
                row[key] = round(value) if integer or key in self._rounded else float(value)
            elif round(value):
                row[key[0]] = key[1]
        return row


def constraints(
    model: Model,
    target: Any,
    *,
    bounds: Limits | None = None,
    whole: bool | Names = False,
    margin: float = MARGIN,
) -> Constraints:
    """Constraints met by just the complete rows where `target` leads by `margin` or more.

    `bounds` maps a column to (low, high), by default its training range, or to the categories
    allowed. `whole` names integer columns; True means those that held integers in training.
    """
    class_region = ClassRegion.of(model, class_index(model, target))
    if not 0 < margin < np.inf:
        raise ValueError("The margin must be a positive number.")
    program, encoding = Program(), model.encoding
    inputs = Inputs(program, encoding, bounds or {}, limits.integer_names(encoding, whole))
    class_region = class_region.along(np.zeros(encoding.width), inputs.directions)
    ranges = inputs.extremes(class_region.own), inputs.extremes(class_region.rivals)
    if (leak := _leak(class_region, inputs, ranges)) > max(margin, WIDEST_MARGIN):
        raise too_wide(inputs.widest)
    margin = max(margin, LEAST_MARGIN + leak)
    _add_class_region(program, class_region, ranges, margin)
    names = tuple(variable.name for variable in program.variables)
    matrices = program.constraint(), program.bounds(), program.integrality()
    keys = tuple(inputs.keys)
    return Constraints(*matrices, keys, names, encoding, margin, inputs.chains, inputs.rounded)


def _leak(class_region: ClassRegion, inputs: Inputs, ranges: Ranges) -> float:
    """The most score that stray binaries and rounding can win. Only a choice has a big-M."""
    own, rivals = class_region.own, class_region.rivals
    (own_low, _), (_, rival_high) = ranges
    big_m = max(rival_high.max() - own_low.min(), 0.0)
    choices = (len(own) > 1) + (len(rivals.planes) > len(rivals))
    return float(STRAY * big_m * choices + inputs.leak(own) + inputs.leak(rivals))


def _add_class_region(
    program: Program, class_region: ClassRegion, ranges: Ranges, margin: float
) -> None:
    """Each binary switches on a condition of the region; each big-M is the least that frees it."""
    own, rivals = class_region.own, class_region.rivals
    (own_low, own_high), (rival_low, rival_high) = ranges
    # A level that serves can always be found where the ranges of the two sides' scores overlap.
    floor, ceiling = sorted(
        [
            max(own.least(own_low).max() - margin, rivals.least(rival_low).max()),
            min(own.least(own_high).max() - margin, rivals.least(rival_high).max()),
        ]
    )
    level = program.add("level", floor, ceiling)

    def at_most(planes: Floats, sign: int, switches: Any, big_ms: Floats, gap: float) -> None:
        """sign (plane - level) + gap <= 0, for each plane whose switch is on."""
        slacks, each = big_ms.clip(0) * (switches != NO_SWITCH), np.arange(len(planes))
        rows, columns = np.nonzero(planes[:, :-1])
        program.require_each(
            np.concatenate([rows, each, each]),
            np.concatenate([columns, np.full(len(each), level), switches]),
            np.concatenate([sign * planes[rows, columns], np.full(len(each), -sign), slacks]),
            slacks - sign * planes[:, -1] - gap,
        )

    insides = np.repeat(_one_of(program, "inside", len(own)), np.diff(own.starts))
    at_most(own.planes, -1, insides, ceiling + margin - own_low, margin)
    sizes = enumerate(np.diff(rivals.starts).tolist())
    outsides = np.concatenate([_one_of(program, f"outside{rival}_", size) for rival, size in sizes])
    at_most(rivals.planes, 1, outsides, rival_high - floor, 0.0)


def _one_of(program: Program, name: str, count: int) -> list[int]:
    """Binaries of which exactly one is on. A choice of one needs none."""
    if count == 1:
        return [NO_SWITCH]
    switches = [program.add(f"{name}{index}", integer=True) for index in range(count)]
    program.require([(switch, 1) for switch in switches], 1, 1)
    return switches
