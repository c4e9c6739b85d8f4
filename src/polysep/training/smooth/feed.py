"""Where a descent's rows come from: drawn by how unsettled they are, then shaken."""

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats, Indices
from polysep.model.encoding import MAX_FEATURES
from polysep.model.lanes import fma, load, step, store
from polysep.training.smooth.simd import LANES

MATES = 8  # the neighbours of each row; three bits of a random number pick one
INWARD = np.float32(0.25)  # the mean move towards a neighbour, in spreads of that move
# A row's noise is a run of a fixed pool. Few places to start from stay in the fastest cache, but
# there must be many more than columns.
FEWEST_STARTS, MOST_STARTS, STARTS_PER_COLUMN = 2**11, 2**14, 32
_GOLDEN = 40503  # 2^16 over the golden ratio: its multiples fill 16 bits evenly

Mates = NDArray[np.int32]


class Feed(NamedTuple):
    """A lesson as the kernels take it, with the state of the draw."""

    X: Floats  # (rows, padded width)
    width: int
    labels: Indices
    weights: Floats
    mates: Mates  # (rows, MATES): each row's neighbours; or no rows
    noise: float
    reach: float
    pool: Floats  # standard normal numbers
    n_starts: int  # a power of two
    chances: Floats  # of being dealt; low for a row that has been safely right of late
    hand: Indices  # the rows that were dealt, first those that are yet to be drawn
    counts: Indices  # of the rows yet to be drawn, of those dealt, and of those that could be
    dice: Indices  # the state of the generator


@dataclass(frozen=True)
class Lesson:
    """Rows to learn from, and how they are regularised. Rows of weight zero are left out."""

    X: Floats  # padded
    width: int
    labels: Indices
    weights: Floats
    noise: float  # the spread of the move along each column
    sparsity: float
    reach: float = 0.0  # the spread of the move towards a neighbour, as a share of the way
    mates: Mates = field(default_factory=lambda: np.empty((0, MATES), np.int32))
    pace: float = 1.0  # the factor on the rate

    def feed(self, rng: np.random.Generator) -> Feed:
        n_rows = np.count_nonzero(self.weights)
        weights = (self.weights * (n_rows / self.weights.sum())).astype(np.float32)
        n_starts = np.clip(STARTS_PER_COLUMN << self.width.bit_length(), FEWEST_STARTS, MOST_STARTS)
        return Feed(
            X=self.X,
            width=self.width,
            labels=self.labels,
            weights=weights,
            mates=self.mates,
            noise=self.noise,
            reach=self.reach,
            pool=_pool(),
            n_starts=int(n_starts),
            chances=(self.weights > 0).astype(np.float32),
            hand=np.empty(len(weights), np.intp),
            counts=np.array([0, 0, n_rows], np.intp),
            dice=rng.integers(2**62, size=1, dtype=np.intp),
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
def _deal(feed: Feed, state: int) -> int:
    """Go once through the table, and take each row into the hand at its chance."""
    size, bar = 0, state >> 48
    for row in range(len(feed.chances)):
        feed.hand[np.uintp(size)], bar = row, (bar + _GOLDEN) & 0xFFFF
        size += np.float32(bar) < feed.chances[row] * np.float32(2**16)
    feed.counts[1] = size
    return size


@step
def draw(feed: Feed, drawn: Indices) -> float:
    """Fill `drawn` from the hand, at random. Returns how many rows they stand for."""
    state, left, hand = feed.dice[0], feed.counts[0], feed.hand
    for lane in range(LANES):
        while not left:
            state = _next(state)
            left = _deal(feed, state)
        state = _next(state)
        pick, left = np.uintp(((state >> 33) & 0x7FFFFFFF) * left >> 31), left - 1
        drawn[lane], hand[pick] = hand[pick], hand[np.uintp(left)]
    feed.dice[0], feed.counts[0] = state, left
    return LANES * feed.counts[2] / feed.counts[1]


@step
def look_up(feed: Feed, drawn: Indices, mates: Indices, facts: Floats) -> None:
    """A neighbour of each row drawn; and in `facts` its label, its weight and its chance."""
    picks = feed.dice[0] = _next(feed.dice[0])
    for lane in range(LANES):
        row, pick = np.uintp(drawn[lane]), np.uintp((picks >> (16 + 3 * lane)) & (MATES - 1))
        mates[lane] = feed.mates[row, pick] if len(feed.mates) else drawn[lane]
        facts[0, lane], facts[1, lane] = feed.labels[row], feed.weights[row]
        facts[2, lane] = feed.chances[row]


@step
def shake(feed: Feed, drawn: Indices, mates: Indices, rows: Floats) -> None:
    """The rows drawn, each with fresh noise of two kinds.

    One is the same in every column. The other follows the way to the row's mate, both as a whole
    and column by column, and so has the table's own scale and shape at that place.
    """
    padded, state, last = rows.shape[1], feed.dice[0], feed.n_starts - 1
    X, pool, noise, reach = feed.X, feed.pool, np.float32(feed.noise), np.float32(feed.reach)
    for lane in range(LANES):
        state, own, other, j = _next(state), drawn[lane] * padded, mates[lane] * padded, 0
        first, second = (state >> 49) & last, (state >> 35) & last
        along = (pool[np.uintp(first ^ second)] + INWARD) * reach
        while j < padded:
            x = load(X, own + j)
            x = fma(load(X, other + j) - x, fma(load(pool, second + j), reach, along), x)
            store(rows, lane * padded + j, fma(load(pool, first + j), noise, x))
            j += LANES
    feed.dice[0] = state
