"""CSV and its kin. Polars parses the regular batches, and the `csv` module all the others."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import polars as pl

from polysep.tables.layout import Layout, Record, find_layout, names_found
from polysep.tables.source import BATCH_CELLS, HEAD_ROWS, Batch, OpenTable, Options, batch_rows

SEPARATORS = "\t;|, "  # on a tie the first wins: commas and spaces also stand inside cells
MAX_CELL = 2**24  # characters
_CELL_LENGTH = 16  # characters; longer cells make for fewer rows to a batch


@dataclass(frozen=True)
class CsvDialect:
    separator: str  # a space stands for any run of spaces and tabs
    padded: bool  # whether spaces come between a separator and a quote

    @classmethod
    def of(cls, separator: str, head: list[str]) -> "CsvDialect":
        padding = re.compile(f'{re.escape(separator)} +"')
        return cls(separator, separator == " " or any(map(padding.search, head)))

    def records(self, lines: Iterable[str], first: int, count: int) -> Iterator[Record]:
        """The records, blank ones too, that start in `count` lines, the first being `first`."""
        taken: list[str] = []

        def supply() -> Iterator[str]:
            for line in lines:
                taken.append(line.replace("\t", " ").strip() if self.separator == " " else line)
                yield taken[-1] + "\n"

        at = first
        try:
            for cells in self._reader(supply()):
                if len(taken) > 1:  # a stray quote would swallow rows without a word
                    list(self._reader(taken, strict=True))
                yield Record(at, cells if taken[0].strip() else [], len(taken))
                at += len(taken)
                taken.clear()
                if at >= first + count:
                    return
        except csv.Error:
            raise ValueError(
                f"line {at} opens a quote that is never properly closed: close or remove it."
            ) from None

    def _reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.padded, strict=strict
        )


def read(lines: Iterator[str], options: Options) -> OpenTable:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    head = list(islice(lines, HEAD_ROWS))
    if head and head[0].lstrip().startswith(('{"', "[{", "<?xml", "<!DOCTYPE", "<html")):
        raise ValueError("this is JSON, XML or HTML, which polysep does not read: save it as CSV.")
    dialect = _dialect(head, options)
    layout = find_layout(_sample(dialect, head), options)
    length = sum(map(len, head)) // len(head) + 1
    size = max(1, min(batch_rows(len(layout.names)), 8 * BATCH_CELLS * _CELL_LENGTH // length))
    body = islice(chain(head, lines), layout.first_line - 1, None)
    batches = _batches(body, dialect, layout, size)
    return OpenTable("csv", layout.names, batches, layout.header, dialect.separator)


def _sample(dialect: CsvDialect, head: list[str]) -> list[Record]:
    """The head's records that hold something. A fault in one is reported when its turn comes."""
    found: list[Record] = []
    try:
        found.extend(r for r in dialect.records(head, 1, len(head)) if "".join(r.cells).strip())
    except ValueError:
        if not found:
            raise
    return found


def _dialect(head: list[str], options: Options) -> CsvDialect:
    """The separator that shows the expected names, or else splits the most lines evenly."""
    if options.separator:
        return CsvDialect.of(options.separator, head)

    def merit(dialect: CsvDialect) -> tuple[int, bool, float]:
        try:
            records = _sample(dialect, head)
        except ValueError:
            records = []
        widths = Counter(len(record.cells) for record in records)
        even = max((n / len(records) for width, n in widths.items() if width > 1), default=0.0)
        named = max(names_found(records, options.expected.names), default=0)
        return named, even > 0.5 and dialect.separator != " ", even if even > 0.5 else 0.0

    present = [mark for mark in SEPARATORS if any(mark in line for line in head)]
    candidates = dict.fromkeys([options.expected.separator or "", *present, ","])
    dialects = [CsvDialect.of(separator, head) for separator in candidates if separator]
    merits = [merit(dialect) for dialect in dialects]
    alone = [line.strip() for line in head[:1]] == list(options.expected.names)  # one column
    if alone or max(merits) == (0, False, 0.0):
        return CsvDialect.of(options.expected.separator or ",", head)
    best = dialects[merits.index(max(merits))]
    if (
        best.separator == "\t"
        and max(merits)[2] < 1 == merit(spaced := CsvDialect.of(" ", head))[2]
    ):
        return spaced  # columns lined up with tabs and spaces alike
    return best


def _batches(
    lines: Iterator[str], dialect: CsvDialect, layout: Layout, size: int
) -> Iterator[Batch]:
    at = layout.first_line
    while batch := list(islice(lines, size)):
        if (frame := _regular(batch, dialect.separator, layout)) is not None:
            yield Batch(frame, np.arange(at, at + len(batch)))
            at += len(batch)
        else:
            records = list(dialect.records(chain(batch, lines), at, len(batch)))
            at = records[-1].line + records[-1].n_lines
            yield layout.rows(records)


def _regular(lines: list[str], separator: str, layout: Layout) -> pl.DataFrame | None:
    """The lines' cells, if each line is one full row. Polars would pad a short one in silence."""
    if separator == " " or not separator.isascii():
        return None
    mark = re.escape(separator)
    cell = f'(?:"[^"]*"|[^"{mark}]*)'
    text = pl.Series(lines)
    if text.str.contains('"', literal=True).any():
        if not text.str.contains(f"^{cell}(?:{mark}{cell})*$").all():
            return None
        text = text.str.replace_all('"[^"]+"', "x")
    full = text.str.count_matches(separator, literal=True) == len(layout.names) - 1
    if not (full & text.str.contains(f'[^\\s"{mark}]')).all():
        return None
    schema = dict.fromkeys(layout.names, pl.String)
    content = "\n".join(["", *lines, ""]).encode()  # nor may a first cell pass for a signature
    return pl.read_csv(content, has_header=False, separator=separator, schema=schema, skip_lines=1)
