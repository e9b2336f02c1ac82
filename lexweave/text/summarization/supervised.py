"""The CRF summarizer of Shen et al. (2007): a document is a sequence, and a sentence is a token.

A real-valued measure becomes a feature through its rank within the document, so its scale does not
matter. Instead of a list of indicator words, each stem is a feature.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import (
    TEXT,
    add_prefix,
    compute_offsets,
    expand_ranges,
    expand_row_indices,
    to_numpy,
)
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.formats.crfsuite import create_feature_batch
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.model import TaggingModel
from lexweave.text.summarization.sentence_measures import compute_sentence_measures
from lexweave.text.summarization.terms import TermBags

EXCLUDED_LABEL, INCLUDED_LABEL = "out", "in"
#: Each discrete attribute has values in range(_BIN_COUNT).
_BIN_COUNT = 11
#: The first terms of a sentence are the most indicative, so they get separate features.
_OPENING_TERM_COUNT = 2
_MIN_PROBABILITY = 1e-30


class SentenceClassifier(NamedTuple):
    model: TaggingModel

    def compute_probabilities(
        self, sentences: pa.Array, bags: TermBags, positions: np.ndarray
    ) -> np.ndarray:
        """Return float64 (sentence_count,): the probability of being in the summary.

        The arguments are those of `extract_sentence_features`.
        """
        if not len(sentences):
            return np.empty(0)
        lattice = self.model.predict(extract_sentence_features(sentences, bags, positions)).lattice
        assert isinstance(lattice, ChainBatch)
        marginals = lattice.compute_marginals().token_probabilities
        label_index = self.model.config.scheme.labels.index(INCLUDED_LABEL)
        return np.maximum(marginals[:, label_index], _MIN_PROBABILITY).astype(np.float64)


def extract_sentence_features(
    sentences: pa.Array, bags: TermBags, positions: np.ndarray, labels: pa.Array | None = None
) -> SequenceBatch:
    """Return one sequence for each group of `bags`.

    Parameters
    ----------
    sentences, labels : large strings (sentence_count,); a null label is unknown
    positions : int64 (sentence_count,), the index of each sentence in its document
    """
    bins = _discretize_attributes(sentences, bags, positions)
    attribute_count = len(bins)
    bin_names = [f"{name}={value}" for name in bins for value in range(_BIN_COUNT)]
    feature_names = pa.concat_arrays(
        [
            pa.array(bin_names, TEXT),
            add_prefix("has=", bags.stems),
            add_prefix("opens=", bags.stems),
        ]
    )

    # Each sentence has one feature for each attribute, and then one for each of its terms.
    term_counts = np.diff(bags.offsets)
    offsets = compute_offsets(attribute_count + term_counts)
    feature_ids = np.empty(offsets[-1], np.int64)
    attribute_indices = np.arange(attribute_count)
    bin_ids = np.column_stack(list(bins.values())) + _BIN_COUNT * attribute_indices
    feature_ids[offsets[:-1, None] + attribute_indices] = bin_ids
    term_ordinals = np.arange(len(bags.term_ids)) - np.repeat(bags.offsets[:-1], term_counts)
    is_opening = term_ordinals < _OPENING_TERM_COUNT
    stem_ids = len(bin_names) + bags.stem_ids[bags.term_ids] + len(bags.stems) * is_opening
    feature_ids[expand_ranges(offsets[:-1] + attribute_count, term_counts)] = stem_ids

    labels = pa.nulls(len(sentences), TEXT) if labels is None else labels
    values = np.ones(len(feature_ids), np.float32)
    return create_feature_batch(
        bags.group_offsets, labels, offsets, feature_names.take(feature_ids), values
    )


def _discretize_attributes(
    sentences: pa.Array, bags: TermBags, positions: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the integer (sentence_count,) bin of each attribute. Models store the names."""
    group_indices = expand_row_indices(bags.group_offsets)
    group_sizes = bags.group_sizes[group_indices]
    ordinals = np.arange(len(sentences)) - bags.group_offsets[group_indices]
    capital_counts = to_numpy(pc.count_substring_regex(sentences, r"\s\p{Lu}"))
    bins = {
        "position": np.minimum(positions, 7),
        "from_end": np.minimum(group_sizes - 1 - ordinals, 4),
        "part": 5 * ordinals // group_sizes,
        "length": np.minimum(bags.token_counts // 5, 10),
        "upper_case": np.minimum(capital_counts, 4),
    }
    for name, values in compute_sentence_measures(bags, positions).items():
        ranks = np.empty(len(sentences), np.int64)
        ranks[np.lexsort((-values.astype(np.float32), group_indices))] = ordinals
        # The best sentence has bin 0, and the others have 1 + their quartile.
        bins[name] = np.where(ranks == 0, 0, 1 + 4 * ranks // group_sizes)
    return bins
