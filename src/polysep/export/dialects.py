"""What differs between SQL engines: limits, literals, and how a cell of any type is read."""

from collections.abc import Callable
from dataclasses import dataclass

from polysep.export.plan import without_nul

POSTGRESQL_NAME_BYTES = 63  # a longer name is cut to this


@dataclass(frozen=True)
class SqlDialect:
    """`number`, `flag` and `date` read the cell `{0}` as a double and `text` as a category's
    spelling, each by the rules of `model.cells`, with NULL for a missing value."""

    title: str
    max_columns: int
    folded: Callable[[str], str | bytes]  # names that fold alike are one name to the engine
    number: str
    flag: str  # a column of zeros and ones, which a table may hold as booleans
    date: str
    text: str
    # Element `index`, from 1, of a constant array of `values`.
    element: str
    separator: str = ","  # of those values; with none, they are padded to one `width`
    tiniest: float = 0.0  # if underflow is an error, the least factor whose square is safe
    weight: str = "{0}"  # how a positive weight is written
    least: str = "LEAST"
    greatest: str = "GREATEST"
    character: str = "chr"
    # Ends a step. Without it the engine copies each expression into every place that uses it.
    fence: str = ""
    escapes_backslash: bool = False

    def array(self, values: list[str], index: str) -> str:
        """The one of these numbers that `index` picks, counting from 1."""
        width = 0 if self.separator else max(map(len, values))
        joined = self.separator.join(value.rjust(width) for value in values)
        return self.element.format(values=joined, index=index, width=width)

    def string(self, text: str) -> str:
        quoted = "'" + without_nul(text).replace("'", "''") + "'"
        if self.escapes_backslash and "\\" in text:  # the one form that no setting alters
            return "E" + quoted.replace("\\", "\\\\").replace("\r", "\\r")
        # A bare carriage return would not survive a read of the file as text.
        return quoted.replace("\r", f"' || {self.character}(13) || '")


def identifier(name: str) -> str:
    return '"' + without_nul(name).replace('"', '""') + '"'


def _ascii_folded(name: str) -> bytes:
    return name.encode().lower()


# SQLite casts any text to a number, so what is not one becomes infinity, which gets no answer.
_SQLITE_NUMBER = (
    "CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) WHEN {0} <> '' THEN 9e999 END"
)
# SQLite has no arrays, but finds a place in a blob at once. A letter is two bytes in UTF-16.
_SQLITE_BYTES = "({width} * length(CAST(' ' AS BLOB)))"
_SQLITE_ELEMENT = (
    "CAST(substr(CAST('{values}' AS BLOB), "
    f"{{index}} * {_SQLITE_BYTES} + 1, -{_SQLITE_BYTES}) AS REAL)"
)
_NUMBER = "NULLIF(CAST({0} AS DOUBLE PRECISION), 'NaN')"
_FLAG = _NUMBER.format("replace(replace(lower(CAST({0} AS TEXT)), 'true', '1'), 'false', '0')")

DIALECTS = {
    "sqlite": SqlDialect(
        "SQLite",
        max_columns=2000,
        folded=_ascii_folded,
        number=_SQLITE_NUMBER,
        flag=(
            "CASE lower({0}) WHEN 'true' THEN 1e0 WHEN 'false' THEN 0e0 "
            f"ELSE {_SQLITE_NUMBER} END"
        ),
        date=(
            "CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) WHEN {0} <> '' THEN "
            "COALESCE(round((julianday({0}) - 2440587.5) * 86400000) / 1000, 9e999) END"
        ),
        text=(
            "CAST(CASE WHEN typeof({0}) = 'real' AND {0} = CAST({0} AS INTEGER) "
            "THEN CAST({0} AS INTEGER) ELSE {0} END AS TEXT)"
        ),
        element=_SQLITE_ELEMENT,
        separator="",
        # SQLite compares each bare constant with all those before it, but not one inside a call:
        # this prepares a query of 2,000 faces some 20 times as fast.
        weight="abs({0})",
        least="min",
        greatest="max",
        character="char",
        fence="LIMIT -1 OFFSET 0",
    ),
    "duckdb": SqlDialect(
        "DuckDB",
        max_columns=2**31,
        folded=_ascii_folded,
        number=_NUMBER,
        flag=_FLAG,
        date="epoch_us({0}) / 1e6",
        text=(
            "CASE WHEN typeof({0}) IN ('FLOAT', 'DOUBLE') "
            "THEN NULLIF(regexp_replace(CAST({0} AS TEXT), '[.]0$|^-(nan)$', '\\1'), 'nan') "
            "WHEN typeof({0}) = 'BOOLEAN' "
            "THEN replace(replace(CAST({0} AS TEXT), 't', 'T'), 'f', 'F') "
            'ELSE CAST({0} AS TEXT) END COLLATE "C"'
        ),
        element="CAST('[{values}]' AS DOUBLE[])[{index}]",
    ),
    "postgresql": SqlDialect(
        "PostgreSQL",
        max_columns=1664,
        folded=lambda name: name.encode()[:POSTGRESQL_NAME_BYTES].decode(errors="ignore"),
        number=_NUMBER,
        flag=_FLAG,
        date="CAST(EXTRACT(EPOCH FROM {0}) AS DOUBLE PRECISION)",
        text=(
            "CASE WHEN pg_typeof({0}) IN ('real', 'double precision') "
            "THEN NULLIF(CAST({0} AS TEXT), 'NaN') "
            "WHEN pg_typeof({0}) = 'boolean'::regtype THEN initcap(CAST({0} AS TEXT)) "
            'ELSE CAST({0} AS TEXT) END COLLATE "C"'
        ),
        element="(CAST('{{{values}}}' AS DOUBLE PRECISION[]))[{index}]",
        tiniest=1e-150,
        # No limit at all, but the planner guesses that it cuts the cost to a tenth. That keeps the
        # query from the JIT compiler, which takes minutes over a few hundred faces.
        fence="LIMIT (SELECT CAST(NULL AS BIGINT))",
        escapes_backslash=True,
    ),
}
