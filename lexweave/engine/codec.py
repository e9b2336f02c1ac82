"""Serialize the values that shards hold and send: a JSON header, then aligned buffers."""

import contextlib
import importlib
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.errors import LexweaveError
from lexweave.kernels.simd import CACHE_LINE_BYTES, allocate_aligned

_PADDING = bytes(CACHE_LINE_BYTES)
_LENGTH_PREFIX_BYTES = 8

#: Appends a buffer to the output, and returns its start and stop in the body.
_AppendBuffer = Callable[[Any], list[int]]


class UnknownRecordError(LexweaveError):
    """Encoded data names a record class that does not exist, or has another number of fields."""


def iterate_leaves(value: Any) -> Iterator[Any]:
    """Yield the items of nested tuples, lists and dicts that are not containers themselves."""
    if isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iterate_leaves(item)
    else:
        yield value


def count_bytes(value: Any) -> int:
    """Estimate the encoded size of `value`, without its header."""
    return sum(
        len(leaf) if isinstance(leaf, str) else getattr(leaf, "nbytes", 8)
        for leaf in iterate_leaves(value)
    )


def encode(value: Any) -> list[Any]:
    """Return buffers whose concatenation `decode` converts to `value`. Arrays are not copied."""
    buffers: list[Any] = []
    body_size = 0

    def append_buffer(buffer: Any) -> list[int]:
        nonlocal body_size
        start = body_size
        padding_size = -len(buffer) % CACHE_LINE_BYTES
        buffers.extend((buffer, _PADDING[:padding_size]))
        body_size += len(buffer) + padding_size
        return [start, start + len(buffer)]

    header = json.dumps(_encode_item(value, append_buffer)).encode()
    header += b" " * (-(len(header) + _LENGTH_PREFIX_BYTES) % CACHE_LINE_BYTES)
    return [len(header).to_bytes(_LENGTH_PREFIX_BYTES, "little") + header, *filter(len, buffers)]


# A recursive closure would be a reference cycle, which holds the buffers until a collection.
def _encode_item(item: Any, append_buffer: _AppendBuffer) -> Any:
    """Return the header entry of `item`, and pass its data to `append_buffer`."""
    if isinstance(item, np.ndarray | np.generic) and item.dtype.kind in "biuf":
        data = np.ascontiguousarray(item).reshape(-1).view(np.uint8)
        tag = "array" if isinstance(item, np.ndarray) else "scalar"
        return [tag, item.dtype.str, item.shape, *append_buffer(data.data)]
    if item is None or isinstance(item, bool | int | float | str):
        return item
    if isinstance(item, bytes):
        return ["bytes", *append_buffer(item)]
    if isinstance(item, pa.Array):
        sink = pa.BufferOutputStream()
        batch = pa.record_batch([item], ["values"])
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        return ["arrow", *append_buffer(memoryview(sink.getvalue()).cast("B"))]
    if isinstance(item, dict):
        pairs = [
            [_encode_item(key, append_buffer), _encode_item(value, append_buffer)]
            for key, value in item.items()
        ]
        return ["dict", pairs]
    if isinstance(item, tuple | list):
        elements = [_encode_item(element, append_buffer) for element in item]
        return ["items", type(item).__module__, type(item).__name__, elements]
    raise TypeError(
        f"a shard holds, sends and returns numbers, strings, bytes, numeric NumPy arrays, Arrow "
        f"arrays, and tuples, lists and dicts of them, but not {item!r:.60}"
    )


def decode(data: np.ndarray) -> Any:
    """Return the value that uint8 `data` encodes. Its arrays are views of `data`.

    Raises `UnknownRecordError` if a record's class is not found or its field count differs.
    """
    header_size = int.from_bytes(data[:_LENGTH_PREFIX_BYTES].tobytes(), "little")
    body_start = _LENGTH_PREFIX_BYTES + header_size
    header = json.loads(data[_LENGTH_PREFIX_BYTES:body_start].tobytes())
    return _decode_item(header, data[body_start:])


def _decode_item(entry: Any, body: np.ndarray) -> Any:
    match entry:
        case ["array" | "scalar" as tag, dtype, shape, start, stop]:
            array = body[start:stop].view(dtype).reshape(shape)
            return array if tag == "array" else array[()]
        case ["bytes", start, stop]:
            return body[start:stop].tobytes()
        case ["arrow", start, stop]:
            return pa.ipc.open_stream(pa.py_buffer(body[start:stop])).read_next_batch()[0]
        case ["dict", pairs]:
            return {_decode_item(key, body): _decode_item(value, body) for key, value in pairs}
        case ["items", "builtins", "list", entries]:
            return [_decode_item(element, body) for element in entries]
        case ["items", module_name, class_name, entries]:
            tuple_class = _find_tuple_class(module_name, class_name, len(entries))
            return tuple.__new__(tuple_class, [_decode_item(element, body) for element in entries])
    return entry


def find_class[Base](module_name: str, class_name: str, base: type[Base]) -> type[Base] | None:
    """Return the subclass of `base` that untrusted data names, or None if there is none."""
    # A new worker may load a checkpoint before any step has imported the module. Only the public
    # modules of this package are imported here, so that data cannot make other code run.
    if module_name.startswith("lexweave.") and "._" not in module_name:
        with contextlib.suppress(ImportError):
            importlib.import_module(module_name)
    # Not `getattr`, which would call a module's `__getattr__`.
    found = getattr(sys.modules.get(module_name), "__dict__", {}).get(class_name)
    return found if isinstance(found, type) and issubclass(found, base) else None


def _find_tuple_class(module_name: str, class_name: str, field_count: int) -> Any:
    tuple_class = find_class(module_name, class_name, tuple)
    if tuple_class is None:
        raise UnknownRecordError(
            f"cannot decode {module_name}.{class_name}: no imported module defines this tuple "
            "class. Define the class at the top level of a module that every process imports."
        )
    field_names = getattr(tuple_class, "_fields", None)
    if field_names is not None and len(field_names) != field_count:
        raise UnknownRecordError(
            f"cannot decode {module_name}.{class_name}: the data has {field_count} fields; "
            f"expected {len(field_names)}. Another version of the class wrote it."
        )
    return tuple_class


def encode_bytes(value: Any) -> bytes:
    """Like `encode`, but return one `bytes`."""
    return b"".join(encode(value))


def decode_bytes(data: bytes) -> Any:
    """Like `decode`, but copy `data` first, so that the arrays are aligned and writable."""
    return decode(join_buffers([data]))


def join_buffers(buffers: list[Any]) -> np.ndarray:
    """Copy `buffers` into one aligned, writable uint8 array."""
    joined = allocate_aligned((sum(map(len, buffers)),), np.uint8)
    return np.concatenate([np.frombuffer(buffer, np.uint8) for buffer in buffers], out=joined)
