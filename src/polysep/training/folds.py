"""Cross-validation folds: which rows each holds out, and the score of all those rows together."""

from dataclasses import replace

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.losses import LogLoss
from polysep.training.rows import Rows
from polysep.training.validation import ValidationScore, evaluate

FOLDS = 5
VALIDATION_ROWS = 1500  # folds are used until they hold out this many rows
FOLD_ROWS = 10_000  # and a fold holds out no more than about this many
FEWEST_ROWS = 10  # a smaller table, such as a truth table, needs each of its rows to be learnt
ALL_ROWS = -1  # in place of a fold's number: the training that holds nothing out


class Folds:
    """Some rows, and the weight of each that each fold holds out, (folds, rows)."""

    def __init__(self, rows: Rows, held: Floats, loss: LogLoss) -> None:
        self.rows, self.loss, self.numbers = rows, loss, range(len(held))
        # The weight of each row in each fold's training, and last in that of ALL_ROWS.
        self.trained = np.vstack([(rows.weights - held).clip(0), rows.weights])
        # A class that cannot be held out is scored in training, or ignoring it would cost nothing.
        never_held = (np.bincount(rows.labels, held.sum(axis=0)) == 0)[rows.labels]
        held = held + never_held * rows.weights / FOLDS
        self.held = [np.flatnonzero(weights) for weights in held]
        # The held-out rows, fold after fold.
        self.labels, self.weights = rows.labels[np.nonzero(held)[1]], held[held > 0]
        self.trials = (held / rows.weights * rows.trials)[held > 0]

    @classmethod
    def stratified(
        cls, rows: Rows, loss: LogLoss, rng: np.random.Generator, enough: int = VALIDATION_ROWS
    ) -> "Folds":
        """As many folds as hold out `enough` rows; none, if no row can be spared.

        A fold of whole groups may lack a large class. Then more follow, until one has it.
        """
        n_folds = max(FOLDS, len(rows) // FOLD_ROWS)
        held = held_out(rows, n_folds, rng)
        held = held[held.any(axis=1) & (rows.copies.sum() >= FEWEST_ROWS)]
        wanted = np.bincount(rows.labels, held.any(axis=0)) >= n_folds
        counts, n_needed = np.zeros(len(wanted)), 0
        while n_needed < len(held) and (counts.sum().round() < enough or not counts[wanted].all()):
            counts += np.bincount(rows.labels, held[n_needed] / rows.weights)
            n_needed += 1
        return cls(rows, held[:n_needed], loss)

    def training_rows(self, fold: int) -> Rows:
        return replace(self.rows, weights=self.trained[fold])[self.trained[fold] > 0]

    def evaluate(self, scores: list[Floats]) -> ValidationScore:
        """Of each fold's class scores for the rows that it held out."""
        return evaluate(np.concatenate(scores), self.labels, self.weights, self.trials, self.loss)

    def counts(self, fold: int) -> Floats:
        """A fold's training weights, scaled to add up to the independent rows that it has."""
        trained = self.trained[fold]
        return trained * ((trained / self.rows.weights) @ self.rows.trials / trained.sum())


def held_out(rows: Rows, n_folds: int, rng: np.random.Generator) -> Floats:
    """The weight of each row that each fold holds out, (folds, rows); it trains on the rest.

    Classes are spread evenly. A row's `trials` are assigned one by one.
    No fold holds out all of a class, so some folds, or all, may hold nothing.
    """
    if rows.groups is None:
        unit, size = np.arange(len(rows)), rows.trials
    else:
        unit = np.unique(rows.groups, return_inverse=True)[1]
        size = np.ones(unit.max() + 1, np.intp)
    label = np.empty(len(size), np.intp)
    label[unit] = rows.labels
    order = rng.permutation(len(size))
    order = order[np.argsort(label[order], kind="stable")]
    first = np.empty_like(size)
    first[order] = np.cumsum(size[order]) - size[order]
    ahead = (np.arange(n_folds)[:, None] - first) % n_folds
    shares = ((size - ahead + n_folds - 1) // n_folds / size)[:, unit]
    for share in shares:
        lost = np.bincount(rows.labels, 1 - share) == 0
        share[np.isin(unit, unit[lost[rows.labels]])] = 0
    return shares * rows.weights
