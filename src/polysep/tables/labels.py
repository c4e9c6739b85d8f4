"""A target column as classes: integers, booleans or text, each with its spelling."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from polysep.tables import numbers
from polysep.tables.messages import listed, shown, warn
from polysep.tables.notation import TRUTHS
from polysep.tables.spellings import folded, grouped, tidied, unified

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,14})?([.,]\d*)?(?<=[\d.])([eE][-+]?\d\d?)?")  # 007 is text


def classes_of(cells: pl.Series, name: str, as_text: bool) -> tuple[np.ndarray, dict[Any, str]]:
    """Each row's class, and how the file spells each class. `cells` has no missing values."""
    distinct = [tidied(cell) for cell in cells.unique().sort()]
    convert: Callable[[str], Any] = tidied
    if not as_text and all(cell.lower() in TRUTHS for cell in distinct):
        convert = _truth
    elif not as_text and (fraction := _fraction(distinct)):
        raise ValueError(
            f"the target {shown(name)} is continuous, with values such as {shown(fraction)}: "
            f"choose another --target, or pass --type {shown(name + '=category')}."
        )
    elif not as_text and all(_number(cell) is not None for cell in distinct):
        convert = _number
    groups = grouped(cells, lambda cell: str(convert(cell)))
    spellings = {convert(group[0]): group[0] for group in groups}
    if convert is tidied:
        _warn_of_slips(list(spellings), name)
    codes = unified(cells, groups).cast(pl.Enum(spellings.values())).to_physical().to_numpy()
    return np.array(list(spellings))[codes], spellings


def places_of(cells: pl.Series, classes: Sequence[Any], labels: list[str]) -> np.ndarray:
    """Each cell's place in `labels`, which starts with the classes and takes in any other.

    Case and the like matter only if they tell two of the classes apart.
    """
    kind = type(classes[0])
    convert: Callable[[str], Any]
    convert = _truth if kind is bool else _number if kind in (int, float) else tidied
    if convert is tidied and len({_loose(str(label)) for label in classes}) == len(classes):
        convert = _loose
    known = {convert(str(label)): index for index, label in enumerate(classes)}
    known.pop(None, None)
    spelled = {label: index for index, label in enumerate(labels)}
    places = {}
    for cell in cells.unique().sort():
        place = spelled.get(cell, known.get(convert(cell), spelled.get(tidied(cell))))
        if place is None:
            place = spelled[tidied(cell)] = len(labels)
            labels.append(tidied(cell))
        places[cell] = place
    return cells.replace_strict(places, return_dtype=pl.Int64).to_numpy()


def _fraction(distinct: list[str]) -> str | None:
    """A fractional label, if all are plain numbers or there are many and all are amounts."""
    if all(_number(cell) is not None for cell in distinct):
        return next((cell for cell in distinct if not isinstance(_number(cell), int)), None)
    cells = pl.Series(distinct)
    for decimal in ".," if len(cells) > numbers.MANY_VALUES else "":
        if not (values := numbers.amounts(cells, numbers.unit_of(cells), decimal)).has_nulls():
            return next(iter(cells.filter(values != values.floor())), None)
    return None


def _loose(label: str) -> str:
    return folded(label).rstrip(".")


def _truth(cell: str) -> bool | None:
    digit = TRUTHS.get(folded(cell), folded(cell))
    return digit == "1" if digit in ("0", "1") else None


def _number(cell: str) -> int | float | None:
    cell = tidied(cell).replace("\u2212", "-")
    if not _NUMBER.fullmatch(cell) or re.search(r",\d{3}", cell) or not re.search(r"\d", cell):
        return None
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _warn_of_slips(labels: list[str], name: str) -> None:
    alike: dict[str, list[str]] = {}
    for label in labels:
        alike.setdefault(_loose(label), []).append(label)
    if twins := [label for group in alike.values() if len(group) > 1 for label in group]:
        warn(f"The labels {listed(twins)} differ only in case or spelling, and stay distinct.")
    words = [label for label in labels if _number(label) is None and not label.isdigit()]
    if words and len(labels) > 2 * len(words):
        warn(
            f"The target {shown(name)} holds numbers, yet {listed(words)} is taken as a class too."
        )
