"""Token accuracy and entity F1, as the `conlleval` of the CoNLL shared tasks computes them."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.errors import InputError
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.metrics.spans import TagComparison, check_same_text, compare_spans, compute_positions
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.labels import index_labels, infer_entity_types, read_spans


class LabelledSentences(NamedTuple):
    sentences: SequenceBatch
    #: The name of the input, for messages.
    source: str
    #: If True, the tokens are segments: character spans, and the text between them.
    has_spans: bool


def compute_tag_metrics(predicted: LabelledSentences, gold: LabelledSentences) -> dict[str, Any]:
    """Return the accuracy and, if the labels mark entities, their scores overall and by type."""
    token_count = int(predicted.sentences.offsets[-1])
    sides = [predicted.sentences.fields["label"], gold.sentences.fields["label"]]
    label_ids, labels = index_labels(pa.concat_arrays(sides))
    predicted_ids, gold_ids = np.split(label_ids, [token_count])
    entity_types = infer_entity_types(labels) or _combine_entity_types(sides)
    gold_spans = read_spans(gold_ids, labels, entity_types, gold.sentences.offsets)
    is_known = gold_ids != UNKNOWN_LABEL
    if gold.has_spans:
        tokens = compute_positions(predicted.sentences.fields["token"])
        segments = compute_positions(gold.sentences.fields["token"])
        check_same_text(tokens.text, segments.text, predicted.source, gold.source)
        if not entity_types and labels != ["O"]:
            raise InputError(f"{predicted.source}: its labels do not mark entities, as spans do.")
        spans = read_spans(predicted_ids, labels, entity_types, predicted.sentences.offsets)
        comparison = compare_spans(
            spans, tokens.bounds, gold_spans, segments.bounds, is_known, len(entity_types)
        )
    else:
        if token_count != len(gold_ids):
            raise InputError(
                f"{predicted.source}: has {token_count:,} tokens, and {gold.source} has "
                f"{len(gold_ids):,}."
            )
        scored_ids = np.where(is_known, predicted_ids, UNKNOWN_LABEL)
        spans = read_spans(scored_ids, labels, entity_types, gold.sentences.offsets)
        accuracy = float(np.mean((predicted_ids == gold_ids)[is_known]))
        comparison = TagComparison(accuracy, spans.count_matches(gold_spans, len(entity_types)))

    metrics: dict[str, Any] = {"tokens": token_count, "accuracy": comparison.accuracy}
    if entity_types:
        metrics |= _compute_scores(*comparison.entity_counts.sum(axis=1).tolist())
        counts_by_type = zip(entity_types, comparison.entity_counts.T.tolist(), strict=True)
        metrics["labels"] = {name: _compute_scores(*counts) for name, counts in counts_by_type}
    return metrics


def _combine_entity_types(sides: list[pa.Array]) -> list[str]:
    """Return the entity types if the labels of each side mark entities, in different schemes."""
    types_by_side = [infer_entity_types(index_labels(labels)[1]) or [] for labels in sides]
    return sorted(set().union(*types_by_side)) if all(types_by_side) else []


def _compute_scores(correct_count: int, predicted_count: int, gold_count: int) -> dict[str, float]:
    return {
        "precision": correct_count / max(predicted_count, 1),
        "recall": correct_count / max(gold_count, 1),
        "f1": 2 * correct_count / max(predicted_count + gold_count, 1),
        "found": predicted_count,
        "entities": gold_count,
    }
