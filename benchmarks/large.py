"""Large tables: time, memory and error beside LightGBM, and the same fit on a Dask cluster."""

import os
import signal
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import Annotated
from unittest import mock

import numpy as np
import typer
from sklearn.datasets import make_classification

from benchmarks import datasets
from benchmarks.contestants import LightGBM, Polysep
from benchmarks.markdown import heading, row
from polysep import MaxMinClassifier
from polysep.training.data import SAMPLE_ROWS
from polysep.training.smooth.streaming import Stream

TEST_ROWS = 200_000
CLUSTER_ROWS, PARTITION_ROWS = 3_000_000, 250_000


def run(
    folder: Annotated[Path | None, typer.Option(help="Holds skin and flights.")] = None,
    lightgbm: Annotated[bool, typer.Option(help="It takes minutes at full size.")] = False,
    cluster: Annotated[bool, typer.Option(help="The table for Dask, alone.")] = False,
    rows: Annotated[list[int] | None, typer.Option(help="Default: 500,000 and 5,000,000.")] = None,
) -> None:
    """Fits on one thread, in CPU seconds, which other work on the machine hardly moves."""
    MaxMinClassifier().fit(*_clusters(300, 6)[:2])  # compiles the kernels
    if cluster:
        return _on_a_cluster()
    peers = [Polysep(), LightGBM()][: 1 + lightgbm]
    heading("Table", "Rows", "Seconds", "Error %", "Planes", "MB", "LightGBM: seconds", "Error %")
    sizes = rows or [500_000, 5_000_000]
    X, y, *test = _clusters(max(sizes), 6)
    for size in sizes:
        _line("6 clusters per class", [(peer, X[:size], y[:size], *test) for peer in peers])
    for name in ("skin", "flights") if folder else ():
        data = datasets.read(folder, name)
        train, test = next(data.splits())
        tables = (peer.prepare(data.X.iloc[train], data.X.iloc[test]) for peer in peers)
        pairs = zip(peers, tables, strict=True)
        _line(name, [(peer, X, data.y[train], held, data.y[test]) for peer, (X, held) in pairs])
    return None


def _clusters(n_rows: int, per_class: int) -> tuple:
    X, y = make_classification(
        n_rows + TEST_ROWS, 20, n_informative=12, n_clusters_per_class=per_class, random_state=0
    )
    X = X.astype(np.float32)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def _line(name: str, entries: list[tuple]) -> None:
    cells = []
    for peer, X, y, test, answers in entries:
        started = time.process_time()
        fitted = peer.fit(X, y)
        cells += [f"{time.process_time() - started:.1f}", _error(fitted, test, answers)]
        if isinstance(peer, Polysep):
            tracemalloc.start()  # in a fit of its own, as tracing takes time
            peer.fit(X, y)
            cells += [fitted.model_.n_planes, f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}"]
            tracemalloc.stop()
    row(name, f"{len(y):,}", *map(str, cells))


def _error(fitted, test, answers) -> str:
    return f"{100 * np.mean(fitted.predict(test) != answers):.3g}"


def _on_a_cluster(memory_limit: str = "700MB", padding: int = 120) -> None:
    """The last fit has so many constant columns besides that the workers cannot hold its table."""
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    X, y, test, answers = _clusters(CLUSTER_ROWS, 24)
    heading("Fit", "Error %", "Planes")

    def line(name: str, X, y, test=test) -> None:
        fitted = MaxMinClassifier().fit(X, y)
        error = _error(fitted, test, answers)
        row(name, str(error), fitted.model_.n_planes)

    def stored(name: str, array: np.ndarray) -> da.Array:
        pieces = []
        for index, part in enumerate(np.split(array, CLUSTER_ROWS // PARTITION_ROWS)):
            np.save(path := Path(folder, f"{name}{index}.npy"), part)
            pieces.append(da.from_delayed(dask.delayed(np.load)(path), part.shape, part.dtype))
        return da.concatenate(pieces)

    def after_a_death(self, planes, *rest):
        if victims and len(planes.offsets) > 32:
            os.kill(victims.pop(), signal.SIGKILL)
        return descend(self, planes, *rest)

    line(f"In memory, {SAMPLE_ROWS:,} rows alone", X[:SAMPLE_ROWS], y[:SAMPLE_ROWS])
    line("In memory", X, y)
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": memory_limit}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            **workers,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as local,
        Client(local) as client,
    ):
        line("On the cluster", stored("X", X), stored("y", y))
        order = np.argsort(y, kind="stable")
        X, y = stored("sorted X", X[order]), stored("sorted y", y[order])
        line("Sorted by class", X, y)
        descend, victims = Stream.descend, [min(client.run(os.getpid).values())]
        with mock.patch.object(Stream, "descend", after_a_death):
            line("Sorted, and a worker killed midway", X, y)
        X, test = (np.pad(table, ((0, 0), (0, padding))) for table in (X, test))
        line(f"Sorted, {X.nbytes / 1e9:.1f} GB on workers of {memory_limit}", X, y, test)
