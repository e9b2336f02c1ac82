"""The metrics of `evaluate senses`: all-words F1, and word similarity in context."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.sparse import create_csr_matrix
from lexweave.text.wsd.context_vectors import ContextVectors
from lexweave.text.wsd.disambiguation import DisambiguationModel
from lexweave.text.wsd.gold_files import TARGET_TAG, ContextPairs
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon

#: By the synset type, which is the digit after `%` in a sense key.
_PART_OF_SPEECH_NAMES = {
    "1": "noun",
    "2": "verb",
    "3": "adjective",
    "4": "adverb",
    "5": "adjective",
}


def score_all_words(predicted: Mapping[str, str], gold: Mapping[str, list[str]]) -> dict[str, Any]:
    """Return precision, recall and F1, and F1 by part of speech.

    Both arguments map instance ids to sense keys. Any of an instance's `gold` keys is correct.
    """

    def score_instances(ids: Collection[str]) -> dict[str, float]:
        correct_count = sum(predicted.get(instance) in gold[instance] for instance in ids)
        answered_count = sum(instance in predicted for instance in ids)
        return {
            "precision": correct_count / max(answered_count, 1),
            "recall": correct_count / max(len(ids), 1),
            "f1": correct_count / max((answered_count + len(ids)) / 2, 1),
        }

    ids_by_group: dict[str, list[str]] = {}
    for instance, sense_keys in gold.items():
        synset_type = sense_keys[0].partition("%")[2][:1]
        group = _PART_OF_SPEECH_NAMES.get(synset_type, "other")
        ids_by_group.setdefault(group, []).append(instance)
    overall = score_instances(gold.keys())
    group_f1 = {group: score_instances(ids)["f1"] for group, ids in ids_by_group.items()}
    text = "  ".join(f"{name} {100 * score:.1f}" for name, score in (overall | group_f1).items())
    return {**overall, "instances": len(gold), "parts": group_f1, "text": text}


def score_similarity_in_context(
    lexicon: IndexedLexicon, vectors: ContextVectors, pairs: ContextPairs, source_name: str
) -> dict[str, Any]:
    """Return Spearman's rho of cosines with the ratings, with and without sense vectors.

    `source_name` identifies `pairs` in an error message.
    """
    from scipy.stats import spearmanr

    words = pa.array([word.lower() for word in pairs.words], TEXT)
    word_vectors = vectors.word_vectors[find_indices(words, vectors.words)]
    is_covered = word_vectors.any(axis=1).reshape(-1, 2).all(axis=1)
    covered_count, pair_count = int(is_covered.sum()), len(pairs.ratings)
    if covered_count < 2:
        raise InputError(
            f"{source_name}: the vectors cover {covered_count} of its pairs, too few to rank."
        )

    def correlate_cosines(rows: np.ndarray) -> float:
        unit_vectors = normalize_rows(rows).reshape(pair_count, 2, -1)[is_covered]
        cosines = np.einsum("ij,ij->i", unit_vectors[:, 0], unit_vectors[:, 1])
        return float(spearmanr(cosines, pairs.ratings[is_covered]).statistic)

    sense_vectors = _compute_expected_sense_vectors(lexicon, vectors, pairs.contexts)
    with_senses = correlate_cosines(word_vectors + sense_vectors)
    words_alone = correlate_cosines(word_vectors)
    return {
        "spearman": with_senses,
        "words_alone": words_alone,
        "covered": covered_count,
        "total": pair_count,
        "text": f"spearman {with_senses:.3f} with senses, {words_alone:.3f} with words alone, "
        f"on {covered_count} of {pair_count}",
    }


def _compute_expected_sense_vectors(
    lexicon: IndexedLexicon, vectors: ContextVectors, contexts: list[str]
) -> np.ndarray:
    """Return (len(contexts), padded_dim): each target's sense vectors, weighted by probability."""
    texts = pc.replace_substring_regex(pa.array(contexts, TEXT), "</?b>", " ")
    tokens, assignment = DisambiguationModel.from_lexicon(lexicon, vectors).disambiguate_texts(
        texts
    )
    mentions = assignment.mentions
    starts, ends = tokens.compute_character_spans(mentions.first_tokens, mentions.last_tokens)
    tag_offsets = np.array([context.index(TARGET_TAG) for context in contexts])[
        mentions.text_indices
    ]
    # The tag has become one space, and a second space may follow it.
    is_target = (starts <= tag_offsets + 2) & (ends > tag_offsets + 1)
    candidates = np.flatnonzero(is_target[mentions.candidate_mentions])
    sense_keys = lexicon.network.senses.keys.take(mentions.senses[candidates])
    row_count = len(vectors.sense_vectors)
    weights = create_csr_matrix(
        assignment.probabilities[candidates],
        mentions.text_indices[mentions.candidate_mentions[candidates]],
        find_indices(sense_keys, vectors.sense_keys) % row_count,
        (len(contexts), row_count),
    )
    return weights @ vectors.sense_vectors
