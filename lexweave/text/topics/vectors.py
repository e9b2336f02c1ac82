"""Give each document the vector that is clustered: trained on the collection, or from a table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.cluster.sharded_vectors import KEYS, VECTORS, ShardedVectors
from lexweave.corpus.document_set import DocumentSet
from lexweave.embeddings.document_vectors import DocumentEmbedder
from lexweave.engine.collectives.grouping import KeyGroups
from lexweave.engine.collectives.lookup import LookupResult
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.kernels.arrays import TEXT, compute_offsets
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.norms import normalize_rows
from lexweave.text.topics import skipgram_terms
from lexweave.text.topics.lsa import DOCUMENT_WEIGHTS, TFIDF_ROWS, compute_lsa_term_vectors
from lexweave.text.topics.terms import TERM_SEQUENCES, encode_terms

#: The shard array that says whether each document has a vector: bool (document_count,).
HAS_VECTOR = "topics.has_vector"
_POINTS, _WORD_MEANS = "topics.points", "topics.word_means"
_OWNED_VECTORS, _MATCHED_VECTORS = "topics.owned_vectors", "topics.matched_vectors"
_LSA_DIM = _SKIPGRAM_DIM = 64
#: The norm of the centered mean of the word vectors, beside an LSA vector of norm 1.
_WORD_MEAN_WEIGHT = 0.7
#: A shorter centered vector is rounding error: all documents have the same mean.
_MIN_CENTERED_NORM = 1e-3


class _KeyedVectors(NamedTuple):
    keys: pa.Array
    vectors: np.ndarray


def compute_document_vectors(
    engine: Engine, documents: DocumentSet, embedder: DocumentEmbedder | None, source: str
) -> ShardedVectors:
    """Join each document's LSA vector and the mean of its word vectors, and store `HAS_VECTOR`.

    The word vectors are those of `embedder`, or else are trained on `documents`. The result has a
    unit vector and a weight for each document with a vector, in the order of `iterate_batches`.
    `source` names the input in an error.
    """
    vocabulary = encode_terms(engine, documents)
    if not len(vocabulary.terms):
        raise InputError(
            f"{source}: the documents share no words except stop words. "
            "Check --text-column and --language."
        )
    projection = compute_lsa_term_vectors(engine, vocabulary, documents.document_count, _LSA_DIM)
    compute_means = None
    if embedder:
        compute_means = step(_encode_documents, engine.share(documents), engine.share(embedder))
    elif vocabulary.counts.sum() >= skipgram_terms.MIN_TOKEN_COUNT:
        term_vectors = skipgram_terms.train_term_vectors(engine, vocabulary, _SKIPGRAM_DIM)
        compute_means = step(_average_term_vectors, engine.share(term_vectors))
    engine.drop(TERM_SEQUENCES)
    mean = None
    if compute_means:
        totals = engine.aggregate("topics.mean", compute_means).collect()
        mean = (totals[:-1] / max(totals[-1], 1)).astype(np.float32)
    row_counts = engine.run(step(_join_vectors, engine.share(projection), mean))
    dim = _LSA_DIM + (0 if mean is None else len(mean))
    return ShardedVectors(_POINTS, compute_offsets(row_counts), dim, weights_name=DOCUMENT_WEIGHTS)


def match_document_vectors(
    engine: Engine, documents: DocumentSet, vectors: ShardedVectors, has_keys: bool, source: str
) -> ShardedVectors:
    """Like `compute_document_vectors`, with the loaded `vectors` of the file `source`.

    A document takes the vector whose key is its id or, unless `has_keys`, its row in the input.
    """
    if not has_keys and vectors.point_count != documents.document_count:
        raise InputError(
            f"{source}: has {vectors.point_count:,} vectors without keys, but there are "
            f"{documents.document_count:,} documents."
        )
    engine.group_by_key(step(_pop_keyed_vectors), step(_store_owned_vectors))
    engine.lookup_by_key(
        keys=step(_read_document_keys, engine.share(documents), has_keys),
        compute=step(_find_owned_vectors, source),
        consume=step(_append_matched_vectors),
        reply_bytes=4 * vectors.dim,
    )
    row_counts = engine.run(step(_store_matched_vectors))
    if not any(row_counts):
        raise InputError(f"{source}: the vector of every document is zero.")
    return ShardedVectors(_POINTS, compute_offsets(row_counts), vectors.dim)


@writes(_WORD_MEANS)
def _encode_documents(
    shard: Shard, documents: DocumentSet, embedder: DocumentEmbedder
) -> np.ndarray:
    batches = documents.iterate_batches(shard)
    means = [embedder.encode(batch.texts, batch.language).vectors for batch in batches]
    return _store_word_means(shard, np.vstack([np.empty((0, embedder.dim), np.float32), *means]))


@writes(_WORD_MEANS)
def _average_term_vectors(shard: Shard, term_vectors: np.ndarray) -> np.ndarray:
    return _store_word_means(shard, normalize_rows(shard[TFIDF_ROWS].multiply(term_vectors)))


def _store_word_means(shard: Shard, means: np.ndarray) -> np.ndarray:
    """Return float64 (dim + 1,): the sum of `means`, and the number of them that are not zero."""
    shard[_WORD_MEANS] = means
    return np.append(means.sum(axis=0, dtype=np.float64), means.any(axis=1).sum())


@writes(TFIDF_ROWS, _WORD_MEANS, DOCUMENT_WEIGHTS, HAS_VECTOR, _POINTS)
def _join_vectors(shard: Shard, projection: np.ndarray, mean: np.ndarray | None) -> int:
    vectors = normalize_rows(shard.pop(TFIDF_ROWS).multiply(projection))
    if mean is not None:
        word_means: np.ndarray = shard.pop(_WORD_MEANS)
        centered = (word_means - mean) * word_means.any(axis=1, keepdims=True)
        centered[np.linalg.norm(centered, axis=1) < _MIN_CENTERED_NORM] = 0
        vectors = np.hstack([vectors, np.float32(_WORD_MEAN_WEIGHT) * normalize_rows(centered)])
    point_count = _store_points(shard, vectors)
    shard[DOCUMENT_WEIGHTS] = shard[DOCUMENT_WEIGHTS][shard[HAS_VECTOR]]
    return point_count


def _store_points(shard: Shard, vectors: np.ndarray) -> int:
    has_vector = vectors.any(axis=1)
    shard[HAS_VECTOR], shard[_POINTS] = has_vector, normalize_rows(vectors[has_vector])
    return int(has_vector.sum())


@writes(KEYS, VECTORS)
def _pop_keyed_vectors(shard: Shard) -> Iterator[_KeyedVectors]:
    yield _KeyedVectors(shard.pop(KEYS).cast(TEXT), shard.pop(VECTORS))


@writes(_OWNED_VECTORS)
def _store_owned_vectors(shard: Shard, groups: KeyGroups) -> None:
    # The keys are distinct, so each group is one row.
    keys, [vectors] = groups.keys, groups.columns
    if groups.pass_index:
        previous: _KeyedVectors = shard.pop(_OWNED_VECTORS)
        keys = pa.concat_arrays([previous.keys, keys])
        vectors = np.concatenate([previous.vectors, vectors])
    shard[_OWNED_VECTORS] = _KeyedVectors(keys, vectors)


def _read_document_keys(shard: Shard, documents: DocumentSet, has_keys: bool) -> tuple[pa.Array]:
    batches = documents.iterate_indexed_batches(shard)
    keys = [(batch.ids if has_keys else pa.array(rows)).cast(TEXT) for batch, rows in batches]
    return (pa.concat_arrays([pa.array([], TEXT), *keys]),)


def _find_owned_vectors(shard: Shard, keys: pa.Array, source: str) -> tuple[np.ndarray]:
    owned: _KeyedVectors = shard[_OWNED_VECTORS]
    rows = find_indices(keys, owned.keys)
    if (rows < 0).any():
        raise InputError(
            f"{source}: has no vector for the document {keys[rows.argmin()].as_py()!r}. "
            "--vectors takes document vectors keyed by id; pass word vectors as --model."
        )
    return (owned.vectors[rows],)


@writes(_MATCHED_VECTORS)
def _append_matched_vectors(shard: Shard, result: LookupResult) -> None:
    chunks: list[np.ndarray] = shard.pop(_MATCHED_VECTORS) if result.pass_index else []
    shard[_MATCHED_VECTORS] = [*chunks, result.values[0][result.key_indices[0]]]


@writes(_OWNED_VECTORS, _MATCHED_VECTORS, HAS_VECTOR, _POINTS)
def _store_matched_vectors(shard: Shard) -> int:
    shard.discard(_OWNED_VECTORS)
    return _store_points(shard, np.concatenate(shard.pop(_MATCHED_VECTORS)))
