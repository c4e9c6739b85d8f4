"""Open a file, a pipe or an example. The content tells the format; the extension never does."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import Any

import polars as pl

from polysep.tables import arff, delimited, libsvm, typed, workbook
from polysep.tables.source import HEAD_ROWS, OpenTable, Options

MAX_LINE = 2**24  # characters
_READ_AHEAD = 2**18
_UNPACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh.1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TEXT_READERS = {"csv": delimited.read, "libsvm": libsvm.read, "arff": arff.read}


@contextmanager
def open_table(name: str, options: Options) -> Iterator[OpenTable]:
    """A path, `-` for standard input, or `example:NAME`. A ValueError in the block names it."""
    title = "standard input" if name == "-" else name
    try:
        with ExitStack() as stack:
            if name.startswith("example:"):
                yield typed.example(name.removeprefix("example:"))
            else:
                stream = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))
                yield _read(stream, options, stack)
    except UnicodeError:
        raise ValueError(
            f"{title} is not {options.encoding or 'UTF-8'} text: name its encoding, as in "
            "--encoding cp1252 or --encoding utf-16."
        ) from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile):
        raise ValueError(f"{title} is cut short or damaged: fetch it again.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"{title} cannot be read: {str(error).splitlines()[0]}") from None
    except ValueError as error:
        raise ValueError(f"{title}: {error}") from None


def _read(stream: Any, options: Options, stack: ExitStack) -> OpenTable:
    plain = stream
    for magic, unpack in _UNPACKERS.items():
        if re.match(magic, stream.peek(8)):
            stream = stack.enter_context(unpack(stream))
    start = b"" if options.format else stream.peek(8)
    if start.startswith(_WORKBOOKS) or (start.startswith(b"PAR1") and start[4:5] < b"\x20"):
        if stream is not plain or not stream.seekable():  # their index lies at the end
            stream = io.BytesIO(stream.read())
        return workbook.read(stream, options) if start[:4] in _WORKBOOKS else typed.parquet(stream)
    try:
        text = stack.enter_context(io.TextIOWrapper(stream, options.encoding or "utf-8"))
    except LookupError:
        raise ValueError(f"--encoding {options.encoding} is not known: try cp1252.") from None
    lines = chain.from_iterable(_runs_of_lines(text))
    if options.skip:  # a blank line keeps the numbers of the others
        lines = chain("" if options.skips(at) else line for at, line in enumerate(lines, 1))
    head = list(islice(lines, HEAD_ROWS))
    if head and 4 * head[0].count("\0") > len(head[0]):  # legal in UTF-8, but no table
        raise UnicodeError
    format_ = options.format or (
        "arff" if arff.matches(head) else "libsvm" if libsvm.matches(head) else "csv"
    )
    return _TEXT_READERS[format_](chain(head, lines), options)


def _runs_of_lines(text: io.TextIOWrapper) -> Iterator[list[str]]:
    """Lines without their ends, which may be those of any system."""
    while run := text.read(_READ_AHEAD):
        rest = text.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise ValueError(f"a line passes the limit of {MAX_LINE:,} characters: is it a table?")
        yield (run + rest).removeprefix("\ufeff").removesuffix("\n").split("\n")
