"""Drop the weights, curves, levels and knots that make next to no difference."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polysep.model import Categorical, Model, Numeric
from polysep.model.arrays import Floats
from polysep.model.kernels import LEVEL, NUMBER
from polysep.model.lookups import share_below
from polysep.training.context import FitContext
from polysep.training.smooth import tuning
from polysep.training.smooth.basis import entry_masses
from polysep.training.smooth.probes import Probes

DECIMALS = 4  # of a curve's weights, which are rises in log-odds


def fewer_weights(model: Model, probes: Probes, price: float, context: FitContext) -> Model:
    """With the smallest parts of the faces set to zero. A column's whole curve is one part.

    With curves, a face is first split into what its surface's faces have in common and what is its
    own. So most columns come out the same in every face, and can be shown once.
    """
    surfaces, encoding = model.surfaces, model.encoding
    counts = np.diff(surfaces.face_starts[surfaces.polyhedron_starts])
    sums = np.add.reduceat(surfaces.weights, counts.cumsum() - counts)
    shared = sums / counts[:, None] * bool(encoding.curved)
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
    masses, runs = entry_masses(lookups, probes.raw, probes.shares), lookups.runs()
    sizes = [_knot_sizes(lookups.knots[run], points[run], masses[run]) for run in runs]

    def without(threshold: float) -> Model:
        kept = (np.flatnonzero(own > threshold) for own in sizes)
        return _with_knots(model, dict(zip(model.encoding.curved, kept, strict=True)))

    return _best_cut(model, np.concatenate(sizes), without, probes, price, context)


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
    count = np.count_nonzero(ordered)
    least = probes.mean_loss(best, targets) + price * np.log2(max(count, 1))
    while count := int(tuning.DROPPED_SHARES * count):
        context.check()
        smaller, n_kept = without(ordered[count]), np.count_nonzero(ordered > ordered[count])
        cost = probes.mean_loss(smaller, targets) + price * np.log2(max(n_kept, 1))
        if cost > least + price:
            break
        if cost < least:
            best, least = smaller, cost
    return best


def _centres_and_sizes(model: Model, parts: Floats, probes: Probes) -> tuple[Floats, Floats]:
    """Each feature's typical value, and the standard deviation of the part that each weight is in."""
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


def _with_knots(model: Model, kept: dict[int, np.ndarray]) -> Model:
    """The model whose curves join their points at only these knots, given per column."""
    encoding, surfaces = model.encoding, model.surfaces
    bounds = np.searchsorted(encoding.sources, np.arange(len(encoding.columns) + 1))
    blocks, offsets, columns = (
        np.hsplit(surfaces.weights, bounds[1:-1]),
        surfaces.offsets.copy(),
        {},
    )
    for index, places in kept.items():
        column = encoding.columns[index]
        assert isinstance(column, Numeric)
        old, (rises, flag) = (
            np.array(column.knots),
            np.hsplit(blocks[index], [len(column.knots) - 1]),
        )
        fewer = np.zeros((len(rises), 1))  # a column without a curve is flat, and has no weight
        if len(places):
            fewer = np.add.reduceat(rises[:, : places[-1]], places[:-1], axis=1)
            # Points are measured from the curve at the centre, which has moved by this much.
            shift = rises[:, : places[0]].sum(axis=1) - rises @ share_below(old, column.centre)
            shift += fewer @ share_below(old[places], column.centre)
            offsets, flag = offsets + shift, flag - shift[:, None]
        blocks[index] = np.hstack([fewer, flag])
        columns[index] = replace(column, knots=tuple(old[places].tolist()))
    surfaces = replace(surfaces, weights=np.hstack(blocks), offsets=offsets)
    return replace(model, encoding=encoding.with_columns(columns), surfaces=surfaces)
