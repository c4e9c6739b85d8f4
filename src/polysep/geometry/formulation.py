"""'This row gets that class' as the constraints of a mixed-integer linear program."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint
from scipy.sparse import eye_array

from polysep.geometry import limits
from polysep.geometry.class_region import ClassRegion, Polyhedra, class_index
from polysep.geometry.limits import Limits, Names
from polysep.geometry.program import Program
from polysep.model import Categorical, Encoding, Model, Numeric
from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import LEVEL, NUMBER

MARGIN = 1e-3  # in units of score
LEAST_MARGIN = 1e-5  # a smaller one is lost in a solver's tolerance, and other classes get in
WIDEST_MARGIN = 1.0  # is imposed unasked: few rows lead by much more
STRAY = 1e-6  # solvers take a binary this far from an integer, which a big-M multiplies
NO_SWITCH = 0  # any variable will do, since its coefficient is zero

Key = str | tuple[str, Any]  # a numeric column, or a column and one of its categories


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
            if isinstance(key, str):
                row[key] = round(value) if integer else float(value)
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
    inputs = _add_inputs(program, encoding, bounds or {}, limits.integer_names(encoding, whole))
    features = _add_features(program, encoding)
    used = np.flatnonzero(
        np.isin(encoding.feature_table[:, 1], (NUMBER, LEVEL))
    )  # no missing values
    class_region = class_region.along(
        np.zeros(encoding.width), eye_array(encoding.width, format="csr")[used]
    )
    box = np.array([program.variables[at][1:3] for at in features])
    if (leak := _leak(class_region, box)) > max(margin, WIDEST_MARGIN):
        widest = inputs[int(np.ptp(box, axis=1).argmax())]
        raise ValueError(f"The range of {widest!r} is too wide for a solver: give narrower bounds.")
    margin = max(margin, LEAST_MARGIN + leak)
    _add_class_region(program, class_region, features, box, margin)
    names = tuple(variable.name for variable in program.variables)
    matrices = program.constraint(), program.bounds(), program.integrality()
    return Constraints(*matrices, tuple(inputs), names, encoding, margin)


def _add_inputs(
    program: Program, encoding: Encoding, bounds: Limits, integers: set[str]
) -> list[Key]:
    limits.known_names(encoding, bounds)
    inputs: list[Key] = []
    for column in encoding.columns:
        if isinstance(column, Numeric):
            low, high = limits.interval(column, bounds)
            if not np.isfinite([low, high]).all():
                raise ValueError(f"The bounds of {column.name!r} must be finite.")
            program.add(f"x_{column.name}", low, high, column.name in integers)
            inputs.append(column.name)
        elif isinstance(column, Categorical):
            allowed, choices = limits.allowed_levels(column, bounds), []
            for code, (text, *_) in enumerate(column.levels):
                choices.append(program.add(f"x_{column.name}_{text}", 0, code in allowed, True))
                inputs.append((column.name, text))
            program.require([(choice, 1) for choice in choices], 1, 1)
    return inputs


def _add_features(program: Program, encoding: Encoding) -> list[int]:
    """The variable of each input's feature.

    A number gets a scaled twin, since a solver would drop the tiny weights of a column in large
    units. The square root shares the scale between the two coefficients for the same reason.
    """
    found = []
    for at, feature in enumerate(f for f in encoding.features if f.kind in (NUMBER, LEVEL)):
        if feature.kind == LEVEL:
            found.append(at)
            continue
        given, centre, root = program.variables[at], feature.centre, np.sqrt(feature.scale)
        low, high = ((end - centre) / feature.scale for end in (given.low, given.high))
        found.append(program.add(f"scaled{at}", low, high))
        program.require([(at, 1 / root), (found[-1], -root)], centre / root, centre / root)
    return found


def _leak(class_region: ClassRegion, box: Floats) -> float:
    """The most score that stray binaries can win. A side with no choice to make has none."""
    own, rivals = class_region.own, class_region.rivals
    big_m = max(_extremes(rivals, box)[1].max() - _extremes(own, box)[0].min(), 0.0)
    return float(STRAY * big_m * ((len(own) > 1) + (len(rivals.planes) > len(rivals))))


def _add_class_region(
    program: Program, class_region: ClassRegion, features: list[int], box: Floats, margin: float
) -> None:
    """Each binary switches on a condition of the region; each big-M is the least that frees it."""
    own, rivals = class_region.own, class_region.rivals
    (own_low, own_high), (rival_low, rival_high) = _extremes(own, box), _extremes(rivals, box)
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
            np.concatenate([np.take(features, columns), np.full(len(each), level), switches]),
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


def _extremes(polyhedra: Polyhedra, box: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest value of each face on a box, given as (variables, 2)."""
    middle = polyhedra.values(box.mean(axis=1))
    reach = np.abs(polyhedra.planes[:, :-1]) @ (box[:, 1] - box[:, 0]) / 2
    return middle - reach, middle + reach
