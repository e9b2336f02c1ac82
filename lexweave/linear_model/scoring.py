"""Compute the score of each label for rows of features, and the gradient of the weights.

A feature has weights for some labels only. They are stored in a flat float32 array, the weight
table, whose elements are called cells. A feature with few labels has one cell for each weight;
these sparse cells come first. A feature with many labels has a dense row of `width` cells, which
vector instructions add at once. `width` is the label count, padded to a multiple of `LANES`.
"""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.arrays import compute_offsets, freeze_arrays, make_read_only
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.simd import (
    LANES,
    allocate_aligned,
    allocate_aligned_zeros,
    pad_length,
    prefetch,
)
from lexweave.kernels.simd_math import fma, load, splat, store
from lexweave.linear_model.features import UNIT_VALUES

#: In place of a cell count: the feature has a dense row.
_DENSE = -1
#: How many entries ahead of its use a cell is prefetched.
_PREFETCH_DISTANCE = 64


def get_dense_threshold(label_count: int) -> int:
    """Return the number of weights from which a feature is faster as a dense row."""
    return max(3, pad_length(label_count) // LANES + 1)


def count_table_cells(label_count: int, weight_counts: np.ndarray) -> int:
    """Return the table size for features with `weight_counts` (feature_count,) weights."""
    is_dense = weight_counts >= get_dense_threshold(label_count)
    sparse_cell_count = int(weight_counts.sum(where=~is_dense, dtype=np.int64))
    return pad_length(sparse_cell_count) + pad_length(label_count) * int(np.count_nonzero(is_dense))


class WeightLayout(NamedTuple):
    """The position of each weight in a weight table."""

    label_count: int
    #: int32 (feature_count + 1, 2): each feature's first cell, and its cell count or `_DENSE`.
    #: The last row has no cells, and stands for any unknown feature.
    spans: np.ndarray
    #: uint16 (sparse_cell_count,). The label of each sparse cell.
    labels: np.ndarray
    #: uint32 (weight_count,). The cell of each weight, ordered by feature and then by label.
    cells: np.ndarray
    cell_count: int

    @classmethod
    def from_label_counts(
        cls, label_count: int, weight_counts: np.ndarray, weight_labels: np.ndarray
    ) -> "WeightLayout":
        """Assign a cell to each weight.

        Parameters
        ----------
        weight_counts : integers (feature_count,), the number of weights of each feature
        weight_labels : integers (weight_count,), the label of each weight, ordered by feature
        """
        is_dense = weight_counts >= get_dense_threshold(label_count)
        sparse_offsets = compute_offsets(np.where(is_dense, 0, weight_counts))
        dense_offsets = compute_offsets(is_dense) * pad_length(label_count)
        dense_offsets += pad_length(sparse_offsets[-1])
        spans = np.zeros((len(weight_counts) + 1, 2), np.int32)
        spans[:-1, 0] = np.where(is_dense, dense_offsets[:-1], sparse_offsets[:-1])
        spans[:-1, 1] = np.where(is_dense, _DENSE, weight_counts)
        cell_labels = np.zeros(sparse_offsets[-1], np.uint16)
        cells = np.empty(len(weight_labels), np.uint32)
        _assign_cells(
            make_read_only(weight_counts.astype(np.int32)),
            make_read_only(weight_labels.astype(np.uint16)),
            spans,
            cell_labels,
            cells,
        )
        return cls(label_count, spans, cell_labels, cells, int(dense_offsets[-1]))

    def create_table(self) -> np.ndarray:
        """Return a weight table of zeros, float32 (cell_count,)."""
        return allocate_aligned_zeros((self.cell_count,))

    def fill_table(self, weights: np.ndarray) -> np.ndarray:
        """Return the weight table of `weights`, float32 (weight_count,)."""
        table = self.create_table()
        scatter_add(make_read_only(weights), make_read_only(self.cells), table)
        return table


class IndexedRows(NamedTuple):
    """Rows of features, with each feature resolved to its cells in a weight table."""

    #: uint32 (2 * row_count + 1,). Row i has the dense entries bounds[2i]:bounds[2i + 1] and the
    #: sparse entries bounds[2i + 1]:bounds[2i + 2].
    bounds: np.ndarray
    #: uint32 (entry_count,). The first cell of a dense row, or a sparse cell.
    cells: np.ndarray
    #: float32 (entry_count,), or `UNIT_VALUES`.
    values: np.ndarray

    @classmethod
    def from_features(
        cls,
        layout: WeightLayout,
        offsets: np.ndarray,
        ids: np.ndarray,
        values: np.ndarray,
        layout_indices: np.ndarray,
    ) -> "IndexedRows":
        """Resolve features to cells. Features that `layout` lacks are left out.

        Parameters
        ----------
        offsets, ids, values : as in `FeatureMatrix`
        layout_indices : int32 (id_count,), the feature of `layout` for each id, or -1
        """
        # `_resolve_cells` writes up to two entries beyond the last one that it keeps.
        capacity = len(ids) * (get_dense_threshold(layout.label_count) - 1) + 2
        bounds = np.empty(2 * len(offsets) - 1, np.uint32)
        cells = np.empty(capacity, np.uint32)
        cell_values = np.empty(capacity if len(values) else 0, np.float32)
        entry_count = _resolve_cells(
            make_read_only(offsets),
            make_read_only(ids.view(np.uint32)),
            make_read_only(values),
            layout.spans.take(layout_indices, axis=0),
            bounds,
            cells,
            cell_values,
        )
        cell_values = cell_values[:entry_count] if len(values) else UNIT_VALUES
        return cls(bounds, cells[:entry_count], cell_values)

    @property
    def row_count(self) -> int:
        return len(self.bounds) // 2

    def compute_scores(self, layout: WeightLayout, table: np.ndarray) -> np.ndarray:
        """Return float32 (row_count, width), with zeros in the padding."""
        scores = allocate_aligned((self.row_count, pad_length(layout.label_count)), np.float32)
        _score_all_rows(
            freeze_arrays(self), make_read_only(layout.labels), make_read_only(table), scores
        )
        return scores

    def add_gradient(self, table: np.ndarray, layout: WeightLayout, residuals: np.ndarray) -> None:
        """Add the gradient of the weights to `table`.

        Parameters
        ----------
        residuals : float32 (row_count, width), the gradient of the scores
        """
        _add_all_rows(
            freeze_arrays(self), make_read_only(layout.labels), make_read_only(residuals), table
        )


@helper
def _get_prefetch_cell(cells: np.ndarray, entry: np.uint64) -> np.int64:
    return np.int64(cells[min(entry + np.uint64(_PREFETCH_DISTANCE), np.uint64(len(cells) - 1))])


@helper
def _get_row_bounds(bounds: np.ndarray, row: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Return the first dense entry of `row`, its first sparse entry, and the end of both."""
    # Unsigned indices spare Numba's test for negative ones.
    index = np.uint64(2 * row)
    return (
        np.uint64(bounds[index]),
        np.uint64(bounds[index + np.uint64(1)]),
        np.uint64(bounds[index + np.uint64(2)]),
    )


@helper
def score_rows(
    rows: IndexedRows,
    cell_labels: np.ndarray,
    table: np.ndarray,
    first_row: int,
    scores: np.ndarray,
) -> None:
    """Write the scores of the rows from `first_row` on.

    Parameters
    ----------
    cell_labels : uint16, `WeightLayout.labels`
    table : float32 (cell_count,)
    scores : float32 (row_count, width), output
    """
    bounds, cells, values = rows
    width = scores.shape[1]
    for i in range(len(scores)):
        dense_start, sparse_start, stop = _get_row_bounds(bounds, first_row + i)
        for lane in range(0, width, LANES):
            sums = splat(0)
            for entry in range(dense_start, sparse_start):
                prefetch(table, _get_prefetch_cell(cells, entry) + lane)
                value = values[entry] if len(values) else np.float32(1)
                sums = fma(value, load(table, cells[entry] + lane), sums)
            store(scores, i * width + lane, sums)
        for entry in range(sparse_start, stop):
            prefetch(table, _get_prefetch_cell(cells, entry))
            value = values[entry] if len(values) else np.float32(1)
            scores[i, cell_labels[cells[entry]]] += value * table[cells[entry]]


@helper
def add_rows(
    rows: IndexedRows,
    cell_labels: np.ndarray,
    residuals: np.ndarray,
    first_row: int,
    rate: float,
    table: np.ndarray,
) -> None:
    """Add `rate` times the gradient of the weights, for the rows from `first_row` on.

    Parameters
    ----------
    cell_labels : uint16, `WeightLayout.labels`
    residuals : float32 (row_count, width), the gradient of the scores
    table : float32 (cell_count,), updated
    """
    bounds, cells, values = rows
    width = residuals.shape[1]
    step_size = np.float32(rate)
    for i in range(len(residuals)):
        dense_start, sparse_start, stop = _get_row_bounds(bounds, first_row + i)
        for lane in range(0, width, LANES):
            residual = load(residuals, i * width + lane)
            for entry in range(dense_start, sparse_start):
                prefetch(table, _get_prefetch_cell(cells, entry) + lane)
                value = step_size * values[entry] if len(values) else step_size
                cell = cells[entry] + lane
                store(table, cell, fma(value, residual, load(table, cell)))
        for entry in range(sparse_start, stop):
            prefetch(table, _get_prefetch_cell(cells, entry))
            value = step_size * values[entry] if len(values) else step_size
            table[cells[entry]] += value * residuals[i, cell_labels[cells[entry]]]


@kernel
def _score_all_rows(
    rows: IndexedRows, cell_labels: np.ndarray, table: np.ndarray, scores: np.ndarray
) -> None:
    """See `score_rows`."""
    score_rows(rows, cell_labels, table, 0, scores)


@kernel
def _add_all_rows(
    rows: IndexedRows, cell_labels: np.ndarray, residuals: np.ndarray, table: np.ndarray
) -> None:
    """See `add_rows`."""
    add_rows(rows, cell_labels, residuals, 0, 1.0, table)


@kernel
def scatter_add(values: np.ndarray, indices: np.ndarray, totals: np.ndarray) -> None:
    """Add float32 `values` (count,) to `totals` at uint32 `indices` (count,), which may repeat."""
    for i in range(len(indices)):
        totals[indices[i]] += values[i]


def gather_values(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return float32 `values[indices]`. NumPy would first copy the uint32 `indices` to int64."""
    gathered = np.empty(len(indices), np.float32)
    _gather_values_kernel(make_read_only(values), make_read_only(indices), gathered)
    return gathered


@kernel
def _gather_values_kernel(values: np.ndarray, indices: np.ndarray, gathered: np.ndarray) -> None:
    """See `gather_values`."""
    for i in range(len(indices)):
        gathered[i] = values[indices[i]]


@kernel
def _assign_cells(
    weight_counts: np.ndarray,
    weight_labels: np.ndarray,
    spans: np.ndarray,
    cell_labels: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Fill `cell_labels` and `cells`, which are `labels` and `cells` of a `WeightLayout`.

    Parameters
    ----------
    weight_counts : int32 (feature_count,)
    weight_labels : uint16 (weight_count,)
    spans : int32 (feature_count + 1, 2)
    """
    weight_index = 0
    for feature in range(len(weight_counts)):
        first_cell = spans[feature, 0]
        for i in range(weight_counts[feature]):
            label = weight_labels[weight_index]
            if spans[feature, 1] == _DENSE:
                cells[weight_index] = first_cell + label
            else:
                cells[weight_index] = first_cell + i
                cell_labels[first_cell + i] = label
            weight_index += 1


@kernel
def _resolve_cells(
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    spans: np.ndarray,
    bounds: np.ndarray,
    cells: np.ndarray,
    cell_values: np.ndarray,
) -> np.uint64:
    """Fill `bounds`, `cells` and `cell_values` of an `IndexedRows`. Return its entry count.

    Parameters
    ----------
    offsets, ids, values : as in `FeatureMatrix`, with `ids` as uint32
    spans : int32 (id_count, 2), the row of `WeightLayout.spans` for each id
    """
    # Entries are written first and kept by advancing `size`: a branch would be mispredicted.
    size = np.uint64(0)
    bounds[0] = 0
    for row in range(len(offsets) - 1):
        entries = range(np.uint64(offsets[row]), np.uint64(offsets[row + 1]))
        for entry in entries:
            cells[size] = spans[ids[entry], 0]
            if len(values):
                cell_values[size] = values[entry]
            size += np.uint64(spans[ids[entry], 1] == _DENSE)
        bounds[2 * row + 1] = size
        for entry in entries:
            first_cell = spans[ids[entry], 0]
            cell_count = np.uint64(max(spans[ids[entry], 1], 0))
            cells[size] = first_cell
            cells[size + np.uint64(1)] = first_cell + 1
            if cell_count > np.uint64(2) or len(values):
                for j in range(cell_count):
                    cells[size + j] = np.uint64(first_cell) + j
                    if len(values):
                        cell_values[size + j] = values[entry]
            size += cell_count
        bounds[2 * row + 2] = size
    return size
