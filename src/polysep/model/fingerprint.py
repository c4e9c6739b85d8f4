"""A digest of all that a kernel can compile into itself, as a key for Numba's cache.

Numba checks only the file that holds a kernel, although the machine code also holds the steps and
the constants that this file imports.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

_SCALARS = (int, float, complex, str, bytes, np.generic, type(None))


def fingerprint(module_name: str) -> str:
    """Covers a module, the modules whose functions it imports, theirs in turn, and their constants.

    Only the module's own top-level package is followed. A constant counts by its value, so the rest
    of the file that it comes from may change freely.
    """
    package = module_name.partition(".")[0]
    digest, names = hashlib.sha256(), [module_name]
    for name in names:  # grows as imports are found
        members = vars(sys.modules[name]) if name in sys.modules else {}
        with suppress(OSError):  # a frozen program has no sources; Numba then checks the program
            digest.update(Path(members.get("__file__") or "").read_bytes())
        for key, value in list(members.items()):
            home = _home(value)
            # Dunders hold paths, and a package's submodules vary with what has been imported.
            if key.startswith("__") or home == f"{name}.{key}":
                continue
            for part in _constants(value):
                digest.update(key.encode() + part)
            if home.partition(".")[0] == package and home not in names:
                names.append(home)
    return digest.hexdigest()[:12]


def _home(value: Any) -> str:
    """The module that defines a value, if a kernel could compile code from it; otherwise ""."""
    if isinstance(value, ModuleType):
        return value.__name__
    # Named tuples are the only classes that a kernel can use.
    usable = issubclass(value, tuple) if isinstance(value, type) else callable(value)
    return (getattr(value, "__module__", None) or "") if usable else ""


def _constants(value: Any) -> Iterator[bytes]:
    """The contents of a value that Numba would freeze into a kernel."""
    if isinstance(value, _SCALARS):
        yield repr((type(value).__name__, str(value))).encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, tuple):
        for item in value:
            yield from _constants(item)
