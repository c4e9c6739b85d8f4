"""LIBSVM and SVM-light files: a label, perhaps a qid, then index:value pairs."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from polysep.tables.messages import shown
from polysep.tables.source import Batch, OpenTable, Options, batch_rows

LABEL, QUERY = "label", "qid"
_PAIR_LENGTH = 4  # characters, at the least
_LINE = re.compile(r"([^\s:;]+\s+)?(qid:\S+\s+)?\d+:[^\s:,;]+(\s+\d+:\S+)*")
_PARTS = r"^(?:([^\s:]+)(?:\s+|$))?(?:qid:(\S+)\s*)?(.*)$"


def matches(head: list[str]) -> bool:
    """Whether most lines that hold more than a label have the format's shape."""
    lines = [line.partition("#")[0].strip() for line in head[:20] + head[-5:]]
    lines = [line for line in lines if line and not re.fullmatch(r"[-+]?\d+\.?\d*", line)]
    return 2 * sum(bool(_LINE.fullmatch(line)) for line in lines) > len(lines)


def read(lines: Iterator[str], options: Options) -> OpenTable:
    return OpenTable("libsvm", [QUERY, LABEL], _batches(lines), header=False)


def _batches(lines: Iterator[str]) -> Iterator[Batch]:
    at, size = 1, 100
    while batch := list(islice(lines, size)):
        text = pl.Series(batch).str.replace("#.*", "").str.strip_chars()
        yield _parsed(text.filter(text != ""), at + np.flatnonzero(text != ""))
        at += len(batch)
        size = batch_rows(sum(map(len, batch)) // len(batch) // _PAIR_LENGTH)


def _parsed(text: pl.Series, lines: np.ndarray) -> Batch:
    from scipy.sparse import csr_array

    parts = text.str.extract_groups(_PARTS).struct.rename_fields([LABEL, QUERY, "pairs"])
    frame = parts.struct.unnest()
    lists = frame["pairs"].str.extract_all(r"\S+")
    counts = lists.list.len().to_numpy()
    pairs = lists.filter(pl.Series(counts > 0)).explode().drop_nulls()
    rows = np.repeat(np.arange(len(text)), counts)
    halves = pairs.str.splitn(":", 2).struct.unnest()
    indices = halves[:, 0].cast(pl.UInt32, strict=False)
    values = halves[:, 1].cast(pl.Float64, strict=False)
    if len(bad := (indices.is_null() | values.is_null()).arg_true()):
        line = lines[rows[bad[0]]]
        raise ValueError(
            f"line {line} has {shown(pairs[bad[0]])} where LIBSVM has index:number: mend it, or "
            f"pass --skip {line}."
        )
    if len(bad := frame[LABEL].str.contains(",", literal=True).arg_true()):
        raise ValueError(f"line {lines[bad[0]]} has several labels, and polysep learns one a row.")
    columns = indices.to_numpy().astype(np.int64)
    shape = len(text), int(columns.max(initial=0)) + 1
    matrix = csr_array((values.to_numpy(), (rows, columns)), shape)
    if matrix.nnz < len(pairs):  # SciPy has added them up
        line = lines[np.argmax(np.diff(matrix.indptr) < counts)]
        raise ValueError(f"line {line} gives one index twice: mend it, or pass --skip {line}.")
    return Batch(frame.drop("pairs"), lines, matrix)
