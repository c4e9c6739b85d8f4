"""Try boxes against the best descent, on the same folds."""

from dataclasses import replace

import numpy as np

from polysep.model import Model, Stage
from polysep.model.arrays import Indices
from polysep.training.boxes import CELL_SECONDS, LEAF_PRICES, MOST_CELLS, Tree
from polysep.training.context import FitContext
from polysep.training.pruning import pruned
from polysep.training.smooth.ground import Ground
from polysep.training.smooth.trials import Candidate

CLEAR_LEAD = 2.0  # standard errors
HARD = 1e-7  # a temperature at which pruning sees only labels
NEARLY_PERFECT = 0.02  # of the commonest class's error; below it, a tie is no accident of the folds
# Trees are slow. So of a table with this many rows a tree first sees one in so many; and if its
# error is this multiple of the rival's and this much more, no tree of all the rows will catch up.
SKETCHED_ROWS, SKETCH, HOPELESS = 2000, 6, (2.0, 0.02)


def boxes_if_better(
    rival: Candidate,
    template: Model,
    ground: Ground,
    cap: float,
    crew: FitContext,
    rng: np.random.Generator,
) -> Model | None:
    """`template` with boxes for surfaces, if they err clearly less, or do as well with less."""
    if not crew.has_time(min(ground.encoded.size, MOST_CELLS) * CELL_SECONDS * len(ground.trained)):
        return None
    rows, seeds = ground.rows, rng.spawn(len(ground.trained))
    X, row_weight = ground.encoded.astype(np.float32), rows.weights.sum() / rows.copies.sum()

    def tree(fold: int, every: int = 1) -> Tree:
        crew.check()
        weights = ground.trained[fold] / row_weight * (np.arange(len(X)) % every == 0)
        return Tree(X, rows.labels, weights, ground.n_classes, seeds[fold])

    def guesses(price: float) -> Indices:
        return np.concatenate([trees[f].predict(X[ground.held[f]], price) for f in ground.folds])

    def boxes(fold: int) -> Model:
        surfaces, rule = trees[fold].surfaces(price)
        model = replace(template, surfaces=surfaces, rule=rule, temperature=HARD)
        return pruned(model, X[ground.trained[fold] > 0], 0, crew, seeds[fold])

    if len(X) > SKETCHED_ROWS:
        held = ground.held[0]
        error = rows[held].error(tree(0, SKETCH).predict(X[held], LEAF_PRICES[2]))
        if error > HOPELESS[0] * rival.verdict.error + HOPELESS[1]:
            return None
    trees = crew.map(tree, ground.folds)
    prices = [p for p in LEAF_PRICES if 2 * trees[0].n_leaves(p) <= cap * ground.n_classes]
    errors = {p: ground.misses(guesses(p)) @ ground.held_weights for p in reversed(prices)}
    price = min(errors, key=errors.__getitem__, default=0.0)
    if not errors or _lead(guesses(price), rival, ground) < 0:
        return None
    models = crew.map(boxes, ground.folds)
    scores = [
        model.encoded_scores(X[held]) for model, held in zip(models, ground.held, strict=True)
    ]
    verdict, lead = (
        ground.judge(scores),
        _lead(np.concatenate(scores).argmax(axis=1), rival, ground),
    )
    simpler = models[0].n_planes < np.count_nonzero(rival.folds[0].weights)
    totals = np.bincount(ground.held_labels, ground.held_weights)
    as_good = lead >= 0 and verdict.error < NEARLY_PERFECT * (1 - totals.max() / totals.sum())
    if lead < CLEAR_LEAD and not (simpler and as_good):
        return None
    crew.note(f"thresholds on single columns: {1 - verdict.error:.1%} right on held-out rows")
    trees.append(tree(-1))
    model, seen = boxes(-1), rows[ground.glimpses[-1]]
    if np.diff(model.surfaces.face_starts[model.surfaces.polyhedron_starts]).max() > cap:
        return None
    error = seen.error(model.encoded_scores(seen.X).argmax(axis=1))
    others = (replace(stage, chosen=False) for stage in template.path)
    path = (*others, Stage(model.n_planes, error, verdict.error, chosen=True))
    return replace(model, temperature=verdict.temperature, path=path)


def _lead(guesses: Indices, rival: Candidate, ground: Ground) -> float:
    theirs = np.concatenate(rival.scores).argmax(axis=1)
    return ground.lead(ground.misses(guesses), ground.misses(theirs))
