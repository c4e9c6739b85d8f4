"""`polysep predict`."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from polysep.cli.arguments import (
    DataFile,
    ModelFile,
    ScoringOptions,
    check_output,
    check_suffix,
    with_option_groups,
)
from polysep.cli.cluster import Scheduler, cluster
from polysep.cli.folders import heard, parts_of, retell
from polysep.cli.progress import progress
from polysep.cli.startup import load_model


@with_option_groups
def predict(
    model_file: ModelFile,
    data: DataFile,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Copy these, such as an ID.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The CSV file. Default: print it.")
    ] = None,
    scheduler: Scheduler = None,
    *,
    file: ScoringOptions,
) -> None:
    """Write a CSV with a `prediction` for each row of a table."""
    files = parts_of(data, scheduler)
    if output == Path("-"):
        output = None
    if output:
        check_output(output, model_file, data, *files)
        check_suffix(output, ".csv", "predict")
    model = load_model(model_file)
    from polysep.cli.predictions import csv_pieces
    from polysep.model.atomic import replacing

    pieces = partial(csv_pieces, model, file, proba, keep or [])
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as stream:
        parts = _on_cluster(pieces, files, scheduler) if files else pieces(data)
        header = next(parts)
        for lines in parts:  # a fault in the first batch leaves nothing on standard output
            stream.write(header + lines)
            header = b""
        stream.write(header)
        stream.flush()


def _on_cluster(
    pieces: Callable[[str], Iterator[bytes]], files: list[str], scheduler: str | None
) -> Iterator[bytes]:
    """The pieces of each file in turn, under the first one's header. Few files are ever ahead."""
    task, said = partial(heard, lambda name: list(pieces(name))), {}
    with progress("starting workers") as show, cluster(scheduler) as client:
        ahead = 2 * max(1, sum(client.nthreads().values()))
        futures = deque(client.submit(task, name, pure=False) for name in files[:ahead])
        for index in range(len(files)):
            show(f"file {index + 1:,} of {len(files):,}")
            futures.extend(
                client.submit(task, name, pure=False) for name in files[index + ahead :][:1]
            )
            found, said[files[index]] = futures.popleft().result()
            yield from found[bool(index) :]
    retell(said)
