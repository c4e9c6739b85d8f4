"""A classifier from Algorithm 1: one class against the rest, sized as in section 5.3."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polysep.model import Model, Stage
from polysep.model.arrays import Floats
from polysep.training.context import FitContext, OutOfTime
from polysep.training.data import Data
from polysep.training.folds import held_out
from polysep.training.incremental.error import Sets
from polysep.training.incremental.growth import Limits, stages
from polysep.training.incremental.one_vs_rest import OneVsRest, scores
from polysep.training.rows import Rows
from polysep.training.validation import ValidationScore, evaluate

FOLDS = 4  # one of them is the validation part
FEWEST_HELD = 5  # fewer held-out rows than this say less about a size than the training rows do
PATIENCE = 2  # stages in a row that may fail to beat the best
# F is content with any margin, however thin. These penalties on the normals' lengths widen it.
RIDGES = (1e-3, 1e-2)
HOPELESS = 1.1  # a ridge that multiplies the log loss by this ends the search for one
SEARCH_SHARE = 0.8  # of a time limit; the rest is for the fit on all rows


class ScoredStage(NamedTuple):
    surfaces: list[Floats]
    validation_score: ValidationScore
    stage: Stage
    ridge: float = 0.0


def train(
    data: Data, context: FitContext, rng: np.random.Generator, max_planes: int | None
) -> Model:
    """Grow on a part of the rows, choose a stage on the others, and refit that stage on all."""
    part, validation = _split(data.sample, rng)
    training = OneVsRest(data, part)
    tried: list[ScoredStage] = []
    with context.using(SEARCH_SHARE), suppress(OutOfTime):
        for surfaces in _grow(training.sets, Limits(max_planes or math.inf), rng, context):
            tried.append(_assess(surfaces, training, validation))
            context.note(
                f"{tried[-1].stage.n_planes} planes: {tried[-1].validation_score.error:.2%} wrong"
            )
            if len(tried) - _best(tried) > PATIENCE:
                break
            context.check()
        if validation is not None:
            for index in sorted({_best(tried), len(tried) - 1}):  # the largest has most to gain
                tried[index] = _widened(tried[index], training, validation, context)
    best = _best(tried)
    surfaces, validation_score, _, ridge = tried[best]
    if validation is not None:
        context.note("refitting on all rows")
        training = OneVsRest(data, data.sample)
        surfaces = training.refitted(surfaces, ridge, context)
    path = tuple(replace(c.stage, chosen=index == best) for index, c in enumerate(tried))
    return replace(training.model(surfaces), temperature=validation_score.temperature, path=path)


def _grow(
    problems: list[Sets], limits: Limits, rng: np.random.Generator, context: FitContext
) -> Iterator[list[Floats]]:
    """Algorithm 1 for all classes in step. A class that has stopped keeps its last planes."""
    seeds = rng.spawn(len(problems))
    runs = [stages(sets, limits, seed, context) for sets, seed in zip(problems, seeds, strict=True)]
    surfaces = context.map(next, runs)
    while True:
        yield surfaces
        grown = context.map(lambda run: next(run, None), runs)
        if all(planes is None for planes in grown):
            return
        surfaces = [old if new is None else new for old, new in zip(surfaces, grown, strict=True)]


def _best(tried: list[ScoredStage]) -> int:
    return int(np.argmin([candidate.validation_score.loss for candidate in tried]))


def _widened(
    best: ScoredStage, training: OneVsRest, validation: Rows, context: FitContext
) -> ScoredStage:
    """The candidate, or the same with wider margins if validation rewards them."""
    for ridge in RIDGES:
        context.check()
        surfaces = training.refitted(best.surfaces, ridge, context)
        wider = _assess(surfaces, training, validation)._replace(ridge=ridge)
        error = wider.validation_score.error
        context.note(f"{wider.stage.n_planes} planes, ridge {ridge}: {error:.2%} wrong")
        if wider.validation_score.loss > HOPELESS * best.validation_score.loss:
            break
        best = min(best, wider, key=lambda candidate: candidate.validation_score.loss)
    return best


def _assess(surfaces: list[Floats], training: OneVsRest, validation: Rows | None) -> ScoredStage:
    model, evaluated = training.model(surfaces), validation or training.rows
    validation_score = evaluate(scores(model, evaluated), evaluated.labels, evaluated.weights)
    error = training.rows.error(scores(model, training.rows).argmax(axis=1))
    stage = Stage(model.n_planes, error, validation_score.error if validation else None)
    return ScoredStage(surfaces, validation_score, stage)


def _split(rows: Rows, rng: np.random.Generator) -> tuple[Rows, Rows | None]:
    """The training part, and the validation part if the table can spare one."""
    for held in held_out(rows, FOLDS, rng):
        if rows.copies[held > 0].sum() >= FEWEST_HELD:
            kept = rows.weights - held
            return replace(rows, weights=kept)[kept > 0], replace(rows, weights=held)[held > 0]
    return rows, None
