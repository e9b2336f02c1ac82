"""Label sentences from reference summaries, as training data for the CRF summarizer."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lexweave.corpus.document_set import DocumentSet
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.kernels.arrays import TEXT, compute_offsets, freeze_arrays, is_list, is_text
from lexweave.kernels.jit import kernel
from lexweave.kernels.lists import join_lists
from lexweave.tagging.batches import SequenceBatch, SequenceSet, SpilledSequences, spill_batches
from lexweave.text.summarization.sentence_groups import SentenceGroups
from lexweave.text.summarization.supervised import (
    EXCLUDED_LABEL,
    INCLUDED_LABEL,
    extract_sentence_features,
)
from lexweave.text.summarization.terms import TermAnalyzer, count_terms

_UNKNOWN, _EXCLUDED, _INCLUDED = -1, 0, 1


def create_training_sequences(
    engine: Engine, documents: DocumentSet, summary_column: str
) -> SequenceSet:
    """Return a labeled sequence for each document, whose reference is in `summary_column`."""
    spill = step(_spill_sequences, engine.share(documents), summary_column, engine.spill_directory)
    return SequenceSet.from_spills(engine.run(spill))


def _spill_sequences(
    shard: Shard, documents: DocumentSet, summary_column: str, spill_directory: str
) -> SpilledSequences:
    sequences = _iterate_sequences(shard, documents, summary_column)
    return spill_batches(shard, sequences, True, spill_directory)


def _iterate_sequences(
    shard: Shard, documents: DocumentSet, summary_column: str
) -> Iterator[tuple[str, SequenceBatch]]:
    for batch in documents.iterate_batches(shard):
        references = batch.columns[summary_column]
        while is_list(references.type):
            references = join_lists(references, " ")
        if not is_text(references.type):
            raise InputError(
                f"column {summary_column!r} has type {references.type}; expected a string type."
            )
        groups = SentenceGroups.from_documents(batch)
        sentences = groups.sentences
        if not len(sentences.texts):
            continue
        analyzer = TermAnalyzer(batch.language, batch.tokenization_version)
        labels = _compute_oracle_labels(groups, references.cast(TEXT).fill_null(""), analyzer)
        bags = count_terms(sentences.texts, groups.offsets, analyzer)
        features = extract_sentence_features(sentences.texts, bags, sentences.positions, labels)
        yield "the documents", features


def _compute_oracle_labels(
    groups: SentenceGroups, references: pa.Array, analyzer: TermAnalyzer
) -> pa.Array:
    """Label the sentences that greedily maximize ROUGE-1. An empty reference gives null labels."""
    sentences = groups.sentences.texts
    # Each reference is inserted as the first sentence of its group, so that they share term ids.
    reference_rows = len(sentences) + np.arange(len(references))
    order = np.insert(np.arange(len(sentences)), groups.offsets[:-1], reference_rows)
    texts = pa.concat_arrays([sentences, references]).take(order)
    bags = count_terms(texts, compute_offsets(np.diff(groups.offsets) + 1), analyzer)

    labels = np.full(len(order), _UNKNOWN)
    inputs = bags.group_offsets, bags.offsets, bags.term_ids, bags.counts, bags.token_counts
    _maximize_rouge(*freeze_arrays(inputs), np.zeros(len(bags.stem_ids), np.int64), labels)
    labels = labels[order < len(sentences)]
    label_names = pa.array([EXCLUDED_LABEL, INCLUDED_LABEL], TEXT)
    return label_names.take(pa.array(labels, mask=labels == _UNKNOWN))


@kernel
def _maximize_rouge(
    group_offsets: np.ndarray,
    offsets: np.ndarray,
    term_ids: np.ndarray,
    counts: np.ndarray,
    token_counts: np.ndarray,
    unmatched_counts: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Add sentences while the unigram F1 against the first sentence of their group increases.

    Parameters
    ----------
    group_offsets, offsets, term_ids, counts, token_counts : as in `TermBags`
    unmatched_counts : int64 (term_count,), all 0; scratch for the reference's unmatched terms
    labels : int64 (sentence_count,), all `_UNKNOWN`; output
    """
    for group in range(len(group_offsets) - 1):
        reference, stop = group_offsets[group], group_offsets[group + 1]
        if not token_counts[reference]:
            continue
        for entry in range(offsets[reference], offsets[reference + 1]):
            unmatched_counts[term_ids[entry]] = counts[entry]
        labels[reference:stop] = _EXCLUDED
        # F1 is 2 * match_count / total_length.
        match_count, total_length = 0, token_counts[reference]
        while True:
            best_sentence, best_gain, best_score = -1, 0, match_count / total_length
            for sentence in range(reference + 1, stop):
                gain = 0
                for entry in range(offsets[sentence], offsets[sentence + 1]):
                    gain += min(counts[entry], unmatched_counts[term_ids[entry]])
                score = (match_count + gain) / (total_length + token_counts[sentence])
                if score > best_score and labels[sentence] == _EXCLUDED:
                    best_sentence, best_gain, best_score = sentence, gain, score
            if best_sentence < 0:
                break
            labels[best_sentence] = _INCLUDED
            match_count += best_gain
            total_length += token_counts[best_sentence]
            for entry in range(offsets[best_sentence], offsets[best_sentence + 1]):
                term = term_ids[entry]
                unmatched_counts[term] = max(unmatched_counts[term] - counts[entry], 0)
