"""SIMD for Numba kernels: a value that holds one number for each of many spectra.

Numba's own vectoriser keeps nothing in registers from one band to the next, and gives up on loops
with many arrays. LLVM splits these values over whatever registers the processor has. Indices are
into flat arrays, and are not checked.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import config
from numba.core.cgutils import get_or_insert_function
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from ...spectra.arrays import Array

# Numba files its cache under these features, so a kernel is never loaded with another width.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined, no-untyped-call]
BYTES = 256 if "+avx512f" in _FEATURES else 128  # four registers; more would be spilled
CACHE_LINE = 64
LANES = BYTES // 4  # of float32
SQUARE = 16
Lanes = Any
_INDEX = ir.IntType(32)


def aligned_empty(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Starts on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))  # type: ignore[no-untyped-call]


class _Call:
    """One use of an operation, while its instructions are being written."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.result = signature.args, signature.return_type

    def lanes(self, position: int, kind: _LanesType) -> Any:
        """An argument; a single number goes in every lane."""
        if isinstance(self.types[position], _LanesType):
            return self.values[position]
        number = self.context.cast(
            self.builder, self.values[position], self.types[position], kind.dtype
        )
        nothing = ir.Constant(self.context.get_value_type(kind), ir.Undefined)
        first = self.builder.insert_element(nothing, number, _INDEX(0))
        return self.builder.shuffle_vector(first, nothing, _indices([0] * kind.count))

    def address(self, position: int, vector: Any, index: Any) -> Any:
        array = self.context.make_array(self.types[position])(
            self.context, self.builder, self.values[position]
        )
        return self.builder.bitcast(self.builder.gep(array.data, [index]), vector.as_pointer())


def _operation(result: Callable[..., Any]) -> Callable[[Callable[[_Call], Any]], Any]:
    """`result` gives the type of the answer from those of the arguments."""

    def define(write: Callable[[_Call], Any]) -> Any:
        @wraps(result)
        def typed(_context: Any, *arguments: Any) -> Any:
            return result(_context, *arguments)(*arguments), lambda *call: write(_Call(*call))

        return intrinsic(typed)

    return define


def _indices(numbers: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, len(numbers)), list(numbers))


def _first_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


@_operation(lambda _, array, index: _LanesType(array.dtype))
def load(call: _Call) -> Any:
    vector = call.context.get_value_type(call.result)
    return call.builder.load(call.address(0, vector, call.values[1]), align=1)


@_operation(lambda _, array, index, value: types.none)
def store(call: _Call) -> Any:
    value = call.lanes(2, _LanesType(call.types[0].dtype))
    call.builder.store(value, call.address(0, value.type, call.values[1]), align=1)
    return call.context.get_dummy_value()


@_operation(lambda _, array, index: types.none)
def prefetch(call: _Call) -> Any:
    """Asks ahead for what a `load` will read. An index outside the array does no harm."""
    byte = ir.IntType(8)
    start = call.address(0, byte, call.values[1])
    kind = ir.FunctionType(ir.VoidType(), [start.type, _INDEX, _INDEX, _INDEX])
    function = get_or_insert_function(call.builder.module, kind, "llvm.prefetch.p0")  # type: ignore[no-untyped-call]
    for line in range(0, BYTES, CACHE_LINE):
        address = call.builder.gep(start, [_INDEX(line)])
        call.builder.call(function, [address, _INDEX(0), _INDEX(2), _INDEX(1)])  # read, L2, data
    return call.context.get_dummy_value()


@_operation(lambda _, array, number: _LanesType(array.dtype))
def filled(call: _Call) -> Any:
    """The number in as many lanes as `load` gives for this array."""
    return call.lanes(1, call.result)


@_operation(lambda _, value, limit: types.uint64)
def at_most(call: _Call) -> Any:
    """A bit for each lane, which is not set for NaN."""
    kind = call.types[0]
    answers = call.builder.fcmp_ordered("<=", call.values[0], call.lanes(1, kind))
    return call.builder.zext(call.builder.bitcast(answers, ir.IntType(kind.count)), ir.IntType(64))


@_operation(lambda _, bits, chosen, other: _first_lanes(chosen, other))
def select(call: _Call) -> Any:
    bits = call.builder.trunc(call.values[0], ir.IntType(call.result.count))
    flags = call.builder.bitcast(bits, ir.VectorType(ir.IntType(1), call.result.count))
    return call.builder.select(flags, call.lanes(1, call.result), call.lanes(2, call.result))


@_operation(lambda _, value, number, chosen: value)
def where_equal(call: _Call) -> Any:
    """`chosen` in the lanes whose whole number is `number`, and else 0."""
    value, number, chosen = (call.lanes(position, call.result) for position in range(3))
    holds = call.builder.icmp_signed("==", value, number)
    return call.builder.select(holds, chosen, chosen.type(None))


@_operation(lambda _, value, number, size: value)
def signed_by_order(call: _Call) -> Any:
    """`size` times the sign of `value - number`, for bytes."""
    builder = call.builder
    value, number, size = (call.lanes(position, call.result) for position in range(3))
    if "+avx2" not in _FEATURES or BYTES > 128:
        above, below = (builder.icmp_signed(order, value, number) for order in "><")
        lower = builder.select(below, builder.neg(size), size.type(None))
        return builder.select(above, size, lower)
    # Two instructions in place of four, which LLVM does not find by itself.
    difference = _builtin(builder, "llvm.ssub.sat.v128i8", value, number)
    parts = []
    for first in range(0, 128, 32):
        register = _indices(range(first, first + 32))
        pair = (builder.shuffle_vector(whole, whole, register) for whole in (size, difference))
        parts.append(_builtin(builder, "llvm.x86.avx2.psign.b", *pair))
    halves = (builder.shuffle_vector(*parts[at : at + 2], _indices(range(64))) for at in (0, 2))
    return builder.shuffle_vector(*halves, _indices(range(128)))


def _builtin(builder: Any, name: str, a: Any, b: Any) -> Any:
    kind = ir.FunctionType(a.type, [a.type, b.type])
    return builder.call(get_or_insert_function(builder.module, kind, name), [a, b])  # type: ignore[no-untyped-call]


@_operation(lambda _, value: value)
def low_bits_as_exponent(call: _Call) -> Any:
    """Of float32 values."""
    bits = call.builder.bitcast(call.values[0], ir.VectorType(_INDEX, LANES))
    return call.builder.bitcast(call.builder.shl(bits, _indices([23] * LANES)), call.values[0].type)


@_operation(lambda _, source, starts, shift, target, place, stride: types.none)
def transpose_square(call: _Call) -> Any:
    """Copies SQUARE float32 values from each of SQUARE `starts + shift`, as columns."""
    builder, (_, _, shift, _, place, stride) = call.builder, call.values
    vector, half = ir.VectorType(ir.FloatType(), SQUARE), SQUARE // 2
    starts = (builder.load(call.address(1, shift.type, _INDEX(n))) for n in range(SQUARE))
    rows = [builder.load(call.address(0, vector, builder.add(s, shift)), align=1) for s in starts]
    zips = [_indices([n // 2 + n % 2 * SQUARE + at for n in range(SQUARE)]) for at in (0, half)]
    for _ in range(SQUARE.bit_length() - 1):
        rows = [
            builder.shuffle_vector(rows[n], rows[n + half], z) for n in range(half) for z in zips
        ]
    for number, values in enumerate(rows):
        at = builder.add(place, builder.mul(stride, stride.type(number)))
        builder.store(values, call.address(3, vector, at), align=1)
    return call.context.get_dummy_value()


def _define_operator(python: Callable[..., Any], instruction: str) -> None:
    @_operation(lambda _, a, b: _first_lanes(a, b))
    def apply(call: _Call) -> Any:
        a, b = call.lanes(0, call.result), call.lanes(1, call.result)
        if isinstance(call.result.dtype, types.Integer):
            return getattr(call.builder, instruction)(a, b)
        return getattr(call.builder, f"f{instruction}")(a, b, flags=["contract"])

    overload(python)(lambda a, b: (lambda a, b: apply(a, b)) if _first_lanes(a, b) else None)


_define_operator(operator.add, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.mul, "mul")
_define_operator(operator.truediv, "div")
