"""Classify tables with an explicit boundary: a hyperplane, a quadric or a union of polyhedra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from polysep.estimators.convex import LinearClassifier as LinearClassifier
    from polysep.estimators.convex import QuadraticClassifier as QuadraticClassifier
    from polysep.estimators.maxmin import MaxMinClassifier as MaxMinClassifier
    from polysep.estimators.separate import separate as separate
    from polysep.model import Model as Model
    from polysep.model import ModelFileError as ModelFileError
    from polysep.model import load as load

# Names load on first use, so that reading a model never waits for scikit-learn.
_HOMES = {
    "LinearClassifier": "estimators.convex",
    "MaxMinClassifier": "estimators.maxmin",
    "Model": "model",
    "ModelFileError": "model",
    "QuadraticClassifier": "estimators.convex",
    "load": "model",
    "separate": "estimators.separate",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in ("export", "geometry", "optimize", "plot"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
