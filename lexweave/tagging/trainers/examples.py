"""Turn labeled sentences into the examples of the parameter server."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.kernels.arrays import compute_offsets, expand_ranges, expand_row_indices, map_arrays
from lexweave.linear_model.examples import UNKNOWN_LABEL, BatchKind, ExampleBatch, ObservedLabels
from lexweave.tagging.batches import IndexedSentences, SequenceBatch, SequenceSet
from lexweave.tagging.config import TaggerConfig
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.inference.semi_markov import MAX_PHRASE_FEATURE_LENGTH
from lexweave.tagging.labels import LabelScheme
from lexweave.tagging.trainers.config import TrainingConfig
from lexweave.tagging.trainers.targets import SequenceTargets

_MAX_QUOTED_LABELS = 20
#: The end of a batch is deferred, since adjacent documents often share their names.
_DEFERRED_FRACTION = 0.25
#: More would not improve the second stage, whose examples stay in memory.
_MAX_DEFERRED_TOKENS = 1 << 19
#: One sentence in this many is trained on without its document, as a short input would be tagged.
_ISOLATION_INTERVAL = 5


class LabeledSentences(NamedTuple):
    training: SequenceSet
    held_out: SequenceSet | None
    #: Whether some batches of `training` are of the kind `BatchKind.DEFERRED`.
    defers_batches: bool


def _iterate_batches(
    shard: Shard, sentences: LabeledSentences, config: TaggerConfig
) -> Iterator[tuple[BatchKind, IndexedSentences]]:
    arguments = shard, config.tokens_per_batch, config.batch_boundaries
    remaining_tokens = sentences.defers_batches * _MAX_DEFERRED_TOKENS // shard.shard_count
    for first_index, batch in sentences.training.iterate_batches(*arguments):
        sentence_count = batch.sentence_count
        cut = _choose_deferred_start(batch) if remaining_tokens > 0 else sentence_count
        if cut == sentence_count:
            yield BatchKind.TRAINING, IndexedSentences(first_index, batch)
            continue
        remaining_tokens -= batch.offsets[-1] - batch.offsets[cut]
        yield BatchKind.TRAINING, IndexedSentences(first_index, batch.slice(0, cut))
        yield (
            BatchKind.DEFERRED,
            IndexedSentences(first_index + cut, batch.slice(cut, sentence_count)),
        )
    if sentences.held_out:
        for held_out in sentences.held_out.iterate_batches(*arguments):
            yield BatchKind.HELD_OUT, held_out


def _choose_deferred_start(batch: SequenceBatch) -> int:
    """Return the start of a passage near `_DEFERRED_FRACTION` from the end, or else the end."""
    starts = batch.find_passage_offsets()
    distances = np.abs(batch.offsets[starts] - (1 - _DEFERRED_FRACTION) * batch.offsets[-1])
    return int(starts[1:][distances[1:].argmin()])


def _isolate_sentences(batch: SequenceBatch) -> tuple[SequenceBatch, np.ndarray]:
    """Move some sentences to the end, as documents of their own. Also return the token order."""
    indices = np.arange(batch.sentence_count)
    is_isolated = indices % _ISOLATION_INTERVAL == _ISOLATION_INTERVAL - 1
    passages = expand_row_indices(batch.find_passage_offsets())
    documents = np.where(is_isolated, len(indices) + indices, passages)
    order = np.argsort(documents, kind="stable")
    lengths = np.diff(batch.offsets)[order]
    tokens = expand_ranges(batch.offsets[order], lengths)
    fields = {name: column.take(tokens) for name, column in batch.fields.items()}
    return SequenceBatch(compute_offsets(lengths), pa.array(documents[order]), fields), tokens


def generate_examples(
    shard: Shard, sentences: LabeledSentences, tagger_config: TaggerConfig, training: TrainingConfig
) -> Iterator[ExampleBatch]:
    """Yield the shard's training batches, and then its held-out batches."""
    scheme = tagger_config.scheme
    for kind, (first_sentence, batch) in _iterate_batches(shard, sentences, tagger_config):
        is_held_out = kind == BatchKind.HELD_OUT
        max_length = 0 if is_held_out else tagger_config.max_length
        labels = scheme.encode(batch.fields["label"], batch.offsets, max_length)
        if not is_held_out:
            _check_partial_labels(scheme, labels, batch, sentences.training, first_sentence)
        if tagger_config.extractor.uses_passages and kind == BatchKind.TRAINING:
            batch, tokens = _isolate_sentences(batch)
            labels = labels[tokens]
        features, targets = tagger_config.extract_rows(batch)
        # Only the batches that are decoded need their mentions.
        mentions = None if kind == BatchKind.TRAINING else map_arrays(targets.mentions, np.copy)
        targets = targets._replace(labels=labels, mentions=mentions)
        observed = _list_observed_labels(tagger_config, training, targets, features.row_count)
        frequencies = _estimate_row_frequencies(tagger_config, targets, features.row_count)
        # `min_count` must not drop the features of transitions and other shared rows.
        frequencies += np.float32(training.min_count) * (frequencies != 1)
        yield ExampleBatch(features, observed, targets, kind, frequencies)


def _check_partial_labels(
    scheme: LabelScheme,
    labels: np.ndarray,
    batch: SequenceBatch,
    sequence_set: SequenceSet,
    first_sentence: int,
) -> None:
    """Raise if no path has the known `labels` (token_count,) of a sentence of `batch`.

    `first_sentence` is the index in `sequence_set` of the batch's first sentence.
    """
    known_tokens = np.flatnonzero(labels != UNKNOWN_LABEL)
    if len(known_tokens) == len(labels) or not scheme.entity_types:
        return
    penalties = scheme.compute_penalties()
    emissions = np.zeros((len(labels), penalties.shape[1]), np.float32)
    emissions[known_tokens] = -np.inf
    emissions[known_tokens, labels[known_tokens]] = 0
    chains = ChainBatch(batch.offsets, emissions, np.zeros_like(penalties), penalties)
    infeasible_rows = expand_row_indices(batch.offsets)[chains.find_best_paths() == UNKNOWN_LABEL]
    if len(infeasible_rows):
        row = int(infeasible_rows[0])
        label_names = batch.slice(row, row + 1).fields["label"][:_MAX_QUOTED_LABELS].to_pylist()
        raise InputError(
            f"{sequence_set.locate_sentence(first_sentence + row)}{batch.quote_tokens(row)}: no "
            f"labelling fits its known labels {label_names}, since no well-formed sequence of the "
            "training labels joins them. Correct the labels, or fill in the unknown ones."
        )


def _list_observed_labels(
    tagger_config: TaggerConfig, training: TrainingConfig, targets: SequenceTargets, row_count: int
) -> ObservedLabels:
    """Return the pairs of a row and a label that need weights."""
    label_count, labels = tagger_config.label_count, targets.labels
    first_token_row = label_count + 2
    known_tokens = np.flatnonzero(labels != UNKNOWN_LABEL)
    parts = [ObservedLabels(first_token_row + known_tokens, labels[known_tokens])]

    transitions = "none" if training.algorithm == "maxent" else training.transitions
    if transitions == "seen":
        sentence_indices = expand_row_indices(targets.offsets)[known_tokens]
        is_adjacent = (np.diff(known_tokens) == 1) & (np.diff(sentence_indices) == 0)
        source_tokens = known_tokens[:-1][is_adjacent]
        parts.append(ObservedLabels(labels[source_tokens], labels[source_tokens + 1]))

    dense_rows = _list_trailing_rows(tagger_config, len(labels), row_count)
    if transitions == "all":
        # With the user's own features the model is CRFsuite's, which has no start or end weights.
        is_crfsuite_model = training.algorithm == "crf" and not tagger_config.extractor.templates
        transition_rows = np.arange(label_count if is_crfsuite_model else first_token_row)
        dense_rows = np.append(transition_rows, dense_rows)
    all_labels = np.tile(np.arange(label_count), len(dense_rows))
    parts.append(ObservedLabels(np.repeat(dense_rows, label_count), all_labels))

    if tagger_config.max_length:
        first_tokens, last_tokens = tagger_config.scheme.find_spans(
            labels, targets.offsets
        ).find_bounds()
        lengths = last_tokens - first_tokens + 1
        has_phrase = (lengths > 1) & (lengths <= MAX_PHRASE_FEATURE_LENGTH)
        first_tokens, lengths = first_tokens[has_phrase], lengths[has_phrase]
        phrase_rows = first_token_row + (lengths - 1) * len(labels) + first_tokens
        parts.append(ObservedLabels(phrase_rows, labels[first_tokens]))
    return ObservedLabels(*map(np.concatenate, zip(*parts, strict=True)))


def _estimate_row_frequencies(
    tagger_config: TaggerConfig, targets: SequenceTargets, row_count: int
) -> np.ndarray:
    """Return float32 (row_count,): 1 for a token's or a phrase's row, and at least 2 for others."""
    label_count, labels = tagger_config.label_count, targets.labels
    frequencies = np.ones(row_count, np.float32)
    label_frequencies = np.bincount(labels[labels != UNKNOWN_LABEL], minlength=label_count)
    frequencies[:label_count] = label_frequencies + 2
    frequencies[label_count : label_count + 2] = len(targets.offsets)
    trailing_rows = _list_trailing_rows(tagger_config, len(labels), row_count)
    # The links of a skip chain, or a guess at the number of long segments.
    use_count = len(targets.links) or len(labels) // 4
    frequencies[trailing_rows] = 2 + use_count / max(len(trailing_rows), 1)
    return frequencies


def _list_trailing_rows(
    tagger_config: TaggerConfig, token_count: int, row_count: int
) -> np.ndarray:
    """Return the rows after those of the tokens and phrases: segment lengths or skip edges."""
    rows_per_token = MAX_PHRASE_FEATURE_LENGTH if tagger_config.max_length else 1
    return np.arange(tagger_config.label_count + 2 + rows_per_token * token_count, row_count)
