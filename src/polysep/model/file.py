"""The model file: versioned JSON with exact floats. Reading one never runs code."""

import codecs
import dataclasses
import hashlib
import json
import math
import os
import types
from typing import Any, get_args, get_origin

import numpy as np

from polysep.model.atomic import replacing
from polysep.model.encoding import Categorical, Column, Encoding, Ignored, Numeric
from polysep.model.records import Coverage, Stage
from polysep.model.surfaces import Highest, Sign, Surfaces, Vote, starts
from polysep.model.value import MAX_CLASSES, Model

FORMAT, VERSION = "polysep-model", 2
MAX_BYTES = 2**29
MAX_DEPTH = 16  # of the lists and objects in `source`, the one part that has no fixed shape
MAX_LABEL = 10_000  # characters; NumPy pads every class to the longest
_CHUNK = 2**20
_MATRICES = ("offsets", "weights")
_COLUMNS = {"numeric": Numeric, "categorical": Categorical, "ignored": Ignored}
_RULES = {"sign": Sign, "highest": Highest, "vote": Vote}

_SINCE_VERSION_2: dict[str, list[float]] = {"knots": [], "deciles": [], "shares": []}  # of a column


class ModelFileError(ValueError):
    """A file is not a whole polysep model that this release can read."""


def save(model: Model, path: str | os.PathLike[str]) -> None:
    document = _document(model)
    document["checksum"] = _checksum(document, model.surfaces)
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, allow_nan=False, separators=(',', ':'))}"
        for key, value in document.items()
    )
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(content) > MAX_BYTES:
        raise ValueError(f"The model would pass the file limit of {MAX_BYTES >> 20} MB.")
    with replacing(path) as stream:
        stream.write(content)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a saved model. Raises `ModelFileError` if the file is damaged, foreign or too new."""
    with open(path, "rb") as stream:
        content = bytearray(stream.read(_CHUNK))
        if not content.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            raise ModelFileError(f"{path} is not a polysep model.")
        size = os.fstat(stream.fileno()).st_size  # a pipe has none, so the loop counts too
        while (size := max(size, len(content))) <= MAX_BYTES and (chunk := stream.read(_CHUNK)):
            content += chunk
    if size > MAX_BYTES:
        raise ModelFileError(f"{path} is past a model file's limit of {MAX_BYTES >> 20} MB.")
    if FORMAT.encode() not in content:  # spares the parsing of somebody else's large file
        raise ModelFileError(f"{path} is not a polysep model.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        raise ModelFileError(f"{path} is cut short or damaged: it is not valid JSON.") from None
    if document.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a polysep model.")
    if type(version := document.get("version")) is int and version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version!r:.20}, and this release reads up to "
            f"{VERSION}: upgrade polysep."
        )
    try:
        model = _model(document)
        if document.pop("checksum") not in (None, _checksum(document, model.surfaces)):
            raise ValueError(
                "it has changed since it was saved; to keep an edit, set its checksum to null"
            )
    except KeyError as error:
        raise ModelFileError(f"{path} is damaged: {error!s:.60} is missing or unknown.") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ModelFileError(f"{path} is damaged: {str(error).rstrip('.'):.200}.") from None
    return model


def _checksum(document: dict[str, Any], surfaces: Surfaces) -> str:
    """Of the content and not its layout, so that new line ends or indentation do no harm."""
    rest = {key: value for key, value in document.items() if key not in _MATRICES}
    digest = hashlib.sha256(json.dumps(rest, sort_keys=True, separators=(",", ":")).encode())
    for name in _MATRICES:
        digest.update(getattr(surfaces, name).astype("<f8").tobytes())
    return digest.hexdigest()


def _document(model: Model) -> dict[str, Any]:
    surfaces = model.surfaces
    return {
        "format": FORMAT,
        "version": VERSION,
        "classes": _labels(list(map(_plain, model.classes))),
        "rule": _tagged(model.rule, _RULES),
        "temperature": model.temperature,
        "named": model.encoding.named,
        "columns": [_tagged(column, _COLUMNS) for column in model.encoding.columns],
        "polyhedra": np.diff(surfaces.polyhedron_starts).tolist(),
        "faces": np.diff(surfaces.face_starts).tolist(),
        "products": surfaces.products.tolist(),
        "offsets": surfaces.offsets.tolist(),
        "weights": surfaces.weights.tolist(),
        "path": [dataclasses.asdict(stage) for stage in model.path],
        "coverage": model.coverage and dataclasses.asdict(model.coverage),
        "source": json.loads(json.dumps(_shallow(dict(model.source)))),  # as it will be read
    }


def _model(document: dict[str, Any]) -> Model:
    def read(key: str, kind: Any) -> Any:
        return _typed(document[key], kind, key)

    if not 1 <= (version := read("version", int)) <= VERSION:
        raise ValueError("its version is unknown")
    products = read("products", tuple[tuple[int, ...], ...])
    surfaces = Surfaces(
        _numbers(read("weights", list)),
        _numbers([read("offsets", list)])[0],
        starts(read("faces", tuple[int, ...])),
        starts(read("polyhedra", tuple[int, ...])),
        np.array(products, np.intp).reshape(len(products), 2),
    )
    entries = read("columns", tuple[dict, ...])  # type: ignore[type-arg]
    lacking = _SINCE_VERSION_2 if version == 1 else {}
    columns = tuple(_untagged(entry | lacking, _COLUMNS) for entry in entries)
    for column in columns:
        _check_column(column)
    return Model(
        Encoding(columns, read("named", bool)),
        surfaces,
        _untagged(read("rule", dict), _RULES),
        np.array(_labels(read("classes", list))),
        read("temperature", float),
        read("path", tuple[Stage, ...]),
        read("coverage", Coverage | None),
        _shallow(read("source", dict)),
    )


def _plain(label: Any) -> Any:
    """A class that JSON has no type for, such as an interval or a date, is saved as its text."""
    if isinstance(label, np.generic) and label.dtype.kind in "biufU":
        label = label.item()
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return label if type(label) in (str, int, float, bool) else str(label)


def _labels(classes: list[Any]) -> list[Any]:
    if set(map(type, classes)) not in ({str}, {int}, {float}, {bool}):
        raise ValueError("A model file's classes must be all text, all numbers or all booleans.")
    if len(classes) > MAX_CLASSES or any(len(str(label)) > MAX_LABEL for label in classes):
        raise ValueError(
            f"A model file holds up to {MAX_CLASSES:,} classes of up to {MAX_LABEL:,} characters."
        )
    array = np.array(classes)
    if array.tolist() != classes or (array.dtype.kind == "f" and np.isinf(array).any()):
        raise ValueError("A class is too large, not a number, or ends in a NUL character.")
    return classes


def _numbers(rows: list[Any]) -> Any:
    if not all(type(row) is list and {*map(type, row)} <= {int, float} for row in rows):
        raise TypeError("weights and offsets must be lists of numbers")
    if len(set(map(len, rows))) > 1:
        raise ValueError("the rows of weights differ in length")
    return np.array(rows, np.float64)


def _check_column(column: Column) -> None:
    if isinstance(column, Numeric) and not (column.low <= column.high and column.spread >= 0):
        raise ValueError(f"column {column.name!r} has an impossible range")
    if isinstance(column, Numeric) and column.deciles:
        values = [column.low, *column.deciles, column.high]
        if len(column.deciles) != 9 or values != sorted(values):
            raise ValueError(f"column {column.name!r} has impossible deciles")
    if isinstance(column, Categorical):
        spellings = [text for level in column.levels for text in level]
        if not all(column.levels) or len(set(spellings)) < len(spellings):
            raise ValueError(f"column {column.name!r} has an empty or a repeated category")
        if column.shares and (len(column.shares) != len(column.levels) or min(column.shares) < 0):
            raise ValueError(f"column {column.name!r} has impossible shares")


def _shallow(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"The model's source is nested past the limit of {MAX_DEPTH} levels.")
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _shallow(item, depth + 1)
    return value


def _tagged(value: Any, kinds: dict[str, Any]) -> dict[str, Any]:
    tag = next(tag for tag, kind in kinds.items() if isinstance(value, kind))
    return {"kind": tag} | {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}


def _untagged(entry: dict[str, Any], kinds: dict[str, Any]) -> Any:
    return _typed(entry, kinds[entry["kind"]], entry["kind"])


def _typed(value: Any, kind: Any, name: str) -> Any:
    """A JSON value as the type that a field declares, or a TypeError."""
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if kind is not float and type(value) is kind and (kind is not int or 0 <= value < 2**53):
        return value
    if get_origin(kind) is types.UnionType:  # X | None
        return None if value is None else _typed(value, get_args(kind)[0], name)
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_typed(item, get_args(kind)[0], name) for item in value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return kind(*(_typed(value[f.name], f.type, f.name) for f in dataclasses.fields(kind)))
    raise TypeError(f"{name!r} has a value of the wrong type")
