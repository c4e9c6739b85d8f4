"""A small stand-in for a large table, and limits to match."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
from sklearn.datasets import make_classification

from polysep.training import data
from polysep.training.smooth import streaming

SAMPLE = 2000


@contextmanager
def small_limits():
    with (
        mock.patch.multiple(data, SAMPLE_ROWS=SAMPLE, SHARD_ROWS=2000),
        mock.patch.object(streaming, "GATHERED_ROWS", 0),
    ):
        yield


def clusters(n_rows=60_000):
    """Training rows sorted by class, and test rows, with a boundary too fine for the sample."""
    X, y = make_classification(
        n_rows + 10_000, 8, n_informative=8, n_redundant=0, n_clusters_per_class=8, random_state=0
    )
    X, order = X.astype(np.float32), np.argsort(y[:n_rows], kind="stable")
    return X[order], y[order], X[n_rows:], y[n_rows:]
