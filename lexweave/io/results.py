"""The format of a result directory: a manifest, and a directory of Parquet parts for each table."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.io.listing import list_inputs
from lexweave.io.parquet import open_parquet
from lexweave.kernels.arrays import is_text

FORMAT_VERSION = 2
#: The rules for splitting sentences and words. A model keeps the version that it was trained with.
TOKENIZATION_VERSION = 2
MANIFEST = "manifest.json"
#: Arrow's strings and lists have 32-bit offsets, so one row group holds fewer than 2**31 values.
MAX_ROW_GROUP_BYTES = 1 << 29


def is_result(path: str) -> bool:
    return paths.is_directory(path) and paths.exists(paths.join(path, MANIFEST))


def find_result_directory(source: Any) -> str:
    """Return the absolute path if `source` names a result, and "" for any other path or data."""
    if not isinstance(source, str | os.PathLike):
        return ""
    path = paths.make_absolute(source)
    return path if is_result(path) else ""


def get_tokenization_version(manifest: dict[str, Any]) -> int:
    """Return the version of a result's tokenization rules. Format 1 has only version 1."""
    return manifest.get("tokenization_version", 1)


def has_table(manifest: dict[str, Any], name: str) -> bool:
    return any(file.startswith(f"{name}.parquet") for file in manifest["files"])


def read_manifest(directory: str) -> dict[str, Any]:
    """Return a result's manifest, after checking its format version and the size of each part."""
    manifest = parse_manifest(directory)
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{directory}: has format {manifest['format_version']}, and this lexweave reads up to "
            f"{FORMAT_VERSION}. Upgrade lexweave."
        )
    files = paths.list_files(directory)
    for name, size in manifest["files"].items():
        if name.endswith(".parquet") and (name not in files or files[name].size != size):
            raise InputError(
                f"{directory}: {name} is missing or changed. Copy the directory again."
            )
    return manifest


def parse_manifest(directory: str) -> dict[str, Any]:
    """Return the manifest of a result of any format version, complete or not."""
    if not paths.exists(directory):
        raise InputError(f"{directory}: no such directory.")
    if paths.get_file_info(directory).is_file:
        raise InputError(
            f"{directory}: is {_describe_file(directory)}; expected a lexweave result: the "
            f"directory that a job such as `build` wrote, with its {MANIFEST}."
        )
    manifest_path = paths.join(directory, MANIFEST)
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads(paths.read_bytes(manifest_path))
        field_types = type(manifest["format_version"]), type(manifest["files"])
        if manifest["format"] == "lexweave" and field_types == (int, dict):
            return manifest
    if paths.exists(manifest_path):
        cause = f"its {MANIFEST} is damaged or another program's"
    else:
        cause = f"it has no {MANIFEST}"
    raise InputError(f"{directory}: not a lexweave result: {cause}.")


def write_part(
    directory: str, shard_index: int, columns: pa.Table | Mapping[str, Any], batch_index: int = 0
) -> None:
    """Write one part of the table in `directory`. Parts are ordered by shard and then by batch.

    `columns` is a table, or arrays by column name. The metadata of a table is not written.
    """
    table = columns if isinstance(columns, pa.Table) else pa.table(columns)
    schema = pa.schema(
        (field.name, pa.string() if is_text(field.type) else field.type) for field in table.schema
    )
    # Vectors do not compress, and the attempt takes longer than writing them.
    has_vectors = "vector" in table.column_names
    path = paths.join(directory, f"part-{shard_index:05d}-{batch_index:05d}.parquet")
    with (
        paths.open_atomic_writer(path) as stream,
        pq.ParquetWriter(
            stream,
            schema,
            use_dictionary=False,
            write_statistics=not has_vectors,
            compression="none" if has_vectors else "snappy",
        ) as writer,
    ):
        for row_group in _split_row_groups(table):
            writer.write_table(row_group.cast(schema))


def write_table(directory: str, table: pa.Table) -> None:
    """Write a table that the driver holds as the only part of the table in `directory`."""
    write_part(directory, 0, table)


def read_table(directory: str, name: str, columns: list[str] | None = None) -> pa.Table:
    """Read the whole table `name` of the result in `directory`, in order."""
    parts = []
    for file in list_inputs(paths.join(directory, f"{name}.parquet")):
        with open_parquet(file) as parquet:
            # One at a time: together, their lists may overflow Arrow's 32-bit offsets.
            row_groups = [parquet.read_row_group(i, columns) for i in range(parquet.num_row_groups)]
            parts += row_groups or [parquet.read(columns)]
    return pa.concat_tables(parts)


def _describe_file(path: str) -> str:
    with paths.open_random_access(path) as stream:
        head = stream.read(64)
    if re.match(rb"[0-9]+ [0-9]+ *\r?\n", head):
        return "a file of word2vec vectors"
    return "a Parquet file" if head.startswith(b"PAR1") else "a file"


def _split_row_groups(table: pa.Table) -> Iterator[pa.Table]:
    """Yield consecutive rows of `table`, each time one row or at most MAX_ROW_GROUP_BYTES."""
    if table.get_total_buffer_size() <= MAX_ROW_GROUP_BYTES or len(table) <= 1:
        yield table
    elif table.nbytes <= MAX_ROW_GROUP_BYTES:
        # The copy restarts the offsets at 0, so that they fit in 32 bits.
        columns = [pa.concat_arrays(column.chunks) for column in table.columns]
        yield pa.table(columns, schema=table.schema)
    else:
        middle = len(table) // 2
        yield from _split_row_groups(table[:middle])
        yield from _split_row_groups(table[middle:])
