"""The max-min paper's Algorithm 1: minimise the error, add planes, and repeat."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polysep.model.arrays import Floats
from polysep.optimize import discrete_gradient
from polysep.training.context import FitContext
from polysep.training.incremental.error import ErrorFunction, Sets

# The paper gives no tolerances. A misclassified row has an error of 1 or more, so...
SMALL_ERROR = 1e-3  # ...epsilon 1 leaves at most one row in a thousand of each set wrong,
SMALL_GAIN = 1e-3  # and epsilon 2 asks a stage to gain as much.
# An exact copy never decides a row, so planes are perturbed by a share of their size. One draw can
# be unlucky, so Step 3 stops only when each of these has failed.
JITTERS = (0.3, 0.6, 1.2)
# Problem (7) is solved loosely, since held-out accuracy stops rising long before F stops falling.
SOLVER: dict[str, Any] = {"bundle_size": 15, "ftol": 1e-2, "tol": 1e-3}
MOST_DIRECTIONS, FEWEST_DIRECTIONS = 400, 50
# They are cut in proportion past so many multiplications in one value of F, or so many classes.
DEAR_VALUE, MANY_RIVALS = 25e6, 32


@dataclass(frozen=True)
class Limits:
    """The largest size. One plane is linear separation, and one face is Remark 2's polyhedral."""

    planes: float = math.inf
    faces: float = math.inf  # of each polyhedron

    def allow(self, polyhedra: int, faces: int) -> bool:
        return faces <= self.faces and polyhedra * faces <= self.planes


def stages(
    sets: Sets, limits: Limits, rng: np.random.Generator, context: FitContext | None = None
) -> Iterator[Floats]:
    """Algorithm 1. Yields the planes of each stage, (polyhedra, faces, terms)."""
    planes = minimise(sets, first_plane(sets), context)  # Steps 0 and 1
    parts = sets.parts(planes)
    yield planes
    while (parts > SMALL_ERROR).any():  # Step 2
        shapes = next_shapes(planes, parts, limits)  # Step 4
        if not shapes:
            return
        previous, before = planes, parts
        for shape, jitter in zip(shapes, JITTERS, strict=True):
            start = with_copies(previous, *shape)  # Step 5
            planes = minimise(sets, perturbed(start, sets, jitter, rng), context)  # Step 1
            parts = sets.parts(planes)
            if (before - parts) @ sets.emphasis > SMALL_GAIN:
                break
        else:  # Step 3, put to F itself: otherwise f1 and f2 could trade their error for ever.
            return
        yield planes
        if (before - parts <= SMALL_GAIN).all():  # Step 3
            return


def first_plane(sets: Sets) -> Floats:
    """The plane halfway between the sets' means."""
    towards, middle = (sets.signs * sets.shares) @ sets.points[:, :-1], _centre(sets)
    normal = towards / max(1.0, float(np.linalg.norm(towards)))
    return np.append(normal, -normal @ middle[:-1]).reshape(1, 1, -1)


def next_shapes(planes: Floats, parts: Floats, limits: Limits) -> list[tuple[int, int]]:
    """The shape for each of three tries. Error in A asks for a face, and in B for a polyhedron.

    A flat surface has all its error in one set, whichever it lacks. So later tries add both, and
    where a limit forbids that, the last adds the one that the larger error did not ask for.
    """
    polyhedra, faces, _ = planes.shape
    both, either = (polyhedra + 1, faces + 1), [(polyhedra, faces + 1), (polyhedra + 1, faces)]
    if parts[1] > parts[0]:
        either.reverse()
    if limits.allow(*both):
        return [both if (parts > SMALL_ERROR).all() else either[0], both, both]
    allowed = [shape for shape in either if limits.allow(*shape)]
    return allowed and [allowed[0], allowed[0], allowed[-1]]


def with_copies(planes: Floats, polyhedra: int, faces: int) -> Floats:
    """The same function in a larger shape, by repeating the last face and the last polyhedron."""
    added = (0, polyhedra - planes.shape[0]), (0, faces - planes.shape[1]), (0, 0)
    return np.pad(planes, added, mode="edge")


def perturbed(planes: Floats, sets: Sets, jitter: float, rng: np.random.Generator) -> Floats:
    """The planes, each turned and shifted at random about the middle of the sets."""
    centre = _centre(sets)
    planes = _moved(planes, centre)
    sizes = np.maximum(np.linalg.norm(planes, axis=2, keepdims=True), 1) / math.sqrt(len(centre))
    return _moved(planes + jitter * sizes * rng.normal(size=planes.shape), -centre)


def minimise(sets: Sets, start: Floats, context: FitContext | None = None) -> Floats:
    """Problem (7), by the discrete gradient method. Out of time, it gives its best so far."""

    def watch_the_clock(_: Floats) -> None:
        if context and not context.has_time():
            raise StopIteration

    # With the origin between the sets, a plane can turn without leaving them.
    centre = _centre(sets)
    planes = _moved(start, centre)
    error = ErrorFunction(replace(sets, points=sets.points - centre), planes)
    limit = directions(sets, planes)
    result = discrete_gradient(
        error, planes.ravel(), line=error.along, callback=watch_the_clock, maxiter=limit, **SOLVER
    )
    return _moved(result.x.reshape(start.shape), -centre)


def directions(sets: Sets, planes: Floats) -> int:
    """The most that one solution of problem (7) may try."""
    excess = max(1, len(sets.points) * planes.size / DEAR_VALUE, sets.rivals / MANY_RIVALS)
    return max(FEWEST_DIRECTIONS, int(MOST_DIRECTIONS / excess))


def _centre(sets: Sets) -> Floats:
    """The shift to halfway between the sets' means, which leaves a point's last term alone."""
    return np.append(sets.shares @ sets.points[:, :-1] / 2, 0)


def _moved(planes: Floats, origin: Floats) -> Floats:
    """The same planes, for points measured from this origin."""
    moved = planes.copy()
    moved[..., -1] += planes @ origin
    return moved
