"""The linear and quadratic classifiers of Péton, Sawhney and Vial."""

import numbers
import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from polysep.estimators.base import BoundaryClassifier, count_or_none
from polysep.model import Encoding, Model
from polysep.training.context import FitContext
from polysep.training.convex.binary_problems import BinaryProblems
from polysep.training.convex.fitting import affordable_quadrics, train
from polysep.training.convex.problem import StoppingRule
from polysep.training.convex.solvers import Method
from polysep.training.convex.terms import Terms
from polysep.training.data import Data


@dataclass(eq=False, repr=False, kw_only=True)
class _ConvexClassifier(BoundaryClassifier):
    """Problem (5) of the paper. A subclass says which terms a surface may have."""

    alpha: float | str = "auto"
    solver: str = "auto"
    keep: str = "objective"
    multiclass: str = "ovo"
    tol: float = 1e-6
    max_iter: int | None = None
    max_features: int | None = None
    class_weight: Any = None
    time_limit: float | None = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False

    @abstractmethod
    def _candidates(self, data: Data, problems: BinaryProblems) -> list[Terms]:
        """The patterns of terms to choose among, simplest first."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require("alpha", "'auto' or a finite number from 0 up", _is_alpha)
        self._require_one_of("solver", "auto", "accpm", "interior-point")
        self._require_one_of("keep", "objective", "errors")
        self._require_one_of("multiclass", "ovo", "ovr")
        self._require(
            "tol",
            "between 0 and 1",
            lambda tol: isinstance(tol, numbers.Real) and 0 < float(tol) < 1,
        )
        self._require("max_iter", "a positive integer or None", count_or_none)
        if self.keep == "errors" and self.solver == "interior-point":
            raise ValueError("keep='errors' picks among h-ACCPM's iterates: use solver='accpm'.")
        if self.keep == "errors" and self.max_iter == 1:
            raise ValueError("The first iterate is the null surface: raise max_iter above 1.")

    def _train(self, data: Data, context: FitContext, rng: np.random.Generator) -> Model:
        balance = data.class_weights if self.class_weight == "balanced" else None
        problems = BinaryProblems.among(len(data.classes), self.multiclass == "ovo", balance)
        by_errors = self.keep == "errors"
        stopping = StoppingRule(context, self.tol, self.max_iter, len(problems))
        method = Method(self.solver, "objective", stopping)
        if by_errors:  # the paper balances the classes in its objective, but counts plain rows
            method = Method("accpm", "costs" if balance is None else "rows", stopping)
        alpha = None if self.alpha == "auto" else float(self.alpha)
        candidates = self._candidates(data, problems)
        model, choice, solutions = train(data, problems, candidates, alpha, method, rng)
        self.alpha_ = choice.alpha
        self.n_iter_ = max(solution.iterations for solution in solutions)
        # The paper's own rule is a fixed number of cuts, which makes no claim to an optimum.
        self._converged = by_errors or all(solution.converged for solution in solutions)
        return model

    def _warn_of_the_fit(self) -> None:
        if not self._converged:
            warnings.warn(
                f"The solver stopped short of tol={self.tol:g} after {self.n_iter_:,} iterations: "
                "raise max_iter, alpha or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )


@dataclass(eq=False, repr=False)
class LinearClassifier(_ConvexClassifier):
    """One hyperplane between two classes, which minimises the mean violation of a margin.

    `max_features`, `time_limit`, `n_jobs`, `random_state` and `verbose` are as in
    `MaxMinClassifier`.

    Parameters
    ----------
    alpha : float or "auto"
        The objective adds alpha / 2 times the squared weights of the encoded columns. "auto"
        chooses by validation. 0, with `class_weight="balanced"`, is the paper's problem (5).
    solver : "auto", "accpm" or "interior-point"
        Both reach the same optimum; "auto" takes the faster for the table's shape.
    keep : "objective" or "errors"
        Return the optimum, or as in the paper the h-ACCPM iterate with the fewest training errors.
        Errors are weighted, except that "balanced" applies to the objective alone.
    multiclass : "ovo" or "ovr"
        One surface per pair of classes and a vote, or one per class against the rest.
    tol : float
        The relative gap to the optimum at which the solver stops.
    max_iter : int or None
        The most cuts, or interior-point steps, for each surface.
    class_weight : dict, "balanced" or None
        The cost of an error on each class. "balanced" gives a surface's two sides equal weight.

    Attributes
    ----------
    model_ : Model
        The frozen result, to save, export, explain or predict with.
    alpha_ : float
        The alpha that was used.
    n_iter_ : int
        The most iterations that a surface took.
    path_ : tuple of Stage
        One stage, with its training error, and its validation error if anything was chosen.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    alpha: float | str = "auto"

    def _candidates(self, data: Data, problems: BinaryProblems) -> list[Terms]:
        return [Terms.linear(data.encoding)]


@dataclass(eq=False, repr=False)
class QuadraticClassifier(_ConvexClassifier):
    """`LinearClassifier` with products of columns as further terms, so that a surface is a quadric.

    The other parameters and the attributes are those of `LinearClassifier`.

    Parameters
    ----------
    terms : "auto", "diagonal", "full" or a list of column pairs
        The products: each numeric column's square, every product of two columns, or those listed,
        by name or position, such as `[("age", "age"), ("age", "dose")]`. "auto" chooses between
        the first two by validation; on a table too large for the full form it takes the diagonal.
    """

    terms: Any = "auto"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require("terms", "'auto', 'diagonal', 'full' or a list of column pairs", _is_terms)

    def _candidates(self, data: Data, problems: BinaryProblems) -> list[Terms]:
        encoding = data.encoding
        if not isinstance(self.terms, str):
            pairs = [(_position(a, encoding), _position(b, encoding)) for a, b in self.terms]
            return [Terms.between(encoding, pairs)]
        if self.terms == "auto":
            return affordable_quadrics(data, problems)
        return [Terms.full(encoding) if self.terms == "full" else Terms.diagonal(encoding)]


def _is_alpha(value: Any) -> bool:
    if isinstance(value, str):
        return value == "auto"
    return isinstance(value, numbers.Real) and 0 <= float(value) < np.inf


def _is_terms(value: Any) -> bool:
    if isinstance(value, str):
        return value in ("auto", "diagonal", "full")
    sequence = (list, tuple, np.ndarray)
    return isinstance(value, sequence) and all(
        isinstance(pair, sequence) and len(pair) == 2 for pair in value
    )


def _position(column: Any, encoding: Encoding) -> int:
    if isinstance(column, numbers.Integral) and 0 <= int(column) < len(encoding.names):
        return int(column)
    if isinstance(column, str) and column in encoding.names:
        return encoding.names.index(column)
    raise ValueError(
        f"terms names {column!r}, which is not a column: give a column's name, or its position "
        f"from 0 to {len(encoding.names) - 1}."
    )
