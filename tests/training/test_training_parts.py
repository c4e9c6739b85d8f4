"""The default trainer's parts, each against a slow or independent answer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.tree import DecisionTreeClassifier

from polysep.model import Encoding, Highest, Model, Numeric, Sign, Surfaces
from polysep.training.boxes import Tree
from polysep.training.calibration import evaluate, intercept_corrections
from polysep.training.context import FitContext
from polysep.training.pruning import pruned
from polysep.training.rows import Rows
from polysep.training.smooth import descent, kernels, planes
from polysep.training.smooth.feed import MATES, Lesson
from polysep.training.smooth.metrics import Metric
from polysep.training.smooth.vicinity import neighbours


def unscaled(width):
    return Encoding(tuple(Numeric(f"x{j}", 0.0, 1.0, 0.0, 1.0, 1.0) for j in range(width)))


def random_planes(width, rng):
    grown = planes.grown(planes.blank(3, Highest(), width), planes.Shape(2, 3), width, rng)
    return grown._replace(weights=planes.padded(rng.normal(0, width**-0.5, (18, width))))


@pytest.mark.parametrize("width", [1, 16, 37])
def test_the_kernels_gradient_agrees_with_numpy(width):
    rng = np.random.default_rng(width)
    X, labels, weights = rng.normal(size=(32, width)), rng.integers(3, size=32), rng.random(32)
    start = random_planes(width, rng)
    values = (X @ start.weights[:, :width].T).reshape(32, 3, 2, 3)
    polyhedron_scores = values.min(axis=3)
    scores = polyhedron_scores.max(axis=2)
    slopes = (softmax(scores, axis=1) - np.eye(3)[labels]) * weights[:, None] / weights.mean()
    slopes = (
        slopes[..., None, None]
        * softmax(2 * polyhedron_scores, 2)[..., None]
        * softmax(-2 * values, 3)
    )
    expected = slopes.reshape(32, 18).T @ np.column_stack([X, np.ones(32)])

    np.testing.assert_allclose(planes.scores(start, planes.padded(X), width), scores, atol=1e-5)
    lesson = Lesson(planes.padded(X), width, labels, weights, noise=0.0, sparsity=0.0)
    moments = descent.at_rest(start)
    kernels.descend(start, moments, lesson.feed(rng), np.array([[0.0, 2.0]]), 2, 0.0)
    found = np.column_stack([moments.weights[0, :, :width], moments.offsets[0]])
    # The kernel's exponential is right to 6%.
    gap = np.linalg.norm(found / (1 - kernels.MOMENTUM) - expected)
    assert gap < 0.05 * np.linalg.norm(expected)


@pytest.mark.parametrize("n_rows", [200, 3000])
def test_neighbours_are_near_rows_of_the_same_class_that_are_not_held_out(n_rows):
    rng = np.random.default_rng(0)
    X, labels = planes.padded(rng.random((n_rows, 2))), np.arange(n_rows) % 2
    labels[:3] = 2
    weights = 1.0 * (np.arange(n_rows) % 5 != 4)
    mates, rows = neighbours(X, labels, weights, rng), np.flatnonzero(weights)[3:]
    assert (labels[mates] == labels[:, None]).all()
    assert weights[mates[rows]].all()
    assert (mates[:3] == np.arange(3)[:, None]).all()  # too small a class
    assert (mates[rows] != rows[:, None]).all()
    # So many rows of a class lie nearer than a neighbour, by the area of the disc up to it.
    nearer = np.pi * ((X[mates[rows]] - X[rows, None]) ** 2).sum(axis=2) * len(rows) / 2
    assert MATES / 2 < nearer.mean() < 2 * MATES


def test_a_row_is_shaken_only_where_its_neighbour_differs():
    X, labels = planes.padded(np.array([[1.0, 0, 0], [1, 2, 0]])), np.zeros(2, np.intp)
    mates = np.array([[1] * MATES, [0] * MATES], np.int32)
    lesson = Lesson(X, 3, labels, np.array([1.0, 0]), 0.0, 0.0, reach=0.4, mates=mates)
    start = planes.blank(2, Highest(), 3)
    moments, feed = descent.at_rest(start), lesson.feed(np.random.default_rng(0))
    kernels.descend(start, moments, feed, np.array([[0.0, 2.0]]), 1000, 0.0)
    mean_row = moments.weights[0, 0, :3] / moments.offsets[0, 0]
    np.testing.assert_allclose(mean_row, [1, 2 * 0.4 * 0.25, 0], atol=0.05)


@pytest.mark.parametrize(("scale", "slopes"), [(1, (1, 1)), (3, (0.01, np.inf))])
def test_intercept_corrections_undo_a_bias_in_the_scores(scale, slopes):
    rng = np.random.default_rng(0)
    true = 2 * rng.normal(size=(20_000, 3))
    labels = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    bias = np.array([0.5, 0, -0.5])
    found = intercept_corrections(scale * (true + bias), labels, np.ones(len(true)), 1e-4, slopes)
    np.testing.assert_allclose((found - found[1]) / scale, -bias, atol=0.07)


@pytest.mark.parametrize("rule", [Highest(), Sign(0), Sign(1)])
def test_raised_planes_move_the_gap_between_two_scores(rule):
    rng = np.random.default_rng(0)
    start = planes.grown(planes.blank(2, rule, 3), planes.Shape(2, 2), 3, rng)
    X = planes.padded(rng.normal(size=(5, 3)))
    moved = planes.scores(planes.raised(start, np.array([1.0, 3.0])), X, 3)
    np.testing.assert_allclose(np.diff(moved - planes.scores(start, X, 3)), 2, atol=1e-5)


@pytest.mark.parametrize("shape", [(5,), (5, 5)])
def test_a_metric_folds_back_into_the_planes(shape):
    rng = np.random.default_rng(0)
    metric = Metric("any", rng.normal(size=shape).astype(np.float32))
    X, mapped = planes.padded(rng.normal(size=(20, 5))), random_planes(5, rng)
    expected = planes.scores(mapped, metric.apply(X), 5)
    np.testing.assert_allclose(planes.scores(metric.unfolded(mapped), X, 5), expected, atol=1e-5)
    np.testing.assert_allclose(
        metric.folded(metric.unfolded(mapped)).weights, mapped.weights, atol=1e-4
    )


@pytest.mark.parametrize("n_classes", [2, 4])
def test_boxes_say_what_the_tree_says(n_classes):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (900, 3)).astype(np.float32)
    labels = (X[:, 0] // 3 + X[:, 1] // 2 + (rng.random(900) < 0.1)).astype(int) % n_classes
    tree = Tree(X[:60], labels[:60], np.ones(60), n_classes, rng)
    for price in 0.01, 1.1, 100:
        model = Model(unscaled(3), *tree.surfaces(price), np.arange(n_classes))
        np.testing.assert_array_equal(model.predict(X), tree.predict(X, price))
    full = DecisionTreeClassifier().fit(X[:60], labels[:60])
    assert np.mean(tree.predict(X[:60], 0.01) == labels[:60]) == full.score(X[:60], labels[:60])
    assert tree.n_leaves(100) == 1


def test_pruning_drops_exactly_the_idle_parts():
    square = [[1, 0, 1], [-1, 0, 1], [0, 1, 1], [0, -1, 1]]
    far_face, copied_face, lower_polyhedron = [1, 1, 50], square[0], np.add(square, [0, 0, -0.5])
    surfaces = Surfaces.of([[lower_polyhedron, np.array([*square, far_face, copied_face])]])
    model = Model(unscaled(2), surfaces, Sign(), np.arange(2))
    X = np.random.default_rng(0).normal(size=(300, 2))
    small = pruned(model, X, 1e-9, FitContext(), np.random.default_rng(0))
    assert small.n_planes == 4
    np.testing.assert_array_equal(small.decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("temperature", [0.05, 1, 7])
def test_the_true_temperature_is_found(temperature):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 4)) * 2 * temperature
    labels = (scores / temperature + rng.gumbel(size=scores.shape)).argmax(axis=1)
    validation_score = evaluate(scores, labels, np.ones(len(labels)))
    misses = softmax(scores / temperature, axis=1) - np.eye(4)[labels]
    assert validation_score.temperature == pytest.approx(temperature, rel=0.1)
    assert validation_score.brier == pytest.approx((misses**2).sum(axis=1).mean(), rel=0.01)


def test_folds_keep_groups_whole_and_every_class_in_training():
    rng = np.random.default_rng(0)
    labels = np.array([2, *rng.integers(2, size=199)])
    rows = Rows(np.zeros((200, 1)), labels, np.ones(200), np.ones(200, int))
    held = rows.held_out(5, rng)
    np.testing.assert_array_equal(held.sum(axis=0), labels != 2)
    assert np.ptp(held @ (labels == 1)) <= 1
    groups = rng.integers(30, size=200)
    held = replace(rows, groups=groups).held_out(5, rng)
    assert all(np.ptp(held[:, groups == group], axis=1).max() == 0 for group in set(groups))
    assert held[:, 0].sum() == 0


def test_the_copies_of_a_row_are_divided_among_the_folds():
    rows = Rows(np.zeros((2, 1)), np.arange(2), np.array([10.0, 7]), np.array([10, 7]))
    held = rows.held_out(5, np.random.default_rng(0))
    np.testing.assert_allclose(np.sort(held, axis=0).T, [[2] * 5, [1, 1, 1, 2, 2]])
