"""What a network says about the contexts of its senses. It is computed once, and cached."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lexweave.kernels.arrays import (
    compute_group_offsets,
    expand_ranges,
    expand_row_indices,
    to_numpy,
)
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.sparse import create_csr_matrix, remove_entries, scale_rows, sum_rows
from lexweave.lexicon.cache import load_or_compute
from lexweave.lexicon.morphology import find_sense_candidates
from lexweave.lexicon.network import Network, Relation
from lexweave.tokenization.tokenizer import Tokenizer

#: Part of the cache key. Increment it when the result changes.
_VERSION = 2
_HYPERNYMS = (Relation.HYPERNYM, Relation.INSTANCE_HYPERNYM)
_DERIVATIONS = (Relation.DERIVATION, Relation.PERTAINYM)
#: A word can replace a word of a synset with one of these relations to its own.
_SUBSTITUTES = (Relation.SIMILAR, Relation.VERB_GROUP, Relation.ANTONYM, Relation.SEE_ALSO)
_ASSOCIATIONS = (
    *_SUBSTITUTES,
    *(Relation.HOLONYM, Relation.MERONYM, Relation.ATTRIBUTE),
    *(Relation.ENTAILMENT, Relation.CAUSE, Relation.TOPIC),
)
#: Relative to 1 for the synset itself. Fitted on SemCor.
_NEIGHBOUR_WEIGHT, _TOPICAL_SIBLING_WEIGHT, _SUBSTITUTE_SIBLING_WEIGHT = 0.4, 0.15, 0.3
#: Lighter entries are pruned. With the square root in `_link_synsets`, this bounds a row's length.
_MIN_WEIGHT = 0.03
_MAX_SIBLING_COUNT = 100
#: The weight of a word in an example, relative to one in the definition.
_EXAMPLE_WORD_WEIGHT = 0.7
#: A gloss word's weight is about log(synset_count / (gloss_count + _IDF_SMOOTHING)) / _IDF_SCALE.
_IDF_SMOOTHING, _IDF_SCALE = 20, 8


class NetworkEvidence(NamedTuple):
    #: float32 (synset_count, synset_count): the synsets whose glosses describe a synset's topic,
    #: and those whose words occur in its grammatical contexts.
    topical_relatives: CsrArrays
    substitutes: CsrArrays
    #: The distinct words of the glosses.
    forms: pa.Array
    #: float64 (form_count,): their relative frequencies in the glosses.
    form_frequencies: np.ndarray
    #: float32 (synset_count, form_count): the words of each gloss, weighted by IDF.
    gloss_forms: CsrArrays
    #: int32 (token_count,): the form and the sentence of each token of the example sentences.
    form_ids: np.ndarray
    sentences: np.ndarray
    #: int64 (example_count,): each of those tokens that has a sense of its sentence's synset.
    example_tokens: np.ndarray
    example_senses: np.ndarray


def load_network_evidence(network: Network) -> NetworkEvidence:
    key = _VERSION, network.digest, network.tokenization_version
    return load_or_compute("evidence", key, lambda: _compute_evidence(network))


def convert_to_arrays(matrix: Any) -> CsrArrays:
    """Return a SciPy CSR `matrix` in the form that can be cached and shared."""
    row_count, column_count = map(int, matrix.shape)
    return CsrArrays(matrix.indptr, matrix.indices, matrix.data, (row_count, column_count))


def _compute_evidence(network: Network) -> NetworkEvidence:
    # A gloss is a definition, and then any examples in quotes, with separators between them.
    texts = pc.split_pattern(network.synsets.glosses, '"')
    text_offsets = to_numpy(texts.offsets)
    text_synsets = expand_row_indices(text_offsets)
    ranks = np.arange(len(text_synsets)) - text_offsets[text_synsets]
    is_section = (ranks == 0) | (ranks % 2 == 1)
    section_synsets, is_example = text_synsets[is_section], ranks[is_section] > 0
    tokenizer = Tokenizer(version=network.tokenization_version)
    tokens = tokenizer.tokenize(texts.flatten().filter(is_section))
    sections = tokens.text_indices

    candidates = find_sense_candidates(network, tokens.forms)
    form_offsets = compute_group_offsets(candidates.word_indices, len(tokens.forms))
    is_example_token = is_example[sections]
    example_forms, sentences = tokens.form_ids[is_example_token], sections[is_example_token]
    candidate_counts = np.diff(form_offsets)[example_forms]
    senses = candidates.senses[expand_ranges(form_offsets[example_forms], candidate_counts)]
    example_tokens = np.arange(len(example_forms)).repeat(candidate_counts)
    is_illustrated = network.senses.synsets[senses] == section_synsets[sentences[example_tokens]]

    weights = np.where(is_example_token, _EXAMPLE_WORD_WEIGHT, 1)
    # The illustrated word is a lemma of the synset, not a word that describes it.
    weights[np.flatnonzero(is_example_token)[example_tokens[is_illustrated]]] = 0
    shape = network.synset_count, len(tokens.forms)
    glosses = create_csr_matrix(weights, section_synsets[sections], tokens.form_ids, shape)
    gloss_counts = np.bincount(glosses.indices, minlength=len(tokens.forms))
    # The ratio exceeds 1 even in a network that is smaller than the smoothing.
    ratios = (network.synset_count + 2 * _IDF_SMOOTHING) / (gloss_counts + _IDF_SMOOTHING)
    idf = (np.log(ratios) / _IDF_SCALE).astype(np.float32)
    glosses.data = np.minimum(glosses.data, 1 + _EXAMPLE_WORD_WEIGHT) * idf[glosses.indices]
    topical_relatives, substitutes = map(convert_to_arrays, _find_relatives(network))
    return NetworkEvidence(
        topical_relatives=topical_relatives,
        substitutes=substitutes,
        forms=tokens.forms,
        form_frequencies=np.bincount(tokens.form_ids, minlength=shape[1]) / max(len(sections), 1),
        gloss_forms=convert_to_arrays(glosses),
        form_ids=example_forms.astype(np.int32),
        sentences=sentences.astype(np.int32),
        example_tokens=example_tokens[is_illustrated],
        example_senses=senses[is_illustrated],
    )


def _find_relatives(network: Network) -> list[Any]:
    """Return `topical_relatives` and `substitutes`."""
    identity = sparse.eye_array(network.synset_count, dtype=np.float32, format="csr")
    hypernyms = _link_synsets(network, _HYPERNYMS)
    hyponyms = _link_synsets(network, (Relation.HYPONYM,))
    siblings = hypernyms @ remove_entries(hyponyms, hyponyms.data < _MAX_SIBLING_COUNT**-0.5)
    hierarchy = hypernyms + hyponyms
    associations = _link_synsets(network, _DERIVATIONS) + _link_synsets(network, _ASSOCIATIONS)
    matrices = (
        _NEIGHBOUR_WEIGHT * (hierarchy + associations) + _TOPICAL_SIBLING_WEIGHT * siblings,
        _NEIGHBOUR_WEIGHT * (hierarchy + _link_synsets(network, _SUBSTITUTES))
        + _SUBSTITUTE_SIBLING_WEIGHT * siblings,
    )
    return [identity + remove_entries(matrix, matrix.data < _MIN_WEIGHT) for matrix in matrices]


def _link_synsets(network: Network, types: tuple[Relation, ...]) -> Any:
    """Return the relations of `types`. Each of a synset's n targets has the weight 1 / sqrt(n)."""
    relations = network.relations
    rows = np.flatnonzero(np.isin(relations.types, types))
    shape = network.synset_count, network.synset_count
    edges = create_csr_matrix(1, relations.sources[rows], relations.targets[rows], shape).sign()
    return scale_rows(edges, np.maximum(sum_rows(edges), 1) ** -0.5)
