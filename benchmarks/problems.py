"""Nonsmooth test problems with known minima, from the collections of Luksan, Vlcek and Haarala.

Each function also takes complex points and decides its kinks by real parts, so that the
complex-step rule gives an exact subgradient with no derivative written out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import hilbert
from scipy.stats import ortho_group

COMPLEX_STEP = 1e-30  # Its square vanishes beside any value here, so the rule has no error.


@dataclass(frozen=True)
class Problem:
    """A function, its customary start and its least value."""

    name: str
    function: Callable[[np.ndarray], float]
    start: np.ndarray
    minimum: float

    def subgradient(self, x: np.ndarray) -> np.ndarray:
        """The gradient of a piece that is active at `x`."""
        nudged = x + 1j * COMPLEX_STEP * np.eye(len(x))
        return np.array([self.function(point).imag for point in nudged]) / COMPLEX_STEP

    def rotated(self, seed: int) -> "Problem":
        """The same problem after a random rotation and shift of its variables."""
        random = np.random.default_rng(seed)
        rotation = ortho_group.rvs(len(self.start), random_state=random)
        shift = random.normal(size=len(self.start))
        return replace(
            self,
            function=lambda x: self.function(rotation @ (x - shift)),
            start=rotation.T @ self.start + shift,
        )


def _top(pieces):
    return pieces[pieces.real.argmax()]


def _largest(*pieces):
    return _top(np.array(pieces))


def _size(x):
    return x * np.copysign(1.0, x.real)


def _cb2(x):
    a, b = x
    return _largest(a**2 + b**4, (2 - a) ** 2 + (2 - b) ** 2, 2 * np.exp(b - a))


def _cb3_pieces(x):
    a, b = x[:-1], x[1:]
    return np.array([a**4 + b**2, (2 - a) ** 2 + (2 - b) ** 2, 2 * np.exp(b - a)])


def _cb3_sum_of_maxima(x):
    pieces = _cb3_pieces(x)
    return pieces.real.argmax(axis=0).choose(pieces).sum()


def _cb3_maximum_of_sums(x):
    return _top(_cb3_pieces(x).sum(axis=1))


def _dem(x):
    return _largest(5 * x[0] + x[1], -5 * x[0] + x[1], x @ x + 4 * x[1])


def _ql(x):
    return x @ x + 10 * _largest(0, 4 - 4 * x[0] - x[1], 6 - x[0] - 2 * x[1])


def _lq(x):
    a, b = x[:-1], x[1:]
    excess = a**2 + b**2 - 1
    return (excess * (excess.real > 0) - a - b).sum()


def _mifflin_1(x):
    return -x[0] + 20 * _largest(0, x @ x - 1)


def _mifflin_2(x):
    return -x[0] + 2 * (x @ x - 1) + 1.75 * _size(x @ x - 1)


def _rosen_suzuki(x):
    a, b, c, d = x
    p = a**2 + b**2 + c**2
    violation = _largest(
        0,
        p + d**2 + a - b + c - d - 8,
        p + b**2 + 2 * d**2 - a - d - 10,
        p + 2 * a - b - d - 5,
    )
    return p + c**2 + d**2 - 5 * a - 5 * b - 21 * c + 7 * d + 10 * violation


def _shor():
    digits = "00000 21113 12112 14122 32101 02101 11111 10121 00210 11200"
    centres = np.array([list(row) for row in digits.split()], dtype=float)
    weights = np.array([1, 5, 10, 2, 4, 3, 1.7, 2.5, 6, 3.5])
    return lambda x: _top(weights * ((x - centres) ** 2).sum(axis=1))


def _maxquad():
    k, i, j = np.ogrid[1:6, 1:11, 1:11]
    upper = np.triu(np.exp(i / j) * np.cos(i * j) * np.sin(k), 1)
    mixed = upper + upper.transpose(0, 2, 1)
    diagonal = i / 10 * np.abs(np.sin(k)) + np.abs(mixed).sum(axis=2, keepdims=True)
    quadratic = mixed + diagonal * np.eye(10)
    linear = (np.exp(i / k) * np.sin(i * k))[:, :, 0]
    return lambda x: _top((quadratic @ x - linear) @ x)


def _crescent_terms(x):
    return x[:-1] ** 2 + (x[1:] - 1) ** 2 - 1


def _crescent_1(x):
    return x[1:].sum() + _size(_crescent_terms(x).sum())


def _crescent_2(x):
    return (x[1:] + _size(_crescent_terms(x))).sum()


def _active_faces(x):
    return np.log(1 + _largest(_size(x.sum()), _top(_size(x))))


def _brown_2(x):
    a, b = _size(x[:-1]), _size(x[1:])
    return (a ** (b**2 + 1) + b ** (a**2 + 1)).sum()


def _hs78(x):
    a, b, c, d, e = x
    violation = _size(x @ x - 10) + _size(b * c - 5 * d * e) + _size(a**3 + b**3 + 1)
    return x.prod() + 10 * violation


def _el_attar():
    t = np.linspace(0, 5, 51)
    y = 0.5 * np.exp(-t) - np.exp(-2 * t) + 0.5 * np.exp(-3 * t)
    y += 1.5 * np.exp(-1.5 * t) * np.sin(7 * t) + np.exp(-2.5 * t) * np.sin(5 * t)
    return lambda x: _size(
        x[0] * np.exp(-x[1] * t) * np.cos(x[2] * t + x[3]) + x[4] * np.exp(-x[5] * t) - y
    ).sum()


def _problem(name, function, start, minimum):
    return Problem(name, function, np.array(start, dtype=float), minimum)


def convex_problems(sizes: tuple[int, ...] = (10, 25)) -> list[Problem]:
    """The convex problems, the scalable ones once for each of `sizes`."""
    ramp = [*range(1, 11), *range(-11, -21, -1)]
    matrix = hilbert(50)
    rows = [
        ("CB2", _cb2, [1, -0.1], 1.9522245),
        ("CB3", _cb3_sum_of_maxima, [2, 2], 2),
        ("DEM", _dem, [1, 1], -3),
        ("QL", _ql, [-1, 5], 7.2),
        ("LQ", _lq, [-0.5, -0.5], -np.sqrt(2)),
        ("Mifflin 1", _mifflin_1, [0.8, 0.6], -1),
        ("Mifflin 2", _mifflin_2, [-1, -1], -1),
        ("Rosen-Suzuki", _rosen_suzuki, [0, 0, 0, 0], -44),
        ("Shor", _shor(), [0, 0, 0, 0, 1], 22.600162),
        ("Maxquad", _maxquad(), [1] * 10, -0.8414083),
        ("Maxq", lambda x: _top(x**2), ramp, 0),
        ("Maxl", lambda x: _top(_size(x)), ramp, 0),
        ("Goffin", lambda x: 50 * _top(x) - x.sum(), np.arange(50) - 24.5, 0),
        ("MXHILB", lambda x: _top(_size(matrix @ x)), [1] * 50, 0),
        ("L1HILB", lambda x: _size(matrix @ x).sum(), [1] * 50, 0),
    ]
    for n in sizes:
        rows += [
            (f"chained LQ {n}", _lq, [-0.5] * n, -(n - 1) * np.sqrt(2)),
            (f"chained CB3 I {n}", _cb3_sum_of_maxima, [2] * n, 2 * (n - 1)),
            (f"chained CB3 II {n}", _cb3_maximum_of_sums, [2] * n, 2 * (n - 1)),
        ]
    return [_problem(*row) for row in rows]


def nonconvex_problems(sizes: tuple[int, ...] = (10, 25)) -> list[Problem]:
    """The nonconvex problems. HS78 is unbounded below: its minimum is the one near its start."""
    rows = [
        ("Crescent", _crescent_1, [-1.5, 2], 0),
        ("HS78", _hs78, [-2, 1.5, 2, -1, -1], -2.9197004),
        ("El-Attar", _el_attar(), [2, 2, 7, 0, -2, 1], 0.5598131),
    ]
    for n in sizes:
        rows += [
            (f"chained crescent I {n}", _crescent_1, np.resize([-1.5, 2], n), 0),
            (f"chained crescent II {n}", _crescent_2, np.resize([-1.5, 2], n), 0),
            (f"active faces {n}", _active_faces, [1] * n, 0),
            (f"Brown 2 {n}", _brown_2, np.resize([-1, 1], n), 0),
        ]
    return [_problem(*row) for row in rows]
