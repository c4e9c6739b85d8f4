"""Find whether a few columns do as well as all of them, so that the others can get no weight."""

import numpy as np
from numpy.typing import NDArray

from polysep.model.kernels import Floats
from polysep.training.crew import Crew
from polysep.training.smooth.ground import Ground
from polysep.training.smooth.metrics import relevance
from polysep.training.smooth.planes import padded, scores
from polysep.training.smooth.trials import SLACK, Trial

KEPT = 0.8  # the share of the columns that each cut leaves, after a first that leaves half
RUINED = 1.1  # a cut that multiplies the best Brier score by this is the last
AS_GOOD = 1.002


def needed_columns(trial: Trial, ground: Ground, crew: Crew) -> NDArray[np.bool_]:
    """The fewest that serve the held-out rows best, when each fold keeps its own steepest."""
    metrics, best = trial.recipe.metrics, trial.best
    folds = [metric.unfolded(planes) for metric, planes in zip(metrics, best.folds, strict=False)]

    def worth(fold: int) -> Floats:
        X = ground.X[ground.glimpses[fold]]
        return relevance(folds[fold], X, ground.width) * X[:, : ground.width].std(axis=0)

    def held_scores(fold: int) -> Floats:
        weights = folds[fold].weights * padded(_top(worths[fold], count)[None])
        planes = folds[fold]._replace(weights=weights)
        return scores(planes, ground.X, ground.width, ground.held[fold])

    worths = crew.map(worth, ground.folds)
    needed, least, count = ground.width, best.verdict.brier + SLACK, ground.width // 2
    while count:
        crew.check()
        brier = ground.judge(crew.map(held_scores, ground.folds)).brier + SLACK
        if brier > RUINED * least:
            break
        if brier <= AS_GOOD * least:
            needed, least = count, min(brier, least)
        count = int(KEPT * count)
    return _top(np.sum(worths, axis=0), needed)


def _top(worths: Floats, count: int) -> NDArray[np.bool_]:
    return np.argsort(np.argsort(-worths)) < count
