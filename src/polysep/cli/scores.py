"""How well predictions match labels, summed batch by batch."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from polysep.model import Model
from polysep.model.arrays import Floats, Indices
from polysep.model.value import MAX_CLASSES, softmax
from polysep.tables.messages import shown

LEAST_CHANCE = np.finfo(float).eps  # where the log loss is clipped, as in scikit-learn
_WIDEST_MATRIX = 30  # classes; past this the report lists the commonest confusions instead
_CONFUSIONS = 15


@dataclass
class Scores:
    """`confusion[true, predicted]` is a count of rows, or their weight."""

    target: str
    labels: list[str]  # may grow, as a test file brings labels that the model lacks
    folds: int | None
    weight: str | None  # its column
    rows: int = 0
    loss: float = 0.0
    confusion: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def add(
        self, model: Model, X: Any, places: Indices, truth: Indices, weights: Floats | None
    ) -> None:
        """Count some rows. `places` (the model's classes) and `truth` index the labels."""
        if len(self.labels) > 2 * MAX_CLASSES:
            raise ValueError(f"the target {shown(self.target)} is no set of classes: see --target.")
        scores = model.class_scores(X)
        weights = np.ones(len(truth)) if weights is None else weights
        chances = (softmax(scores, model.temperature) * (places == truth[:, None])).sum(axis=1)
        self.loss -= float(weights @ np.log(np.maximum(chances, LEAST_CHANCE)))
        self.confusion = np.pad(self.confusion, (0, len(self.labels) - len(self.confusion)))
        np.add.at(self.confusion, (truth, places[scores.argmax(axis=1)]), weights)
        self.rows += len(truth)

    def summary(self) -> dict[str, Any]:
        totals, right = self.confusion.sum(axis=1), self.confusion.diagonal()
        if not totals.any():
            raise ValueError("Every weight is zero, so there is nothing to score.")
        integral = (self.confusion == self.confusion.round()).all()
        return {
            "target": self.target,
            "rows": self.rows,
            "folds": self.folds,
            "accuracy": right.sum() / totals.sum(),
            "balanced_accuracy": (right[totals > 0] / totals[totals > 0]).mean(),
            "log_loss": self.loss / totals.sum(),
            "majority_baseline": totals.max() / totals.sum(),
            "majority_class": self.labels[totals.argmax()],
            "classes": self.labels,
            "confusion_matrix": (
                self.confusion.astype(int) if integral else self.confusion
            ).tolist(),
        }

    def report(self) -> str:
        found = self.summary()
        method = f"{self.folds}-fold cross-validation" if self.folds else "tested on a saved model"
        method += f", weighted by {shown(self.weight)}" if self.weight else ""
        figures = {
            "Target": f"{shown(self.target)}, {self.rows:,} rows, {method}",
            "Accuracy": f"{found['accuracy']:.2%}",
            "Balanced accuracy": f"{found['balanced_accuracy']:.2%}",
            "Log loss": f"{found['log_loss']:.4f}",
            "Majority baseline": f"{found['majority_baseline']:.2%}, always saying "
            + shown(found["majority_class"]),
        }
        lines = [f"{heading:19}{text}" for heading, text in figures.items()]
        table = self._matrix() if len(self.labels) <= _WIDEST_MATRIX else self._confusions()
        return "\n".join([*lines, "", *table])

    def _matrix(self) -> list[str]:
        names = [shown(label)[1:-1] for label in self.labels]
        grid = [["", *names]]
        grid += [[name, *map(_count, row)] for name, row in zip(names, self.confusion, strict=True)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = ("  ".join(map(str.rjust, row, widths)) for row in grid)
        return ["Confusion matrix (a row per true class, a column per prediction)", *lines]

    def _confusions(self) -> list[str]:
        errors = self.confusion - np.diag(self.confusion.diagonal())
        worst = np.argsort(-errors, axis=None, kind="stable")[:_CONFUSIONS]
        return ["Commonest confusions (--json has the whole confusion matrix)"] + [
            f"{_count(errors[i, j]):>8}  {shown(self.labels[i])} taken for {shown(self.labels[j])}"
            for i, j in zip(*np.unravel_index(worst, errors.shape), strict=True)
            if errors[i, j]
        ]


def _count(weight: float) -> str:
    return f"{weight:.2f}".removesuffix(".00")
