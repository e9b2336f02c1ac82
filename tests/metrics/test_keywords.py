import pytest

import lexweave


def test_phrases_match_by_their_stems(write_file):
    predictions = [{"id": "a", "keywords": ["Solar panels", "wind", "rain"]}]
    references = write_file("references.csv", "id,keywords\na,solar panel; storage; rain; sun\n")
    metrics = lexweave.evaluate("keywords", predictions, references, top=2)
    assert (metrics["precision"], metrics["recall"], metrics["f1"]) == pytest.approx(
        (1 / 2, 1 / 4, 1 / 3)
    )
