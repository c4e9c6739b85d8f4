"""The max-min paper's error function, Algorithm 1, and the classifier made of them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.datasets import load_iris, make_circles

from polysep import MaxMinClassifier, load
from polysep.optimize import discrete_gradient
from polysep.optimize.lines import difference_quotients, match_secant
from polysep.optimize.objective import Objective
from polysep.training.incremental import Limits, Sets, growth, stages, surface_scores, with_ones
from polysep.training.incremental.error import ErrorFunction


def classifier(max_planes=10, **parameters):
    return MaxMinClassifier(max_planes, method="discrete-gradient", **parameters)


def sets_of(X, inside):
    return Sets(with_ones(X), inside, np.ones(len(X)))


def random_case(shape, rows=45, seed=0):
    rng = np.random.default_rng(seed)
    sets = sets_of(rng.normal(size=(rows, 3)), rng.random(rows) < 0.3)
    return sets, rng.normal(size=(*shape, 4)), rng


def as_printed(sets, planes):
    """(8) and (9), term by term. The paper's y is the negative of our offset."""
    A, B = sets.points[~sets.inside], sets.points[sets.inside]
    f1 = sum(max(0, max(min(h @ a + 1 for h in faces) for faces in planes)) for a in A)
    f2 = sum(max(0, min(max(-h @ b + 1 for h in faces) for faces in planes)) for b in B)
    return f1 / len(A), f2 / len(B)


def square(rows=400):
    X = np.random.default_rng(0).uniform(-2, 2, (rows, 2))
    X = X[np.abs(np.abs(X).max(axis=1) - 1.2) > 0.15]
    return X, np.abs(X).max(axis=1) < 1.2


def run(sets, seed=0, **limits):
    return list(stages(sets, Limits(**limits), np.random.default_rng(seed)))


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (5, 1), (3, 2)])
def test_error_function_is_the_papers(shape):
    sets, planes, _ = random_case(shape)
    assert sets.parts(planes) == pytest.approx(as_printed(sets, planes))
    assert ErrorFunction(sets, planes)(planes) == pytest.approx(sum(as_printed(sets, planes)))


def test_weights_are_repeats_and_emphasis_scales_the_parts():
    sets, planes, rng = random_case((2, 2))
    counts = rng.integers(1, 4, len(sets.points))
    repeated = sets_of(sets.points[:, :-1].repeat(counts, axis=0), sets.inside.repeat(counts))
    f1, f2 = as_printed(repeated, planes)
    weighted = Sets(sets.points, sets.inside, counts * 1.0, (0.5, 3.0))
    assert ErrorFunction(weighted, planes)(planes) == pytest.approx(0.5 * f1 + 3 * f2)


def test_a_ridge_adds_the_normals_squares_and_spares_the_offsets():
    sets, planes, _ = random_case((2, 2))
    plain, ridged = (ErrorFunction(replace(sets, ridge=ridge), planes) for ridge in (0.0, 0.5))
    normals = planes * [1, 1, 1, 0]
    assert ridged(planes) - plain(planes) == pytest.approx((normals**2).sum() / 4)
    assert ridged.gradient(0.0) - plain.gradient(0.0) == pytest.approx(normals.ravel() / 2)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (3, 2)])
@pytest.mark.parametrize("scale", [1e-3, 0.1, 2.0])
def test_two_evaluations_give_the_discrete_gradient_of_definition_2(shape, scale):
    sets, planes, rng = random_case(shape)
    origin, direction = planes.ravel(), rng.normal(size=planes.size)
    direction /= np.linalg.norm(direction)
    slow = Objective(lambda x: sum(as_printed(sets, x.reshape(planes.shape))), origin)
    at_origin, ahead = slow.best_value, origin + scale * direction
    quotients = difference_quotients(slow, ahead, slow.value(ahead), 1e-3)
    expected = match_secant(quotients, direction, (slow.value(ahead) - at_origin) / scale)

    line = ErrorFunction(sets, planes).along(origin, direction)
    slope = -(line.value(0.0) - line.value(scale)) / scale
    found = match_secant(line.gradient(scale), direction, slope)
    assert found == pytest.approx(expected, abs=1e-6)


def test_skipping_rows_changes_no_value_and_no_gradient():
    sets = sets_of(*square())
    planes, rng = run(sets, planes=9)[-1], np.random.default_rng(1)
    error, origin, looked_at = ErrorFunction(sets, planes), planes.ravel(), []
    for _ in range(150):
        direction = rng.normal(size=origin.size) / 5
        line = error.along(origin, direction)
        for step in rng.choice([0.01, 0.1, 1.0, 30.0], 2, p=[0.5, 0.3, 0.15, 0.05]):
            moved = (origin + step * direction).reshape(planes.shape)
            assert line.value(step) == pytest.approx(sets.parts(moved).sum(), abs=1e-10)
            looked_at.append(error.n_valued / len(error.tiles))
            fresh = ErrorFunction(sets, moved)
            fresh(moved)
            assert line.gradient(step) == pytest.approx(fresh.gradient(0.0), abs=1e-10)
        origin = origin + 0.1 * direction * rng.integers(2)
    assert np.median(looked_at) < 0.5


def test_one_plane_reaches_the_linear_programs_minimum():
    sets, _, _ = random_case((1, 1), rows=80)
    sets.points[sets.inside, 0] += 1.5
    rows = len(sets.points)
    exact = linprog(
        np.r_[np.zeros(4), sets.shares],
        np.c_[-sets.signs[:, None] * sets.points, -np.eye(rows)],
        -np.ones(rows),
        bounds=[(None, None)] * 4 + [(0, None)] * rows,
    )
    (plane,) = run(sets, planes=1)
    assert sets.parts(plane).sum() == pytest.approx(exact.fun, rel=0.01)
    error = ErrorFunction(sets, plane)
    closely = discrete_gradient(error, plane.ravel(), line=error.along)
    assert closely.fun == pytest.approx(exact.fun, rel=1e-6)


def test_first_stopping_rule_ends_a_separation():
    sets = sets_of(*square())
    *earlier, last = run(sets)
    assert sets.parts(last).max() <= growth.SMALL_ERROR
    assert all(sets.parts(planes).max() > growth.SMALL_ERROR for planes in earlier)
    assert ((surface_scores(last, sets.points) > 0) == sets.inside).all()


def test_second_stopping_rule_ends_a_hopeless_case():
    X = np.random.default_rng(0).normal(size=(30, 2))
    sets = sets_of(np.vstack([X, X]), np.arange(60) < 30)
    assert [planes.shape[:2] for planes in run(sets)] == [(1, 1)]


@pytest.mark.parametrize(
    ("parts", "limit", "shape"),
    [
        ((0.2, 0.1), 12, (3, 4)),
        ((0.2, 0.0), 12, (2, 4)),
        ((0.0, 0.1), 12, (3, 3)),
        ((0.2, 0.1), 10, (2, 4)),
        ((0.1, 0.2), 10, (3, 3)),
        ((0.2, 0.1), 7, None),
    ],
)
def test_step_4_adds_what_the_errors_ask_for(parts, limit, shape):
    shapes = growth.next_shapes(np.zeros((2, 3, 5)), np.array(parts), Limits(limit))
    assert next(iter(shapes), None) == shape


@pytest.mark.parametrize("half_width", [0.1, 0.2, 0.3, 0.4])
def test_a_cap_of_two_planes_finds_a_band(half_width):
    X = np.linspace(0, 1, 200)[:, None]
    y = np.abs(X[:, 0] - 0.5) < half_width
    assert MaxMinClassifier(2, method="discrete-gradient").fit(X, y).score(X, y) > 0.97


def test_copies_leave_the_function_as_it_was():
    sets, planes, _ = random_case((2, 2))
    grown = growth.with_copies(planes, 3, 3)
    assert surface_scores(grown, sets.points) == pytest.approx(surface_scores(planes, sets.points))


def test_polyhedral_separation_encloses_a_in_half_spaces():
    X, central = square()
    sets = sets_of(X, ~central)
    paths = [run(sets, seed, faces=1) for seed in range(3)]  # one may stop at a triangle
    path = min(paths, key=lambda path: sets.parts(path[-1]).sum())
    assert [planes.shape[:2] for planes in path] == [(h + 1, 1) for h in range(len(path))]
    assert ((surface_scores(path[-1], sets.points) > 0) == sets.inside).all()


@pytest.mark.parametrize("label", [0, 1])
def test_a_ring_is_learnt_whichever_class_is_within(label):
    X, y = make_circles(900, noise=0.07, factor=0.5, random_state=0)
    y = y if label else 1 - y
    fitted = classifier(None).fit(X[:600], y[:600])
    assert fitted.score(X[600:], y[600:]) > 0.96
    assert fitted.model_.rule.inside == label


@pytest.mark.parametrize("cap", [1, 2, 3, 10])
def test_no_surface_passes_the_cap(cap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = np.digitize(np.linalg.norm(X, axis=1), [0.8, 1.5])
    surfaces = classifier(cap).fit(X, y).model_.surfaces
    assert len(surfaces) == 3
    assert np.diff(surfaces.face_starts[surfaces.polyhedron_starts]).max() in range(
        cap - 1, cap + 1
    )


def test_validation_prefers_a_plane_to_fitting_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 8))
    fitted = classifier(None).fit(X, X[:, 0] + rng.normal(size=400) > 0)
    first, *later = fitted.path_
    assert first.chosen
    assert fitted.model_.n_planes == 1
    assert later[-1].training_error < first.training_error
    assert all(a.n_planes < b.n_planes for a, b in pairwise(fitted.path_))


def test_threads_and_saving_change_nothing(tmp_path):
    X, y = load_iris(return_X_y=True)
    alone, together = (classifier(n_jobs=n).fit(X, y) for n in (1, 3))
    together.model_.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").class_scores(X) == alone.decision_function(X)).all()
    assert alone.score(X, y) > 0.95


def test_weights_move_the_boundary_to_where_bayes_puts_it():
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 2
    X = rng.normal(size=(4000, 1)) + 2 * y[:, None]
    grid = np.linspace(-1, 3, 401)[:, None]
    for fitted, odds in [
        (classifier(1).fit(X, y), 1),
        (classifier(1).fit(X, y, sample_weight=1 + 7 * y), 8),
        (classifier(1, class_weight={0: 8, 1: 1}).fit(X, y), 1 / 8),
    ]:
        boundary = grid[fitted.predict(grid).argmax(), 0]
        assert boundary == pytest.approx(1 - np.log(odds) / 2, abs=0.15)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0.0], [1.0]], [0, 1]),
        ([[0, 0], [1, 0], [0, 1]], ["a", "b", "c"]),
        ([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]),
        (np.random.default_rng(0).normal(size=(6, 300)), [0, 1, 2, 0, 1, 2]),
    ],
    ids=["two rows", "one row per class", "exclusive or", "wide"],
)
def test_a_tiny_table_is_learnt_without_validation(X, y):
    fitted = classifier().fit(X, y)
    assert fitted.predict(X).tolist() == y
    assert {stage.validation_error for stage in fitted.path_} == {None}


def test_groups_that_cannot_be_held_out():
    X, y = load_iris(return_X_y=True)
    fitted = classifier().fit(X, y, groups=y)
    assert fitted.path_[0].validation_error is None
    assert fitted.score(X, y) > 0.95


@pytest.mark.parametrize("wild", [1e4, 1e90])
def test_wild_rows_do_not_rule_the_error(wild):
    X, y = square()
    spoilt = np.vstack([X, [[wild, 0], [0, -wild]]]), np.r_[y, True, True]
    assert classifier(None).fit(*spoilt).score(X, y) > 0.95


def test_a_time_limit_already_past_still_gives_a_model():
    X, y = load_iris(return_X_y=True)
    fitted = classifier(time_limit=1e-6).fit(X, y)
    assert [stage.n_planes for stage in fitted.path_] == [3]
    assert fitted.score(X, y) > 0.6


@pytest.mark.parametrize(
    ("rows", "terms", "planes", "rivals", "wanted"),
    [
        (43_500, 10, 49, 7, 400),  # the largest table of the paper
        (16_000, 17, 49, 26, 400),  # and the one with the most classes
        (100_000, 10, 50, 1, 200),
        (5_000, 21, 4, 128, 100),
        (5_000, 21, 4, 1000, growth.FEWEST_DIRECTIONS),
    ],
)
def test_only_problems_past_the_papers_get_fewer_directions(rows, terms, planes, rivals, wanted):
    sets = replace(sets_of(np.zeros((rows, terms - 1)), np.arange(rows) < 9), rivals=rivals)
    assert growth.directions(sets, np.zeros((1, planes, terms))) == wanted
