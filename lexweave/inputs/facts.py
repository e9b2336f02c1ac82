"""Open the tables of facts, aliases and predictions that the relation commands take."""

import functools
from dataclasses import replace
from typing import Any

import pyarrow as pa

from lexweave.io.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from lexweave.io.table_reader import ColumnSchema
from lexweave.job.context import Job
from lexweave.job.option_spec import Options
from lexweave.kernels.arrays import TEXT
from lexweave.relations.facts import (
    ALIAS_SCHEMA,
    FACT_SCHEMA,
    convert_rows_to_table,
    drop_unrelated_pairs,
    read_entity_table,
)


def load_table(
    job: Job,
    source: Any,
    schema: ColumnSchema,
    options: Options,
    read_options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> pa.Table:
    """Read `source`, a path or Python data, with the `encoding` and `header` of `options`."""
    convert_rows = functools.partial(convert_rows_to_table, schema=schema)
    files = job.open_inputs(source, schema.known_names, convert_rows)
    files = [replace(file, read_options=read_options) for file in files]
    return read_entity_table(files, schema, options.encoding, options.header)


def load_facts(
    job: Job, source: Any, options: Options, read_options: ReadOptions = DEFAULT_READ_OPTIONS
) -> pa.Table:
    """Return the columns `head`, `relation` and `tail` of the related pairs in `source`."""
    return drop_unrelated_pairs(load_table(job, source, FACT_SCHEMA, options, read_options))


def load_aliases(job: Job, source: Any, options: Options) -> pa.Table:
    """Return the columns `entity` and `alias`. They are empty if `source` is None."""
    if source is None:
        return pa.schema(dict.fromkeys(ALIAS_SCHEMA.names, TEXT)).empty_table()
    return load_table(job, source, ALIAS_SCHEMA, options)
