"""A batch of documents: the input of every component."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import compute_offsets, to_numpy


class DocumentBatch(NamedTuple):
    """Columns with one row for each document. Strings are large strings, and none is null."""

    #: The id column, a wiki article's id or a text file's name; else the row index, as int64.
    #: All batches of a `DocumentSet` have its `id_type`.
    ids: pa.Array
    #: As written. Listed sentences are joined by line breaks, and listed tokens by spaces.
    texts: pa.Array
    #: If the input listed them, the sentences of each document (lists of strings), else None.
    sentences: pa.Array | None
    #: The other requested columns, with their stored types.
    columns: dict[str, pa.Array]
    language: str = "en"
    tokenization_version: int = TOKENIZATION_VERSION

    def take(self, rows: np.ndarray) -> "DocumentBatch":
        """Return the documents at the integer indices `rows`."""
        return self._map_columns(lambda column: column.take(rows))

    def slice(self, start: int, stop: int) -> "DocumentBatch":
        """Return the documents [start, stop), without copying."""
        return self._map_columns(lambda column: column[start:stop])

    def assign_row_numbers(self, first_row: int) -> "DocumentBatch":
        """Identify the documents by row index. `ids` is null, or counts earlier rejected rows."""
        rejected_counts = to_numpy(self.ids.cast(pa.int64()).fill_null(0))
        return self._replace(ids=pa.array(first_row + rejected_counts + np.arange(len(self.ids))))

    def compute_byte_offsets(self) -> np.ndarray:
        """Return int64 (document_count + 1,) cumulative text sizes, with 1 added to each size."""
        return compute_offsets(to_numpy(pc.binary_length(self.texts)) + 1)

    def _map_columns(self, function: Callable[[pa.Array], pa.Array]) -> "DocumentBatch":
        return self._replace(
            ids=function(self.ids),
            texts=function(self.texts),
            sentences=None if self.sentences is None else function(self.sentences),
            columns={name: function(column) for name, column in self.columns.items()},
        )


def concatenate_documents(batches: Sequence[DocumentBatch]) -> DocumentBatch:
    """Concatenate one or more `batches` that have the same columns, types and language."""
    first_batch = batches[0]
    if len(batches) == 1:
        return first_batch
    sentences = None
    if first_batch.sentences is not None:
        sentences = pa.concat_arrays([batch.sentences for batch in batches])
    return first_batch._replace(
        ids=pa.concat_arrays([batch.ids for batch in batches]),
        texts=pa.concat_arrays([batch.texts for batch in batches]),
        sentences=sentences,
        columns={
            name: pa.concat_arrays([batch.columns[name] for batch in batches])
            for name in first_batch.columns
        },
    )
