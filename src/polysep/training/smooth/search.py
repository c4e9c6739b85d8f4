"""The default trainer from end to end: explore flat faces, probe curves, grow, distil, choose."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Literal

import numpy as np

from polysep.model import Model
from polysep.training.context import FitContext, OutOfTime
from polysep.training.data import Data
from polysep.training.folds import ALL_ROWS, Folds
from polysep.training.losses import LogLoss
from polysep.training.smooth import tuning
from polysep.training.smooth.architectures import Shape
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.boxes import Finished, boxes
from polysep.training.smooth.curve_search import CurveSearch
from polysep.training.smooth.exploration import Explorer
from polysep.training.smooth.finishing import as_model, finished, first_fold, stage
from polysep.training.smooth.growth import grow
from polysep.training.smooth.hyperparameters import Step
from polysep.training.smooth.streaming import streamed_trial
from polysep.training.smooth.trials import Candidate, Sample, Trial, started
from polysep.training.validation import Option, advantage, best_of

Curves = bool | Literal["auto"]


def train(
    data: Data,
    context: FitContext,
    rng: np.random.Generator,
    loss: LogLoss,
    max_planes: int | None,
    curves: Curves,
) -> Model:
    sample = Sample(Folds.stratified(data.raw, loss, rng), len(data.classes), rng)
    search = Search(data, sample, max_planes or np.inf, context, rng)
    if not sample.folds.numbers:
        return search.unvalidated()
    search.run(curves)
    best, rival = search.best, search.boxes(curves)
    if not data.complete:
        best, rival = search.stream(best, rival)
    if rival is not None and advantage(rival, _option(best, 0)) > 0:
        model, score, others = rival.model, rival.score, best.trial.path
    else:
        model, score, others = finished(best, data, context, rng), best.score, None
    rows = data.raw[sample.subsample(ALL_ROWS)]
    chosen = stage(model, rows, score.error, True)
    path = [
        chosen
        if c is best and not others
        else stage(first_fold(c, data), rows, c.score.error, False)
        for c in best.trial.path
    ]
    return replace(model, path=(*path, chosen) if others else tuple(path))


class Search:
    """Holds every trial so far, so that a fit that runs out of time can take the best."""

    def __init__(
        self, data: Data, sample: Sample, cap: float, context: FitContext, rng: np.random.Generator
    ) -> None:
        self.data, self.sample, self.cap, self.context, self.rng = data, sample, cap, context, rng
        self.flat = Explorer(sample, Basis.flat(data.encoding, data.raw), cap, context, rng)
        self.trials: list[Trial] = []

    @property
    def best(self) -> Candidate:
        return _chosen([candidate for trial in self.trials for candidate in trial.path])

    def run(self, curves: Curves) -> None:
        self._explore(thoroughly=curves is not True)
        flat, search = self.flat.leader, None
        if curves and (curves is True or flat.score.loss > tuning.PERFECT):
            with self._part(tuning.PROBING):
                search = CurveSearch(self.sample, self.data.encoding, self.context, self.rng)
                self.trials = [*self.trials * (curves is not True), search.scorecard.trial]
        hopeless = search and flat.score.loss > tuning.HOPELESS * search.probe.score.loss
        if curves is not True and self.data.complete and not hopeless:
            with self._part(tuning.GROWING):
                grow(flat.trial, self.cap, self.context)
        if search and advantage(search.probe, self.best) > tuning.PROMISING:
            with self._part(tuning.DISTILLING):
                self._distil(search, flat.trial.best)

    def boxes(self, curves: Curves) -> Finished | None:
        found, rival = None, self.best.score
        with suppress(OutOfTime):
            if curves is not True:
                where = self.sample, self.flat.basis, self.data
                found = boxes(*where, rival, self.cap, self.context, self.rng)
        return found

    def stream(self, best: Candidate, rival: Finished | None) -> tuple[Candidate, Finished | None]:
        """The leader's hyperparameters grown on the whole table, and the sample's best for a rival."""
        leader = best_of(trial.best for trial in self.trials)
        with suppress(OutOfTime):
            self.context.check()
            self.context.note(f"shuffling {self.data.n_rows:,} rows into shards")
            if job := streamed_trial(self.data, leader, self.cap, self.rng):
                [trial] = started([job], self.context)
                with self._part(1 - tuning.GROWING):
                    grow(trial, self.cap, self.context)
                if rival is None or advantage(rival, _option(best, 0)) <= 0:
                    rival = Finished(first_fold(best, self.data), best.score, np.inf)
                folds, best = trial.sample.folds, _chosen(trial.path)
                score = folds.evaluate([rival.model.raw_scores(folds.rows.X)])
                model = replace(rival.model, temperature=score.temperature)
                rival = Finished(model, score, min(rival.complexity, best.complexity + 1))
        return best, rival

    def unvalidated(self) -> Model:
        """Well-regularised hyperplanes, for a table in which no row can be held out."""
        rows = self.data.raw
        if rows.groups is not None and len(rows) > self.sample.n_classes:
            raise ValueError(
                "No group can be held out for validation without taking all of some class with "
                "it: give finer groups, or none."
            )
        trial = Trial(replace(self.flat.plain, noise=tuning.HIGH_NOISE), self.sample, 0)
        with self.context.using(np.inf):
            [planes] = trial.train(None, [Step(Shape(1, 1), 4)], ALL_ROWS, self.context)
        model = as_model(trial.settings, ALL_ROWS, planes, self.data, 1.0)
        return replace(model, path=(stage(model, rows, None, True),))

    def _explore(self, thoroughly: bool) -> None:
        with self._part(tuning.EXPLORING):
            if thoroughly:
                self.flat.explore()
        if not self.flat.trials:
            self.flat.make_do()
        self.trials = list(self.flat.trials)

    def _distil(self, search: CurveSearch, flat: Candidate) -> None:
        if not self.data.complete:  # so many rows need no teacher
            self.trials.append(search.members(1)[0].trial)
            return
        teacher = search.teacher([flat])
        if (
            advantage(Option(teacher.score, teacher.complexity + tuning.SEVERAL_FACES), self.best)
            > 0
        ):
            self.trials.append(student := search.student(teacher, self.cap))
            grow(student, self.cap, self.context)

    @contextmanager
    def _part(self, share: float) -> Iterator[None]:
        """A part of the search, which ends when it has used this share of the time that is left."""
        with suppress(OutOfTime), self.context.using(share):
            yield


def _chosen(candidates: list[Candidate]) -> Candidate:
    """The best with one face to a surface, unless the best with several leads it clearly."""
    single = [c for c in candidates if c.step.shape.planes == 1]
    several = [c for c in candidates if c.step.shape.planes > 1]
    if not single or not several:
        return best_of(candidates)
    simple, other = best_of(single), best_of(several)
    return other if advantage(_option(other, tuning.SEVERAL_FACES), simple) > 0 else simple


def _option(candidate: Candidate, more_complexity: float) -> Option:
    return Option(candidate.score, candidate.complexity + more_complexity)
