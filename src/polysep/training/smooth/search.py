"""The default trainer from end to end: explore, deepen, train on every row, prune."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from polysep.model import Model, Stage
from polysep.training.context import FitContext, OutOfTime
from polysep.training.data import Data
from polysep.training.pruning import shrunk
from polysep.training.smooth.explore import HIGH, Explorer
from polysep.training.smooth.forms import forms
from polysep.training.smooth.ground import Ground
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.narrowing import needed_columns
from polysep.training.smooth.planes import Shape, Step, as_surfaces, raised, scores
from polysep.training.smooth.streaming import improved
from polysep.training.smooth.thresholds import boxes_if_better
from polysep.training.smooth.trials import SLACK, Candidate, Recipe, Trial, climb

EXPLORING, DEEPENING = 0.4, 0.4  # the shares of a time limit's remainder that each may take
# The last descent is the chosen step again, up to this many times as long as this work allows.
FINAL_LENGTH, FINAL_WORK = 3.5, 4e9
FINAL_NOISE = 0.7  # of the chosen step's, for there are more rows now and nearer neighbours
FINAL_PACE = 0.5  # the planes start near their places
PRUNING_BUDGET = 0.003  # as a share of the Brier score


def train(data: Data, crew: FitContext, rng: np.random.Generator, max_planes: int | None) -> Model:
    ground, cap = Ground(data.sample, len(data.classes), rng), max_planes or np.inf
    if not ground.folds:
        return _unvalidated(data, ground, crew, rng)
    explorer = Explorer(ground, cap, crew, rng)
    with suppress(OutOfTime), crew.using(EXPLORING):
        explorer.explore()
    trial = explorer.leader
    if not data.complete and (model := _streamed(data, trial, ground, cap, crew, rng)):
        return model
    with suppress(OutOfTime), crew.using(DEEPENING):
        explorer.deepen(trial)
    trial = explorer.simplest(trial)
    recipe, best, model = trial.recipe, trial.best, _first_fold(data, trial, ground)
    # Each assignment from here on betters the model, and time may run out between any two.
    with suppress(OutOfTime):
        if boxes := boxes_if_better(best, model, ground, cap, crew, rng):
            return boxes
        start = recipe.metrics[-1].folded(recipe.metrics[0].unfolded(best.folds[0]))
        narrow = recipe.metrics[-1].only(needed_columns(trial, ground, crew))
        recipe = replace(recipe, metrics=(*recipe.metrics[:-1], narrow))
        crew.note(f"training {model.n_planes:,} planes on every row ({recipe})")
        planes = _retrained(start, best, recipe, ground, crew, rng)
        model = _model(data, ground, recipe, planes, -1, model.temperature, model.path)
        budget = PRUNING_BUDGET * (best.verdict.brier + SLACK)
        model = shrunk(model, ground.encoded, budget, crew, rng)
    path = (replace(s, n_planes=model.n_planes) if s.chosen else s for s in model.path)
    return replace(model, path=tuple(path))


def _streamed(
    data: Data, trial: Trial, ground: Ground, cap: float, crew: FitContext, rng: np.random.Generator
) -> Model | None:
    """The recipe grown anew on a large table, unless the sample's own model does as well."""
    model, recipe = _first_fold(data, trial, ground), trial.recipe
    if ground.n_classes == 2 and recipe.form == (options := forms(2, cap))[0]:
        # A sample cannot tell them apart, but given many rows one surface stalls far sooner.
        recipe = replace(recipe, form=options[-1])
    with suppress(OutOfTime):
        model = boxes_if_better(trial.best, model, ground, cap, crew, rng) or model
        return improved(model, data, recipe, ground, cap, crew, rng)
    return model


def _first_fold(data: Data, trial: Trial, ground: Ground) -> Model:
    """A trial's best planes as they stand, which is the answer if time runs out."""
    best, path = trial.best, tuple(_stage(candidate, trial, ground) for candidate in trial.path)
    return _model(data, ground, trial.recipe, best.folds[0], 0, best.verdict.temperature, path)


def _retrained(
    start: Planes,
    best: Candidate,
    recipe: Recipe,
    ground: Ground,
    crew: FitContext,
    rng: np.random.Generator,
) -> Planes:
    """The chosen step again, on every row, from where it left the first fold."""
    step = best.step
    factor = float(np.clip(FINAL_WORK / ground.work(step), 1, FINAL_LENGTH))
    step = Step(step.shape, factor * step.effort, FINAL_NOISE * step.boost, step.depth, FINAL_PACE)
    [planes] = climb(start, [step], recipe, recipe.lesson(ground, -1, rng), ground, rng, crew, True)
    # Noise pushes a curved boundary outwards, which the held-out rows show.
    return raised(planes, ground.lifts(best.scores, best.verdict.temperature))


def _unvalidated(data: Data, ground: Ground, crew: FitContext, rng: np.random.Generator) -> Model:
    """Well-regularised hyperplanes, for a table in which no row can be held out."""
    if ground.rows.groups is not None and len(ground.rows) > ground.n_classes:
        raise ValueError(
            "No group can be held out for validation without taking all of some class with it: "
            "give finer groups, or none."
        )
    [form] = forms(ground.n_classes, cap=1)
    recipe, steps = Recipe.plain(form, ground, HIGH), [Step(Shape(1, 1), 4)]
    with crew.using(np.inf):
        [planes] = climb(None, steps, recipe, recipe.lesson(ground, -1, rng), ground, rng, crew)
    error = ground.rows.error(scores(planes, ground.X, ground.width).argmax(axis=1))
    path = (Stage(len(planes.offsets), error, None, chosen=True),)
    return _model(data, ground, recipe, planes, -1, 1.0, path)


def _model(
    data: Data,
    ground: Ground,
    recipe: Recipe,
    planes: Planes,
    fold: int,
    temperature: float,
    path: tuple[Stage, ...],
) -> Model:
    surfaces = as_surfaces(recipe.metrics[fold].unfolded(planes), ground.centre)
    return Model(data.encoding, surfaces, recipe.form.rule, data.classes, temperature, path)


def _stage(candidate: Candidate, trial: Trial, ground: Ground) -> Stage:
    planes, seen = trial.recipe.metrics[0].unfolded(candidate.folds[0]), ground.glimpses[0]
    error = ground.rows[seen].error(scores(planes, ground.X, ground.width, seen).argmax(axis=1))
    return Stage(len(planes.offsets), error, candidate.verdict.error, candidate is trial.best)
