"""Training rows, raw or encoded, and the merging of those that are equal."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numba import types

from polysep.model.arrays import Floats, Indices
from polysep.model.lanes import kernel
from polysep.model.value import MAX_CLASSES

# A table with no more distinct rows than this is a table of counts: its weights are repeats.
TALLY_ROWS = 64
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, a multiplier that mixes well
_CELLS, _TAGS = types.Array(types.uint64, 2, "A", readonly=True), types.uint64[::1]


@dataclass(frozen=True)
class Rows:
    """Rows with positive weights. One row may stand for several equal `copies` in the table."""

    X: Floats  # (rows, features)
    labels: Indices  # positions in the model's classes
    weights: Floats
    copies: Indices
    groups: Indices | None = None  # rows of one group are held out together

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> "Rows":
        groups = None if self.groups is None else self.groups[index]
        return Rows(
            self.X[index], self.labels[index], self.weights[index], self.copies[index], groups
        )

    @classmethod
    def joined(cls, parts: "list[Rows]") -> "Rows":
        """One after another, less their groups."""
        names = "X", "labels", "weights", "copies"
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def merged(self) -> "Rows":
        """Equal rows as one, in an order that does not depend on the table's."""
        bits = self._bits()
        first, same = _distinct(*bits, np.argsort(_hashes(*bits)))
        weights = np.asarray(np.bincount(same, self.weights), np.float64)
        copies = np.bincount(same, self.copies).astype(np.intp)
        if len(first) <= TALLY_ROWS:
            copies = np.maximum(copies, weights.clip(max=1e9).round().astype(np.intp))
        return replace(self[first], weights=weights, copies=copies)

    def lots(self) -> Floats:
        """A number from 0 to 1 for each row, as if at random, but the same for equal rows."""
        return (_hashes(*self._bits()) >> np.uint64(40)) / 2.0**24

    def _bits(self) -> tuple[Any, Any]:
        tags = self.labels if self.groups is None else self.groups * MAX_CLASSES + self.labels
        return np.asarray(self.X, np.float64).view(np.uint64), tags.astype(np.uint64)

    @cached_property
    def trials(self) -> Indices:
        """How many independent draws each row stands for: its copies, if new data would repeat it.

        Otherwise they come from weights, oversampling or a join, and must not validate each other.
        """
        if self.copies.max() > 1 and (
            self._few_possible_rows()
            or len(replace(self, labels=0 * self.labels, groups=None).merged()) < len(self)
        ):  # the last: some row occurs with two labels
            return self.copies
        return np.ones_like(self.copies)

    def _few_possible_rows(self) -> bool:
        """Whether the columns' entropies leave room for few rows beyond those that are here."""
        room = 1.5 * np.log2(len(self)) + 2  # generous, since one-hot columns overstate it
        for column in self.X.T:
            shares = np.unique(column, return_counts=True)[1] / len(self)
            if (room := room + shares @ np.log2(shares)) < 0:
                return False
        return True

    def error(self, predicted: Indices) -> float:
        """The weighted share of rows whose class is not the predicted one."""
        return float(np.average(predicted != self.labels, weights=self.weights))


@kernel((_CELLS, _TAGS))
def _hashes(cells: Any, tags: Any) -> Any:
    """One number per row, from the bits of its cells and its tag: equal rows sort side by side.

    The last bits are rounded off, or a rounding error would reorder the rows and change the model.
    """
    hashes = np.empty_like(tags)
    for row in range(len(tags)):
        mixed = (tags[row] + _GOLDEN) * _GOLDEN
        for column in range(cells.shape[1]):
            mixed ^= (cells[row, column] + np.uint64(2**11)) >> np.uint64(12)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN
        hashes[row] = mixed
    return hashes


@kernel((_CELLS, _TAGS, types.intp[::1]))
def _distinct(cells: Any, tags: Any, order: Indices) -> tuple[Indices, Indices]:
    """One row of each run of equal rows in `order`, and the run that each row is in."""
    first, same, runs = np.empty_like(order), np.empty_like(order), 0
    for row in order:
        equal, column = runs > 0 and tags[row] == tags[first[runs - 1]], 0
        while equal and column < cells.shape[1]:
            equal, column = cells[row, column] == cells[first[runs - 1], column], column + 1
        if not equal:
            first[runs], runs = row, runs + 1
        same[row] = runs - 1
    return first[:runs], same
