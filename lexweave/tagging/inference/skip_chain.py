"""The skip-chain CRF of Sutton and McCallum (2004): edges join repeated names in a document.

Inference is loopy belief propagation. Each sentence is solved exactly by forward-backward, and
messages pass along the skip edges. The log partition is the Bethe approximation, which is exact
where the edges form no loop.
"""

import numpy as np

from lexweave.kernels.arrays import compute_offsets, expand_ranges
from lexweave.kernels.dense import matmul
from lexweave.tagging.inference.decoding import ChainBatch

_MAX_SWEEPS = 10
#: Propagation ends in a group of links when none of its log messages changes by this much.
_TOLERANCE = 2e-3
_MIN_PROBABILITY = np.float32(1e-30)
#: The lowest log potential of a label pair, relative to the highest.
_MIN_LOG_POTENTIAL = -30


def link_repeated_names(document_ids: np.ndarray, name_ids: np.ndarray) -> np.ndarray:
    """Link each name to its previous occurrence in the document, unless that is adjacent.

    Parameters
    ----------
    document_ids : integers (token_count,)
    name_ids : integers (token_count,); -1 for a token that is not a name

    Returns
    -------
    int64 (link_count, 2): the earlier and the later token of each link.
    """
    tokens = np.flatnonzero(name_ids >= 0)
    keys = document_ids[tokens].astype(np.int64) << 32 | name_ids[tokens]
    order = np.argsort(keys, kind="stable")
    pairs = np.column_stack([tokens[order[:-1]], tokens[order[1:]]])
    is_repeat = np.diff(keys[order]) == 0
    return pairs[is_repeat & (pairs[:, 1] - pairs[:, 0] > 1)]


def propagate_beliefs(
    chains: ChainBatch, links: np.ndarray, pair_scores: np.ndarray
) -> tuple[float, np.ndarray]:
    """Add the converged log messages of the skip edges to `chains.emissions`.

    Parameters
    ----------
    links : int64 (link_count, 2), from `link_repeated_names`
    pair_scores : float32 (label_count, width), the log potential of the labels at a link's ends

    Returns
    -------
    The term that the links add to the sum of the chains' log partitions, and the expected count of
    each label pair, float32 (label_count, label_count).
    """
    label_count, link_count = len(pair_scores), len(links)
    shift = pair_scores[:, :label_count].max()
    potentials = np.exp(np.maximum(pair_scores[:, :label_count] - shift, _MIN_LOG_POTENTIAL))
    # The earlier token of every link, and then the later one.
    endpoints = links.T.ravel()

    # Only the sentences with a link take part in the sweeps.
    endpoint_sentences = np.searchsorted(chains.offsets, endpoints, "right") - 1
    message_groups = _group_linked_sentences(endpoint_sentences, len(chains.offsets))
    sentences = np.unique(endpoint_sentences)
    lengths = np.diff(chains.offsets)[sentences]
    linked_offsets = compute_offsets(lengths)
    linked_tokens = expand_ranges(chains.offsets[sentences], lengths)
    endpoint_rows = np.searchsorted(linked_tokens, endpoints)

    messages = np.full((2 * link_count, label_count), 1 / label_count, np.float32)
    for sweep in range(_MAX_SWEEPS):
        emissions = chains.emissions[linked_tokens]
        _add_log_messages(emissions, endpoint_rows, messages)
        linked_chains = chains._replace(offsets=linked_offsets, emissions=emissions)
        beliefs = linked_chains.compute_marginals().token_probabilities
        # What a token sends along a link excludes what it received along that link.
        outgoing = beliefs[endpoint_rows, :label_count] / messages
        from_preceding, from_following = outgoing[:link_count], outgoing[link_count:]
        to_preceding = matmul(from_following, potentials.T)
        link_partitions = _sum_rows(from_preceding * to_preceding)
        new_messages = np.concatenate([to_preceding, matmul(from_preceding, potentials)])
        new_messages = np.maximum(new_messages / _sum_rows(new_messages), _MIN_PROBABILITY)
        is_changing = np.abs(np.log(new_messages / messages)).max(axis=1) >= _TOLERANCE
        if sweep == _MAX_SWEEPS - 1 or not is_changing.any():
            break
        # A converged group keeps its messages, so its result does not depend on the batch.
        is_active = np.isin(message_groups, message_groups[is_changing])
        messages[is_active] = new_messages[is_active]
    _add_log_messages(chains.emissions, endpoints, messages)
    pair_counts = potentials * matmul((from_preceding / link_partitions).T, from_following)
    log_partition = np.log(link_partitions).sum(dtype=np.float64) + np.float64(shift) * link_count
    return float(log_partition), pair_counts


def _group_linked_sentences(endpoint_sentences: np.ndarray, sentence_count: int) -> np.ndarray:
    """Return a group id for each endpoint. A group is a run of sentences that no link leaves.

    `endpoint_sentences` is int64 (2 * link_count,): the first sentence of each link, then the last.
    """
    opened, closed = (
        np.bincount(half, minlength=sentence_count) for half in np.split(endpoint_sentences, 2)
    )
    ends_group = np.cumsum(opened - closed) == 0
    return (np.cumsum(ends_group) - ends_group)[endpoint_sentences]


def _add_log_messages(emissions: np.ndarray, rows: np.ndarray, messages: np.ndarray) -> None:
    """Add the logs of `messages` (2 * link_count, label_count) to those `rows` of `emissions`."""
    link_count, label_count = len(messages) // 2, messages.shape[1]
    # `+=` needs distinct rows. A token is the earlier end of at most one link, and the later end
    # of at most one.
    for half in (slice(link_count), slice(link_count, None)):
        emissions[rows[half], :label_count] += np.log(messages[half])


def _sum_rows(weights: np.ndarray) -> np.ndarray:
    """Return the row sums as a column of safe divisors."""
    return np.maximum(weights.sum(axis=1, keepdims=True), _MIN_PROBABILITY)
