"""The CRF features of each word: its clusters, its use in the corpus, and its main sense.

A feature is a string `name=value`, such as `cluster512=17` or `hypernym=animal.n.01`.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.embeddings.vector_features import compute_frequency_column
from lexweave.kernels.arrays import (
    TEXT,
    add_prefix,
    combine_chunks,
    compute_offsets,
    expand_row_indices,
    join_runs,
    to_numpy,
)
from lexweave.kernels.hashing import find_indices, intern_sorted_keys
from lexweave.lexicon.network import Relation

_HYPERNYM_COUNT = 3
#: The bin edges for the fraction of a word's tokens that are capitalized, which indicates a name.
_CAPITALIZATION_BIN_EDGES = (0.02, 0.1, 0.3, 0.6, 0.9)
#: A head is a broad topic: at this depth below the root, `dog` has the ancestor `organism`.
_HEAD_DEPTH = 5


def build_word_columns(
    graph: LexiconGraph,
    candidate_weights: np.ndarray,
    cluster_labels: Mapping[int, np.ndarray],
    capitalized_fractions: np.ndarray,
) -> list[pa.Array]:
    """Return columns of strings (word_count,), with null where a word lacks the feature.

    Parameters
    ----------
    candidate_weights : float64, P(sense | word) for each of `graph.candidates`
    cluster_labels : by k, int32 (word_count,)
    capitalized_fractions : float64 (word_count,), NaN for a word that is not in the corpus
    """
    capitalization_bins = pa.array(
        np.searchsorted(_CAPITALIZATION_BIN_EDGES, capitalized_fractions),
        mask=np.isnan(capitalized_fractions),
    )
    return [
        *(add_prefix(f"cluster{k}=", pa.array(cluster_labels[k])) for k in sorted(cluster_labels)),
        compute_frequency_column(graph.word_count),
        add_prefix("capitals=", capitalization_bins),
        *_build_sense_columns(graph, candidate_weights),
    ]


def _build_sense_columns(graph: LexiconGraph, candidate_weights: np.ndarray) -> list[pa.Array]:
    """Return features (word_count,) of each word's main sense, with null where it has none."""
    network, candidate_words = graph.network, graph.candidates.word_indices
    main_candidates = graph.find_main_candidates(candidate_weights)
    main_candidates = main_candidates[~graph.is_function_word[candidate_words[main_candidates]]]
    main_senses = graph.candidates.senses[main_candidates]
    ancestors = network.find_ancestors(network.senses.synsets[main_senses])

    def build_column(name: str, values: pa.Array, value_indices: np.ndarray) -> pa.Array:
        indices = np.full(graph.word_count, -1)
        indices[candidate_words[main_candidates]] = value_indices
        return add_prefix(f"{name}=", values.take(pa.array(indices, mask=indices < 0)))

    synset_names = network.synsets.names
    hypernym_levels = ancestors.T[1 : 1 + _HYPERNYM_COUNT]
    return [
        build_column("sense", network.senses.keys, main_senses),
        build_column("supersense", network.synsets.supersenses, ancestors[:, 0]),
        *(build_column("hypernym", synset_names, hypernyms) for hypernyms in hypernym_levels),
        build_column("head", synset_names, _select_heads(ancestors)),
    ]


def _select_heads(ancestors: np.ndarray) -> np.ndarray:
    """Return one synset of each row of `ancestors`, which runs to the root and is padded by -1."""
    lengths = (ancestors >= 0).sum(axis=1)
    # Verbs and adjectives have shallow trees, in which the root or its child is the topic.
    depths = np.where(lengths > _HEAD_DEPTH + 1, _HEAD_DEPTH, lengths > 3)
    return ancestors[np.arange(len(ancestors)), lengths - 1 - depths]


def extract_cluster_labels(feature_table: pa.Table, words: pa.Array) -> dict[int, np.ndarray]:
    """Return by k the labels, int32 (word_count,), that a `features` table gives to `words`.

    A word that is not in the table gets -1.
    """
    feature_lists = combine_chunks(feature_table["features"])
    features = feature_lists.flatten()
    is_cluster = to_numpy(pc.starts_with(features, "cluster"))
    table_rows = expand_row_indices(to_numpy(feature_lists.offsets))[is_cluster]
    fields = pc.extract_regex(features.filter(is_cluster), r"^cluster(?P<k>\d+)=(?P<label>\d+)")
    cluster_counts = to_numpy(fields.field("k").cast(pa.int64()))
    labels = to_numpy(fields.field("label").cast(pa.int32()))
    word_rows = find_indices(words, combine_chunks(feature_table["word"]).cast(TEXT))
    labels_by_k = {}
    for k in np.unique(cluster_counts).tolist():
        # The extra last entry is what the row -1 of a missing word selects.
        table_labels = np.full(len(feature_table) + 1, -1, np.int32)
        table_labels[table_rows[cluster_counts == k]] = labels[cluster_counts == k]
        labels_by_k[k] = table_labels[word_rows]
    return labels_by_k


def list_network_names(graph: LexiconGraph) -> pa.Table:
    """Return the `word` and the `feature`, such as `name=location+person`, of each name.

    A name is a lemma of an instance, such as `paris`, or an adjective that pertains to one, such as
    `french`. Its feature lists the supersenses of all these senses, and not only of the main one.
    """
    network, is_instance = graph.network, graph.is_name_synset
    relations, senses = network.relations, network.senses
    is_name_pertainym = (relations.types == Relation.PERTAINYM) & is_instance[relations.targets]
    is_name = is_instance.copy()
    is_name[relations.sources[is_name_pertainym]] = True
    name_senses = np.flatnonzero(is_name[senses.synsets])
    supersenses = network.synsets.supersenses.take(senses.synsets[name_senses]).cast(TEXT)
    classes = pc.replace_substring(supersenses.fill_null("instance"), "noun.", "")
    distinct_classes, class_ids = intern_sorted_keys(classes)
    pairs = np.unique(senses.lemmas[name_senses].astype(np.int64) << 32 | class_ids)
    lemmas, class_counts = np.unique(pairs >> 32, return_counts=True)
    values = join_runs(compute_offsets(class_counts), distinct_classes.take(pairs % 2**32), "+")
    words = network.lemmas.take(lemmas).cast(TEXT)
    return pa.table({"word": words, "feature": add_prefix("name=", values)})
