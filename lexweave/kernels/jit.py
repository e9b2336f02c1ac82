"""Compile kernels with Numba."""

import types
import uuid
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

from lexweave.kernels.code_cache import CodeCache
from lexweave.kernels.fingerprint import compute_fingerprint

Kernel = Callable[..., Any]


def kernel(function: Kernel) -> Kernel:
    """Compile `function` to run without the GIL. Kernels do not check bounds: callers do."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = CodeCache(function)
    return dispatcher


def helper(function: Kernel) -> Kernel:
    """Make `function` callable, and inlined, in kernels. Outside them it runs as Python.

    Unlike a kernel, it may be captured in a cached closure. It must not allocate arrays.
    """
    return register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function)


def compute_code_key(function: Any) -> str:
    """Return a string that two functions share only if they compile to the same code."""
    return compute_fingerprint(function) or uuid.uuid4().hex


def copy_with_unique_name(function: Any) -> Kernel:
    """Copy a closure or lambda under a name that depends on its content.

    Numba derives symbol names from the function's name, so equal names would collide.
    """
    function = getattr(function, "py_func", function)
    copy = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = f"{function.__name__.strip('<>')}_{compute_code_key(function)[:16]}"
    return copy
