"""Write the tables of every word model: `words`, `contexts`, `unsmoothed`, `phrases`."""

from typing import TYPE_CHECKING

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.commands.word_training import TrainedWords
from lexweave.corpus.vocabulary import Vocabulary
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.io.results import write_part, write_table
from lexweave.job.context import Job
from lexweave.kernels.arrays import create_vector_column

if TYPE_CHECKING:
    from lexweave.embeddings.lexicon_graph import LexiconGraph


def write_word_tables(job: Job, trained: TrainedWords) -> None:
    engine, text_pipeline = job.engine, trained.text_pipeline
    job.details["tokeniser"] = text_pipeline.tokenizer.to_manifest()
    job.counts["dim"] = trained.words.dim
    tables = {"words": trained.words, **trained.training_tables}
    vectors_by_directory = {job.create_table_directory(name): tables[name] for name in tables}
    engine.run(step(_write_vectors, engine.share(trained.vocabulary), vectors_by_directory))
    if text_pipeline.phrases:
        write_table(job.create_table_directory("phrases"), text_pipeline.phrases.to_table())
    if getattr(job.options, "unseen_words", False) and trained.graph:
        _append_unseen_words(job, trained.graph, trained.words)


def _append_unseen_words(job: Job, graph: "LexiconGraph", words: ShardedVectors) -> None:
    """Add the network's other lemmas to `words.parquet` as further parts, with a count of 0."""
    from lexweave.embeddings.unseen_words import embed_unseen_words

    engine = job.engine
    lemmas, vectors = embed_unseen_words(engine, graph, words)
    vocabulary = engine.share(Vocabulary(lemmas, np.zeros(len(lemmas), np.int64)))
    vectors_by_directory = {job.create_table_directory("words"): vectors}
    engine.run(step(_write_vectors, vocabulary, vectors_by_directory, engine.shard_count))
    job.counts["unseen_words"] = len(lemmas)


def _write_vectors(
    shard: Shard,
    vocabulary: Vocabulary,
    vectors_by_directory: dict[str, ShardedVectors],
    first_part_index: int = 0,
) -> None:
    for directory, vectors in vectors_by_directory.items():
        rows = vectors.get_shard_rows(shard.index)
        columns = {
            "word": vocabulary.words[rows],
            "count": vocabulary.counts[rows],
            "vector": create_vector_column(shard[vectors.name]),
        }
        write_part(directory, first_part_index + shard.index, columns)
