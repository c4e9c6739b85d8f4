"""Find good hyperparameters for flat faces cheaply: one change at a time, at small sizes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.context import FitContext, OutOfTime
from polysep.training.smooth import preconditioners, tuning
from polysep.training.smooth.architectures import flat_architectures
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.hyperparameters import Hyperparameters, Step
from polysep.training.smooth.preconditioners import Preconditioner
from polysep.training.smooth.trials import Candidate, Sample, Trial, extended, started
from polysep.training.validation import advantage, best_of


class Explorer:
    """Holds every trial so far, so that a fit that runs out of time can take the best."""

    def __init__(
        self,
        sample: Sample,
        basis: Basis,
        cap: float,
        context: FitContext,
        rng: np.random.Generator,
    ) -> None:
        self.sample, self.basis, self.context, self.rng = sample, basis, context, rng
        self.architectures = flat_architectures(sample.n_classes, cap)
        bases = [basis] * len(sample.folds.trained)
        self.plain = Hyperparameters.plain(self.architectures[0], bases, noise=tuning.USUAL_NOISE)
        work = Trial(self.plain, sample, 0).work(Step(self.architectures[0].sizes[-1], 1))
        self.effort = float(np.clip(tuning.TRIAL_WORK / work, *tuning.TRIAL_EFFORTS))
        self.trials: list[Trial] = []

    @property
    def leader(self) -> Candidate:
        return best_of(trial.best for trial in self.trials)

    def explore(self) -> None:
        self._try([self.plain, replace(self.plain, noise=tuning.LOW_NOISE)])
        if self.leader.trial.settings == self.plain:
            self._try([replace(self.plain, noise=tuning.HIGH_NOISE)])
        settings = self.leader.trial.settings
        self._try([replace(settings, architecture=other) for other in self.architectures])
        for _ in range(tuning.ROUNDS):
            if (before := self.leader).score.perfect:
                break
            self._try(self._variants(before))
            gain = advantage(self.leader, before)
            self._try([_notched(self.leader.trial.settings, change) for change in (-1, 1)])
            if gain < tuning.ANOTHER_ROUND:
                break

    def make_do(self) -> Trial:
        """For when time ran out before any trial ended: a hyperplane, and each size as it comes."""
        trial, (first, *others) = Trial(self.plain, self.sample, 0), self.plain.architecture.sizes
        with self.context.using(np.inf):
            self.trials += started([(trial, [Step(first, 0.5)])], self.context)
        with suppress(OutOfTime), self.context.using(tuning.EXPLORING):
            for size in others:
                trial.path += extended([(trial, [Step(size, 1)])], self.context, trial.best)[0]
        return trial

    def _try(self, options: list[Hyperparameters]) -> None:
        known = {trial.settings for trial in self.trials}
        new = [
            Trial(s, self.sample, int(self.rng.integers(2**62))) for s in options if s not in known
        ]
        self.trials += started([(t, self._first_steps(t.settings)) for t in new], self.context)

    def _first_steps(self, settings: Hyperparameters) -> list[Step]:
        """The architecture's sizes; if it has been tried, no more than one past the leader's."""
        sizes = settings.architecture.sizes
        if (
            self.trials
            and settings.architecture == (best := self.leader).trial.settings.architecture
        ):
            sizes = sizes[: sizes.index(best.step.shape) + 2]
        return [Step(size, self.effort if size.planes > 1 else self.effort / 2) for size in sizes]

    def _variants(self, best: Candidate) -> list[Hyperparameters]:
        """The best's hyperparameters, each time with one of them changed."""
        settings, sample, width = best.trial.settings, self.sample, self.basis.width
        if not width:
            return []
        maps, is_plain = settings.preconditioners, not settings.preconditioners[0].name
        picks = [sample.subsample(fold) for fold in range(len(maps))]
        plain = [sample.design(self.basis)[rows, :width] for rows in picks]
        mapped = [map_.apply(X)[:, :width] for map_, X in zip(maps, plain, strict=True)]

        def remapped(name: str, learn: Callable[[int], Floats]) -> Hyperparameters:
            def composed(fold: int) -> Preconditioner:
                return maps[fold].then(name, learn(fold), plain[fold])

            found = self.context.map(composed, range(len(maps)))
            return replace(settings, preconditioners=tuple(found))

        def relevance(fold: int) -> Floats:
            slopes = preconditioners.relevance(best.planes[fold], mapped[fold])
            return slopes / slopes.mean() + tuning.LEAST_RELEVANCE

        def whitening(fold: int) -> Floats:
            return preconditioners.half_whitening(mapped[fold], sample.rows.labels[picks[fold]])

        slopes = self.context.map(relevance, sample.folds.numbers)
        slopes.append(np.mean(slopes, axis=0))
        power = tuning.RELEVANCE_POWERS[not is_plain]
        found = [remapped("relevance", lambda fold: slopes[fold] ** power)]
        # Zero weights do not survive a map that mixes features, so no trial has both.
        if width <= tuning.MOST_MIXED and not settings.l1:
            found.append(remapped("whitened", whitening))
        if is_plain:
            found.append(remapped("range", lambda fold: preconditioners.by_range(mapped[fold])))
        if maps[0].map.ndim == 1:
            found.append(replace(settings, l1=4 * settings.l1 or tuning.FIRST_L1))
        return found


def _notched(settings: Hyperparameters, change: int) -> Hyperparameters:
    notch = np.clip(tuning.NOISES.index(settings.noise) + change, 0, len(tuning.NOISES) - 1)
    return replace(settings, noise=tuning.NOISES[notch])
