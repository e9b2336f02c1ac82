"""Read the small tables of relation extraction: facts, aliases and predictions."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError, describe_error
from lexweave.io import rejects
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_reader import ColumnBatch, ColumnSchema
from lexweave.kernels.arrays import TEXT, to_numpy

ARGUMENT_COLUMNS = ("head", "tail")
#: A space is no delimiter, because names contain spaces.
_DELIMITERS = "\t;|,"
FACT_SCHEMA = ColumnSchema(
    {
        "head": ("head", "subject"),
        "relation": ("relation", "predicate"),
        "tail": ("tail", "object"),
    },
    3,
    _DELIMITERS,
)
PREDICTION_SCHEMA = ColumnSchema(
    {**FACT_SCHEMA.names, "score": ("score",), "known": ("known",)}, 4, _DELIMITERS
)
ALIAS_SCHEMA = ColumnSchema({"entity": ("entity", "name"), "alias": ("alias",)}, 1, _DELIMITERS)
#: The labels with which data sets mark an unrelated pair.
_NO_RELATION_LABELS = ("NA", "N/A", "no_relation")


def convert_rows_to_table(rows: Any, schema: ColumnSchema) -> pa.Table:
    """Convert an iterable of dicts, or of sequences in the column order of `schema`."""
    expectation = f"expected rows of ({', '.join(schema.names)})"
    if not isinstance(rows, Iterable):
        raise InputError(f"{expectation}, found {rows!r:.60}.")
    records = []
    for row_index, row in enumerate(rows):
        is_sequence = isinstance(row, Collection) and not isinstance(row, str | bytes | dict)
        if is_sequence and schema.required_count <= len(row) <= len(schema.names):
            records.append(dict(itertools.zip_longest(schema.names, row)))
        elif isinstance(row, dict):
            records.append(row)
        else:
            raise InputError(f"{expectation}; the row at index {row_index} is {row!r:.60}.")
    try:
        return pa.Table.from_pylist(records)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{expectation}, with one type in each column: {describe_error(error)}"
        ) from None


def read_entity_table(
    files: Sequence[InputFile], schema: ColumnSchema, encoding: str, header: bool | None
) -> pa.Table:
    """Read the columns of `schema` as large strings, except that integer ids keep their type.

    A row with a null or empty value in a required column is a bad record.
    """
    tables = []
    argument_types: dict[str, set[pa.DataType]] = {column: set() for column in ARGUMENT_COLUMNS}
    for file in files:
        for batch in schema.read_batches(InputSplit.from_file(file), encoding, header):
            table = _reject_incomplete_rows(batch, schema)
            if len(table):
                tables.append(table)
                for column in argument_types.keys() & batch.columns.keys():
                    argument_types[column].add(batch.columns[column].type)
    if not tables:
        raise InputError(f"{files[0]}: has no rows.")
    column_types = dict.fromkeys(schema.names, TEXT)
    for column, types in argument_types.items():
        if types and all(map(pa.types.is_integer, types)):
            column_types[column] = types.pop() if len(types) == 1 else pa.int64()
    return pa.concat_tables(tables).combine_chunks().cast(pa.schema(column_types))


def _reject_incomplete_rows(batch: ColumnBatch, schema: ColumnSchema) -> pa.Table:
    table = pa.table({column: batch.get_text(column) for column in schema.names})
    required_columns = table.column_names[: schema.required_count]
    is_incomplete = np.any([mark_blank_values(table[name]) for name in required_columns], axis=0)
    cause = f"expected {', '.join(required_columns)}; one is empty."
    return table.filter(
        rejects.reject_marked_rows(is_incomplete, batch.locate_row, lambda _: cause)
    )


def mark_blank_values(strings: pa.Array) -> np.ndarray:
    """Return bool (row_count,): whether each of `strings` is empty or only white space."""
    return to_numpy(pc.equal(pc.utf8_trim_whitespace(strings), ""))


def drop_unrelated_pairs(facts: pa.Table) -> pa.Table:
    """Remove the rows of `facts` whose relation is a label such as `NA`."""
    return facts.filter(pc.invert(pc.is_in(facts["relation"], pa.array(_NO_RELATION_LABELS, TEXT))))


def cast_to_text(table: pa.Table) -> pa.Table:
    """Cast all columns to large strings."""
    return table.cast(pa.schema(dict.fromkeys(table.column_names, TEXT)))


def get_integer_id_types(facts: pa.Table) -> dict[str, str]:
    """Return the name of the type of `head` and of `tail`, for each that holds integers."""
    return {
        field.name: str(field.type) for field in facts.schema if pa.types.is_integer(field.type)
    }
