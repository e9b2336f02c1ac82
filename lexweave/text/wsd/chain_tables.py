"""Tabulate lexical chains, and the regions where two of them overlap."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import (
    compute_offsets,
    create_list_array,
    expand_ranges,
    expand_row_indices,
)
from lexweave.lexicon.network import Network
from lexweave.text.wsd.disambiguation import SenseAssignment
from lexweave.tokenization.token_batch import TokenBatch


class LexicalChains(NamedTuple):
    """Chains in the order of their first members."""

    #: int64 (chain_count + 1,). Chain i has the members offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: int64 (member_count,): mention indices, ascending within a chain.
    mentions: np.ndarray


class _Overlaps(NamedTuple):
    """Regions from the later start of two chains to the earlier end, with members of both."""

    #: int64 (overlap_count,): the two chains, and the member that ends the region.
    preceding_chains: np.ndarray
    following_chains: np.ndarray
    last_members: np.ndarray
    #: Overlap i contains members[offsets[i]:offsets[i + 1]], in text order.
    offsets: np.ndarray
    members: np.ndarray


def create_chain_tables(
    network: Network,
    document_ids: pa.Array,
    tokens: TokenBatch,
    assignment: SenseAssignment,
    chains: LexicalChains,
) -> dict[str, pa.Table]:
    """Return the tables `chains` and `overlaps`. Chains are numbered from 0 in each document."""
    first_tokens = assignment.mentions.first_tokens[chains.mentions]
    last_tokens = assignment.mentions.last_tokens[chains.mentions]
    words = tokens.slice_source(first_tokens, last_tokens).cast(pa.string())
    starts, ends = tokens.compute_character_spans(first_tokens, last_tokens)
    synsets = network.senses.synsets[assignment.senses[chains.mentions]]
    synset_names = network.synsets.names.take(synsets).cast(pa.string())
    first_members, last_members = chains.offsets[:-1], chains.offsets[1:] - 1
    text_indices = tokens.text_indices[first_tokens[first_members]]
    chain_numbers = np.arange(len(text_indices)) - np.searchsorted(text_indices, text_indices)
    chain_columns = {
        "id": document_ids.take(text_indices),
        "chain": chain_numbers,
        "start": starts[first_members],
        "end": ends[last_members],
        "words": create_list_array(chains.offsets, words),
        "synsets": create_list_array(chains.offsets, synset_names),
        "starts": create_list_array(chains.offsets, starts),
        "ends": create_list_array(chains.offsets, ends),
    }
    overlaps = _find_overlaps(chains.offsets, first_tokens)
    overlap_columns = {
        "id": document_ids.take(text_indices[overlaps.preceding_chains]),
        "first": chain_numbers[overlaps.preceding_chains],
        "second": chain_numbers[overlaps.following_chains],
        "start": starts[first_members[overlaps.following_chains]],
        "end": ends[overlaps.last_members],
        "words": create_list_array(overlaps.offsets, words.take(overlaps.members)),
    }
    return {"chains": pa.table(chain_columns), "overlaps": pa.table(overlap_columns)}


def _find_overlaps(chain_offsets: np.ndarray, positions: np.ndarray) -> _Overlaps:
    """`positions`, int64 (member_count,), is the first token of each member."""
    first_members, last_members = chain_offsets[:-1], chain_offsets[1:] - 1
    chain_starts, chain_ends = positions[first_members], positions[last_members]
    chains = np.arange(len(chain_starts))
    following_counts = np.searchsorted(chain_starts, chain_ends) - chains - 1
    preceding, following = (
        chains.repeat(following_counts),
        expand_ranges(chains + 1, following_counts),
    )
    first_to_end = np.where(chain_ends[preceding] < chain_ends[following], preceding, following)

    # For each pair (row) and each of its two chains (column): the members within the region.
    member_keys = expand_row_indices(chain_offsets) << 32 | positions
    chain_keys = np.column_stack([preceding, following]) << 32
    range_starts = np.searchsorted(member_keys, chain_keys | chain_starts[following, None])
    range_stops = np.searchsorted(member_keys, chain_keys | chain_ends[first_to_end, None], "right")
    range_sizes = range_stops - range_starts
    kept = np.flatnonzero(range_sizes.all(axis=1))
    members = expand_ranges(range_starts[kept].ravel(), range_sizes[kept].ravel())
    offsets = compute_offsets(range_sizes[kept].sum(axis=1))
    members = members[np.lexsort((positions[members], expand_row_indices(offsets)))]
    return _Overlaps(
        preceding[kept], following[kept], last_members[first_to_end[kept]], offsets, members
    )
