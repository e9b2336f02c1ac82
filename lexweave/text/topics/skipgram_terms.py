"""Train skip-gram vectors of terms, with each document as one line."""

import numpy as np

from lexweave.cluster.sharded_vectors import fetch_rows
from lexweave.corpus.encoder import EncodedCorpus
from lexweave.corpus.token_stream import STARTS_LINE, TokenStream
from lexweave.corpus.vocabulary import Vocabulary
from lexweave.embeddings.skipgram.config import SkipGramConfig
from lexweave.embeddings.skipgram.trainer import SkipGramTrainer
from lexweave.engine import storage
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import compute_offsets
from lexweave.text.topics.terms import TERM_SEQUENCES, TermSequences, TermVocabulary
from lexweave.tokenization.phrases import TextPipeline
from lexweave.tokenization.tokenizer import Tokenizer

#: With fewer tokens, skip-gram learns too little to improve on the tf-idf matrix.
MIN_TOKEN_COUNT = 20_000
#: A wide window makes the vectors topical, where a narrow one makes them syntactic.
_WINDOW = 15
#: A small collection gets more epochs, until training has seen this many tokens.
_TARGET_TOKEN_COUNT, _MAX_EPOCHS = 20_000_000, 25
_NEGATIVE_COUNT, _SUBSAMPLING_THRESHOLD, _LEARNING_RATE = 5, 1e-3, 0.025


def train_term_vectors(engine: Engine, vocabulary: TermVocabulary, dim: int) -> np.ndarray:
    """Return float32 (term_count, dim), trained on `TERM_SEQUENCES`."""
    spills = engine.run(step(_write_token_stream, engine.spill_directory))
    starts = compute_offsets([spill.length for spill in spills])
    stream = TokenStream(spills, starts, np.zeros(len(spills), bool))
    term_count = len(vocabulary.counts)
    corpus = EncodedCorpus(
        vocabulary=Vocabulary(vocabulary.terms, vocabulary.counts),
        stream=stream,
        text_pipeline=TextPipeline(Tokenizer(), None),
        counts=vocabulary.counts,
        capitalized_fractions=np.full(term_count, np.nan),
        token_count=stream.token_count,
        type_count=term_count,
    )
    epoch_count = min(max(round(_TARGET_TOKEN_COUNT / stream.token_count), 1), _MAX_EPOCHS)
    config = SkipGramConfig(
        dim, _WINDOW, _NEGATIVE_COUNT, epoch_count, _SUBSAMPLING_THRESHOLD, _LEARNING_RATE
    )
    trainer = SkipGramTrainer(engine, corpus, config)
    trainer.train()
    vectors = trainer.extract_input_vectors("topics.term_vectors")
    trainer.release_parameters()
    term_vectors = fetch_rows(engine, vectors, np.arange(term_count))
    engine.drop(vectors.name)
    return term_vectors


def _write_token_stream(shard: Shard, spill_directory: str) -> storage.Spill:
    sequences: TermSequences = shard[TERM_SEQUENCES]
    tokens = sequences.term_ids.copy()
    tokens[sequences.offsets[sequences.offsets < len(tokens)]] |= STARTS_LINE
    with storage.open_spill_writer(spill_directory, np.int32) as writer:
        writer.append(tokens)
    return writer.spill
