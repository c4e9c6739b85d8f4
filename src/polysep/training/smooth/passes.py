"""A descent over a large table: the planes travel from block to block, and the rows stay put.

There is one traveller. Two that were averaged after each block ended 15% worse for the same work.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import count
from math import ceil

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.context import FitContext
from polysep.training.data import SAMPLE_CELLS
from polysep.training.rows import Rows
from polysep.training.smooth import kernels
from polysep.training.smooth.descent import FEWEST_STEPS, ROUND_WORK, at_rest, schedule
from polysep.training.smooth.feed import Lesson
from polysep.training.smooth.ground import WILDEST, Ground
from polysep.training.smooth.kernels import Moments, Planes
from polysep.training.smooth.metrics import Metric, tameness
from polysep.training.smooth.planes import padded
from polysep.training.smooth.simd import LANES
from polysep.training.sources import Shards

TILES = 16  # to a minibatch, unless that would leave too few steps or outgrow a block
# A deck within both limits is gathered into one block, whose settled rows can then be passed over.
GATHERED_ROWS, GATHERED_CELLS = 2**19, 2 * SAMPLE_CELLS
MOST_PASSES = 2  # in one descent; a longer one stays longer with each block, as encoding is dear
JOURNEY_WORK = 8 * ROUND_WORK  # multiplications between two looks at the clock
ENCODING = 200  # a row takes about as long to encode as to meet this many planes

State = tuple[Planes, Moments]


def mapped(centre: Floats, metric: Metric, rows: Rows) -> Rows:
    """Encoded rows as the kernels take them."""
    X = padded(rows.X.clip(-WILDEST, WILDEST) - centre)
    weights = rows.weights * tameness(X) if len(X) else rows.weights
    return replace(rows, X=metric.apply(X), weights=weights, groups=None)


class Passes:
    """Takes the blocks of a deck of mapped rows in a new order each time round."""

    def __init__(
        self,
        deck: Shards,
        ground: Ground,
        noise: float,
        sparsity: float,
        crew: FitContext,
        rng: np.random.Generator,
    ) -> None:
        self.deck, self.width, self.crew, self.rng = deck, ground.width, crew, rng
        self.teach = partial(_lesson, ground.width, noise, sparsity)
        self.order = (block for _ in count() for block in rng.permutation(deck.n_blocks).tolist())
        self.gathered = None
        if deck.n_rows <= min(GATHERED_ROWS, GATHERED_CELLS / ground.X.shape[1]):
            blocks = deck.fold([], [(_appended, block) for block in range(deck.n_blocks)])
            self.gathered = self.teach(Rows.joined(blocks))

    def descend(self, planes: Planes, draws: float, boldness: float) -> Planes:
        """The planes after `draws` rows of minibatch Adam, at `boldness` times the usual rate."""
        tiles = int(np.clip(min(draws / FEWEST_STEPS, self.deck.block_rows) / LANES, 2, TILES))
        plan = schedule(ceil(draws / (tiles * LANES)), self.width, boldness)
        state, work = (deepcopy(planes), at_rest(planes)), draws * planes.weights.size
        if lesson := self.gathered:
            feed = lesson.feed(self.rng)
            for run in np.array_split(plan, ceil(work / ROUND_WORK)):
                self.crew.check()
                kernels.descend(*state, feed, run, tiles, lesson.sparsity)
            return state[0]
        n_visits = min(ceil(draws / self.deck.block_rows), MOST_PASSES * self.deck.n_blocks)
        work += n_visits * self.deck.block_rows * ENCODING * planes.weights.shape[1]
        n_journeys = ceil(work / JOURNEY_WORK)
        visits = [
            (
                partial(_visit, self.teach, run, tiles, int(self.rng.integers(2**62))),
                next(self.order),
            )
            for run in np.array_split(plan, min(len(plan), max(n_visits, n_journeys)))
        ]
        for journey in np.array_split(range(len(visits)), n_journeys):
            self.crew.check()
            state = self.deck.fold(state, [visits[index] for index in journey])
        return state[0]


def _lesson(width: int, noise: float, sparsity: float, rows: Rows) -> Lesson:
    return Lesson(rows.X, width, rows.labels, rows.weights, noise, sparsity)


def _appended(blocks: list[Rows], block: Rows) -> list[Rows]:
    return [*blocks, block]


def _visit(
    teach: Callable[[Rows], Lesson], plan: Floats, tiles: int, seed: int, state: State, rows: Rows
) -> State:
    """Some steps on one block. The state that came is left as it was, in case they are redone."""
    if not len(rows):
        return state
    # Arrays that crossed a network may be read-only, for which the kernel would compile again.
    state, lesson = deepcopy(state), teach(rows)
    lesson = replace(lesson, X=np.require(lesson.X, None, "W"), labels=lesson.labels.copy())
    feed = lesson.feed(np.random.default_rng(seed))
    kernels.descend(*state, feed, plan.copy(), tiles, lesson.sparsity)
    return state
