"""A source of rows on Dask. Functions go to the partitions, and only small results come back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from dask.base import compute, persist
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof
from scipy import sparse

from polysep.model.arrays import Floats, Indices
from polysep.model.table import as_table
from polysep.training.rows import Rows
from polysep.training.sources import Convert, Labelled, Result, Shards, Split, Visit, keep_chances

# A shuffle takes a task for each partition and block. So blocks are larger than in memory, and a
# table that would fill more of them than a fit has use for is thinned, as for a sample.
LARGER, MOST_BLOCKS = 4, 256
FAN_IN = 8  # results that one task merges


@dataclass(frozen=True)
class Partitions:
    """Runs on whichever scheduler is active. What a lost worker held is computed again."""

    parts: Sequence[Delayed]  # each a Labelled with a row of some weight
    counts: Indices  # the rows of each class
    n_columns: int

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.counts.sum()), self.n_columns

    def sample(self, size: int, seed: int) -> Labelled:
        draw = partial(Labelled.drawn, chances=keep_chances(self.counts, size), seed=seed)
        parts = compute(*self._each(draw))
        labels, weights, groups = zip(
            *((p.labels, p.weights, p.groups) for p in parts), strict=True
        )
        return Labelled(
            as_table(_stacked([part.table.native for part in parts])),
            np.concatenate(labels),
            np.concatenate(weights),
            None if groups[0] is None else np.concatenate(groups),
        )

    def reduce(
        self,
        function: Callable[[Labelled], Result],
        merge: Callable[[Result, Result], Result],
        width: int,
    ) -> Result:
        results = self._each(partial(Labelled.reduce, function=function, merge=merge, width=width))
        while len(results) > 1:
            runs = (results[start : start + FAN_IN] for start in range(0, len(results), FAN_IN))
            results = [delayed(reduce)(merge, run) for run in runs]
        return results[0].compute()

    def shuffled(self, split: Split, size: int, read: Convert, convert: Convert) -> Shards:
        """One shuffle of the converted rows, which then stay with the workers."""
        count = min(MOST_BLOCKS, -(-self.shape[0] // (LARGER * size)))
        chances = keep_chances(self.counts, count * LARGER * size)
        pieces = self._each(partial(_pieces, split, chances, count, size, read, convert))
        joined = (delayed(_join)([piece[k] for piece in pieces]) for k in range(count + 1))
        *blocks, held = persist(*joined)

        def fold(state: Any, visits: Sequence[Visit]) -> Any:
            state = delayed(state, traverse=False)
            for step, block in visits:
                state = delayed(step)(state, blocks[block])
            return state.compute()

        return Shards(held.compute(), count, -(-int(chances @ self.counts) // count), fold)

    def _each(self, function: Callable[[Labelled], Any]) -> list[Any]:
        return list(map(delayed(function), self.parts))


def _pieces(
    split: Split,
    chances: Floats,
    count: int,
    size: int,
    read: Convert,
    convert: Convert,
    part: Labelled,
) -> list[Rows]:
    """A partition's share of each block, and last its held-out rows."""
    trained, validating = split.of(part)
    rng = np.random.default_rng([split.seed + 1, part.number])
    kept = np.flatnonzero(trained & (rng.random(len(trained)) < chances[part.labels]))
    runs = np.array_split(kept, 1 + len(kept) // size)
    rows = Rows.joined([convert(part.take(run)) for run in runs])
    rows = replace(rows, weights=rows.weights / chances[rows.labels])
    order = rng.permutation(len(rows))
    shares = [rows[order[first::count]] for first in rng.permutation(count)]
    return [*shares, read(part.take(np.flatnonzero(validating)))]


def _join(shares: list[Rows]) -> Rows:
    """A function of this module, so that each worker that holds a block has the sizes below."""
    return Rows.joined(shares)


def _stacked(tables: list[Any]) -> Any:
    if isinstance(tables[0], np.ndarray):
        return np.concatenate(tables)
    if sparse.issparse(tables[0]):
        return sparse.vstack(tables)
    # A column whose categories differ from one partition to the next comes out as plain values.
    categorical = dict.fromkeys(tables[0].select_dtypes("category"), "category")
    return pd.concat(tables, ignore_index=True).astype(categorical)


# A worker spills to disk by these sizes.
sizeof.register(Rows, lambda rows: sizeof(vars(rows)))
sizeof.register(Labelled, lambda part: sizeof([part.table.native, part.labels, part.groups]))
