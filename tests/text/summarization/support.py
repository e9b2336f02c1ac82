"""Helpers of the summarization tests."""

import lexweave

METHOD_OPTIONS = [{"method": method} for method in ("coverage", "lexrank", "textrank", "lead")]
METHOD_OPTIONS.append({"method": "lexrank", "threshold": 0.1})


def summarize_to_rows(documents, **options):
    return (
        lexweave.summarize(documents, **{"quiet": True, **options}).table("summaries").to_pylist()
    )


def select_sentences(document, **options):
    return summarize_to_rows([document], **options)[0]["sentences"]
