"""TextRank's sentence graph (Mihalcea and Tarau, 2004, section 4.1), as sparse factors.

The weight of an edge is the number of shared terms divided by log |a| + log |b|. That is not a dot
product, so an edge passes through two intermediate nodes, each a term and a sentence length. The
nodes of a term are fully connected, so memory is linear only if there are few distinct lengths.
"""

import numpy as np

from lexweave.graphlib.algorithms.pagerank.transition_graphs import (
    TransitionGraphs,
    build_transition_graphs,
)
from lexweave.kernels.arrays import compute_offsets, expand_ranges
from lexweave.kernels.csr import CsrArrays
from lexweave.text.summarization.terms import TermBags
from lexweave.text.summarization.tfidf import sum_by_sentence

#: A longer sentence's length is rounded to four significant bits.
_MAX_EXACT_LENGTH = 256


def build_overlap_graphs(bags: TermBags) -> TransitionGraphs:
    """Return one graph for each group of `bags`."""
    content_counts = sum_by_sentence(bags, bags.counts * bags.is_content[bags.term_ids])
    lengths = _round_long_lengths(content_counts.astype(np.int64))
    is_shared = (bags.is_content & (bags.sentence_frequencies > 1))[bags.term_ids]
    shared_offsets = compute_offsets(is_shared)[bags.offsets]
    shared_counts = np.diff(shared_offsets)

    entry_keys = bags.term_ids[is_shared].astype(np.int64) << 32 | lengths.repeat(shared_counts)
    node_keys, node_ids = np.unique(entry_keys, return_inverse=True)
    node_count = len(node_keys)
    incidence = CsrArrays(
        shared_offsets, node_ids, np.ones(len(node_ids)), (len(lengths), node_count)
    )

    node_terms, log_lengths = node_keys >> 32, np.log(node_keys & 0xFFFFFFFF)
    first_nodes = node_terms.searchsorted(node_terms, "left")
    degrees = node_terms.searchsorted(node_terms, "right") - first_nodes
    targets = expand_ranges(first_nodes, degrees)
    weights = _compute_edge_weights(log_lengths.repeat(degrees) + log_lengths[targets])
    length_pairs = CsrArrays(compute_offsets(degrees), targets, weights, (node_count, node_count))

    loops = shared_counts * _compute_edge_weights(2 * np.log(np.maximum(lengths, 1)))
    factors = [incidence, length_pairs, incidence.transpose()]
    return build_transition_graphs(factors, bags.group_offsets, loops)


def _round_long_lengths(lengths: np.ndarray) -> np.ndarray:
    """Bound the count of distinct `lengths`. A logarithm changes by at most 1.1%."""
    mantissas, exponents = np.frexp(lengths)
    rounded = np.ldexp(np.round(16 * mantissas), exponents - 4).astype(np.int64)
    return np.where(lengths > _MAX_EXACT_LENGTH, rounded, lengths)


def _compute_edge_weights(log_length_sums: np.ndarray) -> np.ndarray:
    # The sum is 0 for two sentences of one word each.
    return 1 / np.maximum(log_length_sums, np.log(2))
