"""The nearest row that gets another class."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from polysep.geometry import limits
from polysep.geometry.class_region import ClassRegion, class_index
from polysep.geometry.limits import Limits, Names
from polysep.geometry.moves import CATEGORY_COST, Freedom, Moves
from polysep.geometry.row import Row
from polysep.geometry.search import Search
from polysep.model import Model, Numeric

# How far past the boundary to aim, in robust standard deviations along the steepest face. The wider
# ones serve where the row's own types (a timestamp's microseconds, say) round the first answer back
# across.
MARGINS = (1e-7, 1e-5, 1e-3)
FARTHEST = 1e12  # encoded units; from further out float64 cannot resolve the widest margin


@dataclass(frozen=True, eq=False)
class Counterfactual:
    """A row that `predict` puts in the target class."""

    row: Any
    """In the form of the row given."""
    distance: float
    """From the row given."""
    changes: dict[str, tuple[Any, Any]]
    """The old and the new cell of each column that changed."""
    proven: bool
    """Whether the distance is within 0.1% of the least; false if time ran out first."""
    lower_bound: float
    """No row of the target class is nearer than this."""


def counterfactual(
    model: Model,
    row: Any,
    target: Any,
    *,
    freeze: Names = (),
    bounds: Limits | None = None,
    increase: Names = (),
    decrease: Names = (),
    whole: bool | Names = False,
    time_limit: float | None = None,
) -> Counterfactual | None:
    """The nearest row that gets class `target`, or None if there is none.

    The distance sums each number's change, in units of its column's robust standard deviation, and
    1 for each category that changes. A number stays within `bounds[column]`, by default its
    training range stretched to hold the row; a category stays among `bounds[column]`, by default
    those seen in training.

    Columns in `freeze` do not change; those in `increase` or `decrease` go that way only; those in
    `whole` are integers (True: the columns that held integers in training). After `time_limit`
    seconds the best row so far is returned with `proven` false, or TimeoutError is raised if there
    is none.
    """
    if time_limit is not None and not time_limit > 0:
        raise ValueError("The time limit must be a positive number of seconds, or None.")
    deadline = time.monotonic() + (time_limit or np.inf)
    encoding, wanted = model.encoding, class_index(model, target)
    known, integers = partial(limits.known_names, encoding), limits.integer_names(encoding, whole)
    known(bounds or {})
    freedom = Freedom(bounds or {}, known(freeze), known(increase), known(decrease), integers)
    start = Row.of(row, encoding)
    _check_extremes(start)
    moves = Moves(start, freedom)
    class_region = ClassRegion.of(model, wanted)
    if not moves.possible:
        return None
    class_region = class_region.along(moves.encoded_origin, moves.directions)
    if moves.may_stay and model.class_indices(start.table())[0] == wanted:
        return _result(start, start.replacing({}), True, 0.0)
    for margin in MARGINS:
        search = Search(class_region, moves, margin + moves.rounding, deadline)
        point, lower_bound, finished = search.run()
        if point is None and not finished:
            raise TimeoutError("No row of that class was found in time: raise the time limit.")
        if point is None:
            return None
        found = start.replacing(start.cells_for(moves.raw_at(point)))
        if model.class_indices(found.table())[0] == wanted:
            return _result(start, found, finished, moves.base_cost + lower_bound)
    raise ValueError("Round-off hides the boundary from this row: bring its extreme values nearer.")


def _check_extremes(row: Row) -> None:
    """A curve's features are bounded, but the way back to its knots is not."""
    encoding, reach = row.encoding, np.zeros(len(row.raw))
    np.maximum.at(reach, encoding.sources, np.abs(row.encoded))
    for index, column in encoding.used.items():
        if isinstance(column, Numeric) and column.knots:
            reach[index] = np.nan_to_num(abs(row.raw[index] - column.centre) / column.spread)
    if reach.max() > FARTHEST:
        name = encoding.names[reach.argmax()]
        raise ValueError(f"Column {name!r} is too extreme in this row to solve from: correct it.")


def _result(start: Row, found: Row, proven: bool, lower_bound: float) -> Counterfactual:
    distance, changes = 0.0, {}
    for index in start.cells_for(found.raw):
        column, step = start.encoding.columns[index], abs(found.raw[index] - start.raw[index])
        distance += float(step / column.spread if isinstance(column, Numeric) else CATEGORY_COST)
        changes[column.name] = start.cells[index], found.cells[index]
    return Counterfactual(found.given, distance, changes, proven, float(min(lower_bound, distance)))
