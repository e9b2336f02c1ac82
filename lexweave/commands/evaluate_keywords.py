"""The `evaluate keywords` command."""

from typing import Any

from lexweave.inputs.references import read_evaluated_documents
from lexweave.job.languages import validate_language
from lexweave.metrics.keywords import score_key_phrases
from lexweave.options.summarization import EvaluateKeywordsOptions

_REFERENCE_COLUMNS = ("keyphrases", "reference", "references")


def run(options: EvaluateKeywordsOptions) -> dict[str, Any]:
    language = validate_language(options.language)
    documents = read_evaluated_documents(options, "keywords", "keywords", _REFERENCE_COLUMNS)
    scores = score_key_phrases(documents, language, options.top)
    text = f"at {options.top}  {scores.format_percentages()}"
    return {"documents": len(documents), **scores._asdict(), "text": text}
