"""Decide an input file's format, from `--input-format`, its extension or its first bytes."""

import codecs
import functools
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lexweave.io.paths import InputFile

_FORMAT_BY_EXTENSION = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
}
_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 14, 5
_OBJECT_START = rb'\s*\{\s*"(?:[^"\\\n]|\\.)*"\s*:'


def get_declared_format(file: "InputFile") -> str:
    """Return the format that `--input-format` or the extension gives, else "auto". No I/O."""
    if file.read_options.input_format != "auto":
        return file.read_options.input_format
    return _FORMAT_BY_EXTENSION.get(file.extension, "auto")


def detect_format(file: "InputFile") -> str:
    """Return the declared format, else the format of the content, else "auto" for other text."""
    declared_format = get_declared_format(file)
    return _detect_content_format(file) if declared_format == "auto" else declared_format


@functools.lru_cache(maxsize=1 << 16)
def _detect_content_format(file: "InputFile") -> str:
    from lexweave.io.text import open_bytes  # `text` imports `paths`, which imports this module.

    if not file.size:
        return "auto"
    with open_bytes(file) as stream:
        head = stream.read(_SAMPLE_BYTES)
    # Text may start with the magic number too, but holds no NUL.
    if head.startswith(b"PAR1") and (b"\0" in head or head[4:5] == b"\x15"):
        return "parquet"
    if _is_json(head.removeprefix(codecs.BOM_UTF8), is_truncated=len(head) == _SAMPLE_BYTES):
        return "jsonl"
    return "auto" if file.read_options.delimiter is None else "csv"


def _is_json(head: bytes, is_truncated: bool) -> bool:
    """Return whether `head` starts an array of objects, or most of its lines are objects."""
    if re.match(rb"\s*\[" + _OBJECT_START, head):
        return True
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    if is_truncated and lines:
        lines[-1] += b"}"
    lines = lines[:_SAMPLE_LINES]
    object_count = sum(line.endswith(b"}") for line in lines if re.match(_OBJECT_START, line))
    return object_count > 0 and 2 * object_count >= len(lines)
