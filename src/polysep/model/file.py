"""The model file: versioned JSON with exact floats. Reading one never runs code."""

import dataclasses
import json
import math
import os
import types
from typing import Any, get_args, get_origin

import numpy as np

from polysep.model.atomic import replacing
from polysep.model.encoding import Categorical, Encoding, Ignored, Numeric
from polysep.model.records import Coverage, Stage
from polysep.model.surfaces import Highest, Sign, Surfaces, Vote, starts
from polysep.model.value import Model

FORMAT, VERSION = "polysep-model", 1
MAX_BYTES = 2**29
_COLUMNS = {"numeric": Numeric, "categorical": Categorical, "ignored": Ignored}
_RULES = {"sign": Sign, "highest": Highest, "vote": Vote}


class ModelFileError(ValueError):
    """A file is not a whole polysep model that this release can read."""


def save(model: Model, path: str | os.PathLike[str]) -> None:
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, allow_nan=False, separators=(',', ':'))}"
        for key, value in _document(model).items()
    )
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(content) > MAX_BYTES:
        raise ValueError(f"The model would pass the file limit of {MAX_BYTES >> 20} MB.")
    with replacing(path) as stream:
        stream.write(content)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a saved model. Raises `ModelFileError` if the file is damaged, foreign or too new."""
    with open(path, "rb") as stream:
        if os.fstat(stream.fileno()).st_size > MAX_BYTES:
            raise ModelFileError(f"{path} is past a model file's limit of {MAX_BYTES >> 20} MB.")
        content = stream.read(MAX_BYTES)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        raise ModelFileError(f"{path} is not a polysep model, or is cut short.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a polysep model.")
    if document.get("version") != VERSION:
        raise ModelFileError(
            f"{path} has format version {document.get('version')!r:.20}, and this release reads "
            f"version {VERSION}: upgrade polysep."
        )
    try:
        return _model(document)
    except KeyError as error:
        raise ModelFileError(f"{path} is damaged: {error} is missing or unknown.") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise ModelFileError(f"{path} is damaged: {str(error).rstrip('.')}.") from None


def _document(model: Model) -> dict[str, Any]:
    surfaces = model.surfaces
    return {
        "format": FORMAT,
        "version": VERSION,
        "classes": _labels([c.item() if isinstance(c, np.generic) else c for c in model.classes]),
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
        "source": dict(model.source),
    }


def _model(document: dict[str, Any]) -> Model:
    def read(key: str, kind: Any) -> Any:
        return _typed(document[key], kind, key)

    products = read("products", tuple[tuple[int, ...], ...])
    surfaces = Surfaces(
        _numbers(document["weights"]),
        _numbers(document["offsets"]),
        starts(read("faces", tuple[int, ...])),
        starts(read("polyhedra", tuple[int, ...])),
        np.array(products, np.intp).reshape(len(products), 2),
    )
    columns = tuple(_untagged(entry, _COLUMNS) for entry in read("columns", tuple[dict, ...]))  # type: ignore[type-arg]
    return Model(
        Encoding(columns, read("named", bool)),
        surfaces,
        _untagged(read("rule", dict), _RULES),
        np.array(_labels(read("classes", list))),
        read("temperature", float),
        read("path", tuple[Stage, ...]),
        read("coverage", Coverage | None),
        read("source", dict),
    )


def _labels(classes: list[Any]) -> list[Any]:
    if set(map(type, classes)) not in ({str}, {int}, {float}, {bool}):
        raise ValueError("A model file's classes must be all text, all numbers or all booleans.")
    return classes


def _numbers(values: Any) -> Any:
    array = np.array(values)
    if array.dtype.kind not in "if":
        raise TypeError("weights and offsets must be numbers")
    return array


def _tagged(value: Any, kinds: dict[str, Any]) -> dict[str, Any]:
    tag = next(tag for tag, kind in kinds.items() if isinstance(value, kind))
    return {"kind": tag, **dataclasses.asdict(value)}


def _untagged(entry: dict[str, Any], kinds: dict[str, Any]) -> Any:
    return _typed(entry, kinds[entry["kind"]], entry["kind"])


def _typed(value: Any, kind: Any, name: str) -> Any:
    """A JSON value as the type that a field declares, or a TypeError."""
    if get_origin(kind) is types.UnionType:  # X | None
        return None if value is None else _typed(value, get_args(kind)[0], name)
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_typed(item, get_args(kind)[0], name) for item in value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return kind(*(_typed(value[f.name], f.type, f.name) for f in dataclasses.fields(kind)))
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if kind is not float and type(value) is kind:
        return value
    raise TypeError(f"{name!r} has a value of the wrong type")
