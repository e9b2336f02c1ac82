"""Precision, recall and F1 of key phrases. Two phrases match if their stems do."""

import re

import numpy as np

from lexweave.metrics.text_overlap import EvaluatedDocument, OverlapScores, StemTokenizer


def score_key_phrases(
    documents: list[EvaluatedDocument], language: str, max_phrase_count: int
) -> OverlapScores:
    """Score the first `max_phrase_count` distinct predictions. A text may list phrases with `;`."""
    predictions = [_split_phrases(document.predictions) for document in documents]
    references = [_split_phrases(document.references) for document in documents]
    all_phrases = [phrase for phrases in predictions + references for phrase in phrases]
    tokenizer = StemTokenizer(all_phrases, language)

    def list_distinct_stems(phrases: list[str]) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(tuple(tokenizer.tokenize(phrase)) for phrase in phrases))

    document_scores = []
    for predicted_phrases, reference_phrases in zip(predictions, references, strict=True):
        predicted = list_distinct_stems(predicted_phrases)[:max_phrase_count]
        expected = list_distinct_stems(reference_phrases)
        match_count = len(set(predicted) & set(expected))
        denominators = len(predicted), len(expected), (len(predicted) + len(expected)) / 2
        document_scores.append([match_count / max(count, 1) for count in denominators])
    return OverlapScores(*np.mean(document_scores, axis=0).tolist())


def _split_phrases(texts: list[str]) -> list[str]:
    return [phrase for text in texts for phrase in re.split(r"\s*;\s*", text) if phrase]
