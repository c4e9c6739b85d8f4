"""Try boxes, the leaves of one decision tree, on the same folds as the descents."""

from dataclasses import dataclass, replace

import numpy as np

from polysep.model import Model
from polysep.model.arrays import Floats
from polysep.training.context import FitContext
from polysep.training.data import Data
from polysep.training.folds import ALL_ROWS
from polysep.training.smooth import tuning
from polysep.training.smooth.basis import WILDEST, Basis
from polysep.training.smooth.decision_tree import CELL_SECONDS, MOST_CELLS, DecisionTree
from polysep.training.smooth.face_pruning import fewer_faces
from polysep.training.smooth.probes import Probes
from polysep.training.smooth.trials import Sample
from polysep.training.validation import ValidationScore

HARD = 1e-7  # a temperature at which pruning sees only labels


@dataclass(frozen=True)
class Boxes:
    """A model that needs no more training, with its score on held-out rows."""

    model: Model
    score: ValidationScore
    complexity: float


def find_boxes(
    sample: Sample,
    basis: Basis,
    data: Data,
    rival: ValidationScore,
    cap: float,
    context: FitContext,
    rng: np.random.Generator,
) -> Boxes | None:
    """None where they stand no chance against the rival, or are too many for the cap."""
    folds, rows, n_classes = sample.folds, sample.rows, sample.n_classes
    seconds = min(len(rows) * basis.width, MOST_CELLS) * CELL_SECONDS * len(folds.trained)
    noisy = rival.loss > tuning.NEARLY_CLEAN * rival.baseline
    if noisy or not basis.width or not context.has_time(seconds):
        return None
    X = data.encoding.encode(rows.X, basis.dense).clip(-WILDEST, WILDEST).astype(np.float32)
    seeds = rng.spawn(len(folds.trained))

    def tree(fold: int, every: int = 1) -> DecisionTree:
        context.check()
        weights = folds.counts(fold) * (np.arange(len(X)) % every == 0)
        return DecisionTree(X, rows.labels, weights, n_classes, seeds[fold])

    def error(price: float) -> float:
        guesses = [trees[f].predict(X[folds.held[f]], price) for f in folds.numbers]
        return float(np.average(np.concatenate(guesses) != folds.labels, weights=folds.weights))

    def model(fold: int) -> Model:
        surfaces, rule = trees[fold].surfaces(price)
        weights: Floats = np.zeros((len(surfaces.offsets), data.encoding.width))
        weights[:, basis.dense] = surfaces.weights
        found = Model(data.encoding, replace(surfaces, weights=weights), rule, data.classes, HARD)
        probes = Probes.around(folds.training_rows(fold), found, folds.loss, seeds[fold])
        return fewer_faces(found, probes, 0, context)

    # Trees are slow, so of a large table one first sees a part, and must do nearly as well.
    if len(X) > tuning.SUBSAMPLE:
        guesses = tree(0, tuning.FIRST_LOOK).predict(X[folds.held[0]], tuning.LEAF_PRICES[2])
        if rows[folds.held[0]].error(guesses) > 2 * (rival.error + tuning.BOX_SLACK):
            return None
    trees = context.map(tree, folds.numbers)
    prices = [p for p in tuning.LEAF_PRICES[::-1] if 2 * trees[0].n_leaves(p) <= cap * n_classes]
    if not prices or error(price := min(prices, key=error)) > rival.error + tuning.BOX_SLACK:
        return None
    trees.append(tree(ALL_ROWS))
    *models, last = context.map(model, [*folds.numbers, ALL_ROWS])
    if np.diff(last.surfaces.face_starts[last.surfaces.polyhedron_starts]).max() > cap:
        return None
    held = zip(models, folds.held, strict=True)
    score = folds.evaluate([own.raw_scores(rows.X[picked]) for own, picked in held])
    context.note(f"tried {last.n_planes:,} sides of boxes: {score}")
    # A side has one weight, where a plane has one for each input.
    complexity = float(np.log2(last.n_planes / basis.n_inputs))
    return Boxes(replace(last, temperature=score.temperature), score, complexity)
