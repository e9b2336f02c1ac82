"""Dense products with a fixed order of summation, which BLAS does not guarantee."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from lexweave.kernels.jit import kernel
from lexweave.kernels.simd import LANES, VectorEmitter

#: This many rows of the right operand stay in the CPU cache while every left row uses them.
_ROWS_PER_BLOCK = 256


@intrinsic
def dot(_typing_context: Any, left: Any, left_index: Any, right: Any, right_index: Any) -> Any:
    """Return `left[left_index] @ right[right_index]` in a kernel.

    `left` and `right` are float32 (row_count, padded_dim), as `pad_rows` returns them.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emitter = VectorEmitter(context, builder)
        left_data, (_, row_length) = emitter.unpack_array(signature.args[0], args[0])
        right_data, _ = emitter.unpack_array(signature.args[2], args[2])
        left_row = emitter.get_row_pointer(left_data, args[1], row_length)
        right_row = emitter.get_row_pointer(right_data, args[3], row_length)
        [total] = emitter.create_accumulators(1)
        with emitter.emit_loop(row_length, LANES) as (offset, _):
            emitter.accumulate(
                total, emitter.load(left_row, offset), emitter.load(right_row, offset)
            )
        sums = emitter.sum_lanes([builder.load(total)])
        return builder.extract_element(sums, args[1].type(0))

    return types.float32(left, types.int64, right, types.int64), emit


def matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left` (row_count, dim) times `right` (dim, column_count), in float32."""
    left = np.array(left, np.float32, order="C")
    right = np.array(right, np.float32, order="C")
    product = np.zeros((len(left), right.shape[1]), np.float32)
    _add_product(left, right, product)
    return product


@kernel
def _add_product(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    """Add `left @ right` to `product` (row_count, column_count). All are float32."""
    for block_start in range(0, len(right), _ROWS_PER_BLOCK):
        for i in range(len(left)):
            product_row = product[i]
            for k in range(block_start, min(block_start + _ROWS_PER_BLOCK, len(right))):
                weight = left[i, k]
                right_row = right[k]
                for j in range(len(product_row)):
                    product_row[j] += weight * right_row[j]
