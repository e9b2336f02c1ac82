"""Load what `embed` and `build` train on: the encoded corpus, the network and `--init`."""

from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from lexweave.corpus.encoder import EncodedCorpus, VocabularyPrior
from lexweave.embeddings.initial_model import InitialModel
from lexweave.embeddings.skipgram.config import SkipGramConfig
from lexweave.engine.resources import check_memory
from lexweave.errors import InputError
from lexweave.inputs.corpus import create_reader_and_tokenizer, encode_corpus, open_corpus_inputs
from lexweave.inputs.initial_model import open_initial_model
from lexweave.io import text
from lexweave.io.paths import InputFile
from lexweave.io.splits import compute_shard_count
from lexweave.job.context import Job
from lexweave.kernels.simd import pad_length
from lexweave.lexicon.network import Network
from lexweave.options.embeddings import EmbedOptions
from lexweave.tokenization.phrases import PhraseTable
from lexweave.tokenization.tokenizer import Tokenizer

if TYPE_CHECKING:
    from lexweave.text.wsd.pinned_weights import PinnedWeights

#: The input and output vectors, and a copy of each while they are put in vocabulary order.
_MATRIX_COPIES = 4
_PHRASE_KEYWORDS = ("auto", "network", "none")


class TrainingInputs(NamedTuple):
    #: With `--init`, these have the initial model's dimension and tokenizer.
    options: EmbedOptions
    corpus: EncodedCorpus
    network: Network | None
    initial_model: InitialModel | None
    pinned_weights: "PinnedWeights | None"


def load_training_inputs(job: Job, options: EmbedOptions) -> TrainingInputs:
    """Open the inputs, start the engine, and encode the corpus."""
    files = open_corpus_inputs(job, options)
    initial_model = network = pinned_weights = None
    if options.init is not None:
        initial_model, options = open_initial_model(job, options)
    if options.network:
        # Imported here, since plain training needs none of the network's readers.
        from lexweave.inputs.networks import load_job_network
        from lexweave.inputs.sense_weights import load_pinned_weights

        network = load_job_network(job, options)
        pinned_weights = load_pinned_weights(job, options, network)
    prior = VocabularyPrior(_load_candidate_phrases(job, options, network))
    engine = job.start_engine(choose_corpus_shard_count(files))
    with job.time_stage("tokenise"):
        if initial_model:
            prior = prior._replace(
                retained_phrases=initial_model.text_pipeline.phrases,
                retained_vocabulary=initial_model.read_vocabulary(engine),
            )
        corpus = encode_corpus(job, options, files, prior)
    word_count = len(corpus.vocabulary.counts)
    if prior.retained_vocabulary:
        job.counts["new_words"] = word_count - len(prior.retained_vocabulary.counts)
    if engine.runtime.is_local:
        check_memory(
            _MATRIX_COPIES * word_count * pad_length(options.dim) * 4,
            f"{word_count:,} words of {options.dim} dimensions",
            "Lower --dim or --max-vocab, or use a cluster.",
        )
    return TrainingInputs(options, corpus, network, initial_model, pinned_weights)


def choose_corpus_shard_count(files: list[InputFile]) -> int:
    """Return the default of `--shards`: up to 16 for one machine, and more for a large corpus."""
    byte_count = sum(file.uncompressed_size for file in files)
    return compute_shard_count(byte_count, 1 << 22, local_maximum=16)


def create_skipgram_config(options: EmbedOptions) -> SkipGramConfig:
    return SkipGramConfig(
        dim=options.dim,
        window=options.window,
        negative_count=options.negative,
        epoch_count=options.epochs,
        subsampling_threshold=options.sample,
        learning_rate=options.alpha,
    )


def _load_candidate_phrases(
    job: Job, options: EmbedOptions, network: Network | None
) -> tuple[PhraseTable, ...]:
    """Return the phrases of the `--phrases` files, and the network's multiword lemmas."""
    _, tokenizer = create_reader_and_tokenizer(options, job.tokenization_version)
    tables = []
    if phrase_paths := [value for value in options.phrases if value not in _PHRASE_KEYWORDS]:
        lines = [text.read_lines(file, options.encoding) for file in job.open_inputs(phrase_paths)]
        listed_phrases = PhraseTable.from_texts(pa.concat_arrays(lines), tokenizer)
        if not len(listed_phrases.names):
            raise InputError(
                f"{phrase_paths[0]}: lists no phrase. Put two or more words on each line."
            )
        tables.append(listed_phrases)
    # An initial model's tokens stay as they were, unless more phrases are requested.
    is_default = not (options.tokenized or "none" in options.phrases or options.init is not None)
    if network and (is_default or "network" in options.phrases):
        tables.append(load_network_phrases(network, tokenizer, job.language))
    return tuple(tables)


def load_network_phrases(network: Network, tokenizer: Tokenizer, language: str) -> PhraseTable:
    """Return the multiword lemmas of `network` that may become tokens."""
    from lexweave.lexicon.cache import load_or_compute

    def compute_phrases() -> PhraseTable:
        phrases = PhraseTable.from_texts(network.lemmas, tokenizer, True)
        return phrases.drop_function_word_phrases(language, tokenizer.version)

    return load_or_compute("phrases", (network.digest, tokenizer), compute_phrases)
