"""Open a stored linear model as the input of a job, and write a trained one as its result."""

from typing import TYPE_CHECKING, Any

from lexweave.engine.aggregators import Aggregate
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.io import paths, results
from lexweave.job.context import Job
from lexweave.linear_model.parameter_server import release_examples
from lexweave.linear_model.weights import WEIGHTS_TABLE, extract_weight_columns

if TYPE_CHECKING:
    from lexweave.tagging.trainers.training import TrainingResult


def read_model_manifest(model: Any, model_type: str, command: str) -> tuple[str, dict[str, Any]]:
    """Return the absolute directory of the result `model`, and its manifest.

    Parameters
    ----------
    model_type : the section that the manifest must have, such as "tagger"
    command : the command that writes such a model, for the error message
    """
    directory = paths.make_absolute(model)
    manifest = results.read_manifest(directory)
    if model_type not in manifest:
        raise InputError(
            f"{directory}: is a result of `{manifest['job']}`, not a {model_type}. "
            f"Make one with `lexweave {command}`."
        )
    return directory, manifest


def open_model(job: Job, model: Any, model_type: str, command: str) -> tuple[str, dict[str, Any]]:
    """Register `model` as an input of `job`. Return its directory and its manifest section.

    The parameters are those of `read_model_manifest`.
    """
    directory, manifest = read_model_manifest(model, model_type, command)
    job.open_inputs(paths.join(directory, f"{WEIGHTS_TABLE}.parquet"))
    job.adopt_model_language(directory)
    return directory, manifest[model_type]


def record_training(job: Job, result: "TrainingResult") -> None:
    """Add the history and the timings of `fit_tagger` to the manifest of `job`."""
    job.timings |= result.timings
    if result.best_iteration is not None:
        job.counts["best_iteration"] = result.best_iteration
    job.counts["iterations"] = len(result.history)
    job.details |= {"history": result.history, "loss": result.history[-1]["loss"]}
    if result.dev_score is not None:
        job.details["dev_score"] = result.dev_score


def write_weights(job: Job, weights: Aggregate) -> None:
    """Write a weight vector of the parameter server as `weights.parquet`. This ends training."""
    release_examples(job.engine)
    directory = job.create_table_directory(WEIGHTS_TABLE)
    counts_by_shard = job.engine.run(step(_write_weights_part, weights.name, directory))
    for name in ("features", "weights"):
        job.counts[name] = sum(counts[name] for counts in counts_by_shard)


def _write_weights_part(shard: Shard, weights_name: str, directory: str) -> dict[str, int]:
    columns = extract_weight_columns(shard, weights_name)
    results.write_part(directory, shard.index, columns)
    return {"features": len(columns["key"]), "weights": len(columns["weights"].values)}
