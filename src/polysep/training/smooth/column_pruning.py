"""Find whether a few columns do as well as all of them, so that the others can get no weight."""

from dataclasses import replace

import numpy as np

from polysep.model.arrays import Floats, Mask
from polysep.training.context import FitContext
from polysep.training.smooth import tuning
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.hyperparameters import Hyperparameters
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.preconditioners import relevance
from polysep.training.smooth.simd import padded
from polysep.training.smooth.trials import Candidate
from polysep.training.validation import Option, advantage


def needed_inputs(best: Candidate, context: FitContext) -> Mask:
    """The fewest of the first fold's inputs that serve, when each fold keeps its own weightiest."""
    settings, sample, folds = best.trial.settings, best.trial.sample, best.trial.sample.folds
    n_inputs = settings.bases[0].n_inputs
    if len(np.unique(folds.labels)) < sample.n_classes:
        return np.ones(n_inputs, bool)  # nothing would speak for that class's columns

    def importances(fold: int) -> Floats:
        basis, planes = (
            settings.bases[fold],
            settings.preconditioners[fold].unfolded(best.planes[fold]),
        )
        X = sample.design(basis)[sample.subsample(fold), : basis.width]
        dense = relevance(planes, X) * X.std(axis=0) if basis.width else []
        return np.append(dense, _deviations(basis, planes))

    def held_scores(fold: int) -> Floats:
        fewer, planes = only(settings, fold, best.planes[fold], _top(ranks[fold], count))
        return sample.held_scores(fewer, fold, planes)

    ranks = context.map(importances, folds.numbers)
    needed, leader, count = n_inputs, Option(best.score, np.log2(n_inputs)), n_inputs // 2
    while count:
        context.check()
        option = Option(folds.evaluate(context.map(held_scores, folds.numbers)), np.log2(count))
        if (gain := advantage(option, leader)) < tuning.RUINED:
            break
        if gain > 0:
            needed, leader = count, option
        count = int(tuning.KEPT_COLUMNS * count)
    alike = [
        own for own, basis in zip(ranks, settings.bases, strict=False) if _alike(basis, settings)
    ]
    return _top(np.sum(alike, axis=0), needed)


def only(
    settings: Hyperparameters, fold: int, planes: Planes, inputs: Mask
) -> tuple[Hyperparameters, Planes]:
    """A fold's hyperparameters and planes, made blind to the other inputs."""
    basis, bases, maps = settings.bases[fold], [*settings.bases], [*settings.preconditioners]
    maps[fold], kept = maps[fold].only(inputs[: basis.width]), inputs[basis.width :]
    if not kept.all():
        kept = kept.repeat(np.diff(basis.entries.starts))
        bases[fold] = replace(
            basis, entries=basis.entries._replace(spans=basis.entries.spans * kept)
        )
        planes = planes._replace(table=padded(planes.table * kept[:, None]))
    return replace(settings, bases=tuple(bases), preconditioners=tuple(maps)), planes


def _alike(basis: Basis, settings: Hyperparameters) -> bool:
    return np.array_equal(basis.lookups.columns, settings.bases[0].lookups.columns)


def _deviations(basis: Basis, planes: Planes) -> list[float]:
    """The standard deviation of each looked-up column's points, over the rows and the faces."""
    points, found = basis.lookups.points(basis.steps(planes)), []
    for run in basis.lookups.runs():
        masses, own = basis.masses[run.start : run.stop + 1], points[run.start : run.stop + 1]
        found.append(float(np.sqrt((masses @ (own - masses @ own) ** 2).mean())))
    return found


def _top(importances: Floats, count: int) -> Mask:
    return np.argsort(np.argsort(-importances)) < count
