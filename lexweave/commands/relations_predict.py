"""The `relations predict` command."""

import pyarrow as pa

from lexweave.errors import InputError
from lexweave.inputs.facts import load_aliases, load_facts
from lexweave.inputs.linear_models import open_model
from lexweave.inputs.relations import start_candidate_reader
from lexweave.io import results
from lexweave.job.context import Job
from lexweave.linear_model.weights import LinearModel
from lexweave.options.relations import PredictOptions
from lexweave.relations.facts import cast_to_text, get_integer_id_types
from lexweave.relations.knowledge_base import KnowledgeBase
from lexweave.relations.model import WORD_FEATURES_TABLE, ExtractorConfig, RelationExtractor
from lexweave.relations.prediction import PredictionConfig, predict_facts, write_sorted_facts
from lexweave.tagging.features.word_features import WordFeatures


def run(options: PredictOptions, job: Job) -> None:
    model_directory, section = open_model(job, options.model, "extractor", "relations train")
    extractor = _read_extractor(model_directory, ExtractorConfig.from_manifest(section))
    if options.held_out and not extractor.config.held_out_fraction:
        raise InputError(f"{model_directory}: was trained with no --hold-out.")
    fact_tables = [results.read_table(model_directory, "known")]
    id_types = get_integer_id_types(fact_tables[0])
    if options.facts is not None:
        fact_tables.append(load_facts(job, options.facts, options))
    alias_tables = [
        load_aliases(job, options.aliases, options),
        results.read_table(model_directory, "aliases"),
    ]
    knowledge = KnowledgeBase.from_tables(
        pa.concat_tables(map(cast_to_text, fact_tables)),
        pa.concat_tables(map(cast_to_text, alias_tables)),
        extractor.config.relations,
        job.tokenization_version,
        has_integer_ids=bool(id_types),
    )

    parser = options.parser or extractor.config.parser
    reader = start_candidate_reader(job, options, knowledge, parser)
    config = PredictionConfig(options.min_score, options.evidence, options.held_out, id_types)
    with job.time_stage("score"):
        fact_spills = predict_facts(job.engine, reader, extractor, config)
    with job.time_stage("rank"):
        table_directory = job.create_table_directory("facts")
        job.counts["facts"] = write_sorted_facts(job.engine, fact_spills, id_types, table_directory)


def _read_extractor(model_directory: str, config: ExtractorConfig) -> RelationExtractor:
    word_features = None
    if config.has_word_features:
        table = results.read_table(model_directory, WORD_FEATURES_TABLE)
        word_features = WordFeatures.from_table(table)
    classifier = LinearModel.read(model_directory, len(config.relations) + 1)
    return RelationExtractor(config, classifier, word_features)
