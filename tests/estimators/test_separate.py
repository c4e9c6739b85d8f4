"""`separate` parts any two disjoint sets, with no plane to spare."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer

from polysep import load, separate
from polysep.training.separation import search


def checked(A, B):
    model = separate(A, B)
    assert (model.decision_function(A) < 0).all()
    assert (model.decision_function(B) > 0).all()
    return model


def assert_no_plane_to_spare(model, A, B):
    """Without any one face, or any one polyhedron, some row is on the wrong side."""
    surfaces = model.surfaces
    X = np.vstack([model.encoding.transform(A), model.encoding.transform(B)])
    inside = (np.arange(len(X)) >= len(A)) == model.rule.inside
    above = surfaces.weights @ X.T + surfaces.offsets[:, None] > 0
    polyhedra = [above[faces] for faces in surfaces.polyhedra(0)]
    holds = np.array([faces.all(axis=0) for faces in polyhedra])
    for index, faces in enumerate(polyhedra):
        assert not np.delete(holds, index, axis=0).any(axis=0)[inside].all()
        for face in range(len(faces)):
            assert np.delete(faces, face, axis=0).all(axis=0)[~inside].any()


def checkerboard(rng):
    width = rng.integers(2, 5)
    X = np.indices([rng.integers(2, 2 + 12 // width)] * width).reshape(width, -1).T
    return X, X.sum(axis=1) % 2 == 1


def rings(rng):
    ring = np.arange(120) % rng.integers(2, 6)
    angle, radius = rng.uniform(0, 2 * np.pi, 120), 1 + ring * rng.choice([1, 1e-3])
    return radius[:, None] * np.c_[np.cos(angle), np.sin(angle)], ring % 2 == 1


def collinear(rng):
    steps = np.arange(rng.integers(3, 40))
    return np.outer(steps, rng.normal(size=rng.integers(1, 6))), steps % 2 == 1


def nearly_equal(rng):
    X = rng.normal(size=(30, rng.integers(1, 6)))
    nudge = rng.choice([-1, 1], X.shape) * rng.choice([1e-9, 1e-6])
    return np.vstack([X, X + nudge]), np.arange(60) >= 30


def nested_scales(rng):
    X = rng.normal(size=(60, 3)) * 10.0 ** rng.choice([-7, -3, 0], (60, 1))
    return X, np.arange(60) % 2 == 1


def outliers(rng):
    X = rng.normal(size=(200, 2))
    X[:3] *= rng.choice([1e6, 1e15, 1e60], (3, 1))
    return X, (X[:, 0] * X[:, 1] > 0) ^ (np.arange(200) < 8)


def repeated_corners(rng):
    X = rng.integers(0, 2, (150, 5))
    return X, np.r_[False, True, rng.random(30) < 0.5][X @ 2 ** np.arange(5)]


@pytest.mark.parametrize(
    "geometry",
    [checkerboard, rings, collinear, nearly_equal, nested_scales, outliers, repeated_corners],
)
@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32), scale=st.sampled_from([1.0, 1e-30, 1e12]))
def test_hard_geometry_is_separated_with_no_plane_to_spare(geometry, seed, scale):
    X, in_b = geometry(np.random.default_rng(seed))
    A, B = X[~in_b] * scale, X[in_b] * scale
    assert_no_plane_to_spare(checked(A, B), A, B)


@pytest.mark.parametrize(
    ("A", "B", "fewest"),
    [
        ([[0]], [[1]], 1),
        ([[0], [2]], [[1]], 2),
        ([[1]], [[0], [2]], 2),
        ([[0, 0], [1, 1]], [[0, 1], [1, 0]], 2),
        ([[k] for k in range(0, 9, 2)], [[k] for k in range(1, 9, 2)], 8),
        ([[1.7e9, 3]], [[1.7e9 + 1e-3, 3]], 1),
    ],
)
def test_small_cases_get_the_fewest_planes_possible(A, B, fewest):
    assert checked(A, B).n_planes == fewest


def test_a_thin_linear_separation_takes_one_plane():
    X, y = load_breast_cancer(return_X_y=True)  # known to be linearly separable
    assert checked(X[y == 0], X[y == 1]).n_planes == 1


def test_overlapping_classes_take_far_fewer_planes_than_rows(tmp_path):
    A, B = np.random.default_rng(0).normal(size=(2, 200, 8))
    model = checked(A, B)
    assert model.n_planes < 50
    assert model.coverage.covered == model.coverage.right
    model.save(tmp_path / "model.json")
    assert (
        load(tmp_path / "model.json").predict(np.vstack([A, B])).tolist() == [0] * 200 + [1] * 200
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_matched_by_name_and_may_hold_categories_and_missing_values(frame):
    A = frame({"size": [1, 2, 3], "colour": ["red", "blue", "red"]})
    B = frame({"colour": ["blue", "green", "red"], "size": [1.0, 2.0, None]})
    assert checked(A, B).encoding.names == ("size", "colour")


def test_sparse_rows():
    rows = sparse.eye_array(6, format="csr")
    assert checked(rows[:3], rows[3:]).n_planes == 1


@pytest.mark.parametrize(
    ("A", "B", "message"),
    [
        ([[0, 1], [2, 3]], [[5, 5], [4, 4], [2, 3]], "Row 1 of A and row 2 of B .* same point"),
        ([[0.0, np.nan]], [[-0.0, np.nan]], "Row 0 of A and row 0 of B .* same point"),
        ([[0], [1], [2]], [[3], [2 + 1e-12]], "Row 2 of A and row 1 of B .* 1e-11"),
        ([[f"a{i}"] for i in range(9)], [["b0"], ["b1"]], "differ in column 'x0', but only as"),
        ([[2**60]], [[2**60 + 1]], "differ in column 'x0', but only as"),
        (np.empty((0, 2)), [[1, 2]], "at least one row"),
        ([[1, 2]], [[1, 2, 3]], "A has 2 columns and B has 3"),
        (pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [2]}), "'a' is in only one"),
        ([[0.0], [np.inf]], [[1.0]], "'x0' holds infinity"),
        ([1, 2], [3, 4], "Reshape"),
    ],
)
def test_bad_input_is_named(A, B, message):
    with pytest.raises(ValueError, match=message):
        separate(A, B)


@pytest.mark.parametrize("wild", [1, 1e6, 1e90])
def test_a_wide_table_takes_one_plane_if_one_will_do(wild):
    A, B = np.random.default_rng(0).normal(size=(2, 60, 200))
    A[0, 0] = wild
    assert checked(A, B).n_planes == 1


def test_a_tall_table_is_refused_for_overlap_but_not_for_a_curve(monkeypatch):
    monkeypatch.setattr(search, "ROUGH_ROWS", 100)
    monkeypatch.setattr(search, "MOST_WORK", 40)
    X = np.random.default_rng(0).normal(size=(6000, 2))
    within = (X**2).sum(axis=1) < 1.4
    assert checked(X[within], X[~within]).n_planes < 60
    with pytest.raises(ValueError, match=r"lie among the other set's, .* limit is 27"):
        separate(X[::2], X[1::2])
