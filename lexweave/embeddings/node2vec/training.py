"""Train skip-gram on random walks (DeepWalk: Perozzi, Al-Rfou and Skiena, 2014)."""

from typing import Any, NamedTuple, cast

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.corpus.token_stream import STARTS_LINE, WORD_BITS, TokenStream
from lexweave.embeddings.node2vec.walks import Walks
from lexweave.embeddings.skipgram.config import SkipGramConfig
from lexweave.embeddings.skipgram.trainer import SkipGramTrainer, TrainingCorpus
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.graphlib.vertex_ranges import receive_range_rows, send_to_range_owners

_WORD_VECTORS = "node2vec.word_vectors"


class _WordStream(NamedTuple):
    """A stream of vertex ids, read as word ids, which are in descending order of count."""

    vertex_stream: TokenStream
    #: int32 (vertex_count,).
    word_ids: np.ndarray

    @property
    def token_count(self) -> int:
        return self.vertex_stream.token_count

    def read(self, start: int, stop: int) -> np.ndarray:
        tokens = self.vertex_stream.read(start, stop)
        return self.word_ids[tokens & WORD_BITS] | tokens & STARTS_LINE


def train_vertex_vectors(
    engine: Engine, walks: Walks, config: SkipGramConfig, vectors: ShardedVectors
) -> list[dict[str, Any]]:
    """Store a vector for each vertex as `vectors`. Return the metrics of each epoch.

    A vertex that no walk visits gets zeros.
    """
    engine.defer(step(_store_zeros, vectors, writes=[vectors.name]))
    vertices = np.argsort(-walks.counts, kind="stable")[: np.count_nonzero(walks.counts)]
    if not len(vertices):
        return []
    word_ids = np.zeros(len(walks.counts), np.int32)
    word_ids[vertices] = np.arange(len(vertices))
    counts = walks.counts[vertices]
    corpus = TrainingCorpus(cast(TokenStream, _WordStream(walks.stream, word_ids)), counts, counts)
    trainer = SkipGramTrainer(engine, corpus, config)
    trainer.train()
    word_vectors = trainer.extract_input_vectors(_WORD_VECTORS)
    trainer.release_parameters()
    engine.defer(
        step(_send_vectors, word_vectors, engine.share(vertices), vectors, writes=[_WORD_VECTORS]),
        step(_store_vectors, vectors, writes=[vectors.name]),
    )
    return trainer.epoch_metrics


def _store_zeros(shard: Shard, vectors: ShardedVectors) -> None:
    rows = vectors.get_shard_rows(shard.index)
    shard[vectors.name] = np.zeros((rows.stop - rows.start, vectors.dim), np.float32)


def _send_vectors(
    shard: Shard, word_vectors: ShardedVectors, vertices: np.ndarray, vectors: ShardedVectors
) -> None:
    ids = vertices[word_vectors.get_shard_rows(shard.index)]
    order = np.argsort(ids)
    send_to_range_owners(shard, vectors.starts, ids[order], shard.pop(word_vectors.name)[order])


def _store_vectors(shard: Shard, vectors: ShardedVectors) -> None:
    route, [rows] = receive_range_rows(shard, vectors.starts)
    shard[vectors.name][route.indices] = rows
