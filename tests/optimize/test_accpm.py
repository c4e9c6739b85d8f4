import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from benchmarks.problems import convex_problems
from polysep.optimize import Status, accpm, localisation
from polysep.optimize.localisation import Localisation

pytestmark = pytest.mark.filterwarnings("error")
PROBLEMS = {problem.name: problem for problem in convex_problems((10, 50))}
PUBLISHED_ROUNDING = 5e-7  # Shor's minimum is known to six decimals.


def hinge_problem(rows, columns):
    """A mean hinge loss as a jac=True oracle, and its minimum by HiGHS."""
    random = np.random.default_rng(0)
    table = random.normal(size=(rows, columns))
    table *= np.sign(table[:, :1] + random.normal(size=(rows, 1)))

    def oracle(x):
        errors = np.maximum(1 - table @ x, 0)
        return errors.mean(), -((errors > 0) @ table) / rows

    dual = linprog(-np.ones(rows), A_eq=table.T, b_eq=np.zeros(columns), bounds=(0, 1))
    return oracle, -dual.fun / rows


@pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
def test_convex_problem_is_solved_and_certified(problem):
    result = minimize(
        problem.function,
        problem.start,
        jac=problem.subgradient,
        method=accpm,
        options={"radius": 200},
    )
    assert result.success
    assert result.fun == pytest.approx(problem.minimum, rel=1e-6, abs=1e-6)
    assert result.gap == result.fun - result.lower_bound <= 1e-4
    assert result.lower_bound <= problem.minimum + PUBLISHED_ROUNDING


@pytest.mark.parametrize("queries", [2, 5, 20, 60])
def test_lower_bound_holds_when_cut_short(queries):
    oracle, minimum = hinge_problem(300, 8)
    result = accpm(oracle, np.zeros(8), jac=True, radius=5, maxiter=queries)
    assert -np.inf < result.lower_bound <= minimum <= result.fun


@pytest.mark.parametrize(("rows", "columns"), [(500, 20), (40, 200)])
def test_agrees_with_a_linear_programme_and_shows_every_query(rows, columns):
    oracle, minimum = hinge_problem(rows, columns)
    asked, shown = [], []
    result = accpm(
        lambda x: asked.append(x) or oracle(x), np.zeros(columns), jac=True, callback=shown.append
    )
    assert result.success
    assert result.fun == pytest.approx(minimum, abs=2e-7)
    np.testing.assert_array_equal(asked, shown)


@pytest.mark.parametrize("scale", [1e-6, 1e3])
def test_poor_scale_is_corrected(scale):
    problem = PROBLEMS["chained CB3 I 10"]
    with np.errstate(over="ignore", invalid="ignore"):
        result = accpm(problem.function, problem.start, jac=problem.subgradient, scale=scale)
    assert result.fun == pytest.approx(problem.minimum, rel=1e-6)


def test_distant_minimum_is_not_mistaken_for_a_large_constant():
    result = accpm(lambda x: (np.abs(x - 1e10).sum(), np.sign(x - 1e10)), [0, 1], jac=True)
    np.testing.assert_allclose(result.x, 1e10, rtol=1e-12)


@pytest.mark.parametrize(
    "oracle",
    [lambda x: (x @ x, -2 * x), lambda x: (np.log1p(x @ x), 2 * x / (1 + x @ x))],
    ids=["wrong sign", "not convex"],
)
def test_breach_of_convexity_voids_the_certificate(oracle):
    result = accpm(oracle, [3, 4], jac=True, radius=10)
    assert (result.status, result.lower_bound) == (Status.NOT_CONVEX, -np.inf)


def test_radius_that_is_too_small_does_not_end_the_run_early():
    problem = PROBLEMS["Maxl"]
    result = accpm(problem.function, problem.start, jac=problem.subgradient, radius=0.1)
    assert result.fun < 1e-6
    assert result.lower_bound == -np.inf


@pytest.mark.parametrize("size", [1e-8, 1e-9, 1e-10, 1e-11, 1e-12])
def test_rounding_in_a_far_query_does_not_lift_the_lower_bound(size):
    target = np.array([3, -2, 7, 1])

    def oracle(x):
        return np.abs(x / size - target).sum(), np.sign(x / size - target) / size

    assert accpm(oracle, np.zeros(4), jac=True, radius=20 * size).lower_bound <= 1e-13


def test_jac_true_needs_a_pair():
    with pytest.raises(ValueError, match="jac=True"):
        accpm(np.sum, [1, 2], jac=True)


@pytest.mark.parametrize("size", [3, 30])
def test_centre_meets_its_defining_equations_and_cuts_stay_bounded(size, monkeypatch):
    monkeypatch.setattr(localisation, "CENTRED", 1 + 1e-8)
    target = np.random.default_rng(0).normal(size=size)
    cuts, origin = Localisation(np.sign(-target), 1.0, capacity=40), np.zeros(size)
    for _ in range(8 if size == 3 else 60):
        offset = cuts.centre()
        # At the exact centre |v|^2 is the number of barrier terms, and v = -H'y.
        ray = cuts._multipliers @ cuts._cuts
        assert ray @ ray == pytest.approx(len(cuts) + 1, rel=1e-5)
        rise = np.abs(origin + offset - target).sum() - np.abs(origin - target).sum()
        cuts.add(np.sign(origin + offset - target), offset, rise)
        origin += offset * (rise < 0)
        assert len(cuts) <= 40


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({}, "needs subgradients"),
        ({"jac": "2-point"}, "jac"),
        ({"jac": lambda x: [1.0]}, "1 entries"),
        ({"jac": lambda x: x * np.nan}, "subgradient is not finite"),
        ({"jac": np.sign, "radius": 0}, "radius"),
    ],
)
def test_bad_input_is_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        accpm(np.linalg.norm, [1, 2], **keywords)
