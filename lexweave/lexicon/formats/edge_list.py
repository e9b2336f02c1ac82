"""Read an edge list of words, whose third column, if any, is a weight or the name of a relation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.graphlib.formats.edge_files import EdgeFormat, EdgeReader
from lexweave.io import rejects
from lexweave.io.columns import find_column
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import Column, RowLocator
from lexweave.io.table_reader import DelimitedTable, TableFile, open_table
from lexweave.kernels.arrays import TEXT, to_numpy
from lexweave.lexicon.formats.headwords import SYNONYM, MeaningTable
from lexweave.lexicon.formats.lines import find_relation_types, match_pattern
from lexweave.lexicon.network import RELATION_NAMES, PartOfSpeech

_RELATION_TYPES = {"synonym": SYNONYM, **RELATION_NAMES}
_RELATION_COLUMN_NAMES = ("relation", "relationship", "predicate")
_WEIGHT_COLUMN_NAMES = ("weight", "score")
_NUMBER = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$"


class _EdgeBatch(NamedTuple):
    sources: pa.Array
    targets: pa.Array
    #: `SYNONYM`, or the `Relation` from the source to the target.
    relation_types: np.ndarray
    weights: np.ndarray | None


def read_edge_list(file: InputFile, reader: EdgeReader) -> MeaningTable:
    """Return one meaning for each edge of positive weight. The default relation is synonymy."""
    edge_format = reader.detect_format(file)
    batches = list(_read_batches(file, reader, edge_format)) if edge_format else []
    relation_types = np.concatenate(
        [np.empty(0, np.int64), *(batch.relation_types for batch in batches)]
    )
    weight_batches = [batch.weights for batch in batches if batch.weights is not None]
    weights = np.concatenate(weight_batches, dtype=np.float64) if weight_batches else None
    kept = np.arange(len(relation_types)) if weights is None else np.flatnonzero(weights > 0)
    if not len(kept):
        raise InputError(f"{file}: holds no edges, or none with a weight above 0.")
    endpoints = [batch.sources for batch in batches] + [batch.targets for batch in batches]
    words = pa.concat_arrays([column.cast(TEXT) for column in endpoints])
    return MeaningTable(
        words.take(np.column_stack([kept, len(relation_types) + kept]).ravel()),
        np.arange(len(kept)).repeat(2),
        np.column_stack([np.full(len(kept), SYNONYM), relation_types[kept]]).ravel(),
        np.full(len(kept), PartOfSpeech.UNKNOWN),
        None if weights is None else weights[kept] / weights.max(),
    )


def _read_batches(
    file: InputFile, reader: EdgeReader, edge_format: EdgeFormat
) -> Iterator[_EdgeBatch]:
    table: TableFile | None
    if edge_format.dialect:
        table = DelimitedTable(file, reader.encoding, edge_format.dialect)
    else:
        table = open_table(file, reader.encoding)
    if table and (columns := _find_relation_columns(table, list(edge_format.columns[:2]))):
        for batch in table.read_batches(None, columns):
            yield _parse_relations([batch.get_text(column) for column in columns], batch.locate_row)
        return
    for edges in reader.read_edges(InputSplit.from_file(file), edge_format.has_weights):
        relation_types = np.full(len(edges.sources), SYNONYM)
        yield _EdgeBatch(edges.sources, edges.targets, relation_types, edges.weights)


def _find_relation_columns(table: TableFile, endpoints: list[Column]) -> list[Column]:
    """Return the columns of the source, the target, the relation and any weight; [] if no relation.

    `endpoints` are the source and the target that the edge reader chose.
    """
    relation: Column | None
    weight: Column | None
    if isinstance(table, DelimitedTable):
        relation = table.dialect.find_column(*_RELATION_COLUMN_NAMES)
        weight = table.dialect.find_column(*_WEIGHT_COLUMN_NAMES)
        if relation is None:
            relation = _detect_relation_column(table, endpoints)
        if relation in endpoints:
            endpoints = [index for index in range(3) if index != relation]
        if not table.has_header and table.stored_column_count > 3:
            weight = 2 if relation == 3 else 3
    else:
        relation = find_column(table.column_names, *_RELATION_COLUMN_NAMES)
        weight = find_column(table.column_names, *_WEIGHT_COLUMN_NAMES)
    if relation is None:
        return []
    return [*endpoints, relation, *([] if weight is None else [weight])]


def _detect_relation_column(table: DelimitedTable, endpoints: list[Column]) -> int | None:
    """Return the column with the most names of relations in the first rows, if any has one."""
    all_columns = range(table.stored_column_count)
    sample = table.read_sample(all_columns)
    if not sample or len(all_columns) < 3:
        return None
    candidates = [index for index in all_columns if index not in endpoints]
    # With no header, the relation may be in any column, but `a similar 0.5` has none.
    if not table.has_header and not match_pattern(sample.get_text(2), r"^[-+.\d,eE]+$|^\{").all():
        candidates += [1, 0]
    name_counts = [
        find_relation_types(sample.get_text(index), _RELATION_TYPES)[1].sum()
        for index in candidates
    ]
    return candidates[int(np.argmax(name_counts))] if any(name_counts) else None


def _parse_relations(columns: list[pa.Array], locate_row: RowLocator) -> _EdgeBatch:
    """Parse the text of the sources, targets, relations and any weights. Reject the bad rows."""
    sources, targets, names, *weight_columns = columns
    relation_types, is_known = find_relation_types(names, _RELATION_TYPES | {"": SYNONYM})
    is_valid = rejects.reject_marked_rows(
        ~is_known,
        locate_row,
        lambda row: (
            f"unknown relation {names[row].as_py()[:40]!r}. Use synonym, antonym, hypernym, "
            "hyponym, similar, also, other or a name from WN-LMF."
        ),
    )
    has_words = match_pattern(sources, r"\S") & match_pattern(targets, r"\S")
    is_valid &= rejects.reject_marked_rows(
        ~has_words, locate_row, lambda row: "the source or the target is empty."
    )
    weights = None
    if weight_columns:
        texts = pc.replace_substring(weight_columns[0], ",", ".")
        numerals = pc.utf8_trim_whitespace(pc.if_else(match_pattern(texts, _NUMBER), texts, "nan"))
        weights = to_numpy(numerals.cast(pa.float64()))
        is_valid &= rejects.reject_marked_rows(
            ~(np.isfinite(weights) & (weights >= 0)),
            locate_row,
            lambda row: (
                f"the weight is {texts[row].as_py()[:40]!r}; expected a non-negative number."
            ),
        )
        weights = weights[is_valid]
    return _EdgeBatch(
        sources.filter(is_valid), targets.filter(is_valid), relation_types[is_valid], weights
    )
