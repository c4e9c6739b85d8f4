"""Files to frames: `open_table` gives batches of cells, and a `Notation` says what they mean."""

from polysep.tables.notation import Notation
from polysep.tables.opening import open_table
from polysep.tables.source import Expected, Kind, Options, Rows, Source

__all__ = ["Expected", "Kind", "Notation", "Options", "Rows", "Source", "open_table"]
