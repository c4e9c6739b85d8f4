"""Train a trial larger or longer, for as long as the held-out rows reward it."""

import numpy as np

from polysep.training.context import FitContext
from polysep.training.smooth import tuning
from polysep.training.smooth.architectures import Shape
from polysep.training.smooth.hyperparameters import Step
from polysep.training.smooth.trials import Trial, extended
from polysep.training.validation import SLACK, best_of


def grow(trial: Trial, cap: float, context: FitContext) -> None:
    """Each round tries the steps that the last round's gain would pay for, and keeps the best."""
    expected = _first_expectation(trial)
    while steps := [s for s in _next_steps(trial, cap) if _price(trial, s, cap) < expected]:
        last = trial.best
        options = extended([(trial, [step]) for step in steps], context)
        trial.path.append(new := best_of(option for [option] in options))
        context.note(f"grew to {new}")
        if trial.best is last:
            return
        expected = 1 - (new.score.loss + SLACK) / (last.score.loss + SLACK)


def _first_expectation(trial: Trial) -> float:
    """A larger size is always worth one try, unless one face did best or nothing is left to gain."""
    best = trial.best
    return np.inf if best.step.shape.planes > 1 and best.score.loss > tuning.PERFECT else 0.0


def _next_steps(trial: Trial, cap: float) -> list[Step]:
    """The steps that might better a trial's best."""
    shape, effort, noise, depth, _ = trial.best.step
    larger, longer, at_cap = tuning.NOISIER
    shapes = [Shape(2 * shape.polyhedra, shape.faces)]
    if trial.sample.n_classes == 2:  # one surface is cheap enough to try both ways
        shapes.append(Shape(shape.polyhedra, 2 * shape.faces))
    shapes = [s for s in dict.fromkeys(s.within(cap) for s in shapes) if s.planes > shape.planes]
    more = float(np.clip(2 * effort, *tuning.GROWTH_EFFORTS))
    steps = [Step(s, more, noise * larger, depth + 1) for s in shapes]
    if not steps:  # at the cap, training longer is all that is left
        more = tuning.LONGER * max(effort, 10)
        factors = (longer, at_cap) if trial.settings.noise else (1.0,)
        return [Step(shape, more, noise * factor, depth + 1) for factor in factors if effort < 50]
    same = Step(shape, tuning.LONGER * max(effort, 4), noise * longer, depth + 1)
    return [*steps, same] if trial.work(same) < tuning.TRIAL_WORK and depth < 2 else steps


def _price(trial: Trial, step: Step, cap: float) -> float:
    """The share of the loss that a step must be expected to gain."""
    if 2 * trial.best.step.shape.planes > cap:
        return 0.0
    work = max(tuning.CHEAP, trial.work(step)) / trial.sample.worth
    return tuning.WORTHWHILE * float(np.sqrt(work / tuning.COSTLY))
