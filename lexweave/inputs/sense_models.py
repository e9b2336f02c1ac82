"""Load the network and the model of `disambiguate`, `rewrite`, `chains` and `related`."""

from lexweave.inputs.networks import load_job_network
from lexweave.inputs.sense_weights import load_pinned_weights
from lexweave.io import paths, results
from lexweave.job.context import Job
from lexweave.options.wsd import DisambiguateOptions, RelatedOptions
from lexweave.text.wsd.context_vectors import find_model_directory, read_context_vectors
from lexweave.text.wsd.corpus_evidence import CorpusEvidence
from lexweave.text.wsd.disambiguation import DisambiguationModel
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon
from lexweave.text.wsd.pinned_weights import PINNED_TABLE, PinnedWeights


def load_lexicon(job: Job, options: DisambiguateOptions | RelatedOptions) -> IndexedLexicon:
    """Load `--network`. The job adopts the language and tokenization of any `--model`."""
    job.adopt_model_language(options.model)
    if options.model:
        job.open_inputs(paths.join(find_model_directory(options.model), "words.parquet"))
    network = load_job_network(job, options)
    with job.time_stage("network"):
        return IndexedLexicon.from_network(network, job.language)


def load_disambiguation_model(job: Job, options: DisambiguateOptions) -> DisambiguationModel:
    lexicon = load_lexicon(job, options)
    pinned = load_pinned_weights(job, options, lexicon.network)
    vectors = corpus = None
    with job.time_stage("network"):
        if options.model:
            directory = paths.make_absolute(options.model)
            corpus = CorpusEvidence.from_model(directory, lexicon)
            vectors = None if corpus else read_context_vectors(directory)
            if results.has_table(results.read_manifest(directory), PINNED_TABLE):
                table = results.read_table(directory, PINNED_TABLE)
                model_pinned = PinnedWeights.from_table(lexicon.network, table)
                pinned = pinned.override(model_pinned) if pinned else model_pinned
        is_default_network = "network" not in options.given
        return DisambiguationModel.from_lexicon(
            lexicon, vectors, corpus, pinned, is_default_network
        )
