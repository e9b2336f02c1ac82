"""The `embed` job: word vectors from a corpus, with or without a network."""

from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.commands.word_tables import write_word_tables
from lexweave.commands.word_training import train_word_vectors
from lexweave.embeddings.skipgram.cost_model import estimate_training_cost
from lexweave.embeddings.skipgram.partition import compute_keep_probabilities
from lexweave.errors import InputError
from lexweave.inputs.corpus import create_reader_and_tokenizer, open_corpus_inputs
from lexweave.inputs.word_training import (
    choose_corpus_shard_count,
    create_skipgram_config,
    load_training_inputs,
)
from lexweave.job import cost
from lexweave.job.context import Job
from lexweave.kernels.hashing import sum_counts_by_key
from lexweave.options.embeddings import EmbedOptions
from lexweave.tokenization.tokenizer import Tokenizer


def run(options: EmbedOptions, job: Job) -> None:
    inputs = load_training_inputs(job, options)
    trained = train_word_vectors(job, inputs)
    with job.time_stage("write"):
        write_word_tables(job, trained)


def predict_cost(options: EmbedOptions, job: Job) -> dict[str, Any]:
    """Extrapolate the size of the corpus from a sample, and predict the cost of training."""
    files = open_corpus_inputs(job, options)
    reader, tokenizer = create_reader_and_tokenizer(options)
    blocks, sampled_fraction = cost.sample_batches(files, reader.can_split, reader.read_blocks)
    counts = _count_words(tokenizer, blocks)
    vocabulary_counts = counts[counts >= options.min_count]
    if not len(vocabulary_counts):
        raise InputError(f"{files[0]}: no word of the sample occurs {options.min_count} times.")

    half_sample_counts = _count_words(tokenizer, blocks[: (len(blocks) + 1) // 2])
    half_sample_word_count = int((half_sample_counts >= options.min_count).sum())
    word_count = cost.extrapolate_distinct_count(
        half_sample_word_count, len(vocabulary_counts), sampled_fraction
    )
    word_count = min(word_count, options.max_vocab or word_count)
    keep_probabilities = compute_keep_probabilities(vocabulary_counts, options.sample)
    kept_token_count = (vocabulary_counts * keep_probabilities).sum() / sampled_fraction

    cluster = cost.ClusterShape.from_options(options, choose_corpus_shard_count(files))
    config = create_skipgram_config(options)
    training_cost = estimate_training_cost(word_count, kept_token_count, config, cluster)
    sizes = {"tokens": counts.sum() / sampled_fraction, "words": word_count}
    return cost.format_prediction(sizes, training_cost, cluster, "training")


def _count_words(tokenizer: Tokenizer, blocks: list[bytes]) -> np.ndarray:
    """Return the count of each distinct word in the UTF-8 `blocks`."""
    segments = list(tokenizer.tokenize_blocks(blocks, sum(map(len, blocks))))
    words = pa.concat_arrays([segment.words for segment in segments])
    _, counts = sum_counts_by_key(words, np.concatenate([segment.counts for segment in segments]))
    return counts
