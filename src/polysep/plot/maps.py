"""The regions of the classes over two columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from polysep.geometry.class_region import class_index, is_polyhedral
from polysep.geometry.section import section
from polysep.model import Model
from polysep.model.arrays import Floats, Indices
from polysep.model.table import as_table
from polysep.plot.style import INK, axes, colours, date_ticks, literal
from polysep.plot.window import Window

MAX_POINTS = 5000  # more would only hide the regions
GRID = 600  # points a side, where edges are traced: about one per pixel
GRID_WORK, COARSEST_GRID = 1e9, 150  # points times planes, about a second; past that, fewer points
TINT, EDGE_WIDTH, LEGEND_ROWS, LEGEND_COLUMNS = 0.18, 1.2, 16, 2


def regions(
    model: Model,
    X: Any = None,
    y: Any = None,
    *,
    columns: Sequence[str] | None = None,
    at: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Each class's region in two numeric columns, by default the two that weigh most.

    The rows of `X` are drawn on top, coloured by `y` or else by their predicted class. Any further
    columns are held as in the row `at`, by default at typical values, and the title says so.
    Edges are exact, except that those of quadrics and votes are traced on a fine grid.
    """
    raw, classes = _points(model, X, y)
    window = Window.of(model, raw, columns, at)
    ax, palette = axes(ax), colours(len(model.classes))
    draw = _draw_exactly if is_polyhedral(model) else _draw_traced
    drawn = draw(window.sliced(model), window, palette, ax)
    if len(raw):
        fills, size = np.take([*palette, "grey"], classes), np.clip(8000 / len(raw), 4, 18)
        across, up = raw[:, list(window.columns)].T
        ax.scatter(across, up, s=size, c=fills, linewidths=0, alpha=0.85, zorder=2)
    for axis, column in zip((ax.xaxis, ax.yaxis), window.columns.values(), strict=True):
        axis.set_label_text(literal(column.name))
        date_ticks(axis, column)
    ends = np.transpose([window.low, window.high])
    ax.set(xlim=ends[0], ylim=ends[1])
    ax.set_title(window.caption, fontsize="medium")
    others = sorted(set(classes.tolist()) - drawn - {-1})
    _legend(model, [*sorted(drawn), *others], palette, "predicted" if y is None else "", ax)
    return ax


def _legend(model: Model, present: list[int], palette: list[str], title: str, ax: Axes) -> None:
    """Of the first classes only, if all would leave the map no room."""
    shown = sorted(present[: LEGEND_ROWS * LEGEND_COLUMNS])
    if len(shown) < len(present):
        title = f"{title} ({len(shown)} of {len(present)})".strip()
    ax.legend(
        [Patch(color=palette[index]) for index in shown],
        [literal(model.classes[index]) for index in shown],
        title=title or None,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        ncols=-(-len(shown) // LEGEND_ROWS),
    )


def _points(model: Model, X: Any, y: Any) -> tuple[Floats, Indices]:
    """Evenly spaced rows in raw form, and their classes: -1 for a label that the model lacks."""
    if X is None:
        return np.empty((0, len(model.encoding.columns))), np.empty(0, np.intp)
    table = as_table(X)
    if y is not None and len(y) != table.shape[0]:
        raise ValueError(f"There are {table.shape[0]} rows but {len(y)} labels.")
    picked = np.linspace(0, table.shape[0] - 1, min(table.shape[0], MAX_POINTS)).astype(np.intp)
    raw = model.encoding.raw(table.take(picked))
    if y is None:
        return raw, model.raw_scores(raw).argmax(axis=1)
    model.encoding.encode(raw)  # which refuses values out of range
    labels = np.ravel(y)[picked].tolist()
    known = {label: _position(model, label) for label in set(labels)}
    return raw, np.array([known[label] for label in labels], np.intp)


def _position(model: Model, label: Any) -> int:
    try:
        return class_index(model, label)
    except ValueError:
        return -1


def _draw_exactly(model: Model, window: Window, palette: list[str], ax: Axes) -> set[int]:
    pieces, edges = section(model)
    present = {owner for owner, _ in pieces}
    for index in sorted(present):
        rings = (window.points(ring[[*range(len(ring)), 0]]) for c, ring in pieces if c == index)
        # One path for all of a class's pieces leaves no seams between them.
        shape = Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))
        ax.add_patch(PathPatch(shape, facecolor=palette[index], alpha=TINT, linewidth=0))
    lines = list(window.points(edges))
    ax.add_collection(
        LineCollection(lines, colors=INK, linewidths=EDGE_WIDTH, capstyle="round", zorder=3)
    )
    return present


def _draw_traced(model: Model, window: Window, palette: list[str], ax: Axes) -> set[int]:
    size = int(np.clip(np.sqrt(GRID_WORK / model.n_planes), COARSEST_GRID, GRID))
    steps = np.linspace(0, 1, size)
    square = np.stack(np.meshgrid(steps, steps), axis=-1)
    winner, lead = np.empty((size, size), np.intp), np.empty((size, size))
    for line, points in enumerate(square):
        scores = model.raw_scores(points)
        winner[line], lead[line] = scores.argmax(axis=1), np.diff(np.sort(scores)[:, -2:])[:, 0]
    grid, present = np.moveaxis(window.points(square), -1, 0), set(np.unique(winner).tolist())
    for index in sorted(present):
        own = winner == index
        rows, columns = (np.flatnonzero(own.any(axis=axis)) for axis in (1, 0))
        near = tuple(slice(max(ends[0] - 1, 0), ends[-1] + 2) for ends in (rows, columns))
        place = grid[0][near], grid[1][near], np.where(own[near], lead[near], -lead[near])
        ax.contourf(*place, [0, np.inf], colors=[palette[index]], alpha=TINT)
        if len(present) > 1:
            ax.contour(*place, [0], colors=INK, linewidths=EDGE_WIDTH, zorder=3)
    return present
