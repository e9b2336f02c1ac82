"""Tf-idf vectors of sentences, with each group as the collection."""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.arrays import expand_row_indices, freeze_arrays
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.jit import kernel
from lexweave.text.summarization.terms import TermBags

_MIN_NORM = 1e-30


class SentenceVectors(NamedTuple):
    #: float64 (sentence_count, term_count). Off its diagonal, `matrix @ matrix.T` has the cosines.
    #: Terms that occur in one sentence affect no cosine, so they are dropped after normalization.
    matrix: CsrArrays
    #: float64 (sentence_count,): the diagonal of that product.
    squared_norms: np.ndarray


def compute_idf(bags: TermBags, group_sizes: np.ndarray | None = None) -> np.ndarray:
    """Return float64 (term_count,): log(1 + group size / sentence frequency).

    Pass int64 (group_count,) `group_sizes` if `bags` has only a part of each group.
    """
    sizes = bags.group_sizes if group_sizes is None else group_sizes
    return np.log1p(bags.expand_to_terms(sizes) / bags.sentence_frequencies)


def sum_by_sentence(bags: TermBags, entry_values: np.ndarray) -> np.ndarray:
    """Sum `entry_values` (entry_count,) to float64 (sentence_count,)."""
    return np.bincount(expand_row_indices(bags.offsets), entry_values, len(bags.token_counts))


def compute_sentence_vectors(bags: TermBags, idf: np.ndarray) -> SentenceVectors:
    """Return the unit vectors of the content terms of `bags`, given float64 (term_count,) `idf`."""
    sentence_count, capacity = len(bags.token_counts), len(bags.term_ids)
    offsets = np.zeros(sentence_count + 1, np.int64)
    term_ids, values = np.empty(capacity, np.int32), np.empty(capacity)
    squared_norms = np.empty(sentence_count)
    is_shared = bags.is_content & (bags.sentence_frequencies > 1)
    inputs = bags.offsets, bags.term_ids, bags.counts, idf * bags.is_content, is_shared
    _normalize_sentences(*freeze_arrays(inputs), offsets, term_ids, values, squared_norms)
    entry_count = offsets[-1]
    shape = sentence_count, len(idf)
    matrix = CsrArrays(offsets, term_ids[:entry_count], values[:entry_count], shape)
    return SentenceVectors(matrix, squared_norms)


@kernel
def _normalize_sentences(
    offsets: np.ndarray,
    term_ids: np.ndarray,
    counts: np.ndarray,
    term_weights: np.ndarray,
    is_kept: np.ndarray,
    output_offsets: np.ndarray,
    output_term_ids: np.ndarray,
    output_values: np.ndarray,
    squared_norms: np.ndarray,
) -> None:
    """Scale each row of weighted counts to unit length, and write the entries of the kept terms.

    Parameters
    ----------
    offsets, term_ids, counts : as in `TermBags`
    term_weights, is_kept : float64 and bool (term_count,)
    output_offsets, output_term_ids, output_values : a CSR matrix with the capacity of the input
    squared_norms : float64 (sentence_count,), output: of the written rows
    """
    entry_count = 0
    for sentence in range(len(squared_norms)):
        entries = range(offsets[sentence], offsets[sentence + 1])
        total = 0.0
        for entry in entries:
            value = counts[entry] * term_weights[term_ids[entry]]
            total += value * value
        norm = max(np.sqrt(total), _MIN_NORM)
        kept_total = 0.0
        for entry in entries:
            term = term_ids[entry]
            if is_kept[term]:
                value = counts[entry] * term_weights[term] / norm
                output_term_ids[entry_count], output_values[entry_count] = term, value
                kept_total += value * value
                entry_count += 1
        squared_norms[sentence] = kept_total
        output_offsets[sentence + 1] = entry_count
