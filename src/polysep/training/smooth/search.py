"""The default trainer from end to end: explore flat faces, probe curves, grow, distil, choose."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from polysep.model import Model
from polysep.training.context import FitContext, OutOfTime
from polysep.training.data import Data
from polysep.training.folds import ALL_ROWS, FEWEST_ROWS, Folds
from polysep.training.losses import LogLoss
from polysep.training.smooth import tuning
from polysep.training.smooth.architectures import Shape
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.boxes import Boxes, find_boxes
from polysep.training.smooth.curve_search import CurveSearch
from polysep.training.smooth.exploration import Explorer
from polysep.training.smooth.finishing import as_model, finished, first_fold, stage
from polysep.training.smooth.growth import grow
from polysep.training.smooth.hyperparameters import Step
from polysep.training.smooth.streaming import streamed_trial
from polysep.training.smooth.trials import Candidate, Sample, Trial, started
from polysep.training.validation import Option, Scored, advantage, best_of


def train(
    data: Data,
    context: FitContext,
    rng: np.random.Generator,
    loss: LogLoss,
    max_planes: int | None,
    curves: bool | None,
) -> Model:
    """With `curves` None, the held-out rows decide whether faces have them."""
    sample = Sample(Folds.stratified(data.raw, loss, rng), len(data.classes), rng)
    search = Search(data, sample, max_planes or np.inf, context, rng)
    if not sample.folds.numbers:
        return search.unvalidated()
    if curves:
        search.try_curves_alone()
    else:
        search.try_everything(with_curves=curves is None)
    if not data.complete:
        search.stream()
    model = search.result()
    for trial in search.trials:
        trial.path.clear()  # its candidates point back at it, which would keep its rows in memory
    return model


class Search:
    """Holds every trial so far, so that a fit that runs out of time can take the best."""

    def __init__(
        self, data: Data, sample: Sample, cap: float, context: FitContext, rng: np.random.Generator
    ) -> None:
        self.data, self.sample, self.cap, self.context, self.rng = data, sample, cap, context, rng
        self.flat = Explorer(sample, Basis.flat(data.encoding, data.raw), cap, context, rng)
        self.trials: list[Trial] = []
        self.boxes: Boxes | None = None

    @property
    def best(self) -> Candidate:
        """The best with one face to a surface, unless the best with several leads it clearly."""
        candidates = [candidate for trial in self.trials for candidate in trial.path]
        single = [c for c in candidates if c.step.shape.planes == 1]
        several = [c for c in candidates if c.step.shape.planes > 1]
        if not single or not several:
            return best_of(candidates)
        simple, other = best_of(single), best_of(several)
        return other if advantage(_with_several_faces(other), simple) > 0 else simple

    @property
    def leader(self) -> Candidate | Boxes:
        best = self.best
        return self.boxes if self.boxes and advantage(self.boxes, best) > 0 else best

    def try_everything(self, with_curves: bool) -> None:
        with self._part(tuning.EXPLORING):
            self.flat.explore()
        self.trials = list(self.flat.trials) or [self.flat.make_do()]
        flat = self.flat.leader
        curves = self._probe(flat) if with_curves and not flat.score.perfect else None
        hopeless = curves and flat.score.loss > tuning.HOPELESS * curves.probe.score.loss
        # A large table's planes grow on all its rows, but only a grown trial is a match for curves.
        contested = curves and curves.promises_to_beat(flat)
        if (self.data.complete or contested) and not hopeless:
            with self._part(tuning.GROWING):
                grow(flat.trial, self.cap, self.context)
        with suppress(OutOfTime):
            where = self.sample, self.flat.basis, self.data
            self.boxes = find_boxes(*where, self.best.score, self.cap, self.context, self.rng)
        if curves:
            self._distil(curves, [flat.trial.best])

    def try_curves_alone(self) -> None:
        if curves := self._probe(None):
            self._distil(curves, [])
        else:
            self.trials = [self.flat.make_do()]

    def stream(self) -> None:
        """Grow the best hyperparameters on the whole table, or failing that on the sample.

        What the sample taught cannot compete with them, as it has seen rows that they hold out.
        """
        if self.leader is self.boxes:
            return
        start = self.best
        trial = start.trial
        with suppress(OutOfTime):
            self.context.check()
            self.context.note(f"shuffling {self.data.n_rows:,} rows into shards")
            if job := streamed_trial(self.data, start, self.cap, self.rng):
                [trial] = self.trials = started([job], self.context)
                self.boxes = None
        with self._part(tuning.STREAMING):
            grow(trial, self.cap, self.context)

    def result(self) -> Model:
        """The leader's model, with the path of the best trial."""
        leader, rows = self.leader, self.data.raw[self.sample.subsample(ALL_ROWS)]
        if isinstance(leader, Boxes):
            model, path = leader.model, self.best.trial.path
        else:
            model, path = finished(leader, self.data, self.context, self.rng), leader.trial.path
        chosen = stage(model, rows, leader.score.error, chosen=True)
        stages = [
            chosen if own is leader else stage(first_fold(own, self.data), rows, own.score.error)
            for own in path
        ]
        if leader is self.boxes:
            stages.append(chosen)
        return replace(model, path=tuple(stages))

    def unvalidated(self) -> Model:
        """Well-regularised hyperplanes, for a table in which no row can be held out."""
        rows = self.data.raw
        if rows.groups is not None and len(rows) >= max(FEWEST_ROWS, self.sample.n_classes + 1):
            raise ValueError(
                "No group can be held out for validation without taking all of some class with "
                "it: give finer groups, or none."
            )
        trial = Trial(replace(self.flat.plain, noise=tuning.HIGH_NOISE), self.sample, 0)
        step = Step(Shape(1, 1), max(tuning.TRIAL_EFFORTS))
        with self.context.using(np.inf):
            [planes] = trial.train(None, [step], ALL_ROWS, self.context)
        model = as_model(trial.settings, ALL_ROWS, planes, self.data, 1.0)
        return replace(model, path=(stage(model, rows, None, chosen=True),))

    def _probe(self, flat: Candidate | None) -> CurveSearch | None:
        """None if time runs out."""
        with self._part(tuning.PROBING if flat else tuning.PROBING_ALONE):
            curves = CurveSearch(self.sample, self.data.encoding, flat, self.context, self.rng)
            self.trials.append(curves.scorecard.trial)
            return curves
        return None

    def _distil(self, curves: CurveSearch, flat: list[Candidate]) -> None:
        """Each stage runs only if the one before shows that it has something to gain."""
        if not curves.promises_to_beat(self.leader):
            return
        with self._part(tuning.DISTILLING):
            if not self.data.complete:  # so many rows need no teacher
                self.trials += [member.trial for member in curves.members(1, self.cap)]
                return
            teacher = curves.teacher(flat)
            if advantage(_with_several_faces(teacher), self.leader) > 0:
                self.trials.append(student := curves.student(teacher, self.cap))
                grow(student, self.cap, self.context, teacher.score)

    @contextmanager
    def _part(self, share: float) -> Iterator[None]:
        """A part of the search, which ends when it has used this share of the time that is left."""
        with suppress(OutOfTime), self.context.using(share):
            yield


def _with_several_faces(option: Scored) -> Option:
    return Option(option.score, option.complexity + tuning.SEVERAL_FACES)
