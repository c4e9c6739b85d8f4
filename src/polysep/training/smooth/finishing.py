"""From the chosen candidate to a model: drop columns, train on every row, calibrate, prune."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from polysep.model import Model, Stage
from polysep.model.arrays import Floats, Mask
from polysep.training.calibration import intercept_corrections
from polysep.training.context import FitContext, OutOfTime
from polysep.training.data import Data
from polysep.training.folds import ALL_ROWS
from polysep.training.losses import LogLoss
from polysep.training.rows import Rows
from polysep.training.smooth import tuning
from polysep.training.smooth.column_pruning import needed_inputs, only
from polysep.training.smooth.face_pruning import fewer_faces
from polysep.training.smooth.hyperparameters import Hyperparameters, Step
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.planes import raised
from polysep.training.smooth.probes import Probes
from polysep.training.smooth.trials import Candidate
from polysep.training.smooth.weight_pruning import fewer_knots, fewer_weights, rounded
from polysep.training.validation import evaluate


def finished(best: Candidate, data: Data, context: FitContext, rng: np.random.Generator) -> Model:
    """Each assignment betters the model, and time may run out between any two."""
    model, loss = first_fold(best, data), best.trial.sample.folds.loss
    with suppress(OutOfTime):
        # Shards are encoded once and for all, so only `fewer_weights` drops their columns.
        inputs = needed_inputs(best, context) if data.complete else None
        context.note(f"training {model.n_planes:,} planes on every row")
        settings, planes = _retrained(best, inputs, tuning.FINAL_LENGTH, context)
        planes = raised(planes, _corrections(best))
        model = as_model(settings, ALL_ROWS, planes, data, best.score.temperature)
        model = _no_surer_than_its_rows(model, data.raw, loss)
        probes = Probes.around(data.raw, model, loss, rng)
        for prune in (fewer_faces, fewer_knots, fewer_weights):
            model = prune(model, probes, best.score.least_price, context)
        model = rounded(model)
    return model


def on_all_rows(best: Candidate, context: FitContext) -> Planes:
    """A candidate's planes, briefly trained on every row."""
    return _retrained(best, None, tuning.MEMBER_LENGTH, context)[1]


def first_fold(best: Candidate, data: Data) -> Model:
    """A candidate's planes as they stand, which are the answer if time runs out."""
    return as_model(best.trial.settings, 0, best.planes[0], data, best.score.temperature)


def as_model(
    settings: Hyperparameters, fold: int, planes: Planes, data: Data, temperature: float
) -> Model:
    encoding, surfaces = settings.bases[fold].encoding, settings.surfaces(fold, planes)
    return Model(encoding, surfaces, settings.architecture.rule, data.classes, temperature)


def stage(model: Model, rows: Rows, validation_error: float | None, chosen: bool = False) -> Stage:
    """A model's record, with its error on some raw training rows."""
    error = rows.error(model.raw_scores(rows.X).argmax(axis=1))
    return Stage(model.n_planes, error, validation_error, chosen)


def _retrained(
    best: Candidate, inputs: Mask | None, length: float, context: FitContext
) -> tuple[Hyperparameters, Planes]:
    """The chosen step again, on every row, from where it left the first fold."""
    settings, (shape, effort, noise, depth, _) = best.trial.settings, best.step
    first, last = settings.preconditioners[0], settings.preconditioners[ALL_ROWS]
    planes = last.folded(first.unfolded(best.planes[0]))
    if inputs is not None and not inputs.all():
        settings, planes = only(settings, ALL_ROWS, planes, inputs)
    affordable = tuning.FINAL_WORK * best.trial.sample.worth / best.trial.work(best.step)
    effort *= min(length, max(1, affordable))
    step = Step(shape, effort, tuning.FINAL_NOISE * noise, depth, tuning.FINAL_RATE)
    trial = replace(best.trial, settings=settings)
    return settings, trial.train(planes, [step], ALL_ROWS, context, alone=True)[0]


def _no_surer_than_its_rows(model: Model, rows: Rows, loss: LogLoss) -> Model:
    """The folds gave the temperature, but the longer last descent may have steepened the scores."""
    own = evaluate(model.raw_scores(rows.X), rows.labels, rows.weights, rows.trials, loss)
    return replace(model, temperature=max(model.temperature, own.temperature))


def _corrections(best: Candidate) -> Floats:
    """What to add to each class's score. Noise pushes a curved boundary outwards."""
    folds, temperature = best.trial.sample.folds, best.score.temperature
    if not best.trial.settings.noise:
        return np.zeros(best.trial.sample.n_classes)
    logits = np.concatenate(best.held_scores) / temperature
    ridge = tuning.INTERCEPT_PRECISION / folds.trials.sum()
    return temperature * intercept_corrections(logits, folds.labels, folds.weights, ridge, (1, 1))
