"""Compute the exact similarity of candidate pairs, and keep those that reach the threshold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.corpus.document_set import DocumentSet
from lexweave.corpus.documents import DocumentBatch
from lexweave.engine import storage
from lexweave.engine.collectives.grouping import KeyGroups
from lexweave.engine.collectives.lookup import LookupResult
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.engine.storage import Broadcast
from lexweave.kernels.arrays import TEXT
from lexweave.text.deduplication.buckets import remove_repeated_pairs
from lexweave.text.deduplication.shingles import compute_shingle_sets, find_similar_pairs

#: A list of int64 arrays (2, link_count): the pairs of documents that reach the threshold.
LINKS = "deduplication.links"
_CANDIDATES = "deduplication.candidates"


class ShardedDocuments(NamedTuple):
    #: A `DocumentSet`.
    documents: Broadcast
    #: int64 (shard_count + 1,). Shard i has the documents [row_offsets[i], row_offsets[i + 1]).
    row_offsets: np.ndarray


class Similarity(NamedTuple):
    """Two documents are linked if the Jaccard similarity of their n-grams reaches `threshold`."""

    threshold: float
    ngram: int


def verify_pairs(
    engine: Engine, pairs: Step, source: ShardedDocuments, similarity: Similarity, set_bytes: int
) -> tuple[int, int]:
    """Add the similar pairs to `LINKS`. Return the numbers of distinct pairs and of new links.

    Parameters
    ----------
    pairs : `(shard, *args)` yields two int64 arrays of document indices; pairs may repeat
    set_bytes : the typical size of a document's shingles
    """
    document_count = int(source.row_offsets[-1])
    save = step(_save_distinct_pairs, document_count, engine.spill_directory)
    pair_counts = np.array(engine.group_by_key(pairs, save, working_set_factor=4), np.int64)
    link_count = 0
    for pass_index in np.flatnonzero(pair_counts.sum(axis=0)).tolist():
        link_counts = engine.lookup_by_key(
            step(_load_pairs, pass_index),
            step(_compute_sets, source.documents, similarity.ngram),
            step(_link_similar_pairs, similarity.threshold),
            reply_bytes=set_bytes,
            range_offsets=source.row_offsets,
        )
        link_count += sum(map(sum, link_counts))
    engine.drop(_CANDIDATES)
    return int(pair_counts.sum()), link_count


def compute_for_rows(
    shard: Shard,
    documents: DocumentSet,
    rows: np.ndarray,
    compute: Callable[[DocumentBatch], pa.Array],
) -> pa.Array:
    """Return `compute` of the shard's documents at the distinct int64 indices `rows`, in order."""
    no_documents = DocumentBatch(pa.array([], documents.id_type), pa.array([], TEXT), None, {})
    if not len(rows):
        return compute(no_documents)
    order = np.argsort(rows)
    sorted_rows = rows[order]
    values, request_indices = [], []
    for batch, batch_rows in documents.iterate_indexed_batches(shard):
        ranks = np.searchsorted(sorted_rows, batch_rows).clip(max=len(rows) - 1)
        selected = np.flatnonzero(sorted_rows[ranks] == batch_rows)
        values.append(compute(batch._replace(sentences=None, columns={}).take(selected)))
        request_indices.append(order[ranks[selected]])
    return pa.concat_arrays(values).take(np.argsort(np.concatenate(request_indices)))


@writes(_CANDIDATES)
def _save_distinct_pairs(
    shard: Shard, groups: KeyGroups, document_count: int, spill_directory: str
) -> int:
    rows = groups.keys.repeat(np.diff(groups.offsets))
    pairs = remove_repeated_pairs(rows, groups.columns[0], document_count)
    spill = storage.save_spill(spill_directory, pairs)
    shard[_CANDIDATES] = [*(shard[_CANDIDATES] if groups.pass_index else []), spill]
    return len(pairs[0])


def _load_pairs(shard: Shard, pass_index: int) -> tuple[np.ndarray, np.ndarray]:
    return storage.load_spill(shard[_CANDIDATES][pass_index])


def _compute_sets(
    shard: Shard, rows: np.ndarray, documents: DocumentSet, ngram: int
) -> tuple[pa.Array]:
    # Few documents are candidates, so their shingles are computed again and not stored.
    sets = compute_for_rows(
        shard, documents, rows, lambda batch: compute_shingle_sets(batch.texts, ngram)
    )
    return (sets,)


@writes(LINKS)
def _link_similar_pairs(shard: Shard, result: LookupResult, threshold: float) -> int:
    is_similar = find_similar_pairs(result.values[0], result.key_indices, threshold)
    shard[LINKS] = [*shard[LINKS], result.keys[result.key_indices[:, is_similar]]]
    return int(is_similar.sum())
