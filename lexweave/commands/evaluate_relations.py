"""The `evaluate relations` command."""

from typing import Any

from lexweave.inputs.facts import load_facts, load_table
from lexweave.io import paths, results
from lexweave.io.read_options import DEFAULT_READ_OPTIONS
from lexweave.job.context import open_transient_job
from lexweave.job.options import EngineOptions
from lexweave.metrics.relations import score_fact_ranking
from lexweave.options.relations import EvaluateRelationsOptions
from lexweave.relations.facts import PREDICTION_SCHEMA
from lexweave.report import templating
from lexweave.report.precision_recall import write_precision_recall_plot


def run(options: EvaluateRelationsOptions) -> dict[str, Any]:
    plot_path = options.plot and paths.make_absolute(options.plot)
    if plot_path:
        templating.check_page(plot_path, options.overwrite, "--plot")
    version = results.TOKENIZATION_VERSION
    prediction_source, fact_source = options.result, options.facts
    # The read options describe the user's tables. If both inputs are results, they stay on FACTS,
    # whose reader then refuses them.
    prediction_options = fact_options = options.read_options
    if result_directory := results.find_result_directory(options.result):
        version = results.get_tokenization_version(results.read_manifest(result_directory))
        prediction_source = paths.join(result_directory, "facts.parquet")
        prediction_options = DEFAULT_READ_OPTIONS
    if model_directory := results.find_result_directory(options.facts):
        fact_source = paths.join(model_directory, "held_out.parquet")
        if not result_directory:
            fact_options = DEFAULT_READ_OPTIONS
    with open_transient_job("evaluate", EngineOptions()) as job:
        predictions = load_table(
            job, prediction_source, PREDICTION_SCHEMA, options, prediction_options
        )
        true_facts = load_facts(job, fact_source, options, fact_options)

    scores = score_fact_ranking(predictions, true_facts, version)
    if plot_path:
        write_precision_recall_plot(plot_path, scores)
    precisions = {str(cutoff): value for cutoff, value in scores.precision_by_cutoff.items()}
    lines = [f"area under the curve {scores.area:.3f}, on {scores.true_count:,} facts"]
    lines += [f"precision at {cutoff:>4} {value:.3f}" for cutoff, value in precisions.items()]
    return {
        "facts": scores.true_count,
        "predicted": scores.predicted_count,
        "area": scores.area,
        "precision_at": precisions,
        "text": "\n".join(lines),
    }
