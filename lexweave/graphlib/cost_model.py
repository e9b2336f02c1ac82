"""The cost of a superstep in which every vertex sends along every edge, as in PageRank."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.graphlib.formats.edge_files import EdgeReader
from lexweave.io.paths import InputFile
from lexweave.job.cost import (
    ClusterShape,
    Cost,
    extrapolate_distinct_count,
    measure_slowdown,
    sample_batches,
)
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import compute_remainders, hash_keys, intern_keys

#: On the reference machine of `measure_slowdown`.
_SECONDS_PER_EDGE, _SECONDS_PER_MESSAGE, _SECONDS_PER_VERTEX = 3.3e-9, 5.2e-9, 7.5e-9
_SECONDS_PER_SHARD, _SECONDS_PER_SHARD_PAIR = 2.4e-4, 7.5e-8
_BYTES_PER_VERTEX, _BYTES_PER_SLOT, _BYTES_PER_MESSAGE = 40, 8, 8
_BYTES_PER_EDGE, _BYTES_PER_WEIGHT, _BYTES_PER_SHARD_PAIR = 4, 8, 16
#: Loading holds each edge three times: as read, as sent and as sorted.
_LOADING_BYTES_PER_EDGE, _LOADING_BYTES_PER_WEIGHT = 36, 24


class GraphSize(NamedTuple):
    vertex_count: float
    #: The number of edges in the input, before any is mirrored or merged.
    row_count: float
    #: int32 (2, sampled_edge_count): the sampled sources and targets, as indices into `id_hashes`.
    endpoints: np.ndarray
    id_hashes: np.ndarray

    def estimate_message_count(self, shard_count: int, is_mirrored: bool) -> float:
        """Extrapolate the messages: the distinct pairs of a source shard and a target."""
        shards = compute_remainders(self.id_hashes, shard_count)
        sampled_edge_count = self.endpoints.shape[1]

        def count_sampled_messages(edge_count: int) -> int:
            edges = self.endpoints[:, :edge_count]
            sources, targets = np.hstack([edges, edges[::-1]]) if is_mirrored else edges
            return len(pc.unique(pa.array(shards[sources] << 32 | targets)))

        message_count = extrapolate_distinct_count(
            count_sampled_messages(sampled_edge_count // 2),
            count_sampled_messages(sampled_edge_count),
            sampled_edge_count / self.row_count,
        )
        edge_count = self.row_count * (1 + is_mirrored)
        return min(message_count, count_max_messages(self.vertex_count, edge_count, shard_count))


def estimate_graph_size(files: list[InputFile], reader: EdgeReader) -> GraphSize:
    """Extrapolate the size of a graph from a sample of its edge `files`."""
    batches, sampled_fraction = sample_batches(
        files, reader.can_split, lambda split: reader.read_edges(split, with_weights=False)
    )
    id_columns = [edges.sources for edges in batches] + [edges.targets for edges in batches]
    if not sum(map(len, id_columns)):
        raise InputError(f"{files[0]}: contains no edges.")
    has_string_ids = any(ids.type == TEXT for ids in id_columns)
    all_ids = pa.concat_arrays([ids.cast(TEXT) if has_string_ids else ids for ids in id_columns])
    ids, id_indices = intern_keys(all_ids)
    endpoints = id_indices.reshape(2, -1)
    half_sample_count = np.count_nonzero(np.bincount(endpoints[:, : len(all_ids) // 4].ravel()))
    vertex_count = extrapolate_distinct_count(int(half_sample_count), len(ids), sampled_fraction)
    if not has_string_ids:
        min_id, max_id = pc.min_max(ids).as_py().values()
        vertex_count = min(vertex_count, max_id - min_id + 1)
    row_count = endpoints.shape[1] / sampled_fraction
    return GraphSize(vertex_count, row_count, endpoints, hash_keys(ids))


def count_max_messages(vertex_count: float, edge_count: float, shard_count: int) -> float:
    """Return the expected number of messages if all in-degrees are equal, which maximizes it.

    A vertex receives one combined message from each shard that holds any of its in-neighbors.
    """
    return vertex_count * shard_count * (1 - (1 - 1 / shard_count) ** (edge_count / vertex_count))


def predict_superstep_cost(
    vertex_count: float,
    edge_count: float,
    cluster: ClusterShape,
    has_weights: bool = False,
    message_count: float | None = None,
) -> Cost:
    """Return the cost of one superstep. By default `message_count` is `count_max_messages`."""
    shard_count = cluster.shard_count
    if message_count is None:
        message_count = count_max_messages(vertex_count, edge_count, shard_count)
    slowdown = measure_slowdown(cluster, edge_count)
    kernel_seconds = (
        _SECONDS_PER_EDGE * edge_count
        + _SECONDS_PER_MESSAGE * message_count
        + _SECONDS_PER_VERTEX * vertex_count
        + _SECONDS_PER_SHARD_PAIR * shard_count**2
    )
    message_bytes = _BYTES_PER_MESSAGE * message_count
    vertex_bytes = _BYTES_PER_VERTEX * vertex_count
    edge_bytes = (_BYTES_PER_EDGE + _BYTES_PER_WEIGHT * has_weights) * edge_count
    offset_bytes = _BYTES_PER_SHARD_PAIR * shard_count**2
    stored_bytes = edge_bytes + _BYTES_PER_SLOT * message_count + vertex_bytes + offset_bytes
    loading_bytes = (_LOADING_BYTES_PER_EDGE + _LOADING_BYTES_PER_WEIGHT * has_weights) * edge_count
    peak_bytes = max(stored_bytes + 2 * message_bytes, loading_bytes + vertex_bytes)
    return Cost(
        work=edge_count,
        bytes_sent=message_bytes * (1 - 1 / cluster.shard_count),
        bytes_on_network=message_bytes * (1 - 1 / cluster.worker_count),
        bytes_held=stored_bytes,
        bytes_per_worker=peak_bytes / cluster.worker_count,
        core_seconds=slowdown.memory * kernel_seconds,
        interpreter_seconds=slowdown.interpreter * _SECONDS_PER_SHARD * shard_count,
    )
