"""The two nonsmooth solvers on problems with known minima, beside SciPy's."""

import time
from functools import partial
from typing import Annotated

import numpy as np
import typer
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from benchmarks.markdown import heading, row
from benchmarks.problems import Problem, convex_problems, nonconvex_problems
from polysep.optimize import accpm, discrete_gradient

EVALUATIONS_PER_VARIABLE = 2000
SOLVED = 1e-4  # The absolute distance from the known minimum that counts.
LARGE = 10  # Variables.
RADIUS = 200  # Holds a minimiser of every convex problem; Goffin's is farthest, at 102.
BLACK_BOX_SOLVERS = {
    "discrete_gradient": (discrete_gradient, {}),
    "Powell": ("Powell", {"xtol": 1e-9, "ftol": 1e-9}),
    "Nelder-Mead": ("Nelder-Mead", {"xatol": 1e-9, "fatol": 1e-9, "adaptive": True}),
}


def run(timing: Annotated[bool, typer.Option(help="Only the speed.")] = False) -> None:
    """Print the nonsmooth solvers' accuracy and speed."""
    with threadpool_limits(1), np.errstate(over="ignore", invalid="ignore"):
        if not timing:
            black_box()
            certificates()
        speed()


def black_box() -> None:
    """Problems solved from values alone, as published and after a rotation and shift."""
    published = convex_problems() + nonconvex_problems()
    rotated = [problem.rotated(seed) for seed, problem in enumerate(published)]
    large = np.array([len(problem.start) >= LARGE for problem in published])
    heading("Form", "Solver", f"Solved of {len(large)}", f"Of the {large.sum()} with n >= {LARGE}")
    misses = []
    for form, problems in {"published": published, "rotated": rotated}.items():
        for solver in BLACK_BOX_SOLVERS:
            errors = np.array([_black_box_error(problem, solver) for problem in problems])
            solved = np.abs(errors) <= SOLVED
            row(form, solver, solved.sum(), solved[large].sum())
            if solver == "discrete_gradient":
                missed = np.flatnonzero(~solved)
                misses += [[form, problems[i].name, f"{errors[i]:.1e}"] for i in missed]
    heading("Form", "Missed by discrete_gradient", "f - f*")
    for miss in misses:
        row(*miss)


def certificates() -> None:
    """What accpm reaches and proves on the convex problems."""
    heading("Problem", "n", "Queries", "Relative error", "Gap", "f* - lower bound")
    for problem in convex_problems((10, 25, 50)):
        result = accpm(problem.function, problem.start, jac=problem.subgradient, radius=RADIUS)
        error = (result.fun - problem.minimum) / max(1, abs(problem.minimum))
        figures = (error, result.gap, problem.minimum - result.lower_bound)
        row(problem.name, len(problem.start), result.nfev, *map("{:.0e}".format, figures))


def speed() -> None:
    """The solvers' own time, with the function's taken off, on a least-absolute-deviations fit."""
    solvers = {
        "accpm": accpm,
        "discrete_gradient": partial(discrete_gradient, bundle_size=30, maxiter=2000),
    }
    heading("Solver", "n", "Iterations", "Microseconds each")
    for name, solver in solvers.items():
        solver(_TimedDeviations(2), np.zeros(2), jac=True)  # loads any compiled code
        for size in (10, 50, 300):
            oracle = _TimedDeviations(size)
            start = time.perf_counter()
            result = solver(oracle, np.zeros(size), jac=True)
            own_time = time.perf_counter() - start - oracle.seconds
            row(name, size, result.nit, round(1e6 * own_time / result.nit))


def _black_box_error(problem: Problem, solver: str) -> float:
    method, options = BLACK_BOX_SOLVERS[solver]
    options = {**options, "maxfev": EVALUATIONS_PER_VARIABLE * len(problem.start)}
    result = minimize(problem.function, problem.start, method=method, options=options)
    return result.fun - problem.minimum


class _TimedDeviations:
    def __init__(self, size: int) -> None:
        random = np.random.default_rng(0)
        self.table = random.normal(size=(5 * size, size))
        self.targets = self.table.mean(axis=1) + random.normal(size=5 * size)
        self.seconds = 0.0

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        start = time.perf_counter()
        residuals = self.table @ x - self.targets
        answer = np.abs(residuals).sum(), np.sign(residuals) @ self.table
        self.seconds += time.perf_counter() - start
        return answer
