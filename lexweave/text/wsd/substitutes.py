"""Decide which mentions may be replaced, and which synonyms fit their contexts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT, expand_ranges, to_numpy
from lexweave.lang.en import substitution_patterns as patterns
from lexweave.lang.en.inflection import PARTICIPLE, Inflector
from lexweave.lang.en.word_classes import ADJECTIVE, NOUN, VERB, VERB_ED
from lexweave.text.wsd.disambiguation import SenseAssignment
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon
from lexweave.text.wsd.substitute_table import SubstituteTable
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.token_batch import GAP_HYPHEN, GAP_SENTENCE, GAP_SPACE, TokenBatch
from lexweave.tokenization.words import clean_spellings

#: A mention whose sense has a lower probability is not replaced.
_MIN_SENSE_PROBABILITY = 0.15
#: A sense with this many tagged occurrences is replaced only by an attested one.
_MIN_COMMON_SENSE_COUNT = 30


class Substitutions(NamedTuple):
    """Possible replacements, as columns of shape (substitution_count,), sorted by mention."""

    mentions: np.ndarray
    senses: np.ndarray
    #: Inflected, in lower case.
    spellings: pa.Array


def mark_replaceable_mentions(
    lexicon: IndexedLexicon, tokens: TokenBatch, assignment: SenseAssignment
) -> np.ndarray:
    """Return bool (mention_count,): False for names, numbers and parts of larger expressions."""
    firsts, lasts = assignment.mentions.first_tokens, assignment.mentions.last_tokens
    gap_types = np.append(tokens.gap_types, GAP_SENTENCE)
    has_capital = np.append(tokens.has_capital, False)
    precedes_capital = (gap_types[lasts + 1] == GAP_SPACE) & has_capital[lasts + 1]
    text_forms = tokens.text_indices << 32 | tokens.form_ids
    is_inner_capital = tokens.has_capital & (tokens.gap_types != GAP_SENTENCE)
    occurs_as_name = np.isin(text_forms[firsts], text_forms[is_inner_capital])
    is_name = has_capital[firsts] & (occurs_as_name | precedes_capital)
    is_name |= lexicon.is_name[assignment.senses] | (has_capital[lasts] & (lasts > firsts))
    is_hyphenated = (gap_types[firsts] == GAP_HYPHEN) | (gap_types[lasts + 1] == GAP_HYPHEN)
    is_fixed = is_name | is_hyphenated | _match_tokens(tokens, firsts, r".*\d.*")
    if lexicon.has_grammar:
        is_fixed |= _mark_fixed_in_english(lexicon, tokens, assignment)
    return ~is_fixed


def _mark_fixed_in_english(
    lexicon: IndexedLexicon, tokens: TokenBatch, assignment: SenseAssignment
) -> np.ndarray:
    mentions = assignment.mentions
    firsts, lasts = mentions.first_tokens, mentions.last_tokens
    parts_of_speech = lexicon.parts_of_speech[assignment.senses]
    # "look at" must not become "see at", nor "able to" "capable to".
    has_complement = _match_next_tokens(tokens, lasts, patterns.COMPLEMENT_MARKER)
    is_passive = _match_previous_tokens(tokens, firsts, patterns.BE)
    is_passive &= _match_tokens(tokens, firsts, patterns.REGULAR_PAST)
    is_fixed = has_complement & np.isin(parts_of_speech, (VERB, ADJECTIVE)) & ~is_passive
    # "put" may be past or present.
    is_fixed |= (parts_of_speech == VERB) & _match_tokens(tokens, firsts, patterns.AMBIGUOUS_TENSE)
    # "calls for" may be a noun and a preposition.
    is_fixed |= (lasts > firsts) & _match_tokens(tokens, lasts, patterns.PREPOSITION)
    # "six" must not become "half dozen".
    is_fixed |= _match_tokens(tokens, firsts, patterns.NUMBER)
    # A singular noun with no determiner at the start of a sentence is usually a name.
    is_singular = mentions.word_classes[assignment.best_candidates] == NOUN
    is_fixed |= is_singular & tokens.has_capital[firsts]
    return is_fixed | (assignment.scores < _MIN_SENSE_PROBABILITY)


class SubstitutionFinder(NamedTuple):
    lexicon: IndexedLexicon
    table: SubstituteTable
    inflector: Inflector

    def find_substitutions(
        self,
        tokens: TokenBatch,
        assignment: SenseAssignment,
        mention_indices: np.ndarray,
        synsets: np.ndarray,
    ) -> Substitutions:
        """Return the substitutes in each `synsets[i]` that fit mention `mention_indices[i]`."""
        lexicon, table, mentions = self.lexicon, self.table, assignment.mentions
        network = lexicon.network
        sense_counts = table.offsets[synsets + 1] - table.offsets[synsets]
        senses = table.senses[expand_ranges(table.offsets[synsets], sense_counts)]
        mention_indices = mention_indices.repeat(sense_counts)
        firsts, lasts = (
            mentions.first_tokens[mention_indices],
            mentions.last_tokens[mention_indices],
        )
        original_senses = assignment.senses[mention_indices]
        lemmas = network.senses.lemmas[senses]
        original_lemmas = network.senses.lemmas[original_senses]
        lemma_spellings = network.lemmas.take(lemmas)
        original_spellings = network.lemmas.take(original_lemmas)

        is_valid = lemmas != original_lemmas
        if lexicon.has_grammar:
            word_classes = mentions.word_classes[assignment.best_candidates[mention_indices]]
            is_participle = (word_classes == VERB_ED) & _mark_participles(tokens, firsts)
            inflected = self._inflect_lemmas(
                lemmas, np.where(is_participle, PARTICIPLE, word_classes)
            )
            spellings = inflected.fill_null("")
            is_valid &= to_numpy(inflected.is_valid())
            # "come" must not become "come up".
            for other_words in ("_.*", ".*_"):
                outer_words = pc.replace_substring_regex(lemma_spellings, other_words, "")
                is_valid &= to_numpy(pc.not_equal(outer_words, original_spellings))
            # "pick up it" is ungrammatical.
            is_phrasal_verb = lexicon.parts_of_speech[senses] == VERB
            is_phrasal_verb &= to_numpy(pc.match_substring(spellings, " "))
            is_valid &= ~(
                is_phrasal_verb & _match_next_tokens(tokens, lasts, patterns.OBJECT_PRONOUN)
            )
        else:
            # With no parts of speech, an inflection cannot be transferred to the substitute.
            is_valid &= self._mark_uninflected(
                tokens.slice_source(firsts, lasts), original_spellings
            )
            spellings = pc.replace_substring(lemma_spellings, "_", " ")
        # "time" must not become "clip".
        counts = network.senses.counts
        is_valid &= (counts[senses] > 0) | (counts[original_senses] < _MIN_COMMON_SENSE_COUNT)
        is_valid &= ~self._mark_neighbor_conflicts(tokens, firsts, lasts, spellings)
        return Substitutions(
            mention_indices[is_valid], senses[is_valid], spellings.filter(is_valid)
        )

    def _inflect_lemmas(self, lemmas: np.ndarray, word_classes: np.ndarray) -> pa.Array:
        """Return each of `lemmas` (n,) in its class, or null. Inflect each distinct pair once."""
        # The classes start at `PARTICIPLE`, which is negative.
        pair_keys = lemmas.astype(np.int64) << 8 | (word_classes - PARTICIPLE)
        distinct_keys, key_indices = np.unique(pair_keys, return_inverse=True)
        spellings = self.lexicon.network.lemmas.take(distinct_keys >> 8).to_pylist()
        distinct_classes = ((distinct_keys & 0xFF) + PARTICIPLE).tolist()
        forms = map(self.inflector.inflect_lemma, spellings, distinct_classes)
        return pa.array(forms, TEXT).take(key_indices)

    def _mark_uninflected(self, source_texts: pa.Array, lemmas: pa.Array) -> np.ndarray:
        written = pc.utf8_lower(source_texts)
        if self.lexicon.network.tokenization_version > 1:
            written, lemmas = fold_spelling(clean_spellings(written)), fold_spelling(lemmas)
        return to_numpy(pc.equal(pc.replace_substring(written, " ", "_"), lemmas))

    def _mark_neighbor_conflicts(
        self, tokens: TokenBatch, firsts: np.ndarray, lasts: np.ndarray, spellings: pa.Array
    ) -> np.ndarray:
        """Mark the `spellings` that repeat an adjacent word, or disagree with "a" or "an"."""
        has_conflict = np.zeros(len(spellings), bool)
        for neighbors in (firsts - 1, lasts + 1):
            form_ids = tokens.form_ids[neighbors % max(tokens.token_count, 1)]
            has_conflict |= to_numpy(pc.equal(tokens.forms.take(form_ids), spellings))
        if self.lexicon.is_english:
            for article, onset in patterns.ARTICLE_ONSETS.items():
                agrees = to_numpy(pc.match_substring_regex(spellings, onset))
                has_conflict |= _match_previous_tokens(tokens, firsts, article) & ~agrees
        return has_conflict


def _mark_participles(tokens: TokenBatch, indices: np.ndarray) -> np.ndarray:
    """Return a mask of the tokens at `indices` that are participles if they are past forms."""
    is_participle = _match_previous_tokens(tokens, indices, patterns.ADVERB_AFTER_AUXILIARY)
    is_participle &= _match_previous_tokens(tokens, indices - 1, patterns.AUXILIARY)
    is_participle |= _match_previous_tokens(
        tokens, indices, f"{patterns.AUXILIARY}|{patterns.ARTICLE}"
    )
    is_participle |= _match_tokens(tokens, indices, patterns.IRREGULAR_PARTICIPLE)
    return is_participle | _match_next_tokens(tokens, indices, patterns.AGENT_MARKER)


def _match_tokens(tokens: TokenBatch, indices: np.ndarray, pattern: str) -> np.ndarray:
    """Return whether the whole form of each token at `indices` matches. Indices wrap around."""
    is_match = to_numpy(pc.match_substring_regex(tokens.forms, f"^({pattern})$"))
    return is_match[tokens.form_ids[indices % tokens.token_count]]


def _match_next_tokens(tokens: TokenBatch, indices: np.ndarray, pattern: str) -> np.ndarray:
    precedes_space = np.roll(tokens.gap_types, -1)[indices] == GAP_SPACE
    return precedes_space & _match_tokens(tokens, indices + 1, pattern)


def _match_previous_tokens(tokens: TokenBatch, indices: np.ndarray, pattern: str) -> np.ndarray:
    is_same_sentence = tokens.gap_types[indices] < GAP_SENTENCE
    return is_same_sentence & _match_tokens(tokens, indices - 1, pattern)
