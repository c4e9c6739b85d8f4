"""Several classes as two-sided problems: one against one, or one against the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polysep.model import Highest, Rule, Sign, Vote
from polysep.model.arrays import Floats, Indices
from polysep.training.rows import Rows

MAX_VOTERS = 300  # classes, which make 44,850 pairs


def class_totals(rows: Rows, n_classes: int) -> Floats:
    return np.asarray(np.bincount(rows.labels, rows.weights, n_classes), np.float64)


@dataclass(frozen=True, eq=False)
class BinaryProblems:
    """`sides` is (surfaces, classes): +1 or -1 for a class that takes part, and otherwise 0."""

    rule: Rule
    sides: NDArray[np.signedinteger]
    balance: Floats | None  # the class weights to undo, if each side is to weigh the same

    @classmethod
    def among(cls, n_classes: int, pairwise: bool, balance: Floats | None) -> "BinaryProblems":
        each = np.eye(n_classes, dtype=np.int8)
        if n_classes > 2 and not pairwise:
            return cls(Highest(), 2 * each - 1, balance)
        if n_classes > MAX_VOTERS:
            raise ValueError(
                f"One against one takes up to {MAX_VOTERS} classes, and the target has "
                f"{n_classes:,}: use multiclass='ovr'."
            )
        first, second = np.array(Vote().pairs(n_classes)).T
        return cls(Vote() if n_classes > 2 else Sign(), each[second] - each[first], balance)

    def between(self, classes: Indices) -> "BinaryProblems":
        """The pairwise problems of only these classes."""
        return self.among(
            len(classes), True, None if self.balance is None else self.balance[classes]
        )

    def __len__(self) -> int:
        return len(self.sides)

    def sizes(self, counts: Floats | Indices) -> Floats:
        """The rows in each binary problem, given those of each class."""
        return (self.sides != 0) @ counts.astype(float)

    def factors(self, index: int, totals: Floats) -> Floats:
        """A problem's signed factor on each class's weights, given their totals: costs sum to 1."""
        sides = self.sides[index]
        if self.balance is None:
            return sides / (np.abs(sides) @ totals)
        plain = totals / self.balance
        side_totals = np.where(sides > 0, plain @ (sides > 0), plain @ (sides < 0))
        return sides / (2 * self.balance * side_totals)
