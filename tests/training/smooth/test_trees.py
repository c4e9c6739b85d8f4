"""The boosted trees that teach curves, and the one tree whose leaves are boxes."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

from polysep.model import Categorical, Encoding, Model
from polysep.training.context import FitContext
from polysep.training.folds import Folds
from polysep.training.losses import LOG_LOSS
from polysep.training.smooth.boosting import Bins, BoostedTrees
from polysep.training.smooth.decision_tree import DecisionTree
from polysep.training.smooth.knots import curved_basis
from tests.training.smooth.cases import rows_of, unscaled


def boosted(encoding, raw, labels):
    folds = Folds.stratified(rows_of(raw, labels), LOG_LOSS, np.random.default_rng(0))
    trees = BoostedTrees(Bins(encoding, raw), folds, 0, np.zeros(labels.max() + 1), 0)
    return trees.boost(300, FitContext()), folds


def test_boosted_trees_near_the_true_odds_of_numbers_levels_and_missing_values():
    rng = np.random.default_rng(0)
    colour = Categorical("colour", tuple((name,) for name in "abcdef"))
    encoding = Encoding((*unscaled(2, flags_gaps=True).columns, colour))
    raw = np.column_stack([rng.normal(size=(20_000, 2)), rng.integers(6, size=20_000)])
    raw[::5, 1] = np.nan
    truth = expit(3 * (raw[:, 0] > 0.3) * (raw[:, 2] % 2) - 2 * np.isnan(raw[:, 1]) - 0.5)
    trees, folds = boosted(encoding, raw, (rng.random(len(raw)) < truth) * 1)
    held = folds.held[0]
    np.testing.assert_allclose(trees.scores(raw[held]), trees.held_scores, atol=1e-4)
    assert np.abs(expit(np.diff(trees.held_scores)[:, 0]) - truth[held]).mean() < 0.04


def test_a_threshold_and_a_placeholder_get_knots_on_both_sides():
    rng = np.random.default_rng(0)
    raw = rng.integers(200, size=(4000, 2)).astype(float)
    raw[::10, 1] = 77
    trees, folds = boosted(unscaled(2), raw, (raw[:, 0] > 122) * 1)
    first, second = curved_basis(unscaled(2), folds.rows, trees).encoding.columns
    assert {122, 123} <= set(first.knots)
    assert {76, 77, 78} <= set(second.knots)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_boxes_say_what_the_tree_says(n_classes):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (900, 3)).astype(np.float32)
    labels = (X[:, 0] // 3 + X[:, 1] // 2 + (rng.random(900) < 0.1)).astype(int) % n_classes
    tree = DecisionTree(X[:60], labels[:60], np.ones(60), n_classes, rng)
    for price in 0.01, 1.1, 100:
        model = Model(unscaled(3), *tree.surfaces(price), np.arange(n_classes))
        np.testing.assert_array_equal(model.predict(X), tree.predict(X, price))
    full = DecisionTreeClassifier().fit(X[:60], labels[:60])
    assert np.mean(tree.predict(X[:60], 0.01) == labels[:60]) == full.score(X[:60], labels[:60])
    assert tree.n_leaves(100) == 1
