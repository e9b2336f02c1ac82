"""Write the tables about senses, for `senses`, `build` and `retrofit`."""

from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.embeddings.senses.model import SENSE_WEIGHTS, ShardedSenses
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.io.results import write_part, write_table
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT, create_vector_column
from lexweave.kernels.hashing import find_indices
from lexweave.lexicon.morphology import find_sense_candidates
from lexweave.lexicon.network import PartOfSpeech
from lexweave.text.wsd import corpus_evidence
from lexweave.text.wsd.corpus_evidence import encode_rows
from lexweave.text.wsd.learning.learner import LearnedContexts, LearnedSenses
from lexweave.text.wsd.lexemes import normalize_groups
from lexweave.text.wsd.pinned_weights import PINNED_TABLE


def write_sense_tables(
    job: Job, senses: ShardedSenses, graph: LexiconGraph, candidate_weights: np.ndarray
) -> None:
    """Write `senses` and `word_senses`. `candidate_weights` are for `graph.candidates`."""
    network = graph.network
    name_columns = {
        "sense": network.senses.keys.take(senses.sense_ids),
        "word": graph.words.take(senses.word_indices),
        "synset": network.synsets.names.take(network.senses.synsets[senses.sense_ids]),
    }
    job.counts["senses"] = len(senses.sense_ids)
    job.counts["words_with_senses"] = len(np.unique(senses.word_indices))
    directory = job.create_table_directory("senses")
    job.engine.run(step(_write_senses, directory, job.engine.share(name_columns), senses.vectors))
    write_table(
        job.create_table_directory("word_senses"), _list_word_senses(graph, candidate_weights)
    )


def _write_senses(
    shard: Shard, directory: str, name_columns: dict[str, pa.Array], vectors: ShardedVectors
) -> None:
    rows = vectors.get_shard_rows(shard.index)
    columns: dict[str, Any] = {name: column[rows] for name, column in name_columns.items()}
    columns["weight"] = shard[SENSE_WEIGHTS]
    columns["vector"] = create_vector_column(shard[vectors.name])
    write_part(directory, shard.index, columns)


def _list_word_senses(graph: LexiconGraph, candidate_weights: np.ndarray) -> pa.Table:
    """Return P(sense | word) for the vocabulary, and for the irregular forms of its lemmas."""
    network, embedded = graph.network, graph.embedded_candidates
    forms = network.inflections.irregular.forms.unique()
    forms = forms.filter(find_indices(forms, graph.words) < 0)
    lemma_weights = np.zeros(len(network.senses.keys))
    lemma_weights[graph.candidates.senses[embedded]] = candidate_weights[embedded]
    irregular = find_sense_candidates(network, forms)
    rows = np.flatnonzero(lemma_weights[irregular.senses])
    form_indices, form_senses, form_is_lemma = (column[rows] for column in irregular)

    senses = np.concatenate([graph.candidates.senses, form_senses])
    words = np.concatenate([graph.candidates.word_indices, graph.word_count + form_indices])
    weights = np.concatenate([candidate_weights, lemma_weights[form_senses]])
    part_names = pa.array([part.name.lower() for part in PartOfSpeech], TEXT)
    parts_of_speech = network.synsets.parts_of_speech[network.senses.synsets[senses]]
    return pa.table(
        {
            "word": pa.concat_arrays([graph.words, forms]).take(words),
            "sense": network.senses.keys.take(senses),
            "weight": normalize_groups(weights, words),
            "part_of_speech": part_names.take(parts_of_speech),
            "is_lemma": np.concatenate([graph.candidates.is_lemma, form_is_lemma]),
        }
    )


def write_learned_tables(job: Job, graph: LexiconGraph, learned: LearnedSenses) -> None:
    """Write the tables that `disambiguate` reads from a model."""
    tables = _list_context_tables(graph, learned.contexts) if learned.contexts else {}
    if learned.pinned:
        tables[PINNED_TABLE] = learned.pinned.to_table(graph.network)
    for name, table in tables.items():
        write_table(job.create_table_directory(name), table)


def _list_context_tables(graph: LexiconGraph, contexts: LearnedContexts) -> dict[str, pa.Table]:
    keys, space, counts = graph.network.senses.keys, contexts.space, contexts.sense_counts
    weights, profiles, collocations = contexts.estimates
    assert profiles and collocations, "learned contexts have profiles and collocations"
    used_senses = np.flatnonzero(counts)
    tables = {
        corpus_evidence.COUNT_TABLE: {
            "sense": keys.take(used_senses),
            "count": counts[used_senses],
        },
        corpus_evidence.PROFILE_TABLE: {
            "sense": keys.take(weights.senses),
            "general_weight": weights.general_weights,
            "bias": profiles.biases,
            **encode_rows("profile", profiles.profiles),
        },
        corpus_evidence.COLLOCATION_TABLE: {
            "sense": keys.take(collocations.senses),
            "position": collocations.positions,
            "word": graph.words.take(collocations.words),
            "weight": collocations.weights,
        },
        corpus_evidence.WORD_TABLE: {
            "word": graph.words[: len(space.frequencies)],
            "frequency": space.frequencies,
            **encode_rows("syntax", space.syntax),
            **encode_rows("topic", space.topic),
        },
    }
    return {name: pa.table(columns) for name, columns in tables.items()}
