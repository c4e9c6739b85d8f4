"""The descent's kernels, each against a slow or independent answer."""

import numpy as np
import pytest
from scipy.special import softmax

from polysep.model import Highest, Model, Sign
from polysep.training.losses import LOG_LOSS
from polysep.training.smooth import adam_kernels, planes
from polysep.training.smooth.adam import Descent, TrainingSet, at_rest
from polysep.training.smooth.neighbours import neighbours
from polysep.training.smooth.preconditioners import Preconditioner
from polysep.training.smooth.sampler import NEIGHBOURS
from polysep.training.smooth.simd import LANES, padded
from tests.training.smooth.cases import curved_basis, flat_basis, random_planes

SHARPNESS = 2.0


def gradient(start, basis, training_set, tiles, reach=0.0):
    """Adam's first moments after one step of no length, which hold the summed gradient."""
    descent = Descent(LOG_LOSS, basis.width, basis.entries, 0, reach, 0, (np.inf,) * 2, 0, 0, 0, 1)
    state, sampler = at_rest(start), training_set.sampler(descent, np.random.default_rng(0))
    descent.run(state, sampler, descent.penalties(start, 1), np.array([[0.0, SHARPNESS]]), tiles)
    return [part[0] / (1 - adam_kernels.MOMENTUM) for part in state[1]]


def face_slopes(values, targets, weights):
    """The smoothed gradient of the loss by each face's value, (rows, 18)."""
    values = values.reshape(-1, 3, 2, 3)
    polyhedra = values.min(axis=3)
    slopes = (softmax(polyhedra.max(axis=2), axis=1) - targets) * weights[:, None] / weights.mean()
    shares = softmax(SHARPNESS * polyhedra, 2)[..., None] * softmax(-SHARPNESS * values, 3)
    return (slopes[..., None, None] * shares).reshape(-1, 18)


def assert_near(found, expected):
    """The kernel's exponential is right to 6%."""
    assert np.linalg.norm(found - expected) < 0.06 * np.linalg.norm(expected)


@pytest.mark.parametrize("width", [1, 16, 37])
@pytest.mark.parametrize("soft", [False, True])
def test_the_gradient_by_dense_weights_agrees_with_numpy(width, soft):
    rng = np.random.default_rng(width)
    basis, raw = flat_basis(width, 2 * LANES, rng)
    X, start = basis.design(raw), random_planes(basis, rng)
    labels, weights = rng.integers(3, size=len(X)), rng.random(len(X))
    targets = rng.dirichlet(np.ones(3), len(X)).astype(np.float32) if soft else np.eye(3)[labels]
    training_set = TrainingSet(X, labels, weights, *[targets] * soft)

    by_weight, by_offset, _ = gradient(start, basis, training_set, tiles=2)
    slopes = face_slopes(X @ start.weights.T, targets, weights)
    expected = slopes.T @ np.column_stack([X[:, :width], np.ones(len(X))])
    assert_near(np.column_stack([by_weight[:, :width], by_offset]), expected)


def test_the_gradient_by_looked_up_steps_agrees_with_numpy():
    rng = np.random.default_rng(0)
    basis, raw = curved_basis(2 * LANES, rng)
    start, labels = random_planes(basis, rng), rng.integers(3, size=len(raw))

    def values(table):
        surfaces = basis.surfaces(start._replace(table=table))
        return Model(basis.encoding, surfaces, Highest(), np.arange(3)).face_scores(raw)

    weights = np.ones(len(raw))
    found = gradient(start, basis, TrainingSet(basis.design(raw), labels, weights), tiles=2)[2]
    slopes = face_slopes(values(start.table), np.eye(3)[labels], weights)
    free = np.flatnonzero(basis.entries.spans)
    expected = np.zeros((len(free), 21))  # a lane for each face, and one for each surface
    for place, lane in np.ndindex(expected.shape):
        moved = start.table.copy()
        moved[free[place], lane] += 1
        expected[place, lane] = ((values(moved) - values(start.table)) * slopes).sum()
    assert_near(found[free, :21], expected)


@pytest.mark.parametrize(("rule", "n_classes"), [(Highest(), 3), (Sign(0), 2), (Sign(1), 2)])
def test_a_model_scores_as_the_planes_that_it_came_from(rule, n_classes):
    rng = np.random.default_rng(0)
    basis, raw = curved_basis(100, rng)
    start = random_planes(basis, rng, rule, n_classes)
    model = Model(basis.encoding, basis.surfaces(start), rule, np.arange(n_classes))
    found = np.diff(basis.scores(start, basis.design(raw)))
    np.testing.assert_allclose(found, np.diff(model.raw_scores(raw)), atol=1e-4)


@pytest.mark.parametrize("n_rows", [200, 3000])
def test_neighbours_are_near_rows_of_the_same_class_that_are_not_held_out(n_rows):
    rng = np.random.default_rng(0)
    X, labels = padded(rng.random((n_rows, 2))), np.arange(n_rows) % 2
    labels[:3] = 2
    weights = 1.0 * (np.arange(n_rows) % 5 != 4)
    near, rows = neighbours(X, labels, weights, rng), np.flatnonzero(weights)[3:]
    assert (labels[near] == labels[:, None]).all()
    assert weights[near[rows]].all()
    assert (near[:3] == np.arange(3)[:, None]).all()  # too small a class
    assert (near[rows] != rows[:, None]).all()
    # So many rows of a class lie nearer than a neighbour, by the area of the disc up to it.
    nearer = np.pi * ((X[near[rows]] - X[rows, None]) ** 2).sum(axis=2) * len(rows) / 2
    assert NEIGHBOURS / 2 < nearer.mean() < 2 * NEIGHBOURS


def test_a_row_moves_only_where_its_neighbour_differs():
    basis, _ = flat_basis(3, 2, np.random.default_rng(0))
    X, labels = padded(np.array([[1.0, 0, 0], [1, 2, 0]])), np.zeros(2, np.intp)
    near = np.array([[1] * NEIGHBOURS, [0] * NEIGHBOURS], np.int32)
    training_set = TrainingSet(X, labels, np.array([1.0, 0]), neighbours=near)
    start = planes.blank(Highest(), basis, np.zeros(2))
    by_weight, by_offset, _ = gradient(start, basis, training_set, tiles=1000, reach=0.4)
    np.testing.assert_allclose(by_weight[0, :3] / by_offset[0], [1, 2 * 0.4 * 0.25, 0], atol=0.05)


@pytest.mark.parametrize("rule", [Highest(), Sign(0), Sign(1)])
def test_raised_planes_move_the_gap_between_two_scores(rule):
    rng = np.random.default_rng(0)
    basis, raw = flat_basis(3, 5, rng)
    start, X = random_planes(basis, rng, rule, 2), basis.design(raw)
    moved = basis.scores(planes.raised(start, np.array([1.0, 3.0])), X)
    np.testing.assert_allclose(np.diff(moved - basis.scores(start, X)), 2, atol=1e-5)


@pytest.mark.parametrize("shape", [(5,), (5, 5)])
def test_a_preconditioner_folds_back_into_the_planes(shape):
    rng = np.random.default_rng(0)
    basis, raw = flat_basis(5, 20, rng)
    preconditioner = Preconditioner("any", rng.normal(size=shape).astype(np.float32))
    X, mapped = basis.design(raw), random_planes(basis, rng)
    unfolded = preconditioner.unfolded(mapped)
    expected = basis.scores(mapped, preconditioner.apply(X))
    np.testing.assert_allclose(basis.scores(unfolded, X), expected, atol=1e-4)
    np.testing.assert_allclose(preconditioner.folded(unfolded).weights, mapped.weights, atol=1e-4)
