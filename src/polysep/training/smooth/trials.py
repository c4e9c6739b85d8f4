"""Train planes under some hyperparameters on every fold, and score each size on held-out rows."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Protocol

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.training.context import FitContext
from polysep.training.folds import ALL_ROWS, Folds
from polysep.training.smooth import tuning
from polysep.training.smooth.adam import Descent, TrainingSet
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.hyperparameters import Hyperparameters, Step
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.neighbours import neighbours
from polysep.training.smooth.planes import blank, grown
from polysep.training.smooth.preconditioners import outlier_weights
from polysep.training.smooth.sampler import Neighbours
from polysep.training.validation import ValidationScore, best_of


class Trainable(Protocol):
    def descend(
        self,
        planes: Planes,
        descent: Descent,
        rng: np.random.Generator,
        context: FitContext,
        alone: bool,
    ) -> Planes: ...


class Sample:
    """The rows that trials learn from and are scored on. These are raw rows in memory.

    A subclass keeps the scoring, and trains on other rows: made-up ones, or a stream.
    """

    def __init__(self, folds: Folds, n_classes: int, rng: np.random.Generator) -> None:
        self.folds, self.rows, self.n_classes = folds, folds.rows, n_classes
        self.unit = tuning.EFFORT_UNIT * len(self.rows) ** 0.5  # rows drawn, per unit of effort
        self.worth = 1.0  # the factor on the worth of a gain, and on the work that is allowed
        self.constants = folds.loss.constant(self.rows.labels, folds.counts(ALL_ROWS), n_classes)
        self.seed = int(rng.integers(2**62))
        self._designs: dict[object, Floats] = {}
        self._neighbours: dict[int, Neighbours] = {}

    def design(self, basis: Basis) -> Floats:
        if basis.key not in self._designs:
            self._designs[basis.key] = basis.design(self.rows.X)
        return self._designs[basis.key]

    def subsample(self, fold: int) -> Indices:
        """Some of the rows that a fold trains on."""
        rows = np.flatnonzero(self.folds.trained[fold])
        return np.random.default_rng(self.seed).permutation(rows)[: tuning.SUBSAMPLE]

    def training_set(self, settings: Hyperparameters, fold: int, context: FitContext) -> Trainable:
        basis, labels = settings.bases[fold], self.rows.labels
        X, weights = self.design(basis), self.folds.counts(fold)
        if not basis.width:
            return TrainingSet(X, labels, weights)
        mapped, rng = settings.preconditioners[fold].apply(X), np.random.default_rng(self.seed)
        if fold not in self._neighbours:
            # Finding a fold's under each preconditioner in turn would cost more than it tells.
            space = (mapped if fold == ALL_ROWS else X)[:, : basis.width]
            self._neighbours[fold] = neighbours(space, labels, weights, rng)
        weights = weights * outlier_weights(X[:, : basis.width])
        return TrainingSet(mapped, labels, weights, neighbours=self._neighbours[fold])

    def held_scores(self, settings: Hyperparameters, fold: int, planes: Planes) -> Floats:
        X = self.design(settings.bases[fold])
        return settings.scores(fold, planes, X, self.folds.held[fold])


@dataclass(eq=False)
class Trial:
    """Some hyperparameters' candidates so far, from the smallest up."""

    settings: Hyperparameters
    sample: Sample
    seed: int
    path: list["Candidate"] = field(default_factory=list)

    @property
    def best(self) -> "Candidate":
        return best_of(self.path)

    def work(self, step: Step) -> float:
        """About the multiplications that a step takes on one fold."""
        row_work = self.settings.row_work(step.shape, self.sample.n_classes)
        return step.effort * self.sample.unit * row_work

    def total_work(self, step: Step) -> float:
        return self.work(step) * len(self.sample.folds.numbers)

    def train(
        self,
        planes: Planes | None,
        steps: list[Step],
        fold: int,
        context: FitContext,
        alone: bool = False,
    ) -> list[Planes]:
        """The planes after each step in turn: the max-min paper's incremental growth."""
        settings, sample, basis = self.settings, self.sample, self.settings.bases[fold]
        rng = np.random.default_rng([self.seed, len(self.path), fold + 1])
        training_set, found = sample.training_set(settings, fold, context), []
        planes = planes or blank(settings.architecture.rule, basis, sample.constants)
        for step in steps:
            planes, draws = grown(planes, step.shape, basis, rng), step.effort * sample.unit
            descent = settings.descent(fold, step, sample.folds.loss, draws, len(planes.offsets))
            planes = training_set.descend(planes, descent, rng, context, alone)
            found.append(planes)
        return found


@dataclass(frozen=True, eq=False)
class Candidate:
    """A trial after one of its steps: the planes of each fold, and how they did."""

    trial: Trial
    step: Step
    planes: list[Planes]  # of the preconditioned rows
    held_scores: list[Floats]
    score: ValidationScore

    @property
    def n_planes(self) -> int:
        return len(self.planes[0].offsets)

    @cached_property
    def complexity(self) -> float:
        """Each step of growth counts too, as it was picked among several."""
        return float(np.log2(self.n_planes)) + self.step.depth + self.trial.settings.complexity

    def __str__(self) -> str:
        return f"{self.n_planes:,} planes ({self.trial.settings}): {self.score}"


def extended(
    jobs: list[tuple[Trial, list[Step]]], context: FitContext, start: Candidate | None = None
) -> list[list[Candidate]]:
    """For each trial, the candidates that its steps would add: from `start`, or from nothing."""
    folds = jobs[0][0].sample.folds.numbers if jobs else range(0)
    tasks = list(product(jobs, folds))

    def run(task: tuple[tuple[Trial, list[Step]], int]) -> list[tuple[Planes, Floats]]:
        (trial, steps), fold = task
        planes = start.planes[fold] if start else None
        found = trial.train(planes, steps, fold, context, alone=len(tasks) == 1)
        return [(p, trial.sample.held_scores(trial.settings, fold, p)) for p in found]

    def scored(job: int) -> list[Candidate]:
        (trial, steps), found = jobs[job], []
        for step, *results in zip(steps, *runs[job * len(folds) :][: len(folds)], strict=True):
            planes, held = map(list, zip(*results, strict=True))
            found.append(Candidate(trial, step, planes, held, trial.sample.folds.evaluate(held)))
        return found

    runs = context.map(run, tasks)
    return context.map(scored, range(len(jobs)))


def started(jobs: list[tuple[Trial, list[Step]]], context: FitContext) -> list[Trial]:
    """New trials, each taken through its first steps."""
    for (trial, _), path in zip(jobs, extended(jobs, context), strict=True):
        trial.path = path
        context.note(f"tried {trial.best}")
    return [trial for trial, _ in jobs]
