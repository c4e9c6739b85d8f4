import numpy as np
import pytest
from scipy.optimize import linprog, minimize, nnls

from benchmarks.problems import convex_problems, nonconvex_problems
from polysep.optimize import Status, discrete_gradient
from polysep.optimize.bundle import Bundle
from polysep.optimize.lines import difference_quotients, match_secant
from polysep.optimize.objective import Objective

PROBLEMS = {problem.name: problem for problem in convex_problems((10,)) + nonconvex_problems((10,))}
# The benchmark runs the larger ones, and HS78, where leaving the local minimum is no fault.
SMALL = [name for name, each in PROBLEMS.items() if len(each.start) <= 10 and name != "HS78"]


@pytest.mark.parametrize("rotate", [False, True])
@pytest.mark.parametrize("name", SMALL)
def test_known_minimum_is_reached_from_values_alone(name, rotate):
    problem = PROBLEMS[name].rotated(0) if rotate else PROBLEMS[name]
    result = minimize(problem.function, problem.start, method=discrete_gradient)
    assert result.fun == pytest.approx(problem.minimum, abs=1e-4)


def test_definition_2_keeps_the_secant_and_otherwise_the_gradient():
    problem, scale = PROBLEMS["Shor"], 0.7
    direction = np.array([1, -2, 4, 2, 0]) / 5
    ahead = problem.start + scale * direction
    rise = problem.function(ahead) - problem.function(problem.start)
    objective = Objective(problem.function, problem.start)
    quotients = difference_quotients(objective, ahead, problem.function(ahead), scale)
    gradient = match_secant(quotients, direction, rise / scale)
    assert scale * gradient @ direction == pytest.approx(rise, rel=1e-12)
    others = [0, 1, 3, 4]
    np.testing.assert_allclose(gradient[others], problem.subgradient(ahead)[others], atol=1e-2)


@pytest.mark.parametrize(
    ("gradients", "expected"),
    [
        ([[1, 1], [1, -3], [5, 0]], [1, 0]),
        ([[1, 0], [-1, 1], [-1, -1]], [0, 0]),
        ([[2, 1], [2, 1], [4, 2]], [2, 1]),
        ([[1, 1e9], [1, -1]], [1, 0]),
        ([[-9, 0], [3, 4], [4, 3], [5, 5]], [3.5, 3.5]),  # The first no longer fits.
    ],
)
def test_least_norm_point(gradients, expected):
    bundle = Bundle(3, 2)
    for gradient in gradients:
        bundle.add(np.array(gradient, dtype=float), np.zeros(2))
    np.testing.assert_allclose(bundle.shortest()[0], expected, atol=1e-6)


def test_line_hook_takes_the_place_of_the_function():
    random = np.random.default_rng(0)
    matrix, solution = random.normal(size=(60, 12)), random.normal(size=12)

    class ResidualLine:
        def __init__(self, origin, direction):
            self.residuals, self.rates = matrix @ (origin - solution), matrix @ direction

        def value(self, step):
            self.step = step
            return np.abs(self.residuals + step * self.rates).sum()

        def gradient(self, step):
            assert step == self.step
            return np.sign(self.residuals + step * self.rates) @ matrix

    calls = []
    result = discrete_gradient(
        lambda x: calls.append(x) or np.abs(matrix @ (x - solution)).sum(),
        np.zeros(12),
        line=ResidualLine,
    )
    assert len(calls) == 1
    np.testing.assert_allclose(result.x, solution, atol=1e-6)


@pytest.mark.parametrize("together", [False, True])
def test_subgradients_replace_the_differences(together):
    problem = PROBLEMS["Maxquad"]
    if together:
        fun, jac = lambda x: (problem.function(x), problem.subgradient(x)), True
    else:
        fun, jac = problem.function, problem.subgradient
    result = discrete_gradient(fun, problem.start, jac=jac)
    assert result.fun == pytest.approx(problem.minimum, abs=1e-5)
    assert result.nfev < 3 * result.nit


def test_ftol_trades_accuracy_for_speed():
    problem = PROBLEMS["chained CB3 I 10"]
    loose = discrete_gradient(problem.function, problem.start, ftol=1e-3, bundle_size=8)
    assert loose.nfev < discrete_gradient(problem.function, problem.start, bundle_size=8).nfev
    assert loose.fun == pytest.approx(problem.minimum, rel=1e-2)


@pytest.mark.parametrize(
    "coarsen",
    [lambda f: np.float32(f + 1e4), lambda f: round(f, 3), lambda f: f + 1e13],
    ids=["float32", "rounded", "large constant"],
)
def test_coarse_values_are_not_mistaken_for_a_plateau(coarsen):
    target = np.array([3, -2, 7, 1])
    result = discrete_gradient(lambda x: coarsen(np.abs(x - target).sum()), np.zeros(4))
    np.testing.assert_allclose(result.x, target, atol=0.01)


def test_valley_of_a_heavy_penalty_is_followed():
    result = discrete_gradient(lambda x: 1e6 * abs(x[0] - x[1]) + abs(x.sum() - 5), [0, 0])
    np.testing.assert_allclose(result.x, 2.5, atol=0.01)


def test_probes_lost_in_rounding_are_no_success():
    assert discrete_gradient(lambda x: np.abs(x).sum(), [1e18] * 4).status is Status.STALLED


@pytest.mark.parametrize("steepness", [1e5, 1e6])
def test_a_steep_valleys_floor_is_not_taken_for_a_minimum(steepness):
    rng, each = np.random.default_rng(0), np.eye(5)
    wall, target = rng.normal(size=5), 3 * rng.normal(size=5)
    result = discrete_gradient(
        lambda x: steepness * abs(wall @ x) + np.abs(x - target).sum(),
        np.ones(5),
        jac=lambda x: steepness * np.sign(wall @ x) * wall + np.sign(x - target),
    )
    moves = linprog(np.ones(10), A_eq=[wall @ np.hstack([each, -each])], b_eq=[-wall @ target])
    assert result.fun == pytest.approx(moves.fun, abs=1e-4)


@pytest.mark.parametrize("dimension", [3, 30])
def test_a_bundle_in_use_agrees_with_scipys_least_squares(dimension):
    rng, bundle = np.random.default_rng(0), Bundle(40, dimension)
    gradients = rng.normal(size=(40, dimension)) * rng.lognormal(size=(40, 1)) + 0.3
    for count, gradient in enumerate(gradients, 1):
        bundle.add(gradient, np.full(dimension, float(count)))
        bundle.keep_near(np.full(dimension, float(count)), 11.5 * dimension**0.5)
        held = gradients[:count][-12:]
        weights = nnls(np.vstack([held.T, np.ones(len(held))]), np.eye(dimension + 1)[-1])[0]
        np.testing.assert_allclose(bundle.shortest()[0], weights @ held / weights.sum(), atol=1e-6)
