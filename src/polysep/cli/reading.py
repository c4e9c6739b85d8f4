"""Read a table to train on, or in the way that a model's training file was read."""

from collections.abc import Iterator

import polars as pl

from polysep import tables
from polysep.model import Categorical, Model


def read_training(data: str, target: str | None) -> tuple[pl.DataFrame, pl.Series]:
    """The columns to learn from, and the target."""
    frame = tables.read(data)
    target = frame.columns[-1] if target is None else target
    if target not in frame.columns:
        raise ValueError(f"{data} has no column {target!r}.")
    return frame.drop(target), frame[target]


def read_for(model: Model, data: str) -> Iterator[pl.DataFrame]:
    """Batches of a table's rows, in order, each ready for `model.predict`."""
    text = [column.name for column in model.encoding.columns if isinstance(column, Categorical)]
    yield tables.read(data, text)
