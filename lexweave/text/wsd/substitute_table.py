"""Select the senses of a network that are common and neutral enough to replace a word."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow.compute as pc

from lexweave.engine.messages import group_indices
from lexweave.kernels.arrays import to_numpy
from lexweave.lang.en.lemma_patterns import PLAIN_LEMMA
from lexweave.lexicon.network import Network, PartOfSpeech, Relation
from lexweave.text.wsd.grammar import classify_function_words
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon

#: A reader would take a synonym in another sense if this one had a lower share of its occurrences.
_MIN_SENSE_SHARE = 0.2
#: A hypernym with a lower depth is too general to replace a noun.
_MIN_HYPERNYM_DEPTH = 7
#: A synset with this many tagged occurrences shows which of its lemmas are in use.
_MIN_ATTESTED_SYNSET_COUNT = 3


class SubstituteTable(NamedTuple):
    #: int64 (synset_count + 1,). Synset i has the substitutes senses[offsets[i]:offsets[i + 1]].
    offsets: np.ndarray
    senses: np.ndarray
    #: float64 (sense_count,): higher for a frequent sense that dominates its lemma.
    frequency_scores: np.ndarray
    #: int32 (synset_count,): a more general synset that may replace each, or -1.
    parents: np.ndarray

    @classmethod
    def from_lexicon(cls, lexicon: IndexedLexicon) -> Self:
        network = lexicon.network
        senses = network.senses
        shares = _compute_sense_shares(lexicon)
        is_usable = ~lexicon.is_name & ~_mark_restricted_usage(network)
        if lexicon.is_english:
            is_plain = to_numpy(pc.match_substring_regex(network.lemmas, PLAIN_LEMMA))
            is_content_word = classify_function_words(lexicon.lemma_hashes) < 0
            is_usable &= (is_plain & is_content_word)[senses.lemmas]
        if senses.counts.any():
            is_usable &= ~_mark_obscure_senses(network) & (shares >= _MIN_SENSE_SHARE)
        parents = network.find_parents()
        if lexicon.has_grammar:
            is_noun = network.synsets.parts_of_speech == PartOfSpeech.NOUN
            has_specific_parent = is_noun & (network.compute_depths() > _MIN_HYPERNYM_DEPTH)
            parents = np.where(has_specific_parent, parents, network.synsets.heads)
        usable_senses = np.flatnonzero(is_usable)
        order, offsets = group_indices(senses.synsets[usable_senses], network.synset_count)
        return cls(offsets, usable_senses[order], (senses.counts + 1) * shares, parents)


def _compute_sense_shares(lexicon: IndexedLexicon) -> np.ndarray:
    """Return the geometric mean of each sense's share in its lemma and in its part of speech.

    The context shows the part of speech only partly: "course" is seldom read as an adverb.
    """
    lemmas, priors = lexicon.network.senses.lemmas, lexicon.priors
    entries = lemmas.astype(np.int64) * len(PartOfSpeech) + lexicon.parts_of_speech
    entry_totals = np.bincount(entries, priors)[entries]
    lemma_totals = np.bincount(lemmas, priors)[lemmas]
    return priors / np.sqrt(entry_totals * lemma_totals)


def _mark_obscure_senses(network: Network) -> np.ndarray:
    """Mark untagged senses of phrases, and of unattested lemmas that have attested synonyms."""
    _, lemmas, synsets, counts, _ = network.senses
    is_phrase = to_numpy(pc.match_substring_regex(network.lemmas, "[_-]"))[lemmas]
    is_unattested = np.bincount(lemmas, counts)[lemmas] == 0
    has_attested_synset = np.bincount(synsets, counts)[synsets] >= _MIN_ATTESTED_SYNSET_COUNT
    return (counts == 0) & (is_phrase | (is_unattested & has_attested_synset))


def _mark_restricted_usage(network: Network) -> np.ndarray:
    """Return a mask of the senses that are slang, slurs, trade names or regional words."""
    relations = network.relations
    is_domain = relations.types == Relation.OTHER
    is_lexical = relations.source_senses >= 0
    is_restricted = np.isin(network.senses.synsets, relations.sources[is_domain & ~is_lexical])
    is_restricted[relations.source_senses[is_domain & is_lexical]] = True
    return is_restricted
