"""Keep arrays that are slow to derive from a network in the user's cache directory."""

import contextlib
import hashlib
import os
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from lexweave import __version__
from lexweave.engine import codec
from lexweave.io import paths
from lexweave.kernels.arrays import freeze_arrays
from lexweave.lexicon.installed import get_cache_directory

#: Increment it when a reader's output or the layout of a cached record changes. The package version
#: is not enough, since it stays the same between commits.
FORMAT_VERSION = 4


def load_or_compute(prefix: str, key: Any, compute: Callable[[], Any]) -> Any:
    """Return the cached result of `compute()`, with read-only arrays.

    `prefix` starts the file name, and `repr(key)` must hold all that the result depends on.
    """
    digest = hashlib.sha256(repr((__version__, FORMAT_VERSION, key)).encode()).hexdigest()
    path = os.path.join(get_cache_directory(), f"{prefix}-{digest[:24]}")
    # A missing or corrupt file is a miss, and so is a record whose class or fields have changed.
    with contextlib.suppress(OSError, codec.UnknownRecordError):
        data = memoryview(paths.read_bytes(path))
        if len(data) > 4 and zlib.crc32(data[:-4]).to_bytes(4, "little") == data[-4:]:
            return codec.decode(np.frombuffer(data[:-4], np.uint8))
    value = compute()
    encoded = b"".join(codec.encode(value))
    # With no writable cache, the value is computed every time.
    with contextlib.suppress(OSError):
        paths.make_directory(get_cache_directory())
        paths.write_bytes(path, encoded + zlib.crc32(encoded).to_bytes(4, "little"))
    return freeze_arrays(value)
