"""Run the descent kernel: its schedule, in short rounds that can be interrupted or shared."""

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.context import FitContext
from polysep.training.smooth import kernels
from polysep.training.smooth.feed import Feed, Lesson
from polysep.training.smooth.kernels import MEMORY, Moments, Planes
from polysep.training.smooth.planes import dilution, padded
from polysep.training.smooth.simd import LANES, aligned

RATE = 0.07  # accuracy is flat from half of this to twice
# Little noise allows a sharp boundary, whose weights have far to go: the rate rises by up to this
# share, and by half of it at this noise.
BOLDER, QUIET = 1.6, 0.03
SHARPNESS = 0.5, 2.0  # of the soft maxima, first and last: wide shares explore, narrow are true
FEWEST_STEPS = 150
ROUND_WORK = 5 * 10**8  # multiplications between two looks at the clock: some 50 ms
SHARED_WORK = 2 * 10**8  # multiplications in a descent, below which threads would only wait
SHARED_STEPS = 64  # steps that two replicas take apart before their weights are averaged


def descend(
    planes: Planes,
    lesson: Lesson,
    draws: float,
    rng: np.random.Generator,
    crew: FitContext,
    shared: bool = False,
) -> Planes:
    """The planes after `draws` rows of minibatch Adam.

    If `shared`, two replicas split each minibatch, so that a lone descent can use two threads. They
    do so on one thread too, or the model would depend on the machine.
    """
    n_replicas = 2 if shared and draws * planes.weights.size > SHARED_WORK else 1
    tiles = int(np.clip(np.sqrt(draws) / 30, 2, 16)) // n_replicas  # batches of 32 to 256 rows
    n_steps = max(FEWEST_STEPS, int(draws / (tiles * n_replicas * LANES)))
    boldness = 1 + BOLDER / (1 + lesson.noise / QUIET)
    plan = schedule(n_steps, lesson.width, lesson.pace * boldness / max(1, lesson.noise))
    size = max(1, ROUND_WORK // (tiles * LANES * (planes.weights.size + 1000)))
    size = size if n_replicas == 1 else min(size, SHARED_STEPS)
    replicas = [(_copy(planes), at_rest(planes), lesson.feed(rng)) for _ in range(n_replicas)]

    def run(replica: tuple[Planes, Moments, Feed]) -> None:
        kernels.descend(*replica, plan[start : start + size], tiles, lesson.sparsity)

    for start in range(0, len(plan), size):  # noqa: B007 (`run` reads it)
        crew.check()
        crew.map(run, replicas)
        if n_replicas == 2:
            for first, second in zip(replicas[0][0][:2], replicas[1][0][:2], strict=True):
                first[...] = second[...] = (first + second) / 2
    return replicas[0][0]


def schedule(n_steps: int, width: int, pace: float) -> Floats:
    """Each step's rate, which falls along a cosine, and its sharpness."""
    steps = np.arange(n_steps)
    peak = RATE * pace * dilution(width)
    unbiased = np.sqrt(1 - MEMORY ** (steps + 1.0))  # Adam's squares start from zero
    rates = peak * unbiased * (1 + np.cos(np.pi * steps / n_steps)) / 2
    first, last = SHARPNESS
    return np.column_stack([rates, first * (last / first) ** (steps / n_steps)])


def _copy(planes: Planes) -> Planes:
    return planes._replace(weights=padded(planes.weights), offsets=planes.offsets.copy())


def at_rest(planes: Planes) -> Moments:
    return Moments(*(aligned(2, *part.shape) for part in planes[:2]))
