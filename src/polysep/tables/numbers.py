"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency, a percent or brackets."""

import re

import polars as pl

_MINUS = "\u2212"
_SIGN = r"[$€£¥%]"
WORD = r"\s*([\p{L}°][\p{L}°²³/]{0,7})$"  # a unit after a number, such as kg, °C or km/h


def unit_of(cells: pl.Series) -> str | None:
    """Of trimmed cells: the first currency or percent sign, or the one word that ends most."""
    if len(signs := cells.str.extract(f"({_SIGN})").drop_nulls()):
        return signs[0]
    words = cells.str.extract(rf"\d{WORD}").drop_nulls()
    return words[0] if 2 * len(words) > cells.count() and words.n_unique() == 1 else None


def is_word(unit: str | None) -> bool:
    return unit is not None and not re.fullmatch(_SIGN, unit)


def without_word(cells: pl.Series, unit: str | None) -> pl.Series:
    """`parse` takes signs in its stride, but a word only once it is known to be the unit."""
    return cells.str.replace(rf"(\d)\s*{unit}$", "${1}") if is_word(unit) else cells


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Trimmed cells as floats, and null where a cell is no number with this decimal mark."""
    if decimal == ".":
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count():
            return values
    mark, group = (r"\.", r"[,'\s]") if decimal == "." else (",", r"[.'\s]")
    shape = rf"^[-+]?(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:{mark}\d*)?(?:[eE][-+]?\d+)?$"
    cell = pl.col("cell")
    bare = (
        cell.str.replace(_MINUS, "-", literal=True)
        .str.replace(rf"\s*{_SIGN}\s*", "")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    )
    digits = cell.str.replace_all(group, "").str.replace(",", ".", literal=True)
    valid = cell.str.contains(shape) | cell.str.contains("(?i)^[-+]?(?:inf|infinity|nan)$")
    unit = cell.str.extract(f"({_SIGN})")
    one_unit = unit.is_null() | (unit == unit.drop_nulls().first())  # euros are not dollars
    value = pl.when(valid & pl.col("one_unit")).then(digits.cast(pl.Float64, strict=False))
    return (
        cells.to_frame("cell")
        .select(bare, one_unit=one_unit, divisor=pl.when(unit == "%").then(100).otherwise(1))
        .select(value / pl.col("divisor"))
        .to_series()
    )
