"""Excel and OpenDocument workbooks. A sheet is laid out, and typed, as a CSV file is."""

from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from polysep.tables.layout import Record, find_layout
from polysep.tables.messages import listed, shown, warn
from polysep.tables.source import HEAD_ROWS, Batch, OpenTable, Options, batch_rows


def read(stream: IO[bytes], options: Options) -> OpenTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        sheet = _sheet(CalamineWorkbook.from_filelike(stream), options.sheet)
    except CalamineError:
        raise ValueError(
            "this is not a workbook that can be opened: unpack it if it is an archive, or save it "
            "again without a password."
        ) from None

    def records() -> Iterator[Record]:
        for line, row in enumerate(sheet.iter_rows(), 1):
            cells = list(map(_text, row))
            if any(cells) and not options.skips(line):
                yield Record(line, cells)

    layout = find_layout(list(islice(records(), HEAD_ROWS)), options)

    def batches() -> Iterator[Batch]:
        body = (record for record in records() if record.line >= layout.first_line)
        while batch := list(islice(body, batch_rows(len(layout.names)))):
            yield layout.rows(batch)

    return OpenTable("workbook", layout.names, batches(), layout.header)


def _sheet(book: Any, name: str | None) -> Any:
    """The named sheet, or else the first that holds more than a note."""
    titles = book.sheet_names
    if name is not None and name not in titles:
        raise ValueError(f"there is no sheet {shown(name)}, only {listed(titles)}.")
    for title in titles if name is None else [name]:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        if sheet.height and (sheet.width > 1 or name or title == titles[-1]):
            if name is None and len(titles) > 1:
                warn(f"Reading sheet {shown(title)} of {listed(titles)}: see --sheet.")
            return sheet
    raise ValueError("no sheet holds a table: name one with --sheet.")


def _text(cell: object) -> str:
    """A workbook holds every number as a float, labels and IDs too."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
