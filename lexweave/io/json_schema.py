"""Infer the keys of a JSON file and their types. A key has the type of its first value."""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from lexweave.io import rejects
from lexweave.io.columns import find_column
from lexweave.io.json_objects import is_json_array, parse_array, parse_lines
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.text import TextBlock, read_blocks, read_head
from lexweave.kernels.arrays import TEXT

_SAMPLE_LINE_COUNT = 20


def sample_json_values(
    file: InputFile, encoding: str, late_keys: Sequence[str] = ()
) -> dict[str, Any]:
    """Return, for each key of the first records, the first value that determines its type.

    Each of `late_keys` that has no such value there is searched for in the whole file, ignoring
    case. The partition values are included, unless the file has no key at all.
    """
    file.read_options.refuse_table_options(file, "JSON")
    samples: dict[str, Any] = {}
    if is_json_array(file, encoding):
        samples |= _sample_array(file, encoding)
    else:
        head = read_head(file, encoding, _SAMPLE_LINE_COUNT).encode()
        block = TextBlock(head, InputSplit.from_file(file), 0, 0)
        _update_samples(samples, parse_lines(block).objects)
        typed_keys = list_typed_keys(samples) + [name for name, _ in file.partition_values]
        if missing_keys := tuple(key for key in late_keys if not find_column(typed_keys, key)):
            _update_samples(samples, [_search_keys(file, encoding, missing_keys)])
    # Spark writes an empty part for an empty partition. It has no columns.
    return samples | dict(file.partition_values) if samples else samples


def list_typed_keys(samples: dict[str, Any]) -> list[str]:
    """Return the keys whose sample is neither null nor a list of nulls."""
    return [key for key, value in samples.items() if _determines_type(value)]


def infer_json_type(sample: Any) -> pa.DataType:
    """Return the type of a JSON value. That of an object is a struct without fields."""
    if isinstance(sample, list):
        return pa.list_(infer_json_type(next(filter(_determines_type, sample), None)))
    if isinstance(sample, dict):
        return pa.struct([])
    return TEXT if isinstance(sample, str) else pa.infer_type([sample])


def has_key(data: bytes, name: str) -> bool:
    """Return whether a record of the JSON Lines `data` has a non-null top-level key `name`.

    Only the lines that contain the key are parsed. Malformed ones are left to the reader.
    """
    for line in _find_matching_lines(data, _compile_key_pattern((name,))):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            continue
        key = find_column(list(record), name) if isinstance(record, dict) else None
        if key is not None and record[key] is not None:
            return True
    return False


def _find_matching_lines(data: bytes, pattern: re.Pattern[bytes]) -> Iterator[bytes]:
    line_stop = 0
    while match := pattern.search(data, line_stop):
        line_start = data.rfind(b"\n", 0, match.start()) + 1
        line_stop = data.index(b"\n", match.start()) + 1
        yield data[line_start:line_stop]


def _compile_key_pattern(keys: Iterable[str]) -> re.Pattern[bytes]:
    """Match any of `keys`, escaped or not, before a value other than null and []."""
    spellings = {json.dumps(key, ensure_ascii=flag) for key in keys for flag in (True, False)}
    # The opening quote stays outside the group, because `re` finds a literal prefix faster.
    alternatives = "|".join(re.escape(spelling[1:]) for spelling in sorted(spellings))
    return re.compile(rf'"(?i:{alternatives})\s*+:\s*+(?!null|\[\])'.encode())


def _determines_type(value: Any) -> bool:
    return any(map(_determines_type, value)) if isinstance(value, list) else value is not None


def _update_samples(samples: dict[str, Any], records: Sequence[dict[str, Any]]) -> None:
    for record in records:
        for key, value in record.items():
            sample = samples.get(key)
            if not _determines_type(sample) and (value is not None or sample is None):
                samples[key] = value


@functools.lru_cache(maxsize=64)
def _sample_array(file: InputFile, encoding: str) -> dict[str, Any]:
    samples: dict[str, Any] = {}
    for batch in parse_array(InputSplit.from_file(file), encoding):
        _update_samples(samples, batch.objects)
    return samples


@functools.lru_cache(maxsize=1024)
def _search_keys(file: InputFile, encoding: str, keys: tuple[str, ...]) -> dict[str, Any]:
    """Return samples of `keys` from JSON Lines. Only a block that may hold one is parsed."""
    pattern = _compile_key_pattern(keys)
    samples: dict[str, Any] = {}
    with rejects.ignore_rejects():
        for block in read_blocks(InputSplit.from_file(file), encoding):
            if pattern.search(block.data):
                _update_samples(samples, parse_lines(block).objects)
                typed_keys = list_typed_keys(samples)
                if all(find_column(typed_keys, key) for key in keys):
                    break
    return {name: samples[name] for key in keys if (name := find_column(list(samples), key))}
