"""Drop the weights, curves, levels and knots that make next to no difference."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polysep.model import Categorical, Model, Numeric
from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import LEVEL, NUMBER
from polysep.model.lookups import share_below
from polysep.training.context import FitContext
from polysep.training.smooth import tuning
from polysep.training.smooth.basis import entry_masses
from polysep.training.smooth.probes import Probes

DECIMALS = 4  # of a curve's weights, which are rises in log-odds
UNSEEN_MASS = 1e-4  # of a knot that no row is near, so that its points are still determined


def fewer_weights(model: Model, probes: Probes, price: float, context: FitContext) -> Model:
    """With the smallest parts of the faces set to zero. A column's whole curve is one part.

    With curves, a face is first split into what its surface's faces have in common and what is its
    own. So most columns come out the same in every face, and can be shown once.
    """
    surfaces, encoding = model.surfaces, model.encoding
    counts = np.diff(surfaces.face_starts[surfaces.polyhedron_starts])
    shared = np.zeros((len(counts), encoding.width))
    if encoding.curved:
        shared[:] = [
            np.median(own, axis=0) for own in np.split(surfaces.weights, counts.cumsum()[:-1])
        ]
    parts = np.vstack([shared, surfaces.weights - shared.repeat(counts, axis=0)])
    centres, sizes = _centres_and_sizes(model, parts, probes)

    def without(threshold: float) -> Model:
        kept = np.where(sizes > threshold, parts, 0)
        weights = kept[: len(counts)].repeat(counts, axis=0) + kept[len(counts) :]
        offsets = surfaces.offsets + (surfaces.weights - weights) @ centres
        return replace(model, surfaces=replace(surfaces, weights=weights, offsets=offsets))

    return _best_cut(model, sizes[parts != 0], without, probes, price, context)


def fewer_knots(model: Model, probes: Probes, price: float, context: FitContext) -> Model:
    """Without the knots at which the curves barely bend."""
    if not model.encoding.curved:
        return model
    lookups = model.encoding.lookups(model.encoding.curved)
    points = lookups.points(lookups.steps(model.surfaces.weights))
    all_masses = entry_masses(lookups, probes.raw, probes.shares)
    masses, sizes = {}, {}
    for index, run in zip(model.encoding.curved, lookups.runs(), strict=True):
        masses[index] = all_masses[run]
        sizes[index] = _knot_sizes(lookups.knots[run], points[run], all_masses[run])

    def without(threshold: float) -> Model:
        kept = {index: np.flatnonzero(own > threshold) for index, own in sizes.items()}
        return _with_knots(model, kept, masses)

    all_sizes = np.concatenate([*sizes.values()])
    return _best_cut(model, all_sizes, without, probes, tuning.KNOT_PRICE * price, context)


def rounded(model: Model) -> Model:
    """Curves keep only the digits that matter, which makes their file a third of the size."""
    if not model.encoding.curved:
        return model
    weights, offsets = (
        part.round(DECIMALS) + 0.0 for part in (model.surfaces.weights, model.surfaces.offsets)
    )
    return replace(model, surfaces=replace(model.surfaces, weights=weights, offsets=offsets))


def _best_cut(
    model: Model,
    sizes: Floats,
    without: Callable[[float], Model],
    probes: Probes,
    price: float,
    context: FitContext,
) -> Model:
    """Of ever deeper cuts into parts of these sizes, the one whose loss and size cost least."""
    targets, ordered = probes.targets(model), np.sort(sizes)[::-1]
    best = without(0.0)
    count = int(np.count_nonzero(ordered))
    least = probes.mean_loss(best, targets) + price * np.log2(max(count, 1))
    while count := int(tuning.KEPT_SHARE * count):
        context.check()
        smaller, n_kept = without(ordered[count]), int(np.sum(ordered > ordered[count]))
        cost = probes.mean_loss(smaller, targets) + price * np.log2(max(n_kept, 1))
        if cost > least + price:
            break
        if cost < least:
            best, least = smaller, cost
    return best


def _centres_and_sizes(model: Model, parts: Floats, probes: Probes) -> tuple[Floats, Floats]:
    """Each feature's typical value, and the standard deviation of each weight's part."""
    encoding = model.encoding
    kinds, centres = encoding.feature_table[:, 1], np.zeros(encoding.width)
    sizes, levels, others = np.zeros(parts.shape), kinds == LEVEL, np.flatnonzero(kinds != LEVEL)
    columns = (encoding.columns[index] for index in encoding.categorical)
    centres[levels] = [share for c in columns if isinstance(c, Categorical) for share in c.shares]
    sizes[:, levels] = np.abs(parts[:, levels]) * np.sqrt(centres[levels] * (1 - centres[levels]))
    some = slice(None, None, 1 + len(probes.raw) * len(others) // tuning.PROBE_CELLS)
    X, shares = encoding.encode(probes.raw[some], others), probes.shares[some]
    shares = shares / shares.sum()
    centres[others] = shares @ X.clip(-3, 3)
    X -= centres[others]
    sizes[:, others] = np.abs(parts[:, others]) * np.sqrt(shares @ X**2)
    for index in encoding.curved:
        own = (encoding.sources[others] == index) & (kinds[others] == NUMBER)
        covariance, rises = (X[:, own].T * shares) @ X[:, own], parts[:, others[own]]
        variances = ((rises @ covariance) * rises).sum(axis=1, keepdims=True)
        sizes[:, others[own]] = np.sqrt(variances.clip(0))
    return centres, sizes


def _knot_sizes(knots: Floats, points: Floats, masses: Floats) -> Floats:
    """The squared change in the faces, over the rows, by the time that each knot is dropped.

    The knot that changes least goes first, as in Visvalingam's simplification of a line.
    """
    sizes, left, last = np.zeros(len(knots)), np.arange(len(knots)), 0.0
    before = np.append(0, masses.cumsum())
    while len(left) > 2:
        x, y = knots[left], points[left]
        # Without an outer knot, the curve is flat from the next.
        along = ((x[1:-1] - x[:-2]) / (x[2:] - x[:-2]))[:, None]
        lines = np.vstack([y[1], y[:-2] + along * (y[2:] - y[:-2]), y[-2]])
        ends = np.concatenate([[-1], left, [len(knots)]])
        changes = ((y - lines) ** 2).mean(axis=1) * (before[ends[2:]] - before[ends[:-2] + 1])
        cheapest = changes.argmin()
        sizes[left[cheapest]] = last = max(last, changes[cheapest])
        left = np.delete(left, cheapest)
    sizes[left] = max(last, np.mean(np.diff(points[left], axis=0) ** 2) / 4)
    return sizes


def _with_knots(model: Model, kept: dict[int, Indices], masses: dict[int, Floats]) -> Model:
    """The model whose curves have only these knots, and are otherwise as near as can be.

    Both are given per column: the places of the knots to keep, and the share of rows at each knot.
    """
    encoding, surfaces = model.encoding, model.surfaces
    bounds = np.searchsorted(encoding.sources, np.arange(1, len(encoding.columns)))
    blocks, offsets, columns = np.hsplit(surfaces.weights, bounds), surfaces.offsets, {}
    for index, places in kept.items():
        column = encoding.columns[index]
        assert isinstance(column, Numeric)
        knots, roots = np.array(column.knots), np.sqrt(masses[index] + UNSEEN_MASS)[:, None]
        old, new = (
            share_below(own, knots[:, None]) - share_below(own, column.centre)
            for own in (knots, knots[places])
        )
        projection = np.linalg.lstsq(np.hstack([roots, roots * new]), roots * old)[0]
        rises, flag = np.hsplit(blocks[index], [len(knots) - 1])
        shift, fewer = np.hsplit(rises @ projection.T, [1])
        if not len(places):  # a column without a curve is flat, and has no weight
            fewer = np.zeros((len(rises), 1))
        blocks[index], offsets = np.hstack([fewer, flag - shift]), offsets + shift[:, 0]
        columns[index] = replace(column, knots=tuple(knots[places].tolist()))
    surfaces = replace(surfaces, weights=np.hstack(blocks), offsets=offsets)
    return replace(model, encoding=encoding.with_columns(columns), surfaces=surfaces)
