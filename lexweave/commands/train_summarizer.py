"""The `train-summarizer` command: learn which sentences are closest to a reference summary."""

from lexweave.errors import InputError
from lexweave.inputs.documents import (
    choose_document_shard_count,
    load_documents,
    open_document_inputs,
)
from lexweave.inputs.linear_models import record_training, write_weights
from lexweave.job.context import Job
from lexweave.options.summarization import TrainSummarizerOptions
from lexweave.tagging.features.extractor import FeatureExtractor
from lexweave.tagging.trainers.config import TrainingConfig
from lexweave.tagging.trainers.training import create_tagger_config, fit_tagger
from lexweave.text.summarization.supervised import EXCLUDED_LABEL, INCLUDED_LABEL
from lexweave.text.summarization.training_data import create_training_sequences

_MIN_FEATURE_COUNT = 5


def run(options: TrainSummarizerOptions, job: Job) -> None:
    summary_column = options.summary_column
    files = open_document_inputs(job, options, [summary_column], requires_ids=False)
    engine = job.start_engine(choose_document_shard_count(files))
    documents = load_documents(job, options, files, [summary_column], reads_ids=False)
    with job.time_stage("describe"):
        sequences = create_training_sequences(engine, documents, summary_column)
    labels = {label for label, _ in sequences.label_pair_counts}
    if not {INCLUDED_LABEL, EXCLUDED_LABEL} <= labels:
        raise InputError(
            f"{files[0]}: nothing to learn. Training needs documents of several sentences that "
            f"share words with their column {summary_column!r}."
        )
    training = TrainingConfig(
        algorithm=options.algorithm, l2=options.l2, states="all", min_count=_MIN_FEATURE_COUNT
    )
    tagger_config = create_tagger_config(training, sequences, FeatureExtractor([]))
    result = fit_tagger(engine, training, tagger_config, sequences)
    record_training(job, result)
    write_weights(job, result.weights)
    job.details["summarizer"] = tagger_config.to_manifest() | {"tables": []}
