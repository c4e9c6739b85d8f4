"""Learn the encoding: what kind each column is, its categories, and a robust centre and scale."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from polysep.model import Categorical, Column, Encoding, Ignored, Numeric, cells
from polysep.model.arrays import Floats
from polysep.model.encoding import out_of_range
from polysep.model.kernels import LARGEST
from polysep.model.table import Coded, Table
from polysep.training.identifiers import FEW_VALUES, has_id_name, is_id, nearly_all_new
from polysep.training.moments import moments

ALL_LEVELS = 60_000  # of all columns together; past this the rarest are as if never seen
MANY_NUMERALS = 32  # more distinct numerals than codes usually have: the text is a measurement
YEAR_DIGITS = 4
DECILE_ROWS = 1000
ROUND_OFF = 4 * np.finfo(float).eps  # a column that varies less than this is constant

CONSTANT, EMPTY, UNIQUE = "it never varies", "it is empty", "it is new in nearly every row"
ID = "it is an index or an ID"


class Extent(NamedTuple):
    """What every row, and no sample, can tell about each raw column. Extents of blocks merge."""

    low: Floats
    high: Floats
    has_missing: Any  # booleans: has the column a missing value?
    fractions: Any  # has it a value that is not an integer?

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
        return Extent(
            low, high, self.has_missing | other.has_missing, self.fractions | other.fractions
        )


def draft_encoding(table: Table, weights: Floats, max_levels: int | None = None) -> Encoding:
    """An encoding that can put the table in raw form, but has no statistics yet.

    A category keeps its `max_levels` commonest values, or with None all that a model can hold.
    """
    names, kinds = table.names, table.kinds
    columns: list[Column] = list(map(_numeric, names, kinds))
    read = [at for at, kind in enumerate(kinds) if kind in (None, "text") or has_id_name(names[at])]
    coded = table.pick(read).coded() if read else iter(())
    for at in read:
        try:
            columns[at] = _from_cells(names[at], kinds[at], next(coded), weights)
        except TypeError as error:
            raise TypeError(f"Column {names[at]!r} cannot be used: {error}.") from None
    categories = {at: c for at, c in enumerate(columns) if isinstance(c, Categorical)}
    limit = max_levels or _fair_limit([len(column.levels) for column in categories.values()])
    for at, column in categories.items():
        columns[at] = replace(column, levels=tuple(sorted(column.levels[:limit])))
    return Encoding(tuple(columns), table.named)


def _fair_limit(counts: list[int]) -> int:
    """A limit on each column's levels under which they come to ALL_LEVELS at most."""
    limit = max(counts, default=0)
    while limit > MANY_NUMERALS and np.minimum(counts, limit).sum() > ALL_LEVELS:
        limit = limit * 9 // 10
    return limit


def _numeric(name: str, kind: cells.Kind | None) -> Numeric:
    return Numeric(name, 0.0, 1.0, 0.0, 0.0, 0.0, date=kind == "date")


def _from_cells(name: str, kind: cells.Kind | None, column: Coded, weights: Floats) -> Column:
    places = [place for place in column.used() if not cells.is_missing(column.cells[place])]
    distinct = [column.cells[place] for place in places]
    kind = kind or _kind_of_cells(name, distinct)
    n_filled = np.bincount(column.places)[places].sum()
    if kind == "text":
        if nearly_all_new(len(places), n_filled):
            return Ignored(name, UNIQUE)
        return _categorical(name, distinct, np.bincount(column.places, weights)[places].tolist())
    numbers = map(cells.as_number, distinct if kind == "number" and has_id_name(name) else ())
    if is_id(name, np.fromiter(numbers, float), n_filled):
        remedy = f"rename it, or on the command line pass --type {name + '=number'!r}"
        warnings.warn(f"Column {name!r} is left out: {ID}. To use it, {remedy}.", stacklevel=5)
        return Ignored(name, ID)
    return _numeric(name, kind)


def _kind_of_cells(name: str, distinct: list[object]) -> cells.Kind:
    one_of_each_type = dict(zip(map(type, distinct), distinct, strict=True)).values()
    kinds = set(map(cells.kind_of, one_of_each_type))
    if "text" not in kinds:
        return "date" if "date" in kinds else "number"
    for kind, read in ("number", cells.as_number), ("date", _as_written_date):
        words = [cell for cell in distinct if not _reads(read, cell)]
        if words and len(distinct) - len(words) > max(FEW_VALUES, 4 * len(words)):
            raise ValueError(
                f"Column {name!r} holds {kind}s but also text such as {words[0]!r}: make those "
                "cells missing values, or give the column a categorical type."
            )
        if not words:
            return "date" if kind == "date" else "text" if _are_codes(distinct) else "number"
    return "text"


def _are_codes(numerals: list[object]) -> bool:
    """Whether numerals that were kept as text name things: few integers, or all of one length."""
    texts = list(map(str, numerals))
    if not all(text.removeprefix("-").isdecimal() for text in texts):
        return len(texts) <= 2
    if len(texts) <= MANY_NUMERALS or len(set(map(len, texts))) > 1:
        return len(texts) <= MANY_NUMERALS
    if len(texts[0]) > YEAR_DIGITS or min(texts).startswith("0"):
        return True
    return 2 * len(texts) < np.ptp(list(map(int, texts)))  # ages and years would fill the range


def _as_written_date(cell: object) -> float:
    return cells.as_seconds("" if _reads(cells.as_number, cell) else cell)


def _reads(read: Callable[[object], float], cell: object) -> bool:
    try:
        read(cell)
    except (TypeError, ValueError):
        return False
    return True


def _categorical(name: str, distinct: list[object], weights: list[float]) -> Categorical:
    """With every value for a level, the commonest first."""
    mass = defaultdict[str, float](float)
    for cell, weight in zip(distinct, weights, strict=True):
        mass[str(cells.as_text(cell))] += weight
    ranked = sorted(mass, key=lambda text: (-mass[text], text))
    return Categorical(name, tuple((text,) for text in ranked))


def fit_encoding(draft: Encoding, raw: Floats, weights: Floats, extent: Extent) -> Encoding:
    """Complete a draft from the raw rows of a sample and the extent of the whole table."""
    wild = np.fmax(-extent.low, extent.high) > LARGEST
    for index in np.flatnonzero(wild):
        if not isinstance(draft.columns[index], Ignored):
            raise out_of_range(draft.names[index])
    found = moments(np.ascontiguousarray(raw.T), weights)
    facts = zip(draft.columns, *(f.tolist() for f in (*found, *extent)), strict=True)
    completed = [_completed(*column) for column in facts]
    encoding = Encoding(tuple(_with_distributions(completed, raw, weights)), draft.named)
    if not encoding.width:
        raise ValueError(
            "No column can tell the classes apart: each is constant, empty or an identifier."
        )
    return encoding


def _with_distributions(columns: list[Column], raw: Floats, weights: Floats) -> Iterator[Column]:
    """Each column with its levels' shares, or with its deciles among some rows drawn by weight."""
    shares = weights / weights.sum()
    marks = (np.arange(DECILE_ROWS) + np.sqrt(0.5)) / DECILE_ROWS  # never on the edge of a row
    drawn = np.searchsorted(shares.cumsum()[:-1], marks)
    ordered = np.sort(raw.T[:, drawn])  # missing values come last
    places = np.outer(np.count_nonzero(ordered == ordered, axis=1), np.arange(1, 10)) // 10
    deciles = np.take_along_axis(ordered, places, axis=1).tolist()
    for column, codes, own in zip(columns, raw.T, deciles, strict=True):
        if isinstance(column, Categorical):
            listed = codes >= 0
            totals = np.bincount(codes[listed].astype(np.intp), shares[listed], len(column.levels))
            yield replace(column, shares=tuple(float(f"{share:.3g}") for share in totals))
        elif isinstance(column, Numeric) and not np.isnan(own[0]):
            yield replace(column, deciles=tuple(own))
        else:
            yield column


def _completed(
    column: Column,
    centre: float,
    robust_std: float,
    many_values: float,
    low: float,
    high: float,
    has_missing: bool,
    fractions: bool,
) -> Column:
    if isinstance(column, Ignored):
        return column
    if np.isnan(low):
        return Ignored(column.name, EMPTY)
    constant = high - low <= ROUND_OFF * max(abs(low), abs(high))
    if constant and not has_missing:
        return Ignored(column.name, CONSTANT)
    if isinstance(column, Categorical):
        return replace(column, flags_gaps=has_missing)
    # A rare 0/1 column has a tiny robust standard deviation, and dividing by it would make it
    # shout.
    scale = (
        max(1.0, abs(low)) if constant else robust_std if many_values and robust_std else high - low
    )
    centre = low if np.isnan(centre) else centre
    robust_std = robust_std if robust_std > 0 else scale
    return Numeric(
        column.name, centre, scale, low, high, robust_std, not fractions, column.date, has_missing
    )
