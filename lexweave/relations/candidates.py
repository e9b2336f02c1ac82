"""Find entity mentions in sentences, and pair them into relation candidates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import (
    TEXT,
    compute_offsets,
    expand_ranges,
)
from lexweave.kernels.hashing import hash_keys
from lexweave.relations.keys import combine_keys
from lexweave.relations.knowledge_base import KnowledgeBase
from lexweave.relations.parses import DependencyParse
from lexweave.tagging.labels import Spans
from lexweave.tokenization.phrase_matcher import compute_sequence_keys
from lexweave.tokenization.token_batch import TokenBatch

#: Mentions with more tokens than this between them are not paired.
MAX_TOKENS_BETWEEN = 200
#: The two arguments of a relation, as indices.
HEAD, TAIL = range(2)
_PAIRS_PER_BATCH = 1 << 15


class EntityMentions(NamedTuple):
    """Each field has one row for each mention. The NumPy arrays are int64."""

    #: The mention is the tokens starts[i]:stops[i] of the batch.
    starts: np.ndarray
    stops: np.ndarray
    entity_keys: np.ndarray
    entity_names: pa.Array
    #: The hash of the entity type, or 0 if it is unknown.
    type_keys: np.ndarray


class CandidateBatch(NamedTuple):
    """Sentences, and the ordered pairs of their mentions that may express a relation."""

    texts: pa.Array
    tokens: TokenBatch
    parse: DependencyParse
    mentions: EntityMentions
    #: int64 (candidate_count, 2): the index in `mentions` of the head and of the tail.
    mention_indices: np.ndarray

    def compute_pair_keys(self) -> np.ndarray:
        """Return the int64 (candidate_count,) key of each candidate's entity pair."""
        head_keys, tail_keys = self.mentions.entity_keys[self.mention_indices.T]
        return combine_keys(head_keys, tail_keys)

    def find_sentence_indices(self) -> np.ndarray:
        """Return the int64 (candidate_count,) index in `texts` of each candidate."""
        head_starts = self.mentions.starts[self.mention_indices[:, HEAD]]
        return np.searchsorted(self.tokens.offsets, head_starts, "right") - 1

    def get_entity_names(self, argument: int) -> pa.Array:
        """Return the name of each candidate's `argument`, which is `HEAD` or `TAIL`."""
        return self.mentions.entity_names.take(self.mention_indices[:, argument])

    def select_candidates(self, rows: np.ndarray | slice) -> "CandidateBatch":
        """Keep the candidates `rows`, given as indices, a mask or a slice, and all sentences."""
        return self._replace(mention_indices=self.mention_indices[rows])


def match_known_names(tokens: TokenBatch, knowledge: KnowledgeBase) -> EntityMentions:
    """Find the names and aliases of `knowledge` in the sentences `tokens`.

    A capitalized name matches lower-case text only in a sentence that has no capital.
    """
    starts, stops, form_indices = knowledge.matcher.find_longest(tokens.offsets, tokens.token_keys)
    capital_offsets = compute_offsets(tokens.has_capital)
    sentence_indices = np.searchsorted(tokens.offsets, starts, "right") - 1
    is_kept = capital_offsets[stops] > capital_offsets[starts]
    is_kept |= ~knowledge.has_capital[form_indices]
    is_kept |= np.diff(capital_offsets[tokens.offsets])[sentence_indices] == 0
    form_indices = form_indices[is_kept]
    return EntityMentions(
        starts[is_kept],
        stops[is_kept],
        knowledge.entity_keys[form_indices],
        knowledge.entity_names.take(form_indices),
        np.zeros_like(form_indices),
    )


def align_tagged_entities(
    tokens: TokenBatch,
    tagged_starts: np.ndarray,
    tagged_stops: np.ndarray,
    spans: Spans,
    entity_types: list[str],
    knowledge: KnowledgeBase,
) -> EntityMentions:
    """Convert entities that were tagged on another tokenization to mentions over `tokens`.

    Parameters
    ----------
    tagged_starts, tagged_stops : int64 (tagged_token_count,)
        The byte range of each token of the other tokenization, in the source of `tokens`.
    spans : the entities, over those tokens; their type ids index `entity_types`
    """
    first_tokens, last_tokens = spans.find_bounds()
    starts, stops = find_token_ranges(
        tokens, tagged_starts[first_tokens], tagged_stops[last_tokens]
    )
    if tokens.is_particle is not None:
        stops = stops - (tokens.is_particle[stops - 1] & (stops > starts + 1))
    has_tokens = stops > starts
    starts, stops = starts[has_tokens], stops[has_tokens]
    type_keys = hash_keys(pa.array(entity_types, TEXT))[spans.type_ids[first_tokens][has_tokens]]

    names = tokens.slice_source(starts, stops - 1)
    name_offsets = compute_offsets(stops - starts)
    name_token_keys = tokens.token_keys[expand_ranges(starts, stops - starts)]
    name_keys = compute_sequence_keys(name_offsets, name_token_keys)
    entity_names, entity_keys = knowledge.resolve_names(names, name_keys)
    return EntityMentions(starts, stops, entity_keys, entity_names, type_keys)


def find_token_ranges(
    tokens: TokenBatch, byte_starts: np.ndarray, byte_stops: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and stop, int64 (range_count,), of the tokens that overlap each range."""
    starts = np.searchsorted(tokens.spans.ends, byte_starts, "right")
    return starts, np.searchsorted(tokens.spans.starts, byte_stops)


def pair_mentions(
    texts: pa.Array, tokens: TokenBatch, parse: DependencyParse, mentions: EntityMentions
) -> Iterator[CandidateBatch]:
    """Pair each mention, in both orders, with those of other entities in its sentence."""
    sentence_stops = tokens.offsets[np.searchsorted(tokens.offsets, mentions.starts, "right")]
    window_stops = np.minimum(sentence_stops, mentions.stops + MAX_TOKENS_BETWEEN + 1)
    mention_indices = np.arange(len(mentions.starts))
    partner_counts = np.searchsorted(mentions.starts, window_stops) - mention_indices - 1
    # A list of names has quadratically many pairs, so the size of a batch is bounded.
    batch_indices = np.cumsum(partner_counts) // _PAIRS_PER_BATCH
    for indices in np.split(mention_indices, np.flatnonzero(np.diff(batch_indices)) + 1):
        preceding = np.repeat(indices, partner_counts[indices])
        following = expand_ranges(indices + 1, partner_counts[indices])
        is_distinct = mentions.entity_keys[preceding] != mentions.entity_keys[following]
        preceding, following = preceding[is_distinct], following[is_distinct]
        both_orders = np.column_stack([preceding, following, following, preceding]).reshape(-1, 2)
        yield CandidateBatch(texts, tokens, parse, mentions, both_orders)
