"""The max-min classifier."""

from typing import Any

import numpy as np

from polysep.estimators.base import BoundaryClassifier, count_or_none
from polysep.model import Model
from polysep.training import incremental
from polysep.training.context import FitContext
from polysep.training.data import Data
from polysep.training.losses import LOG_LOSS
from polysep.training.smooth import search


class MaxMinClassifier(BoundaryClassifier):
    """Each class is a union of polyhedra, whose number and faces are chosen by validation.

    Parameters
    ----------
    max_planes : int or None
        A hard cap on the hyperplanes of each surface. None allows as many as validation rewards.
    curves : "auto", True or False
        Whether a face may follow a learnt piecewise-linear curve in each numeric column. "auto"
        keeps flat faces where they do as well. The paper's method always has flat faces.
    method : "smooth" or "discrete-gradient"
        The default trainer, or the one of Bagirov, Webb and Karasözen.
    max_features : int or None
        Use at most this many of the table's columns.
    class_weight : dict, "balanced" or None
        The cost of an error on each class.
    time_limit : float or None
        Seconds, after which `fit` returns the best model so far.
    n_jobs : int or None
        Threads; None is every core that the process may use. It never changes the model.
    random_state : int or None
        The same seed and table give the same model. None follows `np.random.seed`.
    verbose : bool
        Print progress to standard error.

    Attributes
    ----------
    model_ : Model
        The frozen result, to save, export, explain or predict with.
    path_ : tuple of Stage
        Each size tried, with its training and validation error.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def __init__(
        self,
        max_planes: int | None = None,
        *,
        curves: Any = "auto",
        method: str = "smooth",
        max_features: int | None = None,
        class_weight: Any = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.max_planes = max_planes
        self.curves = curves
        self.method = method
        self.max_features = max_features
        self.class_weight = class_weight
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require("max_planes", "a positive integer or None", count_or_none)
        self._require_one_of("method", "smooth", "discrete-gradient")
        self._require("curves", "'auto', True or False", _is_curves)
        if self.method != "smooth" and self.curves in (True,):
            raise ValueError("The paper's method has flat faces: drop curves=True, or the method.")

    @property
    def _one_hot(self) -> bool:
        return self.method != "smooth"

    def _train(self, data: Data, context: FitContext, rng: np.random.Generator) -> Model:
        if self.method != "smooth":
            return incremental.train(data, context, rng, self.max_planes)
        curves = None if isinstance(self.curves, str) else bool(self.curves)
        return search.train(data, context, rng, LOG_LOSS, self.max_planes, curves)


def _is_curves(value: Any) -> bool:
    return value == "auto" if isinstance(value, str) else isinstance(value, bool | np.bool_)
