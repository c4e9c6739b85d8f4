"""Files to frames: `open_table` gives batches of cells, and a `Notation` says what they mean."""

from polysep.tables.notation import Notation
from polysep.tables.opening import open_table
from polysep.tables.source import Batch, Expected, Kind, OpenTable, Options

__all__ = ["Batch", "Expected", "Kind", "Notation", "OpenTable", "Options", "open_table"]
