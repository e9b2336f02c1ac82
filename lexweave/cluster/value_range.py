"""The range of coordinates for which squared distances can be computed."""

import numpy as np

#: Squared distances between larger values overflow the dtype.
MAX_FLOAT32_VALUE, MAX_FLOAT64_VALUE = 1e16, 1e140
#: Squared distances between smaller values may underflow float32.
MIN_FLOAT32_MAGNITUDE = 1e-10


def compute_magnitude(values: np.ndarray) -> float:
    """Return the largest absolute value in `values`: 0 if it is empty, NaN if it holds a NaN."""
    return max(-float(values.min()), float(values.max())) if values.size else 0.0
