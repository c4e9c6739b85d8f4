import numpy as np
import pytest
from scipy.optimize import approx_fprime

from benchmarks.problems import convex_problems, nonconvex_problems

PROBLEMS = {problem.name: problem for problem in convex_problems((10,)) + nonconvex_problems((10,))}
PUBLISHED_STARTING_VALUES = {
    "CB2": 5.41,
    "CB3": 20,
    "DEM": 6,
    "QL": 56,
    "LQ": 1,
    "Mifflin 1": -0.8,
    "Mifflin 2": 4.75,
    "Rosen-Suzuki": 0,
    "Shor": 80,
    "Maxquad": 5337.0664,
    "Maxq": 400,
    "Maxl": 20,
    "Goffin": 1225,
    "MXHILB": 4.499205,
    "L1HILB": 68.817218,
    "chained LQ 10": 9,
    "chained CB3 I 10": 180,
    "chained CB3 II 10": 180,
    "Crescent": 4.25,
    "HS78": 72.75,
    "El-Attar": 24.254416,
    "active faces 10": np.log(11),
    "Brown 2 10": 18,
}


@pytest.mark.parametrize(("name", "value"), PUBLISHED_STARTING_VALUES.items())
def test_starting_value_is_the_published_one(name, value):
    for problem in (PROBLEMS[name], PROBLEMS[name].rotated(0)):
        assert problem.function(problem.start) == pytest.approx(value, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("name", PROBLEMS)
def test_subgradient_matches_differences_away_from_kinks(name):
    problem = PROBLEMS[name]
    x = np.random.default_rng(0).normal(size=len(problem.start))
    expected = approx_fprime(x, problem.function)
    np.testing.assert_allclose(problem.subgradient(x), expected, rtol=1e-4, atol=1e-3)
