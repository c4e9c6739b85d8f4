"""The score of held-out rows, and the one comparison by which it decides between two models."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from polysep.model.arrays import Floats, Indices
from polysep.training.calibration import best_temperature
from polysep.training.losses import LOG_LOSS, LogLoss

# Shares of the baseline: what is added to a loss before anything is measured as a share of it, and
# a loss that leaves nothing to search for.
SLACK, PERFECT = 0.007, 0.006
# A model must earn each doubling of its complexity, by this many standard errors of its gain...
STANDARD_ERRORS = 0.3
# ...but by at least this share of the loss, however many rows make the gain certain. And by no more
# than this: a gain that rests on a few rows, as a rare class's does, never looks certain.
LEAST_PRICE, MOST_PRICE = 0.0015, 0.04
# However few the rows, it must also save this much of their total loss: nearly one bit.
LEAST_TOTAL = 0.5


class ValidationScore(NamedTuple):
    loss: float  # the mean, at the best temperature
    baseline: float  # the loss of the best scores that ignore the row
    error: float
    temperature: float
    parts: Floats  # of `loss`, one per held-out row
    trials: Floats | Indices  # the independent draws that each row stands for

    @property
    def scale(self) -> float:
        """Of which gains and prices are shares."""
        return self.loss + SLACK * self.baseline

    @property
    def perfect(self) -> bool:
        return self.loss < PERFECT * min(self.baseline, np.log(2))

    @property
    def least_price(self) -> float:
        """The loss that a doubling of a model's size is always worth."""
        return LEAST_PRICE * self.scale

    def __str__(self) -> str:
        return f"log loss {self.loss:.4f}, {1 - self.error:.1%} right on held-out rows"


def evaluate(
    scores: Floats,
    labels: Indices,
    weights: Floats,
    trials: Floats | Indices | None = None,
    loss: LogLoss = LOG_LOSS,
) -> ValidationScore:
    """Score (rows, classes) against the labels."""
    shares = weights / weights.sum()
    trials = np.ones(len(labels)) if trials is None else trials
    n_draws = 1 / float(shares**2 @ (1 / trials))  # Kish's effective sample size
    temperature = best_temperature(scores, labels, shares, n_draws, loss)
    parts = shares * loss.losses(scores / temperature, loss.targets(labels, scores.shape[1]))
    error = float(shares @ (scores.argmax(axis=1) != labels))
    baseline = loss.baseline(labels, shares)
    return ValidationScore(float(parts.sum()), baseline, error, temperature, parts, trials)


class Scored(Protocol):
    @property
    def score(self) -> ValidationScore: ...

    @property
    def complexity(self) -> float:
        """In doublings: of the model's size, or of the options among which it was picked."""


class Option(NamedTuple):
    """No more than `advantage` needs."""

    score: ValidationScore
    complexity: float


AnyScored = TypeVar("AnyScored", bound=Scored)


def gain(new: ValidationScore, old: ValidationScore) -> float:
    """By what share `new` lowers the loss on the same rows."""
    return (old.loss - new.loss) / max(old.scale, new.scale)


def advantage(new: Scored, old: Scored) -> float:
    """The gain of `new`, once it has paid for its complexity."""
    doublings, scale = new.complexity - old.complexity, max(old.score.scale, new.score.scale)
    # Luck would cut both ways, so it is measured on the rows where the more complex model loses.
    setbacks = np.maximum(np.sign(doublings) * (new.score.parts - old.score.parts), 0)
    standard_error = float(2 * setbacks**2 @ (1 / new.score.trials)) ** 0.5
    price = min(max(STANDARD_ERRORS * standard_error / scale, LEAST_PRICE), MOST_PRICE)
    price = max(price, LEAST_TOTAL / new.score.trials.sum() / scale)
    return gain(new.score, old.score) - price * doublings


def best_of(options: Iterable[AnyScored]) -> AnyScored:
    """Each in turn takes the lead if it has the advantage."""
    return reduce(lambda old, new: new if advantage(new, old) > 0 else old, options)
