"""A labelled table as the trainers see it: an encoding, a sample in memory, and blocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.model import Encoding, Ignored
from polysep.model.kernels import Floats, Indices
from polysep.model.table import Table
from polysep.training.columns import Extent, draft_encoding, fit_encoding
from polysep.training.rows import Rows

SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 2**25  # the most that is ever dense in memory at once


@dataclass(frozen=True)
class Labelled:
    """The user's table, unconverted, with a label for each row. Rows of zero weight are absent."""

    table: Table
    labels: NDArray[np.integer]
    weights: Floats
    groups: Indices | None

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

    def sample(self, size: int, rng: np.random.Generator) -> "Labelled":
        """About `size` rows that keep the rare classes, reweighted to stand for all."""
        present = self.weights > 0
        if present.sum() <= size:
            return self if present.all() else self.take(np.flatnonzero(present))
        chance = keep_chances(np.bincount(self.labels[present]), size)
        drawn = rng.random(len(present), np.float32) < chance.astype(np.float32)[self.labels]
        sample = self.take(np.flatnonzero(drawn & present))
        return replace(sample, weights=sample.weights / chance[sample.labels])

    def rows(self, convert: Callable[[Table], Floats]) -> Rows:
        copies = np.ones(len(self.labels), np.intp)
        labels = self.labels.astype(np.intp)
        return Rows(convert(self.table), labels, np.array(self.weights), copies, self.groups)


def keep_chances(counts: Indices, size: int) -> Floats:
    """Each class's chance of being sampled: its fair share, and more if that would be few rows."""
    floor = max(20, size / (10 * len(counts)))
    return np.minimum(1, np.maximum(size / counts.sum(), floor / np.maximum(counts, 1)))


@dataclass(frozen=True)
class Data:
    """`sample` is the whole table, with equal rows merged, unless the table is large."""

    encoding: Encoding
    classes: NDArray[Any]
    class_weights: Floats  # already part of the weights of `sample` and of `blocks`
    sample: Rows
    source: Labelled
    complete: bool  # whether the sample is the whole table

    def blocks(self) -> Iterator[Rows]:
        """Every row, encoded, a bounded block at a time."""
        if self.complete:
            yield self.sample
            return
        for block in self.source.blocks(self.encoding.width):
            rows = block.rows(self.encoding.transform)
            yield replace(rows, weights=rows.weights * self.class_weights[rows.labels])

    def keeping(self, columns: Indices, reason: str) -> "Data":
        """With only the raw columns at these positions in use; the others are ignored."""
        wanted = set(columns.tolist())
        kept = tuple(
            column
            if index in wanted or isinstance(column, Ignored)
            else Ignored(column.name, reason)
            for index, column in enumerate(self.encoding.columns)
        )
        X = self.sample.X.compress(np.isin(self.encoding.recipe[:, 0], columns), axis=1)
        encoding = replace(self.encoding, columns=kept)
        return replace(self, encoding=encoding, sample=replace(self.sample, X=X))


def prepare(
    source: Labelled, classes: NDArray[Any], class_weights: Floats, rng: np.random.Generator
) -> Data:
    """Learn the encoding, and encode a sample."""
    n_rows = np.count_nonzero(source.weights)
    sample = source.sample(_sample_size(source.table.shape[1]), rng)
    draft = draft_encoding(sample.table, sample.weights)
    sample = sample.sample(_sample_size(draft.width), rng)
    complete = len(sample.labels) == n_rows
    raw = sample.rows(draft.raw).merged()
    raw = replace(raw, X=np.asfortranarray(raw.X))  # statistics run down the columns
    blocks = [raw.X] if complete else (draft.raw(block.table) for block in source.blocks())
    extent = reduce(Extent.merge, map(Extent.of, blocks))
    encoding = fit_encoding(draft, raw.X, raw.weights, extent)
    rows = replace(raw, X=encoding.encode(raw.X), weights=raw.weights * class_weights[raw.labels])
    return Data(encoding, classes, class_weights, rows, source, complete)


def _sample_size(width: int) -> int:
    return min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, width))
