"""Folds, calibration, and the one comparison between two models."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

from polysep.training.calibration import intercept_corrections
from polysep.training.folds import Folds, held_out
from polysep.training.losses import LOG_LOSS
from polysep.training.rows import Rows
from polysep.training.validation import Option, best_of, evaluate


def drawn(scores, rng):
    """Labels whose true log-odds are these."""
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize("temperature", [0.05, 1, 7])
@pytest.mark.parametrize("bias", [0, 6], ids=["even", "rare classes"])
def test_the_true_temperature_is_found(temperature, bias):
    rng = np.random.default_rng(0)
    true = rng.normal(size=(20_000, 4)) * 1.5 + [bias, 0, 0, 0]
    labels = drawn(true, rng)
    score = evaluate(true * temperature, labels, np.ones(len(labels)))
    assert score.temperature == pytest.approx(temperature, rel=0.05)
    assert score.loss == pytest.approx(log_loss(labels, softmax(true, axis=1)), rel=0.01)


@pytest.mark.parametrize(("scale", "slopes"), [(1, (1, 1)), (3, (0.01, np.inf))])
def test_intercept_corrections_undo_a_bias_in_the_scores(scale, slopes):
    rng = np.random.default_rng(0)
    true, bias = 2 * rng.normal(size=(20_000, 3)), np.array([0.5, 0, -0.5])
    scores, labels = scale * (true + bias), drawn(true, rng)
    found = intercept_corrections(scores, labels, np.ones(len(true)), 1e-4, slopes)
    np.testing.assert_allclose((found - found[1]) / scale, -bias, atol=0.07)


def test_the_comparison_sees_probabilities_where_the_labels_are_the_same():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(20_000, 2)) * [0, 0.7] + [4, 0]
    labels, weights = drawn(true, rng), np.ones(len(true))
    constant = Option(evaluate(np.tile([4.0, 0], (len(true), 1)), labels, weights), 0)
    informed = Option(evaluate(true, labels, weights), 3)
    assert informed.score.error == constant.score.error
    assert best_of([constant, informed]) is informed


def test_a_gain_within_chance_does_not_pay_for_a_larger_model():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(500, 2))
    labels, weights = drawn(true, rng), np.ones(len(true))
    blurred = (true + 0.2 * rng.normal(size=true.shape) for _ in range(2))
    better, worse = sorted((evaluate(s, labels, weights) for s in blurred), key=lambda s: s.loss)
    assert best_of([Option(worse, 0), Option(better, 0)]).score is better
    assert best_of([Option(worse, 0), Option(better, 8)]).score is worse


def test_folds_keep_groups_whole_and_every_class_in_training():
    rng = np.random.default_rng(0)
    labels = np.array([2, *rng.integers(2, size=199)])
    rows = Rows(np.zeros((200, 1)), labels, np.ones(200), np.ones(200, int))
    held = held_out(rows, 5, rng)
    np.testing.assert_array_equal(held.sum(axis=0), labels != 2)
    assert np.ptp(held @ (labels == 1)) <= 1
    groups = rng.integers(30, size=200)
    held = held_out(replace(rows, groups=groups), 5, rng)
    assert all(np.ptp(held[:, groups == group], axis=1).max() == 0 for group in set(groups))
    assert held[:, 0].sum() == 0


@pytest.mark.parametrize("seed", range(4))
def test_folds_of_groups_hold_out_enough_rows_of_every_class(seed):
    groups = np.append(np.arange(9000) % 30, np.arange(30, 70))  # the last are of one row each
    rows = Rows(np.zeros((9040, 1)), groups % 10, np.ones(9040), np.ones(9040, int), groups)
    folds = Folds.stratified(rows, LOG_LOSS, np.random.default_rng(seed))
    unseen = (folds.trained[:-1] == 0).any(axis=0)
    assert unseen.sum() == len(folds.labels) >= 1500
    assert len(set(rows.labels[unseen])) == 10


def test_the_copies_of_a_row_are_divided_among_the_folds():
    rows = Rows(np.zeros((2, 1)), np.arange(2), np.array([10.0, 7]), np.array([10, 7]))
    held = held_out(rows, 5, np.random.default_rng(0))
    np.testing.assert_allclose(np.sort(held, axis=0).T, [[2] * 5, [1, 1, 1, 2, 2]])
