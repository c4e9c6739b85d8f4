"""A classifier from Algorithm 1: one class against the rest, sized as in section 5.3."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from polysep.model import Highest, Model, Sign, Stage, Surfaces
from polysep.model.kernels import Floats
from polysep.model.value import softmax
from polysep.training.calibration import Verdict, judge
from polysep.training.crew import Crew, OutOfTime
from polysep.training.data import Data
from polysep.training.incremental.error import Sets, heights, tempered, with_ones
from polysep.training.incremental.growth import Limits, minimise, stages
from polysep.training.rows import Rows

FOLDS = 4  # one of them is the validation part
FEWEST_HELD = 5  # fewer held-out rows than this say less about a size than the training rows do
PATIENCE = 2  # stages in a row that may fail to beat the best
# F is content with any margin, however thin. These penalties on the normals' lengths widen it.
RIDGES = (1e-3, 1e-2)
HOPELESS = 1.1  # a ridge that multiplies the Brier score by this ends the search for one
SEARCH_SHARE = 0.8  # of a time limit; the rest is for the fit on all rows
LEVELLING_STEPS = 20  # of L-BFGS; the surfaces start nearly level
LEVELLING_RIDGE = 1e-4  # keeps the fit finite where the surfaces make no error
GENTLEST_SLOPE = 1e-2  # and this keeps the lifts finite where the surfaces tell nothing
HIGHEST_SCORE = 1e6  # far past certainty, and well within float32


class Candidate(NamedTuple):
    surfaces: list[Floats]
    verdict: Verdict
    stage: Stage
    ridge: float = 0.0


@dataclass(frozen=True)
class Contest:
    """The classes, and those that get a surface: all, or with two classes the one inside."""

    n_classes: int
    rule: Sign | Highest

    @property
    def owners(self) -> list[int]:
        return self.rule.owners(self.n_classes)

    def sets(self, rows: Rows) -> list[Sets]:
        points = with_ones(rows.X)
        weights = tempered(points, rows.weights)
        insides = (rows.labels == owner for owner in self.owners)
        return [Sets(points, inside, weights, _emphasis(inside, weights)) for inside in insides]

    def refitted(
        self, surfaces: list[Floats], rows: Rows, ridge: float, crew: Crew
    ) -> list[Floats]:
        problems = zip((replace(s, ridge=ridge) for s in self.sets(rows)), surfaces, strict=True)
        return crew.map(lambda problem: minimise(problem[0], problem[1], crew), problems)

    def scores(self, surfaces: list[Floats], rows: Rows) -> Floats:
        points, scores = with_ones(rows.X), np.zeros((len(rows), self.n_classes))
        for owner, planes in zip(self.owners, surfaces, strict=True):
            scores[:, owner] = heights(planes, points)
        return scores.clip(-HIGHEST_SCORE, HIGHEST_SCORE)

    def levelled(self, surfaces: list[Floats], rows: Rows) -> list[Floats]:
        """Each surface raised or lowered, to undo the favour that F shows to a small set."""
        lifts = _lifts(self.scores(surfaces, rows), rows)
        if isinstance(self.rule, Sign):
            lifts -= lifts[1 - self.rule.inside]
        offset = np.append(np.zeros(rows.X.shape[1]), 1)
        pairs = zip(surfaces, lifts[self.owners], strict=True)
        return [planes + lift * offset for planes, lift in pairs]


def train(data: Data, crew: Crew, rng: np.random.Generator, max_planes: int | None) -> Model:
    """Grow on a part of the rows, choose a stage on the others, and refit that stage on all."""
    rows, n_classes = data.sample, len(data.classes)
    contest = Contest(n_classes, Sign(_tighter_class(rows)) if n_classes == 2 else Highest())
    training, validation = _split(rows, rng)
    tried: list[Candidate] = []
    with crew.using(SEARCH_SHARE), suppress(OutOfTime):
        for surfaces in _grow(contest.sets(training), Limits(max_planes or math.inf), rng, crew):
            tried.append(_assess(contest, surfaces, training, validation))
            crew.note(f"{tried[-1].stage.n_planes} planes: {tried[-1].verdict.error:.2%} wrong")
            if len(tried) - _best(tried) > PATIENCE:
                break
            crew.check()
        if validation is not None:
            for index in sorted({_best(tried), len(tried) - 1}):  # the largest has most to gain
                tried[index] = _widened(contest, tried[index], training, validation, crew)
    best = _best(tried)
    surfaces, verdict, _, ridge = tried[best]
    if validation is not None:
        crew.note("refitting on all rows")
        surfaces = contest.refitted(surfaces, rows, ridge, crew)
    final = Surfaces.of([list(planes) for planes in contest.levelled(surfaces, rows)])
    path = tuple(replace(c.stage, chosen=index == best) for index, c in enumerate(tried))
    return Model(data.encoding, final, contest.rule, data.classes, verdict.temperature, path)


def _grow(
    problems: list[Sets], limits: Limits, rng: np.random.Generator, crew: Crew
) -> Iterator[list[Floats]]:
    """Algorithm 1 for all classes in step. A class that has stopped keeps its last planes."""
    seeds = rng.spawn(len(problems))
    runs = [stages(sets, limits, seed, crew) for sets, seed in zip(problems, seeds, strict=True)]
    surfaces = crew.map(next, runs)
    while True:
        yield surfaces
        grown = crew.map(lambda run: next(run, None), runs)
        if all(planes is None for planes in grown):
            return
        surfaces = [old if new is None else new for old, new in zip(surfaces, grown, strict=True)]


def _best(tried: list[Candidate]) -> int:
    return int(np.argmin([candidate.verdict.brier for candidate in tried]))


def _widened(
    contest: Contest, best: Candidate, training: Rows, validation: Rows, crew: Crew
) -> Candidate:
    """The candidate, or the same with wider margins if validation rewards them."""
    for ridge in RIDGES:
        crew.check()
        surfaces = contest.refitted(best.surfaces, training, ridge, crew)
        wider = _assess(contest, surfaces, training, validation)._replace(ridge=ridge)
        crew.note(f"{wider.stage.n_planes} planes, ridge {ridge}: {wider.verdict.error:.2%} wrong")
        if wider.verdict.brier > HOPELESS * best.verdict.brier:
            break
        best = min(best, wider, key=lambda candidate: candidate.verdict.brier)
    return best


def _assess(
    contest: Contest, surfaces: list[Floats], training: Rows, validation: Rows | None
) -> Candidate:
    levelled = contest.levelled(surfaces, training)
    judged = training if validation is None else validation
    verdict = judge(contest.scores(levelled, judged), judged.labels, judged.weights)
    stage = Stage(
        sum(planes[..., 0].size for planes in surfaces),
        training.error(contest.scores(levelled, training).argmax(axis=1)),
        None if validation is None else verdict.error,
    )
    return Candidate(surfaces, verdict, stage)


def _split(rows: Rows, rng: np.random.Generator) -> tuple[Rows, Rows | None]:
    """The training part, and the validation part if the table can spare one."""
    for held in rows.held_out(FOLDS, rng):
        if rows.copies[held > 0].sum() >= FEWEST_HELD:
            kept = rows.weights - held
            return replace(rows, weights=kept)[kept > 0], replace(rows, weights=held)[held > 0]
    return rows, None


def _tighter_class(rows: Rows) -> int:
    """Of two classes the one that lies closer to its mean, which fewer faces can enclose."""

    def spread(own: Rows) -> float:
        distances = np.linalg.norm(own.X - np.average(own.X, 0, own.weights), axis=1)
        return float(np.average(distances, weights=own.weights))

    rows = replace(rows, weights=tempered(with_ones(rows.X), rows.weights))
    return int(spread(rows[rows.labels == 1]) <= spread(rows[rows.labels == 0]))


def _emphasis(inside: NDArray[np.bool_], weights: Floats) -> tuple[float, float]:
    """Each set counts by the root of its weight, so sets of equal weight give (5) as it stands.

    With (5) itself a small class claims far too much room, and with plain counts it can be given
    none at all.
    """
    roots = np.sqrt(np.bincount(inside, weights))
    return tuple(roots / roots.mean())


def _lifts(scores: Floats, rows: Rows) -> Floats:
    """What to add to each class's score: the intercepts of a softmax fit with one common slope."""
    weights = tempered(with_ones(rows.X), rows.weights)
    shares, own = weights / weights.sum(), (np.arange(len(rows)), rows.labels)

    def loss(x: Floats) -> tuple[float, Floats]:
        slope, intercepts = x[0], x[1:]
        logits = slope * scores + intercepts
        residuals = softmax(logits, 1.0)
        surprise = logits.max(axis=1) - np.log(residuals.max(axis=1)) - logits[own]
        residuals[own] -= 1
        gradient = np.append((shares @ (residuals * scores)).sum(), shares @ residuals)
        return shares @ surprise + LEVELLING_RIDGE * x @ x / 2, gradient + LEVELLING_RIDGE * x

    start = np.append(1.0, np.zeros(scores.shape[1]))
    bounds = [(GENTLEST_SLOPE, None)] + [(None, None)] * scores.shape[1]
    x = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": LEVELLING_STEPS}).x
    return x[1:] / x[0]
