"""Draw a minibatch: rows that are still missed come more often, and each gets fresh noise."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats, Indices
from polysep.model.encoding import MAX_FEATURES
from polysep.model.lanes import fma, load, step, store
from polysep.training.smooth.simd import LANES

NEIGHBOURS = 8  # of each row; three bits of a random number pick one
INWARD = np.float32(0.25)  # the mean move towards a neighbour, in deviations of that move
# A row's noise is a run of a fixed pool. Few places to start from stay in the fastest cache, but
# there must be many more than columns.
FEWEST_STARTS, MOST_STARTS, STARTS_PER_COLUMN = 2**11, 2**14, 32
_GOLDEN = 40503  # 2^16 over the golden ratio: its multiples fill 16 bits evenly

Neighbours = NDArray[np.int32]


class Sampler(NamedTuple):
    """Training rows as the kernels take them, with the state of the draw."""

    X: Floats  # as `Basis.design` gives it
    labels: Indices
    targets: Floats  # (rows, classes) soft labels, which replace `labels`; or no rows
    weights: Floats  # with a mean of 1 among those that are not zero
    neighbours: Neighbours  # (rows, NEIGHBOURS); or no rows
    noise: float  # the standard deviation of the move along each dense feature
    reach: float  # that of the move towards a neighbour, as a share of the way
    pool: Floats  # standard normal numbers
    n_starts: int  # a power of two
    chances: Floats  # of being queued; low for a row that has been safely right of late
    queue: Indices  # the rows of this epoch, first those that are yet to be drawn
    counts: Indices  # of the rows yet to be drawn, of those queued, and of those that could be
    state: Indices  # of the generator

    @classmethod
    def of(
        cls,
        X: Floats,
        labels: Indices,
        targets: Floats,
        weights: Floats,
        neighbours: Neighbours,
        noise: float,
        reach: float,
        width: int,
        rng: np.random.Generator,
    ) -> "Sampler":
        n_rows = np.count_nonzero(weights)
        n_starts = np.clip(STARTS_PER_COLUMN << width.bit_length(), FEWEST_STARTS, MOST_STARTS)
        return cls(
            X=X,
            labels=labels,
            targets=targets,
            weights=(weights * (n_rows / weights.sum())).astype(np.float32),
            neighbours=neighbours,
            noise=float(noise),
            reach=float(reach),
            pool=_pool(),
            n_starts=int(n_starts),
            chances=(weights > 0).astype(np.float32),
            queue=np.empty(len(weights), np.intp),
            counts=np.array([0, 0, n_rows], np.intp),
            state=rng.integers(2**62, size=1, dtype=np.intp),
        )


@cache
def _pool() -> Floats:
    """Each run of the fewest starts has mean zero, so that so few numbers carry no bias."""
    n_runs = (MOST_STARTS + MAX_FEATURES + LANES) // FEWEST_STARTS + 1
    pool = np.random.default_rng(0).standard_normal((n_runs, FEWEST_STARTS), np.float32)
    return (pool - pool.mean(axis=1, keepdims=True)).ravel()


@step
def _next(state: int) -> int:
    """Knuth's 64-bit congruential generator. Its high bits are the good ones."""
    return state * 6364136223846793005 + 1442695040888963407


@step
def _new_epoch(sampler: Sampler, state: int) -> int:
    """Go once through the table, and queue each row at its chance."""
    size, bar = 0, state >> 48
    for row in range(len(sampler.chances)):
        sampler.queue[np.uintp(size)], bar = row, (bar + _GOLDEN) & 0xFFFF
        size += np.float32(bar) < sampler.chances[row] * np.float32(2**16)
    sampler.counts[1] = size
    return size


@step
def draw(sampler: Sampler, drawn: Indices) -> float:
    """Fill `drawn` from the queue, at random. Returns how many rows they stand for."""
    state, left, queue = sampler.state[0], sampler.counts[0], sampler.queue
    for lane in range(LANES):
        while not left:
            state = _next(state)
            left = _new_epoch(sampler, state)
        state = _next(state)
        pick, left = np.uintp(((state >> 33) & 0x7FFFFFFF) * left >> 31), left - 1
        drawn[lane], queue[pick] = queue[pick], queue[np.uintp(left)]
    sampler.state[0], sampler.counts[0] = state, left
    return LANES * sampler.counts[2] / sampler.counts[1]


@step
def read_targets(sampler: Sampler, drawn: Indices, targets: Floats, facts: Floats) -> None:
    """Fill `targets`, (classes, lanes); and `facts` with each row's weight and its chance."""
    for label in range(len(targets)):
        store(targets, label * LANES, 0.0)
    for lane in range(LANES):
        row = np.uintp(drawn[lane])
        facts[0, lane], facts[1, lane] = sampler.weights[row], sampler.chances[row]
        if len(sampler.targets):
            for label in range(len(targets)):
                targets[label, lane] = sampler.targets[row, label]
        else:
            targets[np.uintp(sampler.labels[row]), lane] = 1


@step
def augment(sampler: Sampler, drawn: Indices, others: Indices, rows: Floats) -> None:
    """The dense features of the rows drawn, each with fresh noise of two kinds.

    One is the same in every column. The other follows the way to one of the row's neighbours, both
    as a whole and column by column, and so has the table's own scale and shape at that place.
    """
    X, pool, padded, stride = sampler.X, sampler.pool, rows.shape[1], sampler.X.shape[1]
    noise, reach = np.float32(sampler.noise), np.float32(sampler.reach)
    state, last = _next(sampler.state[0]), sampler.n_starts - 1
    for lane in range(LANES):
        row, pick = np.uintp(drawn[lane]), np.uintp((state >> (16 + 3 * lane)) & (NEIGHBOURS - 1))
        others[lane] = sampler.neighbours[row, pick] if len(sampler.neighbours) else drawn[lane]
    for lane in range(LANES):
        state, own, other, j = _next(state), drawn[lane] * stride, others[lane] * stride, 0
        first, second = (state >> 49) & last, (state >> 35) & last
        along = (pool[np.uintp(first ^ second)] + INWARD) * reach
        while j < padded:
            x = load(X, own + j)
            x = fma(load(X, other + j) - x, fma(load(pool, second + j), reach, along), x)
            store(rows, lane * padded + j, fma(load(pool, first + j), noise, x))
            j += LANES
    sampler.state[0] = state
