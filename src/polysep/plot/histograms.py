"""The distribution of a column, drawn in grey along the foot of a panel."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from polysep.model import Categorical, Numeric
from polysep.model.arrays import Floats
from polysep.model.encoding import UNLISTED
from polysep.model.scorecards import distribution

BINS, HEIGHT, GREY = 30, 0.3, "#dcdcdc"  # the tallest bar's height is a share of the panel's
# A long tail would squeeze most rows into a corner. It is cut this far beyond the outer deciles,
# in units of the distance between them.
LONGEST_TAIL = 1.5
# A placeholder such as 9999 has this share of the rows, and is this far beyond the outer deciles of
# the distinct values, in the same units.
PLACEHOLDER_SHARE, PLACEHOLDER_DISTANCE = 0.02, 5
ROUND_OFF = 0.005  # in the sum of a column's stored shares


def is_stored(column: Numeric | Categorical) -> bool:
    return bool(column.deciles if isinstance(column, Numeric) else column.shares)


def split_placeholders(column: Numeric, cells: Floats | None) -> tuple[Floats, Floats | None]:
    """The common values far from all others, and the cells that set the range without them."""
    values = np.array([column.low, *column.deciles, column.high]) if cells is None else cells
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    known = np.union1d(distinct, column.knots) if cells is None else distinct
    outer = int(np.ceil(len(known) / 10))
    if len(known) <= 2 * outer + 1:
        return np.empty(0), cells
    first, last = known[outer], known[-1 - outer]
    is_far = np.maximum(first - distinct, distinct - last) > PLACEHOLDER_DISTANCE * (last - first)
    found = distinct[is_far & (counts > max(1, PLACEHOLDER_SHARE * counts.sum()))]
    rest = known if cells is None else cells
    return found, rest[~np.isin(rest, found)] if len(found) else cells


def extent(
    column: Numeric, cells: Floats | None, marked: float | None
) -> tuple[float, float, bool]:
    """The range to draw, that of the rows or of training, and whether a long tail is cut off."""
    values = np.empty(0) if cells is None else cells[~np.isnan(cells)]
    if len(values) and values.min() < values.max():
        least, first, last, most = np.quantile(values, [0, 0.1, 0.9, 1])
    else:
        least, most = values.min(initial=column.low), values.max(initial=column.high)
        first, last = (column.deciles[0], column.deciles[-1]) if column.deciles else (least, most)
    reach = LONGEST_TAIL * (last - first) or np.inf
    low, high = max(least, first - reach), min(most, last + reach)
    if marked is not None:
        low, high = np.fmin(low, marked), np.fmax(high, marked)
    if low == high:
        low, high = low - column.scale, high + column.scale
    return low, high, bool(low > least or high < most)


def draw_numbers(column: Numeric, cells: Floats | None, low: float, high: float, ax: Axes) -> None:
    """The histogram of the cells or, with rows spread evenly between deciles, of training."""
    edges = np.linspace(low, high, BINS + 1)
    if column.whole and not column.date:  # so that every bin holds as many integers
        width = np.ceil((high - low) / BINS)
        edges = np.ceil(low) - 0.5 + width * np.arange((high - low) // width + 2)
    if cells is not None:
        values = cells[~np.isnan(cells)]
    elif column.deciles:
        marks = [column.low, *column.deciles, column.high]
        values = np.interp(np.linspace(0, 1, 100 * BINS), np.linspace(0, 1, len(marks)), marks)
    else:
        return
    counts = np.histogram(values, edges)[0]
    draw_bars(edges[:-1], np.diff(edges), counts.astype(float), ax)


def level_shares(column: Categorical, cells: Floats | None) -> Floats | None:
    """Of any other value, of each level and of missing values; None if they are not known."""
    if cells is not None:
        shares = np.full(len(cells), 1 / len(cells))
    elif column.shares:
        cells, shares = distribution(column)
        shares = np.where((cells == UNLISTED) & (shares < ROUND_OFF), 0, shares)
    else:
        return None
    n_levels = len(column.levels)
    entries = np.where(np.isnan(cells), n_levels, cells).astype(np.intp) - UNLISTED
    return np.bincount(entries, shares, n_levels + 2).astype(float)


def draw_bars(lefts: Floats, widths: Floats, heights: Floats, ax: Axes) -> None:
    """Bars on a scale of their own, so that they leave the panel's alone."""
    tops = HEIGHT * heights / (heights.max() or 1)
    bars = [
        [(left, 0), (left, top), (left + width, top), (left + width, 0)]
        for left, width, top in zip(lefts, widths, tops, strict=True)
    ]
    place = ax.get_xaxis_transform()
    shapes = PolyCollection(bars, transform=place, facecolors=GREY, linewidths=0, zorder=0)
    ax.add_collection(shapes, autolim=False)
    ax.update_datalim([(lefts[0], 0), (lefts[-1] + widths[-1], 0)], updatey=False)
