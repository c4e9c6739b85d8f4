"""Choose the terms and alpha on held-out rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from polysep.model import Encoding, Model, Numeric, Vote
from polysep.model.kernels import Floats, Indices
from polysep.training.calibration import Verdict, judge
from polysep.training.convex import sifting
from polysep.training.convex.duels import Duels, class_totals
from polysep.training.convex.problem import WILD, Effort, Sides
from polysep.training.convex.span import Span
from polysep.training.convex.terms import Terms
from polysep.training.crew import Crew, OutOfTime
from polysep.training.data import Data
from polysep.training.rows import Rows
from polysep.training.sources import keep_chances

FOLDS = 5
SMALL_ROWS, SMALL_WORK = 1000, 2e8  # a table this small cannot spare a fifth: twice the folds
FEWEST_ROWS = 10  # a smaller table, such as a truth table, needs each of its rows to be learnt
JUDGED_ROWS = 2000  # once this many are held out, further folds tell little more
MANY_VOTERS, JURY = 32, 16  # past so many classes, the pairs of so many choose for them all
ROWS_PER_TERM = 20  # with fewer, a surface is surer of its own rows than it should be
JUDGED_CELLS = 2**23  # of held-out scores
TRAINED_ROWS = 20_000  # per fold: with more, alpha hardly matters
STEP_WORK = 8e9  # multiplications in one step of all duels and folds; past it, fewer rows train
ROUGH = 0.03  # a gap that is close enough to tell candidates apart
STEP = 5.0  # from one alpha to the next
# An SVM's C times a typical row's squared length, from the strongest penalty to the weakest.
LOOSENESS = STEP ** np.arange(9)
USUAL = 2  # the one that is taken where nothing can be held out
BY_HEART = 4  # the one for a table of under FEWEST_ROWS
PATIENCE = 2  # weaker penalties that are tried after the best so far; one fewer on a large table
GAIN = 0.995  # a weaker penalty, or more terms, must bring the Brier score below this share


class Choice(NamedTuple):
    terms: Terms
    alpha: float
    verdict: Verdict | None = None

    @property
    def brier(self) -> float:
        return self.verdict.brier if self.verdict else np.inf


def step_work(terms: Terms, duels: Duels, counts: Floats | Indices) -> float:
    """The multiplications in one interior-point step of every duel, given each class's rows."""
    rows = duels.sizes(counts)
    return float(np.minimum(rows * len(terms) ** 2 + len(terms) ** 3 / 3, rows**3 / 3).sum())


def choose(
    data: Data,
    duels: Duels,
    candidates: Sequence[Terms],
    alpha: float | None,
    crew: Crew,
    rng: np.random.Generator,
) -> Choice:
    """The best of the candidates, which come simplest first, at `alpha` or else at its best."""
    rows = data.sample
    tiny = rows.copies.sum() < FEWEST_ROWS
    terms, looseness = (candidates[-1], BY_HEART) if tiny else (candidates[0], USUAL)
    best = Choice(terms, _alphas(terms, duels, rows)[looseness] if alpha is None else alpha)
    settled = alpha is not None and len(candidates) == 1
    if tiny or (settled and (not alpha or len(rows) >= ROWS_PER_TERM * len(terms))):
        return best
    held = _folds(rows, step_work(candidates[-1], duels, np.bincount(rows.labels)), rng)
    if isinstance(duels.rule, Vote) and len(data.classes) > MANY_VOTERS:
        best = choose(*_jury(data, duels), candidates, alpha, crew, rng)._replace(verdict=None)
        # What is left to find is its error and temperature.
        candidates, alpha, held = [best.terms], best.alpha, held[:1]
    for terms in candidates if held else ():
        trial = _Trial(data, duels, terms, held, crew, rng)
        alphas = _alphas(terms, duels, rows) if alpha is None else [alpha]
        if verdicts := trial.verdicts(alphas):
            choice = _lowest(terms, alphas, verdicts)
            if choice.brier < GAIN * best.brier:
                best = choice
    return best


def _folds(rows: Rows, work: float, rng: np.random.Generator) -> list[Floats]:
    """The weights that each fold holds out, for as many folds as tell something."""
    n_folds = 2 * FOLDS if len(rows) <= SMALL_ROWS and work <= SMALL_WORK else FOLDS
    held = [fold for fold in rows.held_out(n_folds, rng) if fold.any()]
    return held[: -(-JUDGED_ROWS * n_folds // len(rows))]


def _jury(data: Data, duels: Duels) -> tuple[Data, Duels]:
    """The table and the duels of the weightiest classes."""
    classes = np.sort(np.argsort(-class_totals(data.sample, 0), kind="stable")[:JURY])
    rows = data.sample[np.isin(data.sample.labels, classes)]
    rows = replace(rows, labels=np.searchsorted(classes, rows.labels))
    return replace(data, classes=data.classes[classes], sample=rows), duels.between(classes)


def _lowest(terms: Terms, alphas: list[float], verdicts: list[Verdict]) -> Choice:
    """The best alpha; between two others, the low point of a parabola, as the steps are coarse."""
    briers = [verdict.brier for verdict in verdicts]
    index, shift = _best_index(verdicts), 0.0
    if 0 < index < len(briers) - 1:
        before, here, after = briers[index - 1 : index + 2]
        if (curve := before - 2 * here + after) > 0:
            shift = min((before - after) / (2 * curve), 0.5)
    return Choice(terms, alphas[index] / STEP**shift, verdicts[index])


def _best_index(verdicts: list[Verdict]) -> int:
    return int(np.argmin([verdict.brier / GAIN**index for index, verdict in enumerate(verdicts)]))


def _alphas(terms: Terms, duels: Duels, rows: Rows) -> list[float]:
    some = rows.X[:: 1 + len(rows) // JUDGED_ROWS].clip(-WILD, WILD)
    length = max(float(np.median(terms.squared_lengths(some))), 1.0)
    n_rows = duels.sizes(np.bincount(rows.labels, rows.copies)).mean()
    return (length / (n_rows * LOOSENESS)).tolist()


class _Trial:
    """One pattern of terms on the folds. `share` is the part of its rows that a fold trains on."""

    def __init__(
        self,
        data: Data,
        duels: Duels,
        terms: Terms,
        held: list[Floats],
        crew: Crew,
        rng: np.random.Generator,
    ) -> None:
        self.data, self.duels, self.crew = data, duels, crew
        self.title = f"{len(terms) - 1:,} terms"
        rows, counts = data.sample, np.bincount(data.sample.labels)
        self.encoding = data.encoding
        self.share = min(1.0, TRAINED_ROWS / len(rows))
        while self.share * len(rows) > SMALL_ROWS and (
            step_work(terms, duels, counts * self.share) * len(held) > STEP_WORK
        ):
            self.share *= 0.8
        if self.share == 1 and len(terms) > 2 * len(rows):  # change coordinates once for all fits
            rows = replace(rows, X=Span(terms, rows.X.clip(-WILD, WILD)).table[:-1].T)
            axes = (Numeric(str(axis), 0, 1, 0, 0, 1) for axis in range(rows.X.shape[1]))
            self.encoding = Encoding(tuple(axes))
            terms = Terms.linear(self.encoding)
        self.terms, judged_share = terms, JUDGED_CELLS * FOLDS / (len(rows) * len(counts))
        self.trained = [_thinned(rows, rows.weights - fold, self.share, rng) for fold in held]
        self.judged = [_thinned(rows, fold, judged_share, rng) for fold in held]

    def verdicts(self, alphas: list[float]) -> list[Verdict]:
        """On the first few alphas: the penalty is weakened for as long as that pays."""
        found: list[Verdict] = []
        patience = PATIENCE - (len(self.data.sample) > FOLDS * JUDGED_ROWS)
        with suppress(OutOfTime):
            for alpha in alphas:
                self.crew.check()
                models = self._fit(alpha / self.share**0.5)  # fewer rows want a stronger penalty
                found.append(self._judge(models))
                self.crew.note(f"{self.title}, alpha {alpha:.2g}: {found[-1].error:.2%} wrong")
                if len(found) - _best_index(found) > patience and self._learnt(models[0]):
                    break
        return found

    def _learnt(self, model: Model) -> bool:
        """Whether the model is past the strong penalties that give every row one class."""
        return bool(np.ptp(model.encoded_scores(self.trained[0].X[:JUDGED_ROWS]).argmax(axis=1)))

    def _fit(self, alpha: float) -> list[Model]:
        totals = [class_totals(rows, len(self.data.classes)) for rows in self.trained]
        effort = Effort(self.crew, ROUGH, n_duels=len(self.duels))

        def solve(task: tuple[int, int]) -> Floats:
            fold, duel = task
            sides = Sides.of(self.trained[fold], self.duels.factors(duel, totals[fold]))
            solution = sifting.minimise(self.terms, sides, alpha, effort)
            self.crew.check()
            return solution.point

        count = len(self.duels)
        points = self.crew.map(solve, product(range(len(totals)), range(count)))
        folds = (points[start : start + count] for start in range(0, len(points), count))
        encoding, rule, classes = self.encoding, self.duels.rule, self.data.classes
        return [Model(encoding, self.terms.surfaces(fold), rule, classes) for fold in folds]

    def _judge(self, models: list[Model]) -> Verdict:
        parts = [
            (model.encoded_scores(rows.X), rows.labels, rows.weights)
            for model, rows in zip(models, self.judged, strict=True)
        ]
        return judge(*map(np.concatenate, zip(*parts, strict=True)))


def _thinned(rows: Rows, weights: Floats, share: float, rng: np.random.Generator) -> Rows:
    """About a share of the rows that have weight, with rare classes kept, standing for them all."""
    rows = replace(rows, weights=weights)[weights > 0]
    if share >= 1:
        return rows
    chances = keep_chances(np.bincount(rows.labels), round(share * len(rows)))[rows.labels]
    return replace(rows, weights=rows.weights / chances)[rng.random(len(rows)) < chances]
