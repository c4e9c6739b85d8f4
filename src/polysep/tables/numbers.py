"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency, a percent or brackets."""

import re

import polars as pl

_MINUS = "\u2212"
MANY_VALUES = 10  # more distinct numbers than this are measurements, whatever stands among them
PERCENT, CLOCK = "%", "hh:mm"
SIGN = "(?:%|[A-Z]{0,2}[$¢-¥฿\u20a0-\u20c0])"  # Unicode's currencies, perhaps as in R$ or US$
# Before a number only these are units: any other word, as in SKU 1234, makes it a code.
_CURRENCIES = (
    "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|"
    "MYR|NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR|Rp|Rs|kr"
)
_BEFORE = rf"^([-+(]?)({_CURRENCIES})[.\s]\s*"
_AFTER = r"(\d)\s*([\p{L}°][\p{L}°²³/]{0,7})$"  # such as kg, °C or km/h
_TIME = r"(?i)^([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*([ap]m)?$"
_EXPONENT = r"[eE]([-+]?\d{1,9})$"


def unit_of(cells: pl.Series, known: str | None = None) -> str | None:
    """Of trimmed cells: the first sign; a known word that any has; or what most have."""
    if len(signs := cells.str.extract(f"({SIGN})").drop_nulls()):
        return signs[0]
    if 2 * cells.str.contains(_TIME).sum() > cells.count():
        return CLOCK
    words = _words(cells).drop_nulls()
    if known and _spells(words, known).any():
        return known
    if 2 * len(words) <= cells.count():
        return None
    word = max(words.unique())  # the plural, if both occur
    return word if _spells(words, word).all() else None


def is_currency(unit: str | None) -> bool:
    return unit != PERCENT and bool(re.fullmatch(f"{SIGN}|{_CURRENCIES}", unit or ""))


def wordless(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"{_BEFORE}|{_AFTER}", "${1}${3}")


def amounts(cells: pl.Series, unit: str | None, decimal: str) -> pl.Series:
    """`parse` takes signs in its stride, but a word or a time only once it is the unit."""
    if unit == CLOCK:
        return _seconds(cells)
    if unit and not re.fullmatch(SIGN, unit):
        cells = wordless(cells).zip_with(_spells(_words(cells), unit).fill_null(False), cells)
    return parse(cells, decimal)


def _words(cells: pl.Series) -> pl.Series:
    return cells.str.extract(_AFTER, 2).fill_null(cells.str.extract(_BEFORE, 2))


def _spells(words: pl.Series, unit: str) -> pl.Series:
    """Which words are the unit, in the singular or the plural. But ms is no plural of m."""
    stem = re.sub(r"(?<=..)s$", "", unit)
    return words.is_in([stem, f"{stem}s"] if len(stem) > 1 else [stem])


def _seconds(cells: pl.Series) -> pl.Series:
    """Times of day as seconds since midnight."""
    hours, minutes, seconds = (cells.str.extract(_TIME, at).cast(pl.Float64) for at in (1, 2, 3))
    afternoon = cells.str.extract(_TIME, 4).str.to_lowercase() == "pm"
    hours = (hours % 12 + 12 * afternoon.cast(pl.Float64)).fill_null(hours)
    return 3600 * hours + 60 * minutes + seconds.fill_null(0)


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Trimmed cells as floats, and null where a cell is no number with this decimal mark."""
    if decimal == ".":
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count():
            return values
    mark, group = (r"\.", r"[,'\s]") if decimal == "." else (",", r"[.'\s]")
    lakhs = r"[1-9]\d?(?:,\d\d)+,\d{3}|" * (decimal == ".")  # India's 12,34,567
    shape = (
        rf"^[-+]?(?:{lakhs}[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:{mark}\d*)?(?:[eE][-+]?\d+)?$"
    )
    cell = pl.col("cell")
    bare = (
        cell.str.replace(_MINUS, "-", literal=True)
        .str.replace(rf"\s*{SIGN}\s*", "")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    )
    digits = cell.str.replace_all(group, "").str.replace(",", ".", literal=True)
    valid = cell.str.contains(shape) | cell.str.contains("(?i)^[-+]?(?:inf|infinity|nan)$")
    unit = cell.str.extract(f"({SIGN})")
    one_unit = unit.is_null() | (unit == unit.drop_nulls().first())  # euros are not dollars
    value = digits.cast(pl.Float64, strict=False)
    if cells.str.contains(PERCENT).any():  # dividing by 100 would round a second time
        exponent = digits.str.extract(_EXPONENT).cast(pl.Int64).fill_null(0) - 2
        share = pl.format("{}e{}", digits.str.replace(_EXPONENT, ""), exponent)
        value = pl.when("percent").then(share.cast(pl.Float64, strict=False)).otherwise(value)
    return (
        cells.to_frame("cell")
        .select(bare, one_unit=one_unit, percent=unit == PERCENT)
        .select(pl.when(valid & pl.col("one_unit")).then(value))
        .to_series()
    )
