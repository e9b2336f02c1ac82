"""Group near-duplicate documents: buckets by MinHash, exact verification, then components.

Comparing all pairs of a bucket would be quadratic in the number of copies. So each member is first
compared with its bucket's first member, and then only with members that are still in other groups.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexweave.corpus.document_set import DocumentSet
from lexweave.engine import storage
from lexweave.engine.collectives.exchange import Batch, HashPartitioner, buffer_rows, exchange_rows
from lexweave.engine.collectives.grouping import group_batch
from lexweave.engine.collectives.lookup import LookupResult
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.algorithms.components import compute_components
from lexweave.kernels.arrays import compute_offsets
from lexweave.text.deduplication.buckets import (
    Buckets,
    extract_large_buckets,
    remove_repeated_pairs,
)
from lexweave.text.deduplication.minhash import Banding, choose_banding, compute_band_keys
from lexweave.text.deduplication.shingles import compute_shingles
from lexweave.text.deduplication.verification import (
    LINKS,
    ShardedDocuments,
    Similarity,
    verify_pairs,
)

#: int64 (local_document_count,): the index of the first document of each document's group.
GROUPS = "deduplication.groups"
_SIZES, _BUCKETS = "deduplication.sizes", "deduplication.buckets"
_MEMBER_GROUPS, _REPLIES = "deduplication.member_groups", "deduplication.replies"
#: A set is built, copied into a reply, and received.
_BYTES_PER_SHINGLE = 3 * 8
#: How many times the memory of the band rows it takes to find their buckets.
_WORKING_SET_FACTOR = 2


class Grouping(NamedTuple):
    source: ShardedDocuments
    #: The number of pairs whose exact similarity was computed.
    candidate_count: int


class _ShardSizes(NamedTuple):
    document_count: int
    shingle_count: int
    #: The number of files of buckets.
    spill_count: int = 0


def group_documents(engine: Engine, documents: DocumentSet, similarity: Similarity) -> Grouping:
    """Set `GROUPS` on each shard, for the documents that it has."""
    shared_documents = engine.share(documents)
    banding = choose_banding(similarity.threshold, engine.rng("minhash"))
    band_rows = step(
        _generate_band_rows, shared_documents, similarity.ngram, banding, engine.spill_directory
    )
    pass_count = engine.count_stripes(_WORKING_SET_FACTOR * max(buffer_rows(engine, band_rows)))
    # Not `group_by_key`, which would sort the many keys that occur once.
    save_buckets = step(_save_buckets, engine.spill_directory)
    exchange_rows(engine, HashPartitioner(pass_count), save_buckets)
    document_counts, shingle_counts, spill_counts = np.array(engine.run(step(_get_sizes))).T
    source = ShardedDocuments(shared_documents, compute_offsets(document_counts))
    set_bytes = int(_BYTES_PER_SHINGLE * shingle_counts.sum() // max(1, document_counts.sum())) + 8

    first_pairs = step(_pair_with_first, int(source.row_offsets[-1]))
    candidate_count, _ = verify_pairs(engine, first_pairs, source, similarity, set_bytes)
    _compute_groups(engine, source.row_offsets)
    for spill_index in range(spill_counts.max()):
        _look_up_member_groups(engine, spill_index, source.row_offsets)
    pair_count, link_count = verify_pairs(
        engine, step(_pair_across_groups), source, similarity, set_bytes
    )
    if link_count:
        _compute_groups(engine, source.row_offsets)
    engine.drop(LINKS, _SIZES, _BUCKETS, _MEMBER_GROUPS)
    return Grouping(source, candidate_count + pair_count)


def _compute_groups(engine: Engine, row_offsets: np.ndarray) -> None:
    compute_components(engine, step(_iterate_links), row_offsets, GROUPS)


def _iterate_links(shard: Shard) -> Iterator[tuple[np.ndarray, ...]]:
    return map(tuple, shard[LINKS])


@writes(LINKS, _SIZES, _BUCKETS, _MEMBER_GROUPS)
def _generate_band_rows(
    shard: Shard, documents: DocumentSet, ngram: int, banding: Banding, spill_directory: str
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (band key, document). A copy of a document in the same batch is linked instead."""
    links, bucket_spills = [np.empty((2, 0), np.int64)], []
    document_count = shingle_count = 0
    for batch, rows in documents.iterate_indexed_batches(shard):
        shingles = compute_shingles(batch.texts, ngram)
        keys, digests = compute_band_keys(shingles, banding)
        _, first_indices, digest_ids = np.unique(digests, return_index=True, return_inverse=True)
        first_rows = rows[first_indices[digest_ids]]
        is_first = first_rows == rows
        links.append(np.stack([rows[~is_first], first_rows[~is_first]]))
        document_count += len(rows)
        shingle_count += len(shingles.hashes)
        band_rows = keys[is_first].ravel(), rows[is_first].repeat(banding.band_count)
        band_rows, local_buckets = extract_large_buckets(*band_rows)
        if local_buckets:
            bucket_spills.append(storage.save_spill(spill_directory, local_buckets))
        yield band_rows
    shard[LINKS] = links
    shard[_SIZES] = _ShardSizes(document_count, shingle_count)
    shard[_BUCKETS], shard[_MEMBER_GROUPS] = bucket_spills, {}


def _get_sizes(shard: Shard) -> _ShardSizes:
    return shard[_SIZES]._replace(spill_count=len(shard[_BUCKETS]))


@writes(_BUCKETS)
def _save_buckets(shard: Shard, batch: Batch, _pass_index: int, spill_directory: str) -> None:
    """Save the buckets that have a pair."""
    keys, rows = batch
    # The low bits of the keys chose this shard. A key that is alone in its slot occurs once.
    slots = keys >> (63 - (2 * len(keys)).bit_length())
    may_repeat = np.flatnonzero((np.bincount(slots) > 1)[slots])
    groups = group_batch((keys[may_repeat], rows[may_repeat]))
    buckets = Buckets(groups.offsets, groups.columns[0]).select(2)
    shard[_BUCKETS] = [*shard[_BUCKETS], storage.save_spill(spill_directory, buckets)]


def _pair_with_first(shard: Shard, document_count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for spill in shard[_BUCKETS]:
        members, first_members = storage.load_spill(spill).pair_with_first()
        yield remove_repeated_pairs(members, first_members, document_count)


def _load_large_buckets(shard: Shard, spill_index: int) -> Buckets:
    if spill_index >= len(shard[_BUCKETS]):
        return Buckets(np.zeros(1, np.int64), np.empty(0, np.int64))
    return storage.load_spill(shard[_BUCKETS][spill_index]).select(3)


def _pair_across_groups(shard: Shard) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    # Also a shard without a pair yields a batch, which gives the columns their types.
    yield np.empty(0, np.int64), np.empty(0, np.int64)
    for spill_index, spill in shard[_MEMBER_GROUPS].items():
        buckets = _load_large_buckets(shard, spill_index)
        yield from buckets.pair_across_groups(storage.load_spill(spill))


def _look_up_member_groups(engine: Engine, spill_index: int, row_offsets: np.ndarray) -> None:
    """Save the current group of each member of the large buckets of one file."""
    engine.lookup_by_key(
        step(_list_members, spill_index),
        step(_get_groups, row_offsets),
        step(_store_replies),
        range_offsets=row_offsets,
    )
    engine.defer(step(_save_member_groups, spill_index, engine.spill_directory))


def _list_members(shard: Shard, spill_index: int) -> tuple[np.ndarray]:
    return (_load_large_buckets(shard, spill_index).members,)


def _get_groups(shard: Shard, rows: np.ndarray, row_offsets: np.ndarray) -> tuple[np.ndarray]:
    return (shard[GROUPS][rows - row_offsets[shard.index]],)


@writes(_REPLIES)
def _store_replies(shard: Shard, result: LookupResult) -> None:
    previous_replies = shard[_REPLIES] if result.pass_index else []
    shard[_REPLIES] = [*previous_replies, result.values[0][result.key_indices[0]]]


@writes(_REPLIES, _MEMBER_GROUPS)
def _save_member_groups(shard: Shard, spill_index: int, spill_directory: str) -> None:
    spill = storage.save_spill(spill_directory, np.concatenate(shard.pop(_REPLIES)))
    shard[_MEMBER_GROUPS] = shard[_MEMBER_GROUPS] | {spill_index: spill}
