"""`report.html` of `topics`: a map of the documents, and a description of each topic."""

import numpy as np
import pyarrow as pa

from lexweave.report import templating
from lexweave.report.document_map import compute_document_positions
from lexweave.text.topics.descriptions import DocumentSample, Excerpts

#: Successive hues differ by this many degrees, so that any few topics have distinct colours.
_GOLDEN_ANGLE = 137.508
_LIGHTNESS_PERCENTAGES = (45, 58, 34)


def write_topics_report(
    path: str,
    table: pa.Table,
    centres: np.ndarray,
    examples: Excerpts,
    sample: DocumentSample,
    document_count: int,
    language: str,
) -> None:
    """Write the page for the result's `table` of topics, whose `centres` are (topic_count, dim)."""
    topics = table.to_pylist()
    for index, topic in enumerate(topics):
        hue, lightness = (210 + index * _GOLDEN_ANGLE) % 360, _LIGHTNESS_PERCENTAGES[index % 3]
        topic |= {"color": f"hsl({hue:.0f} 65% {lightness}%)", "examples": []}
    for document_id, text, index in _list_excerpts(examples):
        topics[index]["examples"].append({"id": document_id, "text": text})
    positions = compute_document_positions(sample.vectors, sample.excerpts.topics, centres)
    points = [
        {"id": document_id, "text": text, "topic": index, "x": x, "y": y}
        for (document_id, text, index), (x, y) in zip(
            _list_excerpts(sample.excerpts), positions.round(4).tolist(), strict=True
        )
    ]
    templating.write_page(
        path,
        "topics_report.html.jinja",
        topics=topics,
        points=points,
        document_count=document_count,
        assigned_count=sum(topic["size"] for topic in topics),
        language=language,
    )


def _list_excerpts(excerpts: Excerpts) -> list[tuple[str, str, int]]:
    columns = excerpts.ids.to_pylist(), excerpts.texts.to_pylist(), excerpts.topics.tolist()
    return list(zip(*columns, strict=True))
