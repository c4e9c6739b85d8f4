"""The steps of a query that look up curves and large categories.

For the cell `c7`, `e7` is its entry, counting from 1 as SQL's arrays do, and `v7` is the feature of
that entry's segment. Neither is ever NULL. So a column takes two places in a step, however many
segments or levels it has.
"""

import numpy as np

from polysep.export.dialects import SqlDialect
from polysep.export.plan import Plan
from polysep.export.sql_text import Step, added, call, carried, literal
from polysep.export.sums import Lookup
from polysep.model.arrays import Floats

JOINS = 60  # in one step: SQLite takes 64 tables
LARGEST_CELL = "largest"  # the column that holds the largest magnitude among the curves' cells


def level_joins(
    plan: Plan, engine: SqlDialect, cells: Step, stem: str
) -> tuple[list[str], list[tuple[Step, str]]]:
    """The clauses that list each category's spellings, and the steps, with joins, that find them.

    An engine hashes or indexes a joined table, where it would try a CASE one branch at a time.
    """
    categories = [lookup for lookup in plan.lookups if not lookup.is_curve]
    clauses, found, step = [], [], cells
    for start in range(0, len(categories), JOINS):
        step, joins = carried(*step), ""
        for lookup in categories[start : start + JOINS]:
            name, entries = f"{stem}_levels{lookup.column}", plan.entries(lookup.features)
            rows = ", ".join(f"({engine.string(text)}, {at + 1})" for text, at in entries.items())
            clauses.append(f"{name} (spelling, entry) AS (\nVALUES {rows}")
            joins += f"\nLEFT JOIN {name} ON c{lookup.column} = {name}.spelling"
            step[f"e{lookup.column}"] = f"COALESCE({name}.entry, 1)"
        found.append((step, joins))
    return clauses, found


def steps(plan: Plan, engine: SqlDialect, features: Step) -> tuple[list[Step], list[list[str]]]:
    """The steps that find `features` and the sums, and what each face adds after them."""
    curves = [lookup for lookup in plan.lookups if lookup.is_curve]
    found = [features | carried(*(f"e{lookup.column}" for lookup in plan.lookups))]
    if curves:
        cells = [f"c{curve.column}" for curve in curves]
        values = {f"v{curve.column}": _value(curve, engine) for curve in curves}
        largest = call(engine.greatest, [f"COALESCE(abs({cell}), 0)" for cell in cells])
        found.append(carried(*found[0]) | values | {LARGEST_CELL: largest})
        found[0] |= carried(*cells) | {f"e{curve.column}": _entry(curve) for curve in curves}
    # A sum that several faces share gets a column. Any other is written into its face.
    shared: Step = {}
    face_sums: list[list[str]] = [[] for _ in plan.surfaces.offsets]
    for sums in plan.sums:
        for index in range(sums.size):
            parts = [part for lookup in sums.lookups for part in _parts(lookup, index, engine)]
            faces = np.flatnonzero(sums.of_face == index)
            if parts and len(faces) > 1:
                name = f"t{len(shared)}"
                shared[name], parts = added(parts), [name]
            for face in faces:
                face_sums[face] += parts
    if shared:
        found.append(carried(*found[-1]) | shared)
    return found, face_sums


def _entry(curve: Lookup) -> str:
    cell, ends = f"c{curve.column}", curve.bounds[1:]
    below = "".join(f" WHEN {cell} < {literal(end)} THEN {at}" for at, end in enumerate(ends, 2))
    return f"CASE WHEN {cell} IS NULL THEN 1{below} ELSE {len(ends) + 2} END"


def _value(curve: Lookup, engine: SqlDialect) -> str:
    centre, scale, low, high = (_element(field, curve, engine) for field in curve.segments)
    clipped = f"{engine.least}({engine.greatest}(COALESCE(c{curve.column}, 0), {low}), {high})"
    rise = f"({clipped} - {centre})"
    if not engine.tiniest:
        return f"{rise} / {scale}"
    negligible = f"abs{rise} * {1 / engine.tiniest:g} < {scale}"
    return f"CASE WHEN {negligible} THEN 0 ELSE {rise} / {scale} END"


def _parts(lookup: Lookup, index: int, engine: SqlDialect) -> list[str]:
    """What a column adds to one of its sums."""
    points, slopes = lookup.points[:, index], lookup.slopes[:, index]
    slopes = np.where(np.abs(slopes) < engine.tiniest, 0.0, slopes)
    parts = [_element(points, lookup, engine)] if points.any() else []
    if slopes.any():
        parts.append(f"{_element(slopes, lookup, engine)} * v{lookup.column}")
    return parts


def _element(by_entry: Floats, lookup: Lookup, engine: SqlDialect) -> str:
    return engine.array(list(map(literal, by_entry.tolist())), f"e{lookup.column}")
