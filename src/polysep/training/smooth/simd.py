"""The float32 lane operations that only training needs."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from polysep.model.arrays import Floats
from polysep.model.lanes import BYTES, Lanes, address, fma, lanewise, llvm, maximum, step

LANES = BYTES // 4
SQUARE = 8  # `transpose` turns squares of this side

# The bits of a positive float32, read as an integer, are 2^23 (127 + log2 x) to within 0.09 of the
# logarithm. That is close enough for a soft maximum, and costs one instruction.
_BITS_OF_ONE, _BITS_PER_NAT = 127.0 * 2**23, 2**23 / np.log(2)
_FEWEST_BITS = 97.0 * 2**23  # 2^-30: well clear of the denormal numbers, which are slow
_INTEGERS = ir.VectorType(cgutils.int32_t, LANES)


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no load of whole lanes straddles two."""
    spare = np.zeros((size := math.prod(shape)) + LANES, np.float32)
    return spare[-spare.ctypes.data % BYTES // spare.itemsize :][:size].reshape(shape)


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def padded(matrix: Floats) -> Floats:
    """An aligned float32 copy whose rows are filled with zeros to a whole number of lanes."""
    out = aligned(len(matrix), whole_lanes(matrix.shape[1]))
    out[:, : matrix.shape[1]] = matrix
    return out


def _picks(indices: Any) -> Any:
    indices = list(indices)
    return ir.Constant(ir.VectorType(cgutils.int32_t, len(indices)), indices)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return lanewise(llvm("sqrt"), a)


@intrinsic
def _from_bits(_: Any, a: Any) -> Any:
    return lanewise(lambda builder, x: builder.bitcast(builder.fptosi(x, _INTEGERS), x.type), a)


@step
def rough_exp(x: Lanes, factor: float) -> Lanes:
    """About exp(factor * x), for a product that is not positive."""
    return _from_bits(maximum(fma(x, factor * _BITS_PER_NAT, _BITS_OF_ONE), _FEWEST_BITS))


@intrinsic
def lanes_above(_: Any, a: Any, b: Any) -> Any:
    """An integer with one bit set for each lane in which a > b."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", x, y), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return lanewise(emit, a, b, returns=types.int64)


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return types.uint64(bits), lambda _, builder, __, x: builder.cttz(x[0], cgutils.true_bit)


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, x: Any) -> Any:
        while half := x.type.count // 2:
            halves = (builder.shuffle_vector(x, x, _picks(range(k, k + half))) for k in (0, half))
            x = builder.fadd(*halves)
        return builder.extract_element(x, cgutils.int32_t(0))

    return lanewise(emit, a, returns=types.float32)


@intrinsic
def transpose(_: Any, rows: Any, start: Any, stride: Any, tile: Any, target: Any) -> Any:
    """Turn the square at `rows.flat[start]` in registers, and put it at `tile.flat[target]`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        def line(kind: Any, array: Any, first: Any, gap: Any, k: int) -> Any:
            index = builder.add(first, builder.mul(gap, cgutils.intp_t(k)))
            return address(context, builder, kind, array, index, SQUARE)

        side, lanes = range(SQUARE), cgutils.intp_t(LANES)
        lines = [
            builder.load(line(rows, values[0], values[1], values[2], k), align=1) for k in side
        ]
        for size in (1, 2, 4):  # swap the off-diagonal blocks of each size
            upper = _picks(SQUARE + k - size if k & size else k for k in side)
            lower = _picks(SQUARE + k if k & size else k + size for k in side)
            lines = [
                builder.shuffle_vector(
                    lines[k & ~size], lines[k | size], lower if k & size else upper
                )
                for k in side
            ]
        for k in side:
            builder.store(lines[k], line(tile, values[3], values[4], lanes, k), align=1)

    return types.void(rows, types.intp, types.intp, tile, types.intp), generate
