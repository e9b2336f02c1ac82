import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexweave.kernels.arrays import TEXT
from lexweave.tokenization.sentences.splitter import split_sentences


def test_offsets_of_a_sentence_with_a_hyphenated_word_slice_the_source():
    text = "Café plants use photo-\nsynthesis. They grow."
    actual = split_sentences(pa.array([text], TEXT), "en")
    assert actual.texts.to_pylist() == ["Café plants use photosynthesis.", "They grow."]
    slices = [text[start:end] for start, end in zip(actual.starts, actual.ends, strict=True)]
    assert slices == ["Café plants use photo-\nsynthesis.", "They grow."]


@pytest.mark.parametrize("version", [1, 2])
@given(
    st.lists(st.text('aB1.?">-[] \t\r\né。😀ก\u00a0\u2028', max_size=30), max_size=4),
    st.sampled_from(["en", "de"]),
)
def test_offsets_slice_sentences_and_cover_all_text(version, texts, language):
    batch = pa.array(["unused", *texts], TEXT)[1:]
    actual = split_sentences(batch, language, None, version, joins_hyphenation=False)
    sentences = actual.texts.to_pylist()
    spans = zip(actual.documents, actual.starts, actual.ends, strict=True)
    assert [texts[row][start:end] for row, start, end in spans] == sentences
    assert "".join("".join(sentences).split()) == "".join("".join(texts).split())
    if version == 2:
        assert all(sentence == sentence.strip() for sentence in sentences)


def test_listed_sentences_override_the_rules():
    listed = pa.array([["One. Two", "é"], [], ["Three"]], pa.list_(TEXT))
    actual = split_sentences(pa.array(["One. Two\né", "", "Three"], TEXT), "en", listed)
    assert actual.texts.to_pylist() == ["One. Two", "é", "Three"]
    assert (actual.documents.tolist(), actual.starts.tolist()) == ([0, 0, 2], [0, 9, 0])
