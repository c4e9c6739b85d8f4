"""Read a table to learn from out of many files: each on a worker, once, and then made to agree."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
from dask.base import compute, persist
from dask.delayed import delayed
from dask.sizeof import sizeof

from polysep.cli.arguments import ColumnOptions, FileOptions
from polysep.cli.cluster import heard, retell
from polysep.cli.lesson import Lesson, Spellings, read_lesson
from polysep.cli.manner import Manner
from polysep.cli.roles import Roles
from polysep.tables import open_table
from polysep.tables.labels import classes_of, places_of
from polysep.tables.numbers import unit_of
from polysep.tables.source import nameless, shown, warn
from polysep.tables.spellings import grouped, unified

COMMONEST = 2000  # values of a file's column whose spellings are matched with the other files'
BARE = "bare"  # numbers with no sign that are too large to be shares
_TYPES = {"category": pl.Categorical(), "date": pl.Datetime("us"), "number": pl.Float64()}
Shard = tuple[Lesson, dict[str, str]]  # a file, and the signs that its first rows showed


@dataclass(frozen=True)
class Summary:
    """All that the client learns of a file."""

    name: str
    n_rows: int
    kinds: dict[str, str]  # of the columns that are not empty
    units: dict[str, str]  # of numbers: a sign, or BARE
    outline: Lesson  # with no rows


def read_shards(files: list[str], columns: ColumnOptions, file: FileOptions) -> Lesson:
    """A lesson whose rows are on Dask, a partition to a file."""
    read = persist(*map(delayed(partial(heard, _shard, columns, file)), files))
    summaries, said = zip(*compute(*map(delayed(_summary), files, read)), strict=True)
    retell(dict(zip(files, said, strict=True)))
    kept = [(shard[0][0], found) for shard, found in zip(read, summaries, strict=True) if found]
    if not kept:
        raise ValueError("None of the files has a row of data.")
    whole, kinds = _agreed([summary for _, summary in kept])
    frame = partial(_frame, whole, kinds)
    parts = [delayed(frame)(lesson) for lesson, _ in kept]

    def column(values: Any, dtype: Any) -> Any:
        pieces = (da.from_delayed(delayed(values)(each), (s.n_rows,), dtype) for each, s in kept)
        return da.concatenate(list(pieces))

    return replace(
        whole,
        X=dd.from_delayed(parts, frame(whole), verify_meta=False),
        y=column(partial(_classes, whole), whole.y.dtype),
        weights=column(lambda lesson: lesson.weights, float) if whole.roles.weight else None,
        groups=column(lambda lesson: lesson.groups, object) if whole.roles.group else None,
    )


def _shard(columns: ColumnOptions, file: FileOptions, name: str) -> Shard | None:
    with open_table(name, Manner().options(file, [])) as source:
        if source.format == "libsvm" or source.sparse_names:
            raise ValueError("a sparse table cannot be read on Dask: give it as one file, alone.")
        if not (rows := next(filter(len, source.batches), None)):
            return None
        if columns.drop_unlabelled:
            target, notation = Roles.of(source, rows, columns).target, Manner().notation(file)
            labels = (source.column(batch, target) for batch in chain([rows], source.batches))
            if all(notation.text(cells).is_null().all() for cells in labels):
                warn("No row has a label, so the file is left out.")
                return None
    texts = (cells for cells in rows.frame if cells.dtype == pl.String)
    signs = {cells.name: sign for cells in texts if (sign := unit_of(nameless(cells)))}
    return read_lesson(name, columns, file), signs


def _summary(name: str, read: tuple[Shard | None, list[str]]) -> tuple[Summary | None, list[str]]:
    shard, warnings = read
    if shard is None:
        return None, warnings
    lesson, signs = shard
    filled = (cells for cells in lesson.X if cells.null_count() < len(cells))
    kinds = {cells.name: _kind(cells) for cells in filled}
    numbers = (cells for cells in lesson.X if kinds.get(cells.name) == "number")
    units = {c.name: signs.get(c.name, BARE * (nameless(c).abs() > 1).any()) for c in numbers}
    spellings = Spellings()
    for column, groups in lesson.spellings.items():
        tally = lesson.X[column].alias("cell").value_counts().sort("count", "cell")
        common = set(tally["cell"].tail(COMMONEST))
        spellings[column] = [group for group in groups if group[0] in common]
    outline = replace(
        lesson, X=lesson.X.clear(), y=lesson.y[:0], weights=None, groups=None, spellings=spellings
    )
    return Summary(name, len(lesson.y), kinds, units, outline), warnings


def _kind(cells: pl.Series) -> str:
    return (
        "number" if cells.dtype.is_float() else "date" if cells.dtype.is_temporal() else "category"
    )


def _agreed(summaries: list[Summary]) -> tuple[Lesson, dict[str, str]]:
    """The outline of all the files together, and each column's kind."""
    first, outlines = summaries[0].outline, [summary.outline for summary in summaries]
    layouts = {s.name: (s.outline.roles.target, sorted(s.outline.X.columns)) for s in summaries}
    _common(layouts, "their columns: name the --target, and give only files of one table")
    dates = _common(
        {s.name: s.outline.manner.dates for s in summaries}, "their dates: pass --dates"
    )
    decimal = _common(
        {s.name: s.outline.manner.decimal for s in summaries}, "their decimal mark: pass --decimal"
    )
    kinds = {
        name: _common(
            {s.name: s.kinds.get(name) for s in summaries},
            f"the kind of column {shown(name)}: pass --type {shown(name + '=category')}",
        )
        or "number"
        for name in first.roles.features
    }
    for name in kinds:
        _check_unit(name, summaries)
    spellings = {
        name: grouped(_spelled([each.spellings.get(name, []) for each in outlines]))
        for name, kind in kinds.items()
        if kind == "category"
    }
    labels = [pair for each in outlines for pair in each.labels.items()]
    as_text = any(isinstance(label, str) for label, _ in labels)
    y, spelled = classes_of(pl.Series([text for _, text in labels]), first.roles.target, as_text)
    manner = replace(first.manner, dates=dates, decimal=decimal)
    return replace(first, y=y[:0], labels=spelled, spellings=spellings, manner=manner), kinds


def _check_unit(column: str, summaries: list[Summary]) -> None:
    """As within one file: an amount may lack its currency, but a percentage not its sign."""
    units = {s.name: s.units.get(column) for s in summaries}
    if "%" not in units.values():
        units = {name: unit for name, unit in units.items() if unit != BARE}
    _common(units, f"the unit of column {shown(column)}: write it alike in every file")


def _common(findings: dict[str, Any], subject: str) -> Any:
    """What every file found, of those that found anything."""
    known = [(name, value) for name, value in findings.items() if value]
    for name, value in known:
        if value != known[0][1]:
            raise ValueError(f"{known[0][0]} and {name} differ in {subject}.")
    return known[0][1] if known else None


def _spelled(files: list[list[tuple[str, ...]]]) -> pl.Series:
    """Every spelling, and each file's favourite twice."""
    texts = [text for groups in files for group in groups for text in (group[0], *group)]
    return pl.Series(texts, dtype=pl.String)


def _frame(whole: Lesson, kinds: dict[str, str], lesson: Lesson) -> Any:
    """A file's features, in the types and the spellings of all the files."""
    columns = {cells.name: cells for cells in lesson.X}
    for name, kind in kinds.items():
        cells = columns[name]
        if cells.null_count() == len(cells):
            cells = pl.Series(dtype=_TYPES[kind]).extend_constant(None, len(cells))
        if kind == "category":
            cells = unified(cells.cast(pl.String), whole.spellings[name])
        columns[name] = cells.cast(_TYPES[kind])
    return pl.DataFrame({name: columns[name] for name in kinds}).to_pandas()


def _classes(whole: Lesson, lesson: Lesson) -> np.ndarray:
    """A file's labels, as the classes of all the files."""
    own, rows = np.unique(lesson.y, return_inverse=True)
    texts = pl.Series([lesson.labels[label] for label in own.tolist()])
    classes = list(whole.labels)
    return np.array(classes)[places_of(texts, classes, list(whole.labels.values()))][rows]


# A worker spills to disk by this size.
sizeof.register(Lesson, lambda lesson: lesson.X.estimated_size() + lesson.y.nbytes)
