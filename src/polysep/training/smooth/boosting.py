"""Gradient-boosted trees. They teach the curves and place their knots, and are never the model.

Each tree is split for one class, taken in turn, and its leaves then score every class.
"""

from typing import NamedTuple

import numpy as np

from polysep.model import Categorical, Encoding, lookups
from polysep.model.arrays import Floats, Indices
from polysep.model.surfaces import starts
from polysep.training.context import FitContext
from polysep.training.folds import ALL_ROWS, Folds
from polysep.training.smooth import tuning
from polysep.training.smooth.small_classes import class_factors
from polysep.training.smooth.tree_kernels import (
    Binned,
    Bytes,
    add_leaf_values,
    find_leaves,
    grow_tree,
    leaf_sums,
)

MOST_BINS = 255  # of a column, besides one for a missing value
GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval evenly


class Bins:
    """Each column in use, cut at its quantiles; of a category, the commonest levels."""

    def __init__(self, encoding: Encoding, raw: Floats) -> None:
        self.columns = np.array(list(encoding.used))
        n_bins = int(np.clip(len(raw) / tuning.ROWS_PER_BIN, MOST_BINS / 5, MOST_BINS))
        tail = 0.5 ** np.arange(1, tuning.TAIL_BINS + 1) / n_bins
        shares = np.concatenate([np.linspace(0, 1, n_bins - 2 * len(tail)), tail, 1 - tail])
        leaves = np.clip(len(raw) / tuning.ROWS_PER_LEAF, tuning.LEAVES / 5, tuning.LEAVES)
        self.n_leaves = int(leaves)
        self.edges: list[Floats] = []  # the least value in each bin; NaN for a category
        self._ranks: dict[int, Indices] = {}  # by code, of a category with too many levels
        for place, (index, column) in enumerate(encoding.used.items()):
            if isinstance(column, Categorical):
                self.edges.append(np.full(min(len(column.levels) + 1, MOST_BINS), np.nan))
                if len(column.levels) >= MOST_BINS:
                    self._ranks[place] = np.argsort(np.argsort(np.negative(column.shares)))
            else:
                self.edges.append(quantiles(raw[:, index], shares))
        sizes = np.array([len(edges) + 1 for edges in self.edges])
        self._runs = starts(sizes), np.concatenate([np.append(e, np.nan) for e in self.edges])
        by_column, unordered = self.of(raw), np.isin(self.columns, encoding.categorical)
        self.data = Binned(np.ascontiguousarray(by_column.T), by_column, sizes, unordered)

    def of(self, raw: Floats) -> Bytes:
        """The bin of each cell, (columns, rows)."""
        bins = lookups.positions(raw, self.columns, *self._runs).T.astype(np.uint8, order="C")
        for place, ranks in self._ranks.items():
            codes = raw[:, self.columns[place]]
            listed = np.flatnonzero(codes >= 0)
            rank = ranks[codes[listed].astype(np.intp)] + 1
            bins[place, listed] = np.where(rank < MOST_BINS, rank, 0)
        return bins

    def round_work(self, n_classes: int) -> float:
        """About the multiplications that would take as long as a tree."""
        n_rows = len(self.data.by_row)
        cells = 2 * self.data.by_row.size + 2 * self.n_leaves * self.data.sizes.sum()
        return float(8 * cells + 100 * n_rows * n_classes)


def quantiles(cells: Floats, shares: Floats) -> Floats:
    """Two or more distinct values, rising: every one if they are few, and else at these shares."""
    ordered = np.sort(cells[cells == cells])
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) > len(shares):
        return np.unique(ordered[np.rint(shares * (len(ordered) - 1)).astype(np.intp)])
    if len(distinct) < 2:  # the column only tells whether it is missing
        only = distinct.sum()
        return np.array([only, only + max(1, abs(only))])
    return distinct


class Tree(NamedTuple):
    splits: Indices
    gains: Floats
    values: Floats  # (classes, leaves)


class BoostedTrees:
    """Of one fold, whose held-out rows say how many trees to keep. More can be added later."""

    def __init__(self, bins: Bins, folds: Folds, fold: int, constants: Floats, seed: int) -> None:
        self.bins, self.loss, self.constants = bins, folds.loss, constants.astype(np.float32)
        self.rng = np.random.default_rng([seed, fold + 1])
        # Small classes are weighted up, and their scores in training are higher by as much.
        factors = class_factors(folds.rows)
        self.weights = (folds.counts(fold) * factors[folds.rows.labels]).astype(np.float32)
        self.targets = self.loss.targets(folds.rows.labels, len(constants))
        self.held = np.empty(0, np.intp) if fold == ALL_ROWS else folds.held[fold]
        self.held_weights = folds.rows.weights[self.held]
        self.trees: list[Tree] = []
        self.n_kept, self.held_scores, self._least_loss = 0, self._start(len(self.held)).T, np.inf
        self._shifts = np.log(factors, dtype=np.float32)[:, None]
        self._scores = self._start(len(folds.rows)) + self._shifts
        self._first = int(len(constants) == 2)  # of two classes, one needs no trees

    def boost(self, n_rounds: int, context: FitContext) -> "BoostedTrees":
        """Add trees up to so many in all, or until they stop helping."""
        patience = tuning.PATIENCE + len(self.constants)
        while len(self.trees) < min(n_rounds, 1.1 * self.n_kept + patience):
            context.check()
            self.trees.append(self._next_tree())
            scores = (self._scores.take(self.held, axis=1) - self._shifts).T
            loss = float(self.held_weights @ self.loss.losses(scores, self.targets[self.held]))
            if loss <= (1 - 1e-4) * self._least_loss:
                self.n_kept, self.held_scores, self._least_loss = len(self.trees), scores, loss
        return self

    def scores(self, raw: Floats) -> Floats:
        """(rows, classes)"""
        bins, scores = self.bins.of(raw), self._start(len(raw))
        leaves = np.empty(len(raw), np.uint8)
        for tree in self.trees[: self.n_kept]:
            find_leaves(bins, tree.splits, leaves)
            add_leaf_values(leaves, tree.values, scores[self._first :])
        return scores.T

    def gains(self) -> Floats:
        """What the splits after each bin gained, (columns, bins)."""
        gains = np.zeros((len(self.bins.columns), MOST_BINS + 1))
        for splits, own, _ in self.trees[: self.n_kept]:
            np.add.at(gains, (splits[:, 1], splits[:, 2] + splits[:, 3]), own)
        return gains

    def _start(self, n_rows: int) -> Floats:
        return np.repeat(self.constants[:, None], n_rows, axis=1)

    def _next_tree(self) -> Tree:
        data, (n_rows, n_columns) = self.bins.data, self.bins.data.by_row.shape
        derivatives = self.loss.derivatives(self._scores.T, self.targets)
        gradients, hessians = (part.T[self._first :] * self.weights for part in derivatives)
        # A class that is in more doubt gets more of the trees.
        doubts = np.sqrt(hessians.sum(axis=1)).cumsum()
        label = np.searchsorted(doubts, len(self.trees) * GOLDEN % 1 * doubts[-1])
        slopes = np.empty(n_rows, np.complex64)
        slopes.real, slopes.imag = gradients[label], hessians[label]
        drawn = (self.rng.random(n_rows, np.float32) < tuning.TREE_ROWS) & (self.weights > 0)
        columns = self.rng.permutation(n_columns)[: int(np.ceil(tuning.TREE_COLUMNS * n_columns))]
        splits, gains = grow_tree(
            data,
            np.sort(columns).astype(np.uintp),
            slopes,
            np.flatnonzero(drawn).astype(np.uint32),
            self.bins.n_leaves,
            np.float32(tuning.TREE_L2),
            np.float32(tuning.LEAST_HESSIAN),
        )
        leaves = np.empty(n_rows, np.uint8)
        find_leaves(data.by_column, splits, leaves)
        sums = np.zeros((2, len(gradients), len(splits) + 1), np.float32)
        for parts, total in zip((gradients, hessians), sums, strict=True):
            leaf_sums(leaves, np.ascontiguousarray(parts), total)
        values = -tuning.TREE_RATE * sums[0] / (sums[1] + tuning.TREE_L2)
        add_leaf_values(leaves, values, self._scores[self._first :])
        return Tree(splits, gains, values)
