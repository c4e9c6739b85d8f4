"""Minibatch Adam on rows in memory, in short rounds that can be stopped, or run on two threads."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.training.context import FitContext
from polysep.training.losses import LogLoss
from polysep.training.smooth import kernels, learning_rate
from polysep.training.smooth.adam_kernels import Moments, Penalties
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.lookup_kernels import Entries
from polysep.training.smooth.planes import copied
from polysep.training.smooth.sampler import NEIGHBOURS, Neighbours, Sampler
from polysep.training.smooth.simd import LANES, aligned

FEWEST_STEPS = 150
MOST_TILES = 32  # in a minibatch, unless a table of many entries makes each step dear
ROUND_WORK = 5 * 10**8  # multiplications between two looks at the clock: some 50 ms
SHARED_WORK = 2 * 10**8  # multiplications in a descent, below which threads would only wait
SHARED_STEPS = 64  # steps that two replicas take apart before their weights are averaged


class Descent(NamedTuple):
    """All that one descent needs, but for its planes and its rows. It may travel to a worker."""

    loss: LogLoss
    width: int
    entries: Entries
    noise: float
    reach: float
    l1: float
    prior: tuple[float, float]  # the standard deviations of a shared step, and of a face's own
    group_lasso: float  # on a face's own curves, so that faces share those in which they can
    draws: float  # the rows to draw
    row_work: int  # multiplications for each
    rate_factor: float

    def tiles(self) -> int:
        """Of a minibatch: 32 to 512 rows, or enough to outweigh the update of a large table."""
        usual = np.clip(np.sqrt(self.draws) / 30, 2, MOST_TILES)
        return int(max(usual, len(self.entries.spans) / (1 + len(self.entries.links)) / LANES / 2))

    def schedule(self, tiles: int) -> Floats:
        n_steps = max(FEWEST_STEPS, int(self.draws / (tiles * LANES)))
        n_inputs = self.width + len(self.entries.links)
        return learning_rate.schedule(n_steps, n_inputs, self.noise, self.rate_factor)

    def penalties(self, planes: Planes, n_rows: float) -> Penalties:
        """A lone face has no use for points of its own, so its shared ones learn at full rate."""
        n_faces, (shared, own) = len(planes.offsets), self.prior
        is_face = np.arange(planes.table.shape[1]) < n_faces
        rates = np.where(is_face, learning_rate.OWN_POINTS, learning_rate.SHARED_POINTS)
        if n_faces == np.count_nonzero(np.diff(planes.polyhedron_starts)):
            rates = np.where(is_face, 0, learning_rate.OWN_POINTS)
        l2 = 1 / (np.where(is_face, own, shared) ** 2 * n_rows)
        by_lane = l2, self.group_lasso * is_face, rates
        return Penalties(float(self.l1), *(part.astype(np.float32) for part in by_lane))

    def run(
        self,
        state: tuple[Planes, Moments],
        sampler: Sampler,
        penalties: Penalties,
        schedule: Floats,
        tiles: int,
    ) -> None:
        """Take some of the schedule's steps, in place."""
        objective = self.width, self.entries, self.loss, penalties
        kernels.descend(*state, sampler, *objective, schedule, tiles)


@dataclass(frozen=True)
class TrainingSet:
    """Rows to learn from. Their weights add up to the independent rows that they stand for."""

    X: Floats  # as `Basis.design` gives it, preconditioned
    labels: Indices
    weights: Floats
    targets: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))  # soft labels
    neighbours: Neighbours = field(default_factory=lambda: np.empty((0, NEIGHBOURS), np.int32))

    def sampler(self, descent: Descent, rng: np.random.Generator) -> Sampler:
        rows = self.X, self.labels, self.targets, self.weights, self.neighbours
        return Sampler.of(*rows, descent.noise, descent.reach, descent.width, rng)

    def descend(
        self,
        planes: Planes,
        descent: Descent,
        rng: np.random.Generator,
        context: FitContext,
        alone: bool,
    ) -> Planes:
        """The planes after the descent.

        If it runs `alone`, two replicas split each minibatch, so that it can use two threads. They
        do so on one thread too, or the model would depend on the machine.
        """
        n_replicas = 2 if alone and descent.draws * descent.row_work > SHARED_WORK else 1
        tiles = descent.tiles() // n_replicas
        schedule = descent.schedule(tiles * n_replicas)
        penalties = descent.penalties(planes, self.weights.sum())
        size = max(1, ROUND_WORK // (tiles * LANES * (descent.row_work + 1000)))
        size = size if n_replicas == 1 else min(size, SHARED_STEPS)
        replicas = [(at_rest(planes), self.sampler(descent, rng)) for _ in range(n_replicas)]

        def run(replica: tuple[tuple[Planes, Moments], Sampler]) -> None:
            descent.run(*replica, penalties, schedule[start : start + size], tiles)

        for start in range(0, len(schedule), size):  # noqa: B007 (`run` reads it)
            context.check()
            context.map(run, replicas)
            if n_replicas == 2:
                for first, second in zip(*(state[0][:3] for state, _ in replicas), strict=True):
                    first[...] = second[...] = (first + second) / 2
        return replicas[0][0][0]


def at_rest(planes: Planes) -> tuple[Planes, Moments]:
    """A copy of the planes, with Adam's moments at zero."""
    return copied(planes), Moments(*(aligned(2, *part.shape) for part in planes[:3]))
