"""A file's predictions as CSV."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from polysep.cli.arguments import ScoringOptions
from polysep.cli.read_options import label_texts
from polysep.cli.reading import reading
from polysep.model import Model
from polysep.model.value import softmax
from polysep.tables.source import as_text
from polysep.tables.spellings import Names

_FORMULA = r"^(?:[\t\r]|\s*[-+=@])"
_HARMLESS = r"^\s*(?:[-+]+|[=@]|[-+][\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?%?)\s*$"


def csv_pieces(
    model: Model, file: ScoringOptions, proba: bool, keep: list[str], data: str
) -> Iterator[bytes]:
    """The header, and then the lines of each batch."""
    labels = pl.Series(label_texts(model))
    names = ["prediction", *(f"probability_{label}" for label in labels if proba)]
    labels = _inert(labels)
    with reading(model, data, file) as reader:
        kept = Names(reader.source.names).require_all(keep, "--keep")
        titles = _inert(
            pl.Series([f"input_{name}" if name in names else name for name in kept] + names)
        )
        yield _csv([titles.slice(at, 1) for at in range(len(titles))])
        for rows in reader:
            answers = _answers(model, reader.features(rows), labels, proba)
            yield _csv([*map(_inert, reader.source.columns(rows, kept)), *answers])


def _answers(model: Model, X: Any, labels: pl.Series, proba: bool) -> list[pl.Series]:
    if not proba:
        return [labels.gather(model.class_indices(X))]
    scores = model.class_scores(X)
    chances = softmax(scores, model.temperature)
    return [labels.gather(scores.argmax(axis=1)), *map(pl.Series, chances.T)]


def _csv(columns: list[pl.Series]) -> bytes:
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    return frame.write_csv(include_header=False).encode()


def _inert(column: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    if column.dtype.is_numeric():
        return column
    text = as_text(column)
    risky = (text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + text).zip_with(risky, text) if risky.any() else text
