"""A table to learn from in many files: each is read once, on its own, and then made to agree."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polysep.cli.arguments import ColumnOptions, FileOptions
from polysep.cli.features import Spellings
from polysep.cli.folders import heard, retell
from polysep.cli.training_set import TrainingSet, read_if_any
from polysep.tables.labels import classes_of, places_of
from polysep.tables.messages import shown
from polysep.tables.numbers import PERCENT
from polysep.tables.source import nameless
from polysep.tables.spellings import grouped, unified

COMMONEST = 2000  # values of a file's column whose spellings are matched with the other files'
BARE = "bare"  # numbers with no sign that are too large to be shares
_TYPES = {"category": pl.Categorical(), "date": pl.Datetime("us"), "number": pl.Float64()}


@dataclass(frozen=True)
class Summary:
    """All that is needed of a file to match it with the others."""

    name: str
    n_rows: int
    kinds: dict[str, str]  # of the columns that are not empty
    units: dict[str, str]  # of numbers: a unit, or BARE
    outline: TrainingSet  # with no rows


def read_parts(files: list[str], columns: ColumnOptions, file: FileOptions) -> TrainingSet:
    """The files as one training set in memory."""
    read = {name: heard(read_if_any, name, columns, file) for name in files}
    retell({name: said for name, (_, said) in read.items()})
    parts = {name: part for name, (part, _) in read.items() if part}
    whole = agreed([summary_of(name, part) for name, part in parts.items()])

    def joined(values: list[Any]) -> Any:
        return None if values[0] is None else np.concatenate(values)

    groups = joined([part.groups for part in parts.values()])
    return replace(
        whole,
        X=pl.concat([frame_in(whole, part) for part in parts.values()]),
        y=joined([classes_in(whole, part) for part in parts.values()]),
        weights=joined([part.weights for part in parts.values()]),
        groups=groups.astype(str) if groups is not None and groups.dtype == object else groups,
    )


def summary_of(name: str, training_set: TrainingSet) -> Summary:
    if not isinstance(training_set.X, pl.DataFrame):
        raise ValueError(f"{name}: a sparse table cannot be read in parts: give one file, alone.")
    signs = training_set.read_options.units or {}
    filled = (cells for cells in training_set.X if cells.null_count() < len(cells))
    kinds = {cells.name: _kind(cells) for cells in filled}
    numbers = (cells for cells in training_set.X if kinds.get(cells.name) == "number")
    units = {c.name: signs.get(c.name, BARE * (nameless(c).abs() > 1).any()) for c in numbers}
    spellings = Spellings()
    for column, groups in training_set.spellings.items():
        tally = training_set.X[column].alias("cell").value_counts().sort("count", "cell")
        common = set(tally["cell"].tail(COMMONEST))
        spellings[column] = [group for group in groups if group[0] in common]
    outline = replace(
        training_set,
        X=training_set.X.clear(),
        y=training_set.y[:0],
        weights=None,
        groups=None,
        spellings=spellings,
    )
    return Summary(name, len(training_set.y), kinds, units, outline)


def _kind(cells: pl.Series) -> str:
    return (
        "number" if cells.dtype.is_float() else "date" if cells.dtype.is_temporal() else "category"
    )


def agreed(summaries: list[Summary]) -> TrainingSet:
    """All the files together, with no rows."""
    if not summaries:
        raise ValueError("None of the files has a row of data.")
    first, outlines = summaries[0].outline, [summary.outline for summary in summaries]
    layouts = {s.name: (s.outline.roles.target, sorted(s.outline.X.columns)) for s in summaries}
    _common(layouts, "their columns: name the --target, and give only files of one table")
    dates = _common(
        {s.name: s.outline.read_options.dates for s in summaries}, "their dates: pass --dates"
    )
    decimal = _common(
        {s.name: s.outline.read_options.decimal for s in summaries},
        "their decimal mark: pass --decimal",
    )
    kinds = {
        name: _common(
            {s.name: s.kinds.get(name) for s in summaries},
            f"the kind of column {shown(name)}: pass --type {shown(name + '=category')}",
        )
        or "number"
        for name in first.roles.features
    }
    units = {name: unit for name in kinds if (unit := _common_unit(name, summaries))}
    spellings = {
        name: grouped(_spelled([each.spellings.get(name, []) for each in outlines]))
        for name, kind in kinds.items()
        if kind == "category"
    }
    labels = [pair for each in outlines for pair in each.labels.items()]
    as_text = any(isinstance(label, str) for label, _ in labels)
    y, spelled = classes_of(pl.Series([text for _, text in labels]), first.roles.target, as_text)
    read_options = replace(first.read_options, dates=dates, decimal=decimal, units=units or None)
    X = pl.DataFrame(schema={name: _TYPES[kind] for name, kind in kinds.items()})
    return replace(
        first, X=X, y=y[:0], labels=spelled, spellings=spellings, read_options=read_options
    )


def _common_unit(column: str, summaries: list[Summary]) -> str | None:
    """As within one file: an amount may lack its unit, but a percentage not its sign."""
    units = {s.name: s.units.get(column) for s in summaries}
    if PERCENT not in units.values():
        units = {name: unit for name, unit in units.items() if unit != BARE}
    return _common(units, f"the unit of column {shown(column)}: write it alike in every file")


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


def frame_in(whole: TrainingSet, training_set: TrainingSet) -> pl.DataFrame:
    """A file's features, in the types and the spellings of all the files."""
    columns = {cells.name: nameless(cells) for cells in training_set.X}
    for name, dtype in whole.X.schema.items():
        cells = columns[name]
        if cells.null_count() == len(cells):
            cells = pl.Series(dtype=dtype).extend_constant(None, len(cells))
        if name in whole.spellings:
            cells = unified(cells.cast(pl.String), whole.spellings[name])
        columns[name] = cells.cast(dtype)
    return pl.DataFrame({name: columns[name] for name in whole.X.columns})


def classes_in(whole: TrainingSet, training_set: TrainingSet) -> np.ndarray:
    """A file's labels, as the classes of all the files."""
    own, rows = np.unique(training_set.y, return_inverse=True)
    texts = pl.Series([training_set.labels[label] for label in own.tolist()])
    classes = list(whole.labels)
    return np.array(classes)[places_of(texts, classes, list(whole.labels.values()))][rows]
