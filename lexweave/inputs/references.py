"""Read the inputs of `evaluate summaries` and `evaluate keywords`, and join them by id."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from lexweave.corpus.document_reader import DocumentReader
from lexweave.corpus.ids import check_no_id_alias, normalize_ids
from lexweave.corpus.python_data import add_index_as_ids, convert_texts_to_table
from lexweave.errors import InputError
from lexweave.io import paths, results
from lexweave.io.columns import find_column, require_column
from lexweave.io.listing import list_inputs
from lexweave.io.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from lexweave.io.splits import InputSplit
from lexweave.job import staging
from lexweave.kernels.arrays import TEXT, combine_chunks
from lexweave.metrics.text_overlap import EvaluatedDocument
from lexweave.options.summarization import EvaluateSummariesOptions

_IN_MEMORY_SOURCE = "the given data"
#: An id as text, and a text or a list of texts.
type _Row = tuple[str | None, str | list[str] | None]


def read_evaluated_documents(
    options: EvaluateSummariesOptions, table_name: str, column: str, other_columns: Sequence[str]
) -> list[EvaluatedDocument]:
    """Return the predictions and the references of each document in REFERENCES.

    Parameters
    ----------
    table_name, column : where a result holds the predictions
    other_columns : the names, after `column`, that the column of references has by default
    """
    source = options.result
    if isinstance(source, str) and results.is_result(paths.make_absolute(source)):
        source = paths.join(paths.make_absolute(source), f"{table_name}.parquet")
    predictions = _read_texts_by_id(source, [column], "id", options, DEFAULT_READ_OPTIONS)
    columns = [options.reference_column] if options.reference_column else [column, *other_columns]
    references = _read_texts_by_id(
        options.references, columns, options.id_column, options, options.read_options
    )
    if missing_ids := [document_id for document_id in references if document_id not in predictions]:
        raise InputError(
            f"{len(missing_ids)} of the {len(references)} references have no result, such as id "
            f"{missing_ids[0]!r}. Check --id-column."
        )
    return [
        EvaluatedDocument(predictions[document_id], texts)
        for document_id, texts in references.items()
    ]


def _read_texts_by_id(
    source: Any,
    columns: Sequence[str],
    id_column: str,
    options: EvaluateSummariesOptions,
    read_options: ReadOptions,
) -> dict[str, list[str]]:
    """Read the first of `columns` that exists. Rows may share an id, and a row may hold a list.

    Ids are compared as text, so that the integers of a result match those of a CSV file.
    """
    is_path = isinstance(source, str | os.PathLike)
    if is_path:
        files = [replace(file, read_options=read_options) for file in list_inputs(source)]
        rows = [row for file in files for row in _read_file_rows(file, columns, id_column, options)]
    else:
        rows = list(_read_table_rows(source, columns, id_column))
    has_ids = any(document_id is not None for document_id, _ in rows)
    texts_by_id: dict[str, list[str]] = {}
    for row_index, (document_id, value) in enumerate(rows):
        if document_id is None:
            if has_ids:
                label = source if is_path else _IN_MEMORY_SOURCE
                raise InputError(f"{label}: row {row_index + 1}: {id_column!r} is null or missing.")
            document_id = str(row_index)
        texts = value if isinstance(value, list) else [value or ""]
        texts_by_id.setdefault(document_id, []).extend(texts)
    return texts_by_id


def _read_table_rows(source: Any, columns: Sequence[str], id_column: str) -> Iterator[_Row]:
    source = add_index_as_ids(source, columns[0], id_column)
    table = staging.convert_to_arrow(source) or convert_texts_to_table(
        source, columns[0], [*columns, id_column]
    )
    file, column_names = paths.InputFile(_IN_MEMORY_SOURCE, 0), table.column_names
    column = require_column(file, column_names, *columns, remedy="Name it with --reference-column.")
    if id_column == "id" and not find_column(column_names, id_column):
        check_no_id_alias(file, column_names)
        ids = pa.nulls(len(table))
    else:
        ids = combine_chunks(table[require_column(file, column_names, id_column)])
    id_texts = normalize_ids(ids, file, id_column).cast(TEXT)
    return zip(id_texts.to_pylist(), table[column].to_pylist(), strict=True)


def _read_file_rows(
    file: paths.InputFile, columns: Sequence[str], id_column: str, options: EvaluateSummariesOptions
) -> Iterator[_Row]:
    reader = DocumentReader(
        options.encoding,
        columns[0],
        header=options.header,
        text_aliases=tuple(columns[1:]),
        text_option="--reference-column",
        id_column=id_column,
        root=paths.get_parent(file.path),
    )
    for batch in reader.read_documents(InputSplit.from_file(file)):
        values = batch.texts if batch.sentences is None else batch.sentences
        yield from zip(batch.ids.cast(TEXT).to_pylist(), values.to_pylist(), strict=True)
