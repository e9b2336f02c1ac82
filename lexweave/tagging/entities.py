"""The entities of decoded sentences, with their offsets, texts and probabilities."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import (
    TEXT,
    compute_offsets,
    expand_ranges,
    get_string_buffers,
    join_runs,
    to_numpy,
)
from lexweave.kernels.jit import kernel
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.config import Decoding, TaggerConfig
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.inference.semi_markov import SegmentLattice
from lexweave.tagging.labels import LabelScheme, Spans
from lexweave.tokenization.byte_ranges import gather_byte_ranges

#: A lower bound on a marginal that is used as a divisor.
_MIN_PROBABILITY = np.float32(1e-30)


class EntityBatch(NamedTuple):
    """Entities in order of occurrence. Every array has shape (entity_count,)."""

    #: int64. Indices in the batch of sentences.
    sentence_indices: np.ndarray
    first_tokens: np.ndarray
    last_tokens: np.ndarray
    #: int64. Character offsets in the document, or else in the tokens joined by spaces.
    starts: np.ndarray
    ends: np.ndarray
    texts: pa.Array
    #: int32. Indexes the scheme's `entity_types`.
    type_ids: np.ndarray
    #: float64. The calibrated probability of exactly this span with this type.
    probabilities: np.ndarray

    def to_columns(self, scheme: LabelScheme) -> dict[str, Any]:
        return {
            "start": self.starts,
            "end": self.ends,
            "text": self.texts,
            "label": pa.array(scheme.entity_types, TEXT).take(self.type_ids),
            "probability": self.probabilities,
        }


def find_entities(
    config: TaggerConfig, sentences: SequenceBatch, decoding: Decoding, min_probability: float = 0
) -> EntityBatch:
    """Return the entities of `decoding.path`. This overwrites the scores of the lattice.

    An entity below `min_probability` is left out, and its labels in `decoding.path` become O.
    """
    scheme, fields, offsets = config.scheme, sentences.fields, sentences.offsets
    spans = scheme.find_spans(decoding.path, offsets)
    probabilities = compute_span_probabilities(scheme, decoding, spans)
    probabilities = config.calibration.calibrate(probabilities)
    if min_probability and (is_dropped := probabilities < min_probability).any():
        starts, lasts = (bounds[is_dropped] for bounds in spans.find_bounds())
        decoding.path[expand_ranges(starts, lasts - starts + 1)] = scheme.labels.index("O")
        spans, probabilities = scheme.find_spans(decoding.path, offsets), probabilities[~is_dropped]
    first_tokens, last_tokens = spans.find_bounds()
    sentence_indices = offsets.searchsorted(first_tokens, "right") - 1
    if "source" in fields:
        source_offsets, data = get_string_buffers(fields["source"])
        byte_ends = source_offsets[last_tokens] + fields["byte_count"][last_tokens]
        texts = gather_byte_ranges(data, source_offsets[first_tokens], byte_ends)
        starts = fields["start"][first_tokens]
        ends = fields["end"][last_tokens]
    else:
        entity_offsets = compute_offsets(last_tokens - first_tokens + 1)
        texts = join_runs(entity_offsets, fields["token"].filter(spans.type_ids >= 0), " ")
        token_starts = compute_offsets(to_numpy(pc.utf8_length(fields["token"])) + 1)
        starts = token_starts[first_tokens] - token_starts[offsets[sentence_indices]]
        ends = starts + to_numpy(pc.utf8_length(texts))
    return EntityBatch(
        sentence_indices,
        first_tokens,
        last_tokens,
        starts,
        ends,
        texts,
        spans.type_ids[first_tokens],
        probabilities,
    )


def compute_span_probabilities(scheme: LabelScheme, decoding: Decoding, spans: Spans) -> np.ndarray:
    """Return the model's own float64 probability of each of `spans`, the entities of the path.

    This overwrites the scores of the lattice.
    """
    if not spans.is_start.any():
        return np.empty(0)
    if isinstance(decoding.lattice, SegmentLattice):
        return _compute_segment_probabilities(decoding.lattice, spans)
    return _compute_chain_probabilities(decoding.lattice, decoding.path, spans, scheme)


def _compute_segment_probabilities(lattice: SegmentLattice, spans: Spans) -> np.ndarray:
    first_tokens, last_tokens = spans.find_bounds()
    queries = np.full((len(spans.type_ids), 2), UNKNOWN_LABEL)
    queries[last_tokens, 0] = last_tokens - first_tokens + 1
    queries[last_tokens, 1] = spans.type_ids[last_tokens]
    expectations = lattice.compute_expected_counts(queries=queries)
    return expectations.query_probabilities[last_tokens].astype(np.float64)


def _compute_chain_probabilities(
    chains: ChainBatch, path: np.ndarray, spans: Spans, scheme: LabelScheme
) -> np.ndarray:
    label_pairs = np.empty((len(path), 2), np.int32)
    _write_label_pairs(
        path, spans.type_ids, spans.is_start, scheme.find_continuations(), label_pairs
    )
    marginals = chains.compute_marginals(label_pairs)
    return _multiply_conditionals(
        path, *spans.find_bounds(), marginals.token_probabilities, marginals.pair_probabilities
    )


@kernel
def _write_label_pairs(
    path: np.ndarray,
    type_ids: np.ndarray,
    is_start: np.ndarray,
    continuations: np.ndarray,
    label_pairs: np.ndarray,
) -> None:
    """Choose the pair of labels whose marginal is needed at every token.

    Inside an entity it is the pair on the path. Elsewhere it is the previous label and its
    continuation, by which the previous entity would be longer.

    Parameters
    ----------
    path, type_ids, is_start : int32, int32 and bool (token_count,)
    continuations : int64 (label_count,), from `LabelScheme.find_continuations`
    label_pairs : int32 (token_count, 2), the output
    """
    for i in range(len(path)):
        previous_label = path[max(i - 1, 0)]
        is_inner = type_ids[i] >= 0 and not is_start[i]
        label_pairs[i, 0] = previous_label
        label_pairs[i, 1] = path[i] if is_inner else continuations[previous_label]


@kernel
def _multiply_conditionals(
    path: np.ndarray,
    first_tokens: np.ndarray,
    last_tokens: np.ndarray,
    token_probabilities: np.ndarray,
    pair_probabilities: np.ndarray,
) -> np.ndarray:
    """Return float64 (entity_count,): the probability of exactly every entity.

    It is P(first label) * prod P(label | previous label) * (1 - P(continuation | last label)).

    Parameters
    ----------
    path : int32 (token_count,)
    first_tokens, last_tokens : int64 (entity_count,)
    token_probabilities, pair_probabilities : float32 (token_count, width) and (token_count,)
    """
    probabilities = np.empty(len(first_tokens), np.float64)
    for entity in range(len(first_tokens)):
        first, last = first_tokens[entity], last_tokens[entity]
        probability = np.float64(max(token_probabilities[first, path[first]], _MIN_PROBABILITY))
        for i in range(first, min(last + 1, len(path) - 1)):
            marginal = max(token_probabilities[i, path[i]], _MIN_PROBABILITY)
            conditional = min(max(np.float64(pair_probabilities[i + 1] / marginal), 0.0), 1.0)
            probability *= conditional if i < last else 1 - conditional
        probabilities[entity] = min(probability, 1.0)
    return probabilities
