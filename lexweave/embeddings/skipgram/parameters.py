"""The input and output vectors on the shards: initialize, synchronize replicas, and extract them.

During training the rows are in the order of a `VocabularyPartition`, padded for SIMD.
"""

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.embeddings.skipgram.partition import VocabularyPartition
from lexweave.engine.aggregators import compute_slice_offsets
from lexweave.engine.collectives import routes
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.engine.storage import Broadcast
from lexweave.kernels.simd import pad_rows

#: Shard arrays, float32 (row_count, padded dim): the vectors of centre words and of context words.
INPUT_VECTORS, OUTPUT_VECTORS = "skipgram.inputs", "skipgram.outputs"
REPLICA_ROUTES = _CLIENT_ROUTE, _OWNER_ROUTE = "skipgram.replicas", "skipgram.averaged_words"


@writes(INPUT_VECTORS, OUTPUT_VECTORS)
def initialize_vectors(shard: Shard, partition: VocabularyPartition, dim: int) -> None:
    """Set the input vectors uniformly in [-1 / dim, 1 / dim), and the output vectors to zero."""
    row_count = len(partition.get_shard_words(shard.index))
    vectors = (shard.rng("vectors").random((row_count, dim), np.float32) * 2 - 1) / dim
    shard[INPUT_VECTORS] = pad_rows(vectors)
    shard[OUTPUT_VECTORS] = pad_rows(np.zeros_like(vectors))


def assign_vectors(
    engine: Engine, shared_partition: Broadcast, source: ShardedVectors, target_name: str
) -> None:
    """Copy `source`, in vocabulary order, to every replica in `target_name`. Skip rows of NaN."""
    engine.defer(
        step(_send_to_replicas, shared_partition, source),
        step(_overwrite_rows, target_name, writes=[target_name]),
    )


def _send_to_replicas(shard: Shard, partition: VocabularyPartition, source: ShardedVectors) -> None:
    local_words, row_words = source.get_shard_rows(shard.index), partition.row_words
    rows = np.flatnonzero((local_words.start <= row_words) & (row_words < local_words.stop))
    vectors = shard[source.name][row_words[rows] - local_words.start]
    has_vector = ~np.isnan(vectors[:, 0])
    rows, vectors = rows[has_vector], vectors[has_vector]
    offsets = np.searchsorted(rows, partition.row_starts)
    target_rows = rows - np.repeat(partition.row_starts[:-1], np.diff(offsets))
    shard.send(offsets, target_rows, vectors)


def _overwrite_rows(shard: Shard, target_name: str) -> None:
    rows, vectors = shard.inbox().columns()
    shard[target_name][rows, : vectors.shape[1]] = vectors


def create_replica_routes(engine: Engine, shared_partition: Broadcast) -> None:
    """Store `REPLICA_ROUTES`, on which `average_replicas` sends the rows of replicated words."""
    engine.defer(step(_send_replicated_words, shared_partition), step(_receive_replicated_words))


@writes(_CLIENT_ROUTE)
def _send_replicated_words(shard: Shard, partition: VocabularyPartition) -> None:
    # Replicated words have the lowest ids, so they are a shard's first rows.
    words = partition.get_shard_words(shard.index).astype(np.int64)
    shard[_CLIENT_ROUTE] = routes.send_keys(shard, words[words < partition.replicated_word_count])


@writes(_OWNER_ROUTE)
def _receive_replicated_words(shard: Shard) -> None:
    shard[_OWNER_ROUTE] = routes.receive_keys(shard).route


def average_replicas(engine: Engine) -> None:
    """Set every replica of a word to the mean of its replicas."""
    engine.defer(step(_send_replicas), step(_reply_with_means), step(_store_means))


def _send_replicas(shard: Shard) -> None:
    route: routes.ClientRoute = shard.values[_CLIENT_ROUTE]
    if row_count := route.offsets[-1]:
        matrices = shard[INPUT_VECTORS], shard[OUTPUT_VECTORS]
        routes.send_to_owners(shard, route, np.hstack([rows[:row_count] for rows in matrices]))


def _reply_with_means(shard: Shard) -> None:
    route: routes.OwnerRoute = shard.values[_OWNER_ROUTE]
    if route.owned_count:
        means = routes.reduce_from_clients(shard, route)
        means /= np.bincount(route.indices)[:, None]
        routes.send_to_clients(shard, route, means)


@writes(INPUT_VECTORS, OUTPUT_VECTORS)
def _store_means(shard: Shard) -> None:
    route: routes.ClientRoute = shard.values[_CLIENT_ROUTE]
    if row_count := route.offsets[-1]:
        means = routes.receive_from_owners(shard, route)
        row_length = means.shape[1] // 2
        shard[INPUT_VECTORS][:row_count] = means[:, :row_length]
        shard[OUTPUT_VECTORS][:row_count] = means[:, row_length:]


def extract_vectors(
    engine: Engine,
    shared_partition: Broadcast,
    source_name: str,
    target_name: str,
    word_count: int,
    dim: int,
) -> ShardedVectors:
    """Copy the shard array `source_name` to `target_name`, unpadded and in vocabulary order."""
    target = ShardedVectors(target_name, compute_slice_offsets(word_count, engine.shard_count), dim)
    engine.defer(
        step(_send_in_vocabulary_order, shared_partition, source_name, target),
        step(store_vectors_by_word, target, writes=[target_name]),
    )
    return target


def _send_in_vocabulary_order(
    shard: Shard, partition: VocabularyPartition, source_name: str, target: ShardedVectors
) -> None:
    words = partition.get_shard_words(shard.index)
    shard.send(np.searchsorted(words, target.starts), words, shard[source_name][:, : target.dim])


def store_vectors_by_word(shard: Shard, target: ShardedVectors) -> None:
    """Store the messages `(word ids, vectors)`, which must cover the shard's rows, as `target`."""
    local_words = target.get_shard_rows(shard.index)
    vectors = np.empty((local_words.stop - local_words.start, target.dim), np.float32)
    words, rows = shard.inbox().columns()
    vectors[words - local_words.start] = rows
    shard[target.name] = vectors
