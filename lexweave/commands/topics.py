"""The `topics` command: vectors, clusters, key phrases, summaries and a report."""

import numpy as np
import pyarrow as pa

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.components.encoder import Encoder
from lexweave.corpus.document_set import DocumentSet
from lexweave.embeddings.formats.loading import load_vector_files
from lexweave.embeddings.formats.vector_files import open_vectors
from lexweave.engine.plan import step
from lexweave.errors import InputError
from lexweave.inputs.documents import load_documents, open_document_inputs
from lexweave.inputs.vectors import open_vector_inputs
from lexweave.inputs.word_training import choose_corpus_shard_count
from lexweave.io import paths
from lexweave.io.paths import InputFile
from lexweave.io.results import write_table
from lexweave.job.context import Job
from lexweave.options.topics import TopicsOptions
from lexweave.report.topics_report import write_topics_report
from lexweave.text.summarization.summaries import SummaryConfig
from lexweave.text.summarization.terms import TermAnalyzer
from lexweave.text.topics import clustering, descriptions
from lexweave.text.topics.vectors import compute_document_vectors, match_document_vectors


def run(options: TopicsOptions, job: Job) -> None:
    files = open_document_inputs(job, options)
    encoder = None if options.model is None else Encoder.from_job(job, options)
    vector_files = [] if options.vectors is None else open_vector_inputs(job, options.vectors)
    engine = job.start_engine(choose_corpus_shard_count(files))
    documents = load_documents(job, options, files)
    if options.k and options.k > documents.document_count:
        raise InputError(
            f"{files[0]}: -k is {options.k}, but the number of documents is "
            f"{documents.document_count:,}. A document is a row of a table, or a whole text file."
        )
    with job.time_stage("vectors"):
        if vector_files:
            points = _load_document_vectors(job, options, documents, vector_files)
        else:
            embedder = encoder.embedder if encoder else None
            points = compute_document_vectors(engine, documents, embedder, str(files[0]))
    with job.time_stage("cluster"):
        if options.k:
            centres = clustering.find_kmeans_centres(engine, points, options.k)
        else:
            centres = clustering.find_community_centres(engine, points, options.resolution)
        topics = clustering.assign_topics(engine, points, centres)
    job.counts["topics"] = len(topics.sizes)
    job.counts["unassigned"] = documents.document_count - points.point_count
    _write_results(job, options, documents, points, topics)


def _load_document_vectors(
    job: Job, options: TopicsOptions, documents: DocumentSet, files: list[InputFile]
) -> ShardedVectors:
    reader = open_vectors(files, options.encoding, None)
    vectors, _ = load_vector_files(job.engine, reader, files)
    return match_document_vectors(job.engine, documents, vectors, reader.has_keys, str(files[0]))


def _write_results(
    job: Job,
    options: TopicsOptions,
    documents: DocumentSet,
    points: ShardedVectors,
    topics: clustering.Topics,
) -> None:
    engine, topic_count = job.engine, len(topics.sizes)
    with job.time_stage("keywords"):
        phrases = descriptions.find_topic_phrases(engine, documents, options.top)
    with job.time_stage("summarise"):
        analyzer = TermAnalyzer(job.language, job.tokenization_version)
        config = SummaryConfig(analyzer, "coverage", None, options.sentences, None, None)
        summaries, examples = descriptions.summarize_topics(engine, documents, topic_count, config)
    table = pa.table(
        {
            "topic": np.arange(topic_count, dtype=np.int32),
            "size": topics.sizes,
            "keywords": pa.array(phrases, pa.list_(pa.string())),
            "summary": summaries,
        }
    )
    with job.time_stage("write"):
        write_table(job.create_table_directory("topics"), table)
        engine.map_batches(
            step(descriptions.iterate_assigned_documents, engine.share(documents)),
            _create_document_table,
            {"documents": job.create_table_directory("documents")},
        )
    with job.time_stage("report"):
        sample = descriptions.sample_documents(engine, documents, points, topics)
        write_topics_report(
            paths.join(job.staging_directory, "report.html"),
            table,
            topics.centres,
            examples,
            sample,
            documents.document_count,
            job.language,
        )


def _create_document_table(batch: descriptions.AssignedDocuments) -> dict[str, pa.Table]:
    columns = {"id": batch.documents.ids, "topic": batch.topics, "score": batch.scores}
    return {"documents": pa.table(columns)}
