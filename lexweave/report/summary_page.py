"""The page of `summarize --html`: documents with their sentences shaded by score."""

from lexweave.report import templating
from lexweave.text.summarization.summaries import SummaryPreview


def write_summary_page(path: str, previews: list[SummaryPreview], language: str) -> None:
    """Write `previews` as HTML to `path`. `language` is the code of their language."""
    groups = []
    for name, sentences, scores, is_selected in previews:
        # Shading by score would make all but a few high-scoring sentences equally pale.
        rank_fractions = (scores[:, None] > scores).mean(axis=1) if len(scores) else scores
        rows = zip(sentences.to_pylist(), scores, rank_fractions**2, is_selected, strict=True)
        groups.append((name, list(rows)))
    templating.write_page(path, "summary_page.html.jinja", groups=groups, language=language)
