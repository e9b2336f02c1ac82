"""The real-valued sentence features of Shen et al. (2007)."""

import numpy as np

from lexweave.kernels.arrays import expand_row_indices, freeze_arrays
from lexweave.kernels.jit import helper, kernel
from lexweave.text.summarization.ranking import rank_sentences
from lexweave.text.summarization.terms import TermBags
from lexweave.text.summarization.tfidf import compute_idf, compute_sentence_vectors, sum_by_sentence

#: The power iterations of LSA and of HITS.
ITERATION_COUNT = 12
_LSA_TOPIC_COUNT = 2
#: The most frequent terms of a document are its thematic words.
_THEMATIC_TERM_COUNT = 10
_MAX_NEIGHBOR_DISTANCE = 3
#: The sentence vectors X in CSR format: int64 offsets, int32 term ids and float64 weights.
type _Matrix = tuple[np.ndarray, np.ndarray, np.ndarray]


def compute_sentence_measures(bags: TermBags, positions: np.ndarray) -> dict[str, np.ndarray]:
    """Return each measure as float64 (sentence_count,), by the name that models store.

    `positions` is int64 (sentence_count,): the index of each sentence in its document.
    """
    vectors = compute_sentence_vectors(bags, compute_idf(bags)).matrix
    sentence_count, term_count = vectors.shape
    matrix = freeze_arrays((vectors.indptr, vectors.indices, vectors.data))
    group_offsets, term_offsets = freeze_arrays((bags.group_offsets, bags.term_offsets))
    term_values = np.zeros(term_count)
    measures = _compute_frequency_measures(bags)
    measures["centrality"] = rank_sentences(bags, positions, "lexrank")

    cosines = np.zeros((_MAX_NEIGHBOR_DISTANCE, sentence_count + _MAX_NEIGHBOR_DISTANCE))
    _compute_neighbor_cosines(matrix, term_values, cosines)
    for distance, row in enumerate(cosines, 1):
        measures[f"like_before{distance}"] = row[:sentence_count]
        measures[f"like_after{distance}"] = row[distance : distance + sentence_count]

    common_arguments = matrix, group_offsets, term_offsets, ITERATION_COUNT, term_values
    topics = np.array([(1.0 + positions) ** -index for index in range(_LSA_TOPIC_COUNT)])
    measures["lsa"], measures["hits"] = np.zeros((2, sentence_count))
    _compute_lsa_scores(*common_arguments, topics, np.empty(sentence_count), measures["lsa"])
    _compute_hits_authorities(*common_arguments, np.ones(sentence_count), measures["hits"])
    return measures


def _compute_frequency_measures(bags: TermBags) -> dict[str, np.ndarray]:
    """Return the mean log probability of each sentence's words, and its thematic word count."""
    term_groups = expand_row_indices(bags.term_offsets)
    term_counts = np.bincount(bags.term_ids, bags.counts, len(term_groups)) * bags.is_content
    group_totals = np.maximum(np.bincount(term_groups, term_counts), 1)
    log_probabilities = np.log(np.maximum(term_counts, 1) / group_totals[term_groups])
    content_counts = bags.counts * bags.is_content[bags.term_ids]
    log_likelihoods = sum_by_sentence(bags, content_counts * log_probabilities[bags.term_ids])

    ordinals = np.arange(len(term_groups)) - bags.term_offsets[term_groups]
    is_thematic = np.empty(len(term_groups), bool)
    is_thematic[np.lexsort((-term_counts, term_groups))] = ordinals < _THEMATIC_TERM_COUNT
    is_thematic &= term_counts > 1
    return {
        "likelihood": log_likelihoods / np.maximum(sum_by_sentence(bags, content_counts), 1e-9),
        "thematic": sum_by_sentence(bags, is_thematic[bags.term_ids]),
    }


@helper
def _multiply_row(matrix: _Matrix, row: int, term_values: np.ndarray) -> float:
    offsets, term_ids, weights = matrix
    total = 0.0
    for entry in range(offsets[row], offsets[row + 1]):
        total += weights[entry] * term_values[term_ids[entry]]
    return total


@helper
def _add_row(matrix: _Matrix, row: int, factor: float, term_values: np.ndarray) -> None:
    offsets, term_ids, weights = matrix
    for entry in range(offsets[row], offsets[row + 1]):
        term_values[term_ids[entry]] += weights[entry] * factor


@helper
def _sum_products(first: np.ndarray, second: np.ndarray, rows: range) -> float:
    total = 0.0
    for row in rows:
        total += first[row] * second[row]
    return total


@helper
def _normalize_rows(values: np.ndarray, rows: range, output: np.ndarray) -> None:
    norm = np.sqrt(max(_sum_products(values, values, rows), 1e-30))
    for row in rows:
        output[row] = values[row] / norm


@helper
def _clear_terms(term_values: np.ndarray, term_offsets: np.ndarray, group: int) -> None:
    for term in range(term_offsets[group], term_offsets[group + 1]):
        term_values[term] = 0


@kernel
def _compute_neighbor_cosines(
    matrix: _Matrix, term_values: np.ndarray, cosines: np.ndarray
) -> None:
    """Set cosines[d - 1, i] to the cosine of the sentences i and i - d, which is 0 across groups.

    `term_values` is float64 (term_count,), all 0; scratch space. `cosines` is float64
    (max_distance, at least sentence_count), all 0.
    """
    for row in range(len(matrix[0]) - 1):
        _add_row(matrix, row, 1.0, term_values)
        for index in range(min(len(cosines), row)):
            cosines[index, row] = _multiply_row(matrix, row - index - 1, term_values)
        _add_row(matrix, row, -1.0, term_values)


@kernel
def _compute_lsa_scores(
    matrix: _Matrix,
    group_offsets: np.ndarray,
    term_offsets: np.ndarray,
    iteration_count: int,
    term_values: np.ndarray,
    topics: np.ndarray,
    product: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add each sentence's squared norm in its group's top singular directions to `scores`.

    The directions come from power iteration on `X @ X.T`, with deflation.

    Parameters
    ----------
    group_offsets, term_offsets : as in `TermBags`
    term_values, product : float64 (term_count,) and (sentence_count,), scratch space
    topics : float64 (topic_count, sentence_count), the initial vectors; overwritten
    scores : float64 (sentence_count,), all 0; output
    """
    for group in range(len(group_offsets) - 1):
        rows = range(group_offsets[group], group_offsets[group + 1])
        for topic_index in range(len(topics)):
            topic = topics[topic_index]
            _normalize_rows(topic, rows, topic)
            for _ in range(iteration_count):
                _clear_terms(term_values, term_offsets, group)
                for row in rows:
                    _add_row(matrix, row, topic[row], term_values)
                for row in rows:
                    product[row] = _multiply_row(matrix, row, term_values)
                for previous_topic in range(topic_index):
                    projection = _sum_products(topics[previous_topic], product, rows)
                    for row in rows:
                        product[row] -= topics[previous_topic, row] * projection
                _normalize_rows(product, rows, topic)
            for row in rows:
                scores[row] += product[row] * topic[row]


@kernel
def _compute_hits_authorities(
    matrix: _Matrix,
    group_offsets: np.ndarray,
    term_offsets: np.ndarray,
    iteration_count: int,
    term_values: np.ndarray,
    hubs: np.ndarray,
    authorities: np.ndarray,
) -> None:
    """Run HITS on the graph with an edge, weighted by cosine, to each earlier sentence.

    `hubs` holds the initial values, and `authorities` is the output; both are float64
    (sentence_count,). The other parameters are those of `_compute_lsa_scores`.
    """
    for group in range(len(group_offsets) - 1):
        rows = range(group_offsets[group], group_offsets[group + 1])
        for _ in range(iteration_count):
            _clear_terms(term_values, term_offsets, group)
            for row in range(group_offsets[group + 1] - 1, group_offsets[group] - 1, -1):
                authorities[row] = _multiply_row(matrix, row, term_values)
                _add_row(matrix, row, hubs[row], term_values)
            _normalize_rows(authorities, rows, authorities)
            _clear_terms(term_values, term_offsets, group)
            for row in rows:
                hubs[row] = _multiply_row(matrix, row, term_values)
                _add_row(matrix, row, authorities[row], term_values)
