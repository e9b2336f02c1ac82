"""Spills and broadcast values: files in a directory that all workers can access."""

import contextlib
import functools
import hashlib
import pickle
import uuid
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine import codec
from lexweave.errors import LexweaveError
from lexweave.io import paths
from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.simd import allocate_aligned

_ELEMENTS_PER_READ = 1 << 24
_MAX_CACHED_BROADCASTS = 8


class DamagedFileError(LexweaveError):
    """A working file is missing, is truncated or fails its checksum."""

    def __init__(self, path: str) -> None:
        super().__init__(path)

    def __str__(self) -> str:
        return f"{self.args[0]}: this working file is missing or damaged."


class Spill(NamedTuple):
    """A one-dimensional array in a file. Any shard can read any range of it."""

    path: str
    dtype: str
    #: The number of elements.
    length: int
    #: The CRC-32 of the file.
    checksum: int

    def read(self, start: int, stop: int) -> np.ndarray:
        """Return the elements `start:stop`, without verifying the checksum."""
        values = allocate_aligned((stop - start,), self.dtype)
        try:
            with paths.open_random_access(self.path) as stream:
                stream.seek(start * values.itemsize)
                byte_count = stream.readinto(values.view(np.uint8)) if len(values) else 0
        except OSError:
            raise DamagedFileError(self.path) from None
        if byte_count != values.nbytes:
            raise DamagedFileError(self.path)
        return values

    def verify(self) -> None:
        """Raise `DamagedFileError` unless the file has the recorded checksum."""
        checksum = 0
        for start in range(0, self.length, _ELEMENTS_PER_READ):
            chunk = self.read(start, min(start + _ELEMENTS_PER_READ, self.length))
            checksum = zlib.crc32(chunk.data, checksum)
        if checksum != self.checksum:
            raise DamagedFileError(self.path)


class IndexSpill(Spill):
    """A spill of records that name other spills. It keeps those records off the driver."""

    def verify(self) -> None:
        for spill in find_spills(load_spill(self)):
            spill.verify()


class SpillWriter:
    """Appends to a file. `spill` describes everything that has been written."""

    def __init__(self, write: Callable[[Any], Any], empty_spill: Spill) -> None:
        self._write = write
        self.spill = empty_spill

    def append(self, values: Any) -> None:
        """Write a contiguous one-dimensional array of the spill's dtype."""
        self._write(values)
        self.spill = self.spill._replace(
            length=self.spill.length + len(values), checksum=zlib.crc32(values, self.spill.checksum)
        )


@contextlib.contextmanager
def open_spill_writer(directory: str, dtype: Any) -> Iterator[SpillWriter]:
    """Create a spill in `directory`. Its name is unique, so a task and its retry do not collide."""
    path = paths.join(directory, uuid.uuid4().hex)
    with paths.open_atomic_writer(path, is_unique=True) as stream:
        yield SpillWriter(stream.write, Spill(path, np.dtype(dtype).str, 0, 0))


def save_spill(directory: str, value: Any) -> Spill:
    """Write any `value` that the codec can encode to a new file in `directory`."""
    with open_spill_writer(directory, np.uint8) as writer:
        for buffer in codec.encode(value):
            writer.append(buffer)
    return writer.spill


def load_spill(spill: Spill) -> Any:
    """Verify and return the value that `save_spill` wrote."""
    data = spill.read(0, spill.length)
    if zlib.crc32(data.data) != spill.checksum:
        raise DamagedFileError(spill.path)
    return codec.decode(data)


def find_spills(value: Any) -> Iterator[Spill]:
    """Yield every `Spill` in nested tuples, lists and dicts."""
    if isinstance(value, Spill):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from find_spills(item)


class _BroadcastFile(NamedTuple):
    path: str
    sha256_digest: bytes


class Broadcast:
    """A read-only value that each worker loads once, however many steps use it."""

    def __init__(self, value: Any, directory: str | None) -> None:
        """Write `value` to `directory`, or with None, keep it for the workers of this process."""
        self._value = None
        self._file = None
        if directory is None:
            self._value = freeze_arrays(value)
        else:
            from pyspark import cloudpickle  # A vertex program's functions may be lambdas.

            data = cloudpickle.dumps(value)
            path = paths.join(directory, uuid.uuid4().hex)
            paths.write_bytes(path, data)
            self._file = _BroadcastFile(path, hashlib.sha256(data).digest())

    @property
    def value(self) -> Any:
        return self._value if self._file is None else _load_broadcast(self._file)


@functools.lru_cache(maxsize=_MAX_CACHED_BROADCASTS)
def _load_broadcast(file: _BroadcastFile) -> Any:
    data = paths.read_bytes(file.path)
    # The digest came from the driver, so a file that someone else wrote is never unpickled.
    if hashlib.sha256(data).digest() != file.sha256_digest:
        raise DamagedFileError(file.path)
    return freeze_arrays(pickle.loads(data))


def clear_broadcast_cache() -> None:
    """Release the broadcast values that this process has loaded."""
    _load_broadcast.cache_clear()
