"""The files of a table on Dask, a partition to a file."""

from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import dask.dataframe as dd
from dask.base import compute, persist
from dask.delayed import delayed
from dask.sizeof import sizeof
from scipy.sparse import issparse

from polysep.cli.arguments import ColumnOptions, FileOptions
from polysep.cli.folders import heard, retell
from polysep.cli.parts import Summary, agreed, classes_in, frame_in, summary_of
from polysep.cli.training_set import TrainingSet, read_if_any


def read_shards(files: list[str], columns: ColumnOptions, file: FileOptions) -> TrainingSet:
    """A training set whose rows stay with the workers."""
    task = partial(heard, partial(read_if_any, columns=columns, file=file))
    read = persist(*map(delayed(task), files))
    summaries, said = zip(*compute(*map(delayed(_summary), files, read)), strict=True)
    retell(dict(zip(files, said, strict=True)))
    kept = [(part[0], found) for part, found in zip(read, summaries, strict=True) if found]
    whole = agreed([summary for _, summary in kept])
    frames = [delayed(partial(_frame, whole))(training_set) for training_set, _ in kept]

    def column(values: Any, dtype: Any) -> Any:
        pieces = (da.from_delayed(delayed(values)(each), (s.n_rows,), dtype) for each, s in kept)
        return da.concatenate(list(pieces))

    return replace(
        whole,
        X=dd.from_delayed(frames, _frame(whole, whole), verify_meta=False),
        y=column(partial(classes_in, whole), whole.y.dtype),
        weights=column(lambda training_set: training_set.weights, float)
        if whole.roles.weight
        else None,
        groups=column(lambda training_set: training_set.groups, object)
        if whole.roles.group
        else None,
    )


def _summary(
    name: str, read: tuple[TrainingSet | None, list[str]]
) -> tuple[Summary | None, list[str]]:
    training_set, said = read
    return summary_of(name, training_set) if training_set else None, said


def _frame(whole: TrainingSet, training_set: TrainingSet) -> Any:
    return frame_in(whole, training_set).to_pandas()


def _size(X: Any) -> int:
    return sizeof(X) if issparse(X) else X.estimated_size()


# A worker spills to disk by this size.
sizeof.register(TrainingSet, lambda training_set: _size(training_set.X) + training_set.y.nbytes)
