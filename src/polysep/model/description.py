"""A model for people to read: each class as regions, and each region as inequalities."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

import numpy as np

from polysep.model.encoding import Categorical, Ignored, Numeric
from polysep.model.formulas import DIGITS, Formulas
from polysep.model.surfaces import Highest, Sign, Vote
from polysep.model.value import Model
from polysep.model.wording import abridged, counted, printable, wrapped

# Past these a model is abridged, so that it fits a few screens.
MAX_FACES, MAX_TERMS, MAX_NAMES = 40, 12, 12


class Region(NamedTuple):
    heading: str
    inequalities: list[str]


class Section(NamedTuple):
    """One surface."""

    heading: str
    regions: list[Region]


class Description(NamedTuple):
    summary: list[str]
    sections: list[Section]


def describe(model: Model, full: bool = False, digits: int | None = DIGITS) -> str:
    """The model as text. `full` leaves nothing out; `digits=None` rounds nothing."""
    summary, sections = _description(model, full, digits)
    lines = [*summary]
    for section in sections:
        lines += ["", section.heading]
        for region in section.regions:
            lines += [
                f"  {region.heading}",
                *(wrapped(line, "    ") for line in region.inequalities),
            ]
    return "\n".join(lines)


def as_html(model: Model) -> str:
    """What `describe` says, with each class in a fold."""
    summary, sections = _description(model, False, DIGITS)
    parts = [f"<p>{'<br>'.join(map(escape, summary))}</p>"]
    for heading, regions in sections:
        parts.append(
            f"<details{' open' * (len(sections) == 1)}><summary>{escape(heading)}</summary>"
        )
        for region in regions:
            lines = escape("\n".join(wrapped(line) for line in region.inequalities))
            parts.append(f"<p>{escape(region.heading)}</p><pre>{lines}</pre>")
        parts.append("</details>")
    # These classes stop Jupyter from reading a column's dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def conditions(model: Model, formulas: Formulas, faces: range) -> list[str]:
    """Where each face is positive. On the surface itself the first class wins."""
    relation = ">=" if model.rule == Sign(0) else ">"
    return [formulas.inequality(face, relation) for face in faces]


def _description(model: Model, full: bool, digits: int | None) -> Description:
    if digits is not None and digits < 1:
        raise ValueError("The number of digits must be at least 1.")
    surfaces = model.surfaces
    formulas = Formulas(model.encoding, surfaces, digits, None if full else MAX_TERMS)
    n_regions = len(surfaces.face_starts) - 1
    shown = set(range(n_regions)) if full else _busiest(model)
    sections = []
    for heading, first, last in _surfaces(model):
        regions = [_region(model, formulas, p, p - first) for p in range(first, last) if p in shown]
        sections.append(Section(heading, regions))
    summary = [_size(model), _rule(model, formulas), *_notation(model, full)]
    if digits is not None:
        summary.append(f"Numbers are rounded to {digits} significant digits or more.")
    if hidden := n_regions - len(shown):
        which = "those that cover the fewest rows" if model.coverage else "the last"
        summary.append(f"Left out: {counted(hidden, 'region')}, {which}.")
        summary[1:1] = abridged([f"  {section.heading}" for section in sections], MAX_FACES)
    if not full and (hidden or np.count_nonzero(surfaces.weights, axis=1).max() > MAX_TERMS):
        summary.append(
            "This is abridged: `show --full` or geometry.describe(model, full=True) gives all."
        )
    return Description(summary, [section for section in sections if section.regions])


def _busiest(model: Model) -> set[int]:
    """The polyhedra that cover the most rows, up to MAX_FACES faces, and at least one."""
    sizes = np.diff(model.surfaces.face_starts)
    covered = model.coverage.covered if model.coverage else np.zeros(len(sizes))
    order = np.argsort(np.negative(covered), kind="stable")
    return set(order[: max(1, np.count_nonzero(sizes[order].cumsum() <= MAX_FACES))].tolist())


def _surfaces(model: Model) -> Iterator[tuple[str, int, int]]:
    """Each surface's heading, and the range of its polyhedra."""
    labels, rule = [printable(label) for label in model.classes], model.rule
    if isinstance(rule, Vote):
        titles = [f"Class {labels[j]} beats {labels[i]}" for i, j in rule.pairs(len(labels))]
    else:
        titles = [f"Class {labels[owner]}" for owner in rule.owners(len(labels))]
    for surface, title in enumerate(titles):
        first, last = model.surfaces.polyhedron_starts[surface : surface + 2].tolist()
        faces = int(model.surfaces.face_starts[last] - model.surfaces.face_starts[first])
        size = f"{counted(last - first, 'region')}, {counted(faces, 'face')}"
        yield f"{title}: {size}{_coverage(model, slice(first, last), '; ')}", first, last


def _region(model: Model, formulas: Formulas, polyhedron: int, number: int) -> Region:
    faces = range(*model.surfaces.face_starts[polyhedron : polyhedron + 2])
    if not isinstance(model.rule, Highest):
        lines = conditions(model, formulas, faces)
    elif formulas.are_boxes:
        sides = conditions(model, formulas, faces)
        width = max(map(len, sides))
        depths = map(formulas.expression, faces)
        lines = [f"{side:{width}}    by {depth}" for side, depth in zip(sides, depths, strict=True)]
    else:
        lines = [f"{formulas.expression(face)} > rival" for face in faces]
    counts = _coverage(model, slice(polyhedron, polyhedron + 1), ": ")
    return Region(f"Region {number + 1}{counts}", lines)


def _coverage(model: Model, polyhedra: slice, lead: str) -> str:
    if model.coverage is None:
        return ""
    covered, right = sum(model.coverage.covered[polyhedra]), sum(model.coverage.right[polyhedra])
    return f"{lead}covers {counted(covered, 'row')}, {right:,} rightly"


def _size(model: Model) -> str:
    kind = "quadric" if len(model.surfaces.products) else "plane"
    columns = counted(len(model.encoding.columns), "column")
    return f"{len(model.classes):,} classes, {columns}, {counted(model.n_planes, kind)}."


def _rule(model: Model, formulas: Formulas) -> str:
    if isinstance(model.rule, Sign):
        inside, outside = (
            printable(model.classes[i]) for i in (model.rule.inside, 1 - model.rule.inside)
        )
        return f"A row gets class {inside} if it meets all of some region, and otherwise {outside}."
    if isinstance(model.rule, Vote):
        return (
            "Each pair of classes votes: the first named wins if a row meets all of some\n"
            "region. The highest score wins: the most votes, and then the largest sum of margins."
        )
    if formulas.are_boxes:
        return (
            "Each region is a box, and the highest score wins: a row gets the class of the box\n"
            "that it is deepest in, or nearest to. A box scores the least figure after `by`."
        )
    return (
        "The highest score wins. A region scores the least of its left sides, and a class its\n"
        "best region's score; `rival` is the highest score among the other classes."
    )


def _notation(model: Model, full: bool) -> Iterator[str]:
    columns = model.encoding.columns
    numbers = [column for column in columns if isinstance(column, Numeric)]
    if any(
        isinstance(c, Categorical) or (isinstance(c, Numeric) and c.flags_gaps) for c in columns
    ):
        yield "A [condition] is 1 if it holds, and otherwise 0."
    notes = {
        "Dates are UTC, and count as Unix seconds": [printable(c.name) for c in numbers if c.date],
        "A missing value counts as": [
            f"{printable(c.name)} = {c.centre!r}" for c in numbers if c.flags_gaps
        ],
        "Not used": [printable(c.name) for c in columns if isinstance(c, Ignored)],
    }
    for heading, entries in notes.items():
        if entries:
            yield f"{heading}: {', '.join(abridged(entries, None if full else MAX_NAMES))}."
    if model.coverage:
        yield f"Counts are of {counted(model.coverage.rows, 'training row')}; none counts twice."
