"""Tables of extreme shapes, in each container and file format that polysep takes."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_iris
from sklearn.metrics import pairwise_distances_argmin

SHAPES = {  # rows, columns, classes
    "tiny": (50, 2, 2),
    "small": (2_000, 20, 2),
    "tall": (1_000_000, 10, 2),
    "wide": (1_000, 3_000, 2),
    "classes": (5_000, 20, 200),
}
INFORMATIVE, DIRECTIONS = 20, 5  # The class depends on 5 mixtures of the first 20 columns.
CELLS_PER_CLASS = 4
STORED = 0.02  # The share of a sparse table's cells that are not zero.


@cache
def table(shape: str) -> tuple[np.ndarray, np.ndarray]:
    """Normal columns. A class is a few Voronoi cells in a random subspace, with blurred edges."""
    if shape == "iris":
        return load_iris(return_X_y=True)
    n_rows, n_columns, n_classes = SHAPES[shape]
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)).round(4)
    width = min(n_columns, INFORMATIVE)
    hidden = X[:, :width] @ rng.normal(size=(width, DIRECTIONS)) / np.sqrt(width)
    blurred = hidden + rng.normal(scale=0.1, size=hidden.shape)
    return X, pairwise_distances_argmin(blurred, hidden[: CELLS_PER_CLASS * n_classes]) % n_classes


def _pandas(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def _with_text(X: np.ndarray) -> pd.DataFrame:
    """Every fourth column is cut into about 30 named bands."""
    frame, bands = _pandas(X), np.array([f"band {number}" for number in range(64)], object)
    return frame.assign(**{name: bands[(4 * frame[name]).astype(int)] for name in list(frame)[::4]})


CONTAINERS = {
    "array": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "Fortran": np.asfortranarray,
    "pandas": _pandas,
    "Polars": lambda X: pl.from_pandas(_pandas(X)),
    "pandas text": _with_text,
    "Polars text": lambda X: pl.from_pandas(_with_text(X)),
    "sparse": lambda X: sparse.csr_matrix(X * (np.random.default_rng(0).random(X.shape) < STORED)),
}


@cache
def held(shape: str, container: str = "array") -> tuple:
    X, y = table(shape)
    return CONTAINERS[container](X), y


def written(shape: str, extension: str, folder: Path) -> Path:
    """The table as a csv, parquet or libsvm file, with its labels."""
    path = folder / f"{shape}.{extension}"
    if path.exists():
        return path
    if extension == "libsvm":
        dump_svmlight_file(*table(shape), str(path))
    else:
        X, y = held(shape, "Polars")
        getattr(X.with_columns(label=y), f"write_{extension}")(path)
    return path
