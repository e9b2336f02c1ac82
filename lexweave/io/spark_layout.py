"""Spark's rules for a directory of data files. Names are relative, with `/` between levels."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from urllib.parse import unquote

#: The directory in which a streaming query lists the files that it has committed.
STREAM_LOG = "_spark_metadata"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_LOG_NAME = re.compile(r"([0-9]+)(\.compact)?")
# No more digits than int64 always holds. `007` stays text, as it does in an id.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")

type PartitionValues = tuple[tuple[str, str | int | None], ...]


def is_hidden(name: str) -> bool:
    """Return whether Spark skips a file or directory with this base name."""
    is_metadata = name.startswith("_") and "=" not in name
    return is_metadata or name.startswith(".") or name.endswith("._COPYING_")


def parse_partition_values(names: Sequence[str]) -> list[PartitionValues]:
    """Return each file's `name=value` directories. A column of only integers has `int` values."""
    rows = [_parse_directories(name) for name in names]
    text_columns = {
        column
        for row in rows
        for column, value in row.items()
        if value is not None and not _INTEGER.fullmatch(value)
    }
    return [
        tuple(
            (column, value if value is None or column in text_columns else int(value))
            for column, value in row.items()
        )
        for row in rows
    ]


def _parse_directories(name: str) -> dict[str, str | None]:
    assignments = (directory.partition("=") for directory in name.split("/")[:-1])
    return {
        unquote(column): None if value == _NULL_PARTITION else unquote(value)
        for column, separator, value in assignments
        if column and separator
    }


def select_current_logs(names: Iterable[str]) -> list[str]:
    """Return the last compacted log among `names` and all later logs, in batch order."""
    logs = sorted(filter(None, map(_LOG_NAME.fullmatch, names)), key=lambda log: int(log[1]))
    first_batch = max((int(log[1]) for log in logs if log[2]), default=0)
    return [log[0] for log in logs if int(log[1]) >= first_batch]


def parse_committed_paths(logs: Iterable[bytes]) -> set[str]:
    """Return the paths that `logs` list. Each log is a version line, then JSON Lines."""
    committed = set()
    for log in logs:
        for entry in map(json.loads, log.splitlines()[1:]):
            if entry.get("action") == "delete":
                committed.discard(unquote(entry["path"]))
            else:
                committed.add(unquote(entry["path"]))
    return committed


def find_relative_name(path: str, names: Collection[str]) -> str | None:
    """Return the longest of `names` that ends `path`. A log keeps its paths after a move."""
    parts = path.split("/")
    suffixes = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((suffix for suffix in suffixes if suffix in names), None)
