"""`--bound`, with names, numbers and categories spelt in any way that a file may spell them."""

from typing import Any

import polars as pl

from polysep.cli.read_options import ReadOptions
from polysep.cli.reading import Levels
from polysep.cli.units import compatible
from polysep.model import Categorical, Model, Numeric, cells
from polysep.tables import numbers
from polysep.tables.spellings import Names


def bounds_of(model: Model, texts: list[str]) -> dict[str, list[Any]]:
    """The bounds as `geometry` takes them."""
    names, read_options = Names(model.encoding.names), ReadOptions.of(model)
    bounds: dict[str, list[Any]] = {}
    for text in texts:
        cuts = [at for at, sign in enumerate(text) if sign == "=" and names.get(text[:at])]
        cut = max(cuts, default=len(text.partition("=")[0]))  # a name may hold "=" too
        name, value = names.require(text[:cut], "--bound"), text[cut + 1 :]
        column = model.encoding.columns[model.encoding.names.index(name)]
        if isinstance(column, Categorical) and cuts:
            bounds.setdefault(name, []).append(Levels(column).find(value) or value)
        elif value.count("..") != 1:
            raise ValueError(f"Write --bound as COLUMN=LOW..HIGH or COLUMN=CATEGORY, not {text!r}.")
        elif name in bounds:
            raise ValueError(f"Column {name!r} has two ranges: give one, as COLUMN=LOW..HIGH.")
        elif isinstance(column, Numeric):
            ends = map(str.strip, value.split(".."))
            bounds[name] = [_end(column, end, read_options) if end else None for end in ends]
    return bounds


def _end(column: Numeric, text: str, read_options: ReadOptions) -> float:
    trained = (read_options.units or {}).get(column.name)
    problem = f"--bound has {text!r} for column {column.name!r}"
    if column.date:
        try:
            return cells.as_seconds(text)
        except ValueError:
            raise ValueError(f"{problem}: write a date such as 2024-01-31.") from None
    cell = pl.Series([text])
    given = numbers.unit_of(cell, trained)
    values = numbers.amounts(
        cell, given, "," if read_options.decimal == "," and "," in text else "."
    )
    if values[0] is None:
        raise ValueError(f"{problem}: write a number.")
    doubtful = given or (trained == numbers.PERCENT and abs(values[0]) > 1)
    if doubtful and not compatible(column, trained, given, values):
        raise ValueError(f"{problem}: write it with {trained or 'no unit'}, as training did.")
    return values[0]
