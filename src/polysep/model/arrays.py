"""The types of arrays, for annotations and for kernels' signatures."""

import numpy as np
from numba import types
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def given(dtype: types.Type, ndim: int, layout: str = "C") -> types.Array:
    """An array that a kernel only reads. With layout "A" no input ever compiles it again."""
    return types.Array(dtype, ndim, layout, readonly=True)
