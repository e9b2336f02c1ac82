"""Parse JSON Lines, or a file that holds one JSON array, into Python objects."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lexweave.errors import InputError
from lexweave.io import rejects
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import RowLocator, create_row_locator, select_row_locator
from lexweave.io.text import BLOCK_BYTES, TextBlock, read_blocks, read_head

_ARRAY_START = re.compile(r"\s*\[\s*(\{|\]\s*$)")
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")


class JsonObjects(NamedTuple):
    objects: list[dict[str, Any]]
    #: Maps an index of `objects` to its file and line, for a message.
    locate_row: RowLocator


def is_json_array(file: InputFile, encoding: str) -> bool:
    """Return whether `file` is one JSON array of objects, and not JSON Lines."""
    return bool(_ARRAY_START.match(read_head(file, encoding, 2)))


def read_json_objects(split: InputSplit, encoding: str) -> Iterator[JsonObjects]:
    """Yield the objects of `split` in batches. One that holds a lone surrogate is rejected."""
    split.file.read_options.refuse_table_options(split.file, "JSON")
    if is_json_array(split.file, encoding):
        for batch in parse_array(split, encoding):
            yield filter_objects(batch, _find_surrogate)
        return
    for block in read_blocks(split, encoding):
        batch = parse_lines(block)
        has_surrogates = _SURROGATE_ESCAPE.search(block.data)
        yield filter_objects(batch, _find_surrogate) if has_surrogates else batch


def parse_lines(block: TextBlock) -> JsonObjects:
    """Parse each non-blank line of `block`. A line that is not an object is rejected."""
    objects, line_indices = [], []
    for line_index, line in enumerate(block.data.split(b"\n")):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            value = error
        if isinstance(value, dict):
            objects.append(value)
            line_indices.append(line_index)
        else:
            detail = getattr(value, "msg", "not an object")
            cause = f"expected one JSON object on each line ({detail})."
            if block.split.file.extension not in (".jsonl", ".ndjson", ".json"):
                cause += " If the file is not JSON Lines, set --input-format."
            rejects.reject_record(block.locate_line(line_index), cause, line.decode())
    return JsonObjects(objects, select_row_locator(block.locate_line, line_indices))


def parse_array(split: InputSplit, encoding: str) -> Iterator[JsonObjects]:
    """Yield the elements of a top-level array. All belong to the split that starts the file."""
    if split.start:
        return
    file = split.file
    data = b"".join(block.data for block in read_blocks(InputSplit.from_file(file), encoding))
    try:
        elements = json.loads(data)
    except (ValueError, RecursionError) as error:
        line_number = getattr(error, "lineno", 1)
        detail = getattr(error, "msg", error)
        raise InputError(f"{file}:{line_number}: invalid JSON array ({detail}).") from None
    batch_size = max(1, len(elements) * BLOCK_BYTES // len(data))
    for start in range(0, len(elements), batch_size):
        batch = JsonObjects(elements[start : start + batch_size], create_row_locator(file, start))
        yield filter_objects(batch, _find_non_object)


def filter_objects(batch: JsonObjects, find_error: Callable[[Any], str | None]) -> JsonObjects:
    """Reject each object for which `find_error` returns a cause, and return the others."""
    kept_indices = []
    for index, value in enumerate(batch.objects):
        if cause := find_error(value):
            rejects.reject_record(batch.locate_row(index), cause, json.dumps(value))
        else:
            kept_indices.append(index)
    objects = [batch.objects[index] for index in kept_indices]
    return JsonObjects(objects, select_row_locator(batch.locate_row, kept_indices))


def _find_non_object(value: Any) -> str | None:
    return None if isinstance(value, dict) else f"expected a JSON object, found {value!a:.60}."


def _find_surrogate(value: Any) -> str | None:
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        return describe_surrogate(error)
    return None


def describe_surrogate(error: UnicodeEncodeError) -> str:
    """Return the cause for a record whose encoding to UTF-8 raised `error`."""
    return f"a string holds the lone surrogate {error.object[error.start]!a}, which is not Unicode."
