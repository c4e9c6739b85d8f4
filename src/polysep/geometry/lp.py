"""The constraints in the LP file format, which HiGHS, SCIP, CBC, Gurobi and CPLEX share."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from polysep.geometry.formulation import MARGIN, Constraints, constraints
from polysep.geometry.limits import Limits, Names
from polysep.model import Model

# Some readers stop at 255 characters a line.
NAME_LENGTH, TERMS_PER_LINE, COMMENT_LENGTH = 40, 3, 160


def lp_text(
    model: Model,
    target: Any,
    *,
    costs: Mapping[Any, float] | None = None,
    bounds: Limits | None = None,
    whole: bool | Names = False,
    margin: float = MARGIN,
) -> str:
    """The text of an `.lp` file with the same `constraints`, which minimises `costs` (or zero)."""
    system = constraints(model, target, bounds=bounds, whole=whole, margin=margin)
    names, low, high = _safe_names(system.names), system.bounds.lb, system.bounds.ub
    objective = system.vector(costs or {})[: len(system.inputs)]
    integers = [name for name, flag in zip(names, system.integrality, strict=True) if flag]
    legend = zip(names, system.inputs, strict=False)
    lines = [
        f"\\ Rows that a polysep model puts in class {target!a:.{COMMENT_LENGTH}}",
        *(f"\\ {n} is {key!a:.{COMMENT_LENGTH}}" for n, key in legend),
        "Minimize",
        f" cost: {_sum(zip(names, objective, strict=False))}",
        "Subject To",
        *_rows(system, names),
        "Bounds",
        *(f" {a:.17g} <= {n} <= {b:.17g}" for a, n, b in zip(low, names, high, strict=True)),
        *(["General", *(f" {name}" for name in integers)] if integers else []),
        "End",
    ]
    return "\n".join(lines) + "\n"


def _rows(system: Constraints, names: list[str]) -> Iterator[str]:
    """Each row is an equation or has only an upper side."""
    rows = system.constraints
    for index, (low, high) in enumerate(zip(rows.lb, rows.ub, strict=True)):
        span = slice(*rows.A.indptr[index : index + 2])
        variables, factors = rows.A.indices[span].tolist(), rows.A.data[span].tolist()
        terms = zip(map(names.__getitem__, variables), factors, strict=True)
        yield f" c{index}: {_sum(terms)} {'=' if low == high else '<='} {high:.17g}"


def _sum(terms: Iterable[tuple[str, float]]) -> str:
    parts = [f"{factor:+.17g} {name}" for name, factor in terms]
    firsts = range(0, len(parts), TERMS_PER_LINE)
    return "\n  ".join(" ".join(parts[first : first + TERMS_PER_LINE]) for first in firsts)


def _safe_names(names: Iterable[str]) -> list[str]:
    """Letters, digits and underscores; a name that is taken gets its position after a full stop."""
    safe: dict[str, None] = {}
    for position, name in enumerate(names):
        plain = re.sub(r"\W", "_", name, flags=re.ASCII)[:NAME_LENGTH]
        safe[f"{plain}.{position}" if plain in safe else plain] = None
    return list(safe)
