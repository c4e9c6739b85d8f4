"""Choose the terms and alpha on held-out rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from polysep.model import Encoding, Model, Numeric, Vote
from polysep.model.arrays import Floats, Indices
from polysep.training.calibration import lowest_point
from polysep.training.context import FitContext, OutOfTime
from polysep.training.convex import working_set
from polysep.training.convex.binary_problems import BinaryProblems, class_totals
from polysep.training.convex.problem import WILD, Sides, StoppingRule
from polysep.training.convex.span import Span
from polysep.training.convex.terms import Terms
from polysep.training.data import Data
from polysep.training.folds import FEWEST_ROWS, held_out
from polysep.training.rows import Rows
from polysep.training.sources import keep_chances
from polysep.training.validation import ValidationScore, evaluate

FOLDS = 5
SMALL_ROWS, SMALL_WORK = 1000, 2e8  # a table this small cannot spare a fifth: twice the folds
VALIDATION_ROWS = 2000  # once this many are held out, further folds tell little more
MANY_VOTERS, JURY = 32, 16  # past so many classes, the pairs of so many choose for them all
ROWS_PER_TERM = 20  # with fewer, a surface is surer of its own rows than it should be
VALIDATION_CELLS = 2**23  # of held-out scores
TRAINED_ROWS = 20_000  # per fold: with more, alpha hardly matters
STEP_WORK = 8e9  # multiplications in one step of all problems and folds; past it, fewer rows train
ROUGH = 0.03  # a gap that is close enough to tell candidates apart
STEP = 5.0  # from one alpha to the next
# An SVM's C times a typical row's squared length, from the strongest penalty to the weakest.
LOOSENESS = STEP ** np.arange(9)
USUAL = 2  # the one that is taken where nothing can be held out
BY_HEART = 4  # the one for a table of under FEWEST_ROWS
PATIENCE = 2  # weaker penalties that are tried after the best so far; one fewer on a large table
GAIN = 0.995  # a weaker penalty, or more terms, must bring the log loss below this share


class Choice(NamedTuple):
    terms: Terms
    alpha: float
    validation_score: ValidationScore | None = None

    @property
    def loss(self) -> float:
        return self.validation_score.loss if self.validation_score else np.inf


def step_work(terms: Terms, problems: BinaryProblems, counts: Floats | Indices) -> float:
    """The multiplications in one interior-point step of every problem, given each class's rows."""
    rows = problems.sizes(counts)
    return float(np.minimum(rows * len(terms) ** 2 + len(terms) ** 3 / 3, rows**3 / 3).sum())


def choose(
    data: Data,
    problems: BinaryProblems,
    candidates: Sequence[Terms],
    alpha: float | None,
    context: FitContext,
    rng: np.random.Generator,
) -> Choice:
    """The best of the candidates, which come simplest first, at `alpha` or else at its best."""
    rows = data.sample
    tiny = rows.copies.sum() < FEWEST_ROWS
    terms, looseness = (candidates[-1], BY_HEART) if tiny else (candidates[0], USUAL)
    best = Choice(terms, _alphas(terms, problems, rows)[looseness] if alpha is None else alpha)
    settled = alpha is not None and len(candidates) == 1
    if tiny or (settled and (not alpha or len(rows) >= ROWS_PER_TERM * len(terms))):
        return best
    held = _folds(rows, step_work(candidates[-1], problems, np.bincount(rows.labels)), rng)
    if isinstance(problems.rule, Vote) and len(data.classes) > MANY_VOTERS:
        best = choose(*_heaviest_classes(data, problems), candidates, alpha, context, rng)._replace(
            validation_score=None
        )
        # What is left to find is its error and temperature.
        candidates, alpha, held = [best.terms], best.alpha, held[:1]
    for terms in candidates if held else ():
        trial = _Trial(data, problems, terms, held, context, rng)
        alphas = _alphas(terms, problems, rows) if alpha is None else [alpha]
        if validation_scores := trial.validation_scores(alphas):
            choice = _lowest(terms, alphas, validation_scores)
            if choice.loss < GAIN * best.loss:
                best = choice
    return best


def _folds(rows: Rows, work: float, rng: np.random.Generator) -> list[Floats]:
    """The weights that each fold holds out, for as many folds as tell something."""
    n_folds = 2 * FOLDS if len(rows) <= SMALL_ROWS and work <= SMALL_WORK else FOLDS
    held = [fold for fold in held_out(rows, n_folds, rng) if fold.any()]
    return held[: -(-VALIDATION_ROWS * n_folds // len(rows))]


def _heaviest_classes(data: Data, problems: BinaryProblems) -> tuple[Data, BinaryProblems]:
    """The table and the binary problems of the weightiest classes."""
    classes = np.sort(np.argsort(-class_totals(data.sample, 0), kind="stable")[:JURY])
    rows = data.raw[np.isin(data.raw.labels, classes)]
    rows = replace(rows, labels=np.searchsorted(classes, rows.labels))
    return replace(data, classes=data.classes[classes], raw=rows), problems.between(classes)


def _lowest(terms: Terms, alphas: list[float], validation_scores: list[ValidationScore]) -> Choice:
    """The best alpha; between two others, the low point of a parabola, as the steps are coarse."""
    losses = [validation_score.loss for validation_score in validation_scores]
    index, shift = _best_index(validation_scores), 0.0
    if 0 < index < len(losses) - 1:
        shift = min(lowest_point(*losses[index - 1 : index + 2]), 0.5)
    return Choice(terms, alphas[index] / STEP**shift, validation_scores[index])


def _best_index(scores: list[ValidationScore]) -> int:
    return int(np.argmin([score.loss / GAIN**index for index, score in enumerate(scores)]))


def _alphas(terms: Terms, problems: BinaryProblems, rows: Rows) -> list[float]:
    some = rows.X[:: 1 + len(rows) // VALIDATION_ROWS].clip(-WILD, WILD)
    length = max(float(np.median(terms.squared_lengths(some))), 1.0)
    n_rows = problems.sizes(np.bincount(rows.labels, rows.copies)).mean()
    return (length / (n_rows * LOOSENESS)).tolist()


class _Trial:
    """One pattern of terms on the folds. `share` is the part of its rows that a fold trains on."""

    def __init__(
        self,
        data: Data,
        problems: BinaryProblems,
        terms: Terms,
        held: list[Floats],
        context: FitContext,
        rng: np.random.Generator,
    ) -> None:
        self.data, self.problems, self.context = data, problems, context
        self.title = f"{len(terms) - 1:,} terms"
        rows, counts = data.sample, np.bincount(data.sample.labels)
        self.encoding = data.encoding
        self.share = min(1.0, TRAINED_ROWS / len(rows))
        while self.share * len(rows) > SMALL_ROWS and (
            step_work(terms, problems, counts * self.share) * len(held) > STEP_WORK
        ):
            self.share *= 0.8
        if self.share == 1 and len(terms) > 2 * len(rows):  # change coordinates once for all fits
            rows = replace(rows, X=Span(terms, rows.X.clip(-WILD, WILD)).table[:-1].T)
            axes = (Numeric(str(axis), 0, 1, 0, 0, 1) for axis in range(rows.X.shape[1]))
            self.encoding = Encoding(tuple(axes))
            terms = Terms.linear(self.encoding)
        self.terms, validation_share = terms, VALIDATION_CELLS * FOLDS / (len(rows) * len(counts))
        self.trained = [_thinned(rows, rows.weights - fold, self.share, rng) for fold in held]
        self.validation = [_thinned(rows, fold, validation_share, rng) for fold in held]

    def validation_scores(self, alphas: list[float]) -> list[ValidationScore]:
        """On the first few alphas: the penalty is weakened for as long as that pays."""
        found: list[ValidationScore] = []
        patience = PATIENCE - (len(self.data.sample) > FOLDS * VALIDATION_ROWS)
        with suppress(OutOfTime):
            for alpha in alphas:
                self.context.check()
                models = self._fit(alpha / self.share**0.5)  # fewer rows want a stronger penalty
                found.append(self._evaluate(models))
                self.context.note(f"{self.title}, alpha {alpha:.2g}: {found[-1].error:.2%} wrong")
                if len(found) - _best_index(found) > patience and self._learnt(models[0]):
                    break
        return found

    def _learnt(self, model: Model) -> bool:
        """Whether the model is past the strong penalties that give every row one class."""
        return bool(
            np.ptp(model.encoded_scores(self.trained[0].X[:VALIDATION_ROWS]).argmax(axis=1))
        )

    def _fit(self, alpha: float) -> list[Model]:
        totals = [class_totals(rows, len(self.data.classes)) for rows in self.trained]
        stopping = StoppingRule(self.context, ROUGH, n_problems=len(self.problems))

        def solve(task: tuple[int, int]) -> Floats:
            fold, problem = task
            sides = Sides.of(self.trained[fold], self.problems.factors(problem, totals[fold]))
            solution = working_set.minimise(self.terms, sides, alpha, stopping)
            self.context.check()
            return solution.point

        count = len(self.problems)
        points = self.context.map(solve, product(range(len(totals)), range(count)))
        folds = (points[start : start + count] for start in range(0, len(points), count))
        encoding, rule, classes = self.encoding, self.problems.rule, self.data.classes
        return [Model(encoding, self.terms.surfaces(fold), rule, classes) for fold in folds]

    def _evaluate(self, models: list[Model]) -> ValidationScore:
        pairs, held = zip(models, self.validation, strict=True), self.validation
        scores = np.concatenate([model.encoded_scores(rows.X) for model, rows in pairs])
        labels = np.concatenate([rows.labels for rows in held])
        return evaluate(scores, labels, np.concatenate([rows.weights for rows in held]))


def _thinned(rows: Rows, weights: Floats, share: float, rng: np.random.Generator) -> Rows:
    """About a share of the rows that have weight, with rare classes kept, standing for them all."""
    rows = replace(rows, weights=weights)[weights > 0]
    if share >= 1:
        return rows
    chances = keep_chances(np.bincount(rows.labels), round(share * len(rows)))[rows.labels]
    return replace(rows, weights=rows.weights / chances)[rng.random(len(rows)) < chances]
