"""The three estimators as citizens of scikit-learn."""

import pickle
from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_random_state
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from polysep import LinearClassifier, MaxMinClassifier, QuadraticClassifier

ESTIMATORS = [LinearClassifier(), QuadraticClassifier(), MaxMinClassifier()]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


@parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_estimator
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@each_estimator
def test_a_grid_search_over_a_pipeline_finds_that_one_column_is_too_few(estimator):
    X = np.random.default_rng(0).normal(size=(150, 2)) * [1.3, 1]
    y = np.sign(X[:, 0] + 1.3 * X[:, 1])
    pipeline = make_pipeline(PCA(), clone(estimator))
    name = f"{pipeline.steps[-1][0]}__max_features"
    search = GridSearchCV(pipeline, {name: [1, 2]}, cv=2).fit(X, y)
    assert search.best_params_ == {name: 2}
    assert search.best_score_ > 0.9


@each_estimator
def test_a_clone_and_a_pickle_give_the_same_scores(estimator):
    X, y = load_iris(return_X_y=True, as_frame=True)
    fitted = clone(estimator).fit(X, y)
    for twin in (clone(fitted).fit(X, y), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(twin.decision_function(X), fitted.decision_function(X))


def test_no_random_state_follows_the_global_seed(request):
    state = check_random_state(None)  # the one that np.random.seed sets
    request.addfinalizer(partial(state.set_state, state.get_state()))
    X, y = load_iris(return_X_y=True)

    def scores(seed):
        state.seed(seed)
        return MaxMinClassifier(2, random_state=None).fit(X, y).decision_function(X)

    np.testing.assert_array_equal(scores(1), scores(1))
    assert not np.array_equal(scores(1), scores(2))
