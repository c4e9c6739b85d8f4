"""Dask's frames and arrays: how to tell one, and how to answer for one without computing it."""

import sys
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

Method = TypeVar("Method", bound=Callable[..., Any])


def is_dask(data: Any) -> bool:
    """Dask is an extra, and slow to import: whoever holds a collection has imported it."""
    return "dask" in sys.modules and hasattr(data, "to_delayed")


def is_frame(data: Any) -> bool:
    return hasattr(data, "map_partitions")


def pieces_of(data: Any) -> list[Any]:
    """Each partition, with every column, delayed.

    Unoptimised, a table and its labels share their tasks, and so the order of their rows.
    """
    if is_frame(data):
        return data.to_delayed(optimize_graph=False)
    whole_rows = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
    return list(whole_rows.to_delayed(optimize_graph=False).flat)


def loose_shuffles(pieces: Sequence[Any]) -> set[str]:
    """The steps behind these partitions that order their rows anew each time they are computed.

    That is the shuffle through disk, which joins and sorts use unless there is a cluster.
    """
    keys = getattr(pieces[0], "dask", ())
    return {key[0] for key in keys if isinstance(key, tuple) and "diskshuffle" in key[0]}


def out_of_line(what: str) -> str:
    return (
        f"Dask orders rows differently each time it joins, sorts or shuffles, so {what} may not "
        "line up with the table's rows: call persist() on the frame before taking its columns."
    )


def outline(X: Any) -> Any:
    """A Dask table's columns and their types, without a row."""
    if not is_frame(X):
        return np.empty((0, *X.shape[1:]), X.dtype)
    from dask.dataframe.dispatch import make_meta

    return make_meta(X)


def lazy_on_dask(method: Method) -> Method:
    """A method from a table to an array takes a Dask table too, and gives a Dask array."""

    @wraps(method)
    def answer(self: Any, X: Any) -> Any:
        if not is_dask(X):
            return method(self, X)
        from dask.array.core import concatenate, from_delayed
        from dask.delayed import delayed

        meta, task = method(self, outline(X)), delayed(partial(answer, self))
        lengths = [np.nan] * X.npartitions if is_frame(X) else X.chunks[0]
        if loose_shuffles(pieces := pieces_of(X)):
            raise ValueError(out_of_line("the answers"))
        parts = zip(pieces, lengths, strict=True)
        return concatenate(
            [from_delayed(task(p), (n, *meta.shape[1:]), meta.dtype) for p, n in parts]
        )

    return cast(Method, answer)
