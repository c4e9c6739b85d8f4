"""The teacher: boosted trees and some trials' planes, blended as the held-out rows prefer."""

import numpy as np
from scipy.optimize import minimize

from polysep.model.arrays import Floats
from polysep.training.context import FitContext
from polysep.training.folds import ALL_ROWS, Folds
from polysep.training.smooth import tuning
from polysep.training.smooth.boosting import BoostedTrees
from polysep.training.smooth.finishing import on_all_rows
from polysep.training.smooth.trials import Candidate

EVEN = 10  # the precision of a prior that every member counts the same
NEGLIGIBLE = 0.04  # a member with less weight is not worth asking


class Teacher:
    """`trees` and each candidate's planes are per fold, so `score` is of unseen rows."""

    complexity = tuning.CURVES

    def __init__(self, folds: Folds, trees: list[BoostedTrees], members: list[Candidate]) -> None:
        self.folds, self.trees, self.members = folds, trees, members
        held = [np.concatenate([own.held_scores for own in trees])]
        held += [
            np.concatenate(member.held_scores) / member.score.temperature for member in members
        ]
        parts = np.array([self._bounded(scores) for scores in held])
        self.weights = _stacking_weights(parts, folds)
        self.weights *= self.weights >= min(NEGLIGIBLE, self.weights.max())
        self.score = folds.evaluate([np.tensordot(self.weights, parts, 1)])

    def predictions(self, fold: int, raw: Floats, context: FitContext) -> Floats:
        """Soft labels for raw rows. For ALL_ROWS, each member is first trained on every row."""
        designs: dict[object, Floats] = {}

        def scores(index: int) -> Floats:
            if not index:
                return self._trees_of(fold, context).scores(raw)
            member = self.members[index - 1]
            settings, basis = member.trial.settings, member.trial.settings.bases[fold]
            planes = on_all_rows(member, context) if fold == ALL_ROWS else member.planes[fold]
            if basis.key not in designs:
                designs[basis.key] = basis.design(raw)
            return settings.scores(fold, planes, designs[basis.key]) / member.score.temperature

        asked = np.flatnonzero(self.weights)
        parts = zip(self.weights[asked], context.map(scores, asked), strict=True)
        blend = np.sum([np.float32(weight) * self._bounded(own) for weight, own in parts], axis=0)
        return self.folds.loss.predictions(blend / np.float32(self.score.temperature))

    def _trees_of(self, fold: int, context: FitContext) -> BoostedTrees:
        if fold != ALL_ROWS:
            return self.trees[fold]
        first, n_rounds = self.trees[0], np.mean([own.n_kept for own in self.trees])
        trees = BoostedTrees(first.bins, self.folds, fold, first.constants, 0)
        return trees.boost(int(1.1 * n_rounds) + 1, context)  # more rows support more trees

    def _bounded(self, scores: Floats) -> Floats:
        """So that no member is certain enough to silence the others."""
        scores = np.asarray(scores, np.float32, order="F")
        return np.maximum(scores - scores.max(axis=1, keepdims=True), -self.folds.loss.most)


def _stacking_weights(parts: Floats, folds: Folds) -> Floats:
    """The factors on the members' held-out scores, (members, rows, classes), that lose least."""
    loss, even = folds.loss, np.full(len(parts), 1 / len(parts))
    targets = loss.targets(folds.labels, parts.shape[2])
    counts = folds.weights * (folds.trials.sum() / folds.weights.sum())

    def objective(weights: Floats) -> tuple[float, Floats]:
        scores = np.tensordot(weights, parts, 1)
        gradient = np.tensordot(parts, loss.derivatives(scores, targets)[0] * counts[:, None], 2)
        penalty = EVEN * (weights - even) @ (weights - even) / 2
        return counts @ loss.losses(scores, targets) + penalty, gradient + EVEN * (weights - even)

    bounds, options = [(1e-3, None)] * len(parts), {"maxiter": 15}
    return minimize(objective, even, jac=True, bounds=bounds, options=options).x
