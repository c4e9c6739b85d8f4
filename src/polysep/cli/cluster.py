"""The Dask cluster that reads the files of a folder."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any

import typer

Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="A Dask scheduler. Default: local workers, for a folder or a glob."
    ),
]


@contextmanager
def cluster(scheduler: str | None) -> Iterator[Any]:
    """The client of a scheduler, or of worker processes on this machine's loopback."""
    try:
        from distributed import Client, KilledWorker, LocalCluster
    except ImportError:
        raise ValueError(
            "A folder, a glob or --scheduler needs the dask extra: pip install 'dask[complete]'."
        ) from None
    with ExitStack() as stack:
        address = scheduler or stack.enter_context(
            LocalCluster(
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                threads_per_worker=1,
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            yield stack.enter_context(Client(address))
        except KilledWorker:
            raise ValueError(
                "Workers keep dying, most likely for lack of memory: use smaller files."
            ) from None
