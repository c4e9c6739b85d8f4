"""A panel for each column: its points, over the distribution of its values."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from polysep.geometry.limits import known_names
from polysep.geometry.row import Row
from polysep.model import Categorical, Model, Numeric, Sign, Vote
from polysep.model.arrays import Floats
from polysep.model.scorecards import ColumnPoints, scorecard, shared_plane, surface_planes
from polysep.model.table import as_table
from polysep.model.wording import counted
from polysep.plot import histograms
from polysep.plot.style import INK, colours, date_ticks, literal

MAX_ROWS = 20_000  # enough for a smooth histogram
MAX_LEVELS, MAX_SURFACES, LONGEST_LEVEL = 10, 10, 18
PANELS_ACROSS, PANEL_SIZE, MARGIN = 4, (3.1, 2.6), 0.9  # inches
BARS_WIDTH = 0.7  # of the space between two levels
MARK_GAP = 0.1  # before each mark beside a curve, as a share of the curve's length


class Series(NamedTuple):
    """The faces of one surface. The last is what they share, and is drawn in bold."""

    label: str
    colour: str
    faces: slice


def curves(
    model: Model,
    X: Any = None,
    *,
    columns: Sequence[str] | None = None,
    max_columns: int = 12,
    at: Any = None,
    figure: Figure | None = None,
) -> Figure:
    """The points that each column gives: a curve for a number, and bars for a category.

    The panels are of `columns`, or else of the `max_columns` whose points vary most, and they share
    one scale. Behind each is the histogram of `X`, or without `X` the training distribution that
    the model stores. Bold lines and bars are the scorecard that `print(model)` shows; each face
    that differs from it is a thin line or a dot. The values of the row `at` are marked.
    """
    if len(model.surfaces.products):
        raise ValueError("A quadric has no curve per column: draw its regions.")
    series, planes = _series(model)
    weighed = scorecard(model, planes).columns
    chosen = _chosen(model, weighed, columns, max_columns)
    raw, row = _sample(model, X), None if at is None else Row.of(at, model.encoding).raw
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=fitting_size(len(chosen)), layout="constrained")
    down, across = _grid(len(chosen))
    panels: list[Axes] = []
    for number, own in enumerate(chosen):
        ax = figure.add_subplot(down, across, number + 1, sharey=panels[0] if panels else None)
        ax.set_title(literal(own.column.name), fontsize="medium")
        cells = None if raw is None else raw[:, own.index]
        marked = None if row is None else row[own.index]
        if isinstance(own.column, Categorical):
            _draw_levels(own, own.column, series, cells, marked, ax)
        else:
            _draw_curve(own, own.column, series, cells, marked, ax)
        ax.axhline(0, color=INK, linewidth=0.6, zorder=1)
        ax.use_sticky_edges = False
        ax.tick_params(labelsize="small", labelleft=number % across == 0)
        ax.set_ylabel("" if number % across else _unit(model))
        ax.spines[["top", "right"]].set_visible(False)
        panels.append(ax)
    _caption(model, series, chosen, len(weighed), raw is not None, figure)
    return figure


def fitting_size(n_panels: int) -> tuple[float, float]:
    """Of a figure, in inches. It is at least two panels wide, for the caption."""
    down, across = _grid(n_panels)
    return max(across, 2) * PANEL_SIZE[0] + MARGIN, down * PANEL_SIZE[1] + MARGIN


def _grid(n_panels: int) -> tuple[int, int]:
    down = math.ceil(n_panels / PANELS_ACROSS)
    return down, math.ceil(n_panels / down)


def _series(model: Model) -> tuple[list[Series], Floats]:
    """A series for each of the first surfaces, and the planes of them all."""
    labels = [literal(label) for label in model.classes]
    if isinstance(model.rule, Vote):
        names = [f"{labels[j]} beats {labels[i]}" for i, j in model.rule.pairs(len(labels))]
    else:
        names = [labels[owner] for owner in model.rule.owners(len(labels))]
    series, stacked, first = [], [], 0
    for surface, colour in enumerate(colours(min(len(names), MAX_SURFACES))):
        planes = surface_planes(model, surface)
        stacked += [planes, shared_plane(model, planes)]
        series.append(Series(names[surface], colour, slice(first, first + len(planes) + 1)))
        first += len(planes) + 1
    return series, np.vstack(stacked)


def _chosen(
    model: Model, weighed: list[ColumnPoints], names: Sequence[str] | None, limit: int
) -> list[ColumnPoints]:
    if names is None:
        chosen = weighed[: max(limit, 0)]
    else:
        names = [names] if isinstance(names, str) else names
        known_names(model.encoding, names)
        by_name = {own.column.name: own for own in weighed}
        if unused := [name for name in names if name not in by_name]:
            raise ValueError(f"Column {unused[0]!r} gives no points, so it has no curve to draw.")
        chosen = [by_name[name] for name in names]
    if not chosen:
        raise ValueError("There is no curve to draw: it takes a column that gives points.")
    return chosen


def _sample(model: Model, X: Any) -> Floats | None:
    """Evenly spaced rows in raw form."""
    if X is None or not (table := as_table(X)).shape[0]:
        return None
    picked = np.linspace(0, table.shape[0] - 1, min(table.shape[0], MAX_ROWS)).astype(np.intp)
    raw = model.encoding.raw(table.take(picked))
    model.raw_scores(raw)  # which refuses values out of range
    return raw


def _differing(points: Floats) -> Floats:
    """Of a series' points, (cells, faces), each distinct face's that are not the shared ones."""
    same = np.isclose(points, points[:, -1:], rtol=1e-9, atol=1e-12).all(axis=0)
    return np.unique(points[:, ~same], axis=1)


def _faintness(n_faces: int) -> float:
    """An opacity at which this many thin lines do not hide the bold one."""
    return float(np.clip(1.2 / math.sqrt(max(n_faces, 1)), 0.1, 0.55))


def _draw_curve(
    own: ColumnPoints,
    column: Numeric,
    series: list[Series],
    cells: Floats | None,
    marked: float | None,
    ax: Axes,
) -> None:
    apart, rest = histograms.split_placeholders(column, cells)
    low, high, is_cut = histograms.extent(
        column, rest, None if marked in apart.tolist() else marked
    )
    if is_cut:
        ax.set_title(f"{ax.get_title()} (tail cut off)", fontsize="medium")
    histograms.draw_numbers(column, cells, low, high, ax)
    stops = np.union1d([low, high], np.clip(column.knots, low, high))
    points = own.at(stops)
    for label, colour, faces in series:
        others = _differing(points[:, faces])
        for face in others.T:
            ax.plot(stops, face, color=colour, linewidth=0.7, alpha=_faintness(others.shape[1]))
        ax.plot(stops, points[:, faces][:, -1], color=colour, linewidth=2, label=label, zorder=3)
    date_ticks(ax.xaxis, column, 2)
    if not column.date:
        ax.locator_params(axis="x", nbins=4, integer=column.whole)
    names = [ax.xaxis.get_major_formatter()(x) if column.date else f"{x:.12g}" for x in apart]
    missing_marked = marked is not None and np.isnan(marked)
    if column.flags_gaps or missing_marked or (cells is not None and np.isnan(cells).any()):
        apart, names = np.append(apart, np.nan), [*names, "missing"]
    places = high + MARK_GAP * (high - low) * np.arange(1, len(apart) + 1)
    for place, at_mark in zip(places, own.at(apart), strict=True):
        for _, colour, faces in series:
            others = _differing(at_mark[None, faces])[0]
            ax.plot(np.full(len(others), place), others, ".", color=colour, markersize=3)
            ax.plot(place, at_mark[faces][-1], "D", color=colour, markersize=5)
    if names:
        ax.set_xticks(places, names, minor=True, rotation=90, fontsize="small")
        ax.set_xticks([tick for tick in ax.get_xticks() if low <= tick <= high])
    if marked is not None:
        is_marked = np.isclose(apart, marked, rtol=0, equal_nan=True)
        ax.axvline(places[is_marked][0] if is_marked.any() else marked, color=INK, linestyle=":")


def _draw_levels(
    own: ColumnPoints,
    column: Categorical,
    series: list[Series],
    cells: Floats | None,
    marked: float | None,
    ax: Axes,
) -> None:
    """The levels that move the most rows the furthest, from most points to fewest."""
    codes, shares = np.append(own.cells, np.nan), histograms.level_shares(column, cells)
    names = ["(any other)", *(literal(level[0], LONGEST_LEVEL) for level in column.levels)]
    names.append("(missing)")
    points = own.at(codes)
    is_marked = np.isclose(codes, np.inf if marked is None else marked, rtol=0, equal_nan=True)
    present = np.array([False, *[True] * len(column.levels), column.flags_gaps]) | is_marked
    sizes = np.abs(points).max(axis=1)
    if shares is not None:
        present |= shares > 0
        sizes *= np.sqrt(shares)
    ranked = np.argsort(-np.where(is_marked, np.inf, sizes), kind="stable")
    shown = ranked[present[ranked]][:MAX_LEVELS]
    shown = shown[np.argsort(-points[shown, series[0].faces.stop - 1], kind="stable")]
    places, width = np.arange(len(shown)), BARS_WIDTH / len(series)
    if shares is not None:
        histograms.draw_bars(places - 0.45, np.full(len(shown), 0.9), shares[shown], ax)
    for number, (label, colour, faces) in enumerate(series):
        middles = places + (number + 0.5) * width - BARS_WIDTH / 2
        ax.bar(middles, points[shown, faces][:, -1], width, color=colour, label=label, zorder=2)
        others = _differing(points[shown, faces])
        for face in others.T:
            alpha = _faintness(others.shape[1])
            ax.plot(middles, face, "o", mfc=colour, mec=INK, mew=0.4, ms=3, alpha=alpha, zorder=3)
    labels = [names[entry] for entry in shown]
    slanted = len(labels) * max(map(len, labels)) > 2 * LONGEST_LEVEL
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, labels, **(slant if slanted else {}))
    # As in the points table, a level counts if it has points in the scorecard, or in what faces add
    # to a column that the scorecard lacks.
    shared = points[:, [faces.stop - 1 for _, _, faces in series]]
    has_points = (shared if shared.any() else points).any(axis=1)
    if hidden := np.count_nonzero(np.delete(has_points & (codes >= 0), shown)):
        ax.set_xlabel(f"and {counted(int(hidden), 'more level')}", fontsize="small")
    for place in places[is_marked[shown]]:
        ax.axvline(place, color=INK, linestyle=":")


def _unit(model: Model) -> str:
    if isinstance(model.rule, Sign):
        return f"log-odds of {literal(model.classes[model.rule.inside], LONGEST_LEVEL)}"
    return "points" if isinstance(model.rule, Vote) else "points (log-odds)"


def _caption(
    model: Model,
    series: list[Series],
    chosen: list[ColumnPoints],
    n_weighed: int,
    has_rows: bool,
    figure: Figure,
) -> None:
    """What the marks mean, and what is not drawn."""
    notes = []
    if len(chosen) < n_weighed:
        notes.append(f"{len(chosen)} of the {n_weighed:,} columns that give points.")
    if has_rows:
        notes.append("Grey: the rows given.")
    elif any(histograms.is_stored(own.column) for own in chosen):
        notes.append("Grey: the training rows, roughly.")
    lines = [" ".join(notes)]
    tables = [np.vstack([own.points, own.missing]) for own in chosen]
    if any(_differing(table[:, faces]).size for table in tables for _, _, faces in series):
        lines.append("Bold: the shared scorecard. Thin lines and dots: faces that differ from it.")
        lines.append("A row follows one face, and which one depends on all of its columns.")
    figure.supxlabel("\n".join(lines).strip(), fontsize="small")
    if len(series) > 1:
        is_cut = len(series) < len(model.surfaces)
        figure.legend(
            [Patch(color=own.colour) for own in series],
            [own.label for own in series],
            title=f"the first {len(series)} of {len(model.surfaces):,}" if is_cut else None,
            loc="outside upper center",
            ncols=min(len(series), 5),
            frameon=False,
        )
