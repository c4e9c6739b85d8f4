"""What the estimators share: validation, encoding, and answering through the fitted model."""

import numbers
import warnings
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from polysep.estimators.inputs import labelled, tally, thread_count
from polysep.estimators.padding import PaddedModel
from polysep.model import Categorical, Ignored, Model
from polysep.model.arrays import Floats
from polysep.model.lazy import is_dask, outline
from polysep.model.surfaces import frozen
from polysep.model.table import Records, as_table
from polysep.training.columns import MANY_NUMERALS, UNIQUE
from polysep.training.context import FitContext, serial_blas
from polysep.training.coverage import with_coverage
from polysep.training.data import Data, prepare
from polysep.training.feature_elimination import with_best_columns
from polysep.training.sources import Source

ROWS_PER_LEVEL = 10  # a text column with fewer may not be a category at all


class BoundaryClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A subclass has the parameters below, and says how encoded rows become a model."""

    max_features: int | None
    class_weight: Any
    time_limit: float | None
    n_jobs: int | None
    random_state: Any
    verbose: bool

    @abstractmethod
    def _train(self, data: Data, context: FitContext, rng: np.random.Generator) -> Model:
        """The model for these rows, with its temperature and path."""

    def _warn_of_the_fit(self) -> None:
        """Called once, for the last training: any earlier ones only served to choose columns."""

    @property
    def _one_hot(self) -> bool:
        """Whether the trainer needs a dense column for every level of a category."""
        return True

    def _check_parameters(self) -> None:
        self._require("max_features", "a positive integer or None", count_or_none)
        self._require("time_limit", "a positive number of seconds or None", positive_or_none)
        self._require(
            "n_jobs",
            "an integer other than 0, or None",
            lambda n: n is None or (isinstance(n, numbers.Integral) and n != 0),
        )

    def _require(self, name: str, wanted: str, valid: Any) -> None:
        if not valid(value := getattr(self, name)):
            raise ValueError(f"{name} must be {wanted}, not {value!r}.")

    def _require_one_of(self, name: str, *choices: str) -> None:
        wanted = " or ".join(map(repr, choices))
        self._require(name, wanted, lambda value: isinstance(value, str) and value in choices)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from a table as it is, with its numbers, categories, dates and missing values.

        Parameters
        ----------
        X : array, sparse matrix or data frame
            The table, in memory or on Dask.
        y : array or column
            The class of each row.
        sample_weight : array or None
            A weight per row. A row of weight zero is as good as absent. A class that has no
            weight stays in `classes_`, with probability 0, but is not in `model_`.
        groups : array or None
            A label per row. Rows of one group never straddle a validation split.
        """
        self._check_parameters()
        context = FitContext(thread_count(self.n_jobs), self.time_limit, self.verbose)
        # A stream of its own: the table may have been drawn from the same seed.
        rng = np.random.default_rng(self._seed()).spawn(1)[0]
        table = as_table(outline(X) if is_dask(X) else X)
        beside = y, sample_weight, groups, self.class_weight
        source: Source
        if is_dask(X):
            from polysep.estimators.partitioned import partitioned

            context.note(f"reading {X.npartitions:,} partitions")
            source, classes, factors = partitioned(X, *beside)
        else:
            source, classes, factors = labelled(table, *beside)
        data = prepare(source, classes[factors > 0], factors[factors > 0], rng, self._one_hot)
        _warn_of_doubtful_columns(data)
        train = partial(self._train, context=context, rng=rng)
        with serial_blas():
            model = with_best_columns(train, data, self.max_features, context, rng)
            model = with_coverage(model, data.raw)
        self._warn_of_the_fit()
        self.model_, self.classes_, self.path_ = model, frozen(classes), model.path
        self.n_features_in_ = table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if table.named:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        table = self._matching(X)
        return self.model_.predict(table)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        table = self._matching(X)
        return self._over_all_classes().predict_proba(table)

    def decision_function(self, X: Any) -> Floats:
        """The score of each class; with two classes one number, positive for `classes_[1]`."""
        table = self._matching(X)
        return self._over_all_classes().decision_function(table)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The weighted share of rows that `predict` gets right."""
        table = self._matching(X)
        if is_dask(X):
            from polysep.estimators.partitioned import tallied

            right, whole = tallied(self.model_, X, y, sample_weight)
        else:
            right, whole = tally(self.model_, table, y, sample_weight)
        return float(right / whole)

    def _over_all_classes(self) -> Model | PaddedModel:
        """What answers with a column for each of `classes_`."""
        if len(self.classes_) == len(self.model_.classes):
            return self.model_
        return PaddedModel(self.model_, self.classes_)

    def _matching(self, X: Any) -> Any:
        """The table, if its columns are those of `fit`. Only a mismatch pays for scikit-learn."""
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        if is_dask(X):
            self._matching(outline(X))
            return X
        table, encoding = as_table(X), self.model_.encoding
        if not isinstance(table, Records) and (  # keys have no order: the model matches them
            table.named != encoding.named
            or table.shape[1] != self.n_features_in_
            or (table.named and table.names != encoding.names)
        ):
            validate_data(self, X, reset=False, skip_check_array=True)
        return table

    def _seed(self) -> Any:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return check_random_state(self.random_state).randint(2**31)
        return self.random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def positive_or_none(value: Any) -> bool:
    return value is None or (isinstance(value, numbers.Real) and float(value) > 0)


def count_or_none(value: Any) -> bool:
    return value is None or (isinstance(value, numbers.Integral) and int(value) > 0)


def _warn_of_doubtful_columns(data: Data) -> None:
    for column in data.encoding.columns:
        if isinstance(column, Ignored) and column.reason == UNIQUE:
            warnings.warn(f"Column {column.name!r} is left out: {UNIQUE}.", stacklevel=3)
        elif isinstance(column, Categorical) and len(column.levels) > max(
            MANY_NUMERALS, data.n_rows / ROWS_PER_LEVEL
        ):
            warnings.warn(
                f"Column {column.name!r} is read as {len(column.levels)} categories with few rows "
                f"each, such as {column.levels[0][0]!r}. If it holds amounts or dates, convert it; "
                "if it names a person or a thing, leave it out or use it as the groups.",
                stacklevel=3,
            )
