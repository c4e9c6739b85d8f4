"""Learn the encoding: what kind each column is, its categories, and a robust centre and scale."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from polysep.model import Categorical, Column, Encoding, Ignored, Numeric, cells
from polysep.model.encoding import out_of_range
from polysep.model.kernels import LARGEST, Floats
from polysep.model.table import Table
from polysep.training.moments import moments

MAX_LEVELS = 256  # per column; rarer values share the code of an unseen one
IDENTIFIER = 0.9  # text with a new value in more than this share of rows names them, and is no use
FEW_VALUES = 10  # below this, a new value in every row may be chance
MANY_NUMERALS = 32  # more distinct numerals than codes usually have: the text is a measurement
ROUND_OFF = 4 * np.finfo(float).eps  # a column that varies less than this is constant

CONSTANT, EMPTY, UNIQUE = "it never varies", "it is empty", "it is new in nearly every row"


class Extent(NamedTuple):
    """What every row, and no sample, can tell about each raw column. Extents of blocks merge."""

    low: Floats
    high: Floats
    gaps: Any  # booleans: has the column a gap?
    fractions: Any  # has it a value that is not whole?

    @classmethod
    def of(cls, raw: Floats) -> "Extent":
        return cls(
            np.fmin.reduce(raw, initial=np.nan),
            np.fmax.reduce(raw, initial=np.nan),
            np.isnan(raw).any(axis=0),
            (raw > np.floor(raw)).any(axis=0),
        )

    def merge(self, other: "Extent") -> "Extent":
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Extent(low, high, self.gaps | other.gaps, self.fractions | other.fractions)


def draft_encoding(table: Table, weights: Floats) -> Encoding:
    """An encoding that can put the table in raw form, but has no statistics yet."""
    columns = (_draft_column(table, index, weights) for index in range(table.shape[1]))
    return Encoding(tuple(columns), table.named)


def _draft_column(table: Table, index: int, weights: Floats) -> Column:
    name, kind = table.names[index], table.kind(index)
    if kind in (None, "text"):
        values = table.cells(index)
        kind = kind or _kind_of_cells(name, values)
        if kind == "text":
            return _categorical(name, values, weights)
    return Numeric(name, 0.0, 1.0, 0.0, 0.0, 0.0, date=kind == "date")


def _kind_of_cells(name: str, values: list[object]) -> cells.Kind:
    try:
        kinds = {cells.kind_of(cell) for cell in _one_of_each_type(values)}
    except TypeError as error:
        raise TypeError(f"Column {name!r} cannot be used: {error}.") from None
    if "text" not in kinds:
        return "date" if "date" in kinds else "number"
    distinct = [cell for cell in dict.fromkeys(values) if not cells.is_gap(cell)]
    for kind, read in ("number", cells.as_number), ("date", _as_written_date):
        words = [cell for cell in distinct if not _reads(read, cell)]
        if words and len(distinct) - len(words) > max(FEW_VALUES, 4 * len(words)):
            raise ValueError(
                f"Column {name!r} holds {kind}s but also text such as {words[0]!r}: make those "
                "cells gaps, or give the column a categorical type."
            )
        if not words:
            return "date" if kind == "date" else "text" if _are_codes(distinct) else "number"
    return "text"


def _are_codes(numerals: list[object]) -> bool:
    """Whether numerals that were kept as text name things: few whole ones, or all of one length."""
    texts = list(map(str, numerals))
    whole = all(text.removeprefix("-").isdigit() for text in texts)
    return len(texts) <= (MANY_NUMERALS if whole else 2) or (
        whole and len(set(map(len, texts))) == 1
    )


def _as_written_date(cell: object) -> float:
    return cells.as_seconds("" if _reads(cells.as_number, cell) else cell)


def _one_of_each_type(values: list[object]) -> list[object]:
    examples = dict(zip(map(type, values), values, strict=True))
    if any(cells.is_gap(cell) for cell in examples.values()):  # NaN stands for no type
        examples = {type(cell): cell for cell in values if not cells.is_gap(cell)}
    return list(examples.values())


def _reads(read: Callable[[object], float], cell: object) -> bool:
    try:
        read(cell)
    except (TypeError, ValueError):
        return False
    return True


def _categorical(name: str, values: list[object], weights: Floats) -> Column:
    position = {cell: index for index, cell in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(position.__getitem__, values), np.intp, len(values))
    mass, rows = Counter[str](), 0
    for cell, weight, count in zip(
        position, np.bincount(codes, weights), np.bincount(codes), strict=True
    ):
        if (text := cells.as_text(cell)) is not None:
            mass[text], rows = mass[text] + weight, rows + count
    if len(mass) >= FEW_VALUES and len(mass) > IDENTIFIER * rows:
        return Ignored(name, UNIQUE)
    kept = sorted(mass, key=lambda text: (-mass[text], text))[:MAX_LEVELS]
    return Categorical(name, tuple((text,) for text in sorted(kept)))


def fit_encoding(draft: Encoding, raw: Floats, weights: Floats, extent: Extent) -> Encoding:
    """Complete a draft from the raw rows of a sample and the extent of the whole table."""
    wild = np.fmax(-extent.low, extent.high) > LARGEST
    for index in np.flatnonzero(wild):
        if not isinstance(draft.columns[index], Ignored):
            raise out_of_range(draft.names[index])
    found = moments(np.ascontiguousarray(raw.T), weights)
    facts = zip(draft.columns, *(f.tolist() for f in (*found, *extent)), strict=True)
    encoding = Encoding(tuple(_completed(*column) for column in facts), draft.named)
    if not encoding.width:
        raise ValueError(
            "No column can tell the classes apart: each is constant, empty or an identifier."
        )
    return encoding


def _completed(
    column: Column,
    centre: float,
    spread: float,
    many_values: float,
    low: float,
    high: float,
    gaps: bool,
    fractions: bool,
) -> Column:
    if isinstance(column, Ignored):
        return column
    if np.isnan(low):
        return Ignored(column.name, EMPTY)
    constant = high - low <= ROUND_OFF * max(abs(low), abs(high))
    if constant and not gaps:
        return Ignored(column.name, CONSTANT)
    if isinstance(column, Categorical):
        return replace(column, flags_gaps=gaps)
    # A rare 0/1 column has a tiny spread, and dividing by it would make it shout.
    scale = max(1.0, abs(low)) if constant else spread if many_values and spread else high - low
    centre = low if np.isnan(centre) else centre
    spread = spread if spread > 0 else scale
    return Numeric(column.name, centre, scale, low, high, spread, not fractions, column.date, gaps)
