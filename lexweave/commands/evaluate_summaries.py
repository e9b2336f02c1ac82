"""The `evaluate summaries` command."""

from typing import Any

from lexweave.inputs.references import read_evaluated_documents
from lexweave.job.languages import validate_language
from lexweave.metrics.summaries import compute_rouge
from lexweave.options.summarization import EvaluateSummariesOptions

_REFERENCE_COLUMNS = ("summaries", "reference", "references", "target", "highlights")


def run(options: EvaluateSummariesOptions) -> dict[str, Any]:
    language = validate_language(options.language)
    documents = read_evaluated_documents(options, "summaries", "summary", _REFERENCE_COLUMNS)
    scores_by_type = compute_rouge(documents, language)
    metrics = {name: scores._asdict() for name, scores in scores_by_type.items()}
    lines = [f"{name}  {scores.format_percentages()}" for name, scores in scores_by_type.items()]
    return {"documents": len(documents), **metrics, "text": "\n".join(lines)}
