"""The `build` job: from a corpus and a network to vectors, senses, clusters, features, a report."""

from lexweave.commands.embed import predict_cost
from lexweave.commands.model_tables import plan_clusters, write_model
from lexweave.commands.word_training import train_word_vectors
from lexweave.inputs.word_training import load_training_inputs
from lexweave.job.context import Job
from lexweave.options.build import BuildOptions

__all__ = ["predict_cost", "run"]


def run(options: BuildOptions, job: Job) -> None:
    inputs = load_training_inputs(job, options)
    # Before training, so that a bad -k fails early.
    plan = plan_clusters(inputs.corpus.vocabulary.words, options.k, inputs.initial_model)
    write_model(job, train_word_vectors(job, inputs), plan, inputs.corpus)
