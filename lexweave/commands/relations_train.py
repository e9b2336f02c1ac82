"""The `relations train` command."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.inputs.facts import load_aliases, load_facts
from lexweave.inputs.linear_models import write_weights
from lexweave.inputs.relations import start_candidate_reader
from lexweave.inputs.taggers import read_word_features
from lexweave.io import paths, results
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT
from lexweave.linear_model.examples import MAX_LABELS
from lexweave.linear_model.parameter_server import ParameterServer
from lexweave.options.relations import TrainRelationsOptions
from lexweave.relations.distant_supervision import (
    ShardAlignment,
    align_sentences,
    describe_pair,
    group_into_bags,
)
from lexweave.relations.facts import ARGUMENT_COLUMNS, cast_to_text, get_integer_id_types
from lexweave.relations.keys import mark_held_out
from lexweave.relations.knowledge_base import KnowledgeBase
from lexweave.relations.learners import LearnerConfig, train_classifier
from lexweave.relations.model import WORD_FEATURES_TABLE, ExtractorConfig
from lexweave.tagging.features.word_features import WordFeatures


def run(options: TrainRelationsOptions, job: Job) -> None:
    with job.time_stage("facts"):
        facts = load_facts(job, options.facts, options)
        aliases = load_aliases(job, options.aliases, options)
        knowledge = _build_knowledge_base(facts, aliases, _choose_tokenization_version(options))
    tables, word_features = {}, None
    if options.embeddings:
        tables[WORD_FEATURES_TABLE] = read_word_features(job, options.embeddings)
        word_features = WordFeatures.from_table(tables[WORD_FEATURES_TABLE])
    reader = start_candidate_reader(job, options, knowledge, options.parser)

    with job.time_stage("align"):
        alignments = align_sentences(job.engine, reader, word_features, options.hold_out)
    _check_any_fact_matches(facts, alignments)
    with job.time_stage("group"):
        bags = group_into_bags(job.engine, alignments, knowledge, options.negatives)
        label_count = len(knowledge.relations) + 1
        server = ParameterServer(
            job.engine, bags.examples, label_count, "frequent", options.min_count
        )
    job.progress.log(
        f"{bags.bag_count:,} pairs, {bags.sentence_count:,} sentences, "
        f"{server.feature_count:,} features"
    )
    learner_config = LearnerConfig(
        options.algorithm, options.iterations, options.l2, options.rounds, options.folds
    )
    with job.time_stage("train"):
        classifier = train_classifier(server, learner_config)

    pair_keys = knowledge.compute_pair_keys(cast_to_text(facts))
    is_held_out = mark_held_out(pair_keys, options.seed, options.hold_out)
    matched_pair_ids = np.concatenate([alignment.matched_pair_ids for alignment in alignments])
    is_matched = np.isin(knowledge.pair_table.find(pair_keys), matched_pair_ids)
    job.counts |= {
        "pairs": bags.bag_count,
        "sentences": bags.sentence_count,
        "facts": len(knowledge.relation_ids),
        "pairs_matched": len(np.unique(pair_keys[is_matched])),
    }
    job.details["extractor"] = ExtractorConfig(
        algorithm=options.algorithm,
        relations=knowledge.relations,
        calibration=classifier.calibration,
        negative_fraction=bags.negative_fraction,
        has_word_features=word_features is not None,
        parser=options.parser,
        held_out_fraction=options.hold_out,
        seed=options.seed,
    ).to_manifest()
    # The names in held-out facts are stored, so that prediction can find their pairs.
    tables["aliases"] = _append_entity_names(aliases, facts.filter(is_held_out))
    tables["known"] = facts.filter(~is_held_out)
    tables["held_out"] = facts.filter(is_held_out & is_matched)
    write_weights(job, classifier.weights)
    for name, table in tables.items():
        results.write_table(job.create_table_directory(name), table)


def _choose_tokenization_version(options: TrainRelationsOptions) -> int:
    """Return the lowest version of the models that the extractor depends on."""
    models = filter(None, (options.embeddings, options.tagger))
    manifests = (results.read_manifest(paths.make_absolute(model)) for model in models)
    return min(
        map(results.get_tokenization_version, manifests), default=results.TOKENIZATION_VERSION
    )


def _build_knowledge_base(
    facts: pa.Table, aliases: pa.Table, tokenization_version: int
) -> KnowledgeBase:
    relations = sorted(pc.unique(facts["relation"]).to_pylist())
    if not 0 < len(relations) < MAX_LABELS:
        raise InputError(
            f"the facts have {len(relations):,} relations; expected 1 to {MAX_LABELS - 1:,}. "
            "Check that the columns are head, relation, tail."
        )
    has_integer_ids = bool(get_integer_id_types(facts))
    return KnowledgeBase.from_tables(
        cast_to_text(facts), aliases, relations, tokenization_version, has_integer_ids
    )


def _check_any_fact_matches(facts: pa.Table, alignments: list[ShardAlignment]) -> None:
    if any(alignment.positive_count for alignment in alignments):
        return
    first_facts = cast_to_text(facts[:2]).to_pylist()
    fact_pairs = [describe_pair(fact["head"], fact["tail"]) for fact in first_facts]
    examples = [example for alignment in alignments for example in alignment.examples]
    raise InputError(
        f"no fact matches a sentence. The facts pair {'; '.join(fact_pairs)}. The sentences have "
        f"{'; '.join(examples[:2]) or 'nothing'}. Spell the names alike, or pass --aliases."
    )


def _append_entity_names(aliases: pa.Table, facts: pa.Table) -> pa.Table:
    """Return `aliases` with a row, whose alias is empty, for each head and tail of `facts`."""
    tables = [aliases]
    for column in ARGUMENT_COLUMNS:
        empty_aliases = pa.repeat(pa.scalar("", TEXT), len(facts))
        tables.append(pa.table([facts[column].cast(TEXT), empty_aliases], aliases.column_names))
    return pa.concat_tables(tables)
