"""Tables whose columns come with types: Parquet files and the examples."""

import json
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
import polars as pl

from polysep.tables.source import Batch, OpenTable, batch_rows, check_width

EXAMPLES = ("breast_cancer", "digits", "iris", "wine")
_BATCHES_PER_READ = 4  # each read opens a row group anew


def parquet(stream: IO[bytes]) -> OpenTable:
    scan = pl.scan_parquet(stream)
    names = scan.collect_schema().names()
    check_width(len(names))

    def frames() -> Iterator[pl.DataFrame]:
        """By slices: Polars' own stream of batches reads ahead, and grows with the file."""
        size = batch_rows(len(names))
        for first in range(0, scan.select(pl.len()).collect().item(), _BATCHES_PER_READ * size):
            yield from scan.slice(first, _BATCHES_PER_READ * size).collect().iter_slices(size)

    # pandas saves its index as last columns, where the target is looked for: named ones go first.
    saved = json.loads(pl.read_parquet_metadata(stream).get("pandas", "{}"))
    index = [name for name in saved.get("index_columns", []) if name in names]
    columns = [n for n in dict.fromkeys([*index, *names]) if not n.startswith("__index_level_")]
    return OpenTable("parquet", columns, _numbered(frames()))


def example(name: str) -> OpenTable:
    if name not in EXAMPLES:
        raise ValueError(f"there is no such example: try {', '.join(EXAMPLES)}.")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    frame = pl.DataFrame(bunch.data, schema=list(map(str, bunch.feature_names)), orient="row")
    frame = frame.with_columns(target=pl.Series(bunch.target_names[bunch.target]))
    return OpenTable("example", frame.columns, _numbered([frame]))


def _numbered(frames: Iterable[pl.DataFrame]) -> Iterator[Batch]:
    first = 1
    for frame in frames:
        yield Batch(frame, np.arange(first, first + frame.height))
        first += frame.height
