"""Find the table in a grid of text: what stands above it, whether it has a header, its width."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from polysep.tables import dates
from polysep.tables.notation import GAPS
from polysep.tables.source import Options, Rows, check_width, listed, warn
from polysep.tables.spellings import folded, tidied

MAX_PREAMBLE = 50  # records above a header
_JUDGED_COLUMNS = 64  # from each end: enough to tell a header from data
_NUMERAL = re.compile(r"[-+−($€£¥ ]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-)%$€£¥\s]*|true|false", re.I)  # noqa: RUF001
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

    def rows(self, records: list[Record]) -> Rows:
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
        return Rows(frame, np.array([record.line for record in kept], np.intp))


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


def totals_column(rows: Rows) -> str | None:
    """The column, if any, in which the last row alone starts with a word for a sum."""
    for column in rows.frame[:, :2]:
        word = column[-1] if column.dtype == pl.String else None
        if word and _TOTAL.fullmatch(word.strip()) and (column == word).sum() == 1:
            return column.name
    return None


def names_found(head: list[Record], names: Sequence[str]) -> list[int]:
    """How many of these names each of the first records holds."""
    wanted = set(map(folded, names))
    if not wanted:
        return []
    return [len(wanted.intersection(map(folded, set(r.cells)))) for r in head[:MAX_PREAMBLE]]


def _start(head: list[Record], options: Options) -> tuple[int, bool]:
    """The record at which the table starts, and whether that is a header."""
    expected = options.expected
    found = names_found(head, expected.names)
    if options.header is not False and 2 * max(found, default=0) > len(set(expected.names)):
        numerals = all(map(_is_value, expected.names))  # which any row of data might hold
        if not numerals or max(found) == len(set(expected.names)):
            return found.index(max(found)), True
    grid = _Grid(head)
    first = next((at for at, row in enumerate(grid.rows[:MAX_PREAMBLE]) if grid.is_data(row)), 0)
    sizes = [grid.filled(row) for row in grid.rows[:first]]
    if options.header is not False and first and 2 * max(sizes) > len(grid.used):
        start = sizes.index(max(sizes))
    else:
        start = next((at for at, row in enumerate(grid.rows) if not grid.is_title(row)), 0)
    header = options.header
    if header is None:
        header = grid.is_header(start, expected.header)
    if header is None:
        raise ValueError(
            f"line {head[start].line} could be column names or data: pass --header or --no-header."
        )
    return start, header


class _Grid:
    """The outer columns of the first records. `typed` columns mostly hold numbers or dates."""

    def __init__(self, head: list[Record]) -> None:
        counts = Counter(len(record.cells) for record in head)
        self.width = max(counts, key=lambda width: (counts[width], width))
        judged = [j for j in range(self.width) if min(j, self.width - 1 - j) < _JUDGED_COLUMNS]
        self.rows = [
            {j: cell for j in judged if j < len(r.cells) and (cell := r.cells[j].strip())}
            | ({-1: ""} if len(r.cells) < self.width - 1 else {})
            for r in head
        ]
        self.used = [j for j in judged if any(j in row for row in self.rows)]
        self.typed = [
            j for j in self.used if self._mostly_values(self.below(0, j) or self.below(-1, j))
        ]

    def below(self, start: int, column: int) -> list[str]:
        cells = (row.get(column, "") for row in self.rows[start + 1 :])
        return [cell for cell in cells if cell not in GAPS]

    @staticmethod
    def _mostly_values(cells: list[str]) -> bool:
        return bool(cells) and 2 * sum(map(_is_value, cells)) >= len(cells)

    def filled(self, row: dict[int, str]) -> int:
        return 0 if -1 in row else len(row)  # -1 marks a row that is too short

    def words(self, row: dict[int, str]) -> list[int]:
        """The typed columns in which this row has text."""
        return [j for j in self.typed if row.get(j, "") not in GAPS and not _is_value(row[j])]

    def is_data(self, row: dict[int, str]) -> bool:
        full = 2 * self.filled(row) > len(self.used) and not self.is_title(row)
        return full and not self.words(row) and (bool(self.typed) or len(row) == len(self.used))

    def is_title(self, row: dict[int, str]) -> bool:
        cells = [cell for cell in row.values() if cell]
        if -1 in row:
            return not _is_value(cells[0] if cells else "")
        return len(cells) == 1 and self.used[-1] not in row and not _is_value(cells[0])

    def is_header(self, start: int, usual: bool | None) -> bool | None:
        """Whether a row names the columns; None if the signs conflict."""
        row, words = self.rows[start], self.words(self.rows[start])
        if words and 2 * len(words) >= len(self.typed):
            return True
        if usual is not None:  # the expected names are absent
            return usual and (not self.typed or bool(words))
        recurs = []  # per column of categories: is this row's cell one of them?
        for j in set(row) - set(self.typed) - {-1}:
            cells = list(map(folded, self.below(start, j)))
            if row[j] not in GAPS and (
                folded(row[j]) in cells or 2 * len(set(cells)) <= len(cells)
            ):
                recurs.append(folded(row[j]) in cells)
        if any(recurs) and 2 * sum(recurs) >= len(recurs):
            return False
        if not self.typed or self.used[-1] in words:
            return True
        numbers = [float(row[j]) for j in self.typed if re.fullmatch(r"\d+\.?\d*", row.get(j, ""))]
        rising = len(numbers) > 1 and all(a < b for a, b in pairwise(numbers))  # years, wavelengths
        if recurs or words:
            return True if rising else None
        return len(row) > 2 and all(cell == str(j) for j, cell in row.items())  # as pandas writes


def _is_value(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(cell) or dates.SHAPE.fullmatch(cell))


def _names(cells: list[str]) -> list[str]:
    """A blank name becomes x and the position; a repeated one gets a number."""
    names: dict[str, None] = {}
    repeats = Counter[str]()
    for index, cell in enumerate(cells):
        name = first = tidied(cell) or f"x{index}"
        while name in names:
            repeats[first] += 1
            name = f"{first}.{repeats[first]}"
        names[name] = None
    if repeats:
        warn(f"The header repeats {listed(repeats)}; the repeats are named NAME.1, NAME.2, ...")
    return list(names)
