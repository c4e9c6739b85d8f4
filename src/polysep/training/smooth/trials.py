"""Grow planes under one recipe on every fold, and judge each size on the rows held out."""

from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.calibration import ValidationScore
from polysep.training.context import FitContext
from polysep.training.smooth.descent import descend
from polysep.training.smooth.feed import Lesson
from polysep.training.smooth.forms import Form
from polysep.training.smooth.ground import Ground
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.metrics import Metric
from polysep.training.smooth.planes import Step, blank, grown, scores
from polysep.training.smooth.vicinity import neighbours

# The move towards a neighbour rises with the noise: to this reach, and half way at this noise.
FULL_REACH, HALF_WAY = 0.45, 0.03
SLACK = 0.002  # added to Brier scores before they are compared as ratios
CHANCE_GAP = 0.25  # two sizes whose costs differ by more do so by capacity, not by chance
FADE = 3  # each deeper step divides the L1 weight by this, or it would undo the planes that it adds
SIZE_PRICE = 0.005  # each doubling of the planes must lower the Brier score by this share at least


@dataclass(frozen=True)
class Recipe:
    form: Form
    metrics: tuple[Metric, ...]  # per fold, each learnt without that fold's held-out rows
    noise: float  # the spread of the Gaussian noise on each mapped column
    sparsity: float = 0.0  # the weight of an L1 penalty

    @classmethod
    def plain(cls, form: Form, ground: Ground, noise: float) -> "Recipe":
        as_given = Metric("", np.ones(ground.width, np.float32))
        return cls(form, (as_given,) * len(ground.trained), noise)

    def lesson(self, ground: Ground, fold: int, rng: np.random.Generator) -> Lesson:
        X, weights = self.metrics[fold].apply(ground.X), ground.trained[fold] * ground.tameness
        # Finding neighbours under each metric in turn would cost more than it tells.
        labels = ground.rows.labels
        mates = ground.mates[fold] if fold in ground.folds else neighbours(X, labels, weights, rng)
        reach = FULL_REACH * self.noise / (self.noise + HALF_WAY)
        return Lesson(X, ground.width, labels, weights, self.noise, self.sparsity, reach, mates)

    def __str__(self) -> str:
        parts = self.form.name, f"noise {self.noise:g}", self.metrics[0].name
        return ", ".join(filter(None, [*parts, "sparse" * (self.sparsity > 0)]))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A recipe after one of its steps: the planes of each fold, and how they did."""

    step: Step
    folds: list[Planes]  # of the mapped rows
    scores: list[Floats]  # of the held-out rows
    verdict: ValidationScore
    luck: float  # the share of the Brier score that is not to be trusted

    @property
    def loss(self) -> float:
        return float(np.log(self.verdict.brier + SLACK))

    @property
    def cost(self) -> float:
        """The loss, with a price on size and on each step that deepening picked among several."""
        doublings = float(np.log2(len(self.folds[0].offsets)))
        return self.loss + max(SIZE_PRICE, self.luck) * doublings + self.luck * self.step.depth


@dataclass(eq=False)
class Trial:
    """A recipe's candidates so far, from the smallest up."""

    recipe: Recipe
    seed: int
    path: list[Candidate] = field(default_factory=list)
    settled: Candidate | None = None  # the best, where something other than cost decides

    @property
    def best(self) -> Candidate:
        return self.settled or min(self.path, key=lambda candidate: candidate.cost)

    @property
    def cost(self) -> float:
        """Of the two best sizes, less a credit for noise: luck flatters an overfitted model."""
        costs = sorted(candidate.cost for candidate in self.path)[:2]
        credit = self.best.luck * np.log2(max(self.recipe.noise, 0.015) / 0.12)
        return costs[0] + 0.3 * min(costs[-1] - costs[0], CHANCE_GAP) - float(credit)


def extensions(
    jobs: list[tuple[Trial, list[Step]]], ground: Ground, crew: FitContext
) -> list[list[Candidate]]:
    """For each trial, the candidates that its steps would add, starting from its best."""
    tasks = list(product(jobs, ground.folds))

    def run(task: tuple[tuple[Trial, list[Step]], int]) -> list[tuple[Planes, Floats]]:
        (trial, steps), fold = task
        rng = np.random.default_rng([trial.seed, len(trial.path), fold])
        lesson = trial.recipe.lesson(ground, fold, rng)
        start = trial.best.folds[fold] if trial.path else None
        found = climb(start, steps, trial.recipe, lesson, ground, rng, crew, len(tasks) == 1)
        return [(p, scores(p, lesson.X, ground.width, ground.held[fold])) for p in found]

    def judged(job: int) -> list[Candidate]:
        (_, steps), found, n_folds = jobs[job], [], len(ground.folds)
        for step, *folds in zip(steps, *runs[job * n_folds :][:n_folds], strict=True):
            planes, held = map(list, zip(*folds, strict=True))
            verdict = ground.judge(held)
            found.append(Candidate(step, planes, held, verdict, ground.luck(verdict)))
        return found

    runs = crew.map(run, tasks)
    return crew.map(judged, range(len(jobs)))


def climb(
    planes: Planes | None,
    steps: list[Step],
    recipe: Recipe,
    lesson: Lesson,
    ground: Ground,
    rng: np.random.Generator,
    crew: FitContext,
    shared: bool = False,
) -> list[Planes]:
    """The planes after each step in turn: the max-min paper's incremental growth."""
    planes, found = planes or blank(ground.n_classes, recipe.form.rule, ground.width), []
    for shape, effort, boost, depth, pace in steps:
        noise, sparsity = lesson.noise * boost, lesson.sparsity / FADE**depth
        adapted = replace(lesson, noise=noise, sparsity=sparsity, pace=pace)
        planes = grown(planes, shape, ground.width, rng)
        planes = descend(planes, adapted, effort * ground.unit, rng, crew, shared)
        found.append(planes)
    return found
