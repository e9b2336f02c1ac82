"""The `retrofit` job: what `build` writes, from pretrained vectors and a network."""

import numpy as np
import pyarrow as pa

from lexweave.cluster.sharded_vectors import collect_keys
from lexweave.commands.model_tables import plan_clusters, write_model
from lexweave.commands.word_training import TrainedWords, link_vocabulary
from lexweave.corpus.vocabulary import Vocabulary
from lexweave.embeddings.formats.loading import load_vector_files
from lexweave.embeddings.retrofitting import retrofit_vectors
from lexweave.embeddings.word_links import link_words
from lexweave.embeddings.word_lookup import FOREIGN_KEYS
from lexweave.inputs.networks import load_job_network
from lexweave.inputs.sense_weights import load_pinned_weights
from lexweave.inputs.vectors import choose_vector_shard_count, open_vector_inputs, open_word_vectors
from lexweave.inputs.word_training import load_network_phrases
from lexweave.io import results
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.lexicon.morphology import convert_to_lemma_keys
from lexweave.lexicon.network import Network
from lexweave.options.retrofit import RetrofitOptions
from lexweave.text.wsd.learning.learner import SenseLearner
from lexweave.tokenization.phrases import TextPipeline
from lexweave.tokenization.tokenizer import Tokenizer


def run(options: RetrofitOptions, job: Job) -> None:
    job.adopt_model_language(options.vectors)
    # A model that was already retrofitted starts again from its vectors before that.
    files = open_vector_inputs(job, options.vectors, ("unsmoothed",))
    network = load_job_network(job, options)
    pinned_weights = load_pinned_weights(job, options, network)
    reader = open_word_vectors(job, files)
    engine = job.start_engine(choose_vector_shard_count(files))
    with job.time_stage("read"):
        pretrained = load_vector_files(engine, reader, files).vectors
        keys = collect_keys(engine).cast(TEXT)
    job.counts["words"] = len(keys)
    plan = plan_clusters(keys, options.k)
    vocabulary, text_pipeline = _describe_keys(job, options, keys, network)
    graph = link_vocabulary(job, network, vocabulary)
    learner = SenseLearner(engine, graph, None, job.language, pinned_weights)

    words, training_tables = pretrained, {}
    if options.smoothing:
        with job.time_stage("senses"):
            candidate_weights = learner.learn_weights([pretrained])
        with job.time_stage("smooth"):
            links = link_words(engine, graph, pretrained, candidate_weights)
            words = retrofit_vectors(engine, pretrained, None, links, options.smoothing, "words")
        training_tables["unsmoothed"] = pretrained
    trained = TrainedWords(vocabulary, text_pipeline, words, training_tables, graph, learner)
    write_model(job, trained, plan, None)


def _describe_keys(
    job: Job, options: RetrofitOptions, keys: pa.Array, network: Network
) -> tuple[Vocabulary, TextPipeline]:
    """Return the counts and the tokenization of a word model. Other vectors have counts of 0."""
    directory = results.find_result_directory(options.vectors)
    manifest = results.read_manifest(directory) if directory else {}
    if "tokeniser" in manifest and not manifest.get(FOREIGN_KEYS):
        counts = to_numpy(results.read_table(directory, "words", ["count"])["count"])
        return Vocabulary(keys, counts[: len(keys)]), TextPipeline.from_model(directory, manifest)

    job.details[FOREIGN_KEYS] = True
    tokenizer = Tokenizer(language=job.language, version=job.tokenization_version)
    phrases = load_network_phrases(network, tokenizer, job.language)
    key_rows = np.flatnonzero(find_indices(phrases.names, convert_to_lemma_keys(keys)) >= 0)
    text_pipeline = TextPipeline(tokenizer, phrases.take(key_rows) if len(key_rows) else None)
    return Vocabulary(keys, np.zeros(len(keys), np.int64)), text_pipeline
