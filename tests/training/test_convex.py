"""The linear and quadratic classifiers, against HiGHS, LIBSVM and the paper's formulas."""

import tracemalloc
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from polysep import LinearClassifier, QuadraticClassifier, load
from polysep.model import Highest, Vote, table
from polysep.training import data
from polysep.training.convex import cuts, interior, working_set
from polysep.training.convex.problem import Sides, oracle
from polysep.training.convex.terms import Terms

pytestmark = pytest.mark.filterwarnings("error")
each_solver = pytest.mark.parametrize("solver", ["accpm", "interior-point"])
PAPER = {"alpha": 0, "class_weight": "balanced"}


def overlapping(n_rows=300, width=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width))
    return X, (X[:, 0] + X[:, 1] ** 2 + rng.normal(size=n_rows) > 2).astype(int)


def surface_scores(model, X):
    surfaces = model.surfaces
    return surfaces.terms(model.encoding.transform(X)) @ surfaces.weights.T + surfaces.offsets


def balanced(y, weights=1.0):
    weights = np.broadcast_to(weights, len(y))
    return weights / np.bincount(y, weights)[y]


def violation(scores, y, costs):
    return costs @ np.maximum(1 - (2 * y - 1) * scores, 0)


def optimum(X, y, costs):
    """Of problem (5), from its dual."""
    signed = np.column_stack([X, np.ones(len(X))]).T * (2 * y - 1)
    bounds = np.column_stack([0 * costs, costs])
    return -linprog(-np.ones(len(y)), A_eq=signed, b_eq=np.zeros(len(signed)), bounds=bounds).fun


def assert_optimal(fitted, X, y, costs, terms=None):
    wanted = optimum(X if terms is None else terms, y, costs)
    assert violation(fitted.decision_function(X), y, costs) == pytest.approx(wanted, rel=1e-5)


def expanded(X, pairs):
    return np.column_stack([X, *(X[:, i] * X[:, j] for i, j in pairs)])


@each_solver
@pytest.mark.parametrize("n_rows", [300, 6000], ids=["short", "screened"])
def test_problem_5_is_solved(solver, n_rows):
    X, y = overlapping(n_rows)
    assert_optimal(LinearClassifier(solver=solver, **PAPER).fit(X, y), X, y, balanced(y))


@each_solver
def test_collinear_columns_units_and_outliers_do_not_hide_the_optimum(solver):
    X, y = overlapping()
    X[:3, 2] = [1e4, -3e3, 5e2]
    awkward = np.column_stack([X * [1e-6, 1, 1, 1e6], X[:, 1], X[:, 0] - X[:, 3]])
    fitted = LinearClassifier(solver=solver, **PAPER).fit(awkward, y)
    assert_optimal(fitted, awkward, y, balanced(y), terms=X)


@each_solver
@pytest.mark.parametrize("shape", [(400, 3), (5000, 3), (30, 80)])
def test_separable_rows_get_a_full_margin(solver, shape):
    X = np.random.default_rng(0).normal(size=shape)
    y = (X[:, 0] > X[:, 1]).astype(int)
    scores = LinearClassifier(solver=solver, **PAPER).fit(X, y).decision_function(X)
    assert violation(scores, y, balanced(y)) < 1e-9


@each_solver
def test_weights_are_the_costs_of_errors(solver):
    X, y = overlapping()
    weights = np.random.default_rng(1).exponential(size=len(y)) ** 3 * (np.arange(len(y)) % 7 > 0)
    fitted = LinearClassifier(alpha=0, solver=solver, class_weight={1: 4})
    assert_optimal(fitted.fit(X, y, weights), X, y, weights * (1 + 3 * y) / len(y))
    fitted.set_params(class_weight="balanced")
    assert_optimal(fitted.fit(X, y, weights), X, y, balanced(y, weights))


@each_solver
@pytest.mark.parametrize(
    ("terms", "pairs"),
    [
        ("diagonal", [(0, 0), (1, 1), (2, 2)]),
        ("full", [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)]),
        ([("x2", 0), (1, 1), (0, 2)], [(0, 2), (1, 1)]),
    ],
)
def test_each_pattern_of_terms_is_solved(solver, terms, pairs):
    X, y = overlapping(width=3)
    fitted = QuadraticClassifier(terms, solver=solver, **PAPER).fit(X, y)
    assert fitted.model_.surfaces.products.tolist() == list(map(list, pairs))
    assert_optimal(fitted, X, y, balanced(y), terms=expanded(X, pairs))


@each_solver
@pytest.mark.parametrize("shape", [(200, 3), (25, 8)], ids=["columns", "rows"])
def test_the_penalised_quadric_is_libsvms(solver, shape):
    X, y = overlapping(*shape)
    fitted = QuadraticClassifier("full", alpha=0.05, solver=solver, tol=1e-8).fit(X, y)
    terms = fitted.model_.surfaces.terms(fitted.model_.encoding.transform(X))
    terms[:, shape[1] :] /= 2
    peer = SVC(kernel="linear", C=1 / (0.05 * len(y)), tol=1e-9).fit(terms, y)
    assert fitted.decision_function(X) == pytest.approx(peer.decision_function(terms), abs=5e-3)


@pytest.mark.parametrize("pattern", [Terms.linear, Terms.diagonal, Terms.full])
@pytest.mark.parametrize("width", [2, 70])
def test_oracles_match_the_expanded_terms(pattern, width):
    X, y = overlapping(40, width)
    frame = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(kind=list("abcd") * 10, incomplete=[1, 2, 4, None] * 10)
    )
    encoding = LinearClassifier(alpha=1).fit(frame, y).model_.encoding
    terms, X, rng = pattern(encoding), encoding.transform(frame), np.random.default_rng(0)
    rows, point = terms.expand(X).T, rng.normal(size=len(terms))
    signs, costs = 2 * y - 1, balanced(y)
    inside = signs * (rows @ point) < 1
    wanted = -(signs * costs)[inside] @ rows[inside], violation(rows @ point, y, costs)
    wrong = np.bincount(1 - y, costs * (signs * (rows @ point) < 0))
    assert oracle(terms, Sides(X, signs * costs), point) == pytest.approx(np.r_[*wanted, wrong])
    assert terms.inner_products(X) == pytest.approx(rows[:, :-1] @ rows[:, :-1].T)


def test_a_large_quadric_is_solved_without_its_matrix(monkeypatch):
    X, y = overlapping(6000, 14)
    wanted = QuadraticClassifier("full", alpha=0.01).fit(X, y).decision_function(X)
    monkeypatch.setattr(working_set, "STORED_CELLS", 0)
    for module in ("training.convex.newton", "training.coverage"):
        monkeypatch.setattr(f"polysep.{module}.BLOCK_CELLS", 2**14)
    tracemalloc.start()
    fitted = QuadraticClassifier("full", alpha=0.01).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) * fitted.model_.surfaces.weights.size
    assert fitted.decision_function(X) == pytest.approx(wanted, abs=0.02)


@each_solver
def test_a_table_beyond_the_sample_is_solved_on_all_its_rows(solver, monkeypatch):
    monkeypatch.setattr(data, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(table, "BLOCK_CELLS", 3000)
    X, y = overlapping(4000, 3)
    y[np.argsort(X[:, 2])[:500]] = 2
    X, y = X[np.argsort(y)], np.sort(y)  # so that most blocks lack some class
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    fitted = LinearClassifier(solver=solver, **PAPER).fit(X, y, weights)
    pair = y < 2
    scores = surface_scores(fitted.model_, X[pair])
    costs = balanced(y[pair], weights[pair])
    wanted = optimum(X[pair], y[pair], costs)
    assert violation(scores[:, 0], y[pair], costs) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(("multiclass", "rule"), [("ovo", Vote), ("ovr", Highest)])
def test_each_surface_of_several_classes_solves_its_own_problem(multiclass, rule):
    X, y = overlapping()
    y = y + 2 * (X[:, 2] + np.random.default_rng(1).normal(size=len(y)) > 0)
    model = LinearClassifier(multiclass=multiclass, **PAPER).fit(X, y).model_
    scores = surface_scores(model, X)
    problems = combinations(range(4), 2) if multiclass == "ovo" else [(None, k) for k in range(4)]
    assert isinstance(model.rule, rule)
    for score, (rival, own) in zip(scores.T, problems, strict=True):
        rows = (y == own) | (y == rival) | (rival is None)
        side = (y[rows] == own).astype(int)
        wanted = optimum(X[rows], side, balanced(side))
        assert violation(score[rows], side, balanced(side)) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(("class_weight", "cost"), [(None, 1), ("balanced", 1), ({1: 3}, 3)])
def test_keep_errors_returns_the_query_that_errs_least(class_weight, cost, monkeypatch):
    X, y = overlapping()
    seen, minimise = [], cuts.minimise

    def recorded(ask, *arguments):
        return minimise(lambda point: (seen.append(point), ask(point))[1], *arguments)

    monkeypatch.setattr(cuts, "minimise", recorded)
    fitted = LinearClassifier(alpha=0, keep="errors", max_iter=20, class_weight=class_weight)
    fitted, costs = fitted.fit(X, y), np.where(y, cost, 1)
    encoded = fitted.model_.encoding.transform(X)
    errors = [costs @ ((encoded @ point[:-1] + point[-1] > 0) != y) for point in seen]
    assert fitted.n_iter_ == len(seen) == 20
    assert costs @ (fitted.predict(X) != y) == min(errors[1:]) < max(errors[1:])


def test_validation_takes_products_only_where_they_help():
    X = np.random.default_rng(0).normal(size=(500, 6))
    for y, products in [(X[:, 0] * X[:, 1] > 0, 21), ((X**2).sum(axis=1) > 5, 6)]:
        fitted = QuadraticClassifier().fit(X[:300], y[:300] * 1)
        assert len(fitted.model_.surfaces.products) == products
        assert fitted.score(X[300:], y[300:] * 1) > 0.9


def test_validation_penalises_noise_more_than_a_sharp_boundary():
    X, y = overlapping(150, 30)
    noisy, sharp = (
        LinearClassifier().fit(*task) for task in [(X, y), (X[:, :2], np.sign(X[:, 0]))]
    )
    assert noisy.alpha_ > 10 * sharp.alpha_


@pytest.mark.parametrize("estimator", [LinearClassifier, QuadraticClassifier])
def test_defaults_are_accurate_calibrated_and_saved(estimator, tmp_path):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    fitted = estimator().fit(X[::2], y[::2])
    accuracy, (stage,) = fitted.score(X[1::2], y[1::2]), fitted.path_
    assert accuracy > 0.94
    assert fitted.predict_proba(X[1::2]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)
    assert stage.training_error == pytest.approx(1 - fitted.score(X[::2], y[::2]))
    assert 0 < stage.validation_error < 0.06
    fitted.model_.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").predict_proba(X) == fitted.predict_proba(X)).all()


def test_products_of_categories_solve_a_parity():
    frame = pd.DataFrame(list(product("abc", "xy", "pq")) * 5, columns=["u", "v", "w"])
    y = np.where((frame.u == "a") == (frame.v == "x"), "same", "other")
    fitted = QuadraticClassifier([("u", "v"), ("u", "u")]).fit(frame, y)
    assert len(fitted.model_.surfaces.products) == 6
    assert fitted.score(frame, y) == 1


@each_solver
@pytest.mark.parametrize("estimator", [LinearClassifier, QuadraticClassifier])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_row_per_class_is_enough(estimator, solver, n_classes):
    X, y = np.random.default_rng(0).normal(size=(n_classes, 5)), np.arange(n_classes)
    fitted = estimator(solver=solver).fit(X, y)
    assert fitted.score(X, y) == 1
    assert fitted.path_[0].validation_error is None


@pytest.mark.parametrize("wild", [1e6, 1e30, 1e90])
def test_a_wild_cell_does_not_spoil_the_other_rows(wild):
    X, y = load_wine(return_X_y=True)
    X[5, 3] = wild
    assert QuadraticClassifier("full").fit(X[1::2], y[1::2]).score(X[::2], y[::2]) > 0.9


def test_threads_do_not_change_the_model():
    X, y = load_wine(return_X_y=True)
    one, two = (LinearClassifier(n_jobs=n).fit(X, y).decision_function(X) for n in (1, 2))
    assert (one == two).all()


@each_solver
def test_a_spent_budget_warns_and_a_spent_clock_still_gives_a_model(solver):
    X, y = load_wine(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="raise max_iter") as caught:
        LinearClassifier(alpha=0.1, solver=solver, max_iter=2).fit(X, y)
    assert caught[0].filename == __file__
    assert QuadraticClassifier(solver=solver, time_limit=1e-9).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": np.nan}, "alpha must be"),
        ({"tol": 0}, "tol must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"multiclass": "all"}, "multiclass must be"),
        ({"keep": "errors", "solver": "interior-point"}, "use solver='accpm'"),
        ({"keep": "errors", "max_iter": 1}, "null surface"),
        ({"terms": ["x0", "x1"]}, "list of column pairs"),
        ({"terms": [("x0", "age")]}, "'age', which is not a column"),
        ({"terms": [(0, 4)]}, "from 0 to 3"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        QuadraticClassifier(**parameters).fit(*overlapping())


def test_too_many_pairs_of_classes_are_refused():
    with pytest.raises(ValueError, match="use multiclass='ovr'"):
        LinearClassifier().fit(np.arange(301.0)[:, None], np.arange(301))


def test_cuts_that_stall_short_of_tol_warn():
    with pytest.warns(ConvergenceWarning, match="short of tol"):
        LinearClassifier(alpha=0.1, solver="accpm", tol=1e-20).fit(*overlapping())


@pytest.mark.parametrize(
    ("estimator", "y"), [(LinearClassifier, [0, 0, 0, 1]), (QuadraticClassifier, [0, 1, 1, 0])]
)
def test_a_truth_table_is_learnt(estimator, y):
    X = list(product([0, 1], repeat=2))
    assert estimator().fit(X, y).predict(X).tolist() == y


def test_choosing_columns_warns_once_of_a_spent_budget():
    with pytest.warns(ConvergenceWarning) as caught:
        LinearClassifier(alpha=0.1, max_iter=2, max_features=2).fit(*load_wine(return_X_y=True))
    assert len(caught) == 1


def test_a_given_alpha_is_not_calibrated_on_rows_learnt_by_heart():
    X, y = np.random.default_rng(0).normal(size=(200, 150)), np.arange(200) % 2
    fitted = LinearClassifier(alpha=1e-3).fit(X[:100], y[:100])
    assert fitted.predict_proba(X[100:]).max(axis=1).mean() < 0.7


def test_a_few_of_many_classes_choose_alpha_for_all():
    rng, y = np.random.default_rng(0), np.arange(2400) % 40
    centres = rng.normal(size=(40, 6))
    X = 2 * centres[y] + rng.normal(size=(len(y), 6))
    fitted = LinearClassifier(class_weight="balanced").fit(X[:1200], y[:1200])
    bayes = np.mean(((X[1200:, None] - 2 * centres) ** 2).sum(axis=2).argmin(axis=1) == y[1200:])
    accuracy = fitted.score(X[1200:], y[1200:])
    assert accuracy > bayes - 0.06
    assert fitted.path_[0].validation_error == pytest.approx(1 - accuracy, abs=0.07)


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setattr(interior, "MANY_PROBLEMS", 1)


def test_the_compiled_method_solves_problem_5_despite_collinear_columns(compiled):
    X, y = overlapping()
    X = np.column_stack([X, X[:, 0] - X[:, 1], X[:, 2]])
    assert_optimal(LinearClassifier(**PAPER).fit(X, y), X, y, balanced(y))


@pytest.mark.parametrize("shape", [(300, 4), (30, 40)], ids=["by terms", "by rows"])
def test_the_compiled_method_finds_libsvms_plane(compiled, shape):
    X, y = overlapping(*shape)
    fitted = LinearClassifier(0.1, tol=1e-9).fit(X, y)
    encoded = fitted.model_.encoding.transform(X)
    svm = SVC(kernel="linear", C=1 / (0.1 * len(y)), tol=1e-9).fit(encoded, y)
    assert fitted.decision_function(X) == pytest.approx(svm.decision_function(encoded), abs=1e-3)


def test_the_compiled_method_keeps_to_its_budget_and_the_clock(compiled):
    X, y = load_wine(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        LinearClassifier(alpha=0.1, max_iter=2).fit(X, y)
    hurried = LinearClassifier(time_limit=1e-9).fit(X, y)
    assert hurried.n_iter_ == interior.FEWEST_STEPS
    assert hurried.score(X, y) > 0.8
