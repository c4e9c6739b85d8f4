"""Where training rows come from: what any source can do, and the source that is in memory."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats, Indices, Mask
from polysep.model.table import Table
from polysep.training.rows import Rows

Result = TypeVar("Result")
Convert = Callable[["Labelled"], Rows]
Visit = tuple[Callable[[Any, Rows], Any], int]  # a step from state to state, and its block's number


class Split(NamedTuple):
    """Which rows of a large table are held out, and which of those are used for validation."""

    seed: int
    shares: Floats  # of each class, that validate
    groups: Indices | None  # those that are held out whole
    read: Convert | None  # to raw rows, if equal rows must be held out together

    def of(self, part: "Labelled") -> tuple[Mask, Mask]:
        """The rows to train on, and those to validate on."""
        present, lots = part.weights > 0, part.lots(self.seed)
        if self.read:
            lots[present] = np.concatenate([self.read(block).lots() for block in part.blocks()])
        validating = lots >= (1 - self.shares).astype(np.float32)[part.labels]
        held = validating
        if part.groups is not None and self.groups is not None:
            held = np.isin(part.groups, self.groups)
        return present & ~held, present & held & validating


class Shards(NamedTuple):
    """A table shuffled into blocks that each mix the classes, and the rows that were held out."""

    held: Rows
    n_blocks: int
    block_rows: int  # about
    # Takes a state through the visits in turn, wherever their blocks are.
    fold: Callable[[Any, Sequence[Visit]], Any]

    @property
    def n_rows(self) -> int:
        return self.n_blocks * self.block_rows


class Source(Protocol):
    """A labelled table, in memory or on Dask. Every function that it is given must be pure."""

    @property
    def shape(self) -> tuple[int, int]:
        """The rows that have weight, and the columns."""

    def sample(self, size: int, seed: int) -> "Labelled":
        """About `size` rows that keep the rare classes, reweighted to stand for all."""

    def reduce(
        self,
        function: Callable[["Labelled"], Result],
        merge: Callable[[Result, Result], Result],
        width: int,
    ) -> Result:
        """One pass: `function` of each block that is small at this width, merged in order."""

    def shuffled(self, split: Split, size: int, read: Convert, convert: Convert) -> Shards:
        """Blocks of about `size` converted rows. The held-out rows are only read."""


@dataclass(frozen=True)
class Labelled:
    """The user's table, unconverted, with a label for each row. Rows of zero weight are absent."""

    table: Table
    labels: NDArray[np.integer]
    weights: Floats
    groups: Indices | None
    number: int = 0  # among the partitions of a larger table

    @functools.cached_property
    def shape(self) -> tuple[int, int]:
        return int(np.count_nonzero(self.weights)), self.table.shape[1]

    def take(self, rows: slice | Indices) -> "Labelled":
        groups = None if self.groups is None else self.groups[rows]
        return Labelled(self.table.take(rows), self.labels[rows], self.weights[rows], groups)

    def blocks(self, width: int = 0) -> Iterator["Labelled"]:
        for rows, _ in self.table.blocks(width):
            block = self.take(rows)
            if block.weights.all():
                yield block
            elif block.weights.any():
                yield block.take(np.flatnonzero(block.weights))

    def rows(self, convert: Callable[[Table], Floats]) -> Rows:
        copies = np.ones(len(self.labels), np.intp)
        labels = self.labels.astype(np.intp)
        return Rows(convert(self.table), labels, np.array(self.weights), copies, self.groups)

    def lots(self, seed: int) -> Floats:
        """A number from 0 to 1 for each row, the same whenever it is asked for."""
        return np.random.default_rng([seed, self.number]).random(len(self.labels), np.float32)

    def drawn(self, chances: Floats, seed: int) -> "Labelled":
        """Each row by the chance of its class, reweighted to stand for all."""
        chosen = self.lots(seed) < chances.astype(np.float32)[self.labels]
        found = self.take(np.flatnonzero(chosen & (self.weights > 0)))
        return replace(found, weights=found.weights / chances[found.labels])

    def sample(self, size: int, seed: int) -> "Labelled":
        if len(self.labels) == self.shape[0] <= size:
            return self
        return self.drawn(keep_chances(np.bincount(self.labels[self.weights > 0]), size), seed)

    def reduce(
        self,
        function: Callable[["Labelled"], Result],
        merge: Callable[[Result, Result], Result],
        width: int,
    ) -> Result:
        return functools.reduce(merge, map(function, self.blocks(width)))

    def shuffled(self, split: Split, size: int, read: Convert, convert: Convert) -> Shards:
        """Nothing is copied ahead: a block takes one row, at random, from each run of rows."""
        trained, validating = split.of(self)
        count = -(-self.shape[0] // size)
        firsts = np.arange(0, len(trained), count)
        turns = np.random.default_rng(split.seed).integers(count, size=len(firsts))

        def fold(state: Any, visits: Sequence[Visit]) -> Any:
            for step, block in visits:
                rows = firsts + (turns + block) % count
                rows = rows[rows < len(trained)]
                state = step(state, convert(self.take(rows[trained[rows]])))
            return state

        held = read(self.take(np.flatnonzero(validating)))
        return Shards(held, count, -(-self.shape[0] // count), fold)


def keep_chances(counts: Indices, size: int) -> Floats:
    """Each class's chance of being sampled: its fair share, and more if that would be few rows."""
    floor = max(20, size / (10 * len(counts)))
    return np.minimum(1, np.maximum(size / counts.sum(), floor / np.maximum(counts, 1)))
