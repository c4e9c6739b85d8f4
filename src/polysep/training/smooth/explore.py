"""Find a good recipe cheaply, one ingredient at a time at small sizes; then find its size."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.context import FitContext
from polysep.training.smooth import metrics
from polysep.training.smooth.forms import forms
from polysep.training.smooth.ground import Ground
from polysep.training.smooth.planes import Shape, Step
from polysep.training.smooth.trials import Recipe, Trial, extensions

NOISES = (0.0, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0)
LOW, MIDDLE, HIGH = NOISES[1:6:2]
SPARSITY = 2e-4  # the first L1 weight tried; each further round tries four times the last
SCOUTING_EFFORT = 1.0, 4.0  # the least and the most
SCOUTING_WORK = 5e8  # multiplications per step and fold, past which scouting gets less effort
ROUNDS = 4
PERFECT = 5e-4  # a Brier score that leaves nothing to explore for
WORTHWHILE = 0.05  # the share of the Brier score that earns another round, or another doubling
# That is for a step of this many multiplications. Others must earn by the square root of their
# work, counting none as less than cheap.
COSTLY, CHEAP = 2e9, 4e8
DEEPENING_EFFORT = 6.0, 16.0  # the least and the most for a step that doubles the size
CAPPED_EFFORTS = 30.0, 90.0  # at the cap, training longer is all that is left
CURVED_LEAD = 2.5  # standard errors over hyperplanes; the best of many gets less by chance
BOOSTS = 1.15, 1.3, 2.2  # more training needs more noise: for larger, for longer, and at the cap


class Explorer:
    """Holds every trial so far, so that a fit that runs out of time can take the best."""

    def __init__(
        self, ground: Ground, cap: float, crew: FitContext, rng: np.random.Generator
    ) -> None:
        self.ground, self.cap, self.crew, self.rng = ground, cap, crew, rng
        self.forms = forms(ground.n_classes, cap)
        self.plain = Recipe.plain(self.forms[0], ground, MIDDLE)
        work = self.ground.work(Step(self.forms[0].ladder[-1], 1))
        self.effort = float(np.clip(SCOUTING_WORK / work, *SCOUTING_EFFORT))
        # A first hyperplane, however little time there is, so that there is a model to return.
        self.trials: list[Trial] = []
        self._first = Trial(self.plain, 0)
        with crew.using(np.inf):
            [self._first.path] = extensions([(self._first, [Step(Shape(1, 1), 0.5)])], ground, crew)

    @property
    def leader(self) -> Trial:
        return min(self.trials, key=lambda trial: trial.cost, default=self._first)

    def explore(self) -> None:
        self._scout([replace(self.plain, noise=LOW), self.plain])
        if self.leader.recipe == self.plain:
            self._scout([replace(self.plain, noise=HIGH)])
        self._scout([replace(self.leader.recipe, form=form) for form in self.forms])
        for _ in range(ROUNDS):
            if (before := self.leader).best.verdict.brier < PERFECT:
                break
            self._scout(self._variants(before))
            gain = before.cost - self.leader.cost
            self._scout([_notched(self.leader.recipe, change) for change in (-1, 1)])
            if gain < WORTHWHILE + before.best.luck:
                break

    def deepen(self, trial: Trial) -> None:
        """Train larger or longer for as long as validation rewards it."""
        if trial is self._first:  # time ran out before any trial ended: keep each size as it comes
            for shape in trial.recipe.form.ladder[1:]:
                trial.path += extensions([(trial, [Step(shape, 1)])], self.ground, self.crew)[0]
        while steps := self._deeper(trial):
            last, jobs = trial.best, [(trial, [step]) for step in steps]
            options = [new for [new] in extensions(jobs, self.ground, self.crew)]
            trial.path.append(new := min(options, key=lambda candidate: candidate.cost))
            self.crew.note(f"trying {len(new.folds[0].offsets):,} planes: {_accuracy(trial)}")
            capped, work = 2 * new.step.shape.planes > self.cap, self.ground.work(new.step)
            needed = 0 if capped else WORTHWHILE * (max(CHEAP, work) / COSTLY) ** 0.5
            if trial.best is last or last.loss - new.loss < needed:
                break

    def simplest(self, trial: Trial) -> Trial:
        """The trial, or that of the best hyperplanes unless it beats them beyond doubt."""
        flat = [other for other in self.trials if other.path[0].step.shape.planes == 1]
        if not flat or trial.best.step.shape.planes == 1:
            return trial
        rival = min(flat, key=lambda other: other.path[0].cost)
        ours, theirs = (
            self.ground.squared_errors(candidate.scores, candidate.verdict.temperature)
            for candidate in (trial.best, rival.path[0])
        )
        clear = self.ground.lead(ours, theirs) >= CURVED_LEAD
        return trial if clear else replace(rival, settled=rival.path[0])

    def _deeper(self, trial: Trial) -> list[Step]:
        """The steps that might better a trial's best."""
        shape, effort, boost, depth, _ = trial.best.step
        if shape.planes == 1:
            return []
        larger = [Shape(2 * shape.polyhedra, shape.faces)]
        if self.ground.n_classes == 2:  # one surface is cheap enough to try both ways
            larger.append(Shape(shape.polyhedra, 2 * shape.faces))
        more = float(np.clip(2 * effort, *DEEPENING_EFFORT))
        shapes = dict.fromkeys(option.within(self.cap) for option in larger)
        steps = [
            Step(s, more, boost * BOOSTS[0], depth + 1) for s in shapes if s.planes > shape.planes
        ]
        if not steps:
            efforts = [more for more in CAPPED_EFFORTS if more > effort][:1]
            return [Step(shape, more, boost * b, depth + 1) for more in efforts for b in BOOSTS[1:]]
        longer = Step(shape, 3 * max(effort, SCOUTING_EFFORT[1]), boost * BOOSTS[1], depth + 1)
        return [*steps, longer] if self.ground.work(longer) < SCOUTING_WORK and depth < 2 else steps

    def _scout(self, recipes: list[Recipe]) -> None:
        known = {trial.recipe for trial in self.trials}
        new = [Trial(r, int(self.rng.integers(2**62))) for r in recipes if r not in known]
        paths = extensions([(trial, self._ladder(trial)) for trial in new], self.ground, self.crew)
        for trial, path in zip(new, paths, strict=True):
            trial.path = path
            self.trials.append(trial)
            self.crew.note(f"trial {len(self.trials)} ({trial.recipe}): {_accuracy(trial)}")

    def _ladder(self, trial: Trial) -> list[Step]:
        """The form's first steps; of a form already tried, no more than one past the leader's."""
        shapes, leader = trial.recipe.form.ladder, self.leader
        if self.trials and trial.recipe.form == leader.recipe.form:
            shapes = shapes[: leader.path.index(leader.best) + 2]
        return [Step(s, self.effort if s.planes > 1 else self.effort / 2) for s in shapes]

    def _variants(self, trial: Trial) -> list[Recipe]:
        """The recipe with one ingredient changed."""
        ground, recipe = self.ground, trial.recipe
        plain = recipe.metrics == self.plain.metrics

        def steepness(fold: int) -> Floats:
            mapped = recipe.metrics[fold].apply(ground.X[ground.glimpses[fold]])
            return metrics.relevance(trial.best.folds[fold], mapped, ground.width)

        def remapped(name: str, learn: Callable[[int, Floats], Floats]) -> Recipe:
            def extended(fold: int) -> metrics.Metric:
                metric, rows = recipe.metrics[fold], ground.X[ground.glimpses[fold]]
                return metric.then(name, learn(fold, metric.apply(rows)[:, : ground.width]), rows)

            maps = self.crew.map(extended, range(len(recipe.metrics)))
            return replace(recipe, metrics=tuple(maps))

        steep = self.crew.map(steepness, ground.folds)
        steep.append(np.mean(steep, axis=0))
        found = [remapped("relevance", lambda fold, _: steep[fold] ** (0.6 if plain else 0.9))]
        # Zero weights do not survive a map that mixes columns, so no recipe has both.
        if ground.width <= metrics.MAX_MIXED and not recipe.sparsity:
            labels = [ground.rows.labels[seen] for seen in ground.glimpses]
            found.append(remapped("whitened", lambda f, X: metrics.half_whitening(X, labels[f])))
        if plain:
            found.append(remapped("range", lambda _, X: metrics.by_range(X)))
        if recipe.metrics[0].map.ndim == 1:
            found.append(replace(recipe, sparsity=4 * recipe.sparsity or SPARSITY))
        return found


def _notched(recipe: Recipe, change: int) -> Recipe:
    notch = np.clip(NOISES.index(recipe.noise) + change, 0, len(NOISES) - 1)
    return replace(recipe, noise=NOISES[notch])


def _accuracy(trial: Trial) -> str:
    return f"{1 - trial.best.verdict.error:.1%} right on held-out rows"
