"""SIMD values for Numba kernels: one `Lanes` holds 8 float64 or 16 float32 numbers.

Numba's own vectoriser will not keep several running sums in registers, which is where the speed
of a matrix product lies. With `Lanes` a kernel reads as scalar code and works on a tile of rows at
once; LLVM maps it to whatever vector unit the machine has.

Indices are flat offsets into C-contiguous arrays, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from polysep.jit import require_jit
from polysep.model.fingerprint import fingerprint

require_jit()

BYTES = 64
Lanes = Any  # for annotations: the values exist only inside compiled code


def kernel(signature: Any = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` that frees the interpreter lock, and is cached wherever a folder is writable."""

    def compile_(function: Callable[..., Any]) -> Any:
        jit = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        # The cache's files are named after this, so a change to an imported step compiles anew.
        function.__qualname__ += f"_{fingerprint(function.__module__)}"
        try:
            return numba.njit(signature, cache=True, **jit)(function)
        except RuntimeError:  # Numba found nowhere to keep its cache
            return numba.njit(signature, **jit)(function)

    return compile_


# A step of a kernel: compiled into its callers, and never called from Python.
step = numba.njit(
    error_model="numpy",
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    _nrt=False,
)


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, lanes: LanesType) -> Any:
    """`value` as lanes: a scalar goes into every lane."""
    if given == lanes:
        return value
    blank = ir.Constant(context.get_value_type(lanes), None)
    scalar = context.cast(builder, value, given, lanes.dtype)
    first = builder.insert_element(blank, scalar, cgutils.int32_t(0))
    zeros = ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None)
    return builder.shuffle_vector(first, blank, zeros)


def lanewise(emit: Callable[..., Any], *given: Any, returns: Any = None) -> Any:
    """An intrinsic's signature and code, from `emit(builder, *vectors)`. Scalars are broadcast."""
    lanes = next(kind for kind in given if isinstance(kind, LanesType))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values, given, strict=True)
        return emit(builder, *(_broadcast(context, builder, *pair, lanes) for pair in pairs))

    return (returns or lanes)(*given), generate


def llvm(name: str) -> Callable[..., Any]:
    """An emitter that calls LLVM's own function of this name."""

    def emit(builder: Any, *vectors: Any) -> Any:
        kind = vectors[0].type
        full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
        signature = ir.FunctionType(kind, [kind] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, signature, full_name)
        return builder.call(function, vectors)

    return emit


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int = 0) -> Any:
    """A pointer to the lanes, or to `count` numbers, at a flat index."""
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_value_type(kind.dtype), count or LanesType(kind.dtype).count)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array.flat[index]`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(address(context, builder, array, *values), align=1)

    return LanesType(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, or one scalar into all of them, from `array.flat[index]` on."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = _broadcast(context, builder, values[2], value, LanesType(array.dtype))
        builder.store(vector, address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, value), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A float in every lane."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _broadcast(context, builder, values[0], value, LanesType(value))

    return LanesType(value)(value), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once where the machine can."""
    return lanewise(llvm("fmuladd"), a, b, c)


def _select(comparison: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any, yes: Any = None, no: Any = None) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), yes or a, no or b)

    return emit


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return lanewise(_select("<"), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return lanewise(_select(">"), a, b)


@intrinsic
def if_above(_: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """`yes` where a > b, and `no` elsewhere."""
    return lanewise(_select(">"), a, b, yes, no)


@intrinsic
def if_equal(_: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """`yes` where a == b, and `no` elsewhere."""
    return lanewise(_select("=="), a, b, yes, no)


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    return lanewise(llvm("fabs"), a)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y), a, b)

    @overload(symbol)
    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        if isinstance(a, LanesType) or isinstance(b, LanesType):
            return lambda a, b: apply(a, b)
        return None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
