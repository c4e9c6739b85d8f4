"""A table in many files, and the Dask cluster that reads them."""

import glob
import logging
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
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
    is_glob = not os.path.exists(data) and re.search(r"[*?[]", data)
    if not (is_glob or scheduler or os.path.isdir(data)):
        return []
    pattern = data if is_glob else glob.escape(data)
    found = [
        name
        for depth in (pattern, os.path.join(pattern, "**"))
        for name in glob.glob(depth, recursive=True)
    ]
    files = {os.path.abspath(name) for name in found if _is_part(Path(name), Path(data))}
    if not files:
        raise ValueError(f"{data} holds no file: name a file, a folder or a glob that matches.")
    return sorted(sorted(files), key=_numbered)


def _is_part(path: Path, typed: Path) -> bool:
    """Writers of such folders leave empty files, and notes under names like _SUCCESS or _temporary.

    A broken link is an error, since its rows are missing.
    """
    private = any(name.startswith("_") and name not in typed.parts for name in path.parts)
    return not (private or path.is_dir()) and path.stat().st_size > 0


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


def heard(function: Callable[..., Result], *arguments: Any) -> tuple[Result, list[str]]:
    """On a worker: a result, and the warnings that the user would otherwise never see."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        return function(*arguments), [str(warning.message) for warning in caught]


def retell(said: Mapping[str, list[str]]) -> None:
    """On the client: each warning that the files gave, once, with the first file that gave it."""
    files: dict[str, list[str]] = {}
    for name, messages in said.items():
        for message in dict.fromkeys(messages):
            files.setdefault(message, []).append(name)
    for message, (first, *others) in files.items():
        more = f" and {len(others):,} more, each" if others else ""
        warnings.warn(f"{first}{more}: {message}", stacklevel=2)
