"""A model for people to read: as points tables, or as regions that are lists of inequalities."""

from collections.abc import Iterator
from html import escape

import numpy as np

from polysep.model import outline, scorecard_description
from polysep.model.encoding import Categorical, Ignored, Numeric
from polysep.model.formulas import DIGITS, Formulas
from polysep.model.outline import Block, Description, Section
from polysep.model.surfaces import Highest, Sign, Vote
from polysep.model.value import Model
from polysep.model.wording import abridged, printable, wrapped

# Past these a model is abridged, so that it fits a few screens.
MAX_FACES, MAX_TERMS = 40, 12
MANY_LEVELS = 100  # a category with this many swamps a formula


def describe(model: Model, full: bool = False, digits: int | None = DIGITS) -> str:
    """The model as text. `full` leaves nothing out; `digits=None` rounds nothing."""
    summary, sections = _description(model, full, digits)
    lines = [*summary]
    for section in sections:
        lines += ["", section.heading]
        for block in section.blocks:
            lines += [f"  {block.heading}", *_laid_out(block, "    ")]
    return "\n".join(lines)


def as_html(model: Model) -> str:
    """What `describe` says, with each class in a fold."""
    summary, sections = _description(model, False, DIGITS)
    parts = [f"<p>{'<br>'.join(map(escape, summary))}</p>"]
    for heading, blocks in sections:
        parts.append(
            f"<details{' open' * (len(sections) == 1)}><summary>{escape(heading)}</summary>"
        )
        for block in blocks:
            lines = escape("\n".join(_laid_out(block)))
            parts.append(f"<p>{escape(block.heading)}</p><pre>{lines}</pre>")
        parts.append("</details>")
    # These classes stop Jupyter from reading a column's dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def conditions(model: Model, formulas: Formulas, faces: range) -> list[str]:
    """Where each face is positive. On the surface itself the first class wins."""
    relation = ">=" if model.rule == Sign(0) else ">"
    return [formulas.inequality(face, relation) for face in faces]


def _laid_out(block: Block, lead: str = "") -> list[str]:
    return [lead + line if block.is_table else wrapped(line, lead) for line in block.lines]


def _description(model: Model, full: bool, digits: int | None) -> Description:
    if digits is not None and digits < 1:
        raise ValueError("The number of digits must be at least 1.")
    if _suits_points_tables(model):
        return scorecard_description.description(model, full, digits)
    return _inequalities(model, full, digits)


def _suits_points_tables(model: Model) -> bool:
    """Curves need tables, and so do formulas that would be mostly levels. Boxes read well as is."""
    encoding = model.encoding
    if encoding.curved:
        return True
    if len(model.surfaces.products) or Formulas(encoding, model.surfaces).are_boxes:
        return False
    sizes = [len(c.levels) for c in encoding.columns if isinstance(c, Categorical)]
    return 2 * len(sizes) > len(encoding.used) or max(sizes, default=0) >= MANY_LEVELS


def _inequalities(model: Model, full: bool, digits: int | None) -> Description:
    surfaces = model.surfaces
    formulas = Formulas(model.encoding, surfaces, digits, None if full else MAX_TERMS)
    n_regions = len(surfaces.face_starts) - 1
    shown = set(range(n_regions)) if full else _busiest(model)
    sections = []
    for heading, polyhedra in outline.surface_headings(model):
        regions = [_region(model, formulas, p, polyhedra) for p in polyhedra if p in shown]
        sections.append(Section(heading, regions))
    summary = [outline.size_line(model), _rule(model, formulas), *_notation(model, full)]
    if digits is not None:
        summary.append(f"Numbers are rounded to {digits} significant digits or more.")
    if hidden := n_regions - len(shown):
        summary.append(outline.regions_left_out(model, hidden))
        summary[1:1] = abridged([f"  {section.heading}" for section in sections], MAX_FACES)
    if not full and (hidden or np.count_nonzero(surfaces.weights, axis=1).max() > MAX_TERMS):
        summary.append(outline.ABRIDGED)
    return Description(summary, [section for section in sections if section.blocks])


def _busiest(model: Model) -> set[int]:
    """The polyhedra that cover the most rows, up to MAX_FACES faces, and at least one."""
    sizes = np.diff(model.surfaces.face_starts)
    covered = model.coverage.covered if model.coverage else np.zeros(len(sizes))
    order = np.argsort(np.negative(covered), kind="stable")
    return set(order[: max(1, np.count_nonzero(sizes[order].cumsum() <= MAX_FACES))].tolist())


def _region(model: Model, formulas: Formulas, polyhedron: int, polyhedra: range) -> Block:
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
    return Block(outline.region_heading(model, polyhedron, polyhedra), lines)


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
    yield from outline.note_lines(model, notes, full)
