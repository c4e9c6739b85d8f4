"""Check what `fit` is given on Dask: a partition at a time, and then their classes together."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from dask.base import compute
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray
from pandas.util import hash_array

from polysep.estimators.inputs import (
    check_classes,
    check_shape,
    checked_weights,
    class_factors,
    coded,
    tally,
)
from polysep.model import Model
from polysep.model.arrays import Floats
from polysep.model.lazy import is_dask, is_frame, loose_shuffles, out_of_line, outline, pieces_of
from polysep.model.table import as_table
from polysep.training.partitions import Partitions
from polysep.training.sources import Labelled

Census = dict[Any, tuple[float, int]]  # each class's weight, and its rows that have any


def partitioned(
    X: Any, y: Any, sample_weight: Any, groups: Any, class_weight: Any
) -> tuple[Partitions, NDArray[Any], Floats]:
    """As `inputs.labelled`, for a Dask table. The other arguments may be on Dask or in memory."""
    n_columns = as_table(outline(X)).shape[1]
    check_shape((1, n_columns), y)
    tables = pieces_of(X)
    beside = {"target": y, "sample_weight": sample_weight, "groups": groups}
    columns = (_beside(X, tables, values, name) for name, values in beside.items())
    pieces = list(zip(tables, *columns, strict=True))
    censuses = compute(*(delayed(_census)(k, *piece[:3]) for k, piece in enumerate(pieces)))
    totals, counts = Counter[Any](), Counter[Any]()
    for census in censuses:
        for label, (weight, count) in census.items():
            totals[label], counts[label] = totals[label] + weight, counts[label] + count
    check_shape((len(counts), n_columns), y)
    classes = coded(np.array(list(counts), object), len(counts), "target")[0]
    factors = class_factors(class_weight, classes, np.array([totals[c] for c in classes.tolist()]))
    check_classes(present := classes[factors > 0])
    codes = {label: code for code, label in enumerate(present.tolist())}
    parts = [
        delayed(_labelled)(number, delayed(codes, traverse=False), *piece)
        for number, (piece, census) in enumerate(zip(pieces, censuses, strict=True))
        if any(label in codes and count for label, (_, count) in census.items())
    ]
    source = Partitions(parts, np.array([counts[label] for label in codes]), n_columns)
    return source, classes, factors


def tallied(model: Model, X: Any, y: Any, sample_weight: Any) -> Floats:
    """As `inputs.tally`, for a Dask table."""
    tables = pieces_of(X)
    beside = _beside(X, tables, y, "target"), _beside(X, tables, sample_weight, "sample_weight")
    return np.sum(compute(*map(delayed(partial(tally, model)), tables, *beside)), axis=0)


def _beside(X: Any, tables: Sequence[Delayed], values: Any, name: str) -> Sequence[Any]:
    """A value per row, cut as the table is."""
    if values is None or np.isscalar(values):
        return [values] * len(tables)
    pieces = _cut(X, tables, values, name)
    if loose_shuffles(pieces) != loose_shuffles(tables):
        raise ValueError(out_of_line(f"the {name}"))
    return pieces


def _cut(X: Any, tables: Sequence[Delayed], values: Any, name: str) -> Sequence[Any]:
    if is_dask(values):
        ours, theirs = _lengths(X), _lengths(values)
        pieces = pieces_of(values)
        if len(pieces) == len(tables) and (None in (ours, theirs) or ours == theirs):
            return pieces
        values = values.to_dask_array(lengths=True) if is_frame(values) else values
        values = values if _lengths(values) else values.compute_chunk_sizes()
    elif not hasattr(values, "dtype"):
        values = np.array(values, object)
    lengths = _lengths(X) or compute(*map(delayed(len), tables))
    if sum(lengths) != len(values):
        raise ValueError(f"The table has {sum(lengths):,} rows, but the {name} {len(values):,}.")
    if is_dask(values):
        return pieces_of(values.rechunk({0: lengths}))
    runs = np.split(np.asarray(values), np.cumsum(lengths)[:-1])
    return [delayed(run, traverse=False) for run in runs]


def _lengths(data: Any) -> tuple[int, ...] | None:
    """The rows of each partition, if they are known without a pass."""
    return None if is_frame(data) or np.isnan(data.shape[0]) else data.chunks[0]


def _census(number: int, X: Any, y: Any, sample_weight: Any) -> Census:
    try:
        classes, labels = coded(y, X.shape[0], "target")
        weights = checked_weights(sample_weight, len(labels))
    except ValueError as error:
        raise ValueError(f"Partition {number}: {error}") from None
    if len(classes) > 1:  # before a continuous target floods the client
        check_classes(classes)
    totals, counts = np.bincount(labels, weights), np.bincount(labels, weights > 0).astype(int)
    return dict(zip(classes.tolist(), zip(totals, counts, strict=True), strict=True))


def _labelled(
    number: int, codes: dict[Any, int], X: Any, y: Any, sample_weight: Any, groups: Any
) -> Labelled:
    table, n_rows = as_table(X), X.shape[0]
    classes, places = coded(y, n_rows, "target")
    labels = np.array([codes.get(label, -1) for label in classes.tolist()], np.int16)[places]
    weights = checked_weights(sample_weight, n_rows) * (labels >= 0)
    if groups is not None:  # no partition sees them all, so a group's code is a hash of its name
        names, groups = coded(groups, n_rows, "groups")
        groups = hash_array(names.astype(str).astype(object)).astype(np.intp)[groups]
    return Labelled(table, labels.clip(0), weights, groups, number)
