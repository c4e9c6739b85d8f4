"""Tell titles, column names and data apart among the first rows of a table."""

import re
from collections import Counter
from itertools import pairwise

from polysep.tables import dates
from polysep.tables.notation import GAPS
from polysep.tables.spellings import folded

MAX_PREAMBLE = 50  # records above a header
_JUDGED_COLUMNS = 64  # from each end: enough to tell a header from data
_NUMERAL = re.compile(r"[-+−($€£¥ ]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-)%$€£¥\s]*|true|false", re.I)  # noqa: RUF001


class Grid:
    """The outer columns of the first records. `typed` columns mostly hold numbers or dates."""

    def __init__(self, head: list[list[str]]) -> None:
        counts = Counter(map(len, head))
        self.width = max(counts, key=lambda width: (counts[width], width))
        judged = [j for j in range(self.width) if min(j, self.width - 1 - j) < _JUDGED_COLUMNS]
        self.rows = [
            {j: cell for j in judged if j < len(cells) and (cell := cells[j].strip())}
            | ({-1: ""} if len(cells) < self.width - 1 else {})
            for cells in head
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
        return bool(cells) and 2 * sum(map(is_value, cells)) >= len(cells)

    def filled(self, row: dict[int, str]) -> int:
        return 0 if -1 in row else len(row)  # -1 marks a row that is too short

    def words(self, row: dict[int, str]) -> list[int]:
        """The typed columns in which this row has text."""
        return [j for j in self.typed if row.get(j, "") not in GAPS and not is_value(row[j])]

    def names_above_data(self) -> int | None:
        """The likeliest header among the rows above the first that is plainly data."""
        head = self.rows[:MAX_PREAMBLE]
        first = next((at for at, row in enumerate(head) if self.is_data(row)), 0)
        full = [at for at in range(first) if 2 * self.filled(head[at]) > len(self.used)]

        def merit(at: int) -> tuple[int, int]:
            """A blank above an index is no fault in a header."""
            return len({*self.words(head[at])} - {0}), self.filled(head[at]) + self.has_corner(at)

        return max(full, key=merit, default=None)

    def has_corner(self, start: int) -> bool:
        """Whether only this row's first cell is blank, above a different name in each row."""
        index = self.below(start, 0)
        blank = set(self.used) ^ set(self.rows[start])
        return blank == {0} and len(set(index)) == len(self.rows) - start - 1

    def is_data(self, row: dict[int, str]) -> bool:
        full = 2 * self.filled(row) > len(self.used) and not self.is_title(row)
        return full and not self.words(row) and (bool(self.typed) or len(row) == len(self.used))

    def is_title(self, row: dict[int, str]) -> bool:
        cells = [cell for cell in row.values() if cell]
        if -1 in row:
            return not is_value(cells[0] if cells else "")
        return len(cells) == 1 and self.used[-1] not in row and not is_value(cells[0])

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
        corner = self.has_corner(start)
        counting = all(cell == str(j - corner) for j, cell in row.items() if is_value(cell))
        if not self.typed or self.used[-1] in words or (corner and counting):
            return True
        numbers = [float(row[j]) for j in self.typed if re.fullmatch(r"\d+\.?\d*", row.get(j, ""))]
        rising = len(numbers) > 1 and all(a < b for a, b in pairwise(numbers))  # years, wavelengths
        if recurs or words:
            return True if rising else None
        return len(row) > 2 and all(cell == str(j) for j, cell in row.items())  # as pandas writes


def is_value(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(cell) or dates.SHAPE.fullmatch(cell))
