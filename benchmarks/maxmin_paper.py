"""The max-min paper's Tables 2, 3 and 4 beside polysep's figures, and exact separation."""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.model_selection import LeaveOneOut, train_test_split
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.compare import score, warm_up
from benchmarks.contestants import Polysep, TunedSVM
from benchmarks.markdown import heading, row
from polysep import separate
from polysep.training.incremental import Limits, Sets, stages, surface_scores, with_ones

LARGEST_SURFACE, CLASSIFIER_PLANES = 49, 10  # the paper's, in Table 2 and in Tables 3 and 4
# Table 2: the max-min accuracy, its planes over all classes, and the linear accuracy.
TRAINING = {
    "pendigits": (99.86, 72, 93.30),
    "page_blocks": (95.12, 61, 91.23),
    "segment": (99.35, 42, 91.17),
    "yeast": (73.85, 252, 52.36),
    "vehicle": (99.53, 53, 80.73),
    "german": (97.00, 25, 73.60),
    "australian": (97.10, 36, 86.09),
    "breast_cancer": (100.00, 12, 97.51),
}
# Tables 3 and 4: the test rows (None for leave-one-out), and the max-min and linear accuracies.
TESTING = {
    "shuttle": (14500, 99.83, 88.55),
    "letter": (5000, 90.24, 65.74),
    "satimage": (2000, 87.55, 82.85),
    "pendigits": (3498, 97.03, 90.02),
    "page_blocks": (1473, 85.54, 82.89),
    "segment": (462, 95.24, 92.21),
    "spambase": (919, 92.06, 92.93),
    "vehicle": (167, 81.44, 76.05),
    "yeast": (293, 57.34, 47.78),
    "breast_cancer": (None, 96.93, 96.78),
    "australian": (None, 85.36, 85.94),
    "german": (None, 72.70, 73.00),
}
TIMED = ["shuttle", "letter", "satimage", "pendigits"]
TWO_CLASSES = ["breast_cancer", "australian", "german"]


def paper_method(max_planes: int) -> Polysep:
    return Polysep(method="discrete-gradient", max_planes=max_planes)


def training_table(folder: Path) -> None:
    """Algorithm 1 on (5) as it stands, on all rows, with no validation."""
    heading("Set", "Max-min", "Paper", "Planes", "Paper", "Linear", "Paper")
    for name, (accuracy, planes, linear) in TRAINING.items():
        data = datasets.read(folder, name)
        X, labels = data.X.to_numpy(float), np.unique(data.y, return_inverse=True)[1]
        points = with_ones((X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0), X.std(axis=0), 1))
        rng, limits = np.random.default_rng(0), Limits(LARGEST_SURFACE)
        owners = range(labels.max() + 1) if labels.max() > 1 else [1]
        paths = [
            list(stages(Sets(points, labels == k, np.ones(len(X))), limits, rng)) for k in owners
        ]
        first, last = (right([path[at] for path in paths], points, labels) for at in (0, -1))
        row(name, last, accuracy, sum(p[-1][..., 0].size for p in paths), planes, first, linear)


def right(surfaces: list, points: np.ndarray, labels: np.ndarray) -> float:
    scores = np.array([surface_scores(planes, points) for planes in surfaces])
    return 100 * np.mean((scores.argmax(axis=0) if len(scores) > 1 else scores[0] > 0) == labels)


def separation_table(folder: Path) -> None:
    heading("Sets", "Rows", "Planes", "Seconds")
    for name in TWO_CLASSES:
        data = datasets.read(folder, name)
        X, first = data.X.to_numpy(float), data.y == min(data.y)
        show_separation(name, X[first], X[~first])
    for width in (2, 10):
        A, B = np.random.default_rng(0).normal(size=(2, 2500, width))
        show_separation(
            f"Normal clouds half a deviation apart, {width} columns", A, B + np.eye(width)[0] / 2
        )


def show_separation(name: str, A: np.ndarray, B: np.ndarray) -> None:
    start = time.process_time()
    model = separate(A, B)
    row(name, f"{len(A) + len(B):,}", f"{model.n_planes:,}", f"{time.process_time() - start:.1f}")


def splits(data: datasets.Dataset, test_rows: int | None) -> list:
    if data.n_train:
        return list(data.splits())
    if test_rows is None:
        return list(LeaveOneOut().split(data.y))
    rows = np.arange(len(data.y))
    return [train_test_split(rows, test_size=test_rows, stratify=data.y, random_state=0)]


def testing_table(folder: Path, names: list[str]) -> None:
    heading("Set", "Max-min", "Paper", "Linear", "Paper")
    for name in names:
        data, (test_rows, accuracy, linear) = datasets.read(folder, name), TESTING[name]
        ours = (held_out_accuracy(data, test_rows, cap) for cap in (CLASSIFIER_PLANES, 1))
        row(name, next(ours), accuracy, next(ours), linear)


def held_out_accuracy(data: datasets.Dataset, test_rows: int | None, max_planes: int) -> float:
    X, y, method = data.X.to_numpy(float), data.y, paper_method(max_planes)
    tests = splits(data, test_rows)
    return 100 * np.mean(
        [method.fit(X[fit], y[fit]).score(X[test], y[test]) for fit, test in tests]
    )


def timing_table(folder: Path) -> None:
    field = paper_method(CLASSIFIER_PLANES), TunedSVM()
    warm_up(field[0])
    heading("Set", "Seconds to fit", "Tuned SVM's")
    totals = np.zeros(len(field))
    for name in TIMED:
        seconds = [score(contestant, datasets.read(folder, name))["fit_s"] for contestant in field]
        row(name, *seconds)
        totals += seconds
    row("All four", *totals)


def run(
    folder: Path,
    sets: Annotated[str, typer.Option(help="Only Tables 3 and 4, for these sets (a,b).")] = "",
    timing: Annotated[bool, typer.Option(help="Only time four fits beside the tuned SVM.")] = False,
) -> None:
    """The max-min paper's tables on the sets in FOLDER. Leave-one-out takes some minutes."""
    with threadpool_limits(1):
        if timing:
            timing_table(folder)
        elif sets:
            testing_table(folder, sets.split(","))
        else:
            training_table(folder)
            separation_table(folder)
            testing_table(folder, list(TESTING))
