"""On a small table, importing is nearly all that a prediction costs."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Numba imports this only to learn whether `np.correlate` may use BLAS, which no kernel calls.
_UNNEEDED = "scipy.linalg"


@contextmanager
def quick_imports() -> Iterator[None]:
    """For the imports of a command that does not train.

    Modules are never garbage, so the collector is kept from walking them, now and at exit.
    """
    if "numba" in sys.modules or _UNNEEDED in sys.modules:
        yield
        return
    gc.disable()
    sys.modules[_UNNEEDED] = None  # type: ignore[assignment]  # makes its import fail at once
    try:
        yield
    finally:
        del sys.modules[_UNNEEDED]
        gc.freeze()
        gc.enable()
