"""Tell titles, column names and data apart among the first rows of a table."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from polysep.tables import dates
from polysep.tables.notation import MISSING_SPELLINGS
from polysep.tables.numbers import SIGN
from polysep.tables.spellings import folded

MAX_PREAMBLE = 50  # records above a header
_INSPECTED_COLUMNS = 64  # from each end: enough to tell a header from data
_PLAIN = re.compile(r"\d+\.?\d*")
_AROUND = rf"(?:[-+\u2212()\s]|(?-i:{SIGN}))*"
_NUMERAL = re.compile(rf"{_AROUND}[.,]?\d[\d.,'\s]*(e[-+]?\d+)?{_AROUND}|true|false", re.I)


class GridRow(NamedTuple):
    cells: dict[int, str]  # by column, and only those that hold something
    short: bool  # whether it lacks more than one of the table's columns

    @property
    def filled(self) -> int:
        return 0 if self.short else len(self.cells)


class Grid:
    """The outer columns of the first records. `typed` columns mostly hold numbers or dates."""

    def __init__(self, head: list[list[str]]) -> None:
        counts = Counter(map(len, head))
        width = max(counts, key=lambda width: (counts[width], width))
        inspected = [j for j in range(width) if min(j, width - 1 - j) < _INSPECTED_COLUMNS]
        self.rows = [
            GridRow(
                {j: cell for j in inspected if j < len(cells) and (cell := cells[j].strip())},
                short=len(cells) < width - 1,
            )
            for cells in head
        ]
        self.used = [j for j in inspected if any(j in row.cells for row in self.rows)]
        self.typed = [
            j for j in self.used if _mostly_values(self._below(0, j) or self._below(-1, j))
        ]

    def names_above_data(self) -> int | None:
        """The likeliest header among the rows above the first that is plainly data."""
        head = self.rows[:MAX_PREAMBLE]
        first = next((at for at, row in enumerate(head) if self._is_data(row)), 0)
        full = [at for at in range(first) if self._is_full(head[at])]

        def merit(at: int) -> tuple[int, int]:
            """A blank above an index is no fault in a header."""
            return len({*self._words(head[at])} - {0}), head[at].filled + self._has_corner(at)

        return max(full, key=merit, default=None)

    def below_titles(self) -> int:
        return next((at for at, row in enumerate(self.rows) if not self._is_title(row)), 0)

    def is_header(self, start: int, usual: bool | None) -> bool | None:
        """Whether a row names the columns; None if the signs conflict."""
        cells, words = self.rows[start].cells, self._words(self.rows[start])
        if words and 2 * len(words) >= len(self.typed):
            return True
        if usual is not None:  # the expected names are absent
            return usual and (not self.typed or bool(words))
        recurs = self._recurs(start)
        if any(recurs) and 2 * sum(recurs) >= len(recurs):
            return False
        # pandas numbers the columns of an array from 0, after the index if it saves that.
        corner = self._has_corner(start)
        counts = [cell == str(j - corner) for j, cell in cells.items() if is_value(cell)]
        if not self.typed or self.used[-1] in words or (corner and all(counts)):
            return True
        numbers = [float(cells[j]) for j in self.typed if _PLAIN.fullmatch(cells.get(j, ""))]
        rising = len(numbers) > 1 and all(a < b for a, b in pairwise(numbers))  # years, wavelengths
        if recurs or words:
            return True if rising else None
        return sum(counts) == len(cells) > 2

    def _recurs(self, start: int) -> list[bool]:
        """Per column of categories: is this row's cell one of them?"""
        found = []
        for j, cell in self.rows[start].cells.items():
            if j not in self.typed and cell not in MISSING_SPELLINGS:
                below = list(map(folded, self._below(start, j)))
                if folded(cell) in below or 2 * len(set(below)) <= len(below):
                    found.append(folded(cell) in below)
        return found

    def _below(self, start: int, column: int) -> list[str]:
        cells = (row.cells.get(column, "") for row in self.rows[start + 1 :])
        return [cell for cell in cells if cell not in MISSING_SPELLINGS]

    def _words(self, row: GridRow) -> list[int]:
        """The typed columns in which this row has text."""
        cells = row.cells
        return [
            j
            for j in self.typed
            if cells.get(j, "") not in MISSING_SPELLINGS and not is_value(cells[j])
        ]

    def _has_corner(self, start: int) -> bool:
        """Whether only this row's first cell is blank, above a different name in each row."""
        blank = set(self.used) - set(self.rows[start].cells)
        return blank == {0} and len(set(self._below(start, 0))) == len(self.rows) - start - 1

    def _is_full(self, row: GridRow) -> bool:
        return 2 * row.filled > len(self.used)

    def _is_data(self, row: GridRow) -> bool:
        plausible = self._is_full(row) and not self._is_title(row) and not self._words(row)
        return plausible and (bool(self.typed) or row.filled == len(self.used))

    def _is_title(self, row: GridRow) -> bool:
        lone = len(row.cells) == 1 and self.used[-1] not in row.cells
        return (row.short or lone) and not is_value(next(iter(row.cells.values()), ""))


def _mostly_values(cells: list[str]) -> bool:
    return bool(cells) and 2 * sum(map(is_value, cells)) >= len(cells)


def is_value(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(cell) or dates.SHAPE.fullmatch(cell))
