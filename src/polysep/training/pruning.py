"""Drop the polyhedra, faces and weights that make next to no difference."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from polysep.model import Model, Surfaces
from polysep.model.arrays import Floats
from polysep.model.value import softmax
from polysep.training.context import FitContext, OutOfTime

MOST_PLANES = 4000  # a sample of rows cannot vouch for more
PROBES_PER_PLANE, FEWEST_PROBES, MOST_PROBES = 6, 6000, 16_000
PROBE_CELLS = 2**22
THINNING_STRIDE = 4  # one figure for the whole model needs only every so many probes
THINNED_SHARES = 1 - 0.7 ** np.arange(3, 16)  # fewer zeros than the first would help no reader
THINNING_PREMIUM = 4  # so many zeros are worth this many budgets


def shrunk(
    model: Model, rows: Floats, budget: float, crew: FitContext, rng: np.random.Generator
) -> Model:
    """The model pruned and then thinned, as far as time allows."""
    with suppress(OutOfTime):
        for shrink in (pruned, thinned):
            model = shrink(model, rows, budget, crew, rng)
    return model


def pruned(
    model: Model, rows: Floats, budget: float, crew: FitContext, rng: np.random.Generator
) -> Model:
    """The model less each part that it can lose for its share of the budget.

    The budget is a mean squared change in probability, over points at and around the encoded rows.
    """
    surfaces, owners = model.surfaces, model.rule.owners(len(model.classes))
    if not len(surfaces) < model.n_planes <= MOST_PLANES:
        return model
    X = _probes(rows, model.n_planes, rng)
    columns = (np.vstack([X.T, np.ones(len(X))]) / model.temperature).astype(np.float32, order="C")
    planes = np.column_stack([surfaces.weights, surfaces.offsets])
    price = budget * len(X) / model.n_planes

    def values(faces: slice) -> Floats:
        crew.check()
        return planes[faces].astype(np.float32) @ columns

    def heights(surface: int) -> Floats:
        return np.array([values(faces).min(axis=0) for faces in surfaces.polyhedra(surface)])

    scores = np.zeros((len(model.classes), len(X)), np.float32)
    scores[owners] = crew.map(lambda surface: heights(surface).max(axis=0), range(len(owners)))
    ranked = np.sort(scores, axis=0)

    def prune(surface: int) -> list[Floats]:
        own = scores[owners[surface]]
        rival = np.where(own == ranked[-1], ranked[-2], ranked[-1])
        bill = _Bill(rival, _sigmoid(own - rival), price)
        # later[k] is the highest of the polyhedra after the kth, and `earlier` of those kept.
        earlier, kept = np.full(len(X), -np.inf, np.float32), []
        later = np.maximum.accumulate([earlier, *heights(surface)[:0:-1]])[::-1]
        for faces, after in zip(surfaces.polyhedra(surface), later, strict=True):
            levels = values(faces)
            if needed := bill.needed_faces(levels, np.maximum(earlier, after)):
                kept.append(planes[faces][needed])
                earlier = np.maximum(earlier, levels[needed].min(axis=0))
        return kept

    return replace(model, surfaces=Surfaces.of(crew.map(prune, range(len(owners)))))


def thinned(
    model: Model, rows: Floats, budget: float, crew: FitContext, rng: np.random.Generator
) -> Model:
    """The model with as many of its smallest weights set to zero as the budget allows."""
    X, surfaces = _probes(rows, 0, rng)[::-THINNING_STRIDE], model.surfaces
    centre, sizes = np.median(X, axis=0), np.abs(surfaces.weights) * X.std(axis=0)
    wanted = softmax(model.encoded_scores(X), model.temperature)
    thinnest = model
    for threshold in np.quantile(sizes, THINNED_SHARES):
        crew.check()
        dropped = np.where(sizes <= threshold, surfaces.weights, 0)
        weights, offsets = surfaces.weights - dropped, surfaces.offsets + dropped @ centre
        thinner = replace(model, surfaces=replace(surfaces, weights=weights, offsets=offsets))
        change = softmax(thinner.encoded_scores(X), model.temperature) - wanted
        if (change**2).sum(axis=1).mean() > THINNING_PREMIUM * budget:
            break
        thinnest = thinner
    return thinnest


def _probes(rows: Floats, n_planes: int, rng: np.random.Generator) -> Floats:
    """The rows, and others moved towards or away from a second: new data will fall there too."""
    count = np.clip(PROBES_PER_PLANE * n_planes, FEWEST_PROBES, MOST_PROBES)
    count = min(count, PROBE_CELLS // rows.shape[1])
    first, second = rows[rng.integers(len(rows), size=(2, count))]
    moved = first + rng.uniform(-0.15, 0.35, (count, 1)) * (second - first)
    return np.concatenate([rows[rng.permutation(len(rows))[: 3 * count]], moved])


class _Bill:
    """Prices a change in one class's score, against its best rival's."""

    def __init__(self, rival: Floats, wanted: Floats, price: float) -> None:
        self.rival, self.wanted, self.price = rival, wanted, price

    def needed_faces(self, levels: Floats, others: Floats) -> list[int]:
        """Which faces of a polyhedron to keep, given their values and the surface without it."""
        needed = list(range(len(levels)))
        score = np.maximum(others, levels.min(axis=0))
        if others[0] > -np.inf and self._rise(score, others) <= self.price * len(needed):
            return []
        for face in range(len(levels)):
            if rest := [other for other in needed if other != face]:
                wider = np.maximum(others, levels[rest].min(axis=0))
                if self._rise(score, wider) <= self.price:
                    needed, score = rest, wider
        return needed

    def _rise(self, before: Floats, after: Floats) -> float:
        rows = np.flatnonzero(before != after)
        rival, wanted = self.rival[rows], self.wanted[rows]
        old, new = ((_sigmoid(score[rows] - rival) - wanted) ** 2 for score in (before, after))
        return float((new - old).sum())


def _sigmoid(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)
