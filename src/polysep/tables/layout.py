"""Find the table in a grid of text: what stands above it, whether it has a header, its width."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from polysep.tables.grid import MAX_PREAMBLE, Grid, is_value
from polysep.tables.messages import listed, warn
from polysep.tables.source import Batch, Options, check_width
from polysep.tables.spellings import folded, tidied

_TOTAL = re.compile("(grand )?(totals?|sum):?", re.I)


class Record(NamedTuple):
    line: int
    cells: list[str]
    n_lines: int = 1


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: bool
    first_line: int  # of the data

    def rows(self, records: list[Record]) -> Batch:
        """Records as a frame of text. Blank ones are no rows; any other must be a full row."""
        width, kept, bare = len(self.names), [], []
        for record in records:
            if not "".join(record.cells).strip() and not len(record.cells) == width == 1:
                bare += [record.line] * (len(record.cells) > 1)
            elif len(record.cells) < width or "".join(record.cells[width:]).strip():
                raise ValueError(
                    f"line {record.line} has {len(record.cells)} cell(s) where the table has "
                    f"{width}: mend it, name the --separator, or pass --skip {record.line}."
                )
            else:
                kept.append(record)
        if bare:
            warn(f"Lines of bare separators are not rows: {len(bare)} from line {bare[0]} on.")
        cells = list(chain.from_iterable(record.cells[:width] for record in kept))
        flat, starts = pl.Series(cells, dtype=pl.String), np.arange(0, len(cells), width)
        frame = pl.DataFrame({name: flat[starts + j] for j, name in enumerate(self.names)})
        return Batch(frame, np.array([record.line for record in kept], np.intp))


def find_layout(head: list[Record], options: Options) -> Layout:
    """The layout of a table, from its first records that are not blank."""
    if not head:
        raise ValueError("there are no rows of data.")
    check_width(max(len(record.cells) for record in head))
    start, header = _start(head, options)
    if start:
        warn(f"The table starts at line {head[start].line}; the text above it is not read.")
    top = head[start]
    # A last column with no name and no value comes from a separator at the end of each line.
    width = len(top.cells)
    least = 1 if header else max(1, options.expected.width)
    while width > least and not any(
        "".join(r.cells[width - 1 : width]).strip() for r in head[start:]
    ):
        width -= 1
    if not header:
        return Layout([f"x{index}" for index in range(width)], False, top.line)
    return Layout(_names(top.cells[:width]), True, top.line + top.n_lines)


def totals_column(rows: Batch) -> str | None:
    """The column, if any, in which the last row alone starts with a word for a sum."""
    for column in rows.frame[:, :2]:
        word = column[-1] if column.dtype == pl.String else None
        if word and _TOTAL.fullmatch(word.strip()) and (column == word).sum() == 1:
            return column.name
    return None


def names_found(head: list[Record], names: Sequence[str]) -> list[int]:
    """How many of these names each of the first records holds, up to one that holds them all."""
    wanted, found = set(map(folded, names)), []
    for record in head[:MAX_PREAMBLE] if wanted else ():
        found.append(len(wanted.intersection(map(folded, set(record.cells)))))
        if found[-1] == len(wanted):
            break
    return found


def _start(head: list[Record], options: Options) -> tuple[int, bool]:
    """The record at which the table starts, and whether that is a header."""
    expected = options.expected
    found = names_found(head, expected.names)
    if options.header is not False and 2 * max(found, default=0) > len(set(expected.names)):
        numerals = all(map(is_value, expected.names))  # which any row of data might hold
        if not numerals or max(found) == len(set(expected.names)):
            return found.index(max(found)), True
    grid = Grid([record.cells for record in head])
    start = grid.names_above_data() if options.header is not False else None
    if start is None:
        start = grid.below_titles()
    header = options.header
    if header is None:
        header = grid.is_header(start, expected.header)
    if header is None:
        raise ValueError(
            f"line {head[start].line} could be column names or data: pass --header or --no-header."
        )
    return start, header


def _names(cells: list[str]) -> list[str]:
    """Blank and repeated names become what pandas makes of them, so that a model serves both."""
    names: dict[str, None] = {}
    repeats = Counter[str]()
    for index, cell in enumerate(cells):
        name = first = tidied(cell) or f"Unnamed: {index}"
        while name in names:
            repeats[first] += 1
            name = f"{first}.{repeats[first]}"
        names[name] = None
    if repeats:
        warn(f"The header repeats {listed(repeats)}; the repeats are named NAME.1, NAME.2, ...")
    return list(names)
