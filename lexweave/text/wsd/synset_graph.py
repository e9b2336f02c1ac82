"""The graph for random walks: a network's relations, and edges from a synset to its gloss words."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.graphlib.algorithms.pagerank.truncated import MIN_TRANSITION_PROBABILITY, TwoStepWalk
from lexweave.kernels.arrays import expand_row_indices, to_numpy
from lexweave.kernels.csr import CsrArrays
from lexweave.lexicon.cache import load_or_compute
from lexweave.lexicon.network import Relation
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon
from lexweave.text.wsd.mentions import find_mentions

#: Part of the cache key. Increment it when the graph changes.
_GRAPH_VERSION = 3
#: The weight of a gloss edge, and the factor for a word in an example instead of the definition.
_GLOSS_WEIGHT = 0.5
_EXAMPLE_FACTOR = 0.5
#: The senses of a gloss word with a lower prior get no edge.
_MIN_GLOSS_PRIOR = 0.15
#: The gloss edges to a synset with a higher weighted in-degree are scaled down.
_MAX_UNSCALED_DEGREE = 30
_GLOSSES_PER_BATCH = 1 << 14


def load_synset_graph(lexicon: IndexedLexicon) -> CsrArrays:
    """Return the symmetric float32 weights (synset_count, synset_count), from the cache."""
    return load_or_compute("graph", _get_cache_key(lexicon), lambda: _build_graph(lexicon))


def load_synset_walk(lexicon: IndexedLexicon) -> TwoStepWalk:
    """Return the two-step walk on the synset graph, from the cache."""

    def build_walk() -> TwoStepWalk:
        return TwoStepWalk.from_matrix(convert_to_scipy(load_synset_graph(lexicon)))

    key = (_get_cache_key(lexicon), MIN_TRANSITION_PROBABILITY)
    return load_or_compute("walk", key, build_walk)


def convert_to_scipy(matrix: CsrArrays) -> Any:
    # SciPy is imported late in this module: with a warm cache, `disambiguate` does not need it.
    from scipy import sparse

    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), matrix.shape)


def _get_cache_key(lexicon: IndexedLexicon) -> tuple[Any, ...]:
    network = lexicon.network
    return _GRAPH_VERSION, network.digest, lexicon.language, network.tokenization_version


def _build_graph(lexicon: IndexedLexicon) -> CsrArrays:
    from lexweave.kernels.sparse import create_csr_matrix, remove_entries

    network = lexicon.network
    relations = network.relations
    shape = (network.synset_count, network.synset_count)
    is_semantic = relations.types != Relation.OTHER
    edges = create_csr_matrix(
        1, relations.sources[is_semantic], relations.targets[is_semantic], shape
    )
    edges = (edges + edges.T).sign() / 2 + _GLOSS_WEIGHT * _build_gloss_edges(lexicon)
    if not pc.any(pc.not_equal(network.synsets.glosses, "")).as_py():
        # In a thesaurus with no glosses, most synsets are connected only by shared lemmas.
        first_synsets = network.senses.synsets[lexicon.sense_offsets[network.senses.lemmas]]
        edges += create_csr_matrix(1, network.senses.synsets, first_synsets, shape)
    edges = (edges + edges.T).tocsr().astype(np.float32)
    edges = remove_entries(edges, expand_row_indices(edges.indptr) == edges.indices)
    return CsrArrays(edges.indptr, edges.indices, edges.data, shape)


def _build_gloss_edges(lexicon: IndexedLexicon) -> Any:
    """Return a SciPy CSR matrix from each synset to the probable synsets of its gloss's words."""
    from scipy import sparse

    network = lexicon.network
    blocks = [
        _link_glosses(lexicon, network.synsets.glosses[start : start + _GLOSSES_PER_BATCH])
        for start in range(0, network.synset_count, _GLOSSES_PER_BATCH)
    ]
    edges = sparse.vstack(blocks, "csr")
    in_degrees = np.bincount(edges.indices, edges.data, network.synset_count)
    divisors = np.sqrt(np.maximum(in_degrees / _MAX_UNSCALED_DEGREE, 1))
    edges.data = np.minimum(edges.data, 1) / divisors[edges.indices]
    return edges


def _link_glosses(lexicon: IndexedLexicon, glosses: pa.Array) -> Any:
    from lexweave.kernels.sparse import create_csr_matrix

    network = lexicon.network
    # A gloss is a definition, and then any examples in quotes.
    sections = pc.split_pattern(glosses, '"', max_splits=1)
    section_glosses = expand_row_indices(to_numpy(sections.offsets))
    is_definition = np.diff(section_glosses, prepend=-1) > 0
    section_weights = np.where(is_definition, 1, _EXAMPLE_FACTOR)
    mentions = find_mentions(lexicon, lexicon.tokenize(sections.flatten()))
    candidates = np.flatnonzero(mentions.priors >= _MIN_GLOSS_PRIOR)
    candidate_sections = mentions.text_indices[mentions.candidate_mentions[candidates]]
    return create_csr_matrix(
        mentions.priors[candidates] * section_weights[candidate_sections],
        section_glosses[candidate_sections],
        network.senses.synsets[mentions.senses[candidates]],
        (len(glosses), network.synset_count),
    )
