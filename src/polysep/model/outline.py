"""The parts of a model's description, and the headings that every form of it shares."""

from collections.abc import Iterator
from typing import NamedTuple

from polysep.model.surfaces import Vote
from polysep.model.value import Model
from polysep.model.wording import abridged, counted, printable

MAX_NAMES = 12  # in one note of an abridged summary
ABRIDGED = "This is abridged: `show --full` or geometry.describe(model, full=True) gives all."


class Block(NamedTuple):
    """One region, or what a surface's regions share."""

    heading: str
    lines: list[str]
    is_table: bool = False  # otherwise the lines are formulas, which may be wrapped


class Section(NamedTuple):
    """One surface."""

    heading: str
    blocks: list[Block]


class Description(NamedTuple):
    summary: list[str]
    sections: list[Section]


def surface_headings(model: Model) -> Iterator[tuple[str, range]]:
    """Each surface's heading, and its polyhedra."""
    labels, rule = [printable(label) for label in model.classes], model.rule
    if isinstance(rule, Vote):
        titles = [f"Class {labels[j]} beats {labels[i]}" for i, j in rule.pairs(len(labels))]
    else:
        titles = [f"Class {labels[owner]}" for owner in rule.owners(len(labels))]
    for surface, title in enumerate(titles):
        first, last = model.surfaces.polyhedron_starts[surface : surface + 2].tolist()
        faces = int(model.surfaces.face_starts[last] - model.surfaces.face_starts[first])
        size = f"{counted(last - first, 'region')}, {counted(faces, 'face')}"
        yield f"{title}: {size}{_coverage(model, slice(first, last), '; ')}", range(first, last)


def region_heading(model: Model, polyhedron: int, polyhedra: range) -> str:
    """Of one of a surface's polyhedra."""
    counts = _coverage(model, slice(polyhedron, polyhedron + 1), ": ")
    return f"Region {polyhedra.index(polyhedron) + 1}{counts}"


def _coverage(model: Model, polyhedra: slice, lead: str) -> str:
    if model.coverage is None:
        return ""
    covered, right = sum(model.coverage.covered[polyhedra]), sum(model.coverage.right[polyhedra])
    return f"{lead}covers {counted(covered, 'row')}, {right:,} rightly"


def size_line(model: Model) -> str:
    kind = "quadric" if len(model.surfaces.products) else "plane"
    columns = counted(len(model.encoding.columns), "column")
    return f"{len(model.classes):,} classes, {columns}, {counted(model.n_planes, kind)}."


def note_lines(model: Model, notes: dict[str, list[str]], full: bool) -> Iterator[str]:
    """Each note that has entries, and then what the counts of rows mean."""
    for heading, entries in notes.items():
        if entries:
            yield f"{heading}: {', '.join(abridged(entries, None if full else MAX_NAMES))}."
    if model.coverage:
        yield f"Counts are of {counted(model.coverage.rows, 'training row')}; none counts twice."


def regions_left_out(model: Model, count: int) -> str:
    which = "those that cover the fewest rows" if model.coverage else "the last"
    return f"Left out: {counted(count, 'region')}, {which}."
