"""Aligned arrays, and an emitter of vector code that LLVM lowers for AVX-512, AVX2 or NEON."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic

CACHE_LINE_BYTES = 64
#: The number of float32 values in a vector, and in a cache line. Rows are padded to a multiple.
LANES = 16

_FLOAT32, _INT32, _INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
#: Allows a multiplication and an addition to be fused, but not sums to be reordered.
_FAST_MATH_FLAGS = ("contract",)


def pad_length(float_count: int) -> int:
    """Round `float_count` up to a multiple of `LANES`."""
    return -(-float_count // LANES) * LANES


def allocate_aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Allocate an uninitialized array that starts on a cache line."""
    byte_count = math.prod(map(int, shape)) * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES
    return buffer[start : start + byte_count].view(dtype).reshape(shape)


def allocate_aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Allocate float32 zeros that start on a cache line."""
    zeros = allocate_aligned(shape, np.float32)
    zeros[:] = 0
    return zeros


def copy_aligned(array: np.ndarray) -> np.ndarray:
    """Return a C-contiguous copy of `array` that starts on a cache line."""
    copy = allocate_aligned(array.shape, array.dtype)
    copy[...] = array
    return copy


def pad_rows(rows: np.ndarray) -> np.ndarray:
    """Copy `rows` (row_count, dim) to aligned, zero-padded float32 (row_count, pad_length(dim))."""
    row_count, dim = rows.shape
    padded = allocate_aligned((row_count, pad_length(dim)), np.float32)
    padded[:, :dim] = rows
    padded[:, dim:] = 0
    return padded


def has_wide_registers() -> bool:
    """Return whether Numba's target has 32 registers of 16 floats."""
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return "+avx512f" in features


class VectorEmitter:
    """Emits LLVM instructions on vectors of `width` float32 values, inside a Numba intrinsic.

    Arguments and results are LLVM values. An `offset` counts elements, and may be a Python int.
    """

    def __init__(self, context: Any, builder: ir.IRBuilder, width: int = LANES) -> None:
        self.context = context
        self.builder = builder
        self.width = width
        self.type = ir.VectorType(_FLOAT32, width)

    def unpack_array(self, array_type: Any, value: Any) -> tuple[Any, list[Any]]:
        """Return the data pointer and the shape of a C-contiguous array argument."""
        assert array_type.layout == "C"
        array = self.context.make_array(array_type)(self.context, self.builder, value)
        return array.data, cgutils.unpack_tuple(self.builder, array.shape)

    def get_pointer(self, pointer: Any, offset: Any) -> Any:
        """Return `pointer + offset`."""
        return self.builder.gep(pointer, [_INT64(offset) if isinstance(offset, int) else offset])

    def get_row_pointer(self, data: Any, row_index: Any, row_length: Any) -> Any:
        """Return `data + row_index * row_length`. A narrow `row_index` is read as unsigned."""
        if row_index.type != _INT64:
            row_index = self.builder.zext(row_index, _INT64)
        return self.get_pointer(data, self.builder.mul(row_index, row_length))

    def load_scalar(self, pointer: Any, offset: Any) -> Any:
        return self.builder.load(self.get_pointer(pointer, offset))

    def load(self, pointer: Any, offset: Any) -> Any:
        return self.builder.load(self._get_vector_pointer(pointer, offset), align=4)

    def store(self, vector: Any, pointer: Any, offset: Any) -> None:
        self.builder.store(vector, self._get_vector_pointer(pointer, offset), align=4)

    def _get_vector_pointer(self, pointer: Any, offset: Any) -> Any:
        return self.builder.bitcast(self.get_pointer(pointer, offset), self.type.as_pointer())

    def create_constant(self, value: float) -> Any:
        """Return a vector with the Python number `value` in every lane."""
        return self.type([value] * self.width)

    def broadcast(self, scalar: Any) -> Any:
        """Return a vector with `scalar` in every lane."""
        vector = self.builder.insert_element(self.type(ir.Undefined), scalar, _INT32(0))
        return self.shuffle(vector, vector, [0] * self.width)

    def shuffle(self, left: Any, right: Any, lane_indices: list[int]) -> Any:
        """Select `lane_indices` from the concatenation of `left` and `right`."""
        mask = ir.VectorType(_INT32, len(lane_indices))(lane_indices)
        return self.builder.shuffle_vector(left, right, mask)

    def multiply(self, left: Any, right: Any) -> Any:
        return self.builder.fmul(left, right, flags=_FAST_MATH_FLAGS)

    def fma(self, left: Any, right: Any, addend: Any) -> Any:
        """Return `left * right + addend`, fused where the target allows it."""
        return self.builder.fadd(self.multiply(left, right), addend, flags=_FAST_MATH_FLAGS)

    def clamp(self, vector: Any, limit: float) -> Any:
        """Limit every lane to [-limit, limit]."""
        for comparison, value in (("<", limit), (">", -limit)):
            bound = self.create_constant(value)
            is_within_bound = self.builder.fcmp_ordered(comparison, vector, bound)
            vector = self.builder.select(is_within_bound, vector, bound)
        return vector

    def create_accumulators(self, count: int) -> list[Any]:
        """Return `count` zeroed vector variables, which LLVM keeps in registers."""
        zero = self.create_constant(0)
        return [cgutils.alloca_once_value(self.builder, zero) for _ in range(count)]

    def accumulate(self, accumulator: Any, left: Any, right: Any) -> None:
        """Add `left * right` to `accumulator`."""
        self.builder.store(self.fma(left, right, self.builder.load(accumulator)), accumulator)

    def emit_loop(self, stop: Any, stride: int) -> Any:
        """Return a context manager that loops over `range(0, stop, stride)`.

        It yields the index and the number of completed iterations.
        """
        return cgutils.for_range_slice(self.builder, _INT64(0), stop, _INT64(stride))

    def sum_lanes(self, vectors: Sequence[Any]) -> Any:
        """Return a vector whose lane i is the sum of `vectors[i]`, for up to `width` vectors."""
        even_lanes = list(range(0, 2 * self.width, 2))
        odd_lanes = list(range(1, 2 * self.width, 2))
        partial_sums = list(vectors)
        for _ in range(self.width.bit_length() - 1):
            if len(partial_sums) % 2:
                partial_sums.append(partial_sums[-1])
            partial_sums = [
                self.builder.fadd(
                    self.shuffle(left, right, even_lanes), self.shuffle(left, right, odd_lanes)
                )
                for left, right in zip(partial_sums[::2], partial_sums[1::2], strict=True)
            ]
        return partial_sums[0]

    def broadcast_minimum(self, vector: Any) -> Any:
        """Return a vector with the minimum of `vector` in every lane."""
        for bit in range(self.width.bit_length() - 1):
            swapped_lanes = [lane ^ (1 << bit) for lane in range(self.width)]
            swapped = self.shuffle(vector, vector, swapped_lanes)
            is_smaller = self.builder.fcmp_ordered("<", vector, swapped)
            vector = self.builder.select(is_smaller, vector, swapped)
        return vector

    def prefetch(self, pointer: Any) -> None:
        """Start to load the cache line at `pointer`."""
        byte_pointer_type = ir.IntType(8).as_pointer()
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer_type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(
            self.builder.module, function_type, "llvm.prefetch.p0"
        )
        address = self.builder.bitcast(pointer, byte_pointer_type)
        # The operands mean: for reading, with maximum locality, into the data cache.
        self.builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])


@intrinsic
def prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    """Start to load element `index` of the flattened `array`. An invalid index does not fault."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emitter = VectorEmitter(context, builder)
        data, _ = emitter.unpack_array(signature.args[0], args[0])
        emitter.prefetch(emitter.get_pointer(data, args[1]))

    return types.void(array, types.int64), emit
