import pytest

from lexweave import InputError
from tests.text.summarization.support import select_sentences


def test_summary_length_respects_the_budget(stories):
    all_sentences = select_sentences(stories[0], ratio=1)
    assert select_sentences(stories[0], method="lead", sentences=2) == all_sentences[:2]
    assert len(select_sentences(stories[0], ratio=0.5)) == round(len(all_sentences) / 2 + 0.01)
    assert (
        len(select_sentences(stories[0], ratio=0.001))
        == len(select_sentences(stories[0], words=1))
        == 1
    )
    assert 45 < len(" ".join(select_sentences(stories[0], words=70)).split()) <= 70
    with pytest.raises(InputError, match="sentences and words exclude each other"):
        select_sentences(stories[0], sentences=2, words=9)


def test_coverage_avoids_redundant_sentences():
    flood = [
        "The river flooded the old town on Monday.",
        "On Monday the old town was flooded by the river.",
    ]
    bridge = [
        "Engineers closed the railway bridge for repairs.",
        "Repairs to the bridge will take months.",
    ]
    document = [*flood, "The river flooded much of the old town.", *bridge]
    assert len(set(select_sentences(document, sentences=2)) & set(bridge)) == 1


def test_coverage_prefers_a_statement_to_the_same_words_quoted():
    statement = "The river flooded the old town after a week of rain."
    document = [f'"{statement[:-1]} again."', f"{statement[:-1]} there.", "Nobody was hurt."]
    assert select_sentences(document, sentences=1) == [document[1]]
