"""On a small table, importing is nearly all that a command costs."""

import atexit
import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polysep.model import Model

# Numba imports this only to learn whether `np.correlate` may use BLAS, which no kernel calls.
_UNNEEDED = "scipy.linalg"
_YOUNG_OBJECTS = 500_000  # between two collections: about as many as all the imports make


def spare_the_collector() -> None:
    """Modules are never garbage, so it is kept from walking them as they load, and at exit."""
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)


def load_model(path: str | Path) -> "Model":
    """Call this before any other import of the library."""
    hidden = _UNNEEDED not in sys.modules
    if hidden:
        sys.modules[_UNNEEDED] = None  # type: ignore[assignment]  # makes its import fail at once
    try:
        from polysep.model import load
    finally:
        if hidden:
            del sys.modules[_UNNEEDED]
    return load(path)
