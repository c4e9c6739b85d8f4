"""A table in many files, and the Dask cluster that reads them."""

import glob
import logging
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

Result = TypeVar("Result")
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="A Dask scheduler. Default: local workers, for a folder or a glob."
    ),
]


def shards(data: str, scheduler: str | None) -> list[str]:
    """The files of a folder or a glob in order, or the file for a scheduler; or else none."""
    if os.path.isdir(data):
        found = glob.glob(os.path.join(glob.escape(data), "**"), recursive=True)
    elif not os.path.exists(data) and re.search(r"[*?[]", data):
        found = glob.glob(data, recursive=True)
    elif scheduler:
        found = [data]
    else:
        return []
    # Writers of such folders keep their own notes under names like _SUCCESS.
    files = [f for f in found if os.path.isfile(f) and not Path(f).name.startswith("_")]
    if not files:
        raise ValueError(f"{data} holds no file: name a file, a folder or a glob that matches.")
    return sorted(map(os.path.abspath, files), key=_numbered)


def _numbered(name: str) -> list[Any]:
    """Puts part.2 before part.10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name))]


@contextmanager
def cluster(scheduler: str | None) -> Iterator[Any]:
    """The client of a scheduler, or of worker processes on this machine's loopback."""
    try:
        from distributed import Client, KilledWorker, LocalCluster
    except ImportError:
        raise ValueError(
            "A folder, a glob or --scheduler needs Dask: pip install 'polysep[dask]'."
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


def heard(function: Callable[..., Result], *arguments: Any) -> tuple[Result, list[str]]:
    """On a worker: a result, and the warnings that the user would otherwise never see."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        return function(*arguments), [str(warning.message) for warning in caught]


def told(answer: tuple[Result, list[str]]) -> Result:
    """On the client: the result of `heard`, with its warnings given."""
    for message in answer[1]:
        warnings.warn(message, stacklevel=2)
    return answer[0]
