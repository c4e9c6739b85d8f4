"""Which of a file's columns is which of the training table's."""

from polysep.cli.read_options import ReadOptions
from polysep.model import Encoding
from polysep.tables import OpenTable
from polysep.tables.libsvm import LABEL
from polysep.tables.messages import listed, warn
from polysep.tables.spellings import Names

_INDEX = "Unnamed: 0"  # what pandas saves in front of a table


class Match:
    """Columns go by name where both sides have names, and otherwise by position."""

    def __init__(self, encoding: Encoding, read_options: ReadOptions, source: OpenTable) -> None:
        self._encoding, self._read_options, self._source = encoding, read_options, source
        self._names = Names(source.names)
        self._by_position = {} if source.format == "libsvm" else self._positions()

    def find(self, name: str) -> str | None:
        """What this file calls a column of the training file."""
        return self._by_position.get(name) if self._by_position else self._names.get(name)

    def require(self, name: str, option: str) -> str:
        return self.find(name) or self._names.require(name, option)

    def target(self, given: str | None) -> str:
        """The column of labels: the one given, or the training file's, or else the last."""
        indexed = self._source.format == "libsvm"
        name = given or (LABEL if indexed else self._read_options.target)
        found = self.find(name) if name else None
        if given or (name and not found and not self._by_position):
            return self.require(name or "", "--target")
        found = found or self._source.names[-1]
        if not indexed and found in map(self.find, self._encoding.names):
            raise ValueError("it has no column of labels: add one, or name it with --target.")
        return found

    def _positions(self) -> dict[str, str]:
        source, read_options, own = self._source, self._read_options, list(self._encoding.names)
        used = (column.name for column in self._encoding.used.values())
        missing = [name for name in used if not self._names.get(name)]
        named = self._encoding.named and read_options.header is not False
        if source.header and not missing:
            return {}
        if source.header and named:
            raise ValueError(
                f"the model needs columns that the table lacks: {listed(missing)}; it has "
                f"{listed(source.names)}."
            )
        given = [name for name in source.names if name != _INDEX]
        trained = read_options.columns or own
        layouts = [trained, [name for name in trained if name != read_options.target], own]
        if (
            not read_options.stored()
        ):  # fitted in Python: one more column is the target, as in `fit`
            layouts.append([*own, ""])
        for layout in layouts:
            if len(layout) == len(given) and {*own} <= {*layout}:
                if named or source.header or "" in layout:
                    warn(f"Columns are matched by position, as {listed(layout[: len(trained)])}.")
                return dict(zip(layout, given, strict=True))
        raise ValueError(
            f"there are {len(given)} columns to match by position, and the training table had "
            f"{len(trained)}: give the same columns, with or without the target."
        )
