"""Read edges and vertices from delimited text, Matrix Market files, JSON and Parquet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.errors import InputError
from lexweave.graphlib.formats import networkx_edges
from lexweave.graphlib.formats.id_columns import (
    find_float_id_columns,
    parse_id_columns,
    reject_out_of_range_ids,
)
from lexweave.graphlib.formats.matrix_market import MatrixHeader, read_matrix_header
from lexweave.graphlib.formats.vertex_values import ColumnSelection
from lexweave.io import rejects
from lexweave.io.dialect import Dialect, TableSpec
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import Column, RowLocator
from lexweave.io.table_reader import (
    DelimitedTable,
    TableFile,
    can_split_table,
    is_typed_table,
    open_table,
)

_SOURCE_NAMES = tuple("src source from fromnodeid node1 node_1 id1 id_1".split())
_TARGET_NAMES = tuple("dst target to tonodeid node2 node_2 id2 id_2 dest destination".split())
_WEIGHT_NAMES = ("weight", "cost", "distance", "length", "value")
_ID_NAMES = ("id", "vertex", "node")
#: Every column name that is read from a table of edges or of vertices.
COLUMN_NAMES = (*_SOURCE_NAMES, *_TARGET_NAMES, *_WEIGHT_NAMES, *_ID_NAMES)
_EDGE_TABLE_SPEC = TableSpec((*_SOURCE_NAMES, *_TARGET_NAMES, *_WEIGHT_NAMES), 2, "#%")
_VERTEX_TABLE_SPEC = TableSpec(_ID_NAMES, 1, "#%", "\t;,|")


class EdgeBatch(NamedTuple):
    #: int64 or large strings (edge_count,).
    sources: pa.Array
    targets: pa.Array
    #: float64 (edge_count,), or None if the weights were not requested.
    weights: np.ndarray | None

    def filter(self, is_kept: np.ndarray) -> "EdgeBatch":
        """Return the edges that bool (edge_count,) `is_kept` marks."""
        weights = None if self.weights is None else self.weights[is_kept]
        return EdgeBatch(self.sources.filter(is_kept), self.targets.filter(is_kept), weights)


class EdgeFormat(NamedTuple):
    """How one file stores its edges."""

    table: TableFile
    has_weights: bool
    #: The source, the target and the weight: names for Parquet and JSON, indices otherwise.
    columns: tuple[Any, ...] = (0, 1, 2)
    matrix: MatrixHeader | None = None
    #: The id columns whose integers are written as floats.
    float_id_columns: tuple[Column, ...] = ()

    @property
    def dialect(self) -> Dialect | None:
        """None for Parquet and JSON."""
        return self.table.dialect if isinstance(self.table, DelimitedTable) else None

    @property
    def is_symmetric(self) -> bool:
        """Whether the file is a matrix that stores only one of its triangles."""
        return self.matrix is not None and self.matrix.symmetry != "general"


@dataclass(frozen=True)
class EdgeReader:
    encoding: str
    #: Whether delimited text starts with a header; None detects it.
    header: bool | None

    def can_split(self, file: InputFile) -> bool:
        return can_split_table(file, self.encoding)

    def detect_format(self, file: InputFile) -> EdgeFormat | None:
        """Return how `file` stores its edges, or None if it is empty."""
        if not is_typed_table(file):
            if matrix := read_matrix_header(file, self.encoding):
                matrix_table = DelimitedTable(file, self.encoding, matrix.dialect)
                return EdgeFormat(matrix_table, matrix.dialect.column_count > 2, matrix=matrix)
            if not self.header and (dialect := networkx_edges.detect_dialect(file, self.encoding)):
                has_weights = networkx_edges.has_weight_attribute(file, self.encoding)
                return EdgeFormat(DelimitedTable(file, self.encoding, dialect), has_weights)
        table = open_table(file, self.encoding, _EDGE_TABLE_SPEC, self.header)
        if table is None:
            return None
        columns: tuple[Any, ...]
        if isinstance(table, DelimitedTable):
            columns = _find_delimited_columns(table.dialect)
        else:
            columns = (
                table.require_column(*_SOURCE_NAMES),
                table.require_column(*_TARGET_NAMES),
                table.find_column(*_WEIGHT_NAMES),
            )
        float_id_columns = find_float_id_columns(table, columns[:2])
        return EdgeFormat(table, columns[2] is not None, columns, None, float_id_columns)

    def read_edges(
        self, split: InputSplit, with_weights: bool, edge_format: EdgeFormat | None = None
    ) -> Iterator[EdgeBatch]:
        """Yield the edges of `split`. `edge_format` is `detect_format(split.file)`, if known."""
        edge_format = edge_format or self.detect_format(split.file)
        if edge_format is None:
            return
        if with_weights:
            _check_weights_are_readable(edge_format)
        id_columns = edge_format.columns[:2]
        weight_columns = edge_format.columns[2:] if with_weights else ()
        dialect = edge_format.dialect
        is_networkx = dialect is not None and dialect.has_open_last_column
        for batch in edge_format.table.read_batches(
            split, [*id_columns, *weight_columns], number_columns=weight_columns
        ):
            if is_networkx:
                batch = networkx_edges.reject_rows_without_attributes(batch)
            batch, ids = parse_id_columns(batch, id_columns, edge_format.float_id_columns)
            if edge_format.matrix:
                batch, ids = reject_out_of_range_ids(batch, ids, edge_format.matrix.vertex_count)
            sources, targets = ids
            if not with_weights:
                yield EdgeBatch(sources, targets, None)
                continue
            if is_networkx:
                weights = networkx_edges.parse_weights(batch)
            else:
                weights = batch.parse_numbers(weight_columns[0])
            yield _reject_invalid_weights(sources, targets, weights, batch.locate_row)

    def read_vertices(self, split: InputSplit) -> Iterator[pa.Array]:
        """Yield the ids in a split of a vertex file, as int64 or as large strings."""
        return (ids for ids, _ in self.read_vertex_rows(split))

    def has_vertex_column(self, file: InputFile, name: str) -> bool:
        table = open_table(file, self.encoding, _VERTEX_TABLE_SPEC)
        return table is not None and table.find_column(name) is not None

    def read_vertex_rows(
        self, split: InputSplit, value_names: Sequence[str] = ()
    ) -> Iterator[tuple[pa.Array, ColumnSelection]]:
        """Yield batches of ids, with the columns `value_names` of their rows."""
        table = open_table(split.file, self.encoding, _VERTEX_TABLE_SPEC)
        if table is None:
            if not (split.file.is_part or split.file.origin != "path"):
                raise InputError(f"{split.file}: contains no vertices.")
            return
        id_columns: list[Column]
        if isinstance(table, DelimitedTable):
            id_columns = [_find_id_column(table.dialect, _ID_NAMES) or 0]
        else:
            id_columns = [table.require_column(*_ID_NAMES)]
        value_columns: list[Column] = [table.require_column(name) for name in value_names]
        float_id_columns = find_float_id_columns(table, id_columns)
        for batch in table.read_batches(split, list(dict.fromkeys(id_columns + value_columns))):
            batch, [ids] = parse_id_columns(batch, id_columns, float_id_columns)
            yield ids, ColumnSelection(batch, value_columns)


def _find_delimited_columns(dialect: Dialect) -> tuple[int, int, int | None]:
    """Return the indices of the source, the target and the weight, if there is one."""
    source = _find_id_column(dialect, _SOURCE_NAMES)
    target = _find_id_column(dialect, _TARGET_NAMES)
    if source is None or target is None:
        # pandas writes an unnamed index column before the data.
        has_index_column = dialect.names[:1] == ("",) and dialect.column_count > 2
        source, target = (1, 2) if has_index_column else (0, 1)
    weight = _find_stored_column(dialect, _WEIGHT_NAMES)
    if weight is None:
        unnamed_columns = [index for index, name in enumerate(dialect.names) if not name]
        other_columns = set(range(dialect.column_count)) - {source, target, *unnamed_columns}
        weight = min(other_columns, default=None)
    return source, target, weight


def _find_stored_column(dialect: Dialect, names: tuple[str, ...]) -> int | None:
    return replace(dialect, partition_values=()).find_column(*names)


def _find_id_column(dialect: Dialect, names: tuple[str, ...]) -> int | None:
    """Return a stored column, else a partition column. Without a header, ids are stored."""
    stored_column = _find_stored_column(dialect, names)
    return dialect.find_column(*names) if stored_column is None and dialect.names else stored_column


def _check_weights_are_readable(edge_format: EdgeFormat) -> None:
    file, matrix = edge_format.table.file, edge_format.matrix
    if not edge_format.has_weights:
        raise InputError(f"{file}: has no weight column, which --weighted needs.")
    if matrix and (matrix.field == "complex" or "skew" in matrix.symmetry):
        raise InputError(
            f"{file}: a {matrix.field} {matrix.symmetry} matrix has complex or negative "
            "entries. Weights must be real and not negative."
        )


def _reject_invalid_weights(
    sources: pa.Array, targets: pa.Array, weights: np.ndarray, locate_row: RowLocator
) -> EdgeBatch:
    """Reject the edges whose weight is negative or not finite, and return the others."""

    def describe_row(row: int) -> str:
        return (
            f"the edge {sources[row]} -> {targets[row]} has weight {weights[row]}. "
            "Weights must be finite and not negative."
        )

    is_invalid = ~(np.isfinite(weights) & (weights >= 0))
    is_kept = rejects.reject_marked_rows(is_invalid, locate_row, describe_row)
    edges = EdgeBatch(sources, targets, weights)
    return edges if is_kept.all() else edges.filter(is_kept)
