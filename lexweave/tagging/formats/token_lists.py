"""Read JSON or Parquet records that have a list of tokens and, optionally, a list of labels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io import rejects
from lexweave.io.columns import find_column, require_column
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import RowLocator, TableBatch
from lexweave.io.table_reader import TableFile, open_table
from lexweave.kernels.arrays import (
    TEXT,
    compute_offsets,
    expand_row_indices,
    is_list,
    is_text,
    to_numpy,
)
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.formats import label_names
from lexweave.tagging.formats.reader_config import SequenceReaderConfig
from lexweave.tagging.formats.record_columns import (
    LABEL_KEYS,
    TOKEN_KEYS,
    find_id_column,
    find_list_column,
    is_flat_list,
    is_nested_list,
)


class _ListColumns(NamedTuple):
    """The names of the columns to read."""

    tokens: str
    labels: str | None
    document: str | None


class _FlatLists(NamedTuple):
    """A column of lists, in which a null list is empty."""

    #: Large strings.
    items: pa.Array
    #: Integer (row_count,).
    lengths: np.ndarray

    @classmethod
    def from_column(cls, column: pa.Array) -> "_FlatLists":
        lists = column if is_list(column.type) else column.cast(pa.list_(TEXT))
        return cls(lists.flatten().cast(TEXT), to_numpy(pc.list_value_length(lists).fill_null(0)))

    def find_rows(self, is_marked: np.ndarray) -> np.ndarray:
        """Return the row of every item that bool `is_marked` (item_count,) marks."""
        return expand_row_indices(compute_offsets(self.lengths))[is_marked]

    def filter_rows(self, is_kept: np.ndarray) -> "_FlatLists":
        items = self.items.filter(np.repeat(is_kept, self.lengths))
        return _FlatLists(items, self.lengths[is_kept])


def read_token_lists(split: InputSplit, config: SequenceReaderConfig) -> Iterator[SequenceBatch]:
    """Yield a sentence for every record, and reject the malformed records."""
    table = open_table(split.file, config.encoding)
    if table is None:
        return
    columns = _choose_columns(table, config)
    config.check_no_feature_columns(split.file)
    names = config.label_names or label_names.read_stored_names(table, columns.labels or "")
    for batch in table.read_batches(split, [name for name in columns if name is not None]):
        yield _convert_batch(batch, columns, names, config.purpose == "tag")


def _choose_columns(table: TableFile, config: SequenceReaderConfig) -> _ListColumns:
    file, needs_labels = table.file, config.purpose != "tag"
    token_keys = [config.token_column] if config.token_column else TOKEN_KEYS
    if config.label_column:
        label_keys = [config.label_column]
    else:
        label_keys = [*LABEL_KEYS, "label"] if needs_labels else [*LABEL_KEYS]
    types = table.read_column_types()
    if not find_list_column(types, label_keys):
        types = table.read_column_types(label_keys)
    remedy = "Name the list of tokens with --token-column, or a text with --text-column."
    tokens = find_list_column(types, token_keys)
    tokens = tokens or require_column(file, list(types), *token_keys, remedy=remedy)
    labels = find_list_column(types, label_keys)
    # A column of another type is chosen so that the error can describe it.
    if not labels and config.label_column:
        labels = require_column(file, list(types), config.label_column)
    elif not labels and needs_labels:
        labels = find_column(list(types), *LABEL_KEYS)
    _check_list_type(file, "token", tokens, types[tokens])
    if labels:
        _check_list_type(file, "label", labels, types[labels])
    id_column = find_id_column(file, config)
    return _ListColumns(tokens, labels, id_column.name if id_column else None)


def _check_list_type(file: InputFile, role: str, name: str, data_type: pa.DataType) -> None:
    if is_flat_list(data_type) or pa.types.is_null(data_type):
        return
    if is_nested_list(data_type):
        description = "lists of lists" if is_list(data_type.value_type) else "lists of objects"
        remedy = (
            " Token objects and spans are read only beside the text that their offsets count; "
            "name its key with --text-column."
        )
    else:
        description = "strings" if is_text(data_type) else f"values of type {data_type}"
        remedy = ""
    example = '["New", "York"]' if role == "token" else '["B-LOC", "I-LOC"]'
    raise InputError(
        f"{file}: {name!r} holds {description}; expected a list of {role}s in each record, as in "
        f"{example}.{remedy}"
    )


def _convert_batch(
    batch: TableBatch, columns: _ListColumns, names: tuple[str, ...], is_tagging: bool
) -> SequenceBatch:
    """`names` are those of integer labels. Tagging needs document ids, and no label names."""
    causes_by_row: dict[int, str] = {}
    tokens = _FlatLists.from_column(batch.get_column(columns.tokens))
    fields = {"token": tokens}
    if tokens.items.null_count:
        null_rows = tokens.find_rows(to_numpy(tokens.items.is_null()))
        causes_by_row |= dict.fromkeys(null_rows.tolist(), "a token is null.")

    label_lists = batch.get_column(columns.labels) if columns.labels else None
    if label_lists is not None and label_lists.null_count < len(batch):
        labels = _FlatLists.from_column(label_lists)
        if names or (_has_numeric_items(label_lists.type) and not is_tagging):
            labels, unnamed_causes = _name_labels(labels, names, batch.locate_row)
            causes_by_row |= unnamed_causes
        for row in np.flatnonzero(tokens.lengths != labels.lengths).tolist():
            cause = f"has {tokens.lengths[row]} tokens but {labels.lengths[row]} labels."
            causes_by_row[row] = cause
        fields["label"] = labels

    documents = batch.get_column(columns.document) if columns.document else pa.nulls(len(batch))
    if columns.document and is_tagging:
        null_rows = np.flatnonzero(to_numpy(documents.is_null(nan_is_null=True)))
        causes_by_row |= dict.fromkeys(null_rows.tolist(), "its document id is null.")
    if causes_by_row:
        is_bad = np.isin(np.arange(len(batch)), list(causes_by_row))
        is_kept = rejects.reject_marked_rows(is_bad, batch.locate_row, causes_by_row.__getitem__)
        fields = {name: lists.filter_rows(is_kept) for name, lists in fields.items()}
        documents = documents.filter(is_kept)
    offsets = compute_offsets(fields["token"].lengths)
    items = {name: lists.items for name, lists in fields.items()}
    document_markers = pa.concat_arrays([documents.cast(TEXT), pa.nulls(1, TEXT)])
    return SequenceBatch.from_fields(offsets, **items)._replace(documents=document_markers)


def _has_numeric_items(list_type: pa.DataType) -> bool:
    return pa.types.is_integer(list_type.value_type) or pa.types.is_floating(list_type.value_type)


def _name_labels(
    labels: _FlatLists, names: tuple[str, ...], locate_row: RowLocator
) -> tuple[_FlatLists, dict[int, str]]:
    """Replace numbers by `names`. Also return a cause for every row with an unnamed number."""
    named_labels, is_unnamed = label_names.apply_label_names(labels.items, names)
    rows, first_indices = np.unique(labels.find_rows(is_unnamed), return_index=True)
    unnamed_labels = named_labels.filter(is_unnamed).take(first_indices).to_pylist()
    causes = [label_names.describe_unnamed_label(label, names) for label in unnamed_labels]
    if causes and not names:
        raise InputError(f"{locate_row(int(rows[0]))}: {causes[0]}")
    return labels._replace(items=named_labels), dict(zip(rows.tolist(), causes, strict=True))
