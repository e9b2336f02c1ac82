"""Predict facts: score each sentence, combine the scores of each pair, and sort the facts."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine import storage
from lexweave.engine.collectives.grouping import KeyGroups, group_by_key
from lexweave.engine.collectives.sorting import SortedRun, sort_by_key
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.io.results import write_part
from lexweave.kernels.arrays import (
    TEXT,
    compute_offsets,
    create_list_array,
    expand_ranges,
    expand_row_indices,
)
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.simd import pad_rows
from lexweave.relations import mintz
from lexweave.relations.bags import compute_log_odds
from lexweave.relations.candidates import HEAD, TAIL
from lexweave.relations.evidence import extract_evidence
from lexweave.relations.features import convert_to_feature_matrix, extract_features
from lexweave.relations.keys import combine_keys, mark_held_out
from lexweave.relations.knowledge_base import KnowledgeBase
from lexweave.relations.model import ExtractorConfig, RelationExtractor
from lexweave.relations.reader import CandidateReader


class PredictionConfig(NamedTuple):
    min_probability: float
    max_evidence_count: int
    #: Whether to score only the pairs that training held out.
    is_held_out_only: bool
    #: The integer type, by name, of the columns "head" and "tail" if the known facts had one.
    id_types: dict[str, str]


class FactSpill(NamedTuple):
    #: Holds a `_FactBatch`.
    spill: storage.Spill
    #: The keys of `id_types` whose column has a value that is not of that type.
    text_columns: list[str]


class _ScoredCandidates(NamedTuple):
    pair_keys: np.ndarray
    #: float32 (candidate_count, label_count).
    scores: np.ndarray
    evidence: pa.Array
    heads: pa.Array
    tails: pa.Array


class _FactBatch(NamedTuple):
    head: pa.Array
    relation: pa.Array
    tail: pa.Array
    probabilities: np.ndarray
    #: Lists of sentences.
    evidence: pa.Array
    is_known: np.ndarray


def predict_facts(
    engine: Engine, reader: CandidateReader, extractor: RelationExtractor, config: PredictionConfig
) -> list[list[FactSpill]]:
    """Score all entity pairs in the input of `reader`. Return each shard's unsorted facts."""
    shared_reader = engine.share(reader)
    score = step(_score_candidates, shared_reader, engine.share(extractor), config)
    combine = step(_spill_facts, shared_reader, extractor.config, config, engine.spill_directory)
    fact_spills = group_by_key(engine, rows=score, consume=combine)
    if not any(fact_spills):
        raise InputError("SENTENCES holds no sentences.")
    return fact_spills


def _score_candidates(
    shard: Shard, reader: CandidateReader, extractor: RelationExtractor, config: PredictionConfig
) -> Iterator[_ScoredCandidates]:
    label_count = extractor.classifier.layout.label_count
    version = reader.knowledge.tokenization_version
    for candidates in reader.read_candidates(shard):
        pair_keys = candidates.compute_pair_keys()
        if config.is_held_out_only:
            training = extractor.config
            is_held_out = mark_held_out(pair_keys, training.seed, training.held_out_fraction)
            candidates = candidates.select_candidates(is_held_out)
            pair_keys = pair_keys[is_held_out]
        features = extract_features(candidates, extractor.word_features, version)
        scores = extractor.classifier.compute_scores(convert_to_feature_matrix(features))
        shard.record_progress(work=len(pair_keys))
        yield _ScoredCandidates(
            pair_keys,
            np.ascontiguousarray(scores[:, :label_count]),
            extract_evidence(candidates),
            candidates.get_entity_names(HEAD),
            candidates.get_entity_names(TAIL),
        )


def _spill_facts(
    shard: Shard,
    bags: KeyGroups,
    reader: CandidateReader,
    training: ExtractorConfig,
    config: PredictionConfig,
    spill_directory: str,
) -> FactSpill:
    facts = _compute_facts(bags, reader.knowledge, training, config)
    text_columns = [
        column
        for column, id_type in config.id_types.items()
        if not _is_lossless_cast(getattr(facts, column), id_type)
    ]
    return FactSpill(storage.save_spill(spill_directory, facts), text_columns)


def _compute_facts(
    bags: KeyGroups, knowledge: KnowledgeBase, training: ExtractorConfig, config: PredictionConfig
) -> _FactBatch:
    scores, sentences, heads, tails = bags.columns
    label_count = scores.shape[1]
    scores = pad_rows(scores)
    log_odds = compute_log_odds(scores, label_count)
    if training.calibration:
        probabilities = training.calibration.compute_probabilities(log_odds, bags.offsets)
    else:
        probabilities = mintz.compute_probabilities(scores, bags.offsets, label_count)
    # Sampling the unrelated pairs divided all odds by `fraction`.
    fraction = training.negative_fraction
    probabilities = probabilities * fraction / (1 - probabilities * (1 - fraction))

    bag_indices, relation_ids = np.nonzero(probabilities >= config.min_probability)
    first_rows = bags.offsets[bag_indices]
    bag_sizes = bags.offsets[bag_indices + 1] - first_rows
    evidence = _select_evidence(
        sentences, log_odds, first_rows, bag_sizes, relation_ids, config.max_evidence_count
    )
    return _FactBatch(
        heads.take(first_rows),
        pa.array(knowledge.relations, TEXT).take(relation_ids),
        tails.take(first_rows),
        np.minimum(probabilities[bag_indices, relation_ids], 1),
        evidence,
        knowledge.mark_known_facts(bags.keys)[bag_indices, relation_ids],
    )


def _select_evidence(
    sentences: pa.Array,
    log_odds: np.ndarray,
    first_rows: np.ndarray,
    bag_sizes: np.ndarray,
    relation_ids: np.ndarray,
    max_count: int,
) -> pa.Array:
    """Return a list of the `max_count` best distinct sentences for each fact.

    Parameters
    ----------
    log_odds : float32 (sentence_count, relation_count)
    first_rows, bag_sizes, relation_ids : int64 (fact_count,), each fact's sentences and relation
    """
    fact_indices = expand_row_indices(compute_offsets(bag_sizes))
    rows = expand_ranges(first_rows, bag_sizes)
    rows = rows[np.lexsort((-log_odds[rows, relation_ids[fact_indices]], fact_indices))]

    sentence_keys = combine_keys(fact_indices, hash_keys(sentences)[rows])
    distinct_indices = np.sort(np.unique(sentence_keys, return_index=True)[1])
    distinct_counts = np.bincount(fact_indices[distinct_indices], minlength=len(bag_sizes))
    evidence_counts = np.minimum(distinct_counts, max_count)
    best_indices = expand_ranges(compute_offsets(distinct_counts)[:-1], evidence_counts)
    best_sentences = sentences.take(rows[distinct_indices[best_indices]]).cast(pa.string())
    return create_list_array(compute_offsets(evidence_counts), best_sentences)


def _is_lossless_cast(names: pa.Array, id_type: str) -> bool:
    try:
        return names.cast(id_type).cast(names.type).equals(names)
    except pa.ArrowInvalid:
        return False


def write_sorted_facts(
    engine: Engine,
    fact_spills: list[list[FactSpill]],
    id_types: dict[str, str],
    table_directory: str,
) -> int:
    """Write the facts by descending score, then by head, relation and tail. Return their count."""
    # An entity that is in no known fact, such as one that a tagger found, has no integer id.
    text_columns = {name for spill in itertools.chain(*fact_spills) for name in spill.text_columns}
    id_types = {name: id_type for name, id_type in id_types.items() if name not in text_columns}
    row_counts = sort_by_key(
        engine,
        rows=step(_load_sort_rows, engine.share(fact_spills), id_types),
        consume=step(_write_facts, table_directory),
    )
    return sum(map(sum, row_counts))


def _load_sort_rows(
    shard: Shard, fact_spills: list[list[FactSpill]], id_types: dict[str, str]
) -> Iterator[tuple[pa.Array, pa.Array, np.ndarray]]:
    for fact_spill in fact_spills[shard.index]:
        facts: _FactBatch = storage.load_spill(fact_spill.spill)
        key_fields = {
            "negated_score": -facts.probabilities,
            "head": facts.head.cast(id_types.get("head", TEXT)),
            "relation": facts.relation,
            "tail": facts.tail.cast(id_types.get("tail", TEXT)),
        }
        keys = pa.StructArray.from_arrays(list(key_fields.values()), list(key_fields))
        yield keys, facts.evidence, facts.is_known


def _write_facts(shard: Shard, run: SortedRun, table_directory: str) -> int:
    negated_scores, heads, relations, tails = run.keys.flatten()
    evidence, is_known = run.columns
    columns = {
        "head": heads,
        "relation": relations,
        "tail": tails,
        "score": pc.negate(negated_scores),
        "evidence": evidence,
        "known": is_known,
    }
    write_part(table_directory, shard.index, columns, run.pass_index)
    return len(run.keys)
