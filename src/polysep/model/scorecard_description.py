"""A model as points tables: for each surface one scorecard, and then what each face adds to it."""

import textwrap
from typing import NamedTuple

import numpy as np

from polysep.model import outline
from polysep.model.encoding import Numeric
from polysep.model.outline import Block, Description, Section
from polysep.model.points_table import PointsTable
from polysep.model.scorecards import scorecard, shared_plane, surface_planes
from polysep.model.surfaces import Sign, Vote
from polysep.model.value import Model
from polysep.model.wording import LINE_WIDTH, abridged, counted, printable

MAX_LINES = 170  # of tables in an abridged description: about three screens


class Limits(NamedTuple):
    """How much is shown. None is no limit."""

    surfaces: int | None = None
    columns: int | None = None  # of a surface's scorecard
    entries: int | None = None  # knots or levels of one column
    regions: int | None = None  # of one surface
    added_columns: int | None = None  # of one region


# From most to least. The first that comes within MAX_LINES is used.
ABRIDGEMENTS = (
    Limits(12, 40, 16, 8, 40),
    Limits(12, 30, 8, 8, 8),
    Limits(12, 20, 6, 6, 4),
    Limits(12, 12, 6, 5, 3),
    Limits(12, 8, 5, 4, 3),
    Limits(12, 6, 5, 4, 2),
    Limits(12, 4, 5, 2, 2),
    Limits(12, 3, 4, 1, 2),
    Limits(6, 2, 4, 1, 1),
)


def description(model: Model, full: bool, digits: int | None) -> Description:
    headings = list(outline.surface_headings(model))
    for limits in [Limits()] if full else ABRIDGEMENTS:
        shown = _shown(model, [polyhedra for _, polyhedra in headings], limits)
        sections, is_cut = [], False
        for surface, regions in shown.items():
            heading, polyhedra = headings[surface]
            blocks, cut = _blocks(model, surface, polyhedra, regions, limits, digits)
            sections.append(Section(heading, blocks))
            is_cut |= cut
        if sum(1 + len(block.lines) for s in sections for block in s.blocks) <= MAX_LINES:
            break
    summary = [outline.size_line(model)]
    if len(shown) < len(headings):
        summary += abridged([f"  {heading}" for heading, _ in headings], outline.MAX_NAMES)
    for paragraph in _reading(model), _combining(model), _deciding(model):
        summary += textwrap.wrap(paragraph, LINE_WIDTH, break_long_words=False)
    summary += outline.note_lines(model, _notes(model), full)
    if decimals := PointsTable(digits).decimals:
        summary.append(f"Points are rounded to {counted(decimals, 'decimal')}.")
    if hidden := len(model.surfaces.face_starts) - 1 - sum(map(len, shown.values())):
        summary.append(outline.regions_left_out(model, hidden))
    if is_cut:
        summary.append("The tables say what they leave out; a row's true total includes that too.")
    if hidden or is_cut:
        summary.append(outline.ABRIDGED)
    return Description(summary, sections)


def _shown(model: Model, surfaces: list[range], limits: Limits) -> dict[int, list[int]]:
    """The surfaces that cover the most rows, and each one's polyhedra that do, in their order."""
    covered = model.coverage.covered if model.coverage else (0,) * surfaces[-1].stop
    totals = [sum(covered[polyhedron] for polyhedron in own) for own in surfaces]
    busiest = sorted(range(len(surfaces)), key=lambda surface: -totals[surface])
    return {
        surface: sorted(sorted(surfaces[surface], key=lambda p: -covered[p])[: limits.regions])
        for surface in sorted(busiest[: limits.surfaces])
    }


def _blocks(
    model: Model,
    surface: int,
    polyhedra: range,
    shown: list[int],
    limits: Limits,
    digits: int | None,
) -> tuple[list[Block], bool]:
    """A surface's scorecard and the regions `shown`, and whether the tables omit anything."""
    planes = surface_planes(model, surface)
    shared = shared_plane(model, planes)
    table = PointsTable(digits, limits.columns, limits.entries)
    lines, is_cut = table.lines(scorecard(model, shared[None]), ["points"])
    if len(planes) == 1:
        return [Block("Scorecard", lines, is_table=True)], is_cut
    blocks = [Block("Shared scorecard", lines, is_table=True)]
    table = PointsTable(digits, limits.added_columns, limits.entries, additions=True)
    starts = model.surfaces.face_starts - model.surfaces.face_starts[polyhedra[0]]
    for polyhedron in shown:
        added = planes[starts[polyhedron] : starts[polyhedron + 1]] - shared
        faces = [f"face {number + 1}" for number in range(len(added))]
        lines, cut = table.lines(scorecard(model, added), faces)
        heading = outline.region_heading(model, polyhedron, polyhedra)
        blocks.append(Block(f"{heading}; each face adds", lines, is_table=True))
        is_cut |= cut
    return blocks, is_cut


def _weighed(model: Model) -> list[int]:
    """The positions of the columns that some face gives points for."""
    return np.unique(model.encoding.sources[model.surfaces.weights.any(axis=0)]).tolist()


def _reading(model: Model) -> str:
    """How to total one scorecard."""
    columns = (model.encoding.columns[index] for index in _weighed(model))
    has_knots = {bool(column.knots) for column in columns if isinstance(column, Numeric)}
    text = "A row's total is the base score plus its points in each column."
    if True in has_knots:
        text += " Between two listed numbers, points follow a straight line."
    if False in has_knots:
        text += " Points `per` an amount are in proportion, with the opposite sign below."
    return text + " The columns whose points vary most come first."


def _combining(model: Model) -> str:
    """How a surface's faces give its total, if any surface has several."""
    if model.n_planes == len(model.surfaces):
        return ""
    return (
        "Total the shared scorecard, and then each face of each region; what a face does not list "
        "adds 0. Take the lowest face in each region, and add the highest of these to the shared "
        "total. Where the faces disagree the shared scorecard is their average, so read the two "
        "together."
    )


def _deciding(model: Model) -> str:
    """How totals give the class and its probability."""
    if isinstance(model.rule, Sign):
        inside = printable(model.classes[model.rule.inside])
        outside = printable(model.classes[1 - model.rule.inside])
        enough = "above 0" if model.rule.inside else "of 0 or more"
        return (
            f"A total {enough} gives class {inside}, and any other {outside}. The total is the "
            f"log-odds of {inside}: its probability is 1 / (1 + exp(-total)), so a total of 0 "
            "is 50%, +1 is 73% and -2 is 12%."
        )
    if isinstance(model.rule, Vote):
        return (
            "Each pair of classes has a total, and the first named wins if it is above 0. A class "
            "scores its wins plus m / (3 (|m| + 1)), where m sums the totals in its favour. The "
            "highest score wins, and probabilities are in proportion to "
            f"exp(score / {model.temperature!r})."
        )
    return (
        "Each class has a total, and the highest wins. A class's probability is exp(total) "
        "divided by the sum of that over all classes, so the difference between two totals is "
        "their log-odds."
    )


def _notes(model: Model) -> dict[str, list[str]]:
    weighed = set(_weighed(model))
    dates, unused = [], []
    for index, column in enumerate(model.encoding.columns):
        if index not in weighed:
            unused.append(printable(column.name))
        elif isinstance(column, Numeric) and column.date:
            dates.append(printable(column.name))
    return {"Dates are UTC": dates, "Not used": unused}
