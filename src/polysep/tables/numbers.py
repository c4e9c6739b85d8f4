"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency, a percent or brackets."""

import polars as pl

_MINUS = "\u2212"
_UNIT = r"[$€£¥%]"


def plain(cells: pl.Series) -> pl.Series | None:
    """The cells as floats, if each is written as a program would write it."""
    values = cells.cast(pl.Float64, strict=False)
    return values if values.null_count() == cells.null_count() else None


def unit_of(cells: pl.Series) -> str | None:
    """The first currency or percent sign among the cells."""
    return next(iter(cells.str.extract(f"({_UNIT})").drop_nulls()), None)


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Trimmed cells as floats, and null where a cell is no number with this decimal mark."""
    if decimal == "." and (values := plain(cells)) is not None:
        return values
    mark, group = (r"\.", r"[,'\s]") if decimal == "." else (",", r"[.'\s]")
    shape = rf"^[-+]?(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:{mark}\d*)?(?:[eE][-+]?\d+)?$"
    cell = pl.col("cell")
    bare = (
        cell.str.replace(_MINUS, "-", literal=True)
        .str.replace(rf"\s*{_UNIT}\s*", "")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    )
    digits = cell.str.replace_all(group, "").str.replace(",", ".", literal=True)
    valid = cell.str.contains(shape) | cell.str.contains("(?i)^[-+]?(?:inf|infinity|nan)$")
    unit = cell.str.extract(f"({_UNIT})")
    one_unit = unit.is_null() | (unit == unit.drop_nulls().first())  # euros are not dollars
    value = pl.when(valid & pl.col("one_unit")).then(digits.cast(pl.Float64, strict=False))
    return (
        cells.to_frame("cell")
        .select(bare, one_unit=one_unit, divisor=pl.when(unit == "%").then(100).otherwise(1))
        .select(value / pl.col("divisor"))
        .to_series()
    )
