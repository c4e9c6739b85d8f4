"""A class without weight keeps its place in the estimators' answers, but not in the model."""

import dask.array as da
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression

from polysep import LinearClassifier, MaxMinClassifier, QuadraticClassifier

each_estimator = pytest.mark.parametrize(
    "estimator", [LinearClassifier(), QuadraticClassifier(), MaxMinClassifier(2)], ids=repr
)


def blobs(n_classes):
    X, codes = make_blobs(40 * n_classes, centers=8 * np.eye(n_classes), random_state=0)
    return X, np.array(["a", "b", "c", "d"])[codes]


@each_estimator
@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize("by_class_weight", [False, True])
def test_the_class_has_a_column_that_never_wins(estimator, n_classes, by_class_weight):
    X, y = blobs(n_classes)
    kept = y != "b"
    if by_class_weight:
        fitted = clone(estimator).set_params(class_weight={"b": 0}).fit(X, y)
    else:
        fitted = clone(estimator).fit(X, y, sample_weight=kept)
    without = clone(estimator).fit(X[kept], y[kept])
    assert fitted.classes_.tolist() == sorted(set(y))
    assert fitted.model_.classes.tolist() == without.classes_.tolist()

    X = np.vstack([X, 1e30 * X[:5]])
    chances, scores = fitted.predict_proba(X), fitted.decision_function(X)
    np.testing.assert_allclose(chances, np.insert(without.predict_proba(X), 1, 0, axis=1))
    assert scores.shape == chances.shape
    assert np.isfinite(scores).all()
    assert (np.delete(scores, 1, axis=1).min(axis=1) - scores[:, 1] > 999).all()
    np.testing.assert_array_equal(fitted.classes_[scores.argmax(axis=1)], fitted.predict(X))


@each_estimator
def test_on_dask_the_answers_are_padded_lazily(estimator):
    X, y = blobs(3)
    lazy = da.from_array(X, (50, -1))
    fitted = clone(estimator).fit(lazy, y, sample_weight=y != "a")
    assert fitted.classes_.tolist() == ["a", "b", "c"]
    for method in (fitted.predict_proba, fitted.decision_function):
        assert method(lazy).shape == (len(X), 3)
        np.testing.assert_array_equal(method(lazy).compute(), method(X))


@each_estimator
def test_calibration_and_soft_voting_keep_the_labels(estimator):
    X, y = blobs(3)
    kept = y != "a"
    voters = [("ours", estimator), ("theirs", LogisticRegression())]
    for wrapper in (
        CalibratedClassifierCV(estimator, cv=2),
        VotingClassifier(voters, voting="soft"),
    ):
        assert wrapper.fit(X, y, sample_weight=kept).score(X[kept], y[kept]) > 0.95
