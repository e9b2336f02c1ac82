"""Word vectors from the truncated SVD of a sharded PPMI matrix.

The matrix holds positive pointwise mutual information (Levy, Goldberg and Dagan, 2015), and is
factorized by randomized subspace iteration (Halko, Martinsson and Tropp, 2011, algorithm 4.4).

Row or column i is on shard `i % shard_count`, which spreads the dense ones. Each shard holds its
rows of the matrix and of its transpose, so that a product needs only the all-gathered other factor.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors, compute_gram_matrix
from lexweave.corpus.encoder import EncodedCorpus
from lexweave.corpus.token_stream import WORD_BITS, TokenStream
from lexweave.embeddings.skipgram.pairs import generate_window_pairs, read_corpus_slice
from lexweave.embeddings.skipgram.parameters import store_vectors_by_word
from lexweave.embeddings.skipgram.partition import (
    NOISE_POWER,
    VocabularyPartition,
    partition_vocabulary,
)
from lexweave.engine.aggregators import Aggregate, compute_slice_offsets
from lexweave.engine.driver import Engine
from lexweave.engine.messages import group_indices
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.graphlib.matrix_product import multiply_csr_by_rows
from lexweave.kernels.arrays import compute_group_offsets, expand_row_indices
from lexweave.kernels.dense import matmul
from lexweave.kernels.simd import pad_length

_PAIR_COUNTS, _ROW_TOTALS = "pmi.pair_counts", "pmi.row_totals"
_MATRIX, _TRANSPOSE = "pmi.matrix", "pmi.transpose"
#: The dense factors, float32 (rows or columns on the shard, padded rank).
_LEFT_FACTOR, _RIGHT_FACTOR = "pmi.left", "pmi.right"
_PAIRS_PER_SHARD_AND_ROUND = 1 << 23
_OVERSAMPLING, _POWER_ITERATIONS = 20, 3
#: A word's vector is its row of U * S ** _SINGULAR_VALUE_POWER.
_SINGULAR_VALUE_POWER = 0.25
#: The norm of a row's network features, relative to the norm of its PPMI entries.
_FEATURE_WEIGHT = 1.0


class _PairCounts(NamedTuple):
    #: Distinct packed pairs in ascending order, and int64 counts, both (pair_count,).
    pairs: np.ndarray
    counts: np.ndarray


class _SparseRows(NamedTuple):
    """A shard's rows in CSR form. A column index refers to the all-gathered dense factor."""

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def factorize_ppmi(
    engine: Engine,
    corpus: EncodedCorpus,
    dim: int,
    window: int,
    subsampling_threshold: float,
    features: Any = None,
) -> ShardedVectors:
    """Compute word vectors into the shard array "words".

    Parameters
    ----------
    window, subsampling_threshold : select the pairs to count, as in `SkipGramConfig`
    features : a CSR array (word_count, feature_count) with unit rows, appended as more columns
    """
    counts = corpus.vocabulary.counts
    partition = _create_strided_partition(counts, subsampling_threshold, engine.shard_count)
    stream_key = int(engine.rng("windows").integers(1 << 62))
    arguments = engine.share(partition), engine.share(corpus.stream), window, stream_key
    pair_count = corpus.stream.token_count * (window + 1)
    _count_pairs(engine, pair_count, _send_window_pairs, *arguments)
    if not _build_ppmi_matrix(engine, partition, features, dim, side_count=1):
        raise InputError("no two words occur together more often than by chance. Add text.")
    return _factorize_matrix(engine, len(counts), dim, "words")


def factorize_adjacent_ppmi(
    engine: Engine, corpus: EncodedCorpus, dim: int, name: str
) -> ShardedVectors | None:
    """Compute vectors from each word's left and right neighbours, which are distinct contexts.

    The result is in the shard array `name`, or None if no pair of words has a positive PMI.
    """
    counts = corpus.vocabulary.counts
    partition = _create_strided_partition(counts, 0, engine.shard_count)
    arguments = partition.row_bits, engine.share(corpus.stream)
    _count_pairs(engine, 2 * corpus.stream.token_count, _send_adjacent_pairs, *arguments)
    if not _build_ppmi_matrix(engine, partition, None, dim, side_count=2):
        engine.drop(_MATRIX, _TRANSPOSE, _RIGHT_FACTOR)
        return None
    return _factorize_matrix(engine, len(counts), dim, name)


def _factorize_matrix(engine: Engine, word_count: int, dim: int, name: str) -> ShardedVectors:
    singular_values = _run_subspace_iteration(engine)[:dim]

    # The left factor is U * S.
    scales = np.maximum(singular_values, 1e-30) ** (_SINGULAR_VALUE_POWER - 1)
    scales = (scales * (singular_values > 0)).astype(np.float32)
    words = ShardedVectors(name, compute_slice_offsets(word_count, engine.shard_count), dim)
    engine.defer(
        step(_send_word_vectors, scales, words.starts),
        step(store_vectors_by_word, words, writes=[words.name]),
    )
    engine.drop(_MATRIX, _TRANSPOSE, _LEFT_FACTOR, _RIGHT_FACTOR)
    return words


def _create_strided_partition(
    counts: np.ndarray, subsampling_threshold: float, shard_count: int
) -> VocabularyPartition:
    """Return a partition with no replicas, of which only the fields for making pairs are valid."""
    rows, shards = np.divmod(np.arange(len(counts)), shard_count)
    row_bits = max(1, int(rows[-1]).bit_length())
    return partition_vocabulary(counts, subsampling_threshold, 1)._replace(
        replica_addresses=(shards << row_bits | rows).astype(np.uint32),
        row_bits=row_bits,
        shard_bits=(shard_count - 1).bit_length(),
    )


def _count_pairs(
    engine: Engine, pair_count: int, send_pairs: Callable[..., None], *args: Any
) -> None:
    """Store `_PairCounts` on the shard of each pair's centre word.

    `send_pairs(shard, round_index, round_count, *args)` sends about `pair_count` pairs in all.
    """
    round_count = math.ceil(pair_count / engine.shard_count / _PAIRS_PER_SHARD_AND_ROUND)
    for round_index in engine.progress.track(range(round_count), "counting"):
        engine.run(step(send_pairs, round_index, round_count, *args), step(_add_pair_counts))


def _send_adjacent_pairs(
    shard: Shard, round_index: int, round_count: int, row_bits: int, corpus: TokenStream
) -> None:
    """A right context is packed as if its shard index were higher by `shard_count`."""
    tokens, _, start, stop = read_corpus_slice(shard, corpus, round_index, round_count, 1)
    tokens = tokens[max(start - 1, 0) : stop]
    rows, shards = np.divmod(tokens & WORD_BITS, shard.shard_count)
    contexts = (shards.astype(np.int64) << row_bits | rows) << row_bits
    right = np.flatnonzero(tokens[1:] >= 0) + 1
    left = right - 1
    right_contexts = contexts[right] + (shard.shard_count << 2 * row_bits)
    pairs = np.concatenate([contexts[left] | rows[right], right_contexts | rows[left]])
    shard.send_to(np.concatenate([shards[right], shards[left]]), pairs)


def _send_window_pairs(
    shard: Shard,
    round_index: int,
    round_count: int,
    partition: VocabularyPartition,
    corpus: TokenStream,
    window: int,
    stream_key: int,
) -> None:
    corpus_slice = read_corpus_slice(shard, corpus, round_index, round_count, window)
    offsets, pairs = generate_window_pairs(
        corpus_slice, partition, window, shard.shard_count, stream_key
    )
    shard.send(offsets, pairs)


@writes(_PAIR_COUNTS)
def _add_pair_counts(shard: Shard) -> None:
    [received] = shard.inbox().columns()
    shard.record_progress(work=len(received))
    pairs, counts = np.unique(received, return_counts=True)
    if _PAIR_COUNTS in shard:
        previous: _PairCounts = shard[_PAIR_COUNTS]
        pairs = np.concatenate([previous.pairs, pairs])
        counts = np.concatenate([previous.counts, counts])
        order = np.argsort(pairs, kind="stable")
        run_starts = np.flatnonzero(np.diff(pairs[order].astype(np.int64), prepend=-1))
        pairs = pairs[order[run_starts]]
        counts = np.add.reduceat(counts[order], run_starts)
    shard[_PAIR_COUNTS] = _PairCounts(pairs, counts)


def _build_ppmi_matrix(
    engine: Engine, partition: VocabularyPartition, features: Any, dim: int, side_count: int
) -> int:
    """Replace the pair counts by the matrix, its transpose and a random right factor.

    Each context word has `side_count` columns. Return the number of entries.
    """
    rows_per_shard = -(-partition.word_count // engine.shard_count)
    features_per_shard = 0 if features is None else -(-features.shape[1] // engine.shard_count)
    columns_per_shard = side_count * rows_per_shard + features_per_shard
    engine.defer(step(_sum_row_counts, partition.row_bits, rows_per_shard))
    row_totals, shared_features = Aggregate(engine, _ROW_TOTALS), engine.share(features)
    entry_counts = engine.run(
        step(
            _store_ppmi_rows,
            row_totals,
            partition.row_bits,
            columns_per_shard,
            shared_features,
            side_count,
        ),
        step(_store_transpose, columns_per_shard, pad_length(dim + _OVERSAMPLING)),
    )
    engine.drop(_ROW_TOTALS)
    return sum(entry_counts)


@writes(_ROW_TOTALS)
def _sum_row_counts(shard: Shard, row_bits: int, rows_per_shard: int) -> None:
    pair_counts: _PairCounts = shard[_PAIR_COUNTS]
    rows = (pair_counts.pairs & ((1 << row_bits) - 1)).astype(np.int64)
    shard[_ROW_TOTALS] = np.bincount(rows, pair_counts.counts, rows_per_shard)


@writes(_PAIR_COUNTS, _MATRIX)
def _store_ppmi_rows(
    shard: Shard,
    row_totals: np.ndarray,
    row_bits: int,
    columns_per_shard: int,
    features: Any,
    side_count: int,
) -> None:
    """Store this shard's rows, and send each entry to the shard of its column."""
    pair_counts: _PairCounts = shard.pop(_PAIR_COUNTS)
    pairs, counts = pair_counts.pairs.astype(np.int64), pair_counts.counts
    shard_count, row_mask = shard.shard_count, (1 << row_bits) - 1
    rows_per_shard = len(row_totals) // shard_count
    first_row = shard.index * rows_per_shard
    rows = pairs & row_mask
    sides, context_shards = np.divmod(pairs >> (2 * row_bits), shard_count)
    context_rows = (pairs >> row_bits) & row_mask

    smoothed_totals = row_totals**NOISE_POWER
    context_probabilities = smoothed_totals / (side_count * smoothed_totals.sum())
    contexts = context_shards * rows_per_shard + context_rows
    expected_counts = row_totals[first_row + rows] * context_probabilities[contexts]
    positive = np.flatnonzero(counts > expected_counts)
    rows = rows[positive]
    columns = (context_shards * columns_per_shard + sides * rows_per_shard + context_rows)[positive]
    values = np.log(counts[positive] / expected_counts[positive])

    if features is not None:
        row_norms = np.sqrt(np.bincount(rows, values * values, rows_per_shard))
        local_features = features[shard.index :: shard_count]
        feature_rows = expand_row_indices(local_features.indptr)
        # On each shard, the feature columns follow the columns of the words.
        positions, feature_shards = np.divmod(local_features.indices, shard_count)
        feature_columns = (
            feature_shards * columns_per_shard + side_count * rows_per_shard + positions
        )
        feature_values = local_features.data * (_FEATURE_WEIGHT * row_norms[feature_rows])
        rows = np.append(rows, feature_rows)
        columns = np.append(columns, feature_columns)
        values = np.append(values, feature_values)

    values = values.astype(np.float32)
    order, offsets = group_indices(rows, rows_per_shard)
    shard[_MATRIX] = _SparseRows(offsets, columns[order].astype(np.int32), values[order])
    column_shards, local_columns = np.divmod(columns, columns_per_shard)
    global_rows = (first_row + rows).astype(np.int32)
    shard.send_to(column_shards, local_columns.astype(np.int32), global_rows, values)


@writes(_TRANSPOSE, _RIGHT_FACTOR)
def _store_transpose(shard: Shard, columns_per_shard: int, rank: int) -> int:
    """Store this shard's columns and a Gaussian right factor. Return the number of entries."""
    columns, rows, values = shard.inbox().columns()
    order = np.argsort(columns, kind="stable")
    offsets = compute_group_offsets(columns, columns_per_shard)
    shard[_TRANSPOSE] = _SparseRows(offsets, rows[order], values[order])
    shard[_RIGHT_FACTOR] = shard.rng("axes").standard_normal((columns_per_shard, rank), np.float32)
    return len(values)


def _run_subspace_iteration(engine: Engine) -> np.ndarray:
    """Leave U * S in `_LEFT_FACTOR`, and return S, float64 (rank,), in descending order."""
    left, right = Aggregate(engine, _LEFT_FACTOR), Aggregate(engine, _RIGHT_FACTOR)
    for _ in engine.progress.track(range(_POWER_ITERATIONS), "factorizing"):
        engine.defer(step(_multiply_by_factor, right, _MATRIX, _LEFT_FACTOR))
        _orthonormalize(engine, left)
        engine.defer(step(_multiply_by_factor, left, _TRANSPOSE, _RIGHT_FACTOR))
        singular_values = _orthonormalize(engine, right)
    engine.defer(step(_multiply_by_factor, right, _MATRIX, _LEFT_FACTOR))
    return singular_values


@writes(_LEFT_FACTOR, _RIGHT_FACTOR)
def _multiply_by_factor(
    shard: Shard, factor: np.ndarray, matrix_name: str, output_name: str
) -> None:
    matrix: _SparseRows = shard[matrix_name]
    shard[output_name] = multiply_csr_by_rows(matrix.offsets, matrix.columns, matrix.values, factor)
    shard.record_progress(work=len(matrix.columns))


def _orthonormalize(engine: Engine, factor: Aggregate) -> np.ndarray:
    """Replace `factor` by its left singular vectors, and return its singular values."""
    gram = engine.aggregate("pmi.gram", step(_compute_shard_gram, factor.name)).collect()
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    eigenvalues, eigenvectors = eigenvalues[::-1], eigenvectors[:, ::-1]
    singular_values = np.sqrt(eigenvalues * (eigenvalues > 1e-6 * eigenvalues[0]))
    factor.map(matmul, eigenvectors / np.where(singular_values > 0, singular_values, np.inf))
    return singular_values


def _compute_shard_gram(shard: Shard, factor_name: str) -> np.ndarray:
    return compute_gram_matrix(shard[factor_name])


def _send_word_vectors(shard: Shard, scales: np.ndarray, starts: np.ndarray) -> None:
    words = np.arange(shard.index, starts[-1], shard.shard_count)
    vectors = shard[_LEFT_FACTOR][: len(words), : len(scales)] * scales
    shard.send(np.searchsorted(words, starts), words, vectors)
