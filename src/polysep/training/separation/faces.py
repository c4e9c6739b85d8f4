"""The one question that exact separation keeps asking: which plane parts these two sets?"""

import numpy as np
from scipy.optimize import nnls

from polysep.model.arrays import Floats

# Points here have a last term of 1 and are then scaled to unit length, as are the planes' normals.
# So a value's rounding error is a few times 1e-16, and one beyond this has a sign to be trusted.
CLEARANCE = 1e-12
ROWS_PER_TERM = 3  # A plane rests on about one row per term, so a few times that is enough to try.
ROUNDS = 20  # of bringing in the rows that a trial plane got wrong; it seldom takes five
NNLS_STEPS_PER_ROW = 30  # SciPy's 3 can run out on nearly equal rows


def widest_plane(kept: Floats, cut: Floats, pivot: Floats, guess: Floats) -> Floats | None:
    """A plane with `kept` clearly above it and `cut` clearly below, or None if none is found.

    Its margin is the widest as seen from `pivot`, the row that the plane `guess` has wrong. Only
    the rows nearest to being wrong are solved for, and more are brought in until all are right.
    """
    rows = np.concatenate([kept, -cut])
    batch, tried = min(ROWS_PER_TERM * rows.shape[1], len(rows)), np.zeros(len(rows), bool)
    margins = rows @ guess
    for _ in range(ROUNDS):
        tried[np.argpartition(np.where(tried, np.inf, margins), batch - 1)[:batch]] = True
        tried[[0, len(kept)]] = True  # one of each set, for a margin to lie between
        plane = _solve(rows[tried], pivot)
        margins = rows @ plane
        if not margins[tried].min() > CLEARANCE:
            return None
        if margins.min() > CLEARANCE:
            return plane
    return None


def bisector(kept: Floats, cut: Floats) -> Floats:
    """The plane halfway between two points."""
    near, far = position(kept), position(cut)
    normal = (near - far) / np.linalg.norm(near - far)
    return np.append(normal, -normal @ (near + far) / 2)


def position(points: Floats) -> Floats:
    """Where points lie, whatever they were scaled by."""
    return points[..., :-1] / points[..., -1:]


def _solve(rows: Floats, pivot: Floats) -> Floats:
    """The plane through the least-norm point of the rows' hull, which has all above it if any does.

    The rows are measured from the pivot, in units of their usual distance from it, so that a tight
    cluster is solved for as exactly as a wide one.
    """
    origin = position(pivot)
    offsets = position(rows) - origin
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    unit = np.partition(distances, len(rows) // 2)[len(rows) // 2] or distances.max()
    system, target = np.ones((rows.shape[1] + 1, len(rows))), np.zeros(rows.shape[1] + 1)
    system[:-2], target[-1] = offsets.T / unit, 1
    system[:-1] *= np.sign(rows[:, -1]) / np.hypot(distances / unit, 1)
    nearest = system[:-1] @ nnls(system, target, maxiter=NNLS_STEPS_PER_ROW * len(rows))[0]
    normal = nearest[:-1]
    return np.append(normal, nearest[-1] * unit - normal @ origin) / (np.linalg.norm(normal) or 1)
