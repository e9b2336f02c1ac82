"""Vectors of `LANES` float32 values, as values inside a kernel.

The operations work lane by lane, and are named as in NumPy. A scalar operand is broadcast.
The `offset` of `load` and `store` counts floats from the start of a C-contiguous float32 array of
any shape.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, models, register_model

from lexweave.kernels.jit import helper
from lexweave.kernels.simd import LANES, VectorEmitter

#: `exp` returns 0 below this, so that products of its results are rarely denormal.
MIN_EXPONENT = -60.0
_INT32_VECTOR = ir.VectorType(ir.IntType(32), LANES)
_MANTISSA_BITS = 23
#: Adding this to a float32 of small magnitude rounds it to an integer in the low mantissa bits.
_ROUNDING_CONSTANT = 1.5 * 2**_MANTISSA_BITS
#: log(2), with so few significant bits that its product with an exponent is exact.
_LOG_2_HIGH = 355 / 512
_SQRT_HALF_BITS = 0x3F3504F3


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.FloatType(), LANES))


_VECTOR = _VectorType("lexweave.vector")


def _define_operation(
    emit_operation: Callable[..., Any], *operand_types: Any, result_type: Any = _VECTOR
) -> Any:
    """Return the signature and the code generator for `emit_operation(emitter, *vectors)`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        emitter = VectorEmitter(context, builder)
        vectors = []
        for operand, operand_type in zip(args, operand_types, strict=True):
            if operand_type != _VECTOR:
                operand = emitter.broadcast(context.cast(builder, operand, operand_type, types.f4))
            vectors.append(operand)
        return emit_operation(emitter, *vectors)

    return result_type(*operand_types), emit


@intrinsic
def load(_typing_context: Any, array: Any, offset: Any) -> Any:
    """Return the `LANES` floats of `array` that start at `offset`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emitter = VectorEmitter(context, builder)
        data, _ = emitter.unpack_array(signature.args[0], args[0])
        return emitter.load(data, args[1])

    return (_VECTOR(array, types.int64), emit) if array.dtype == types.f4 else None


@intrinsic
def store(_typing_context: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` to the `LANES` floats of `array` that start at `offset`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emitter = VectorEmitter(context, builder)
        data, _ = emitter.unpack_array(signature.args[0], args[0])
        emitter.store(args[2], data, args[1])

    is_valid = array.dtype == types.f4 and array.mutable
    return (types.void(array, types.int64, _VECTOR), emit) if is_valid else None


@intrinsic
def splat(_typing_context: Any, scalar: Any) -> Any:
    """Return a vector with `scalar` in every lane."""
    return _define_operation(lambda _, vector: vector, scalar)


@intrinsic
def add(_typing_context: Any, left: Any, right: Any) -> Any:
    return _define_operation(lambda emitter, *vectors: emitter.builder.fadd(*vectors), left, right)


@helper
def add_at(array: Any, offset: int, addend: Any) -> None:
    """Add `addend` to the `LANES` floats of `array` that start at `offset`."""
    store(array, offset, add(load(array, offset), addend))


@intrinsic
def subtract(_typing_context: Any, left: Any, right: Any) -> Any:
    return _define_operation(lambda emitter, *vectors: emitter.builder.fsub(*vectors), left, right)


@intrinsic
def multiply(_typing_context: Any, left: Any, right: Any) -> Any:
    return _define_operation(VectorEmitter.multiply, left, right)


@intrinsic
def fma(_typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return `left * right + addend`."""
    return _define_operation(VectorEmitter.fma, left, right, addend)


def _emit_maximum(emitter: VectorEmitter, left: Any, right: Any) -> Any:
    return emitter.builder.select(emitter.builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def maximum(_typing_context: Any, left: Any, right: Any) -> Any:
    return _define_operation(_emit_maximum, left, right)


def _emit_reduction(emitter: VectorEmitter, vector: Any, combine: Callable[..., Any]) -> Any:
    """Reduce the lanes of `vector` to a scalar with a butterfly of `combine(left, right)`."""
    for distance in (8, 4, 2, 1):
        swapped = emitter.shuffle(vector, vector, [lane ^ distance for lane in range(LANES)])
        vector = combine(vector, swapped)
    return emitter.builder.extract_element(vector, ir.IntType(32)(0))


@intrinsic
def reduce_sum(_typing_context: Any, vector: Any) -> Any:
    """Return the float32 sum of the lanes of `vector`."""

    def emit_sum(emitter: VectorEmitter, operand: Any) -> Any:
        return _emit_reduction(emitter, operand, emitter.builder.fadd)

    return _define_operation(emit_sum, vector, result_type=types.f4)


@intrinsic
def reduce_max(_typing_context: Any, vector: Any) -> Any:
    """Return the float32 maximum of the lanes of `vector`."""

    def emit_max(emitter: VectorEmitter, operand: Any) -> Any:
        return _emit_reduction(emitter, operand, lambda *pair: _emit_maximum(emitter, *pair))

    return _define_operation(emit_max, vector, result_type=types.f4)


def _emit_exp(emitter: VectorEmitter, x: Any) -> Any:
    # e^x = 2^n e^r, with n = round(x / log 2) and r = x - n log 2. A Taylor series gives e^r.
    builder, constant = emitter.builder, emitter.create_constant
    rounded = emitter.fma(x, constant(1 / math.log(2)), constant(_ROUNDING_CONSTANT))
    n = builder.fsub(rounded, constant(_ROUNDING_CONSTANT))
    r = emitter.fma(n, constant(-_LOG_2_HIGH), x)
    r = emitter.fma(n, constant(_LOG_2_HIGH - math.log(2)), r)
    series = constant(1 / math.factorial(6))
    for power in range(5, -1, -1):
        series = emitter.fma(series, r, constant(1 / math.factorial(power)))
    shift = _INT32_VECTOR([_MANTISSA_BITS] * LANES)
    exponent_bits = builder.shl(builder.bitcast(rounded, _INT32_VECTOR), shift)
    result_bits = builder.add(builder.bitcast(series, _INT32_VECTOR), exponent_bits)
    result = builder.bitcast(result_bits, emitter.type)
    is_in_range = builder.fcmp_ordered(">", x, constant(MIN_EXPONENT))
    return builder.select(is_in_range, result, constant(0))


@intrinsic
def exp(_typing_context: Any, x: Any) -> Any:
    """Return e^x for x < 88, with a relative error below 3e-7."""
    return _define_operation(_emit_exp, x)


def _emit_log(emitter: VectorEmitter, x: Any) -> Any:
    # x = 2^n m, with m within a factor √2 of 1, and log m = 2 artanh((m - 1) / (m + 1)).
    builder, constant = emitter.builder, emitter.create_constant
    shift = _INT32_VECTOR([_MANTISSA_BITS] * LANES)
    bits = builder.bitcast(x, _INT32_VECTOR)
    n = builder.ashr(builder.sub(bits, _INT32_VECTOR([_SQRT_HALF_BITS] * LANES)), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(n, shift)), emitter.type)
    ratio = builder.fdiv(builder.fsub(m, constant(1)), builder.fadd(m, constant(1)))
    squared_ratio = emitter.multiply(ratio, ratio)
    series = constant(2 / 7)
    for power in (5, 3, 1):
        series = emitter.fma(series, squared_ratio, constant(2 / power))
    exponent = builder.sitofp(n, emitter.type)
    return emitter.fma(exponent, constant(math.log(2)), emitter.multiply(series, ratio))


@intrinsic
def log(_typing_context: Any, x: Any) -> Any:
    """Return the natural logarithm of finite x > 1e-37, with a relative error below 3e-7."""
    return _define_operation(_emit_log, x)
