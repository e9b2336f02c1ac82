"""Turn sense assignments into the rows of the table `tokens`."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import compute_group_offsets, expand_ranges, to_numpy
from lexweave.text.wsd.context_space import WordSpans
from lexweave.text.wsd.disambiguation import (
    DisambiguationModel,
    SenseAssignment,
    count_tokens_and_mentions,
)
from lexweave.text.wsd.form_shapes import mark_words
from lexweave.text.wsd.grammar import classify_function_words
from lexweave.text.wsd.mentions import find_lemma_mentions
from lexweave.text.wsd.senseval import SensevalTokens
from lexweave.tokenization.token_batch import TokenBatch


class LabeledWords(NamedTuple):
    """One row for each mention, and for each content word that the network lacks."""

    #: int64 (row_count,), ascending.
    text_indices: np.ndarray
    #: `word`, `sense`, `synset`, `score`, `start` and `end`.
    columns: dict[str, pa.Array]
    counters: dict[str, int]


def label_words(model: DisambiguationModel, texts: pa.Array, language: str) -> LabeledWords:
    """Disambiguate `texts`, which are large strings in `language`."""
    tokens, assignment = model.disambiguate_texts(texts, language)
    mentions = assignment.mentions
    is_content_form = mark_words(tokens.forms)
    if model.lexicon.is_english:
        is_content_form &= classify_function_words(tokens.form_keys) < 0
    starts_row = is_content_form[tokens.form_ids]
    inner_counts = mentions.last_tokens - mentions.first_tokens
    starts_row[expand_ranges(mentions.first_tokens + 1, inner_counts)] = False
    starts_row[mentions.first_tokens] = True
    first_tokens = np.flatnonzero(starts_row)
    last_tokens = first_tokens.copy()
    last_tokens[first_tokens.searchsorted(mentions.first_tokens)] = mentions.last_tokens
    starts, ends = tokens.compute_character_spans(first_tokens, last_tokens)
    columns = {
        "word": tokens.slice_source(first_tokens, last_tokens),
        **_create_sense_columns(model, assignment, first_tokens, tokens.token_count),
        "start": pa.array(starts),
        "end": pa.array(ends),
    }
    counters = count_tokens_and_mentions(tokens.token_count, assignment)
    return LabeledWords(tokens.text_indices[first_tokens], columns, counters)


def label_instances(
    model: DisambiguationModel, tokens: SensevalTokens
) -> dict[str, pa.Table | int]:
    """Return the table `tokens`, with a row for each `<instance>`, and the batch's counters."""
    is_instance = to_numpy(tokens.ids.is_valid())
    lemmas = pc.if_else(is_instance | (tokens.parts_of_speech >= 0), tokens.lemmas, "")
    mentions = find_lemma_mentions(
        model.mention_lexicon, tokens.text_indices, lemmas, tokens.parts_of_speech
    )
    # An element may hold several words, or only punctuation.
    words = model.lexicon.tokenize(pc.replace_substring(tokens.words, "_", " "))
    spans = WordSpans(
        words.offsets[mentions.first_tokens], words.offsets[mentions.first_tokens + 1]
    )
    text_offsets = words.offsets[compute_group_offsets(tokens.text_indices, 0)]
    texts = TokenBatch(text_offsets, words.form_ids, words.forms)
    assignment = model.assign_senses(mentions, texts, spans)
    instances = np.flatnonzero(is_instance)
    columns = {
        "id": tokens.ids.take(instances),
        "word": tokens.words.take(instances),
        **_create_sense_columns(model, assignment, instances, len(lemmas)),
    }
    return {"tokens": pa.table(columns), **count_tokens_and_mentions(len(lemmas), assignment)}


def _create_sense_columns(
    model: DisambiguationModel,
    assignment: SenseAssignment,
    row_tokens: np.ndarray,
    token_count: int,
) -> dict[str, pa.Array]:
    """Return `sense`, `synset` and `score` for `row_tokens`, with null where no mention starts."""
    network = model.lexicon.network
    token_mentions = np.full(token_count, -1)
    token_mentions[assignment.mentions.first_tokens] = np.arange(len(assignment.senses))
    row_mentions = token_mentions[row_tokens]

    def align_with_rows(values: np.ndarray) -> pa.Array:
        # The appended element serves index -1, even if there is no mention.
        return pa.array(np.append(values, 0)[row_mentions], mask=row_mentions < 0)

    synsets = network.senses.synsets[assignment.senses]
    return {
        "sense": network.senses.keys.take(align_with_rows(assignment.senses)),
        "synset": network.synsets.names.take(align_with_rows(synsets)),
        "score": align_with_rows(assignment.scores),
    }
