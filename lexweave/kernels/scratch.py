"""Thread-local dense accumulators, for kernels that touch few elements of a large array."""

import threading
from typing import Any

import numpy as np

_thread_state = threading.local()


def get_scratch_array(name: str, length: int, dtype: Any) -> np.ndarray:
    """Return this thread's array `name`, of shape (length,). It is zero when first allocated.

    The memory is reused, so a call costs nothing in proportion to `length`. A kernel that needs
    zeros must reset the elements that it wrote before it returns. One `name` has one `dtype`.
    """
    array = getattr(_thread_state, name, None)
    if array is None or len(array) < length:
        array = np.zeros(length, dtype)
        setattr(_thread_state, name, array)
    return array[:length]
