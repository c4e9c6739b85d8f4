"""Find whether a few columns do as well as all of them, so that the others can get no weight."""

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats
from polysep.training.context import FitContext
from polysep.training.smooth.ground import Ground
from polysep.training.smooth.metrics import relevance
from polysep.training.smooth.planes import scores
from polysep.training.smooth.trials import SLACK, Trial

KEPT = 0.8  # the share of the columns that each cut leaves, after a first that leaves half
AS_GOOD, RUINED = 1.002, 1.1  # times the best Brier score: a cut is taken, or is the last
HARMED = 0.15  # so is one that adds this to any one class's, which a rare class could hide
# On fewer rows than this a cut that seems as good loses accuracy: it must lead by standard errors.
ENOUGH_ROWS, LEAD = 750, 2.0


def needed_columns(trial: Trial, ground: Ground, crew: FitContext) -> NDArray[np.bool_]:
    """The fewest that serve the held-out rows best, when each fold keeps its own steepest."""
    if not (sizes := np.bincount(ground.held_labels, minlength=ground.n_classes)).all():
        return np.ones(ground.width, bool)  # nothing would speak for that class's columns
    best, metrics = trial.best, trial.recipe.metrics

    def worth(fold: int) -> Floats:
        X, planes = ground.X[ground.glimpses[fold]], metrics[fold].unfolded(best.folds[fold])
        return relevance(planes, X, ground.width) * X[:, : ground.width].std(axis=0)

    def held_scores(fold: int) -> Floats:
        planes = metrics[fold].only(_top(worths[fold], count)).unfolded(best.folds[fold])
        return scores(planes, ground.X, ground.width, ground.held[fold])

    worths = crew.map(worth, ground.folds)
    needed, least, count = ground.width, best.verdict.brier + SLACK, ground.width // 2
    losses = with_all = ground.squared_errors(best.scores, best.verdict.temperature)
    while count:
        crew.check()
        verdict = ground.judge(held := crew.map(held_scores, ground.folds))
        with_few = ground.squared_errors(held, verdict.temperature)
        harm = np.bincount(ground.held_labels, with_few - with_all) / sizes
        if (brier := verdict.brier + SLACK) > RUINED * least or harm.max() > HARMED:
            break
        if brier <= AS_GOOD * least:
            needed, least, losses = count, min(brier, least), with_few
        count = int(KEPT * count)
    clear = len(losses) >= ENOUGH_ROWS or ground.lead(losses, with_all) >= LEAD
    return _top(np.sum(worths, axis=0), needed if clear else ground.width)


def _top(worths: Floats, count: int) -> NDArray[np.bool_]:
    return np.argsort(np.argsort(-worths)) < count
