"""The `senses` job: split word vectors into sense vectors."""

from lexweave.cluster.sharded_vectors import collect_keys
from lexweave.commands.sense_tables import write_sense_tables
from lexweave.embeddings.formats.loading import load_vector_files
from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.embeddings.senses.model import SenseModel, collect_sense_weights
from lexweave.inputs.networks import load_job_network
from lexweave.inputs.vectors import choose_vector_shard_count, open_vector_inputs, open_word_vectors
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT
from lexweave.options.embeddings import SensesOptions


def run(options: SensesOptions, job: Job) -> None:
    job.adopt_model_language(options.vectors)
    files = open_vector_inputs(job, options.vectors)
    network = load_job_network(job, options)
    reader = open_word_vectors(job, files)
    engine = job.start_engine(choose_vector_shard_count(files))
    with job.time_stage("read"):
        vectors, _ = load_vector_files(engine, reader, files)
        words = collect_keys(engine).cast(TEXT)
        graph = LexiconGraph(network, words, tokenization_version=job.tokenization_version)
    with job.time_stage("senses"):
        senses = SenseModel(engine, graph, vectors.starts).fit(vectors, options.iterations)
    job.counts |= {"words": vectors.point_count, "dim": vectors.dim}
    with job.time_stage("write"):
        weights = graph.compute_candidate_weights(collect_sense_weights(engine))
        write_sense_tables(job, senses, graph, weights)
