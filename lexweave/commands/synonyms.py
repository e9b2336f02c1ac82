"""The `synonyms` job: the pairs of words that mean the same in a model's corpus."""

import dataclasses

import numpy as np
import pyarrow as pa

from lexweave.embeddings.formats.loading import load_sharded_vectors
from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.embeddings.synonyms.selection import mark_terms, select_synonyms
from lexweave.errors import InputError
from lexweave.inputs.networks import load_job_network
from lexweave.inputs.vectors import choose_vector_shard_count, open_vector_inputs
from lexweave.io import results
from lexweave.job.context import Job
from lexweave.job.languages import get_base_language
from lexweave.kernels.arrays import TEXT, combine_chunks, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.sparse import create_csr_matrix
from lexweave.lexicon.morphology import convert_to_lemma_keys
from lexweave.lexicon.network import Network
from lexweave.options.synonyms import SynonymsOptions
from lexweave.result import Result
from lexweave.tokenization.stop_words import is_function_word

_DEFAULT_MIN_COUNT, _DEFAULT_MIN_FREQUENCY = 5, 1e-6


def run(options: SynonymsOptions, job: Job) -> None:
    model = Result(options.model)
    if not {"words", "senses"} <= set(model.tables):
        raise InputError(
            f"{model.path}: is a result of `{model.manifest['job']}`; synonyms needs words and "
            "senses. Create them with `lexweave build` or `lexweave retrofit`."
        )
    job.adopt_model_language(model.path)
    files = open_vector_inputs(job, model.path, ("unsmoothed",))
    network = _load_model_network(job, options, model)
    engine = job.start_engine(choose_vector_shard_count(files))
    with job.time_stage("read"):
        vectors = load_sharded_vectors(engine, files, "utf-8", None)
        table = results.read_table(model.path, "words", ["word", "count"])[: vectors.point_count]
        words, counts = combine_chunks(table["word"]).cast(TEXT), to_numpy(table["count"])
    with job.time_stage("link"):
        graph = LexiconGraph(network, words, counts, job.tokenization_version, job.language)
        candidate_weights = _read_candidate_weights(model, graph)
        language = get_base_language(job.language)
        is_eligible = mark_terms(graph) & ~is_function_word(convert_to_lemma_keys(words), language)
        if graph.counts is not None:
            is_eligible &= counts >= _choose_min_count(options, counts)
    with job.time_stage("search"):
        pairs = select_synonyms(
            engine, graph, vectors, candidate_weights, is_eligible, options.min_score
        )

    columns = {
        "word": words.take(pairs.words),
        "synonym": words.take(pairs.synonyms),
        "score": pairs.scores,
        "source": pa.array(["corpus", "network"], TEXT).take(pairs.is_from_network.astype(int)),
    }
    results.write_table(job.create_table_directory("synonyms"), pa.table(columns))
    job.counts |= {"words": len(np.unique(pairs.words)), "pairs": len(pairs.words)}
    if not len(pairs.words):
        job.progress.warn("found no synonyms. Lower --min-count or --min-score, or add text.")


def _choose_min_count(options: SynonymsOptions, counts: np.ndarray) -> float:
    if options.min_count is not None:
        return options.min_count
    return max(_DEFAULT_MIN_COUNT, _DEFAULT_MIN_FREQUENCY * counts.sum())


def _load_model_network(job: Job, options: SynonymsOptions, model: Result) -> Network:
    if options.network:
        return load_job_network(job, options)
    model_options = model.manifest["options"]
    network_options = dataclasses.replace(
        options,
        network=tuple(model_options["network"]),
        network_format=tuple(model_options.get("network_format", ())),
        encoding=model_options.get("encoding", options.encoding),
        header=model_options.get("header"),
        given=options.given | {"network"},
    )
    try:
        return load_job_network(job, network_options)
    except InputError as error:
        raise InputError(
            f"{model.path}: its network cannot be read, so pass it as --network. {error}"
        ) from error


def _read_candidate_weights(model: Result, graph: LexiconGraph) -> np.ndarray:
    """Return P(sense | word) for `graph.candidates`. Format 1 has weights only for lemmas."""
    table_name = "word_senses" if "word_senses" in model.tables else "senses"
    table = results.read_table(model.path, table_name, ["word", "sense", "weight"])
    sense_keys = graph.network.senses.keys
    words = find_indices(combine_chunks(table["word"]).cast(TEXT), graph.words)
    senses = find_indices(combine_chunks(table["sense"]).cast(TEXT), sense_keys)
    if (senses < 0).all():
        raise InputError(
            f"{model.path}: the network has none of this model's senses. Name the --network that "
            "the model was made with."
        )
    rows = np.flatnonzero((words >= 0) & (senses >= 0))
    shape = graph.word_count, len(sense_keys)
    weights = create_csr_matrix(to_numpy(table["weight"])[rows], words[rows], senses[rows], shape)
    # Merged networks may give two senses one key, which then stands for both.
    key_senses = find_indices(sense_keys, sense_keys)[graph.candidates.senses]
    return weights[graph.candidates.word_indices, key_senses]
