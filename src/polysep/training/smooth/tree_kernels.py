"""Grow and apply one regression tree on binned cells, compiled.

A tree is a list of splits, each (leaf, column, low, span). Split k moves the rows of its leaf whose
bin is from low to low + span into the new leaf k + 1. So a threshold and one level against the
others are the same test, and a tree is applied a column at a time, in vector instructions.
"""

from typing import Any, NamedTuple

import numpy as np

from polysep.model.arrays import Floats, Indices, Mask
from polysep.model.lanes import kernel, step

Bytes = np.ndarray[Any, np.dtype[np.uint8]]


class Binned(NamedTuple):
    by_row: Bytes  # (rows, columns)
    by_column: Bytes
    sizes: Indices  # the bins of each column
    unordered: Mask  # whether it is a category


@step
def _fill(bins: Bytes, columns: Any, starts: Any, slopes: Any, rows: Any, histogram: Any) -> None:
    """A complex number holds a gradient and a Hessian, so that one addition serves both."""
    for row in rows:
        slope = slopes[row]
        for at in range(len(columns)):
            histogram[starts[at] + bins[row, columns[at]]] += slope


@step
def _best_split(
    histogram: Any, starts: Any, unordered: Mask, l2: float, least: float, found: Floats
) -> None:
    """Fill `found` with the gain, the column's place among those in use, low and span."""
    gradient = hessian = np.float32(0)
    for at in range(starts[0], starts[1]):
        gradient, hessian = gradient + histogram[at].real, hessian + histogram[at].imag
    found[0], best = 0, gradient * gradient / (hessian + l2)
    unsplit = best
    for column in range(len(unordered) if hessian >= 2 * least else 0):
        g, h, carried = np.float32(0), np.float32(0), np.float32(not unordered[column])
        for at in range(starts[column], starts[column + 1]):
            cell = histogram[np.uintp(at)]
            g, h = g * carried + cell.real, h * carried + cell.imag
            inner, outer = h + l2, hessian - h + l2
            merit = g * g * outer + (gradient - g) * (gradient - g) * inner
            if merit > best * inner * outer and least <= h <= hessian - least:
                best, place = merit / (inner * outer), at - starts[column]
                low = place * unordered[column]
                found[0], found[1], found[2], found[3] = best - unsplit, column, low, place - low


@step
def _partition(cells: Bytes, low: Any, span: Any, rows: Any, spare: Any) -> int:
    """Move the rows that pass the test to the end, and return how many do not."""
    stay = leave = 0
    for row in rows:
        passes = np.uint8(cells[row] - low) <= span
        rows[np.uintp(stay)], spare[np.uintp(leave)] = row, row
        stay, leave = stay + 1 - passes, leave + passes
    for k in range(leave):
        rows[np.uintp(stay + k)] = spare[k]
    return stay


@kernel(fastmath={"contract"})
def grow_tree(
    data: Binned, columns: Any, slopes: Any, rows: Any, n_leaves: int, l2: float, least: float
) -> tuple[Indices, Floats]:
    """The splits, best first, and their gains. `columns` and `rows` are unsigned."""
    starts, unordered = np.zeros(len(columns) + 1, np.uintp), np.empty(len(columns), np.bool_)
    for at in range(len(columns)):
        starts[at + 1] = starts[at] + np.uintp(data.sizes[columns[at]])
        unordered[at] = data.unordered[columns[at]]
    histograms = np.zeros((n_leaves, np.intp(starts[-1])), np.complex64)
    bests, splits = np.zeros((n_leaves, 4)), np.zeros((n_leaves - 1, 4), np.intp)
    firsts, lasts = np.zeros(n_leaves, np.intp), np.zeros(n_leaves, np.intp)
    gains, spare, lasts[0] = np.zeros(n_leaves - 1), np.empty_like(rows), len(rows)
    _fill(data.by_row, columns, starts, slopes, rows, histograms[0])
    _best_split(histograms[0], starts, unordered, l2, least, bests[0])
    for new in range(1, n_leaves):
        old = 0
        for leaf in range(new):
            old = leaf if bests[leaf, 0] > bests[old, 0] else old
        if bests[old, 0] <= 0:
            return splits[: new - 1], gains[: new - 1]
        column, low, span = columns[int(bests[old, 1])], int(bests[old, 2]), int(bests[old, 3])
        split, gains[new - 1] = splits[new - 1], bests[old, 0]
        split[0], split[1], split[2], split[3] = old, column, low, span
        own = rows[firsts[old] : lasts[old]]
        stay = _partition(data.by_column[column], np.uint8(low), np.uint8(span), own, spare)
        firsts[new], lasts[new], lasts[old] = firsts[old] + stay, lasts[old], firsts[old] + stay
        # Only the smaller side is counted; the other is the rest.
        before, after, few_stay = histograms[old], histograms[new], 2 * stay < len(own)
        _fill(data.by_row, columns, starts, slopes, own[:stay] if few_stay else own[stay:], after)
        for at in range(len(before)):
            counted, rest = after[at], before[at] - after[at]
            before[at], after[at] = (counted, rest) if few_stay else (rest, counted)
        for leaf in (old, new):
            _best_split(histograms[leaf], starts, unordered, l2, least, bests[leaf])
    return splits, gains


@kernel()
def find_leaves(by_column: Bytes, splits: Indices, leaves: Bytes) -> None:
    for row in range(len(leaves)):
        leaves[row] = 0
    for k in range(len(splits)):
        cells, old, new = by_column[splits[k, 1]], np.uint8(splits[k, 0]), np.uint8(k + 1)
        low, span = np.uint8(splits[k, 2]), np.uint8(splits[k, 3])
        for row in range(len(leaves)):
            moves = (leaves[row] == old) & (np.uint8(cells[row] - low) <= span)
            leaves[row] = new if moves else leaves[row]


@kernel()
def leaf_sums(leaves: Bytes, parts: Floats, sums: Floats) -> None:
    """Add each line of `parts`, (lines, rows), into its line of `sums`, (lines, leaves)."""
    for line in range(len(parts)):
        for row in range(len(leaves)):
            sums[line, leaves[row]] += parts[line, row]


@kernel()
def add_leaf_values(leaves: Bytes, values: Floats, scores: Floats) -> None:
    """From (classes, leaves) into (classes, rows)."""
    for label in range(len(values)):
        for row in range(len(leaves)):
            scores[label, row] += values[label, leaves[row]]
