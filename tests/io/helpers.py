"""Helpers for the tests of `lexweave.io`."""

from dataclasses import replace

import pyarrow as pa
from hypothesis import HealthCheck, settings

from lexweave.io import paths
from lexweave.io.delimited import read_rows
from lexweave.io.dialect import TableSpec
from lexweave.io.dialect_detection import detect_dialect
from lexweave.io.listing import list_inputs
from lexweave.io.read_options import ReadOptions
from lexweave.io.splits import compute_splits
from lexweave.io.table_reader import open_table

allow_fixture_reuse = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
TABLE_SPEC = TableSpec(("id", "text"))


def create_files(root, names, content=b"text\n"):
    for name in names:
        paths.make_directory(paths.get_parent(paths.join(root, name)))
        paths.write_bytes(paths.join(root, name), content)


def list_file(path, **options):
    return replace(list_inputs(path)[0], read_options=ReadOptions(**options))


def split_file(file, shard_count):
    return [
        split for splits in compute_splits([file], shard_count, lambda _: True) for split in splits
    ]


def read_delimited_batches(path, shard_count=1, header=None, **options):
    file = list_file(path, **options)
    dialect = detect_dialect(file, "utf-8", TABLE_SPEC, header)
    splits = split_file(file, shard_count)
    return [rows for split in splits for rows in read_rows(split, dialect, "utf-8", 64)]


def read_delimited_rows(path, shard_count=1, header=None, **options):
    return [
        list(row)
        for rows in read_delimited_batches(path, shard_count, header, **options)
        for row in zip(
            *(rows.get_text(i).to_pylist() for i in range(rows.dialect.column_count)), strict=True
        )
    ]


def read_columns(file, names, shard_count=1):
    table = open_table(file, "utf-8")
    splits = split_file(file, shard_count)
    batches = [batch for split in splits for batch in table.read_batches(split, names)]
    return pa.concat_tables(batch.table for batch in batches).to_pydict()
