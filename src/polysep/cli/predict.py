"""`polysep predict`."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polysep.cli.arguments import (
    DataFile,
    FileOptions,
    ModelFile,
    check_output,
    with_option_groups,
)
from polysep.cli.cluster import Scheduler, cluster, heard, retell, shards
from polysep.cli.progress import progress
from polysep.cli.startup import quick_imports

if TYPE_CHECKING:
    import polars as pl

    from polysep.model import Model

_FORMULA = r"^(?:[\t\r]|\s*[-+=@])"
_HARMLESS = r"^\s*(?:[-+]+|[=@]|[-+][\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?%?)\s*$"
_NOT_CSV = (".xlsx", ".xls", ".parquet", ".json", ".gz", ".tsv")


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
    file: FileOptions,
) -> None:
    """Write a CSV with a `prediction` for each row of a table, a folder or a glob."""
    with quick_imports():
        from polysep.cli import reading  # noqa: F401 (for `_pieces`, while imports are quick)
        from polysep.model import load
        from polysep.model.atomic import replacing

    files = shards(data, scheduler)
    if output == Path("-"):
        output = None
    if output:
        check_output(output, model_file, data, *files)
        if output.suffix.lower() in _NOT_CSV:
            raise ValueError(f"predict writes CSV, which {output} would belie: end it in .csv.")
    pieces = partial(_pieces, load(model_file), file, proba, keep or [])
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as stream:
        parts = _on_cluster(pieces, files, scheduler) if files else pieces(data)
        header = next(parts)
        for lines in parts:  # a fault in the first batch leaves nothing on standard output
            stream.write(header + lines)
            header = b""
        stream.write(header)
        stream.flush()


def _pieces(
    model: "Model", file: FileOptions, proba: bool, keep: list[str], data: str
) -> Iterator[bytes]:
    """The CSV for one file: its header, and then the lines of each batch."""
    import polars as pl

    from polysep.cli.manner import label_texts
    from polysep.cli.reading import reading
    from polysep.tables.spellings import Names

    labels = pl.Series(label_texts(model))
    names = ["prediction", *(f"probability_{label}" for label in labels if proba)]
    with reading(model, data, file) as reader:
        kept = Names(reader.source.names).require_all(keep, "--keep")
        titles = [f"input_{name}" if name in names else name for name in kept] + names
        yield _csv([pl.Series([title]) for title in titles])
        for rows, X in reader:
            yield _csv(reader.source.columns(rows, kept) + _answers(model, X, labels, proba))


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


def _answers(model: "Model", X: Any, labels: "pl.Series", proba: bool) -> list["pl.Series"]:
    import polars as pl

    from polysep.model.value import softmax

    if not proba:
        return [labels.gather(model.class_indices(X))]
    scores = model.class_scores(X)
    chances = softmax(scores, model.temperature)
    return [labels.gather(scores.argmax(axis=1)), *map(pl.Series, chances.T)]


def _csv(columns: list["pl.Series"]) -> bytes:
    import polars as pl

    frame = pl.DataFrame({str(index): _inert(column) for index, column in enumerate(columns)})
    return frame.write_csv(include_header=False).encode()


def _inert(column: "pl.Series") -> "pl.Series":
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    if column.dtype.is_numeric() or column.dtype.is_nested():
        return column
    text = column.alias("").cast(str)
    risky = (text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + text).zip_with(risky, text) if risky.any() else text
