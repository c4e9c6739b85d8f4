"""How well polysep uses the machine: two cores against one, and prediction against BLAS."""

import timeit
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.compare import best_time
from benchmarks.markdown import heading, row
from polysep import MaxMinClassifier


def blas_peak() -> float:
    """Floating-point operations per second of one core, in a large float64 matrix product."""
    square = np.ones((1500, 1500))
    with threadpool_limits(1):
        return 2 * len(square) ** 3 / best_time(lambda: square @ square, budget=1)


def measure(data: datasets.Dataset, peak: float) -> tuple[float, float]:
    """The speed-up of a fit on two cores, and the share of the peak that prediction reaches."""
    train, test = next(data.splits())
    X, held, seconds, scores = data.X.iloc[train], data.X.iloc[test].to_numpy(float), [], []
    for cores in (1, 2):
        fit = partial((classifier := MaxMinClassifier(n_jobs=cores)).fit, X, data.y[train])
        seconds.append(min(timeit.repeat(fit, number=1, repeat=3)))
        model = classifier.model_
        scores.append(model.class_scores(held))
    if not np.array_equal(*scores):
        raise SystemExit(f"{data.name}: the model depends on the number of threads")
    flops = (
        2 * model.surfaces.weights.size * len(held) / best_time(lambda: model.predict(held), 0.3)
    )
    return seconds[0] / seconds[1], flops / peak


def run(folder: Path, sets: str = "letter,pendigits,satimage,optdigits,shuttle") -> None:
    """Two cores against one, prediction against the BLAS peak."""
    MaxMinClassifier().fit(*load_iris(return_X_y=True))  # compiles the kernels
    peak, gains = blas_peak(), []
    print(f"BLAS peak: {peak / 1e9:.0f} GFLOP/s")
    heading("Set", "Fit, two cores over one", "Prediction, share of peak")
    for name in sets.split(","):
        gain, share = measure(datasets.read(folder, name), peak)
        gains.append(gain)
        row(name, gain, f"{share:.0%}")
    row("Geometric mean", np.exp(np.log(gains).mean()), "")
