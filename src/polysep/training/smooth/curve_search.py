"""Find out cheaply whether curves would help; if so, build a teacher and start its student."""

from dataclasses import replace

import numpy as np

from polysep.model import Encoding
from polysep.training.context import FitContext
from polysep.training.smooth import tuning
from polysep.training.smooth.architectures import Shape, curved_architecture
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.boosting import Bins, BoostedTrees
from polysep.training.smooth.distillation import MadeUpSample
from polysep.training.smooth.hyperparameters import Hyperparameters, Step
from polysep.training.smooth.knots import curved_basis
from polysep.training.smooth.teacher import Teacher
from polysep.training.smooth.trials import Candidate, Sample, Trial, started
from polysep.training.validation import Scored, advantage, best_of, gain


class CurveSearch:
    """Starts with the probe: a few boosted trees, and a scorecard (one face with curves)."""

    def __init__(
        self,
        sample: Sample,
        encoding: Encoding,
        flat: Candidate | None,
        context: FitContext,
        rng: np.random.Generator,
    ) -> None:
        self.sample, self.context, self.rng = sample, context, rng
        folds, bins = sample.folds, Bins(encoding, sample.rows.X)
        self.round_work = bins.round_work(sample.n_classes)
        self.trees = [
            BoostedTrees(bins, folds, f, sample.constants, sample.seed) for f in folds.numbers
        ]
        self._boost(int(np.clip(tuning.PROBE_WORK / self.round_work, *tuning.PROBE_ROUNDS)))

        def basis(fold: int) -> Basis:
            return curved_basis(encoding, folds.training_rows(fold), self.trees[fold])

        # The last descent starts from the first fold's planes, and so keeps its knots.
        bases = context.map(basis, folds.numbers)
        architecture = curved_architecture(sample.n_classes, np.inf)
        self.settings = Hyperparameters.plain(architecture, [*bases, bases[0]])
        self.scorecard = self._best_scorecard(flat)
        self.probe = Teacher(folds, self.trees, [self.scorecard])
        context.note(f"boosted trees and a scorecard: {self.probe.score}")

    def promises_to_beat(self, rival: Scored) -> bool:
        cut_short = all(own.n_kept > tuning.STILL_IMPROVING * len(own.trees) for own in self.trees)
        head_start = tuning.HEAD_START if cut_short else 0.0
        return not rival.score.perfect and advantage(self.probe, rival) + head_start > 0

    def members(self, count: int, cap: float = np.inf) -> list[Candidate]:
        """Trials of several faces, each from its own random start; none if that is too costly."""
        trials = [self._trial(self.sample, tuning.MEMBER_PRIOR) for _ in range(count)]
        step = _affordable(trials[0], tuning.MEMBER_EFFORTS[0], cap)[-1]
        if step.shape.planes == 1:
            return []
        affordable = tuning.MEMBER_WORK * step.effort / trials[0].work(step)
        effort = np.clip(affordable, *tuning.MEMBER_EFFORTS)
        jobs = [(trial, [step._replace(effort=float(effort))]) for trial in trials]
        return [trial.best for trial in started(jobs, self.context)]

    def teacher(self, others: list[Candidate]) -> Teacher:
        self._boost(int(min(tuning.MOST_ROUNDS, tuning.BOOSTING_WORK / self.round_work)))
        members = [self.scorecard, *self.members(tuning.MEMBERS), *others]
        teacher = Teacher(self.sample.folds, self.trees, members)
        self.context.note(f"the teacher: {teacher.score}")
        return teacher

    def student(self, teacher: Teacher, cap: float) -> Trial:
        sample = MadeUpSample(teacher, self.sample.n_classes, self.rng)
        trial = self._trial(sample, tuning.STUDENT_PRIOR, tuning.GROUP_LASSO)
        return started([(trial, _affordable(trial, tuning.STUDENT_EFFORT, cap))], self.context)[0]

    def _best_scorecard(self, flat: Candidate | None) -> Candidate:
        """Its temperature tells whether the usual prior made it too timid or too bold."""

        def scorecard(prior: float) -> Candidate:
            trial = self._trial(self.sample, (prior, prior))
            started([(trial, [Step(Shape(1, 1), tuning.SCORECARD_EFFORT)])], self.context)
            return trial.best

        best = scorecard(tuning.USUAL_PRIOR)
        timid = best.score.temperature < tuning.TIMID
        for prior in tuning.LOOSER_PRIORS if timid else tuning.TIGHTER_PRIORS:
            last, best = best, best_of([best, scorecard(prior)])
            still_needed = gain(flat.score, best.score) if flat else 0.0
            if gain(best.score, last.score) <= max(0, still_needed / 2):
                break
        return best

    def _trial(self, sample: Sample, prior: tuple[float, float], group_lasso: float = 0) -> Trial:
        settings = replace(self.settings, prior=prior, group_lasso=group_lasso)
        return Trial(settings, sample, int(self.rng.integers(2**62)))

    def _boost(self, n_rounds: int) -> None:
        self.context.map(lambda trees: trees.boost(n_rounds, self.context), self.trees)


def _affordable(trial: Trial, effort: float, cap: float) -> list[Step]:
    """The first sizes of curves: one face, and the others unless many classes make them costly."""
    sizes = curved_architecture(trial.sample.n_classes, cap).sizes
    first, *others = (Step(size, effort) for size in sizes)
    first = first._replace(effort=effort / 2)
    return [first, *(step for step in others if trial.total_work(step) < tuning.CURVED_WORK)]
