"""A labelled table as the trainers see it: an encoding, a sample in memory, and blocks."""

import operator
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.model import Encoding, Ignored
from polysep.model.arrays import Floats, Indices
from polysep.training.columns import Extent, draft_encoding, fit_encoding
from polysep.training.identifiers import warn_of_counters
from polysep.training.rows import Rows
from polysep.training.sources import Labelled, Result, Shards, Source, Split

SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 2**25  # the most that is ever dense in memory at once
HELD_PARTS = 12  # of a large table one row, or one group, in so many is held out of the shards...
VALIDATION_SHARE = 0.4  # ...but no more rows validate than this share of a sample's
SCARCE = 20  # a class with fewer rows than this in the sample is never held out
SHARD_ROWS, SHARD_PARTS = 2**15, 8  # a block has so many rows, or this part of a sample's cells


@dataclass(frozen=True)
class Data:
    """`sample` is the whole table, with equal rows merged, unless the table is large."""

    encoding: Encoding
    classes: NDArray[Any]
    class_weights: Floats  # already part of the weights of `sample` and of every block
    sample: Rows
    source: Source
    complete: bool  # whether the sample is the whole table
    seed: int  # that drew the sample

    @property
    def n_rows(self) -> int:
        return self.source.shape[0]

    def summed(self, function: Callable[[Rows], Result]) -> Result:
        """One pass over the table: a pure function of each block, the results added with `+`."""
        if self.complete:
            return function(self.sample)
        return self.source.reduce(self._encoded(function), operator.add, self.encoding.width)

    def shuffled(self, convert: Callable[[Rows], Rows], rng: np.random.Generator) -> Shards | None:
        """The table in class-mixed blocks, each converted; None if no row can be held out."""
        sample, width, groups = self.sample, self.encoding.width, None
        share = VALIDATION_SHARE * _sample_size(width) / self.n_rows
        if sample.groups is None:
            common = np.bincount(sample.labels, sample.copies) >= SCARCE
            shares = common * min(share, 1 / HELD_PARTS)
        else:
            held = max(sample.held_out(HELD_PARTS, rng), key=np.count_nonzero) > 0
            groups = np.unique(sample.groups[held])
            shares = np.full(len(self.classes), min(1, share * HELD_PARTS) * held.any())
        if not shares.any():
            return None
        size, split = (
            min(SHARD_ROWS, _sample_size(SHARD_PARTS * width) or 1),
            Split(self.seed, shares, groups),
        )
        shards = self.source.shuffled(split, size, self._encoded(_same), self._encoded(convert))
        return shards if len(shards.held) else None

    def _encoded(self, function: Callable[[Rows], Result]) -> Callable[[Labelled], Result]:
        """A function of encoded rows as one of a block, holding no rows itself: it may travel."""
        return partial(_of_encoded, function, self.encoding, self.class_weights)

    def keeping(self, columns: Indices, reason: str) -> "Data":
        """With only the raw columns at these positions in use; the others are ignored."""
        wanted = set(columns.tolist())
        kept = tuple(
            column
            if index in wanted or isinstance(column, Ignored)
            else Ignored(column.name, reason)
            for index, column in enumerate(self.encoding.columns)
        )
        X = self.sample.X.compress(np.isin(self.encoding.feature_table[:, 0], columns), axis=1)
        encoding = replace(self.encoding, columns=kept)
        return replace(self, encoding=encoding, sample=replace(self.sample, X=X))


def prepare(
    source: Source, classes: NDArray[Any], class_weights: Floats, rng: np.random.Generator
) -> Data:
    """Learn the encoding, and encode a sample."""
    seed, size = int(deepcopy(rng).integers(2**62)), _sample_size(source.shape[1])
    sample = source.sample(size, seed)
    draft = draft_encoding(sample.table, sample.weights)
    if _sample_size(draft.width) < min(size, len(sample.labels)):
        sample = source.sample(_sample_size(draft.width), seed)
    complete = len(sample.labels) == source.shape[0]
    raw = sample.rows(draft.raw).merged()
    raw = replace(raw, X=np.asfortranarray(raw.X))  # statistics run down the columns
    extent = (
        Extent.of(raw.X) if complete else source.reduce(partial(_extent, draft), Extent.merge, 0)
    )
    encoding = fit_encoding(draft, raw.X, raw.weights, extent)
    warn_of_counters(encoding, raw)
    rows = replace(raw, X=encoding.encode(raw.X), weights=raw.weights * class_weights[raw.labels])
    return Data(encoding, classes, class_weights, rows, source, complete, seed)


def _sample_size(width: int) -> int:
    return min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, width))


def _extent(draft: Encoding, block: Labelled) -> Extent:
    return Extent.of(draft.raw(block.table))


def _of_encoded(
    function: Callable[[Rows], Result], encoding: Encoding, class_weights: Floats, block: Labelled
) -> Result:
    rows = block.rows(encoding.transform)
    return function(replace(rows, weights=rows.weights * class_weights[rows.labels]))


def _same(rows: Rows) -> Rows:
    return rows
