"""A labelled table as the trainers see it: an encoding, a sample in memory, and blocks."""

import operator
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.model import Categorical, Encoding, Ignored
from polysep.model.arrays import Floats, Indices
from polysep.training.columns import Extent, draft_encoding, fit_encoding
from polysep.training.folds import held_out
from polysep.training.identifiers import warn_of_counters
from polysep.training.rows import Rows
from polysep.training.sources import Labelled, Result, Shards, Source, Split

SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 2**25  # the most that is ever dense in memory at once
HELD_PARTS = 12  # of a large table one row, or one group, in so many is held out of the shards...
VALIDATION_SHARE = 0.4  # ...but no more rows validate than this share of a sample's
MOST_HELD = 0.25  # held-out groups never train, so if they are more the sample alone does
SCARCE = 20  # a class with fewer rows than this in the sample is never held out
SHARD_ROWS, SHARD_PARTS = 2**15, 8  # a block has so many rows, or this part of a sample's cells
FEW_LEVELS = 32  # a category with more is looked up, and is never made one column per level
MOST_ONE_HOT = 256  # levels of a column, for a trainer that makes every feature dense


@dataclass(frozen=True)
class Data:
    """`raw` is the whole table in raw form, with equal rows merged, unless the table is large."""

    encoding: Encoding
    classes: NDArray[Any]
    class_weights: Floats  # already part of the weights of `raw` and of every block
    raw: Rows
    source: Source
    complete: bool  # whether `raw` is the whole table, and not a sample of it
    seed: int  # that drew the sample

    @cached_property
    def sample(self) -> Rows:
        """The same rows as a dense matrix of features."""
        return _encoded(self.encoding, self.raw)

    @property
    def n_rows(self) -> int:
        return self.source.shape[0]

    def summed(self, function: Callable[[Rows], Result]) -> Result:
        """One pass over the table: a pure function of each block, the results added with `+`."""
        if self.complete:
            return function(self.sample)
        of_block = self._of_block(partial(_of_encoded, function, self.encoding))
        return self.source.reduce(of_block, operator.add, self.encoding.width)

    def shuffled(self, convert: Callable[[Rows], Rows], rng: np.random.Generator) -> Shards | None:
        """The raw table in class-mixed blocks, each converted; None if no row can be spared."""
        sample, width, groups = self.raw, _row_cells(self.encoding, one_hot=False), None
        share = VALIDATION_SHARE * _sample_size(width) / self.n_rows
        if sample.groups is None:
            common = np.bincount(sample.labels, sample.copies) >= SCARCE
            shares = common * min(share, 1 / HELD_PARTS)
        else:
            folds = held_out(sample, HELD_PARTS, rng) > 0
            parts = folds.mean(axis=1)
            best = np.where(parts > 0, np.abs(parts - 1 / HELD_PARTS), np.inf).argmin()
            if not 0 < parts[best] <= MOST_HELD:
                return None
            groups = np.unique(sample.groups[folds[best]])
            shares = np.full(len(self.classes), min(1, share / parts[best]))
        if not shares.any():
            return None
        size = min(SHARD_ROWS, _sample_size(SHARD_PARTS * width) or 1)
        read, repeats = self._of_block(_same), sample.trials.max() > 1
        split = Split(self.seed, shares, groups, None if repeats or groups is not None else read)
        shards = self.source.shuffled(split, size, read, self._of_block(convert))
        return shards if len(shards.held) else None

    def _of_block(self, function: Callable[[Rows], Result]) -> Callable[[Labelled], Result]:
        """A function of raw rows as one of a block, holding no rows itself: it may travel."""
        return partial(_of_raw, function, self.encoding, self.class_weights)

    def keeping(self, columns: Indices, reason: str) -> "Data":
        """With only the raw columns at these positions in use; the others are ignored."""
        unwanted = set(self.encoding.used) - set(columns.tolist())
        ignored = {index: Ignored(self.encoding.names[index], reason) for index in unwanted}
        return replace(self, encoding=self.encoding.with_columns(ignored))

    def of_rows(self, rows: Rows) -> "Data":
        """As if these raw rows were the whole table."""
        return replace(self, raw=rows, complete=True)


def prepare(
    source: Source,
    classes: NDArray[Any],
    class_weights: Floats,
    rng: np.random.Generator,
    one_hot: bool = False,
) -> Data:
    """Learn the encoding, and read a sample. `one_hot` is for a trainer that needs dense rows."""
    seed, size = int(deepcopy(rng).integers(2**62)), _sample_size(source.shape[1])
    sample = source.sample(size, seed)
    draft = draft_encoding(sample.table, sample.weights, MOST_ONE_HOT if one_hot else None)
    if (fewer := _sample_size(_row_cells(draft, one_hot))) < min(size, len(sample.labels)):
        sample = source.sample(fewer, seed)
    complete = len(sample.labels) == source.shape[0]
    raw = sample.rows(draft.raw).merged()
    by_column = replace(raw, X=np.asfortranarray(raw.X))  # statistics run down the columns
    if complete:
        extent = Extent.of(by_column.X)
    else:
        extent = source.reduce(partial(_extent, draft), Extent.merge, 0)
    encoding = fit_encoding(draft, by_column.X, raw.weights, extent)
    warn_of_counters(encoding, by_column)
    raw = replace(raw, weights=raw.weights * class_weights[raw.labels])
    return Data(encoding, classes, class_weights, raw, source, complete, seed)


def many_levels(encoding: Encoding) -> list[int]:
    """The positions of the categories that have too many levels to be made dense."""
    columns = encoding.used.items()
    return [i for i, c in columns if isinstance(c, Categorical) and len(c.levels) > FEW_LEVELS]


def _row_cells(encoding: Encoding, one_hot: bool) -> int:
    """The numbers that a row takes in training."""
    looked_up = [] if one_hot else many_levels(encoding)
    dense = np.count_nonzero(~np.isin(encoding.sources, looked_up))
    return max(len(encoding.columns), int(dense) + len(looked_up))


def _sample_size(width: int) -> int:
    return min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, width))


def _extent(draft: Encoding, block: Labelled) -> Extent:
    return Extent.of(draft.raw(block.table))


def _of_raw(
    function: Callable[[Rows], Result], encoding: Encoding, class_weights: Floats, block: Labelled
) -> Result:
    rows = block.rows(encoding.raw)
    return function(replace(rows, weights=rows.weights * class_weights[rows.labels]))


def _of_encoded(function: Callable[[Rows], Result], encoding: Encoding, rows: Rows) -> Result:
    return function(_encoded(encoding, rows))


def _encoded(encoding: Encoding, rows: Rows) -> Rows:
    return replace(rows, X=encoding.encode(rows.X))


def _same(rows: Rows) -> Rows:
    return rows
