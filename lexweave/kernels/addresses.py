"""Raw addresses, with which one kernel call works on the arrays of many shards.

Numba unboxes a list of arrays element by element in every call; a table of addresses costs nothing.
The caller must keep the arrays alive until the kernel returns.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic


def get_addresses(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """Return the int64 address (array_count,) of each of the C-contiguous `arrays`."""
    return np.array([array.ctypes.data for array in arrays], np.int64)


@intrinsic
def to_pointer(_typing: Any, address: Any) -> Any:
    """Convert an int64 `address` to the pointer that `numba.carray` takes."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], cgutils.voidptr_t)

    return types.voidptr(types.int64), emit


@intrinsic
def copy_bytes(_typing: Any, target_address: Any, source_address: Any, byte_count: Any) -> Any:
    """Call `memcpy`. All arguments are int64."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target, source = (builder.inttoptr(address, cgutils.voidptr_t) for address in args[:2])
        cgutils.raw_memcpy(builder, target, source, args[2], 1)

    return types.void(types.int64, types.int64, types.int64), emit
