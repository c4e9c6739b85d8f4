"""When two pieces of text are one name or one category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import polars as pl

from polysep.tables.messages import listed, shown

_INTEGER = re.compile(r"(-?\d+)\.0+")


def tidied(text: str) -> str:
    """Without spaces around it, and with each accent joined to its letter."""
    return unicodedata.normalize("NFC", text).strip().strip("\0\ufeff\u200b")


def folded(text: str) -> str:
    """What all spellings of a value share, whatever their case, spacing or width; 1.0 is 1."""
    key = " ".join(unicodedata.normalize("NFKC", tidied(text)).casefold().split())
    return key.partition(".")[0] if "." in key and _INTEGER.fullmatch(key) else key


def grouped(cells: pl.Series, key: Callable[[str], str] = folded) -> list[tuple[str, ...]]:
    """The spellings of each value, led by the commonest in its tidy form."""
    groups: dict[str, Counter[str]] = {}
    for cell, count in cells.drop_nulls().alias("cell").value_counts().iter_rows():
        groups.setdefault(key(cell), Counter())[cell] = count
    return sorted(_led(group) for group in groups.values())


def _led(counts: Counter[str]) -> tuple[str, ...]:
    tidy = Counter[str]()
    for cell, count in counts.items():
        tidy[tidied(cell)] += count
    leader = min(tidy, key=lambda text: (-tidy[text], text))
    return (leader, *sorted({*counts, *tidy} - {leader}))


def unified(cells: pl.Series, groups: Sequence[Sequence[str]]) -> pl.Series:
    """Each spelling replaced by the leader of its group."""
    others = {cell: group[0] for group in groups for cell in group[1:]}
    return cells.replace(others) if others else cells


class Names:
    """Finds a column by its exact name, or else by any spelling of it."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self._exact = names, set(names)
        self._spellings: dict[str, list[str]] = {}
        for name in names:
            self._spellings.setdefault(folded(name), []).append(name)

    def get(self, name: str) -> str | None:
        matches = [name] if name in self._exact else self._spellings.get(folded(name), [])
        return matches[0] if len(matches) == 1 else None

    def require(self, name: str, option: str) -> str:
        if (found := self.get(name)) is None:
            raise ValueError(
                f"there is no column {shown(name)} for {option}; the columns are "
                f"{listed(self.names, 12)}."
            )
        return found

    def require_all(self, values: Sequence[str], option: str) -> list[str]:
        """The columns of an option that may be repeated, or given a list with commas."""
        parts = [p for value in values for p in ([value] if self.get(value) else value.split(","))]
        return list(dict.fromkeys(self.require(part, option) for part in parts))
