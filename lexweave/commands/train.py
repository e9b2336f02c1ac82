"""The `train` command: fit a tagger to labeled sentences."""

from lexweave.errors import InputError
from lexweave.inputs.linear_models import record_training, write_weights
from lexweave.inputs.sequences import create_sequence_reader, load_sequences, open_sequence_inputs
from lexweave.inputs.taggers import open_word_inputs
from lexweave.io.results import write_table
from lexweave.job.context import Job
from lexweave.options.tagging import TrainOptions
from lexweave.tagging.batches import SequenceSet
from lexweave.tagging.features.extractor import FeatureExtractor
from lexweave.tagging.trainers.config import TrainingConfig
from lexweave.tagging.trainers.training import create_tagger_config, fit_tagger, has_name_labels

#: A few documents cannot show how the mentions of a name relate.
_MIN_TOKENS_FOR_DOCUMENT_FEATURES = 2000


def run(options: TrainOptions, job: Job) -> None:
    reader = create_sequence_reader(options, job.language)
    files = open_sequence_inputs(job, options.sequences, reader, options.read_options)
    dev_files = None
    if options.dev is not None:
        dev_files = open_sequence_inputs(job, options.dev, reader, options.read_options)
    word_inputs = open_word_inputs(job, options)
    engine = job.start_engine(reader.choose_shard_count(files))
    sentences = load_sequences(job, files, reader, counts_pairs=True)
    word_tables = word_inputs.load_tables(job)

    training = TrainingConfig.from_attributes(options)
    extractor = FeatureExtractor.from_tables([], word_tables).choose_templates(
        sentences.field_names,
        extra_templates=options.template,
        uses_defaults=options.default_features is not False,
        is_generative=options.algorithm == "hmm",
        uses_documents=_choose_document_features(options, sentences),
    )
    config = create_tagger_config(training, sentences, extractor)
    if not config.scheme.entity_types:
        job.progress.log(
            f"The labels ({', '.join(config.scheme.labels[:5])}) do not mark entities, as B-PER "
            "and O do, so `tag` will label tokens only."
        )

    dev = None
    if dev_files:
        dev_reader = reader.adapt_to_model(config.column_count, config.segments_words)
        dev = load_sequences(job, dev_files, dev_reader, counts_pairs=True)
        has_labels = any(label for pair in dev.label_pair_counts for label in pair)
        if dev.field_names != sentences.field_names or not has_labels:
            raise InputError(f"{dev_files[0]}: needs the columns and labels of {files[0]}.")

    result = fit_tagger(engine, training, config, sentences, dev)
    record_training(job, result)
    job.counts |= {"sentences": sentences.sentence_count, "tokens": sentences.token_count}
    job.details["tagger"] = result.config.to_manifest() | {"tables": list(word_tables)}
    with job.time_stage("write"):
        write_weights(job, result.weights)
        for name, table in word_tables.items():
            write_table(job.create_table_directory(name), table)


def _choose_document_features(options: TrainOptions, sentences: SequenceSet) -> bool:
    if options.document_features is not None:
        return options.document_features
    if sentences.token_count < _MIN_TOKENS_FOR_DOCUMENT_FEATURES:
        return False
    # Naive Bayes would count each of these correlated features as independent evidence.
    return has_name_labels(sentences) and options.algorithm != "naive-bayes"
