"""Build lexical chains: sequences of nouns in one text whose senses are related."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.corpus.documents import DocumentBatch
from lexweave.kernels.arrays import compute_group_offsets, to_numpy
from lexweave.kernels.jit import kernel
from lexweave.kernels.sparse import make_row_stochastic
from lexweave.lexicon.network import PartOfSpeech
from lexweave.text.wsd.chain_tables import LexicalChains, create_chain_tables
from lexweave.text.wsd.disambiguation import (
    DisambiguationModel,
    SenseAssignment,
    count_tokens_and_mentions,
)
from lexweave.text.wsd.synset_graph import convert_to_scipy
from lexweave.tokenization.token_batch import GAP_SENTENCE, TokenBatch

#: A noun joins a chain if the cosine of their profiles exceeds this, after decay.
_MIN_COSINE = 0.08
#: A chain's weights decay linearly to zero over this many tokens.
_DECAY_TOKENS = 200
#: The weight of a later member with another synset than the first. It limits topic drift.
_LATER_MEMBER_WEIGHT = 0.6
#: In a network with sense counts, a member needs this probability and this hypernym depth.
_MIN_SENSE_PROBABILITY = 0.35
_MIN_DEPTH = 5
_GENERIC_SUPERSENSE = r"^noun\.(Tops|quantity|relation)$"


class LexicalChainer(NamedTuple):
    model: DisambiguationModel
    #: bool (synset_count,): specific enough to indicate a topic. None if there are no sense counts.
    is_specific: np.ndarray | None

    @classmethod
    def from_model(cls, model: DisambiguationModel) -> Self:
        network = model.lexicon.network
        if not network.senses.counts.any():
            return cls(model, None)
        is_generic = pc.match_substring_regex(network.synsets.supersenses, _GENERIC_SUPERSENSE)
        return cls(model, (network.compute_depths() >= _MIN_DEPTH) & ~to_numpy(is_generic))

    def compute_tables(self, documents: DocumentBatch) -> dict[str, pa.Table | int]:
        """Return the tables `chains` and `overlaps` of `documents`, and the batch's counters."""
        tokens, assignment = self.model.disambiguate_texts(documents.texts, documents.language)
        chains = self._find_chains(tokens, assignment)
        network = self.model.lexicon.network
        return {
            **create_chain_tables(network, documents.ids, tokens, assignment, chains),
            **count_tokens_and_mentions(tokens.token_count, assignment),
        }

    def _select_topical_mentions(
        self, tokens: TokenBatch, assignment: SenseAssignment
    ) -> np.ndarray:
        """Return the indices of the mentions that are specific nouns with a probable sense."""
        lexicon, senses = self.model.lexicon, assignment.senses
        first_tokens = assignment.mentions.first_tokens
        is_noun = np.isin(
            lexicon.parts_of_speech[senses], (PartOfSpeech.NOUN, PartOfSpeech.UNKNOWN)
        )
        # The network lacks most names, so "Mr Bush" would get the sense of the shrub.
        is_name = tokens.has_capital[first_tokens] & (
            tokens.gap_types[first_tokens] != GAP_SENTENCE
        )
        is_topical = is_noun & (~is_name | lexicon.is_name[senses])
        if self.is_specific is not None:
            is_topical &= self.is_specific[lexicon.network.senses.synsets[senses]]
            is_topical &= assignment.scores >= _MIN_SENSE_PROBABILITY
        return np.flatnonzero(is_topical)

    def _find_chains(self, tokens: TokenBatch, assignment: SenseAssignment) -> LexicalChains:
        network, mentions = self.model.lexicon.network, assignment.mentions
        nouns = self._select_topical_mentions(tokens, assignment)
        senses = assignment.senses[nouns]
        synsets, profile_rows = np.unique(network.senses.synsets[senses], return_inverse=True)
        profiles = make_row_stochastic(convert_to_scipy(self.model.walk.compute_profiles(synsets)))
        chain_ids = np.empty(len(nouns), np.int64)
        _assign_chains(
            # The gap between texts lets all weights decay to zero.
            mentions.first_tokens[nouns] + _DECAY_TOKENS * mentions.text_indices[nouns],
            profile_rows,
            profiles.indptr.astype(np.int64),
            profiles.indices.astype(np.int64),
            # Without the root, the weight of the source synset would dominate the cosine.
            np.sqrt(profiles.data),
            np.zeros((network.synset_count, 2), np.int64),
            np.zeros(network.synset_count),
            np.zeros(len(nouns)),
            chain_ids,
        )
        lemma_counts = np.bincount(np.unique(chain_ids << 32 | network.senses.lemmas[senses]) >> 32)
        is_kept = ((lemma_counts > 1) | (np.bincount(chain_ids) > 2))[chain_ids]
        _, chain_ids = np.unique(chain_ids[is_kept], return_inverse=True)
        members = nouns[is_kept][np.argsort(chain_ids, kind="stable")]
        return LexicalChains(compute_group_offsets(chain_ids, 0), members)


@kernel
def _assign_chains(
    positions: np.ndarray,
    profile_rows: np.ndarray,
    profile_offsets: np.ndarray,
    synsets: np.ndarray,
    values: np.ndarray,
    assignments: np.ndarray,
    weights: np.ndarray,
    cosines: np.ndarray,
    chain_ids: np.ndarray,
) -> None:
    """Add each noun to the most similar chain, or start one. Two chains never merge.

    Each synset belongs to the profile of one chain: the one with the highest decayed weight.

    Parameters
    ----------
    positions : int64 (noun_count,), ascending token positions
    profile_rows : int64 (noun_count,), each noun's row of the unit profiles
    profile_offsets, synsets, values : the int64, int64 and float32 CSR arrays of the profiles
    assignments : int64 zeros (synset_count, 2), scratch: a synset's chain, and when it was set
    weights : float64 zeros (synset_count,), scratch: a synset's weight in that chain
    cosines : float64 zeros (noun_count,), scratch: the current noun's cosine with each chain
    chain_ids : int64 (noun_count,), output: the index of the first noun of each noun's chain
    """
    for noun in range(len(profile_rows)):
        row = profile_rows[noun]
        entries = range(profile_offsets[row], profile_offsets[row + 1])
        best_chain = noun
        cosines[noun] = _MIN_COSINE
        for entry in entries:
            chain, position = assignments[synsets[entry]]
            decay = max(0.0, 1 - (positions[noun] - position) / _DECAY_TOKENS)
            cosines[chain] += values[entry] * weights[synsets[entry]] * decay
            best_chain = chain if cosines[chain] > cosines[best_chain] else best_chain
        chain_ids[noun] = best_chain
        cosines[noun] = 0
        member_weight = 1.0 if profile_rows[best_chain] == row else _LATER_MEMBER_WEIGHT
        for entry in entries:
            synset = synsets[entry]
            chain, position = assignments[synset]
            cosines[chain] = 0
            weight = values[entry] * member_weight
            if weight >= weights[synset] * (1 - (positions[noun] - position) / _DECAY_TOKENS):
                assignments[synset, 0] = best_chain
                assignments[synset, 1] = positions[noun]
                weights[synset] = weight
