"""From a table to a model: choose the terms and alpha, then solve each problem on all rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from polysep.model import Model, Stage
from polysep.training.convex.binary_problems import BinaryProblems, class_totals
from polysep.training.convex.problem import Solution
from polysep.training.convex.selection import Choice, choose, step_work
from polysep.training.convex.solvers import Method, solve
from polysep.training.convex.terms import Terms
from polysep.training.data import Data
from polysep.training.rows import Rows
from polysep.training.validation import evaluate

CHOOSING_TIME = 0.6  # the share of a time limit that validation may take
OFFERED_WORK = 3e10  # per step: a full quadric that costs more is fitted only on request
OFFERED_TERMS = 30_000  # likewise per surface, as prediction slows...
OFFERED_WEIGHTS = 10**6  # ...and in all, as the file grows
CALIBRATED_ROWS = 4000  # enough to set one temperature


class Fit(NamedTuple):
    model: Model
    choice: Choice
    solutions: list[Solution]


def affordable_quadrics(data: Data, problems: BinaryProblems) -> list[Terms]:
    """The diagonal form, and the full one unless the table is too large for it."""
    diagonal = Terms.diagonal(data.encoding)
    if diagonal.width**2 / 2 > min(OFFERED_TERMS, OFFERED_WEIGHTS / len(problems)):
        return [diagonal]
    full = Terms.full(data.encoding)
    work = step_work(full, problems, np.bincount(data.sample.labels))
    return [diagonal, full] if len(diagonal) < len(full) and work <= OFFERED_WORK else [diagonal]


def train(
    data: Data,
    problems: BinaryProblems,
    candidates: Sequence[Terms],
    alpha: float | None,
    method: Method,
    rng: np.random.Generator,
) -> Fit:
    """The model with the best of the candidate terms. An alpha of None is chosen with them."""
    context = method.stopping.context
    with context.using(CHOOSING_TIME):
        choice = choose(data, problems, candidates, alpha, context, rng)
    context.note(f"solving with {len(choice.terms) - 1:,} terms and alpha {choice.alpha:.2g}")
    totals = data.summed(partial(class_totals, n_classes=len(data.classes)))
    factors = [problems.factors(index, totals) for index in range(len(problems))]
    solutions = solve(data, factors, choice.terms, choice.alpha, method)
    surfaces = choice.terms.surfaces([solution.point for solution in solutions])
    model = Model(data.encoding, surfaces, problems.rule, data.classes)
    return Fit(_calibrated(model, data.sample, choice), choice, solutions)


def _calibrated(model: Model, rows: Rows, choice: Choice) -> Model:
    """With its temperature, from held-out rows if any were, and its one stage."""
    scores = model.encoded_scores(rows.X)
    some = slice(None, None, 1 + len(rows) // CALIBRATED_ROWS)
    validation_score = choice.validation_score or evaluate(
        scores[some], rows.labels[some], rows.weights[some]
    )
    validated = choice.validation_score.error if choice.validation_score else None
    stage = Stage(model.n_planes, rows.error(scores.argmax(axis=1)), validated, chosen=True)
    return replace(model, temperature=validation_score.temperature, path=(stage,))
