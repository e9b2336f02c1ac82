"""ROUGE (Lin, 2004), as the package rouge-score computes it."""

import numpy as np

from lexweave.metrics.text_overlap import EvaluatedDocument, OverlapScores, StemTokenizer

_ROUGE_TYPES = ("rouge1", "rouge2", "rougeL")


def compute_rouge(documents: list[EvaluatedDocument], language: str) -> dict[str, OverlapScores]:
    """Score each document's joined predictions against its best reference, by ROUGE type."""
    from rouge_score.rouge_scorer import RougeScorer

    summaries = [" ".join(document.predictions) for document in documents]
    reference_lists = [document.references or [""] for document in documents]
    # Published results use rouge-score's tokenizer, but it drops all non-ASCII characters.
    tokenizer = None
    if language != "en":
        references = [text for texts in reference_lists for text in texts]
        tokenizer = StemTokenizer(summaries + references, language)
    scorer = RougeScorer(_ROUGE_TYPES, use_stemmer=True, tokenizer=tokenizer)
    document_scores = list(map(scorer.score_multi, reference_lists, summaries))
    mean_scores = {}
    for rouge_type in _ROUGE_TYPES:
        means = np.mean([scores[rouge_type] for scores in document_scores], axis=0)
        mean_scores[rouge_type] = OverlapScores(*means.tolist())
    return mean_scores
