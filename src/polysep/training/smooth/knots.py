"""Which columns get curves, and where their knots lie."""

from dataclasses import replace

import numpy as np

from polysep.model import Encoding, Numeric
from polysep.model.arrays import Floats
from polysep.training.rows import Rows
from polysep.training.smooth import tuning
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.boosting import BoostedTrees, quantiles
from polysep.training.smooth.small_classes import with_room_for_small_classes


def curved_basis(encoding: Encoding, rows: Rows, trees: BoostedTrees) -> Basis:
    """The columns that the trees gain most from, all looked up."""
    gains, bins = trees.gains(), trees.bins
    places = np.argsort(-gains.sum(axis=1), kind="stable")[: tuning.MOST_CURVES]
    detail = np.clip(len(rows) / tuning.ROWS_PER_KNOT / tuning.QUANTILE_KNOTS, 1 / 3, 1)
    n_quantiles, n_splits = (
        round(detail * tuning.QUANTILE_KNOTS),
        round(detail * tuning.SPLIT_KNOTS),
    )
    best = np.argsort(-gains, axis=1, kind="stable")[:, :n_splits]
    best_gains = np.take_along_axis(gains, best, axis=1)
    least = np.sort(np.append(best_gains, 0))[-round(detail * tuning.ALL_SPLITS) :][0]
    curved = {}
    for place, index in zip(places, bins.columns[places].tolist(), strict=True):
        if isinstance(column := encoding.columns[index], Numeric):
            edges, after = bins.edges[place], best[place, best_gains[place] > least] + 1
            knots = _knots(rows.X[:, index], n_quantiles, edges[after[after < len(edges)]])
            curved[index] = replace(column, knots=knots)
    basis = Basis.of(
        encoding.with_columns(curved), np.empty(0, np.intp), bins.columns[places], rows
    )
    return with_room_for_small_classes(basis, rows)


def _knots(cells: Floats, n_quantiles: int, splits: Floats) -> tuple[float, ...]:
    """Quantiles, and the values beside each split, the widest gap and each value that fills a bin.

    So zeros, placeholders and rows that stand apart get points of their own.
    """
    inner = np.linspace(0, 1, n_quantiles)[1:-1]
    evenly = quantiles(cells, np.array([0, tuning.TAIL, *inner, 1 - tuning.TAIL, 1]))
    values, counts = np.unique(cells[cells == cells], return_counts=True)
    common = np.flatnonzero(counts * 2 * n_quantiles > max(counts.sum(), 100))
    widest_gap = np.argsort(np.diff(values))[-1:] + 1
    above = np.append(np.searchsorted(values, splits), widest_gap)
    places = np.concatenate([above - 1, above, common - 1, common, common + 1])
    beside = values[places[(places >= 0) & (places < len(values))]]
    return tuple(np.union1d(evenly, beside).tolist())
