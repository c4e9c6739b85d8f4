"""Choose the noise and the size by validation, then train on all rows."""

from itertools import product

import numpy as np

from polysep.model import Highest, Model, Sign, Stage, Surfaces
from polysep.training.calibration import judge
from polysep.training.crew import Crew
from polysep.training.data import Data
from polysep.training.smooth import kernels as k

SHAPES = [(1, 1), (2, 1), (2, 2), (4, 2), (4, 4), (8, 4)]
NOISES = [0.0, 0.1, 0.25, 0.5, 1.0]


def train(data: Data, crew: Crew, rng: np.random.Generator, max_planes: int | None) -> Model:
    rows, n_classes = data.sample, len(data.classes)
    n, width = rows.X.shape
    padded = -(-width // 16) * 16
    X = np.zeros((n, padded), np.float32)
    X[:, :width] = rows.X.clip(-1e6, 1e6)
    pool = rng.standard_normal(k.NOISE_STARTS + padded, np.float32)
    shapes = [s for s in SHAPES if s[0] * s[1] <= (max_planes or 99)]
    own = np.array([0, 1] if n_classes == 2 else [1] * n_classes)

    def path(noise: float, weights: np.ndarray, last: int, work: int) -> list[k.Planes]:
        rng, found = np.random.default_rng(0), []
        w, b = np.zeros((own.sum(), 1, 1, padded), np.float32), np.zeros((own.sum(), 1, 1), "f4")
        pull = (weights / weights[weights > 0].mean()).astype(np.float32)
        deck, dice = np.flatnonzero(weights), np.array([1, 0])
        feed = k.Feed(X, width, rows.labels, pull, deck, dice, pool, noise)
        for p, f in shapes[: last + 1]:
            more = p // w.shape[1], f // w.shape[2]
            w, b = (a.repeat(more[0], 1).repeat(more[1], 2) * np.float32(0.6) for a in (w, b))
            w[..., :width] += rng.normal(size=(*b.shape, width)) * 0.1
            starts = np.arange(0, b.size + 1, f), np.r_[0, np.cumsum(own * p)]
            planes = k.Planes(w.reshape(-1, padded), b.reshape(-1), *starts)
            t = np.linspace(0, 1, int(work * n**0.5) + 50)
            rate = 0.03 * (1 + np.cos(np.pi * t)) * np.sqrt(1 - 0.99 ** np.arange(1, len(t) + 1))
            schedule = np.column_stack([rate / max(1, width / 16) ** 0.5, 0.3**t])
            moments = k.Moments(np.zeros((2, b.size, padded), "f4"), np.zeros((2, b.size), "f4"))
            k.descend(planes, moments, feed, schedule, 8, 0.0)
            found.append(k.Planes(planes.weights.copy(), planes.offsets.copy(), *starts))
        return found

    def scores(planes: k.Planes, picked: np.ndarray) -> np.ndarray:
        out = np.empty((len(picked), n_classes), np.float32)
        k.score(planes, X, width, picked, out)
        return out

    held = rows.held_out(4, rng)[: 4 if n < 3000 else 1]
    picked = [np.flatnonzero(h) for h in held]
    labels = np.concatenate([rows.labels[p] for p in picked])
    weights = np.concatenate([h[p] for h, p in zip(held, picked, strict=True)])
    crew.note("choosing the noise and the size")
    paths = [crew.map(lambda h, z=z: path(z, rows.weights - h, 99, 5), held) for z in NOISES]  # type: ignore[misc]
    verdicts = {
        (z, s): judge(
            np.concatenate([scores(f[s], p) for f, p in zip(paths[z], picked, strict=True)]),
            labels,
            weights,
        )
        for z, s in product(range(len(NOISES)), range(len(shapes)))
    }
    z, s = min(verdicts, key=lambda c: (verdicts[c].brier + 0.002) * 1.01 ** c[1])
    planes = path(NOISES[z], rows.weights, s, 20)[-1]
    starts = planes.face_starts, planes.polyhedron_starts[int(n_classes == 2) :]
    surfaces = Surfaces(planes.weights[:, :width], planes.offsets, *starts)
    stages = tuple(
        Stage(
            len(fold.offsets),
            rows.error(scores(fold, np.arange(n)).argmax(axis=1)),
            verdicts[z, j].error,
            j == s,
        )
        for j, fold in enumerate(paths[z][0])
    )
    rule = Sign() if n_classes == 2 else Highest()
    return Model(data.encoding, surfaces, rule, data.classes, verdicts[z, s].temperature, stages)
