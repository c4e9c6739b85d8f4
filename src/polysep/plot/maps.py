"""The regions of the classes over two columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from polysep.geometry.contest import class_index, is_polyhedral
from polysep.geometry.section import section
from polysep.model import Model, Numeric
from polysep.model.formulas import moment
from polysep.model.kernels import Floats, Indices
from polysep.model.table import as_table
from polysep.plot.style import INK, axes, colours, literal
from polysep.plot.window import Window

MAX_POINTS = 5000  # more would only hide the regions
GRID = 600  # points a side, where edges are traced: about one per pixel
TINT, EDGE_WIDTH, LEGEND_ROWS, DATE_TICKS = 0.18, 1.2, 16, 4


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
    present = draw(model, window, palette, ax) | set(classes.tolist())
    if len(raw):
        fills, size = np.take([*palette, "grey"], classes), np.clip(8000 / len(raw), 4, 18)
        across, up = raw[:, list(window.columns)].T
        ax.scatter(across, up, s=size, c=fills, linewidths=0, alpha=0.85, zorder=2)
    for axis, column in zip((ax.xaxis, ax.yaxis), window.columns.values(), strict=True):
        _label(axis, column)
    ends = np.transpose([window.low, window.high])
    ax.set(xlim=ends[0], ylim=ends[1])
    ax.set_title(window.caption, fontsize="medium")
    shown = sorted(present - {-1})
    ax.legend(
        [Patch(color=palette[index]) for index in shown],
        [literal(model.classes[index]) for index in shown],
        title="predicted" if y is None else None,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        ncols=-(-len(shown) // LEGEND_ROWS),
    )
    return ax


def _label(axis: Axis, column: Numeric) -> None:
    """A date's axis is in Unix seconds, and its ticks are written as dates."""

    def tick(seconds: float, _: int) -> str:
        date = moment(seconds, column.spread)
        return date[0].replace("T", "\n") if date else f"{seconds:.15g}"

    axis.set_label_text(literal(column.name))
    if column.date:
        axis.set(major_locator=MaxNLocator(DATE_TICKS), major_formatter=FuncFormatter(tick))


def _points(model: Model, X: Any, y: Any) -> tuple[Floats, Indices]:
    """Evenly spaced rows in raw form, and their classes: -1 for a label that the model lacks."""
    if X is None:
        return np.empty((0, len(model.encoding.columns))), np.empty(0, np.intp)
    table = as_table(X)
    if y is not None and len(y) != table.shape[0]:
        raise ValueError(f"There are {table.shape[0]} rows but {len(y)} labels.")
    picked = np.linspace(0, table.shape[0] - 1, min(table.shape[0], MAX_POINTS)).astype(np.intp)
    raw = model.encoding.raw(table.take(picked))
    predicted = model.raw_scores(raw).argmax(axis=1)  # which also refuses values out of range
    if y is None:
        return raw, predicted
    labels = np.ravel(y)[picked].tolist()
    known = {label: _position(model, label) for label in set(labels)}
    return raw, np.array([known[label] for label in labels], np.intp)


def _position(model: Model, label: Any) -> int:
    try:
        return class_index(model, label)
    except ValueError:
        return -1


def _draw_exactly(model: Model, window: Window, palette: list[str], ax: Axes) -> set[int]:
    origin, *corners = model.encoding.encode(window.rows(np.array([[0, 0], [1, 0], [0, 1]])))
    pieces, edges = section(model, origin, np.array(corners) - origin)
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
    steps = np.linspace(0, 1, GRID)
    square = np.stack(np.meshgrid(steps, steps), axis=-1)
    winner, lead = np.empty((GRID, GRID), np.intp), np.empty((GRID, GRID))
    for line, points in enumerate(square):
        scores = model.raw_scores(window.rows(points))
        winner[line], lead[line] = scores.argmax(axis=1), np.diff(np.sort(scores)[:, -2:])[:, 0]
    grid, present = np.moveaxis(window.points(square), -1, 0), set(np.unique(winner).tolist())
    for index in sorted(present):
        height = np.where(winner == index, lead, -lead)
        ax.contourf(*grid, height, [0, np.inf], colors=[palette[index]], alpha=TINT)
        if len(present) > 1:
            ax.contour(*grid, height, [0], colors=INK, linewidths=EDGE_WIDTH, zorder=3)
    return present
