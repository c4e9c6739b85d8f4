"""Made-up rows with a teacher's soft labels. A student learns from them beside the real rows."""

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.context import FitContext
from polysep.training.folds import ALL_ROWS
from polysep.training.smooth import tuning
from polysep.training.smooth.adam import TrainingSet
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.hyperparameters import Hyperparameters
from polysep.training.smooth.neighbours import neighbours
from polysep.training.smooth.sampler import NEIGHBOURS
from polysep.training.smooth.small_classes import class_factors
from polysep.training.smooth.teacher import Teacher
from polysep.training.smooth.trials import Sample


class MadeUpSample(Sample):
    """A fold's rows come from its own training rows and teacher. Real rows still score it."""

    def __init__(self, teacher: Teacher, n_classes: int, rng: np.random.Generator) -> None:
        super().__init__(teacher.folds, n_classes, rng)
        self.teacher, self.worth = teacher, tuning.STUDENT_WORTH
        self._sets: dict[int, TrainingSet] = {}

    def training_set(
        self, settings: Hyperparameters, fold: int, context: FitContext
    ) -> TrainingSet:
        if fold not in self._sets:
            self._sets[fold] = self._made_up(settings.bases[fold], fold, context)
        return self._sets[fold]

    def _n_made_up(self, fold: int) -> int:
        last, (n_rows, n_columns) = fold == ALL_ROWS, self.rows.X.shape
        wanted = min(tuning.MADE_UP_ROWS[last] * n_rows, tuning.MOST_MADE_UP[last])
        return min(wanted, tuning.MADE_UP_CELLS // max(n_columns, self.n_classes))

    def _made_up(self, basis: Basis, fold: int, context: FitContext) -> TrainingSet:
        rng, counts = np.random.default_rng([self.seed, fold + 1]), self.folds.counts(fold)
        real, counts = self.rows[counts > 0], counts[counts > 0]
        trees = self.teacher.trees[0 if fold == ALL_ROWS else fold]
        importances = trees.gains().sum(axis=1)[np.isin(trees.bins.columns, basis.lookups.columns)]
        space = _coordinates(basis, real.X, rng) * np.sqrt(importances + 1e-9).repeat(2)
        chances = counts * class_factors(real)[real.labels]
        raw = swapped(real.X, chances, space, self._n_made_up(fold), rng)
        soft = self.teacher.predictions(fold, raw, context)
        targets = np.vstack([self.folds.loss.targets(real.labels, self.n_classes), soft])
        return TrainingSet(
            basis.design(np.vstack([real.X, raw])),
            real.labels,
            np.append(counts * (len(counts) / counts.sum()), np.ones(len(raw))),
            np.ascontiguousarray(targets, np.float32),
        )


def swapped(
    raw: Floats, weights: Floats, space: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Rows drawn by weight, each with some cells from another: mostly one near in `space`."""
    marks = (np.arange(count) + rng.random()) / count * weights.sum()
    rows = np.searchsorted(weights.cumsum()[:-1], marks)
    near = neighbours(space.astype(np.float32), np.zeros(len(raw), np.intp), weights, rng)
    donors = near[rows, rng.integers(NEIGHBOURS, size=count)]
    donors = np.where(rng.random(count) < tuning.NEAR, donors, rng.permutation(rows))
    taken = rng.random((count, raw.shape[1]), np.float32) < tuning.SWAPPED
    return np.where(taken, raw[donors], raw[rows])


def _coordinates(basis: Basis, raw: Floats, rng: np.random.Generator) -> Floats:
    """Two numbers per looked-up cell: a number's rank twice, or a random point for a level."""
    entries = basis.entries
    is_curve = entries.links.repeat(np.diff(entries.starts))[:, None]
    ranks = tuning.RANK_RANGE * (entries.means - basis.masses / 2)[:, None]
    places = np.where(is_curve, ranks, rng.normal(0, tuning.LEVEL_SPREAD, (len(ranks), 2)))
    nearest = entries.starts[:-1] + np.rint(basis.lookups.positions(raw)).astype(np.intp)
    return places[nearest].reshape(len(raw), -1)
