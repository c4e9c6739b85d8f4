"""Tell what kind of values a column holds. A column never turns into categories in silence."""

import polars as pl

from polysep.tables import dates, numbers
from polysep.tables.messages import shown, warn
from polysep.tables.notation import TRUTHS, Notation
from polysep.tables.numbers import MANY_VALUES
from polysep.tables.source import Kind

STRAY_SHARE, STRAY_CELLS = 0.05, 2  # up to either, text among numbers is a slip and not a category
FEW_WORDS = 5  # up to this many distinct words among measurements are spellings of a missing value
_QUANTITY = r"^[^\p{L}\d]{0,2}\d[\d.,:]*\s*[^\d]{0,8}$"  # such as 12 kg, ~3 or 90:30


def kind_of(column: pl.Series, notation: Notation, typed: bool) -> Kind:
    """The column's kind. In a `typed` file, digits that were saved as text are codes."""
    dtype = column.dtype
    if dtype not in (pl.String, pl.Time):
        if dtype.is_numeric() or dtype in (pl.Duration, pl.Null):
            return "number"
        if dtype in (pl.Date, pl.Datetime):
            return "date"
        return "boolean" if dtype == pl.Boolean else "category"
    tally = notation.text(column).str.strip_chars().drop_nulls().alias("cell").value_counts()
    cells, counts = tally["cell"], tally["count"]
    if cells.is_empty():
        return "number"
    if typed and cells.str.contains(r"^\d+$").all():
        return "category"
    if cells.str.to_lowercase().is_in(list(TRUTHS)).all():
        return "boolean"
    if not cells.str.contains(r"\d").any():
        return "category"
    return _kind_of_text(column.name, cells.sort(), counts.gather(cells.arg_sort()))


def _kind_of_text(name: str, cells: pl.Series, counts: pl.Series) -> Kind:
    unit = numbers.unit_of(cells) if len(cells) > MANY_VALUES else None
    numerals = numbers.amounts(cells, unit, ".").is_not_null()
    if not numerals.all():
        numerals |= numbers.amounts(cells, unit, ",").is_not_null()
    fitting: dict[Kind, pl.Series] = {"number": numerals, "date": dates.shaped(cells)}
    for kind, fits in fitting.items():
        n_values, n_words = int(fits.sum()), int((~fits).sum())
        in_values, in_words = int(counts.filter(fits).sum()), int(counts.filter(~fits).sum())
        strays = in_words < in_values and in_words <= max(STRAY_CELLS, STRAY_SHARE * in_values)
        if strays or (n_values > MANY_VALUES and n_words <= FEW_WORDS):
            return kind
    quantities = cells.str.contains(_QUANTITY)
    if (values := numerals | fitting["date"]).any() or (
        quantities.all() and len(cells) > MANY_VALUES
    ):
        example = cells.filter(~values if not values.all() else numerals)[0]
        warn(
            f"Column {shown(name)} is read as text and not as numbers, since it has cells such as "
            f"{shown(example)}: mend those or pass --gap, or if they are categories pass --type "
            f"{shown(name + '=category')}."
        )
    return "category"
