"""The way a file is read: what the user says, then what the model's training file showed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from polysep.cli.arguments import FileOptions
from polysep.model import Model, ModelFileError
from polysep.tables import Expected, Notation, Options
from polysep.tables.notation import MISSING_SPELLINGS
from polysep.tables.spellings import Names

_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMALS = {"point": ".", "comma": ","}
_CHOICES: dict[str, Sequence[Any]] = {
    "header": (True, False),
    "index_base": (0, 1),
    "decimal": (".", ","),
    "dates": ("day-first", "month-first"),
}
_COLLECTIONS = {"labels": list, "columns": list, "gaps": list, "units": dict}  # of text


@dataclass(frozen=True)
class ReadOptions:
    """`Model.source`, with its types. A model that was fitted in Python has none of it."""

    target: str | None = None
    labels: list[str] | None = None  # how the file spelled each class
    columns: list[str] | None = None  # all of the file's, by which a headerless one is matched
    format: str | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    gaps: list[str] | None = None
    units: dict[str, str] | None = None  # of the columns that showed one
    index_base: int | None = None

    @classmethod
    def of(cls, model: Model) -> "ReadOptions":
        known = {f.name: model.source[f.name] for f in fields(cls) if f.name in model.source}
        for key, value in known.items():
            if not _is_valid(key, value) or (key == "labels" and len(value) != len(model.classes)):
                raise ModelFileError(f"The model is damaged: its source has a wrong {key!r}.")
        return cls(**known)

    def stored(self) -> Mapping[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def options(self, given: FileOptions, names: Sequence[str], width: int = 0) -> Options:
        """How to open a file that should hold the columns `names`, among `width`."""
        separator = _SEPARATORS.get(given.separator or "", given.separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError(f"--separator takes one character, tab or space, not {separator!r}.")
        return Options(
            given.format,
            given.encoding,
            separator,
            given.header,
            [_lines(part) for value in given.skip or () for part in value.split(",")],
            given.sheet,
            Expected(names, self.header, self.separator, max(len(self.columns or ()), width)),
        )

    def notation(self, given: FileOptions) -> Notation:
        missing = {*(self.gaps or MISSING_SPELLINGS), *map(str.strip, given.gap or ())} - {
            *(given.not_gap or ())
        }
        return Notation(frozenset(missing | {""}), _DECIMALS.get(given.decimal or ""), given.dates)

    def usual(self, separator: str | None) -> Notation:
        """What decides a doubtful cell. Another separator hints at another country's program."""
        if None not in (separator, self.separator) and separator != self.separator:
            return Notation()
        return Notation(decimal=self.decimal, order=self.dates)


def _is_valid(key: str, value: Any) -> bool:
    if key in _CHOICES:
        return value in _CHOICES[key] and not isinstance(value, float)
    if key in _COLLECTIONS:
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, _COLLECTIONS[key]) and all(isinstance(i, str) for i in items)
    return isinstance(value, str) and (key != "separator" or len(value) == 1)


def _lines(text: str) -> range:
    if not (match := re.fullmatch(r"\s*([1-9]\d*)(?:-(\d+))?\s*", text)):
        raise ValueError(f"--skip takes line numbers from 1, such as 1-3,40, not {text!r}.")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def label_texts(model: Model) -> list[str]:
    """Each class as the training file spelled it."""
    return ReadOptions.of(model).labels or [str(label) for label in model.classes]


def class_named(model: Model, text: str) -> Any:
    """The class that the training file spelt so. Other text is left for `geometry` to check."""
    classes = dict(zip(label_texts(model), model.classes.tolist(), strict=True))
    return classes.get(Names(list(classes)).get(text) or text, text)
