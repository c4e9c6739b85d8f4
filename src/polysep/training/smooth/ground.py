"""The training sample as the kernels take it, with its validation folds."""

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.training.calibration import (
    ValidationScore,
    evaluate,
    intercept_corrections,
    squared_errors,
)
from polysep.training.rows import Rows
from polysep.training.smooth.metrics import tameness
from polysep.training.smooth.planes import Step, padded
from polysep.training.smooth.vicinity import neighbours

FOLDS = 5
JUDGED_ROWS = 1500  # folds are used until they hold out this many rows
FOLD_ROWS = 10_000  # and a fold holds out no more than about this many
LUCK = 0.12  # how far chance moves one candidate against another, in standard errors of either
DOUBT = 10  # the precision of a prior that a class's logit needs no lift
GLIMPSE = 2000  # rows that are enough for a statistic
WILDEST = 1e6  # spreads from the centre; a cell beyond is clipped, to keep float32 finite
EFFORT_UNIT = 300  # rows drawn per unit of effort, over the square root of the rows there are


class Ground:
    """Whatever is kept per fold has one more entry at the end, for training on every row."""

    def __init__(self, rows: Rows, n_classes: int, rng: np.random.Generator) -> None:
        self.rows, self.n_classes, self.width = rows, n_classes, rows.X.shape[1]
        wild = max(rows.X.max(), -rows.X.min()) > WILDEST
        self.encoded = rows.X.clip(-WILDEST, WILDEST) if wild else rows.X
        self.centre = np.average(rows.X.clip(-3, 3), axis=0, weights=rows.weights)
        self.X = padded(self.encoded - self.centre)
        self.tameness = tameness(self.X)
        self.unit = EFFORT_UNIT * np.sqrt(len(rows))

        held = rows.held_out(max(FOLDS, len(rows) // FOLD_ROWS), rng)
        lone = (np.bincount(rows.labels, held.sum(axis=0)) == 0)[rows.labels]
        held = held[held.any(axis=1)][: -(-JUDGED_ROWS * FOLDS // len(rows))]
        self.folds = range(len(held))
        self.trained = np.vstack([(rows.weights - held).clip(0), rows.weights])
        self.glimpses = [rng.permutation(np.flatnonzero(w))[:GLIMPSE] for w in self.trained]
        self.mates = [neighbours(self.X, rows.labels, w, rng) for w in self.trained[:-1]]
        # A class that cannot be held out is judged in training, or ignoring it would cost nothing.
        held = held + lone * rows.weights / FOLDS
        self.held = [np.flatnonzero(weights) for weights in held]
        # The held-out rows, fold after fold.
        self.held_labels, self.held_weights = rows.labels[np.nonzero(held)[1]], held[held > 0]
        self._held_trials, self._held_copies = (
            (held / rows.weights * counts)[held > 0] for counts in (rows.trials, rows.copies)
        )

    def work(self, step: Step) -> float:
        """About the multiplications that a step takes on one fold."""
        return step.effort * self.unit * step.shape.planes * (self.n_classes - 1) * self.X.shape[1]

    def luck(self, verdict: ValidationScore) -> float:
        """About the share by which chance moves a Brier score that rests on so many errors."""
        return LUCK / np.sqrt(1 + verdict.brier * self._held_trials.sum())

    def judge(self, scores: list[Floats]) -> ValidationScore:
        """The verdict on each fold's scores for the rows that it held out."""
        return evaluate(np.concatenate(scores), self.held_labels, self.held_weights)

    def lifts(self, scores: list[Floats], temperature: float) -> Floats:
        """What to add to each class's held-out scores, so that it is expected as often as seen."""
        logits, ridge = np.concatenate(scores) / temperature, DOUBT / self._held_trials.sum()
        return temperature * intercept_corrections(
            logits, self.held_labels, self.held_weights, ridge, (1, 1)
        )

    def lead(self, losses: Floats, rival_losses: Floats) -> float:
        """By how many standard errors the held-out losses are below a rival's, row against row.

        A few heavy rows would make any lead look like chance, so the rows also vote unweighted.
        """
        gains = (rival_losses - losses) * np.array([self.held_weights, self._held_copies])
        leads = gains.sum(axis=1) / np.sqrt(gains**2 @ (1 / self._held_trials) + 1e-300)
        return float(leads.max() if leads[0] > 0 else leads[0])

    def misses(self, guesses: Indices) -> Floats:
        return (guesses != self.held_labels) * 1.0

    def squared_errors(self, scores: list[Floats], temperature: float) -> Floats:
        """Each held-out row's part in the Brier score."""
        return squared_errors(np.concatenate(scores), self.held_labels, temperature).sum(axis=1)
