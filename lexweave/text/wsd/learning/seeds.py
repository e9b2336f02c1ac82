"""Build a first profile of each sense from the network, with no sense-tagged text.

There are three sources:

- the signature: the words of the glosses and lemmas of the synset and its relatives, as in
  Banerjee and Pedersen's extended gloss overlaps, but summed as vectors;
- the corpus contexts of words that can replace the sense, as with the monosemous relatives of
  Leacock, Chodorow and Miller, but with each word weighted by how often it has the related sense;
- the contexts of the sense in the network's example sentences.
"""

from typing import NamedTuple, Self

import numpy as np

from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.kernels.arrays import expand_row_indices
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.sparse import create_csr_matrix, remove_entries, scale_rows, sum_rows
from lexweave.lexicon.morphology import convert_to_lemma_keys
from lexweave.text.wsd.context_space import WINDOWS, ContextSpace, WordSequence, WordSpans
from lexweave.text.wsd.learning.analyses import WordAnalyses
from lexweave.text.wsd.learning.network_evidence import NetworkEvidence, convert_to_arrays
from lexweave.text.wsd.lexemes import Lexemes, normalize_groups

#: The windows of the nearest words, for which substitutes and examples are evidence.
NEAR_WINDOW_COUNT = len(WINDOWS) - 1
#: The weight of each source in each window. Fitted on SemCor.
SIGNATURE_WEIGHTS = (0, 0, 0, 2.2, 3.2)
_SUBSTITUTE_WEIGHTS = (2.9, 3.0, 2.0, 3.5)
_EXAMPLE_WEIGHTS = (1.25, 1.45, 0.7, 1.6)
#: A gloss word outside the vocabulary is taken to have this count in the corpus.
_UNKNOWN_WORD_COUNT = 2
#: The log of a word's frequency in the corpus over that in the glosses is smoothed and clipped.
_GLOSS_FREQUENCY_SMOOTHING, _MAX_LOG_RATIO = 1e-6, 3
#: The weight of the examples of a substitute, relative to those of the synset itself.
_RELATED_EXAMPLE_WEIGHT = 0.15
#: Added to the total weight of a mean, which shrinks one with little evidence towards zero.
_SUBSTITUTE_SMOOTHING, _EXAMPLE_SMOOTHING = 0.5, 2.0
#: A substitute with this many sampled uses has half its weight.
_HALF_WEIGHT_USE_COUNT = 20


class Signatures(NamedTuple):
    #: (synset_count, synset_count): `NetworkEvidence.topical_relatives`.
    relatives: CsrArrays
    #: (synset_count, context_word_count): the weighted words of a synset's gloss, and its lemmas.
    synset_words: CsrArrays
    #: (lexeme_count, context_word_count): 1 for each form of a lexeme.
    lexeme_words: CsrArrays
    #: int32 (form_count,): the row in the context space of each word of the glosses, or -1.
    form_words: np.ndarray
    #: float64 (synset_count,): the mean log of how much more frequent the words of the signature
    #: are in the corpus than in all glosses. It is 0 without a corpus.
    familiarities: np.ndarray

    @classmethod
    def from_graph(
        cls,
        graph: LexiconGraph,
        evidence: NetworkEvidence,
        analyses: WordAnalyses,
        lexeme_count: int,
        word_count: int,
        counts: np.ndarray | None,
    ) -> Self:
        """Use the vectors of the first `word_count` words, and the corpus `counts` of all."""
        network, shape = graph.network, (graph.network.synset_count, word_count)
        form_words = find_indices(evidence.forms, convert_to_lemma_keys(graph.words))
        is_content_form = np.append(analyses.function_classes < 0, True)[form_words]
        gloss_forms = evidence.gloss_forms.to_scipy()
        familiarities = np.zeros(network.synset_count)
        if counts is not None:
            form_counts = np.maximum(np.append(counts, 0)[form_words], _UNKNOWN_WORD_COUNT)
            expected_counts = counts.sum() * (
                evidence.form_frequencies + _GLOSS_FREQUENCY_SMOOTHING
            )
            log_ratios = np.log(form_counts / expected_counts).clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO)
            columns = np.column_stack([log_ratios * is_content_form, is_content_form])
            sums, totals = (evidence.topical_relatives.to_scipy() @ (gloss_forms @ columns)).T
            familiarities = sums / (totals + 1)

        form_words = np.where(form_words < word_count, form_words, np.int32(-1))
        forms = np.flatnonzero(is_content_form & (form_words >= 0))
        to_words = create_csr_matrix(1, forms, form_words[forms], (len(form_words), word_count))
        is_usable = np.append(analyses.function_classes[:word_count] < 0, False)
        candidate_words, senses, is_lemma = graph.candidates
        rows = np.flatnonzero(is_lemma & is_usable[np.minimum(candidate_words, word_count)])
        shares = normalize_groups(graph.candidate_priors, candidate_words)[rows]
        synsets = network.senses.synsets[senses[rows]]
        lemmas = create_csr_matrix(np.sqrt(shares), synsets, candidate_words[rows], shape)
        rows = np.arange(analyses.offsets[word_count])
        lexeme_words = create_csr_matrix(
            1, analyses.lexemes[rows], analyses.words[rows], (lexeme_count, word_count)
        )
        return cls(
            evidence.topical_relatives,
            convert_to_arrays(gloss_forms @ to_words + lemmas),
            convert_to_arrays(lexeme_words),
            form_words,
            familiarities,
        )

    def embed_senses(
        self, space: ContextSpace, synsets: np.ndarray, lexemes: np.ndarray
    ) -> np.ndarray:
        """Return unit float32 (n, padded_dim) for the senses with `synsets` and `lexemes` (n,)."""
        words = self.relatives.to_scipy()[synsets] @ self.synset_words.to_scipy()
        # The lexeme's own forms are in all of its examples, and would only add its usual meaning.
        own_words = words.multiply(self.lexeme_words.to_scipy()[lexemes])
        return normalize_rows(words @ space.topic_vectors - own_words @ space.topic_vectors)


class ContextMeans(NamedTuple):
    #: float32 (len(PartOfSpeech), column_count): the mean context of each part of speech.
    centres: np.ndarray
    #: int64 (row_count,): the lexemes with enough sampled uses for a mean, and how many each has.
    lexemes: np.ndarray
    use_counts: np.ndarray
    #: float32 (row_count, near_column_count)
    lexeme_contexts: np.ndarray


class NearContexts(NamedTuple):
    """Centred and weighted contexts, in the first `NEAR_WINDOW_COUNT` windows."""

    #: (synset_count, synset_count): `NetworkEvidence.substitutes`.
    substitutes: CsrArrays
    #: int64 (row_count,) and float32 (row_count, column_count): frequent lexemes and their means.
    lexemes: np.ndarray
    lexeme_contexts: np.ndarray
    #: (synset_count, row_count): the weight of each of those lexemes as a word for a synset.
    synset_lexemes: CsrArrays
    #: float32 (example_count, column_count)
    example_contexts: np.ndarray
    #: (synset_count, example_count) and (sense_count, example_count), with entries of 1.
    synset_examples: CsrArrays
    sense_examples: CsrArrays

    @classmethod
    def from_means(
        cls,
        graph: LexiconGraph,
        evidence: NetworkEvidence,
        lexemes: Lexemes,
        space: ContextSpace,
        form_words: np.ndarray,
        means: ContextMeans,
    ) -> Self:
        network = graph.network
        synsets, parts_of_speech = network.senses.synsets, network.synsets.parts_of_speech
        block_widths = np.diff(space.compute_block_offsets())[:NEAR_WINDOW_COUNT]
        centres = means.centres[:, : block_widths.sum()]

        lexeme_centres = centres[parts_of_speech[synsets[lexemes.offsets[means.lexemes]]]]
        lexeme_contexts = means.lexeme_contexts - lexeme_centres
        lexeme_contexts *= np.array(_SUBSTITUTE_WEIGHTS, np.float32).repeat(block_widths)
        rows, senses = lexemes.list_senses(means.lexemes)
        weights = normalize_groups(network.compute_sense_priors()[senses], rows)
        weights *= (means.use_counts / (means.use_counts + _HALF_WEIGHT_USE_COUNT))[rows]
        shape = network.synset_count, len(means.lexemes)
        synset_lexemes = create_csr_matrix(weights, synsets[senses], rows, shape)

        tokens, senses = evidence.example_tokens, evidence.example_senses
        sequence, spans = (
            WordSequence(form_words[evidence.form_ids], evidence.sentences),
            WordSpans(tokens, tokens + 1),
        )
        example_contexts = space.embed_contexts(sequence, spans, NEAR_WINDOW_COUNT)
        example_centres = centres[parts_of_speech[synsets[senses]]]
        # An example is often a fragment, and a window outside it is no evidence.
        example_contexts -= example_centres * (example_contexts != 0)
        example_contexts *= np.array(_EXAMPLE_WEIGHTS, np.float32).repeat(block_widths)
        examples = np.arange(len(tokens))

        def link_examples(owners: np.ndarray, owner_count: int) -> CsrArrays:
            shape = owner_count, len(examples)
            return convert_to_arrays(create_csr_matrix(1, owners, examples, shape))

        return cls(
            substitutes=evidence.substitutes,
            lexemes=means.lexemes,
            lexeme_contexts=lexeme_contexts,
            synset_lexemes=convert_to_arrays(synset_lexemes),
            example_contexts=example_contexts,
            synset_examples=link_examples(synsets[senses], network.synset_count),
            sense_examples=link_examples(senses, len(synsets)),
        )

    def embed_senses(
        self, senses: np.ndarray, synsets: np.ndarray, lexemes: np.ndarray
    ) -> np.ndarray:
        """Return float32 (n, column_count) for `senses` (n,), with their synsets and lexemes."""
        substitutes = self.substitutes.to_scipy()[synsets]
        words = substitutes @ self.synset_lexemes.to_scipy()
        is_own = self.lexemes[words.indices] == lexemes[expand_row_indices(words.indptr)]
        words = remove_entries(words, is_own)
        synset_examples = self.synset_examples.to_scipy()
        examples = (
            self.sense_examples.to_scipy()[senses]
            + (1 - _RELATED_EXAMPLE_WEIGHT) * synset_examples[synsets]
            + _RELATED_EXAMPLE_WEIGHT * (substitutes @ synset_examples)
        )
        words = scale_rows(words, 1 / (sum_rows(words) + _SUBSTITUTE_SMOOTHING))
        examples = scale_rows(examples, 1 / (sum_rows(examples) + _EXAMPLE_SMOOTHING))
        return words @ self.lexeme_contexts + examples @ self.example_contexts
