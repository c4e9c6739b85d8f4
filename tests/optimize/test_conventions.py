"""What both solvers promise as methods of scipy.optimize.minimize."""

import pickle

import numpy as np
import pytest
from scipy.optimize import Bounds, OptimizeResult, minimize

from polysep.optimize import Status, accpm, discrete_gradient

pytestmark = pytest.mark.filterwarnings("error")
TARGET = np.array([1.0, -2.0, 0.5])


def distance(x, target=TARGET):
    return np.abs(x - target).sum()


def signs(x, target=TARGET):
    return np.where(x > target, 1.0, -1.0)


@pytest.fixture(params=[accpm, discrete_gradient])
def solve(request):
    def call(fun=distance, x0=(0, 0, 0), jac=signs, **keywords):
        jac = jac if request.param is accpm else None
        return minimize(fun, x0, jac=jac, method=request.param, **keywords)

    return call


def test_result_is_scipys_and_holds_the_best_point_seen(solve):
    values = []
    result = solve(lambda x: values.append(distance(x)) or values[-1])
    assert isinstance(result, OptimizeResult)
    assert result.success
    assert result.status is Status.STATIONARY
    assert result.fun == min(values) == distance(result.x)
    assert result.nfev == len(values)
    assert result.lower_bound == -np.inf
    np.testing.assert_allclose(result.x, TARGET, atol=1e-6)
    assert pickle.loads(pickle.dumps(result)).status is Status.STATIONARY


def test_args_reach_the_functions(solve):
    np.testing.assert_allclose(solve(args=(-TARGET,)).x, -TARGET, atol=1e-6)


def test_looser_tol_costs_less(solve):
    assert solve(tol=1e-2).nfev < solve(tol=1e-6).nfev


@pytest.mark.parametrize("limit", [1, 2, 7])
@pytest.mark.parametrize(("option", "count"), [("maxfev", "nfev"), ("maxiter", "nit")])
def test_budget_is_exact(solve, option, count, limit):
    result = solve(options={option: limit})
    assert result[count] == limit
    assert result.status is Status.OUT_OF_BUDGET
    assert not result.success


def test_both_forms_of_callback_see_every_iteration(solve):
    points, results = [], []
    result = solve(callback=points.append)
    solve(callback=lambda intermediate_result: results.append(intermediate_result))
    assert len(points) == result.nit
    assert [distance(point) for point in points] == [each.fun for each in results]


def test_callback_can_stop_the_run(solve):
    def stop(x):
        raise StopIteration

    result = solve(callback=stop)
    assert (result.status, result.nit) == (Status.STOPPED, 1)


def test_functions_may_overwrite_their_argument(solve):
    def vandal(x):
        value = distance(x)
        x[:] = np.nan
        return np.array([value])

    start = np.zeros(3)
    assert solve(vandal, start, callback=vandal).fun < 1e-6
    assert not start.any()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_value_that_is_not_finite_is_a_failed_step(solve, bad):
    result = solve(lambda x: bad if (x > TARGET + 0.05).any() else distance(x), (0.9, -2, 0))
    assert result.success
    assert 0 <= result.fun < 1e-6


def test_function_finite_only_at_the_start_stalls(solve):
    result = solve(lambda x: np.nan if x.any() else 1.0)
    assert (result.status, result.fun) == (Status.STALLED, 1.0)


@pytest.mark.parametrize("size", range(1, 7))
def test_unbounded_function_is_reported(solve, size):
    assert solve(np.sum, np.zeros(size), jac=np.ones_like).status is Status.UNBOUNDED


def test_constant_function_is_stationary(solve):
    assert solve(lambda x: 3, jac=np.zeros_like).success


def test_one_variable(solve):
    result = solve(lambda x: abs(x - 3), 0.0, jac=lambda x: np.sign(x - 3))
    assert result.x == pytest.approx([3])


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_units_of_the_function_do_not_matter(solve, factor):
    result = solve(lambda x: factor * distance(x), jac=lambda x: factor * signs(x))
    np.testing.assert_allclose(result.x, TARGET, atol=1e-5)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"bounds": [(0, 1)] * 3}, "bounds"),
        ({"bounds": Bounds(0, 1)}, "bounds"),
        ({"constraints": {"type": "eq", "fun": np.sum}}, "constraints"),
        ({"hess": np.diag}, "hess"),
        ({"options": {"max_iter": 5}}, "max_iter"),
        ({"options": {"maxfev": 0}}, "maxfev"),
        ({"options": {"scale": -1}}, "scale"),
        ({"tol": np.nan}, "tol"),
        ({"x0": [0, np.nan, 0]}, "x0"),
        ({"x0": []}, "x0"),
        ({"fun": lambda x: np.nan}, "not finite at x0"),
        ({"fun": np.abs}, "one number"),
        ({"fun": lambda x: None}, "returned nothing"),
    ],
)
def test_what_cannot_be_honoured_is_refused(solve, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        solve(**keywords)
