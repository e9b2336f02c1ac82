"""Map synonyms to one term, using a semantic network or word vectors."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT, freeze_arrays
from lexweave.kernels.dense import dot
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import kernel
from lexweave.kernels.key_table import KeyTable
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.simd import pad_rows
from lexweave.tokenization.normalization import fold_spelling

if TYPE_CHECKING:
    from lexweave.lexicon.morphology import LemmaIndex
    from lexweave.lexicon.network import Network

_MIN_COSINE = 0.7
#: A word is compared with at most this many cluster leaders of its group, which bounds the cost.
_MAX_LEADERS = 2048
#: Trained vectors share a common direction, but the mean of a few vectors does not estimate it.
_MAX_UNCENTERED_VECTORS = 100


class SynsetSynonyms(NamedTuple):
    """Words are synonyms if their most probable senses are in the same synset."""

    lemma_index: "LemmaIndex"
    #: For each sense: its prior weight, and the index of its synset in `synset_names`.
    sense_priors: np.ndarray
    sense_synsets: np.ndarray
    synset_names: pa.Array

    @classmethod
    def from_network(cls, network: "Network") -> "SynsetSynonyms":
        from lexweave.lexicon.morphology import LemmaIndex

        return cls(
            LemmaIndex.from_network(network),
            network.compute_sense_priors(),
            network.senses.synsets,
            network.synsets.names,
        )

    def replace_stems(self, forms: pa.Array, stems: pa.Array, is_stop: np.ndarray) -> pa.Array:
        """Return `stems`, with a synset's name for each listed content word among `forms`.

        All three arguments have shape (form_count,).
        """
        candidates = self.lemma_index.find_sense_candidates(forms)
        order = np.lexsort((-self.sense_priors[candidates.senses], candidates.word_indices))
        form_indices, best_indices = np.unique(candidates.word_indices[order], return_index=True)
        synsets = np.full(len(forms), -1)
        synsets[form_indices] = self.sense_synsets[candidates.senses[order[best_indices]]]
        names = self.synset_names.take(pa.array(synsets, mask=is_stop | (synsets < 0)))
        return pc.coalesce(names, stems)


class VectorSynonyms(NamedTuple):
    """Words are synonyms if leader clustering of their vectors puts them in one cluster."""

    #: Maps the hash of a folded word to its row of `unit_vectors`.
    word_table: KeyTable
    #: float32 (word_count, padded_dim).
    unit_vectors: np.ndarray

    @classmethod
    def from_vectors(
        cls, words: pa.Array, vectors: np.ndarray, tokenization_version: int
    ) -> "VectorSynonyms":
        """Index float32 (word_count, dim) `vectors`. Of equal folded `words`, the first wins."""
        mean = vectors.mean(axis=0) if len(vectors) > _MAX_UNCENTERED_VECTORS else 0
        word_keys = hash_keys(fold_spelling(words.cast(TEXT), tokenization_version))
        word_table, word_ids = KeyTable.create_empty().add(word_keys)
        _, first_rows = np.unique(word_ids, return_index=True)
        return cls(word_table, pad_rows(normalize_rows(vectors[first_rows] - mean)))

    def merge_types(
        self,
        forms: pa.Array,
        is_stop: np.ndarray,
        form_types: np.ndarray,
        form_ids: np.ndarray,
        group_offsets: np.ndarray,
        query_form_ids: np.ndarray,
        token_types: np.ndarray,
    ) -> None:
        """Give each token the word type of the most similar earlier leader in its group, if any.

        Parameters
        ----------
        forms, is_stop, form_types : large strings, bool and int32 (form_count,)
        form_ids : integers (token_count,), indices into `forms`
        group_offsets : int64 (group_count + 1,), the tokens of each group
        query_form_ids : integers; these lead in every group, so their synonyms match the query
        token_types : int32 (token_count,), output
        """
        vector_rows = np.where(is_stop, -1, self.word_table.find(hash_keys(forms)))
        inputs = form_ids, group_offsets, query_form_ids, form_types, vector_rows, self.unit_vectors
        latest_groups, merged_types = np.full((2, 2 * len(forms)), -1)
        leaders = np.empty(_MAX_LEADERS, np.int64)
        _cluster_types(*freeze_arrays(inputs), latest_groups, merged_types, leaders, token_types)


@kernel
def _cluster_types(
    form_ids: np.ndarray,
    group_offsets: np.ndarray,
    query_form_ids: np.ndarray,
    form_types: np.ndarray,
    vector_rows: np.ndarray,
    unit_vectors: np.ndarray,
    latest_groups: np.ndarray,
    merged_types: np.ndarray,
    leaders: np.ndarray,
    token_types: np.ndarray,
) -> None:
    """The loop of `VectorSynonyms.merge_types`, which describes the other parameters.

    Parameters
    ----------
    vector_rows : int32 (form_count,), the row of `unit_vectors`, or -1
    latest_groups, merged_types : int64 (type_count,), all -1; scratch for each word type
    leaders : int64 (_MAX_LEADERS,), scratch for the form ids of a group's leaders
    """
    for group in range(len(group_offsets) - 1):
        start, leader_count = group_offsets[group], 0
        for token in range(start - len(query_form_ids), group_offsets[group + 1]):
            form = form_ids[token] if token >= start else query_form_ids[token - start]
            word_type, row = form_types[form], vector_rows[form]
            if latest_groups[word_type] != group:
                latest_groups[word_type], merged_types[word_type] = group, word_type
                if row >= 0:
                    best_cosine = _MIN_COSINE
                    for leader in leaders[:leader_count]:
                        cosine = dot(unit_vectors, row, unit_vectors, vector_rows[leader])
                        if cosine > best_cosine:
                            best_cosine, merged_types[word_type] = cosine, form_types[leader]
                    if merged_types[word_type] == word_type and leader_count < len(leaders):
                        leaders[leader_count] = form
                        leader_count += 1
            if token >= start:
                token_types[token] = merged_types[word_type]
