"""Keep compiled kernels on disk, each under a hash of what determines its code.

Numba's own cache checks one source file, so it misses a change to a callee in another file. Its
shared index loses entries when two processes write at once, and it cannot be shipped read-only.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import pkgutil
import sys
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from lexweave.kernels.fingerprint import compute_fingerprint

#: The subdirectory of this package in which `scripts/pack.py` ships entries.
PACKED_DIRECTORY = "compiled"
ENTRY_SUFFIX = ".nbc"


@functools.cache
def find_cache_directory() -> Path | None:
    """Return a directory that Numba would write to, such as one in `NUMBA_CACHE_DIR`, or None."""
    try:
        return Path(CompileResultCacheImpl(_describe_type).locator.get_cache_path())
    except RuntimeError:
        return None


class CodeCache(NullCache):
    """The cache of one kernel, with one file for each compiled signature."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba's cache imports the whole compiler first, which cached code does not need.
        rtsys.initialize(target_context)
        name = self._get_entry_name(signature, target_context.codegen())
        if name is None:
            return None
        try:
            payload = pickle.loads(_read_entry(name))
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return CompileResult._rebuild(target_context, *payload)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        name, directory = self._get_entry_name(signature, compiled.codegen), find_cache_directory()
        # A dynamic global is an address in this process.
        if name is None or directory is None or compiled.library.has_dynamic_globals:
            return
        temporary_path = directory / f"{uuid.uuid4().hex}.tmp"
        # A full cache disk costs a later compilation; it must not fail this job.
        with contextlib.suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            temporary_path.write_bytes(serialize.dumps(compiled._reduce()))
            os.replace(temporary_path, directory / name)

    def _get_entry_name(self, signature: Any, codegen: Any) -> str | None:
        fingerprint = compute_fingerprint(self._function)
        if fingerprint is None:
            return None
        compiler = (sys.version_info[:2], numba.__version__, numba.config.BOUNDSCHECK)
        argument_types = [_describe_type(argument_type) for argument_type in signature]
        module_name = self._function.__module__
        key = repr((module_name, fingerprint, argument_types, compiler, codegen.magic_tuple()))
        digest = hashlib.sha256(key.encode()).hexdigest()[:32]
        return f"{self._function.__name__.strip('<>')}-{digest}{ENTRY_SUFFIX}"


def _read_entry(name: str) -> bytes:
    """Return a cached entry, or else a packed one. Raise `OSError` if there is neither."""
    if (directory := find_cache_directory()) and (directory / name).is_file():
        return (directory / name).read_bytes()
    return pkgutil.get_data(__package__, f"{PACKED_DIRECTORY}/{name}") or b""


def _describe_type(numba_type: Any) -> Any:
    """Add what the name of a tuple type omits: its class and the order of its fields."""
    if not isinstance(numba_type, numba.types.BaseTuple):
        return str(numba_type)
    record_class = getattr(numba_type, "instance_class", tuple)
    field_names = getattr(numba_type, "fields", ())
    field_types = [_describe_type(field_type) for field_type in numba_type]
    return record_class.__module__, record_class.__qualname__, field_names, field_types
