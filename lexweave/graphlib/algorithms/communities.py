"""Community detection by synchronous label propagation.

Each vertex adopts the most frequent label of its neighbors, and the smallest such label in a tie.
"""

import numpy as np

from lexweave.engine.aggregators import Aggregate
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.engine.supersteps import in_stripe
from lexweave.graphlib.graph import EDGES, VERTICES, Graph, Hubs, OutEdges, Vertices
from lexweave.graphlib.pregel import VALUES, RunStatus
from lexweave.kernels.jit import kernel

_NEXT_LABELS, _HUB_LABELS = "communities.next_labels", "communities.hub_labels"
_DEFAULT_MAX_SUPERSTEPS = 10
_BYTES_PER_MESSAGE = 24
#: A packed vote is `(slot << _LABEL_BITS | label_index) << _WEIGHT_BITS | weight`.
_LABEL_BITS, _WEIGHT_BITS = 30, 2


def propagate_labels(engine: Engine, graph: Graph, max_supersteps: int | None) -> RunStatus:
    """Store each vertex's label, a numeric id, as the shard array `VALUES`.

    `graph` must be loaded with `ParallelEdgePolicy.DIRECTIONS`, so that a neighbor in both
    directions has two votes.
    """
    if max_supersteps is None:
        max_supersteps = _DEFAULT_MAX_SUPERSTEPS
    stripe_count = engine.count_stripes(_BYTES_PER_MESSAGE * graph.max_edges_per_shard)
    hubs = engine.share(graph.hubs)
    send = step(_send_votes, Aggregate(engine, _HUB_LABELS))
    engine.defer(step(_initialize_labels, hubs))
    for superstep in engine.progress.track(range(max_supersteps), "supersteps"):
        engine.superstep(send, step(_count_votes), stripes=stripe_count)
        if not sum(engine.run(step(_update_labels, hubs))):
            return RunStatus(superstep + 1, converged=True)
    return RunStatus(max_supersteps, converged=False)


def _store_labels(shard: Shard, labels: np.ndarray, hubs: Hubs) -> None:
    shard[VALUES] = labels.copy()
    shard[_HUB_LABELS] = labels[hubs.get_shard_rows(shard.index)]


@writes(VALUES, _NEXT_LABELS, _HUB_LABELS)
def _initialize_labels(shard: Shard, hubs: Hubs) -> None:
    vertices: Vertices = shard[VERTICES]
    shard[_NEXT_LABELS] = vertices.numeric_ids.copy()
    _store_labels(shard, vertices.numeric_ids, hubs)


@writes(VALUES, _HUB_LABELS)
def _update_labels(shard: Shard, hubs: Hubs) -> int:
    """Return the number of labels that changed."""
    next_labels: np.ndarray = shard[_NEXT_LABELS]
    changed_count = int(np.count_nonzero(shard[VALUES] != next_labels))
    _store_labels(shard, next_labels, hubs)
    return changed_count


def _send_votes(shard: Shard, hub_labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Send one (label, vote count) for each target and label, which bounds a hub's messages."""
    edges: OutEdges = shard[EDGES]
    row_labels = np.concatenate([shard[VALUES], hub_labels])
    labels, label_indices = np.unique(row_labels, return_inverse=True)
    addresses = edges.compute_slot_addresses()
    is_in_stripe = in_stripe(shard, addresses)
    votes = np.empty(np.count_nonzero(is_in_stripe[edges.slots]), np.int64)
    _pack_label_votes(edges.offsets, edges.slots, edges.weights, label_indices, is_in_stripe, votes)
    votes.sort()
    keys = votes >> _WEIGHT_BITS
    run_starts = np.flatnonzero(np.diff(keys, prepend=-1))
    keys = keys[run_starts]
    vote_counts = np.add.reduceat(votes & ((1 << _WEIGHT_BITS) - 1), run_starts)
    voted_labels = labels[keys & ((1 << _LABEL_BITS) - 1)]
    shard.record_progress(work=len(votes))
    return addresses[keys >> _LABEL_BITS], np.column_stack([voted_labels, vote_counts])


@kernel
def _pack_label_votes(
    offsets: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    label_indices: np.ndarray,
    is_in_stripe: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Fill int64 `votes` with one packed vote for each edge whose target is in the stripe.

    Parameters
    ----------
    offsets, slots, weights : the fields of `OutEdges`
    label_indices : int64 (vertex_count + hub_count,)
    is_in_stripe : bool (slot_count,)
    """
    vote_count = 0
    for row in range(len(label_indices)):
        for edge in range(offsets[row], offsets[row + 1]):
            if is_in_stripe[slots[edge]]:
                key = np.int64(slots[edge]) << _LABEL_BITS | label_indices[row]
                votes[vote_count] = key << _WEIGHT_BITS | weights[edge]
                vote_count += 1


@writes(_NEXT_LABELS)
def _count_votes(shard: Shard, rows: np.ndarray, messages: np.ndarray) -> None:
    labels, label_indices = np.unique(messages[:, 0], return_inverse=True)
    vote_counts = np.zeros(len(labels), np.int64)
    _select_majority_labels(rows, label_indices, messages, labels, vote_counts, shard[_NEXT_LABELS])


@kernel
def _select_majority_labels(
    rows: np.ndarray,
    label_indices: np.ndarray,
    messages: np.ndarray,
    labels: np.ndarray,
    vote_counts: np.ndarray,
    next_labels: np.ndarray,
) -> None:
    """Set int64 `next_labels` (vertex_count,) for each of `rows`.

    Parameters
    ----------
    rows, label_indices : integers (message_count,); `rows` is ascending
    messages : int64 (message_count, 2), from `_send_votes`
    labels : int64 (label_count,), ascending
    vote_counts : int64 zeros (label_count,), a work buffer
    """
    start = 0
    while start < len(rows):
        stop = start
        best_index = label_indices[start]
        while stop < len(rows) and rows[stop] == rows[start]:
            index = label_indices[stop]
            vote_counts[index] += messages[stop, 1]
            margin = vote_counts[index] - vote_counts[best_index]
            if margin > 0 or (margin == 0 and index < best_index):
                best_index = index
            stop += 1
        next_labels[rows[start]] = labels[best_index]
        for i in range(start, stop):
            vote_counts[label_indices[i]] = 0
        start = stop
