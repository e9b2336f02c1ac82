"""Build training bags: align sentences with known facts, sample negatives, group by pair."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine import storage
from lexweave.engine.collectives.grouping import KeyGroups, group_by_key
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import compute_offsets, expand_row_indices
from lexweave.linear_model.examples import ExampleBatch
from lexweave.relations.bags import BagTargets
from lexweave.relations.candidates import HEAD, TAIL, CandidateBatch
from lexweave.relations.features import convert_to_feature_matrix, extract_features
from lexweave.relations.keys import RandomStream, hash_to_unit_interval, mark_held_out
from lexweave.relations.knowledge_base import KnowledgeBase
from lexweave.relations.reader import CandidateReader
from lexweave.tagging.features.word_features import WordFeatures

MAX_SENTENCES_PER_BAG = 200
_SENTENCES_PER_BATCH = 1 << 15


class ShardAlignment(NamedTuple):
    """The candidates that one shard found."""

    #: Each holds a `_CandidateFeatures`.
    spills: list[storage.Spill]
    #: The candidates whose pair has a known fact, and the others.
    positive_count: int
    negative_count: int
    #: int32: the ids in the pair table of the known pairs that occur, even if they are held out.
    matched_pair_ids: np.ndarray
    #: Descriptions of the first candidates or sentences, for an error message.
    examples: list[str]


class TrainingBags(NamedTuple):
    #: Yields a shard's `ExampleBatch`es, whose targets are `BagTargets`.
    examples: Step
    bag_count: int
    sentence_count: int
    #: The fraction of the unrelated pairs that was sampled.
    negative_fraction: float


class _CandidateFeatures(NamedTuple):
    pair_keys: np.ndarray
    features: pa.Array


class _BagBatch(NamedTuple):
    pair_keys: np.ndarray
    offsets: np.ndarray
    features: pa.Array


class _BagSpill(NamedTuple):
    #: Holds a `_BagBatch`.
    spill: storage.Spill
    bag_count: int
    sentence_count: int


def align_sentences(
    engine: Engine,
    reader: CandidateReader,
    word_features: WordFeatures | None,
    held_out_fraction: float,
) -> list[ShardAlignment]:
    """Extract and spill the features of all candidates whose pair is not held out."""
    arguments = engine.share(reader), engine.share(word_features), held_out_fraction
    return engine.run(step(_align_shard, *arguments, engine.spill_directory))


def _align_shard(
    shard: Shard,
    reader: CandidateReader,
    word_features: WordFeatures | None,
    held_out_fraction: float,
    spill_directory: str,
) -> ShardAlignment:
    pair_table, version = reader.knowledge.pair_table, reader.knowledge.tokenization_version
    spills: list[storage.Spill] = []
    examples: list[str] = []
    positive_count = candidate_count = 0
    # An unknown pair has the id -1, which marks the extra last element.
    is_matched = np.zeros(pair_table.size + 1, bool)
    for candidates in reader.read_candidates(shard):
        examples = examples or _describe_candidates(candidates)
        pair_keys = candidates.compute_pair_keys()
        pair_ids = pair_table.find(pair_keys)
        is_matched[pair_ids] = True
        rows = np.flatnonzero(~mark_held_out(pair_keys, shard.seed, held_out_fraction))
        rows = rows[_subsample_candidates(pair_keys[rows])]
        positive_count += int(np.count_nonzero(pair_ids[rows] >= 0))
        candidate_count += len(rows)
        features = extract_features(candidates.select_candidates(rows), word_features, version)
        batch = _CandidateFeatures(pair_keys[rows], features)
        spills.append(storage.save_spill(spill_directory, batch))
        shard.record_progress(work=len(rows))
    matched_pair_ids = np.flatnonzero(is_matched[:-1]).astype(np.int32)
    negative_count = candidate_count - positive_count
    return ShardAlignment(spills, positive_count, negative_count, matched_pair_ids, examples)


def _describe_candidates(candidates: CandidateBatch) -> list[str]:
    first_candidates = candidates.select_candidates(slice(2))
    heads = first_candidates.get_entity_names(HEAD).to_pylist()
    tails = first_candidates.get_entity_names(TAIL).to_pylist()
    pairs = list(map(describe_pair, heads, tails))
    return pairs or [repr(text[:60]) for text in candidates.texts[:2].to_pylist()]


def describe_pair(head: str, tail: str) -> str:
    """Quote two entity names for an error message."""
    return f"{head[:40]!r} and {tail[:40]!r}"


def _subsample_candidates(pair_keys: np.ndarray) -> np.ndarray:
    """Return the ascending indices of at most `MAX_SENTENCES_PER_BAG` rows for each pair."""
    order = np.argsort(pair_keys, kind="stable")
    bag_starts = np.flatnonzero(np.diff(pair_keys[order], prepend=-1))
    _, rows = _subsample_bags(np.append(bag_starts, len(order)))
    return np.sort(order[rows])


def _subsample_bags(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep `MAX_SENTENCES_PER_BAG` evenly spaced rows of a larger bag. Return offsets and rows."""
    sizes = np.diff(offsets)
    if sizes.max(initial=0) <= MAX_SENTENCES_PER_BAG:
        return offsets, np.arange(offsets[-1])
    kept_sizes = np.minimum(sizes, MAX_SENTENCES_PER_BAG)
    kept_offsets = compute_offsets(kept_sizes)
    bags = expand_row_indices(kept_offsets)
    positions = np.arange(len(bags)) - kept_offsets[bags]
    return kept_offsets, offsets[bags] + positions * sizes[bags] // kept_sizes[bags]


def group_into_bags(
    engine: Engine,
    alignments: list[ShardAlignment],
    knowledge: KnowledgeBase,
    negatives_per_positive: float,
) -> TrainingBags:
    """Group the related pairs and a sample of the unrelated ones on the shards that own them."""
    positive_count = sum(alignment.positive_count for alignment in alignments)
    negative_count = sum(alignment.negative_count for alignment in alignments)
    negative_fraction = min(1.0, negatives_per_positive * positive_count / max(negative_count, 1))
    shared_knowledge = engine.share(knowledge)
    candidate_spills = engine.share([alignment.spills for alignment in alignments])
    results = group_by_key(
        engine,
        rows=step(_sample_candidates, candidate_spills, shared_knowledge, negative_fraction),
        consume=step(_spill_bags, engine.spill_directory),
    )
    bag_spills = [list(itertools.chain(*shard_results)) for shard_results in results]
    all_spills = list(itertools.chain(*bag_spills))
    return TrainingBags(
        examples=step(_load_examples, engine.share(bag_spills), shared_knowledge),
        bag_count=sum(spill.bag_count for spill in all_spills),
        sentence_count=sum(spill.sentence_count for spill in all_spills),
        negative_fraction=negative_fraction,
    )


def _sample_candidates(
    shard: Shard,
    spills: list[list[storage.Spill]],
    knowledge: KnowledgeBase,
    negative_fraction: float,
) -> Iterator[_CandidateFeatures]:
    for spill in spills[shard.index]:
        batch: _CandidateFeatures = storage.load_spill(spill)
        hashes = hash_to_unit_interval(batch.pair_keys, shard.seed, RandomStream.NEGATIVE_SAMPLING)
        is_sampled = knowledge.contains_pairs(batch.pair_keys) | (hashes < negative_fraction)
        if is_sampled.all():
            yield batch
        else:
            rows = np.flatnonzero(is_sampled)
            yield _CandidateFeatures(batch.pair_keys[rows], batch.features.take(rows))


def _spill_bags(shard: Shard, groups: KeyGroups, spill_directory: str) -> list[_BagSpill]:
    [features] = groups.columns
    offsets, rows = _subsample_bags(groups.offsets)
    if len(rows) < len(features):
        features = features.take(rows)
    row_bounds = [*range(0, offsets[-1], _SENTENCES_PER_BATCH), offsets[-1]]
    spills = []
    for start, stop in itertools.pairwise(np.unique(np.searchsorted(offsets, row_bounds)).tolist()):
        batch = _BagBatch(
            groups.keys[start:stop],
            offsets[start : stop + 1] - offsets[start],
            features[offsets[start] : offsets[stop]],
        )
        spill = storage.save_spill(spill_directory, batch)
        spills.append(_BagSpill(spill, stop - start, len(batch.features)))
    return spills


def _load_examples(
    shard: Shard, bag_spills: list[list[_BagSpill]], knowledge: KnowledgeBase
) -> Iterator[ExampleBatch]:
    for bag_spill in bag_spills[shard.index]:
        batch: _BagBatch = storage.load_spill(bag_spill.spill)
        bags = BagTargets(
            # A view would keep the whole spill in memory.
            batch.offsets.copy(),
            knowledge.mark_known_facts(batch.pair_keys),
            hash_to_unit_interval(batch.pair_keys, shard.seed, RandomStream.FOLD_ASSIGNMENT),
            np.empty(0, np.int32),
        )
        features = convert_to_feature_matrix(batch.features)
        yield ExampleBatch(features, bags.list_observed_labels(), bags)
