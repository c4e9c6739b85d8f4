"""Train a trial larger or longer, for as long as the held-out rows reward it."""

import numpy as np

from polysep.training.context import FitContext
from polysep.training.smooth import tuning
from polysep.training.smooth.architectures import Shape
from polysep.training.smooth.hyperparameters import Step
from polysep.training.smooth.trials import Trial, extended
from polysep.training.validation import ValidationScore, best_of, gain


def grow(
    trial: Trial, cap: float, context: FitContext, goal: ValidationScore | None = None
) -> None:
    """Each round tries the steps that the last round's gain would pay for, and keeps the best.

    The first round may also expect to come closer to a `goal`, such as a teacher's score.
    """
    best, place = trial.best, trial.path.index(trial.best)
    if best.step.shape.planes == 1 or best.score.perfect:
        return
    expected = gain(best.score, trial.path[place - 1].score) if place else np.inf
    expected = max(expected, gain(goal, best.score) if goal else 0)
    while steps := [s for s in _next_steps(trial, cap) if _price(trial, s, cap) < expected]:
        last = trial.best
        options = extended([(trial, [step]) for step in steps], context)
        trial.path.append(new := best_of(option for [option] in options))
        context.note(f"grew to {new}")
        if trial.best is last:
            return
        expected = gain(new.score, last.score)


def _next_steps(trial: Trial, cap: float) -> list[Step]:
    """The steps that might better a trial's best. Only cheap ones are tried side by side."""
    shape, effort, noise, depth, _ = trial.best.step
    shapes = [larger.within(cap) for larger in _doubled(shape, trial)]
    shapes = [larger for larger in shapes if larger.planes > shape.planes]
    longer = Step(shape, tuning.LONGER * effort, tuning.NOISE_IF_LONGER * noise, depth + 1)
    if not shapes:
        return _at_the_cap(longer, trial)
    more = float(np.clip(2 * effort, *tuning.GROWTH_EFFORTS))
    first, *others = (Step(s, more, tuning.NOISE_IF_LARGER * noise, depth + 1) for s in shapes)
    if depth < tuning.LONGER_STEPS:
        others.append(longer._replace(effort=max(longer.effort, tuning.LEAST_LONGER)))
    cheap = (step for step in others if trial.work(step) < tuning.TRIAL_WORK * trial.sample.worth)
    return list(dict.fromkeys([first, *cheap]))


def _doubled(shape: Shape, trial: Trial) -> list[Shape]:
    """The likelier first. With more than two classes, rivals lend each other faces."""
    polyhedra, faces = shape
    shapes = [Shape(2 * polyhedra, faces), Shape(polyhedra, 2 * faces)]
    if trial.sample.n_classes > 2:
        return shapes[:1]
    return shapes[::-1] if polyhedra == 1 or polyhedra > 2 * faces > 2 else shapes


def _at_the_cap(longer: Step, trial: Trial) -> list[Step]:
    """Training longer is all that is left, perhaps with much more noise."""
    least, most = tuning.CAPPED_EFFORTS
    if longer.effort > most:
        return []
    longer = longer._replace(effort=max(least, longer.effort))
    noisier = longer._replace(noise_factor=tuning.NOISE_AT_THE_CAP * longer.noise_factor)
    return [longer, noisier] if trial.settings.noise else [longer]


def _price(trial: Trial, step: Step, cap: float) -> float:
    """The share of the loss that a step must be expected to gain."""
    if 2 * trial.best.step.shape.planes > cap:
        return 0.0
    work = max(tuning.CHEAP, trial.total_work(step))
    return tuning.WORTHWHILE * float(np.sqrt(work / tuning.COSTLY)) / trial.sample.worth
