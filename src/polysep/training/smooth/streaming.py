"""Train on all of a large table: the planes travel from shard to shard, and the rows stay put.

There is one traveller. Two that were averaged after each shard ended 15% worse for the same work.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from math import ceil

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.training.context import FitContext
from polysep.training.data import SAMPLE_CELLS, Data
from polysep.training.folds import ALL_ROWS, Folds
from polysep.training.rows import Rows
from polysep.training.smooth import tuning
from polysep.training.smooth.adam import ROUND_WORK, Descent, TrainingSet, at_rest
from polysep.training.smooth.adam_kernels import Moments, Penalties
from polysep.training.smooth.architectures import flat_architectures
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.hyperparameters import Hyperparameters, Step
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.planes import copied
from polysep.training.smooth.preconditioners import Preconditioner, outlier_weights
from polysep.training.smooth.trials import Candidate, Sample, Trainable, Trial
from polysep.training.sources import Shards

# Shards within both limits are gathered into one, whose settled rows can then be passed over.
GATHERED_ROWS, GATHERED_CELLS = 2**19, 2 * SAMPLE_CELLS
MOST_PASSES = 2  # in one descent; a longer one stays longer with each shard, as encoding is dear
JOURNEY_WORK = 8 * ROUND_WORK  # multiplications between two looks at the clock
ENCODING = 200  # a row takes about as long to encode as to meet this many planes

State = tuple[Planes, Moments]


class StreamedSample(Sample):
    """One fold, which holds out the rows that no shard has."""

    def __init__(self, shards: Shards, like: Sample, width: int, rng: np.random.Generator) -> None:
        held = shards.held.merged()
        super().__init__(Folds(held, held.weights[None], like.folds.loss), like.n_classes, rng)
        self.constants = like.constants
        # Most rows of so large a table repeat what others say, so effort rises more slowly.
        self.unit = like.unit * (shards.n_rows / len(like.rows)) ** 0.25
        self.worth = max(1.0, shards.n_rows / tuning.PATIENT_ROWS) ** 0.25
        self._set: Trainable = Stream(shards)
        if shards.n_rows <= min(GATHERED_ROWS, GATHERED_CELLS / width):
            visits = [(_appended, shard) for shard in range(shards.n_blocks)]
            self._set = _training_set(Rows.joined(shards.fold([], visits)))

    def subsample(self, fold: int) -> Indices:
        return super().subsample(ALL_ROWS)

    def training_set(self, settings: Hyperparameters, fold: int, context: FitContext) -> Trainable:
        return self._set


def streamed_trial(
    data: Data, leader: Candidate, cap: float, rng: np.random.Generator
) -> tuple[Trial, list[Step]] | None:
    """The leader's hyperparameters on the whole table, with their first steps.

    None if no row can be held out. The planes start afresh, which costs little: the leader's own
    may have seen the groups that are held out.
    """
    settings, sample = leader.trial.settings, leader.trial.sample
    basis, preconditioner = settings.bases[ALL_ROWS], settings.preconditioners[ALL_ROWS]
    if (shards := data.shuffled(partial(_designed, basis, preconditioner), rng)) is None:
        return None
    architecture, options = settings.architecture, flat_architectures(2, cap)
    if sample.n_classes == 2 and architecture == options[0] and leader.n_planes > 1:
        # A sample cannot tell them apart, but given many rows one surface stalls far sooner.
        architecture = options[-1]
    settings = replace(
        settings,
        architecture=architecture,
        group_lasso=tuning.GROUP_LASSO * architecture.curved,
        bases=(basis, basis),
        preconditioners=(preconditioner, preconditioner),
        # Noise stands in for the rows that are lacking, so it falls as they multiply.
        noise=settings.noise * min(1, float(sample.rows.copies.sum() / shards.n_rows)) ** 0.5,
    )
    trial = Trial(settings, StreamedSample(shards, sample, basis.n_inputs, rng), sample.seed)
    sizes = dict.fromkeys(size.within(cap) for size in architecture.sizes)
    return trial, [
        Step(size, tuning.STREAM_EFFORT * 2**number) for number, size in enumerate(sizes)
    ]


@dataclass(frozen=True)
class Stream:
    """Takes the shards in a new order each time round."""

    shards: Shards

    def descend(
        self,
        planes: Planes,
        descent: Descent,
        rng: np.random.Generator,
        context: FitContext,
        alone: bool,
    ) -> Planes:
        shards, tiles = self.shards, descent.tiles()
        schedule, penalties = descent.schedule(tiles), descent.penalties(planes, shards.n_rows)
        n_visits = min(ceil(descent.draws / shards.block_rows), MOST_PASSES * shards.n_blocks)
        encoding = n_visits * shards.block_rows * ENCODING * descent.row_work / len(planes.offsets)
        n_journeys = ceil((descent.draws * descent.row_work + encoding) / JOURNEY_WORK)
        order = (shard for _ in count() for shard in rng.permutation(shards.n_blocks).tolist())
        visits = [
            (partial(_visit, descent, penalties, run, tiles, int(rng.integers(2**62))), next(order))
            for run in np.array_split(schedule, min(len(schedule), max(n_visits, n_journeys)))
        ]
        state = at_rest(planes)
        for journey in np.array_split(range(len(visits)), n_journeys):
            context.check()
            state = shards.fold(state, [visits[index] for index in journey])
        return copied(state[0])


def _designed(basis: Basis, preconditioner: Preconditioner, rows: Rows) -> Rows:
    """Raw rows as the kernels take them."""
    X = basis.design(rows.X)
    weights = rows.weights * outlier_weights(X[:, : basis.width]) if len(X) else rows.weights
    return replace(rows, X=preconditioner.apply(X), weights=weights, groups=None)


def _training_set(rows: Rows) -> TrainingSet:
    return TrainingSet(rows.X, rows.labels, rows.weights * (len(rows) / rows.weights.sum()))


def _appended(blocks: list[Rows], block: Rows) -> list[Rows]:
    return [*blocks, block]


def _visit(
    descent: Descent,
    penalties: Penalties,
    schedule: Floats,
    tiles: int,
    seed: int,
    state: State,
    rows: Rows,
) -> State:
    """Some steps on one shard. The state that came is left as it was, in case they are redone."""
    if not len(rows):
        return state
    # Arrays that crossed a network may be read-only, for which the kernel would compile again.
    descent, penalties, schedule, state = deepcopy((descent, penalties, schedule, state))
    rows = replace(rows, X=np.require(rows.X, None, "W"), labels=rows.labels.copy())
    sampler = _training_set(rows).sampler(descent, np.random.default_rng(seed))
    descent.run(state, sampler, penalties, schedule, tiles)
    return state
