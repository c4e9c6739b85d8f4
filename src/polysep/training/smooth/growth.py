"""Train a trial larger or longer, for as long as the held-out rows reward it."""

import numpy as np

from polysep.training.context import FitContext
from polysep.training.smooth import tuning
from polysep.training.smooth.architectures import Shape
from polysep.training.smooth.hyperparameters import Step
from polysep.training.smooth.trials import Candidate, Trial, extended
from polysep.training.validation import ValidationScore, best_of, gain


def grow(
    trial: Trial, cap: float, context: FitContext, goal: ValidationScore | None = None
) -> None:
    """Each round tries the steps that the last round's gain would pay for, and keeps the best.

    A trial with a `goal`, such as its teacher's score, also expects to close a part of the gap. So
    it may pass through a size that chance hid the worth of.
    """
    path, hope = trial.path, 1.0
    last = path[-1] if goal and trial.best.step.shape.planes == 1 else trial.best
    if last.step.shape.planes == 1 or last.score.perfect:
        return
    expected = gain(last.score, path[path.index(last) - 1].score) if last is not path[0] else np.inf
    while True:
        if goal:
            expected = max(expected, hope * min(gain(goal, trial.best.score), tuning.WIDEST_GAP))
        steps = [step for step in _next_steps(last, cap) if _price(last, step, cap) < expected]
        if not steps:
            return
        options = extended([(trial, [step]) for step in steps], context, last)
        path.append(new := best_of(option for [option] in options))
        context.note(f"grew to {new}")
        helped = trial.best is new
        expected = gain(new.score, last.score) if helped else 0
        last, hope = new, tuning.CATCHING_UP * (1 if helped else hope)


def _next_steps(last: Candidate, cap: float) -> list[Step]:
    """The steps that might better a candidate. Only cheap ones are tried side by side."""
    trial, (shape, effort, noise, depth, _) = last.trial, last.step
    shapes = [larger.within(cap) for larger in _doubled(shape, trial.sample.n_classes)]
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


def _doubled(shape: Shape, n_classes: int) -> list[Shape]:
    """The likelier first. Rival classes lend each other faces, so many classes need few."""
    polyhedra, faces = shape
    shapes = [Shape(2 * polyhedra, faces), Shape(polyhedra, 2 * faces)]
    if polyhedra == 1 or polyhedra > tuning.POLYHEDRA_PER_FACE * faces * (n_classes - 1):
        shapes.reverse()
    return shapes if n_classes == 2 else shapes[:1]


def _at_the_cap(longer: Step, trial: Trial) -> list[Step]:
    """Training longer is all that is left, perhaps with much more noise."""
    least, most = tuning.CAPPED_EFFORTS
    if longer.effort > most:
        return []
    longer = longer._replace(effort=max(least, longer.effort))
    noisier = longer._replace(noise_factor=tuning.NOISE_AT_THE_CAP * longer.noise_factor)
    return [longer, noisier] if trial.settings.noise else [longer]


def _price(last: Candidate, step: Step, cap: float) -> float:
    """The share of the loss that a step must be expected to gain."""
    if 2 * last.step.shape.planes > cap:
        return 0.0
    work = max(tuning.CHEAP, last.trial.total_work(step))
    return tuning.WORTHWHILE * float(np.sqrt(work / tuning.COSTLY)) / last.trial.sample.worth
