"""The training stage that `embed` and `build` share.

It selects the algorithm, and records its figures in the job's manifest. The modules that need SciPy
are imported on use, since plain skip-gram starts faster without it.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.corpus.vocabulary import Vocabulary
from lexweave.embeddings.initial_model import InitialVectors, measure_drift
from lexweave.embeddings.skipgram.trainer import SkipGramTrainer
from lexweave.inputs.word_training import TrainingInputs, create_skipgram_config
from lexweave.job.context import Job
from lexweave.lexicon.network import Network
from lexweave.tokenization.phrases import TextPipeline

if TYPE_CHECKING:
    from lexweave.embeddings.lexicon_graph import LexiconGraph
    from lexweave.text.wsd.learning.learner import SenseLearner


class TrainedWords(NamedTuple):
    vocabulary: Vocabulary
    text_pipeline: TextPipeline
    words: ShardedVectors
    #: By table name, the vectors that `--init` continues from: `contexts` and `unsmoothed`.
    training_tables: dict[str, ShardedVectors]
    #: Both are None without a network.
    graph: "LexiconGraph | None"
    sense_learner: "SenseLearner | None"


def train_word_vectors(job: Job, inputs: TrainingInputs) -> TrainedWords:
    """Train by `--method`, with the network if there is one."""
    graph = learner = None
    if inputs.network:
        from lexweave.text.wsd.learning.learner import SenseLearner

        graph = link_vocabulary(job, inputs.network, inputs.corpus.vocabulary)
        learner = SenseLearner(
            job.engine, graph, inputs.corpus, job.language, inputs.pinned_weights
        )
    if inputs.options.method == "pmi":
        return _train_ppmi(job, inputs, graph, learner)
    return _train_skipgram(job, inputs, graph, learner)


def link_vocabulary(job: Job, network: Network, vocabulary: Vocabulary) -> "LexiconGraph":
    """Restrict `network` to `vocabulary`, and record in the manifest how much of it matches."""
    from lexweave.embeddings.lexicon_graph import LexiconGraph

    with job.time_stage("link"):
        graph = LexiconGraph(
            network, vocabulary.words, vocabulary.counts, job.tokenization_version, job.language
        )
    lemma_count = len(network.lemmas)
    matched_count = len(np.unique(network.senses.lemmas[graph.candidates.senses]))
    job.counts["words_in_network"] = len(np.unique(graph.candidates.word_indices))
    job.details["network"] |= {
        "lemmas": lemma_count,
        "lemmas_matched": matched_count,
        "share_matched": matched_count / lemma_count,
    }
    job.progress.log(
        f"matched {matched_count / lemma_count:.1%} of the network's {lemma_count:,} lemmas"
    )
    return graph


def _train_ppmi(
    job: Job, inputs: TrainingInputs, graph: "LexiconGraph | None", learner: "SenseLearner | None"
) -> TrainedWords:
    from lexweave.embeddings.ppmi_svd import factorize_ppmi

    options = inputs.options
    with job.time_stage("train"):
        features = graph.compute_synset_features() if graph else None
        words = factorize_ppmi(
            job.engine, inputs.corpus, options.dim, options.window, options.sample, features
        )
    return TrainedWords(
        inputs.corpus.vocabulary, inputs.corpus.text_pipeline, words, {}, graph, learner
    )


def _train_skipgram(
    job: Job, inputs: TrainingInputs, graph: "LexiconGraph | None", learner: "SenseLearner | None"
) -> TrainedWords:
    engine, options, vocabulary = job.engine, inputs.options, inputs.corpus.vocabulary
    initial: InitialVectors | None = None
    if inputs.initial_model:
        initial = inputs.initial_model.load_vectors(engine, vocabulary.words, options.tokenized)
    trainer = SkipGramTrainer(
        engine,
        inputs.corpus,
        create_skipgram_config(options),
        initial_inputs=initial.inputs if initial else None,
        initial_outputs=initial.outputs if initial else None,
    )

    if graph and learner:
        from lexweave.embeddings.informed_training import InformedConfig, train_informed

        config = InformedConfig(options.near_quota, options.far_quota, options.smoothing)
        words, unsmoothed, contexts, quotas = train_informed(
            engine, trainer, graph, config, learner.learn_weights, job.time_stage
        )
        job.details["quotas"] = quotas
    else:
        with job.time_stage("train"):
            trainer.train()
        words, unsmoothed = trainer.extract_input_vectors("words"), None
        contexts = trainer.extract_output_vectors("contexts")
    job.details["epochs"] = trainer.epoch_metrics
    job.counts["rounds"] = trainer.total_round_count
    job.counts["replicated_words"] = trainer.partition.replicated_word_count

    training_tables = {"contexts": contexts}
    if unsmoothed:
        training_tables["unsmoothed"] = unsmoothed
    trainer.release_parameters()
    if initial:
        job.details["init"] = measure_drift(engine, initial.words, words, vocabulary.words)
        engine.drop(*initial.array_names)
    text_pipeline = inputs.corpus.text_pipeline
    return TrainedWords(vocabulary, text_pipeline, words, training_tables, graph, learner)
