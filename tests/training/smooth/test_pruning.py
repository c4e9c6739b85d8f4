"""Pruning drops what makes no difference, and nothing else."""

import numpy as np

from polysep.model import Model, Sign, Surfaces
from polysep.training.context import FitContext
from polysep.training.losses import LOG_LOSS
from polysep.training.smooth.face_pruning import fewer_faces
from polysep.training.smooth.probes import Probes
from polysep.training.smooth.weight_pruning import fewer_knots, fewer_weights
from tests.training.smooth.cases import rows_of, unscaled

RAW = np.random.default_rng(0).normal(size=(500, 2))
KNOTS = (-2.0, -1.0, 0.0, 1.0, 2.0)


def pruned(prune, encoding, polyhedra, price):
    """The model before and after."""
    model = Model(encoding, Surfaces.of([list(map(np.array, polyhedra))]), Sign(), np.arange(2))
    probes = Probes.around(rows_of(RAW), model, LOG_LOSS, np.random.default_rng(0))
    return model, prune(model, probes, price, FitContext())


def test_exactly_the_idle_faces_go():
    square = [[1, 0, 1], [-1, 0, 1], [0, 1, 1], [0, -1, 1]]
    far_face, copied_face, lower_polyhedron = [1, 1, 50], square[0], np.add(square, [0, 0, -0.5])
    polyhedra = [lower_polyhedron, [*square, far_face, copied_face]]
    model, small = pruned(fewer_faces, unscaled(2), polyhedra, 1e-9)
    assert small.n_planes == 4
    np.testing.assert_array_equal(small.raw_scores(RAW), model.raw_scores(RAW))


def test_a_curve_keeps_only_the_knots_at_which_it_bends():
    face = [1, 1, -2, -2, 0, 3, 0, 0, 0.5]  # a peak in the first column, and a step in the second
    model, small = pruned(fewer_knots, unscaled(2, knots=KNOTS), [[face]], 1e-3)
    assert [column.knots for column in small.encoding.columns] == [(-2, 0, 2), (-1, 0)]
    np.testing.assert_allclose(small.raw_scores(RAW), model.raw_scores(RAW), atol=1e-9)


def test_faces_share_a_curve_in_which_they_barely_differ():
    faces = [[1, 1, 1, 1, 1, 0, 2, 0, 0], [-1, -1, -1, -1, 1.01, 0, 1.99, 0, 0]]
    model, small = pruned(fewer_weights, unscaled(2, knots=KNOTS), [faces], 1e-3)
    first, second = small.surfaces.weights
    np.testing.assert_array_equal(first[4:], second[4:])
    np.testing.assert_allclose(small.raw_scores(RAW), model.raw_scores(RAW), atol=0.03)
